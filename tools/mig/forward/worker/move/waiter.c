// SPDX-License-Identifier: MIT
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "forward/worker/core/role.h"
#include "forward/worker/core/slot.h"
#include "waiter.h"

#define LOOK_US 50

struct waiter {
	struct proto_command header;
	uint64_t words[PROTO_MAX_ARGS];
	struct buffer payload;
};

/* The role guards these. */
static bool has_started, was_refused;

static void *serve(void *argument)
{
	struct waiter *waiter = argument;

	role_enter();
	has_started = true;
	was_refused |= !serve_again(&waiter->header, waiter->words, &waiter->payload);
	buffer_clear(&waiter->payload);
	free(waiter);
	role_leave();
	return NULL;
}

bool waiter_start(const struct proto_command *header, const uint64_t *words,
		  struct buffer *payload)
{
	struct waiter *waiter = xcalloc(1, sizeof(*waiter));
	pthread_t thread;

	waiter->header = *header;
	memcpy(waiter->words, words, sizeof(waiter->words));
	waiter->payload = *payload;
	has_started = false;
	if (pthread_create(&thread, NULL, serve, waiter)) {
		free(waiter);
		return false;
	}
	pthread_detach(thread);
	*payload = (struct buffer){};
	do
		BLOCKING(usleep(LOOK_US));
	while (!has_started || role_count_sleepers() < 0);
	return !was_refused;
}
