// SPDX-License-Identifier: MIT
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "addresses.h"
#include "forward/guest/channel/channel.h"
#include "hooks.h"
#include "lib/guard.h"
#include "slab.h"

/* For the extents of a process that has exited, until its worker has gone too. */
#define DRAIN_MS	5000
#define RETRY_US	2000
#define SEARCH_STEP	(1UL << 30)
#define OPERATOR	"have the host's operator "

/* The shared slabs of one context. */
struct pool {
	struct object *context;
	unsigned int nr_slabs;
	struct heap heap;

	LIST_ENTRY(pool) link;
};

/* The mirrors' lock guards this. */
static LIST_HEAD(, pool) pools;

static struct source {
	/* Guards those below. All but the last are constant once @arena_size is not 0. */
	pthread_mutex_t lock;
	struct extents extents;
	/* Why there will never be any, as -errno. */
	int absence;
	/* The addresses that the worker keeps for slabs, and how far into them the next goes. */
	uint64_t arena, arena_size, next_offset;
} sources[MAX_SLICES] = {
	[0 ... MAX_SLICES - 1] = { PTHREAD_MUTEX_INITIALIZER, { .fd = -1, .socket = -1 } },
};

#define own (sources[current_device])

static __thread char trouble[256];

const char *slab_trouble(void)
{
	return trouble;
}

#define fail(...) (snprintf(trouble, sizeof(trouble), __VA_ARGS__), CUDA_ERROR_OUT_OF_MEMORY)

/* These would keep the channel open after the process that it belongs to. */
static void leave_extents_to_parent(void)
{
	for_each_device(device) {
		struct extents *extents = &sources[device].extents;

		if (extents->fd >= 0)
			close(extents->fd);
		if (extents->socket >= 0)
			close(extents->socket);
		extents->fd = -1;
		extents->socket = -1;
	}
}

__attribute__((constructor)) static void start(void)
{
	pthread_atfork(NULL, NULL, leave_extents_to_parent);
}

static int open_local(void)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0), error;

	if (fd < 0)
		return -errno;
	snprintf(address.sun_path, sizeof(address.sun_path), "%.99s/extents",
		 channel.slice.directory);
	error = connect(fd, &address, sizeof(address)) ? -errno :
		extents_open_socket(&own.extents, fd);
	if (error)
		close(fd);
	return error == -ENOENT ? -EOPNOTSUPP : error;
}

static CUresult open_arena(void)
{
	guard_mutex(&own.lock);
	int error = own.absence;
	CUresult ret;

	if (own.arena_size)
		return CUDA_SUCCESS;
	if (!worker_knows(CALL_slab_map))
		return fail("the host is too old: " OPERATOR "upgrade it and use --pinned-memory");
	if (!error && !own.extents.size)
		error = channel.slice.local ? open_local() :
					      extents_open(&own.extents, channel.doorbell.fd);
	if (error == -EOPNOTSUPP || error == -ENOTTY)
		own.absence = error;
	if (error == -EOPNOTSUPP)
		return fail("this slice has only a few MiB: " OPERATOR
			    "create it with --pinned-memory SIZE");
	if (error == -ENOTTY)
		return fail("mig_guest is too old for a slice's --pinned-memory: upgrade it");
	if (error)
		return fail("cannot open this slice's --pinned-memory: %s", strerror(-error));
	ret = FORWARD(slab_arena, &own.arena, &own.arena_size);
	if (ret)
		own.arena_size = 0;
	/* Every worker has the same arena. */
	own.next_offset = own.arena_size / MAX_SLICES * current_device;
	return ret ? fail("the worker cannot open this slice's --pinned-memory") : ret;
}

/* Goes round the arena, so that the worker has long let go of whatever was at an address. */
static CUresult take_addresses(struct slab *slab)
{
	guard_mutex(&own.lock);

	for (uint64_t tried = 0; tried < own.arena_size; tried += SEARCH_STEP) {
		if (own.next_offset + slab->size > own.arena_size)
			own.next_offset = 0;
		if (addresses_reserve(own.arena + own.next_offset, slab->size)) {
			slab->address = own.arena + own.next_offset;
			own.next_offset += slab->size;
			return CUDA_SUCCESS;
		}
		own.next_offset += SEARCH_STEP;
	}
	return fail("the process has no free addresses from %#" PRIx64 " to %#" PRIx64
		    " for this slice's --pinned-memory: check ulimit -v",
		    own.arena, own.arena + own.arena_size);
}

static CUresult too_little(void)
{
	return fail("too little is free of this slice's %" PRIu64 " MiB: free some, or " OPERATOR
		    "raise --pinned-memory", own.extents.size >> 20);
}

