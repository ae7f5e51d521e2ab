/* SPDX-License-Identifier: MIT */
/* Forwards a call, without waiting for the worker if it is sure to be accepted. */
#pragma once

#include "message.h"

#define FORWARD(name, ...) request_run(&(struct request){ CALL(name, __VA_ARGS__) })
#define REMEMBERED(name, ...) request_remembered(&(struct request){ CALL(name, __VA_ARGS__) })

/* request_run() is these two. The second is due only if the first succeeds. */
CUresult request_start(struct request *request);
CUresult request_finish(struct request *request);
CUresult request_run(struct request *request);
/* Spins as the synchronisation in @request would, but never sends it. */
void request_watch(struct request *request);
/* For a call with only scalars and handles, whose answer lasts until answers_forget(). */
CUresult request_remembered(struct request *request);
