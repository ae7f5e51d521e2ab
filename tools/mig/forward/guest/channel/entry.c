// SPDX-License-Identifier: MIT
#include "entry.h"
#include "log.h"
#include "mirror.h"
#include "request.h"
#include "session.h"
#include "trace.h"

const int mig_guest_library = PROTO_NEWEST;

static CUresult forward(const struct call_info *call, void *args, uint32_t *status)
{
	struct request request = { call, args };
	CUresult ret = api_enter() ?: request_run(&request);

	name_if_unsupported(call, ret);
	*status = request.reply.out[0];
	return ret;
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
	static const struct mig_entry entry = { forward, trace_call, api_absent, count_objects };

	if (version == MIG_ENTRY_VERSION)
		return &entry;
	if (is_first_time(__func__))
		complain("the guest's CUDA libraries are from different releases: reinstall them");
	return NULL;
}
