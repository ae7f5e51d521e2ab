// SPDX-License-Identifier: MIT
/* Streams and events. */
#include "forward/guest/channel/capture.h"
#include "forward/guest/channel/channel.h"
#include "forward/guest/channel/log.h"
#include "forward/guest/channel/own_stream.h"
#include "hooks.h"
#include "stream.h"

uint64_t stream_id(CUstream stream)
{
	uint64_t id = id_of(stream);

	return stream_resolve(&id) ? id_of(stream) : id;
}

bool stream_is_capturing(CUstream stream)
{
	uint64_t id = nr_captures ? stream_id(stream) : 0;

	guard_mirrors();
	return capture_of(id);
}

CUresult stream_context(CUstream stream, CUcontext *context, CUgreenCtx *green_context)
{
	bool special = id_of(stream) <= id_of(CU_STREAM_PER_THREAD);
	uint64_t id = special ? id_of(current_context) : context_of_stream(id_of(stream));

	GIVE(green_context, NULL);
	if (context && !id)
		return special ? CUDA_ERROR_INVALID_CONTEXT : CUDA_ERROR_INVALID_HANDLE;
	return GIVE(context, (CUcontext)id);
}

bool stream_takes_work(CUstream stream)
{
	return !stream_context(stream, &(CUcontext){ NULL }, NULL) && !stream_is_capturing(stream);
}

CUresult stream_device(CUstream stream, CUdevice *device)
{
	CUcontext context;

	return stream_context(stream, &context, NULL) ?: GIVE(device, 0);
}

/* With flags that every driver takes, only a lack of memory could fail it. */
CUresult event_create(CUevent *event, unsigned int flags)
{
	if (flags & ~(CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING) || settings.sync ||
	    !worker_knows(CALL_event_create))
		return FORWARD(cuEventCreate, event, flags);
	return FORWARD(event_create, event, flags);
}

/* In these two, whether flags are good is for the driver to say, at once. */
CUresult event_record(const struct call_info *call, void *args, CUevent event, unsigned int flags)
{
	struct request request = { call, args, .wait = flags };
	CUresult ret = request_run(&request);

	guard_mirrors();
	if (!ret)
		capture_join(id_of(event), capture_of(request.stream));
	return ret;
}

CUresult stream_wait_event(CUstream stream, CUevent event, unsigned int flags)
{
	struct request request = { CALL(cuStreamWaitEvent, stream, event, flags), .wait = flags };
	CUresult ret = request_run(&request);

	guard_mirrors();
	if (!ret && !flags && capture_of(id_of(event)))
		capture_join(request.stream, capture_of(id_of(event)));
	return ret;
}
