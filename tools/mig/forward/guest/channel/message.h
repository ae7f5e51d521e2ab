/* SPDX-License-Identifier: MIT */
/* Turns a call's argument struct into a command, and a reply into its results. */
#pragma once

#include <sys/uio.h>

#include "cuda_guest.h"

/* The start of a struct request's initialiser. */
#define CALL(name, ...) &name##_call, &(struct name##_args){ __VA_ARGS__ }

/* One call, from when it is made until its results are in place. */
struct request {
	const struct call_info *call;
	void *args;
	/* Makes an asynchronous call wait for its reply. Others always do. */
	bool wait;
	/* With these arguments it waits for a stream, although its mode does not say so. */
	bool drains;
	/* Asks for the reply's data, even on failure. The caller frees it. A NUL follows it. */
	bool want_data;
	char *data;
	struct proto_reply reply;

	/* The rest is the channel's own. */
	uint8_t slot;
	bool admitted;
	/* The ids of the stream and the event that it names, and of what it creates. */
	uint64_t stream, event, chosen_id;
	/* Or NULL. */
	const struct arg_info *stream_arg;
};

struct message {
	uint64_t words[CALL_MAX_ARGS];
	/* The payload: the words that a command has no room for, each block and its padding. */
	struct iovec parts[2 * CALL_MAX_ARGS + 2];
	unsigned int nr_parts;
};

CUresult message_encode(struct request *request, struct message *message);
/* Stores the results of a call that has ended with @result, and updates the mirrors. */
void message_decode(struct request *request, CUresult result);
