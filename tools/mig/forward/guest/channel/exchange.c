// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "channel.h"
#include "exchange.h"
#include "ring.h"

CUresult exchange_finish(struct request *request)
{
	CUresult ret = ring_receive(request);

	if (ret != CUDA_ERROR_NOT_SUPPORTED)
		worker_learn(request->call->number);
	message_decode(request, ret);
	if (!request->want_data)
		free(request->data);
	return ret;
}

CUresult exchange_run(struct request *request)
{
	struct message message;

	request->wait = true;
	return message_encode(request, &message) ?: ring_send(request, &message) ?:
	       exchange_finish(request);
}
