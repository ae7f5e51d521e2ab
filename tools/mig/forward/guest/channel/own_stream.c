// SPDX-License-Identifier: MIT
#include <pthread.h>

#include "channel.h"
#include "exchange.h"
#include "mirror.h"
#include "nvidia/per_thread.h"
#include "own_stream.h"
#include "session.h"
#include "thread.h"

#define MAX_THREAD_STREAMS MAX_SLICES

/* What CU_STREAM_PER_THREAD means on this thread, in one context or another. */
static __thread CUstream own_streams[MAX_THREAD_STREAMS];
static pthread_key_t exit_key;
__thread CUstream default_stream;
__thread struct green_choice chosen_green;

uint64_t context_of_stream(uint64_t id)
{
	guard_mirrors();
	struct object *stream = object_find(id, KIND_STREAM);

	return stream ? object_id(stream->context) : 0;
}

static void destroy_own_streams(void *unused)
{
	for (int i = 0; i < MAX_THREAD_STREAMS; i++) {
		guard_device(current_device);

		if (several_slices)
			device_follow(id_of(own_streams[i]));
		if (own_streams[i] && !api_enter())
			EXCHANGE(cuStreamDestroy_v2, own_streams[i]);
		own_streams[i] = NULL;
	}
}

__attribute__((constructor)) static void make_exit_key(void)
{
	pthread_key_create(&exit_key, destroy_own_streams);
}

CUresult stream_resolve(uint64_t *stream)
{
	CUstream *unused = NULL;
	CUresult ret;

	*stream = *stream ?: id_of(default_stream);
	if (current_green && *stream <= id_of(CU_STREAM_PER_THREAD))
		*stream = id_of(chosen_green.stream);
	if (*stream != id_of(CU_STREAM_PER_THREAD))
		return CUDA_SUCCESS;
	for (int i = 0; i < MAX_THREAD_STREAMS; i++) {
		uint64_t context = context_of_stream(id_of(own_streams[i]));

		if (!context) {
			unused = unused ?: &own_streams[i];
		} else if (context == id_of(current_context)) {
			*stream = id_of(own_streams[i]);
			return CUDA_SUCCESS;
		}
	}
	if (!unused || !channel.in_use)
		return unused ? CUDA_ERROR_INVALID_CONTEXT : CUDA_ERROR_OUT_OF_MEMORY;
	pthread_setspecific(exit_key, own_streams);
	ret = EXCHANGE(cuStreamCreate, unused, CU_STREAM_DEFAULT);
	*stream = id_of(*unused);
	return ret;
}
