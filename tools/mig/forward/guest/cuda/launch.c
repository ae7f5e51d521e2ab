// SPDX-License-Identifier: MIT
/*
 * Functions, kernels and their launches. The driver reports a bad configuration at once, and
 * autotuners rely on that. So a launch goes without a reply only if one like it has succeeded.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "forward/guest/guest.h"

#define NR_PROVEN	8
#define MAX_GRID_X	0x7fffffff
#define MAX_GRID_YZ	0xffff

/* All that decides whether the driver accepts a launch of some function. */
struct shape {
	struct proto_launch wire;
	uint64_t attributes_hash;
	uint64_t context;
	uint64_t tunings;
};

/* What has been learnt about a function or kernel. The mirror lock guards it. */
struct code {
	struct proto_param *params;
	size_t nr_params;
	size_t params_size;
	struct shape proven[NR_PROVEN];
	unsigned int nr_proven;
};

void code_free(struct code *code)
{
	if (!code)
		return;
	free(code->params);
	free(code);
}

static struct code *code_find(uint64_t id)
{
	struct mirror *mirror = mirror_find(id, OBJECT_CODE);

	return mirror ? mirror->code : NULL;
}

static CUresult code_learn(uint64_t id)
{
	struct call call = { CALL_function_params, { id }, .want_data = true };
	struct code *code = calloc(1, sizeof(*code));
	struct mirror *mirror;
	CUresult ret;

	if (!code)
		return CUDA_ERROR_OUT_OF_MEMORY;
	ret = call_run(&call);
	code->params = (struct proto_param *)call.data;
	code->nr_params = ret ? 0 : call.reply.data_size / sizeof(*code->params);
	for (size_t i = 0; i < code->nr_params; i++)
		code->params_size = MAX(code->params_size,
					(size_t)code->params[i].offset + code->params[i].size);

	pthread_mutex_lock(&mirror_lock);
	mirror = mirror_find(id, OBJECT_CODE);
	if (!ret && mirror && !mirror->code)
		mirror->code = code;
	else
		code_free(code);
	pthread_mutex_unlock(&mirror_lock);
	return ret;
}

/* On success the mirror lock is held. */
static CUresult code_lock(uint64_t id, struct code **code)
{
	CUresult ret = CUDA_SUCCESS;

	for (int tries = 0; !ret; tries++) {
		pthread_mutex_lock(&mirror_lock);
		*code = code_find(id);
		if (*code)
			break;
		pthread_mutex_unlock(&mirror_lock);
		ret = tries ? CUDA_ERROR_INVALID_HANDLE : code_learn(id);
	}
	return ret;
}

static CUresult pack_extra(char *packed, size_t size, void **extra)
{
	const size_t *given = NULL;
	const void *buffer = NULL;

	for (; extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
		if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER)
			buffer = extra[1];
		else if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE)
			given = extra[1];
		else
			return CUDA_ERROR_INVALID_VALUE;
	}
	if (!buffer || !given || !*given)
		return size ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
	if (*given > size)
		return CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES;
	memcpy(packed, buffer, *given);
	return CUDA_SUCCESS;
}

static CUresult pack(struct launch *launch, const struct code *code, void **params, void **extra)
{
	size_t size = code->params_size;
	char *packed = size > sizeof(launch->small) ? malloc(size) : launch->small;

	launch->params = (struct iovec){ packed, size };
	if (!packed)
		return CUDA_ERROR_OUT_OF_MEMORY;
	memset(packed, 0, size);
	if (extra && *extra != CU_LAUNCH_PARAM_END)
		return params ? CUDA_ERROR_INVALID_VALUE : pack_extra(packed, size, extra);
	for (size_t i = 0; i < code->nr_params; i++) {
		if (!params || !params[i])
			return CUDA_ERROR_INVALID_VALUE;
		memcpy(packed + code->params[i].offset, params[i], code->params[i].size);
	}
	return CUDA_SUCCESS;
}

