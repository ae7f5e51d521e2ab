// SPDX-License-Identifier: MIT
/* Reads how far the GPU's work has got. Anything but plain success is for the worker to say. */
#include <sched.h>

#include "channel.h"
#include "mirror.h"
#include "progress.h"
#include "ring.h"
#include "scheduling.h"
#include "thread.h"

/* After this long, sleeping adds nothing that a program could notice. */
#define AUTO_SPIN_MS	10
/* Nor does it if the GPU is known to be busy for this long. */
#define LONG_WORK_MS	4
/* What a fast bus moves between the host and the GPU. */
#define BYTES_PER_MS	(32UL << 20)
/* With more CPUs than this, one that spins is not missed, and sleeping costs up to 0.4 ms. */
#define FEW_CPUS	2
#define LAUNCH_LINES	3

/* When the last long copy should end, and its stream. They are only a hint. */
static _Atomic uint64_t copying_until, copying_in;

void progress_note_copy(uint64_t stream, uint64_t bytes)
{
	cpu_set_t cpus;

	if (bytes / BYTES_PER_MS < LONG_WORK_MS || sched_getaffinity(0, sizeof(cpus), &cpus) ||
	    CPU_COUNT(&cpus) > FEW_CPUS)
		return;
	copying_in = stream;
	copying_until = monotonic_ms() + bytes / BYTES_PER_MS;
}

/* Other streams' short work goes on beside the copy, and is still worth spinning for. */
static bool is_behind_long_copy(const struct request *request)
{
	uint64_t until = copying_until;

	if (!until || request->event || (request->stream_arg && request->stream != copying_in))
		return false;
	if (monotonic_ms() + LONG_WORK_MS <= until)
		return scheduling_of(request) == CU_CTX_SCHED_AUTO;
	atomic_compare_exchange_strong(&copying_until, &until, 0);
	return false;
}

static uint32_t cell_for(const struct request *request)
{
	if (!request->stream_arg)
		return cell_of(request->event ?: id_of(current_context));
	return is_default_stream(request->stream) ? cell_of_default_stream(id_of(current_context)) :
						    cell_of(request->stream);
}

static bool may_spin_on(const struct request *request, uint64_t *deadline)
{
	unsigned int scheduling = scheduling_of(request);
	uint64_t now;

	if (scheduling & CU_CTX_SCHED_BLOCKING_SYNC)
		return false;
	if (scheduling == CU_CTX_SCHED_YIELD)
		sched_yield();
	if (scheduling)
		return true;
	now = monotonic_ms();
	*deadline = *deadline ?: now + AUTO_SPIN_MS;
	return now <= *deadline;
}

/* One is likely to follow a wait, and the worker has been reading the lines that it needs. */
static void prepare_next_command(uint32_t head)
{
	prefetch_to_write(&channel.window->head);
	for (uint32_t i = 0; i < LAUNCH_LINES; i++)
		prefetch_to_write(&channel.window->ring[(head + i * CACHE_LINE) % PROTO_RING_SIZE]);
}

bool progress_shows_done(const struct request *request)
{
	struct proto_window *window = channel.window;
	struct proto_progress *progress = &window->progress;
	uint32_t head = window->head.value, cell = cell_for(request);
	bool is_query = !(request->call->mode & CALL_BLOCKS);
	uint64_t deadline = 0;

	for (bool waited = false;; waited = true) {
		uint32_t pulse = progress->pulse.value;
		bool seen = (int32_t)(progress->seen - head) >= 0;
		bool done = seen && !window->pending[cell];

		if (progress->valid != 1 || window->has_output)
			return false;
		if (done && waited) {
			prepare_next_command(head);
			return true;
		}
		/* A worker that has died leaves the window as it was. */
		if (done)
			return !ring_has_ended();
		if (!is_query && is_behind_long_copy(request)) {
			ring_skip_spin();
			return false;
		}
		if (window->head.sleep == PROTO_ASLEEP || (seen && is_query))
			return false;
		if ((seen || waited) && !may_spin_on(request, &deadline))
			return false;
		if (!waited)
			atomic_store_explicit(&window->awaited, head, memory_order_relaxed);
		if (!ring_spin(&progress->pulse, pulse + 1))
			return false;
	}
}
