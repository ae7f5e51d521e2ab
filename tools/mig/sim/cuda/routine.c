// SPDX-License-Identifier: MIT
/* Runs the routines of the other simulated libraries, and gives them the GPU's memory. */
#include <stdlib.h>
#include <string.h>

#include "lock.h"
#include "memory.h"
#include "object.h"
#include "operation.h"
#include "queue.h"
#include "sim/routine.h"
#include "stream.h"

struct visit {
	struct sim_device device;
	CUcontext ctx;
	/* What the routine has reached, held so that no other thread can unmap it. */
	struct region **regions;
	size_t nr_regions;
};

static bool hold(struct visit *visit, struct region *region)
{
	struct region **grown;

	for (size_t i = visit->nr_regions; i--;)
		if (visit->regions[i] == region)
			return true;
	grown = reallocarray(visit->regions, visit->nr_regions + 1, sizeof(struct region *));
	if (!grown)
		return false;
	grown[visit->nr_regions++] = object_get(region);
	visit->regions = grown;
	return true;
}

static void *reach(struct sim_device *device, uint64_t address, uint64_t size, bool write)
{
	struct visit *visit = (struct visit *)device;
	struct region *region;
	void *data = NULL;

	sim_lock();
	region = region_at(address);
	if (region && region_is_for(region, visit->ctx) &&
	    region_holds(region, address, size, write) && hold(visit, region))
		data = region->range.data + (address - region->range.address);
	sim_unlock();
	return data;
}

static CUresult run_routine(CUcontext ctx, const struct operation *op)
{
	struct visit visit = { .device.reach = reach, .ctx = ctx };
	sim_routine_t routine;
	CUresult ret;

	memcpy(&routine, op->bytes, sizeof(routine));
	ret = routine(&visit.device, op->bytes + sizeof(routine));
	sim_lock();
	for (size_t i = 0; i < visit.nr_regions; i++)
		object_put(visit.regions[i]);
	sim_unlock();
	free(visit.regions);
	return ret;
}

CUresult mig_sim_launch(CUstream stream, sim_routine_t routine, const void *args, size_t size)
{
	locked_result ret = lock_stream(&stream);
	struct operation *op = ret ? NULL : operation_new(DO_KERNEL, sizeof(routine) + size);

	if (!op)
		return ret ?: CUDA_ERROR_OUT_OF_MEMORY;
	op->run = run_routine;
	memcpy(mempcpy(op->bytes, &routine, sizeof(routine)), args, size);
	return stream_submit(stream, op);
}
