// SPDX-License-Identifier: MIT
/* An allocation of over half a unit has a chunk to itself. Smaller ones share chunks of a unit. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "contents.h"
#include "forward/wire/zone.h"
#include "forward/worker/core/channel.h"
#include "forward/worker/core/history.h"
#include "heap.h"
#include "hooks.h"
#include "sharing.h"

#define UNIT		(2UL << 20)
#define NR_UNITS	(HEAP_SIZE / UNIT)
#define NR_GRANULES	(UNIT / HEAP_GRANULE)
/* How many shared chunks are searched before another is made. */
#define MAX_SEARCHED	8

struct chunk {
	uint64_t address, size;
	CUmemGenericAllocationHandle physical;
	size_t nr_free;

	/* In @shared if it has a free granule, or in @opened if it is another process's. */
	LIST_ENTRY(chunk) link;
	struct heap_name name;
	unsigned int nr_opens;
	bool is_shared;
	/* Of a shared one: 1 for each granule that is in use. */
	uint8_t taken[];
};

static uint64_t start;
/* For each unit: 1 if it is in use, and the chunk that starts there once that is mapped. */
static uint8_t *taken;
static struct chunk **chunks;
static LIST_HEAD(, chunk) shared, opened;
/* One shared chunk stays when it is empty, so that a small allocation seldom needs the driver. */
static struct chunk *spare;

uint64_t heap_size(uint64_t size)
{
	return size > UNIT / 2 ? roundup(size, UNIT) : roundup(size, HEAP_GRANULE);
}

static CUresult reserve(void)
{
	CUdeviceptr got;
	CUresult ret;

	if (start)
		return CUDA_SUCCESS;
	ret = driver.cuMemAddressReserve(&got, HEAP_SIZE, UNIT, HEAP_START(channel.zone), 0);
	if (ret)
		return ret;
	/* Elsewhere it still serves, though its addresses may not be had again. */
	start = got;
	taken = xcalloc(NR_UNITS, sizeof(*taken));
	chunks = xcalloc(NR_UNITS, sizeof(struct chunk *));
	return CUDA_SUCCESS;
}

/* Takes @count places in a row, at @wanted or with -1 at the first that has room. Or gives -1. */
static long take(uint8_t *map, size_t length, size_t count, long wanted)
{
	uint8_t *at = map + MAX(wanted, 0), *end = map + length, *obstacle;

	while (at < end && (wanted >= 0 || (at = memchr(at, 0, end - at))) &&
	       count <= (size_t)(end - at)) {
		obstacle = memrchr(at, 1, count);
		if (!obstacle)
			return (uint8_t *)memset(at, 1, count) - map;
		if (wanted >= 0)
			break;
		at = obstacle + 1;
	}
	return -1;
}

static struct chunk **chunk_at(uint64_t address)
{
	return &chunks[(address - start) / UNIT];
}

static CUresult map(struct chunk *chunk, int fd)
{
	const CUmemAllocationProp properties = {
		.type = CU_MEM_ALLOCATION_TYPE_PINNED, .location.type = CU_MEM_LOCATION_TYPE_DEVICE,
		.requestedHandleTypes = sharing_status() ? 0 : BY_DESCRIPTOR,
	};
	CUresult ret = fd < 0 ? driver.cuMemCreate(&chunk->physical, chunk->size, &properties, 0) :
		       driver.cuMemImportFromShareableHandle(&chunk->physical, (void *)(intptr_t)fd,
							     BY_DESCRIPTOR);

	if (ret)
		return ret;
	ret = map_for_use(chunk->address, chunk->size, chunk->physical);
	if (ret)
		driver.cuMemRelease(chunk->physical);
	return ret;
}

/* @wanted is an address or 0, and @fd another process's memory or -1. */
static CUresult chunk_new(struct chunk **made, uint64_t size, bool is_shared, uint64_t wanted,
			  int fd)
{
	long unit = take(taken, NR_UNITS, size / UNIT,
			 wanted ? (long)((wanted - start) / UNIT) : -1);
	struct chunk *chunk;
	CUresult ret;

	if (unit < 0)
		return CUDA_ERROR_OUT_OF_MEMORY;
	chunk = xcalloc(1, sizeof(*chunk) + is_shared * NR_GRANULES);
	chunk->address = start + unit * UNIT;
	chunk->size = size;
	chunk->is_shared = is_shared;
	ret = SELDOM_BLOCKING(map(chunk, fd));
	if (ret) {
		memset(taken + unit, 0, size / UNIT);
		free(chunk);
		return ret;
	}
	chunks[unit] = chunk;
	*made = chunk;
	if (is_shared) {
		chunk->nr_free = NR_GRANULES;
		LIST_INSERT_HEAD(&shared, chunk, link);
	}
	return CUDA_SUCCESS;
}

static CUresult unmap(const struct chunk *chunk)
{
	return driver.cuMemUnmap(chunk->address, chunk->size) ?:
	       driver.cuMemRelease(chunk->physical);
}

static void chunk_free(struct chunk *chunk)
{
	if (chunk->nr_free)
		LIST_REMOVE(chunk, link);
	*chunk_at(chunk->address) = NULL;
	if (!BLOCKING(unmap(chunk)))
		memset(taken + (chunk->address - start) / UNIT, 0, chunk->size / UNIT);
	free(chunk);
}

