// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "forward/worker/core/callback.h"
#include "forward/worker/core/channel.h"
#include "forward/worker/core/compact.h"
#include "forward/worker/core/history.h"
#include "forward/worker/core/output.h"
#include "forward/worker/core/progress.h"
#include "forward/worker/core/ring.h"
#include "forward/worker/core/slot.h"
#include "forward/worker/core/steer.h"
#include "forward/worker/cublas/token.h"
#include "forward/worker/cuda/contents.h"
#include "forward/worker/cuda/context.h"
#include "forward/worker/cuda/event.h"
#include "forward/worker/cuda/globals.h"
#include "forward/worker/cuda/heap.h"
#include "forward/worker/cuda/virtual.h"
#include "replay.h"
#include "state.h"

/* Only a launch of its graph can allocate it again. */
static bool has_graph_memory(void)
{
	uint64_t used = 0;

	if (!object_count(KIND_GRAPH_MEMORY))
		return false;
	context_switch(context_any());
	return driver.cuDeviceGraphMemTrim(0) ||
	       driver.cuDeviceGetGraphMemAttribute(0, CU_GRAPH_MEM_ATTR_USED_MEM_CURRENT, &used) ||
	       used;
}

void state_check(struct transfer *verdict)
{
	const struct history *history;
	const struct record *record;

	log_compact();
	transfer_require(verdict, !the_log.flaw, "%s", the_log.flaw);
	TAILQ_FOREACH(record, &the_log.records, link)
		transfer_require(verdict, !record->obstacle, "%s", record->obstacle);
	TAILQ_FOREACH(history, &the_log.histories, link)
		transfer_require(verdict, !history->handle || !history->handle->offer,
				 "it has exported memory or an event to another process");
	transfer_require(verdict, !has_graph_memory(),
			 "a graph has allocated memory that is not yet freed");
}

/* The guest has kept what it was told of the device, and its code may suit no other. */
static void transfer_device(struct transfer *transfer)
{
	char name[64] = "", own[80] = "", saved[sizeof(own)];
	int nr_sms = 0;

	driver.cuDeviceGetName(name, sizeof(name) - 1, 0);
	driver.cuDeviceGetAttribute(&nr_sms, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 0);
	snprintf(own, sizeof(own), "%s, %d SMs", name, nr_sms);
	transfer_bytes(transfer, memcpy(saved, own, sizeof(own)), sizeof(saved));
	transfer_require(transfer, !memcmp(saved, own, sizeof(own)),
			 "it was saved on another model or profile: %.64s", saved);
}

static void transfer_channel(struct transfer *transfer)
{
	const uint64_t fixed[] = {
		(uintptr_t)channel.window, channel.size, channel.has_zone, channel.zone,
	};

	for (size_t i = 0; i < ARRAY_SIZE(fixed); i++)
		transfer_require(transfer, transfer_number(transfer, fixed[i]) == fixed[i],
				 "its channel had another size or address");
	TRANSFER(transfer, channel.version);
	transfer_require(transfer,
			 channel.version >= PROTO_OLDEST && channel.version <= PROTO_NEWEST,
			 "this host's worker lacks protocol %u: upgrade it", channel.version);
	TRANSFER(transfer, channel.wants_progress);
	ring_transfer(transfer);
	callbacks_transfer(transfer);
}

static int by_serial(const void *left, const void *right)
{
	uint64_t a = (*(struct handle *const *)left)->history->serial;
	uint64_t b = (*(struct handle *const *)right)->history->serial;

	return (a > b) - (a < b);
}

/* Both workers must have the same ones by now. */
static struct buffer list_objects(struct transfer *transfer)
{
	const struct history *history;
	struct buffer list = {};
	size_t count = 0;

	TAILQ_FOREACH(history, &the_log.histories, link) {
		if (history->handle)
			must_have_memory(buffer_append(&list, &history->handle, sizeof(void *)));
		count += !!history->handle;
	}
	if (count)
		qsort(list.bytes, count, sizeof(void *), by_serial);
	transfer_expect(transfer, transfer_number(transfer, count) == count);
	for_each_in(struct handle *, each, &list) {
		uint64_t serial = (*each)->history->serial;

		transfer_expect(transfer, transfer_number(transfer, serial) == serial);
	}
	return list;
}

static void transfer_each(struct transfer *transfer, const struct buffer *objects, bool of_code,
			  CUcontext context)
{
	for_each_in(struct handle *, each, objects) {
		uint16_t number = (*each)->object.kind;
		const struct kind *kind = library_kind(number);

		if (!kind->transfer || !transfer_is_good(transfer) ||
		    of_code != (number == KIND_MODULE || number == KIND_LIBRARY))
			continue;
		driver_switch(context);
		kind->transfer(transfer, *each);
	}
}

static void await_gpu(struct transfer *transfer)
{
	for (unsigned int i = 0; transfer_is_good(transfer) && context_at(i); i++) {
		context_switch(context_at(i));
		transfer_check(transfer, driver.cuCtxSynchronize(), "finish the GPU's work");
	}
}

static void transfer_objects_in(struct transfer *transfer, CUcontext context)
{
	struct buffer objects = list_objects(transfer);

	driver_switch(context);
	contents_begin(transfer);
	transfer_each(transfer, &objects, true, context);
	transfer_each(transfer, &objects, false, context);
	events_end_transfer();
	globals_transfer(transfer);
	driver_switch(context);
	heap_transfer(transfer);
	transfer_check(transfer, driver.cuCtxSynchronize(), "copy device memory");
	contents_end(transfer);
	buffer_clear(&objects);
}

/* Some memory outlives every context, and a copy needs one. */
static void transfer_objects(struct transfer *transfer)
{
	CUcontext borrowed = NULL;

	await_gpu(transfer);
	if (!transfer_is_good(transfer) ||
	    (!context_any() && !transfer_check(transfer,
					       driver.cuDevicePrimaryCtxRetain(&borrowed, 0),
					       "make a context")))
		return;
	transfer_objects_in(transfer, borrowed ?: context_any()->real);
	await_gpu(transfer);
	driver_switch(NULL);
	if (borrowed)
		driver.cuDevicePrimaryCtxRelease_v2(0);
}

void state_transfer(struct transfer *transfer)
{
	transfer_device(transfer);
	transfer_channel(transfer);
	if (transfer->restoring && transfer_is_good(transfer))
		progress_start_afresh();

	/* The replay rests on these. It also changes the counts of contexts and algorithms. */
	handles_transfer(transfer);
	TRANSFER(transfer, the_log.last_serial);
	steer_transfer(transfer);
	reservations_transfer(transfer);
	contexts_transfer(transfer);
	tokens_transfer(transfer, false);
	log_transfer(transfer);
	contexts_transfer(transfer);
	tokens_transfer(transfer, true);

	transfer_objects(transfer);
	slots_transfer(transfer);
	output_transfer(transfer);
	/* The guest may look before this worker has run. */
	if (transfer->restoring && transfer_is_good(transfer))
		progress_publish(true);
}
