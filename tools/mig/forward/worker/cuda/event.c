// SPDX-License-Identifier: MIT
/* Events. */
#include "forward/worker/worker.h"

/* Without CU_EVENT_BLOCKING_SYNC the driver spins on an event, whatever its context's flags. */
static CUresult create(struct handle *context, unsigned int flags, uint64_t id,
		       struct handle **event)
{
	unsigned int blocking = context && context_spins(context) ? 0 : CU_EVENT_BLOCKING_SYNC;
	CUevent real;
	CUresult ret;

	context_switch(context);
	/* Keeping the role for a renewal lets no other command see the id in between. */
	ret = id ? driver.cuEventCreate(&real, flags | blocking) :
		   SELDOM_BLOCKING(driver.cuEventCreate(&real, flags | blocking));
	if (ret)
		return ret;
	*event = handle_get(OBJECT_EVENT, real, id, context, NULL);
	(*event)->flags = flags;
	return CUDA_SUCCESS;
}

CUresult serve_cuEventCreate(struct call *call)
{
	return create(call->context, call->arg[1], 0, &call->made);
}

/*
 * Jobs and waits that use the event mean its last record, and the new record must not wait for
 * them. So they keep the driver's event, and the guest's id gets another.
 */
CUresult event_renew(struct call *call)
{
	struct handle *old = call->event;
	CUresult ret;

	if (old->users > 1) {
		ret = handles_exhausted() ? CUDA_ERROR_OUT_OF_MEMORY :
		      create(context_of(old), old->flags, old->object.id, &call->event);
		if (ret)
			return ret;
		handle_abandon(old);
		handle_hold(call, call->event);
		call->handle[0] = call->event;
		call->arg[0] = (uintptr_t)call->event->real;
	}
	call->event->recorded_on = call->queue->owner->object.id;
	call->event->capturing = stream_is_capturing(call->handle[1]);
	return CUDA_SUCCESS;
}

bool job_records_event(const struct call *job, const struct call *call)
{
	return job == call->event->recorder;
}

static CUresult elapsed_time(struct call *call, __typeof__(cuEventElapsedTime) *function)
{
	if (call->handle[1]->recorder || call->handle[2]->recorder)
		return CUDA_ERROR_NOT_READY;
	return SELDOM_BLOCKING(function((float *)call->arg[0], (CUevent)call->arg[1],
					(CUevent)call->arg[2]));
}

CUresult serve_cuEventElapsedTime(struct call *call)
{
	return elapsed_time(call, driver.cuEventElapsedTime);
}

CUresult serve_cuEventElapsedTime_v2(struct call *call)
{
	return elapsed_time(call, driver.cuEventElapsedTime_v2);
}
