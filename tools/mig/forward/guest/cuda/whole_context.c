// SPDX-License-Identifier: MIT
/* Calls on a context as a whole: its references, its SMs, and events for all of its streams. */
#include "cuda_guest.h"
#include "forward/guest/channel/capture.h"
#include "hooks.h"

struct context {
	struct object object;
	/* Beyond the reference that it was created with. */
	uint64_t attachments;
};

const struct mirror_ops context_ops = { .size = sizeof(struct context) };

CUresult context_attach(CUcontext *handle, unsigned int flags)
{
	guard_mirrors();
	struct context *context = (void *)object_find(id_of(current_context), KIND_CONTEXT);

	if (!handle || flags || !context)
		return !handle || flags ? CUDA_ERROR_INVALID_VALUE : CUDA_ERROR_INVALID_CONTEXT;
	context->attachments++;
	return GIVE(handle, context_shown());
}

static bool drop_attachment(void)
{
	guard_mirrors();
	struct context *context = (void *)object_find(id_of(current_context), KIND_CONTEXT);

	if (!context || !context->attachments)
		return false;
	context->attachments--;
	return true;
}

CUresult context_detach(CUcontext context)
{
	if (context != context_shown())
		return CUDA_ERROR_INVALID_CONTEXT;
	return drop_attachment() ? CUDA_SUCCESS : context_destroy(context);
}

CUresult context_affinity(CUexecAffinityParam *affinity, CUexecAffinityType type)
{
	return IF(affinity, FORWARD(context_sms, &affinity->param.smCount.val, type) ?:
			    GIVE(&affinity->type, type));
}

static CUresult run_in(CUcontext context, struct request *request)
{
	return context ? context_run_in(context_behind(context), request_run, request) :
			 CUDA_ERROR_INVALID_CONTEXT;
}

static CUgreenCtx as_green(CUcontext context)
{
	return is_green(context) ? (CUgreenCtx)context : NULL;
}

CUresult context_record(CUcontext context, CUevent event)
{
	CUresult ret = run_in(context, &(struct request){
		CALL(context_record, CU_STREAM_LEGACY, event, as_green(context))
	});
	guard_mirrors();

	if (!ret)
		capture_join(id_of(event), NULL);
	return ret;
}

CUresult context_wait(CUcontext context, CUevent event)
{
	return run_in(context, &(struct request){ CALL(context_wait, event, as_green(context)) });
}
