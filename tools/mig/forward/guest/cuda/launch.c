// SPDX-License-Identifier: MIT
/* Launches, and the search for the best block size. */
#include <string.h>

#include "code.h"
#include "forward/guest/channel/log.h"
#include "forward/wire/payload.h"
#include "hooks.h"
#include "stream.h"

#define MAX_GRID_X	0x7fffffff
#define MAX_GRID_YZ	0xffff

static struct shape shape_of(const struct proto_launch *wire, const CUlaunchAttribute *attributes)
{
	struct shape shape = { *wire, 0, current_context };
	const uint32_t *grid = wire->grid;

	/* FNV-1a */
	for (size_t i = 0; i < wire->nr_attributes * sizeof(*attributes); i++)
		shape.attributes_hash = (shape.attributes_hash ^ ((const uint8_t *)attributes)[i]) *
					0x100000001b3;
	/* Any such grid is as good as another, unless attributes ask for clusters or the like. */
	if (!wire->nr_attributes && grid[0] - 1 < MAX_GRID_X && grid[1] - 1 < MAX_GRID_YZ &&
	    grid[2] - 1 < MAX_GRID_YZ)
		for (int i = 0; i < 3; i++)
			shape.wire.grid[i] = 1;
	return shape;
}

CUresult launch_check_attribute(CUlaunchAttributeID id)
{
	if ((unsigned int)id > CU_LAUNCH_ATTRIBUTE_SHARED_MEMORY_MODE)
		return CUDA_ERROR_INVALID_VALUE;
	return launch_attribute_is_plain(id) ? CUDA_SUCCESS : CUDA_ERROR_NOT_SUPPORTED;
}

static CUresult encode(struct proto_launch *wire, CUlaunchAttribute *attributes,
		       const CUlaunchConfig *config)
{
	if (!config || config->numAttrs > PROTO_MAX_ATTRIBUTES ||
	    (config->numAttrs && !config->attrs))
		return CUDA_ERROR_INVALID_VALUE;
	*wire = (struct proto_launch){
		{ config->gridDimX, config->gridDimY, config->gridDimZ },
		{ config->blockDimX, config->blockDimY, config->blockDimZ },
		config->sharedMemBytes, config->numAttrs,
	};
	for (unsigned int i = 0; i < config->numAttrs; i++) {
		const CUlaunchAttribute *given = &config->attrs[i];
		CUresult ret = launch_check_attribute(given->id);

		if (ret)
			return ret;
		/* The rest of its value is noise. */
		attributes[i] = (CUlaunchAttribute){ .id = given->id };
		memcpy(&attributes[i].value, &given->value, launch_attribute_size(given->id));
	}
	return CUDA_SUCCESS;
}

CUresult launch_kernel(const CUlaunchConfig *config, CUfunction function, void **params,
		       void **extra)
{
	CUlaunchAttribute attributes[PROTO_MAX_ATTRIBUTES];
	struct proto_launch wire;
	CUresult ret = encode(&wire, attributes, config);
	struct params packed;
	struct shape shape;
	bool proven = false;

	if (ret)
		return ret;
	shape = shape_of(&wire, attributes);
	ret = code_pack(id_of(function), &packed, params, extra, &shape, &proven) ?:
	      request_run(&(struct request){
		CALL(launch, function, config->hStream, &wire, attributes, packed.bytes,
		     packed.size),
		.wait = !proven,
	});
	params_clear(&packed);
	if (!ret && !proven)
		code_note_proven(id_of(function), &shape);
	if (!ret && settings.launch_blocking && !stream_is_capturing(config->hStream))
		ret = FORWARD(cuStreamSynchronize, config->hStream);
	return ret;
}

CUresult launch_grid(CUfunction function, int width, int height, CUstream stream)
{
	struct old_launch copy;

	return OLD_LAUNCH(function, GIVE(&copy, *old)) ?:
	       old_launch_run(&copy, launch_kernel, function, width, height, stream);
}

CUresult cluster_occupancy(int *answer, bool largest, CUfunction function,
			   const CUlaunchConfig *config)
{
	CUlaunchAttribute attributes[PROTO_MAX_ATTRIBUTES];
	struct proto_launch wire;

	return encode(&wire, attributes, config) ?:
	       FORWARD(cluster_occupancy, answer, largest, function, config->hStream, &wire,
		       attributes);
}

/* The worker cannot call @shared_size_for, so if there is one the search is made here. */
CUresult best_block_size(int *grid_size, int *block_size, CUfunction function,
			 CUoccupancyB2DSize shared_size_for, size_t shared_size, int limit,
			 unsigned int flags)
{
	int warp = 0, nr_sms = 0, best = 0, blocks, size;
	CUresult ret = REMEMBERED(best_block_size, grid_size, block_size, function,
				  shared_size_for ? 0 : shared_size, limit, flags);

	if (ret || !shared_size_for)
		return ret;
	ret = REMEMBERED(cuDeviceGetAttribute, &warp, CU_DEVICE_ATTRIBUTE_WARP_SIZE) ?:
	      REMEMBERED(cuDeviceGetAttribute, &nr_sms, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
	size = *block_size;
	*grid_size = 0;
	*block_size = 0;
	for (; !ret && warp && size > 0; size = (size - 1) / warp * warp) {
		ret = REMEMBERED(cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags, &blocks,
				 function, size, shared_size_for(size), flags);
		if (!ret && blocks * size > best) {
			best = blocks * size;
			*grid_size = blocks * nr_sms;
			*block_size = size;
		}
	}
	return ret;
}
