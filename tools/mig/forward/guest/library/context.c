// SPDX-License-Identifier: MIT
/* The context that a call is made in, and the handles that the worker has in it. */
#include <stdlib.h>
#include <string.h>

#include "context.h"
#include "forward/guest/channel/mirror.h"
#include "lib/guard.h"

/* The library keeps one reference to the primary context, unless that has been reset. */
static CUresult primary_context(CUcontext *context, int device)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static CUcontext retained[MAX_SLICES];
	unsigned int flags;
	int active = 0;
	CUresult ret;

	guard_mutex(&lock);
	ret = cuInit(0) ?: cuDevicePrimaryCtxGetState(device, &flags, &active);
	if (!ret && !(retained[device] && active))
		ret = cuDevicePrimaryCtxRetain(&retained[device], device);
	*context = retained[device];
	return ret;
}

static CUcontext current(void)
{
	const struct mig_entry *entry = mig_private_entry(MIG_ENTRY_VERSION);

	return entry ? entry->context() : NULL;
}

int context_device(void)
{
	return zone_of_id(id_of(current()));
}

uint32_t context_bind(void)
{
	CUcontext context;

	if (!current() && (primary_context(&context, 0) || cuCtxSetCurrent(context)))
		return library_status_of(CUDA_ERROR_NOT_INITIALIZED);
	return 0;
}

uint32_t run_in_context(struct request *request)
{
	return context_bind() ?: library_run(request);
}

uint32_t remote_create(const struct call_info *call, void *handle, size_t size, uint32_t option)
{
	struct { void **id; uint32_t option; } args = { .option = option };
	struct remote *remote = handle ? calloc(1, size) : NULL;
	uint32_t status;
	CUcontext primary;

	if (!remote)
		return handle ? NO_MEMORY : BAD_VALUE;
	args.id = &remote->id;
	/* A reset leaves the primary context current, and it comes back when it is retained. */
	if (id_of(current()) == id_in_zone(PROTO_PRIMARY_CONTEXT, context_device()))
		primary_context(&primary, context_device());
	status = run_in_context(&(struct request){ call, &args });
	if (status)
		free(remote);
	else
		memcpy(handle, &remote, sizeof(void *));
	return status;
}

/* The worker has already destroyed one whose context has gone. */
uint32_t remote_destroy(const struct call_info *call, struct remote *remote)
{
	uint32_t status = library_run(&(struct request){ call, &remote->id });

	free(remote);
	return status == library_status_of(CUDA_ERROR_NOT_INITIALIZED) ? 0 : status;
}