static CUresult pack_and_compare(struct launch *launch, uint64_t id, void **params, void **extra,
				 const struct shape *shape, bool *proven)
{
	struct code *code;
	CUresult ret;

	launch->params.iov_base = NULL;
	ret = code_lock(id, &code);
	if (ret)
		return ret;
	ret = pack(launch, code, params, extra);
	for (unsigned int i = 0; shape && !*proven && i < MIN(code->nr_proven, NR_PROVEN); i++)
		*proven = !memcmp(shape, &code->proven[i], sizeof(*shape));
	pthread_mutex_unlock(&mirror_lock);
	return ret;
}

CUresult launch_pack(struct launch *launch, uint64_t code, void **params, void **extra)
{
	return pack_and_compare(launch, code, params, extra, NULL, NULL);
}

void launch_clear(struct launch *launch)
{
	if (launch->params.iov_base != launch->small)
		free(launch->params.iov_base);
}

static void describe_shape(struct shape *shape, const struct launch *launch)
{
	const unsigned char *bytes = (const unsigned char *)launch->attributes;
	const uint32_t *grid = launch->wire.grid;

	*shape = (struct shape){ launch->wire, 0, context_current(), tunings };
	/* FNV-1a */
	for (size_t i = 0; i < launch->wire.nr_attributes * sizeof(CUlaunchAttribute); i++)
		shape->attributes_hash = (shape->attributes_hash ^ bytes[i]) * 0x100000001b3;
	/* Any such grid is as good as another, unless attributes ask for clusters or the like. */
	if (!launch->wire.nr_attributes && grid[0] - 1 < MAX_GRID_X && grid[1] - 1 < MAX_GRID_YZ &&
	    grid[2] - 1 < MAX_GRID_YZ)
		for (int i = 0; i < 3; i++)
			shape->wire.grid[i] = 1;
}

static void remember_shape(uint64_t id, const struct shape *shape)
{
	struct code *code;

	pthread_mutex_lock(&mirror_lock);
	code = code_find(id);
	if (code)
		code->proven[code->nr_proven++ % NR_PROVEN] = *shape;
	pthread_mutex_unlock(&mirror_lock);
}

static CUresult take_attributes(struct launch *launch, const CUlaunchConfig *config)
{
	if (config->numAttrs > PROTO_MAX_ATTRIBUTES || (config->numAttrs && !config->attrs))
		return CUDA_ERROR_INVALID_VALUE;
	for (unsigned int i = 0; i < config->numAttrs; i++) {
		const CUlaunchAttribute *given = &config->attrs[i];

		if ((unsigned int)given->id > CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT)
			return CUDA_ERROR_INVALID_VALUE;
		if (!launch_attribute_is_plain(given->id))
			return CUDA_ERROR_NOT_SUPPORTED;
		/* None of those has a value of more than three words. The rest is noise. */
		launch->attributes[i] = (CUlaunchAttribute){ .id = given->id };
		memcpy(&launch->attributes[i].value, &given->value, 3 * sizeof(uint32_t));
	}
	return CUDA_SUCCESS;
}

static CUresult launch_kernel(const CUlaunchConfig *config, CUfunction function, void **params,
			      void **extra)
{
	struct call call = { CALL_launch, { id_of(function), id_of(config->hStream) } };
	struct launch launch;
	struct shape shape;
	bool proven = false;
	CUresult ret = take_attributes(&launch, config);

	if (ret)
		return ret;
	launch.wire = (struct proto_launch){
		{ config->gridDimX, config->gridDimY, config->gridDimZ },
		{ config->blockDimX, config->blockDimY, config->blockDimZ },
		config->sharedMemBytes, config->numAttrs,
	};
	describe_shape(&shape, &launch);
	ret = pack_and_compare(&launch, id_of(function), params, extra, &shape, &proven);
	if (!ret) {
		call.payload[0] = (struct iovec){ &launch.wire, sizeof(launch.wire) };
		call.payload[1].iov_base = launch.attributes;
		call.payload[1].iov_len = config->numAttrs * sizeof(CUlaunchAttribute);
		call.payload[2] = launch.params;
		call.wait = !proven;
		ret = call_run(&call);
	}
	launch_clear(&launch);
	if (!ret && !proven)
		remember_shape(id_of(function), &shape);
	if (!ret && settings.launch_blocking && !stream_is_capturing(config->hStream))
		ret = FORWARD(cuStreamSynchronize, id_of(config->hStream));
	return ret;
}

