// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "machine.h"
#include "memory.h"
#include "node.h"
#include "object.h"

#include <uvm_ioctl.h>

/* A range of the GPU's addresses. */
struct mapping {
	uint64_t address, size;
	struct memory *memory;
	uint64_t offset;
};

static uint64_t video_used;
/* What is mapped, and the ranges within which the library may map. */
static void *mappings, *ranges;
/* The engine looks up every word, and its time is part of what benchmarks compare. */
static const struct mapping *recent[64];

struct memory *memory_borrow(void *bytes, uint64_t size)
{
	struct memory *memory = xcalloc(1, sizeof(*memory));

	*memory = (struct memory){ bytes, size, .references = 1, .borrowed = true };
	return memory;
}

struct memory *memory_new(uint64_t size, bool video)
{
	void *bytes = plain_mmap(NULL, size, PROT_READ | PROT_WRITE,
				 MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	struct memory *memory;

	if (bytes == MAP_FAILED)
		return NULL;
	memory = memory_borrow(bytes, size);
	memory->borrowed = false;
	memory->video = video;
	video_used += video ? size : 0;
	return memory;
}

struct memory *memory_get(struct memory *memory)
{
	memory->references++;
	return memory;
}

void memory_put(struct memory *memory)
{
	if (!memory || --memory->references)
		return;
	if (!memory->borrowed)
		munmap(memory->bytes, memory->size);
	if (memory->path) {
		unlink(memory->path);
		close(memory->lock);
	}
	free(memory->path);
	video_used -= memory->video ? memory->size : 0;
	free(memory);
}

static char *shared_path(NvHandle client, NvHandle handle)
{
	return xasprintf("/dev/shm/stand-in.%x.%x", client, handle);
}

NV_STATUS memory_share(NvHandle client, NvHandle handle)
{
	const struct object *object = object_find(client, handle);
	struct memory *memory = object ? object->memory : NULL;
	int fd;

	if (!memory || !memory->video || memory->path)
		return memory && memory->path ? NV_OK : NV_ERR_INVALID_OBJECT_HANDLE;
	memory->path = shared_path(client, handle);
	fd = open(memory->path, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	memory->lock = fd;
	if (flock(fd, LOCK_SH) || write(fd, memory->bytes, memory->size) != (ssize_t)memory->size ||
	    plain_mmap(memory->bytes, memory->size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
		       fd, 0) == MAP_FAILED)
		return NV_ERR_NO_MEMORY;
	return NV_OK;
}

/* A file that is not locked is a dead process's. */
struct memory *memory_of_other(NvHandle client, NvHandle handle)
{
	char *path = shared_path(client, handle);
	int fd = open(path, O_RDWR | O_CLOEXEC);
	struct memory *memory = NULL;
	off_t size = lseek(fd, 0, SEEK_END);
	void *bytes = fd < 0 || !flock(fd, LOCK_EX | LOCK_NB) ? MAP_FAILED :
		      plain_mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (bytes != MAP_FAILED) {
		memory = memory_borrow(bytes, size);
		memory->borrowed = false;
	}
	if (fd >= 0)
		close(fd);
	free(path);
	return memory;
}

uint64_t memory_video_used(void)
{
	return video_used;
}

/* With an old size of 0, mremap() makes a second mapping of shared pages. */
void *memory_show(struct memory *memory, uint64_t offset, void *address, size_t size)
{
	return mremap(memory->bytes + (offset & -4096ULL), 0, size, MREMAP_MAYMOVE | MREMAP_FIXED,
		      address);
}

static int by_overlap(const void *left, const void *right)
{
	const struct mapping *a = left, *b = right;

	return a->address + a->size <= b->address ? -1 : b->address + b->size <= a->address;
}

static struct mapping *find(void **tree, uint64_t address, uint64_t size)
{
	struct mapping key = { .address = address, .size = size };
	struct mapping **found = tfind(&key, tree, by_overlap);

	return found ? *found : NULL;
}

static void insert(struct mapping model)
{
	struct mapping *mapping = xcalloc(1, sizeof(*mapping));

	*mapping = model;
	memory_get(model.memory);
	tsearch(mapping, &mappings, by_overlap);
}

/* What lies on either side of the range stays. */
static void unmap(uint64_t address, uint64_t size)
{
	uint64_t end = address + size;
	struct mapping *old;

	memset(recent, 0, sizeof(recent));
	while (size && (old = find(&mappings, address, size))) {
		tdelete(old, &mappings, by_overlap);
		if (old->address < address)
			insert((struct mapping){
				old->address, address - old->address, old->memory, old->offset
			});
		if (old->address + old->size > end)
			insert((struct mapping){
				end, old->address + old->size - end, old->memory,
				old->offset + end - old->address
			});
		memory_put(old->memory);
		free(old);
	}
}

static void map(struct mapping model)
{
	unmap(model.address, model.size);
	insert(model);
}

void uvm_map_managed(void *address, size_t size)
{
	struct memory *memory = memory_borrow(address, size);

	map((struct mapping){ (uintptr_t)address, size, memory, 0 });
	memory_put(memory);
}

void *gpu_memory(uint64_t address, uint64_t *size)
{
	const struct mapping **known = &recent[(address >> 21) % ARRAY_SIZE(recent)];
	const struct mapping *mapping = *known;

	if (!mapping || address - mapping->address >= mapping->size)
		mapping = find(&mappings, address, 1);
	if (!mapping)
		return NULL;
	*known = mapping;
	*size = MIN(*size, mapping->address + mapping->size - address);
	return mapping->memory->bytes + mapping->offset + (address - mapping->address);
}

static NV_STATUS map_external(const UVM_MAP_EXTERNAL_ALLOCATION_PARAMS *p)
{
	const struct object *object = object_find(p->hClient, p->hMemory);

	trace("map %#x at %#llx, %#llx bytes", p->hMemory, p->base, p->length);
	if (!object || !object->memory)
		return NV_ERR_INVALID_OBJECT_HANDLE;
	map((struct mapping){ p->base, p->length, object->memory, p->offset });
	return NV_OK;
}

static void create_range(const UVM_CREATE_EXTERNAL_RANGE_PARAMS *p)
{
	struct mapping *range = xcalloc(1, sizeof(*range));

	*range = (struct mapping){ p->base, p->length };
	tsearch(range, &ranges, by_overlap);
}

/* Driver 595 is told only where the range starts. */
static void free_range(uint64_t base)
{
	struct mapping *range = find(&ranges, base, 1);

	if (!range)
		return;
	unmap(range->address, range->size);
	tdelete(range, &ranges, by_overlap);
	free(range);
}

/* The library clears each status before the call, so the calls that are not here succeed. */
int uvm_ioctl(unsigned long request, void *arg)
{
	trace("uvm %lu", request);
	switch (request) {
	case UVM_MAP_EXTERNAL_ALLOCATION:
		((UVM_MAP_EXTERNAL_ALLOCATION_PARAMS *)arg)->rmStatus = map_external(arg);
		break;
	case UVM_CREATE_EXTERNAL_RANGE:
		create_range(arg);
		break;
	case UVM_FREE:
		free_range(((UVM_FREE_PARAMS *)arg)->base);
		break;
	case UVM_UNMAP_EXTERNAL: {
		const UVM_UNMAP_EXTERNAL_PARAMS *p = arg;

		unmap(p->base, p->length);
		break;
	}
	case UVM_MIGRATE: {
		const UVM_MIGRATE_PARAMS *p = arg;

		/* There is one copy of managed memory, so it is wherever it is wanted. */
		if (p->semaphoreAddress)
			*(uint32_t *)p->semaphoreAddress = p->semaphorePayload;
		break;
	}
	case UVM_REGISTER_GPU:
		((UVM_REGISTER_GPU_PARAMS *)arg)->numaNodeId = -1;
		break;
	case UVM_CREATE_RANGE_GROUP: {
		static uint64_t last;

		((UVM_CREATE_RANGE_GROUP_PARAMS *)arg)->rangeGroupId = ++last;
		break;
	}
	}
	return 0;
}