static CUresult take_extents(struct slab *slab)
{
	uint64_t deadline = monotonic_ms() + DRAIN_MS;

	for (uint32_t left = slab->size / MIG_EXTENT_SIZE; left;) {
		struct mig_extent_run run = { .count = left };
		int error = extents_ask(&own.extents, MIG_EXTENTS_ALLOC, &run);

		if (error == -EAGAIN && monotonic_ms() < deadline) {
			usleep(RETRY_US);
			continue;
		}
		if (error == -ENOSPC || error == -EAGAIN)
			return too_little();
		if (error)
			return channel_fail(error);
		slab->runs[slab->nr_runs++] = run;
		left -= run.count;
	}
	return CUDA_SUCCESS;
}

static void give_back(struct slab *slab)
{
	if (slab->address)
		munmap((void *)slab->address, slab->size);
	runs_release(&own.extents, slab->runs, slab->nr_runs);
	free(slab->runs);
}

_Static_assert(sizeof(struct proto_run) == sizeof(struct mig_extent_run), "they are the same");

/* The worker touches the pages first, so that the host charges them to the lease. */
static CUresult map_both_ends(const struct slab *slab)
{
	CUresult ret = FORWARD(slab_map, slab->address, (const struct proto_run *)slab->runs,
			       slab->nr_runs);
	int error;

	if (ret == CUDA_ERROR_OUT_OF_MEMORY || ret == CUDA_ERROR_NOT_SUPPORTED ||
	    ret == CUDA_ERROR_INVALID_VALUE || ret == CUDA_ERROR_OPERATING_SYSTEM ||
	    ret == CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED)
		return fail("the host cannot pin this slice's --pinned-memory (%s): %s",
			    result_name(ret), "ask the host's operator");
	if (ret)
		return ret;
	error = runs_map(&own.extents, slab->address, slab->runs, slab->nr_runs);
	if (error) {
		slab_unmap(slab->address);
		return fail("cannot map this slice's --pinned-memory: %s", strerror(-error));
	}
	madvise((void *)slab->address, slab->size, MADV_DONTFORK);
	return CUDA_SUCCESS;
}

CUresult slab_map(struct slab *model, size_t size)
{
	CUresult ret = open_arena();

	if (ret || size > own.extents.size)
		return ret ?: too_little();
	*model = (struct slab){ .size = roundup(size, MIG_EXTENT_SIZE) };
	model->runs = calloc(model->size / MIG_EXTENT_SIZE, sizeof(*model->runs));
	if (!model->runs)
		return fail("the guest is out of memory");
	ret = take_extents(model) ?: take_addresses(model) ?: map_both_ends(model);
	if (ret)
		give_back(model);
	return ret;
}

CUresult slab_unmap(uint64_t address)
{
	return FORWARD(slab_unmap, address);
}

static struct pool *find_pool(const struct object *context)
{
	struct pool *pool;

	LIST_FOREACH(pool, &pools, link) {
		if (pool->context == context)
			break;
	}
	return pool;
}

static bool share(struct slab *slab)
{
	struct pool *pool = find_pool(slab->object.context);

	if (!pool) {
		pool = calloc(1, sizeof(*pool));
		if (!pool)
			return false;
		pool->context = slab->object.context;
		LIST_INSERT_HEAD(&pools, pool, link);
	}
	pool->nr_slabs++;
	slab->pool = pool;
	slab->first = heap_add(&pool->heap, slab->address, slab->size, slab);
	return slab->first;
}

static void clear(struct object *object)
{
	struct slab *slab = (struct slab *)object;

	if (slab->first)
		heap_remove(slab->first);
	if (slab->pool && !--slab->pool->nr_slabs) {
		LIST_REMOVE(slab->pool, link);
		free(slab->pool);
	}
	give_back(slab);
}

const struct mirror_ops slab_ops = { sizeof(struct slab), clear };

CUresult slab_add(struct slab *model, bool shared, struct slab **slab)
{
	struct object object = { .kind = KIND_SLAB, .id = object_local_id() };
	CUresult ret = mirror_add(&object, id_of(current_context), 0, slab);

	if (ret) {
		give_back(model);
		return ret;
	}
	model->object = (*slab)->object;
	**slab = *model;
	return !shared || share(*slab) ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

struct span *slab_find_room(size_t size)
{
	struct pool *pool = find_pool(object_find(id_of(current_context), KIND_CONTEXT));

	return pool ? heap_take(&pool->heap, size) : NULL;
}
