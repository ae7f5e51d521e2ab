// SPDX-License-Identifier: MIT
/* Reads textures, as "Texture Fetching" in the CUDA Programming Guide says, and finds surfaces. */
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "half.h"
#include "nvidia/arrays.h"
#include "sample.h"

/* A weight of the linear filter has eight bits after its point. */
#define WEIGHT_STEPS	256
#define FAR		1e9F

static const struct ptx_image *find_image(struct machine *m, unsigned int lane)
{
	bool is_surface = m->at.insn->op == OP_SURFACE;
	uint64_t handle = source(m, 0, lane);

	if (handle != m->image_handle || is_surface != m->image_is_surface || !m->image.data) {
		if (!m->launch->find_image(m->launch, handle, is_surface, &m->image))
			fault(m, lane, CUDA_ERROR_ILLEGAL_ADDRESS, "%#llx is not a %s object",
			      (unsigned long long)handle, is_surface ? "surface" : "texture");
		m->image_handle = handle;
		m->image_is_surface = is_surface;
	}
	return &m->image;
}

/* Returns -1 for the border. */
static int64_t bring_inside(const struct ptx_image *image, unsigned int axis, int64_t at)
{
	CUaddress_mode mode = image->sampling.addressMode[axis];
	int64_t size = image->size[axis], folded = (at % (2 * size) + 2 * size) % (2 * size);

	if (at >= 0 && at < size)
		return at;
	if (mode == CU_TR_ADDRESS_MODE_BORDER)
		return -1;
	if (mode == CU_TR_ADDRESS_MODE_CLAMP ||
	    !(image->sampling.flags & CU_TRSF_NORMALIZED_COORDINATES))
		return at < 0 ? 0 : size - 1;
	return mode == CU_TR_ADDRESS_MODE_WRAP ? folded % size : MIN(folded, 2 * size - 1 - folded);
}

static bool is_signed_format(CUarray_format format)
{
	return (format >= CU_AD_FORMAT_SIGNED_INT8 && format <= CU_AD_FORMAT_SIGNED_INT32) ||
	       format >= CU_AD_FORMAT_SNORM_INT8X1;
}

static bool gives_integers(const struct ptx_image *image)
{
	return image->format <= CU_AD_FORMAT_SIGNED_INT32 &&
	       (image->sampling.flags & CU_TRSF_READ_AS_INTEGER ||
		element_size(image->format, 1) == sizeof(uint32_t));
}

/* The bits of one channel of one element. */
static uint32_t texel(const struct ptx_image *image, const int64_t *at, unsigned int channel)
{
	unsigned int size = element_size(image->format, 1), spare = 32 - 8 * size;
	uint64_t row = at[2] * image->size[1] + at[1];
	bool has_sign = is_signed_format(image->format);
	uint32_t bits = 0;

	if (!size || channel >= image->channels)
		return channel < 3 ? 0 : gives_integers(image) ? 1 : FROM_F32(1);
	if (at[0] < 0 || at[1] < 0 || at[2] < 0)
		return FROM_F32(image->sampling.borderColor[channel]);
	memcpy(&bits, image->data + row * image->pitch + (at[0] * image->channels + channel) * size,
	       size);
	bits = has_sign ? (uint32_t)((int32_t)(bits << spare) >> spare) : bits;
	if (image->format == CU_AD_FORMAT_FLOAT || gives_integers(image))
		return bits;
	if (image->format == CU_AD_FORMAT_HALF)
		return FROM_F32(from_f16(bits));
	return FROM_F32(fmaxf((float)(int32_t)bits / (float)(UINT32_MAX >> (spare + has_sign)),
			      -1));
}

static uint32_t sample(struct machine *m, unsigned int lane)
{
	const struct ptx_image *image = find_image(m, lane);
	const struct ptx_insn *insn = m->at.insn;
	bool linear = image->sampling.filterMode && insn->from == T_F32 && !gives_integers(image);
	int64_t first[3] = { 0, 0, MIN((uint32_t)source(m, 3, lane), image->size[2] - 1) }, at[3];
	unsigned int axes = insn->space;
	float weights[3], sum = 0;

	for (unsigned int axis = 0; axis < axes; axis++) {
		float place = TO_F32(source(m, 1 + axis, lane));

		if (image->sampling.flags & CU_TRSF_NORMALIZED_COORDINATES)
			place *= (float)image->size[axis];
		place = fminf(fmaxf(place - (linear ? 0.5F : 0), -FAR), FAR);
		first[axis] = insn->from == T_F32 ? (int64_t)floorf(place) :
						    (int32_t)source(m, 1 + axis, lane);
		weights[axis] = roundf((place - floorf(place)) * WEIGHT_STEPS) / WEIGHT_STEPS;
	}
	for (unsigned int corner = 0; corner < 1U << axes; corner++) {
		float weight = 1;

		memcpy(at, first, sizeof(at));
		for (unsigned int axis = 0; axis < axes; axis++) {
			at[axis] = bring_inside(image, axis, first[axis] + (corner >> axis & 1));
			weight *= corner >> axis & 1 ? weights[axis] : 1 - weights[axis];
		}
		if (!linear)
			return texel(image, at, insn->detail);
		sum += weight ? weight * TO_F32(texel(image, at, insn->detail)) : 0;
	}
	return FROM_F32(sum);
}

void run_texture(struct machine *m, uint32_t lanes)
{
	for_each_lane(lane, lanes)
		give(m, 0, lane, sample(m, lane));
}

/* A surface's x counts bytes. */
static uint64_t surface_address(struct machine *m, unsigned int lane)
{
	const struct ptx_image *image = find_image(m, lane);
	const struct ptx_insn *insn = m->at.insn;
	int64_t last[3] = {
		(int64_t)image->pitch - insn->detail, image->size[1] - 1L, image->size[2] - 1L,
	};
	bool inside = true;
	int64_t at[3];

	for (unsigned int axis = 0; axis < 3; axis++) {
		int32_t given = (int32_t)source(m, 1 + axis, lane);

		at[axis] = MAX(MIN(given, last[axis]), 0);
		inside &= at[axis] == given && last[axis] >= 0;
	}
	if (inside || insn->modifiers & M(CLAMP))
		return image->address + (at[2] * image->size[1] + at[1]) * image->pitch + at[0];
	if (!(insn->modifiers & M(DROP)))
		fault(m, lane, CUDA_ERROR_ILLEGAL_ADDRESS, "it is outside its surface");
	return image->address +
	       roundup(image->pitch * image->size[1] * image->size[2], PTX_IMAGE_SPARE) +
	       (insn->modifiers & M(TO) ? PTX_IMAGE_SPARE : 0);
}

void run_surface(struct machine *m, uint32_t lanes)
{
	for_each_lane(lane, lanes)
		give(m, 0, lane, surface_address(m, lane));
}