static bool take_part(struct chunk *chunk, CUdeviceptr *address, size_t count, uint64_t wanted)
{
	long first = count > chunk->nr_free ? -1 :
		     take(chunk->taken, NR_GRANULES, count,
			  wanted ? (long)(wanted % UNIT / HEAP_GRANULE) : -1);

	if (first < 0)
		return false;
	chunk->nr_free -= count;
	if (!chunk->nr_free)
		LIST_REMOVE(chunk, link);
	if (chunk == spare)
		spare = NULL;
	*address = chunk->address + first * HEAP_GRANULE;
	return true;
}

static CUresult allocate_part(CUdeviceptr *address, size_t count, uint64_t wanted)
{
	struct chunk *chunk = wanted ? *chunk_at(wanted) : LIST_FIRST(&shared);
	CUresult ret;

	for (int i = 0; chunk && i < (wanted ? 1 : MAX_SEARCHED); i++) {
		if (take_part(chunk, address, count, wanted))
			return CUDA_SUCCESS;
		chunk = LIST_NEXT(chunk, link);
	}
	ret = chunk_new(&chunk, UNIT, true, wanted, -1);
	return ret ?: take_part(chunk, address, count, wanted) ? CUDA_SUCCESS :
								 CUDA_ERROR_OUT_OF_MEMORY;
}

void heap_trim(void)
{
	struct chunk *chunk = spare;

	spare = NULL;
	if (chunk)
		chunk_free(chunk);
}

CUresult heap_allocate(CUdeviceptr *address, uint64_t size)
{
	const struct birth *birth = history_expected();
	uint64_t wanted = birth ? birth->address : 0;
	CUresult ret = size ? reserve() : CUDA_ERROR_INVALID_VALUE;
	struct chunk *chunk;

	if (ret || size > HEAP_SIZE || (wanted && wanted - start >= HEAP_SIZE))
		return ret ?: CUDA_ERROR_OUT_OF_MEMORY;
	size = heap_size(size);
	if (size < UNIT)
		return allocate_part(address, size / HEAP_GRANULE, wanted);
	/* The saved worker may have given this one back when it was short of memory. */
	if (wanted)
		heap_trim();
	ret = chunk_new(&chunk, size, false, wanted, -1);
	if (ret == CUDA_ERROR_OUT_OF_MEMORY && spare) {
		heap_trim();
		ret = chunk_new(&chunk, size, false, wanted, -1);
	}
	if (!ret)
		*address = chunk->address;
	return ret;
}

void heap_free(uint64_t address, uint64_t size)
{
	struct chunk *chunk = *chunk_at(address);
	size_t count = heap_size(size) / HEAP_GRANULE;

	if (chunk->is_shared) {
		memset(chunk->taken + address % UNIT / HEAP_GRANULE, 0, count);
		if (chunk->nr_free)
			LIST_REMOVE(chunk, link);
		LIST_INSERT_HEAD(&shared, chunk, link);
		chunk->nr_free += count;
		if (chunk->nr_free < NR_GRANULES)
			return;
		if (!spare) {
			spare = chunk;
			return;
		}
	}
	chunk_free(chunk);
}

void heap_transfer(struct transfer *transfer)
{
	if (transfer->restoring)
		heap_trim();
	for (size_t unit = 0; start && unit < NR_UNITS; unit++) {
		const struct chunk *chunk = chunks[unit];

		if (chunk &&
		    transfer_expect(transfer,
				    transfer_number(transfer, chunk->address) == chunk->address))
			contents_of_range(transfer, chunk->address, chunk->size);
	}
	transfer_expect(transfer, !transfer_number(transfer, 0));
}

CUresult heap_export(uint64_t address, struct heap_share *share, int *fd)
{
	const struct chunk *chunk = *chunk_at(address);

	*share = (struct heap_share){ address - chunk->address, chunk->size };
	return BLOCKING(driver.cuMemExportToShareableHandle(fd, chunk->physical, BY_DESCRIPTOR, 0));
}

CUresult heap_open(CUdeviceptr *address, const struct heap_name *name,
		   const struct heap_share *share, uint64_t size, int fd)
{
	CUresult ret = reserve();
	struct chunk *chunk;

	if (ret || fd < 0 || !share->size || share->size % UNIT || share->offset >= UNIT ||
	    size > share->size - share->offset)
		return ret ?: CUDA_ERROR_INVALID_HANDLE;
	LIST_FOREACH(chunk, &opened, link) {
		if (!memcmp(&chunk->name, name, sizeof(*name)))
			break;
	}
	if (!chunk) {
		ret = chunk_new(&chunk, share->size, false, 0, fd);
		if (ret)
			return ret;
		chunk->name = *name;
		LIST_INSERT_HEAD(&opened, chunk, link);
	}
	chunk->nr_opens++;
	*address = chunk->address + share->offset;
	return CUDA_SUCCESS;
}

void heap_close(uint64_t address)
{
	struct chunk *chunk = *chunk_at(address);

	if (--chunk->nr_opens)
		return;
	LIST_REMOVE(chunk, link);
	chunk_free(chunk);
}
