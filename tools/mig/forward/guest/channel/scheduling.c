// SPDX-License-Identifier: MIT
#include "mirror.h"
#include "scheduling.h"
#include "thread.h"

unsigned int scheduling_of(const struct request *request)
{
	guard_mirrors();
	struct object *context = object_find(id_of(current_context), KIND_CONTEXT);
	struct object *event = object_find(request->event, KIND_EVENT);

	if (event && event->flags & CU_EVENT_BLOCKING_SYNC)
		return CU_CTX_SCHED_BLOCKING_SYNC;
	return context ? context->flags & CU_CTX_SCHED_MASK : CU_CTX_SCHED_AUTO;
}
