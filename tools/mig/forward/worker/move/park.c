// SPDX-License-Identifier: MIT
#include <unistd.h>

#include "forward/worker/core/backlog.h"
#include "forward/worker/core/dispatch.h"
#include "forward/worker/core/history.h"
#include "forward/worker/core/role.h"
#include "forward/worker/core/threads.h"
#include "forward/worker/cuda/context.h"
#include "forward/worker/cuda/heap.h"
#include "forward/worker/cuda/stock.h"
#include "link.h"
#include "park.h"

#define LOOK_US 200

unsigned int park_ms = 10000;

/* A command that waits is started again after a restore, so it must not have done anything yet. */
static bool commands_are_at_rest(void)
{
	const struct record *record;

	if (role_count_sleepers() < 0 || backlog_has_job() || contexts_are_changing())
		return false;
	TAILQ_FOREACH(record, &the_log.records, link) {
		if (record->command && record->touches.size)
			return false;
	}
	return true;
}

/* It only asks: a wait could not be called off. A stream that has gone has left a mark. */
static CUresult query(const struct handle *context)
{
	CUresult ret;

	context_switch(context);
	ret = driver.cuStreamQuery(NULL);
	for_each_owned(each, &context->object) {
		void *real = to_handle(each->object)->real;

		if (!ret && each->object->kind == KIND_STREAM)
			ret = driver.cuStreamQuery(real);
		else if (!ret && each->object->kind == KIND_MARK)
			ret = driver.cuEventQuery(real);
	}
	return ret;
}

/* The driver prints what kernels have only now. This would wait for another context's event. */
static CUresult flush(const struct handle *context)
{
	context_switch(context);
	return driver.cuCtxSynchronize();
}

static bool is_at_rest(struct transfer *verdict)
{
	CUresult ret = CUDA_SUCCESS;

	if (!transfer_require(verdict, !object_count(KIND_CAPTURE), "a stream is being captured") ||
	    !commands_are_at_rest())
		return false;
	for (unsigned int i = 0; !ret && context_at(i); i++)
		ret = query(context_at(i));
	for (unsigned int i = 0; !ret && context_at(i); i++)
		ret = flush(context_at(i));
	if (ret != CUDA_ERROR_NOT_READY)
		transfer_check(verdict, ret, "save a context whose work has failed");
	return !ret;
}

static void await_rest(struct transfer *verdict, uint64_t deadline)
{
	while (!is_at_rest(verdict) &&
	       transfer_require(verdict, !link_has_order(), "it was cancelled") &&
	       transfer_require(verdict, monotonic_ms() < deadline,
				"a kernel or a host function has not finished in %u ms", park_ms))
		BLOCKING(usleep(LOOK_US));
}

static void load_library(uint64_t library, uint64_t context)
{
	const uint64_t words[PROTO_MAX_ARGS] = { 0, library };
	const struct proto_command header = {
		.call = CALL_cuLibraryGetModule, .nr_args = 2, .context = context,
	};
	struct command command = { .handler = library_handler(header.call), .payload = "" };

	dispatch(&command, &header, words);
	buffer_clear(&command.data);
}

/*
 * A save looks for the variables of each library that is in use, which loads it in every context.
 * Doing that first as a command puts it in the log, so that later restores place them alike.
 */
static void load_libraries(void)
{
	const struct history *history;
	struct buffer ids = {};

	TAILQ_FOREACH(history, &the_log.histories, link) {
		if (history->kind == KIND_LIBRARY && history->handle &&
		    !LIST_EMPTY(&history->handle->object.owned))
			must_have_memory(buffer_append(&ids, &history->id, sizeof(history->id)));
	}
	for_each_in(const uint64_t, id, &ids) {
		for (unsigned int i = 0; context_at(i); i++)
			load_library(*id, context_at(i)->object.id);
	}
	buffer_clear(&ids);
}

void park(struct transfer *verdict)
{
	uint64_t deadline = monotonic_ms() + park_ms;

	threads_limit(SERVE_JOBS);
	await_rest(verdict, deadline);
	if (!transfer_is_good(verdict))
		return;
	load_libraries();
	/* What is left of the heap is then what a restore rebuilds. */
	stocks_empty();
	heap_trim();
	await_rest(verdict, deadline + park_ms);
}