CUresult cuLaunchKernel(CUfunction function, unsigned int grid_x, unsigned int grid_y,
			unsigned int grid_z, unsigned int block_x, unsigned int block_y,
			unsigned int block_z, unsigned int shared_size, CUstream stream,
			void **params, void **extra)
{
	CUlaunchConfig config = {
		grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_size, stream, NULL, 0,
	};

	return API(launch_kernel(&config, function, params, extra));
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function, void **params,
			  void **extra)
{
	return API(config ? launch_kernel(config, function, params, extra) :
			    CUDA_ERROR_INVALID_VALUE);
}

static CUresult get_name(const char **name, uint64_t id)
{
	struct call call = { CALL_function_name, { id }, .want_data = true };
	CUresult ret = name && id ? call_run(&call) : CUDA_ERROR_INVALID_VALUE;
	struct mirror *mirror;

	pthread_mutex_lock(&mirror_lock);
	mirror = ret ? NULL : mirror_find(id, OBJECT_CODE);
	if (mirror && !mirror->name)
		mirror->name = call.data;
	else
		free(call.data);
	if (mirror)
		*name = mirror->name;
	pthread_mutex_unlock(&mirror_lock);
	return ret ?: mirror ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuFuncGetName(const char **name, CUfunction function)
{
	return API(get_name(name, id_of(function)));
}

CUresult cuKernelGetName(const char **name, CUkernel kernel)
{
	return API(get_name(name, id_of(kernel)));
}

CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t *offset, size_t *size)
{
	size_t unwanted;

	return API(FORWARD(cuFuncGetParamInfo, id_of(function), index, id_of(offset),
			   id_of(size ?: &unwanted)));
}

CUresult cuKernelGetParamInfo(CUkernel kernel, size_t index, size_t *offset, size_t *size)
{
	size_t unwanted;

	return API(!kernel ? CUDA_ERROR_INVALID_VALUE :
		   FORWARD(cuKernelGetParamInfo, id_of(kernel), index, id_of(offset),
			   id_of(size ?: &unwanted)));
}

/* The worker cannot call the guest's @shared_size_for, so the search is made here. */
static CUresult search_block_size(int *grid_size, int *block_size, CUfunction function,
				  CUoccupancyB2DSize shared_size_for, unsigned int flags)
{
	int largest = *block_size, warp = 0, nr_sms = 0, best = 0, blocks;
	CUresult ret;

	ret = FORWARD(cuDeviceGetAttribute, id_of(&warp), CU_DEVICE_ATTRIBUTE_WARP_SIZE) ?:
	      FORWARD(cuDeviceGetAttribute, id_of(&nr_sms),
		      CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
	*grid_size = 0;
	*block_size = 0;
	for (int size = largest; !ret && warp && size > 0; size = (size - 1) / warp * warp) {
		ret = FORWARD(cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags, id_of(&blocks),
			      id_of(function), size, shared_size_for(size), flags);
		if (!ret && blocks * size > best) {
			best = blocks * size;
			*grid_size = blocks * nr_sms;
			*block_size = size;
		}
	}
	return ret;
}

static CUresult best_block_size(int *grid_size, int *block_size, CUfunction function,
				CUoccupancyB2DSize shared_size_for, size_t shared_size, int limit,
				unsigned int flags)
{
	CUresult ret = FORWARD(best_block_size, id_of(grid_size), id_of(block_size),
			       id_of(function), shared_size_for ? 0 : shared_size, limit, flags);

	if (ret || !shared_size_for)
		return ret;
	return search_block_size(grid_size, block_size, function, shared_size_for, flags);
}

CUresult cuOccupancyMaxPotentialBlockSize(int *grid_size, int *block_size, CUfunction function,
					  CUoccupancyB2DSize shared_size_for, size_t shared_size,
					  int limit)
{
	return API(best_block_size(grid_size, block_size, function, shared_size_for, shared_size,
				   limit, 0));
}

CUresult cuOccupancyMaxPotentialBlockSizeWithFlags(int *grid_size, int *block_size,
						   CUfunction function,
						   CUoccupancyB2DSize shared_size_for,
						   size_t shared_size, int limit,
						   unsigned int flags)
{
	return API(best_block_size(grid_size, block_size, function, shared_size_for, shared_size,
				   limit, flags));
}
