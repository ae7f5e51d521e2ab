// SPDX-License-Identifier: MIT
/* How many blocks of a function fit on a multiprocessor. */
#include <sys/param.h>

#include "current.h"
#include "device.h"
#include "function.h"
#include "kernel.h"
#include "lock.h"
#include "occupancy.h"

#define DEVICE(name)	device_attribute(CU_DEVICE_ATTRIBUTE_##name)

int blocks_per_sm(CUfunction function, int block_size, size_t dynamic_size)
{
	int by_threads = DEVICE(MAX_THREADS_PER_MULTIPROCESSOR) / roundup(block_size, 32), shared;

	if (block_size > (int)function->ptx->max_threads ||
	    dynamic_size > (size_t)function->max_dynamic_shared)
		return 0;
	by_threads = MIN(by_threads, DEVICE(MAX_BLOCKS_PER_MULTIPROCESSOR));
	shared = (int)(function->ptx->shared_size + dynamic_size) +
		 DEVICE(RESERVED_SHARED_MEMORY_PER_BLOCK);
	return MIN(by_threads, DEVICE(MAX_SHARED_MEMORY_PER_MULTIPROCESSOR) / shared);
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *nr_blocks, CUfunction function,
							      int block_size, size_t dynamic_size,
							      unsigned int flags)
{
	locked_result ret = lock_context() ?: resolve_function(current_context(), &function);

	return ret ?: require(block_size > 0 && flags <= 1) ?:
	       GIVE(nr_blocks, blocks_per_sm(function, block_size, dynamic_size));
}

CUresult cuOccupancyAvailableDynamicSMemPerBlock(size_t *size, CUfunction function, int nr_blocks,
						 int block_size)
{
	locked_result ret = lock_context() ?: resolve_function(current_context(), &function);
	int each;

	ret = ret ?: require(block_size > 0 && nr_blocks > 0 &&
			     nr_blocks <= blocks_per_sm(function, block_size, 0));
	if (ret)
		return ret;
	each = DEVICE(MAX_SHARED_MEMORY_PER_MULTIPROCESSOR) / nr_blocks;
	return GIVE(size,
		    MIN(each - (int)function->ptx->shared_size, function->max_dynamic_shared));
}

/* Clusters are not simulated, so these two answer as a GPU that has none does. */
CUresult cuOccupancyMaxPotentialClusterSize(int *size, CUfunction function,
					    const CUlaunchConfig *config)
{
	locked_result ret = lock_context() ?: resolve_function(current_context(), &function);

	return ret ?: require(config) ?: GIVE(size, 0);
}

CUresult cuOccupancyMaxActiveClusters(int *count, CUfunction function, const CUlaunchConfig *config)
{
	CUresult ret = cuOccupancyMaxPotentialClusterSize(count, function, config);

	for (unsigned int i = 0; !ret && i < config->numAttrs; i++)
		if (config->attrs[i].id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
			ret = CUDA_ERROR_INVALID_CLUSTER_SIZE;
	return ret;
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int *nr_blocks, CUfunction function,
						     int block_size, size_t dynamic_size)
{
	return cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(nr_blocks, function, block_size,
								    dynamic_size, 0);
}

/* Without the lock, because it calls the program back. */
CUresult cuOccupancyMaxPotentialBlockSizeWithFlags(int *min_grid_size, int *block_size,
						   CUfunction function, CUoccupancyB2DSize size_for,
						   size_t dynamic_size, int limit,
						   unsigned int flags)
{
	CUresult ret = require(min_grid_size && block_size && limit >= 0 && flags <= 1);
	int size = limit > 0 ? MIN(limit, PTX_MAX_THREADS) : PTX_MAX_THREADS;
	int best_size = 0, best_blocks = 0, blocks;

	for (; !ret && size; size = (size - 1) / 32 * 32) {
		size_t shared = size_for ? size_for(size) : dynamic_size;

		ret = cuOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, function, size, shared);
		if (!ret && blocks * size > best_blocks * best_size) {
			best_blocks = blocks;
			best_size = size;
		}
	}
	if (ret)
		return ret;
	*block_size = best_size;
	*min_grid_size = best_blocks * DEVICE(MULTIPROCESSOR_COUNT);
	return CUDA_SUCCESS;
}

CUresult cuOccupancyMaxPotentialBlockSize(int *min_grid_size, int *block_size, CUfunction function,
					  CUoccupancyB2DSize size_for, size_t dynamic_size,
					  int limit)
{
	return cuOccupancyMaxPotentialBlockSizeWithFlags(min_grid_size, block_size, function,
							 size_for, dynamic_size, limit, 0);
}
