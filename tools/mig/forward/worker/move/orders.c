// SPDX-License-Identifier: MIT
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "envelope.h"
#include "forward/worker/core/activity.h"
#include "forward/worker/core/channel.h"
#include "forward/worker/core/role.h"
#include "forward/worker/core/threads.h"
#include "link.h"
#include "orders.h"
#include "park.h"
#include "state.h"

static enum stage stage;
/* NULL once the worker can be restored no more. */
static const struct startup *fresh;
/* A worker that is serving keeps the role from PARK until RUN. */
static bool is_parked, has_role, is_restored, is_ruined;

static void answer(const char *refusal)
{
	link_send(refusal ? MIG_STATE_REFUSE : MIG_STATE_DONE, refusal ?: "",
		  refusal ? strlen(refusal) : 0);
}

static void take_role(void)
{
	if (!has_role)
		role_enter();
	has_role = true;
}

static void transfer_all(struct transfer *transfer)
{
	uint64_t saved = transfer_number(transfer, stage);

	if (transfer->restoring && transfer_expect(transfer, saved <= TURNED_AWAY)) {
		is_restored = true;
		fresh->map_window();
		stage = saved;
		if (stage == SERVING &&
		    transfer_check(transfer, fresh->result, "start the driver")) {
			fresh->settle_in();
			take_role();
			threads_limit(SERVE_NOTHING);
		}
	}
	if (stage == SERVING && transfer_is_good(transfer))
		state_transfer(transfer);
}

static void obey_park(bool and_save)
{
	struct transfer verdict = {};

	is_parked = true;
	if (stage == SERVING)
		take_role();
	/* One that has just been restored is at rest, and has no threads yet to run its jobs. */
	if (stage == SERVING && !(fresh && is_restored))
		park(&verdict);
	if (stage == SERVING && and_save && transfer_is_good(&verdict))
		state_check(&verdict);
	if (!transfer_is_good(&verdict))
		answer(verdict.reason);
	else
		answer(and_save ? envelope_transfer(false, transfer_all) : NULL);
}

static void obey_restore(void)
{
	const char *refusal = "this worker has served a guest already";

	if (fresh && !is_restored) {
		refusal = envelope_transfer(true, transfer_all);
		is_ruined = refusal;
	}
	is_parked = true;
	answer(refusal);
}

static void obey_run(void)
{
	is_parked = false;
	if (!has_role)
		return;
	has_role = false;
	threads_limit(SERVE_ALL);
	role_leave();
}

static void obey(void)
{
	unsigned int order = link_next_order();

	if (is_ruined)
		activity_end();
	else if (order == MIG_STATE_RESTORE)
		obey_restore();
	else if (order == MIG_STATE_RUN)
		obey_run();
	else
		obey_park(order == MIG_STATE_SAVE);
}

/* It may have rung the worker that was saved. */
static bool has_greeted(void)
{
	const volatile struct proto_greeting *greeting = &channel.window->greeting;

	return greeting->magic && greeting->oldest && greeting->newest;
}

enum stage orders_await_guest(const struct startup *startup)
{
	struct pollfd fds[] = { { link_fd, POLLIN, 0 }, { channel.doorbell.fd, POLLIN, 0 } };

	for (fresh = startup;;) {
		if (is_parked || link_has_order())
			obey();
		else if ((is_restored && (stage != UNGREETED || has_greeted())) ||
			 (poll(fds, ARRAY_SIZE(fds), -1) > 0 && !fds[0].revents))
			break;
	}
	fresh = NULL;
	return stage;
}

static void *follow(void *unused)
{
	for (;;)
		obey();
	return NULL;
}

void orders_follow(enum stage reached)
{
	pthread_t thread;

	stage = reached;
	errno = pthread_create(&thread, NULL, follow, NULL);
	if (errno)
		die("cannot start a thread: %m");
}
