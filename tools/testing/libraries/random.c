// SPDX-License-Identifier: GPL-2.0
/* The simulated cuRAND. Every pseudorandom type is Random123's Philox, with its own numbers. */
#include <math.h>
#include <stdlib.h>

#include <Random123/philox.h>

#include "curand_api.h"
#include "lib/util.h"
#include "sim/routine.h"

struct curandGenerator_st {
	bool on_device;
	uint64_t seed, position;
	CUstream stream;
};

struct draw {
	enum { BITS, UNIFORM, NORMAL, LOG_NORMAL } kind;
	void *out;
	size_t count, size;
	double mean, deviation;
	uint64_t seed, position;
};

/* Above 0, and up to 1. */
static double uniform(uint64_t bits)
{
	return ldexp((bits >> 11) + 1, -53);
}

static void fill(const struct draw *draw, void *out)
{
	for (size_t i = 0; i < draw->count; i++) {
		philox2x64_ctr_t bits = philox2x64((philox2x64_ctr_t){ { draw->position + i } },
						   (philox2x64_key_t){ { draw->seed } });
		double value = uniform(bits.v[0]);

		if (draw->kind >= NORMAL)
			value = draw->mean + draw->deviation * sqrt(-2 * log(value)) *
						     cos(2 * M_PI * uniform(bits.v[1]));
		value = draw->kind == LOG_NORMAL ? exp(value) : value;
		if (draw->kind == BITS)
			((uint32_t *)out)[i] = bits.v[0];
		else if (draw->size == sizeof(float))
			((float *)out)[i] = (float)value;
		else
			((double *)out)[i] = value;
	}
}

static CUresult fill_device(struct sim_device *device, const void *untyped)
{
	const struct draw *draw = untyped;
	void *out = device->reach(device, (uintptr_t)draw->out, draw->count * draw->size, true);

	if (out)
		fill(draw, out);
	return out ? CUDA_SUCCESS : CUDA_ERROR_ILLEGAL_ADDRESS;
}

static curandStatus_t generate(curandGenerator_t generator, struct draw draw)
{
	if (draw.kind >= NORMAL && draw.count % 2)
		return CURAND_STATUS_LENGTH_NOT_MULTIPLE;
	draw.seed = generator->seed;
	draw.position = generator->position;
	generator->position += draw.count;
	if (!generator->on_device || !draw.count)
		fill(&draw, draw.out);
	else if (mig_sim_launch(generator->stream, fill_device, &draw, sizeof(draw)))
		return CURAND_STATUS_LAUNCH_FAILURE;
	return CURAND_STATUS_SUCCESS;
}

#define PLAIN(Name, kind, T) \
	curandStatus_t curandGenerate##Name(curandGenerator_t generator, T *out, size_t count) \
	{ \
		return generate(generator, (struct draw){ kind, out, count, sizeof(T) }); \
	}
#define SHAPED(Name, kind, T) \
	curandStatus_t curandGenerate##Name(curandGenerator_t generator, T *out, size_t count, \
					    T mean, T deviation) \
	{ \
		return generate(generator, \
				(struct draw){ kind, out, count, sizeof(T), mean, deviation }); \
	}
PLAIN(, BITS, unsigned int)
PLAIN(Uniform, UNIFORM, float)
PLAIN(UniformDouble, UNIFORM, double)
SHAPED(Normal, NORMAL, float)
SHAPED(NormalDouble, NORMAL, double)
SHAPED(LogNormal, LOG_NORMAL, float)
SHAPED(LogNormalDouble, LOG_NORMAL, double)

/* These two are for quasirandom generators, which are not simulated. */
curandStatus_t curandGenerateLongLong(curandGenerator_t generator, unsigned long long *out,
				      size_t count)
{
	return CURAND_STATUS_TYPE_ERROR;
}

curandStatus_t curandSetQuasiRandomGeneratorDimensions(curandGenerator_t generator,
						       unsigned int dimensions)
{
	return CURAND_STATUS_TYPE_ERROR;
}

curandStatus_t curandCreateGeneratorHost(curandGenerator_t *generator, curandRngType_t type)
{
	if (type < CURAND_RNG_PSEUDO_DEFAULT || type > CURAND_RNG_PSEUDO_PHILOX4_32_10)
		return CURAND_STATUS_TYPE_ERROR;
	*generator = xcalloc(1, sizeof(**generator));
	return CURAND_STATUS_SUCCESS;
}

curandStatus_t curandCreateGenerator(curandGenerator_t *generator, curandRngType_t type)
{
	curandStatus_t status = curandCreateGeneratorHost(generator, type);

	if (!status)
		(*generator)->on_device = true;
	return status;
}

curandStatus_t curandDestroyGenerator(curandGenerator_t generator)
{
	free(generator);
	return CURAND_STATUS_SUCCESS;
}

#define SETTER(Name, T, member) \
	curandStatus_t curandSet##Name(curandGenerator_t generator, T value) \
	{ \
		generator->member = value; \
		return CURAND_STATUS_SUCCESS; \
	}
SETTER(Stream, cudaStream_t, stream)
SETTER(PseudoRandomGeneratorSeed, unsigned long long, seed)
SETTER(GeneratorOffset, unsigned long long, position)

/* The numbers have only one order here. */
curandStatus_t curandSetGeneratorOrdering(curandGenerator_t generator, curandOrdering_t order)
{
	return order >= CURAND_ORDERING_PSEUDO_BEST && order <= CURAND_ORDERING_PSEUDO_DYNAMIC ?
		       CURAND_STATUS_SUCCESS : CURAND_STATUS_OUT_OF_RANGE;
}

curandStatus_t curandGetProperty(libraryPropertyType type, int *value)
{
	*value = type == MAJOR_VERSION ? CURAND_VER_MAJOR :
		 type == MINOR_VERSION ? CURAND_VER_MINOR : CURAND_VER_PATCH;
	return type <= PATCH_LEVEL ? CURAND_STATUS_SUCCESS : CURAND_STATUS_OUT_OF_RANGE;
}
