// SPDX-License-Identifier: MIT
/* All of a process's events are in one sparse file, and no place in it is used twice. */
#include <fcntl.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "current.h"
#include "lock.h"
#include "queue.h"
#include "shared_event.h"
#include "sharing.h"

#define MAX_EVENTS	BIT(24)
#define NR_MARKS	63
#define POLL_US		100

struct state {
	_Atomic uint32_t records;
	/* The number of the last record to be reached, among those that share each place. */
	_Atomic uint32_t marks[NR_MARKS];
};

struct shared_event {
	struct object object;
	struct state *state;
	uint64_t offset;
	struct offer *offer;
	bool opened;
};

static int own_file = -1;

static void destroy(void *object)
{
	offer_withdraw(((struct shared_event *)object)->offer);
}

static void release(void *object)
{
	struct shared_event *event = object;

	munmap((char *)event->state - event->offset % getpagesize(), getpagesize());
}

static CUresult map(struct shared_event **result, int fd, uint64_t offset)
{
	size_t within = offset % getpagesize();
	char *page = mmap(NULL, getpagesize(), PROT_READ | PROT_WRITE, MAP_SHARED, fd,
			  (off_t)(offset - within));
	struct shared_event *event;

	if (page == MAP_FAILED)
		return CUDA_ERROR_OUT_OF_MEMORY;
	event = object_new(KIND_SHARED_EVENT, sizeof(*event), NULL);
	if (!event) {
		munmap(page, getpagesize());
		return CUDA_ERROR_OUT_OF_MEMORY;
	}
	event->object.destroy = destroy;
	event->object.release = release;
	event->state = (struct state *)(page + within);
	event->offset = offset;
	return GIVE(result, event);
}

CUresult shared_event_new(struct shared_event **event)
{
	static unsigned int count;

	if (own_file < 0)
		own_file = shared_file(MAX_EVENTS * sizeof(struct state));
	return count == MAX_EVENTS ? CUDA_ERROR_OUT_OF_MEMORY :
				     map(event, own_file, count++ * sizeof(struct state));
}

CUresult shared_event_export(struct shared_event *event, CUipcEventHandle *handle)
{
	CUresult ret = !event || event->opened ? CUDA_ERROR_INVALID_HANDLE : require(handle);

	if (!ret && !event->offer)
		ret = shared_offer(&event->offer, KIND_EVENT, event->offset,
				   fcntl(own_file, F_DUPFD_CLOEXEC, 0));
	if (!ret)
		memcpy(handle, &event->offer->ticket, sizeof(*handle));
	return ret;
}

CUresult shared_event_open(struct shared_event **event, const CUipcEventHandle *handle)
{
	uint64_t offset;
	int fd;
	CUresult ret = shared_fetch(handle, KIND_EVENT, true, &offset, &fd);

	if (ret)
		return ret == CUDA_ERROR_INVALID_CONTEXT ? ret : CUDA_ERROR_MAP_FAILED;
	ret = map(event, fd, offset);
	close(fd);
	if (!ret)
		(*event)->opened = true;
	return ret;
}

static bool is_reached(const struct shared_event *event, uint32_t record)
{
	return (int32_t)(event->state->marks[record % NR_MARKS] - record) >= 0;
}

/* Called without the lock. */
static CUresult wait_for(const struct shared_event *event, uint32_t record, CUcontext ctx)
{
	CUresult ret = CUDA_SUCCESS;

	while (!ret && !is_reached(event, record)) {
		usleep(POLL_US);
		sim_lock();
		ret = context_status(ctx);
		sim_unlock();
	}
	return ret;
}

static CUresult run_wait(CUcontext ctx, const struct operation *op)
{
	return wait_for((struct shared_event *)op->held[0], op->memory.value, ctx);
}

static CUresult run_record(CUcontext ctx, const struct operation *op)
{
	struct shared_event *event = (struct shared_event *)op->held[0];

	if (!is_reached(event, op->memory.value))
		event->state->marks[op->memory.value % NR_MARKS] = op->memory.value;
	return CUDA_SUCCESS;
}

static CUresult submit(struct shared_event *event, CUstream stream, bool records)
{
	struct operation *op = operation_new(DO_WORDS, 0);

	if (op) {
		op->run = records ? run_record : run_wait;
		op->runs_after_fault = records;
		op->held[0] = object_get(event);
		op->memory.value = records ? ++event->state->records : event->state->records;
	}
	return queue_submit(stream, op);
}

CUresult shared_event_record(struct shared_event *event, CUstream stream)
{
	return submit(event, stream, true);
}

CUresult shared_event_await(struct shared_event *event, CUstream stream)
{
	return submit(event, stream, false);
}

CUresult shared_event_query(struct shared_event *event)
{
	return is_reached(event, event->state->records) ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

CUresult shared_event_synchronize(struct shared_event *event, CUcontext ctx)
{
	CUresult ret;

	object_get(event);
	object_get(ctx);
	sim_unlock();
	ret = wait_for(event, event->state->records, ctx);
	sim_lock();
	ret = ret ?: context_status(ctx);
	object_put(ctx);
	object_put(event);
	return ret;
}
