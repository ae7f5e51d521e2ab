// SPDX-License-Identifier: MIT
/* Handles, versions, and the words for a status. */
#include <string.h>
#include <sys/param.h>

#include "size.h"

cudnnStatus_t dnn_create(cudnnHandle_t *handle)
{
	return remote_create(&cudnnCreate_call, handle, sizeof(**handle), 0);
}

cudnnStatus_t dnn_destroy(cudnnHandle_t handle)
{
	return handle ? remote_destroy(&cudnnDestroy_call, &handle->remote) : CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t dnn_send(const struct call_info *call, void *untyped)
{
	struct cudnn_routine_args *args = untyped;
	cudnnHandle_t handle = args->handle;
	cudnnStatus_t status;

	if (!handle)
		return CUDNN_STATUS_BAD_PARAM_NULL_POINTER;
	args->handle = handle->remote.id;
	args->stream = handle->stream;
	status = run_routine(&(struct request){ call, args });
	/* MIG_TRACE shows the program's. */
	args->handle = handle;
	return status;
}

/*
 * Programs choose their attributes by the version, so it is the host's, but no newer than the one
 * whose attributes we know. If the host has none, cudnnCreate is what fails.
 */
size_t host_version(unsigned int which)
{
	static _Atomic uint64_t known[3];
	uint64_t versions[] = { CUDNN_VERSION, CUDA_VERSION, CUDNN_MAX_DEVICE_VERSION };

	if (!known[which]) {
		ASK_ANYWHERE(dnn_versions, versions);
		versions[0] = MIN(versions[0], CUDNN_VERSION);
		known[which] = versions[which];
	}
	return known[which];
}

cudnnStatus_t version_part(libraryPropertyType type, int *value)
{
	int version = (int)host_version(0);
	const int parts[] = {
		[MAJOR_VERSION] = version / 10000,
		[MINOR_VERSION] = version / 100 % 100,
		[PATCH_LEVEL] = version % 100,
	};

	return type < ARRAY_SIZE(parts) ? PUT(value, parts[type]) : CUDNN_STATUS_BAD_PARAM;
}

const char *status_name(cudnnStatus_t status)
{
	return library_status_name(status) ?: "CUDNN_UNKNOWN_STATUS";
}

void last_error(char *message, size_t max_size)
{
	char text[4096] = "";

	if (!message || !max_size)
		return;
	library_run(&(struct request){ CALL(dnn_last_error, text, sizeof(text)) });
	max_size = strnlen(text, MIN(max_size, sizeof(text)) - 1);
	memcpy(message, text, max_size);
	message[max_size] = '\0';
}
