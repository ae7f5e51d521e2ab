// SPDX-License-Identifier: GPL-2.0
#include "test_channels.h"

/* What can happen to channel 0. NONE ends a list. */
enum step {
	NONE, OPEN, CLOSE, RING, RESET, ATTACH, DROP_FILE, DROP_WORKER, SWEEP,
	PENDING, READY, FAIL, REVOKE,
};

/* What can be seen of it afterwards, apart from its state. */
#define WANTS_WORKER	BIT(0)
#define RUNG		BIT(1)
#define GUEST_TOLD	BIT(2)
#define EMPTIED		BIT(3)

#define IS_FREE		MIG_CHANNEL_FREE
#define IS_OPEN		MIG_CHANNEL_OPEN
#define IS_DRAINING	MIG_CHANNEL_DRAINING
#define WORKER_GONE	DROP_FILE, DROP_WORKER

static const struct history {
	const char *name;
	enum step steps[10];
	u32 state;
	unsigned long seen;
} histories[] = {
	{ "new", {}, IS_FREE, WANTS_WORKER },
	{ "warming up", { ATTACH }, IS_FREE, 0 },
	{ "opened", { OPEN }, IS_OPEN, WANTS_WORKER },
	{ "served", { OPEN, ATTACH }, IS_OPEN, 0 },
	{ "rung", { ATTACH, OPEN, RING }, IS_OPEN, RUNG },
	{ "rung while free", { ATTACH, RING }, IS_FREE, GUEST_TOLD },
	{ "a ring does not outlast a close", { OPEN, RING, CLOSE, SWEEP, OPEN }, IS_OPEN,
	  WANTS_WORKER | EMPTIED },
	{ "not yet emptied", { OPEN, CLOSE, OPEN }, IS_DRAINING, WANTS_WORKER },
	{ "closed under its worker", { OPEN, ATTACH, CLOSE, SWEEP }, IS_DRAINING, 0 },
	{ "the worker is not yet reaped", { OPEN, ATTACH, CLOSE, DROP_FILE, SWEEP }, IS_DRAINING },
	{ "drained", { OPEN, ATTACH, CLOSE, WORKER_GONE, SWEEP }, IS_FREE, EMPTIED },
	{ "the worker dies", { OPEN, ATTACH, WORKER_GONE, SWEEP }, IS_DRAINING, GUEST_TOLD },
	{ "and then the guest closes", { OPEN, ATTACH, WORKER_GONE, CLOSE, SWEEP }, IS_FREE,
	  GUEST_TOLD | EMPTIED },
	{ "a reset keeps a warm worker", { ATTACH, RESET, SWEEP }, IS_FREE, 0 },
	{ "which is the only one", { ATTACH, RESET, OPEN, CLOSE, WORKER_GONE, SWEEP }, IS_FREE,
	  EMPTIED },
	{ "a reset replaces a used one", { OPEN, ATTACH, RESET, WORKER_GONE, SWEEP }, IS_FREE,
	  WANTS_WORKER | EMPTIED },
	{ "opened while pending", { PENDING, OPEN }, IS_OPEN, GUEST_TOLD },
	{ "and then ready", { PENDING, OPEN, READY }, IS_OPEN, WANTS_WORKER | GUEST_TOLD },
	{ "the slice fails", { OPEN, ATTACH, RING, FAIL }, IS_DRAINING, GUEST_TOLD },
	{ "no open after a failure", { FAIL, OPEN }, IS_FREE, GUEST_TOLD },
	{ "revoked is final", { REVOKE, READY, OPEN }, IS_FREE, GUEST_TOLD },
};

static void name_row(const struct history *row, char *desc)
{
	strscpy(desc, row->name, KUNIT_PARAM_DESC_SIZE);
}

KUNIT_ARRAY_PARAM(histories, histories, name_row);

static void take(struct mig_channels *set, enum step step)
{
	static const u32 statuses[] = {
		[PENDING] = MIG_STATUS_PENDING, [READY] = MIG_STATUS_READY,
		[FAIL] = MIG_STATUS_FAILED, [REVOKE] = MIG_STATUS_REVOKED,
	};

	if (step == SWEEP)
		return mig_channels_sweep(set);
	if (step == RING)
		return mig_channel_ring(set, 0);
	mutex_lock(&set->lock);
	if (step == OPEN)
		mig_channel_open(set, 0);
	else if (step == CLOSE)
		mig_channel_close(set, 0);
	else if (step == RESET)
		mig_channels_reset(set);
	else if (step == ATTACH)
		mig_channel_attach(set, 0, task_tgid(current));
	else if (step == DROP_FILE)
		mig_channel_drop_file(set, 0);
	else if (step == DROP_WORKER)
		mig_channel_drop_worker(set, 0);
	else
		mig_channels_set_status(set, statuses[step]);
	mutex_unlock(&set->lock);
}

static void a_history_gives_its_state(struct kunit *test)
{
	const struct history *history = test->param_value;
	struct mig_channels set = {};
	const enum step *step;
	unsigned long seen;

	make_channels(test, &set);
	for (step = history->steps; *step; step++)
		take(&set, *step);

	mutex_lock(&set.lock);
	KUNIT_EXPECT_EQ(test, mig_channel_guest_state(&set, 0), history->state);
	KUNIT_EXPECT_EQ(test, mig_channel_guest_state(&set, 1), MIG_CHANNEL_FREE);
	seen = (mig_channel_wants_worker(&set, 0) ? WANTS_WORKER : 0) |
	       (mig_channel_answer(set.channel) ? RUNG : 0) |
	       (mig_irqs_pba(&set.irqs, 0) & BIT(MIG_VECTOR_STATUS) ? GUEST_TOLD : 0) |
	       (emptied_window ? EMPTIED : 0);
	mutex_unlock(&set.lock);
	KUNIT_EXPECT_EQ(test, seen, history->seen);
	KUNIT_EXPECT_FALSE(test, mig_channel_is_rung(set.channel));
	mig_channels_destroy(&set);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(a_history_gives_its_state, histories_gen_params),
	{}
};

static struct kunit_suite suite = { .name = "mig_channel", .test_cases = cases };
kunit_test_suite(suite);

MODULE_DESCRIPTION("KUnit tests for mig_mdev's channels");
MODULE_LICENSE("GPL");
