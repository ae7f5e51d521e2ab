// SPDX-License-Identifier: MIT
#include "capture.h"
#include "device.h"
#include "entry.h"
#include "log.h"
#include "mirror.h"
#include "request.h"
#include "session.h"
#include "thread.h"
#include "trace.h"

const int mig_guest_library = PROTO_NEWEST;

/* The first handle that it names decides, which is the library's own if it has one. */
static CUresult route(const struct request *request)
{
	for_each_arg(arg, request->call) {
		uint64_t id = arg->role == ROLE_USE || arg->role == ROLE_DESTROY ?
			      id_of(*arg_pointer(arg, request->args)) : 0;

		if (id >= PROTO_PRIMARY_CONTEXT) {
			device_follow(id);
			break;
		}
	}
	return CUDA_SUCCESS;
}

static CUresult run(struct request *request)
{
	guard_choice();
	CUresult ret = several_slices ? device_choose(&visit) ?: route(request) : CUDA_SUCCESS;

	ret = ret ?: api_enter() ?: request_run(request);
	/* The worker has said why it has not got the library. */
	if (ret == CUDA_ERROR_SHARED_OBJECT_INIT_FAILED)
		return CUDA_ERROR_NOT_SUPPORTED;
	name_if_unsupported(request->call, ret);
	if (!ret && request->reply.out[0])
		captures_doubt();
	else if (!ret && settings.launch_blocking && request->stream_arg && !nr_captures)
		ret = FORWARD(cuStreamSynchronize, (CUstream)request->stream);
	return ret;
}

static void absent(const char *library, const char *what, const char *why)
{
	if (is_first_time(what))
		complain_as(library, "%s is not supported: %s", what, why);
}

static CUcontext context(void)
{
	return current_context;
}

static CUresult count_objects(uint16_t kind, uint32_t *in_guest, uint32_t *in_worker)
{
	CUresult ret = api_enter() ?: FORWARD(count_objects, in_worker, kind);

	guard_mirrors();
	*in_guest = object_count(kind);
	return ret;
}

const struct mig_entry *mig_private_entry(unsigned int version)
{
	static const struct mig_entry entry = { run, trace_call, absent, count_objects, context };

	if (version == MIG_ENTRY_VERSION)
		return &entry;
	if (is_first_time(__func__))
		complain("the guest's CUDA libraries are from different releases: reinstall them");
	return NULL;
}
