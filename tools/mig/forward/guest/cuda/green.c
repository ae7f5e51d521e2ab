// SPDX-License-Identifier: MIT
/* Green contexts. */
#include "cuda_guest.h"
#include "forward/guest/channel/log.h"
#include "hooks.h"

/* It has a reference to its device's primary context. */
struct green {
	struct object object;
	CUstream stream;
};

const struct mirror_ops green_ops = { .size = sizeof(struct green) };

/* Most programs have none, and need not look. */
static atomic_bool any_was_made;

/* A copy, which is all 0 unless @handle is a green context. */
static struct green look_up(void *handle)
{
	if (!any_was_made)
		return (struct green){};
	guard_mirrors();
	struct green *green = (struct green *)object_find(id_of(handle), KIND_GREEN);

	return green ? *green : (struct green){};
}

bool is_green(CUcontext context)
{
	return look_up(context).object.id;
}

CUcontext context_behind(CUcontext context)
{
	if (!any_was_made)
		return context;
	guard_mirrors();
	struct object *green = object_find(id_of(context), KIND_GREEN);

	return green ? (CUcontext)object_id(green->context) : context;
}

CUcontext context_shown(void)
{
	return (CUcontext)current_green ?: current_context;
}

void context_become(CUcontext context)
{
	struct green green = look_up(context);

	current_context = context_behind(context);
	chosen_green = (struct green_choice){
		(CUgreenCtx)green.object.id, current_context, green.stream,
	};
}

static void complete(CUgreenCtx handle, CUstream stream)
{
	guard_mirrors();
	struct green *green = (struct green *)object_find(id_of(handle), KIND_GREEN);

	any_was_made = true;
	if (green)
		green->stream = stream;
}

CUresult green_create(CUgreenCtx *green, CUdevResourceDesc partition, CUdevice device,
		      unsigned int flags)
{
	struct request request = { CALL(cuGreenCtxCreate, green, partition, device, flags) };
	CUcontext primary;
	CUstream stream;
	CUresult ret = answers_forget(primary_retain(&primary, device));

	if (ret)
		return ret;
	ret = context_run_in(primary, request_run, &request);
	if (!ret) {
		ret = FORWARD(cuGreenCtxStreamCreate, &stream, *green, CU_STREAM_NON_BLOCKING, 0);
		if (ret)
			FORWARD(cuGreenCtxDestroy, *green);
		else
			complete(*green, stream);
	}
	if (ret)
		answers_forget(primary_release(device));
	return ret;
}

CUresult green_destroy(CUgreenCtx handle)
{
	struct green green = look_up(handle);
	CUresult ret;

	if (!green.object.id)
		return CUDA_ERROR_INVALID_CONTEXT;
	if (handle == chosen_green.handle)
		context_pop(NULL);
	FORWARD(cuStreamDestroy_v2, green.stream);
	ret = FORWARD(cuGreenCtxDestroy, handle);
	return answers_forget(primary_release(0)) ?: ret;
}

CUresult green_stream_create(CUstream *stream, unsigned int flags, int priority)
{
	if (!flags)
		return unsupported("a stream of a green context cannot wait for the default one: "
				   "create it with CU_STREAM_NON_BLOCKING");
	return FORWARD(cuGreenCtxStreamCreate, stream, current_green, flags, priority);
}

CUresult stream_contexts(CUstream stream, CUcontext *context, CUgreenCtx *green)
{
	CUresult ret = stream_context(stream, context, green);

	return ret || !green || !any_was_made ? ret : FORWARD(cuStreamGetGreenCtx, stream, green);
}

CUresult stream_shown_context(CUstream stream, CUcontext *context)
{
	CUgreenCtx green = NULL;
	CUresult ret = stream_contexts(stream, context, &green);

	return ret || !green ? ret : GIVE(context, (CUcontext)green);
}
