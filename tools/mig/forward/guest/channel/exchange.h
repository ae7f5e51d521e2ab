/* SPDX-License-Identifier: MIT */
/* A call with none of request.h's care, for the files that request.c is built on. */
#pragma once

#include "message.h"

#define EXCHANGE(name, ...) exchange_run(&(struct request){ CALL(name, __VA_ARGS__) })

/* Always waits for the reply. */
CUresult exchange_run(struct request *request);
/* Receives the reply to a command that has been sent, if it has one, and stores its results. */
CUresult exchange_finish(struct request *request);
