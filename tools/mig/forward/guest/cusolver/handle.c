// SPDX-License-Identifier: MIT
/* A handle's stream stays here, and each routine takes it along. */
#include "hooks.h"

cusolverStatus_t solver_create(cusolverDnHandle_t *handle)
{
	return remote_create(&cusolverDnCreate_call, handle, sizeof(**handle), 0);
}

cusolverStatus_t solver_destroy(cusolverDnHandle_t handle)
{
	return handle ? remote_destroy(&cusolverDnDestroy_call, &handle->remote) : NO_HANDLE;
}

/* Most routines wait for the device at some step, and their statuses can depend on the data. */
cusolverStatus_t solver_send(const struct call_info *call, void *untyped)
{
	struct cusolver_routine_args *args = untyped;
	cusolverDnHandle_t handle = args->handle;
	cusolverStatus_t status;

	if (!handle)
		return NO_HANDLE;
	args->handle = handle->remote.id;
	args->stream = handle->stream;
	status = run_in_context(&(struct request){ call, args, .wait = true, .drains = true });
	/* MIG_TRACE shows the program's. */
	args->handle = handle;
	return status;
}
