// SPDX-License-Identifier: GPL-2.0
#include "test.h"

#include "extent.c"

/* A table is drawn with a character for each extent. */
static const char drawn[] = ".gwbGWBse";
static const u16 entries[] = {
	FREE,
	/* Channel 0's guest, its worker or both have it. */
	MIG_END_GUEST, MIG_END_WORKER, EITHER_END,
	/* The same for channel 255. */
	255 | MIG_END_GUEST, 255 | MIG_END_WORKER, 255 | EITHER_END,
	STALE, EMPTYING,
};

/* Each acts for channel 0. */
enum action { ALLOC, HOLD, GUEST_RELEASE, WORKER_RELEASE, DISTRUST, BEGIN_EMPTYING };

static const struct change {
	const char *name;
	const char *before;
	enum action action;
	struct mig_extent_run run;
	const char *after;
	int error;
} changes[] = {
	{ "the first run that fits", ".G..G...", ALLOC, { 0, 2 }, ".GggG..." },
	{ "at the very end", ".G..G...", ALLOC, { 0, 3 }, ".G..Gggg" },
	{ "else the longest", ".G...G..", ALLOC, { 0, 4 }, ".GgggG.." },
	{ "more than there are", "...", ALLOC, { 0, U32_MAX }, "ggg" },
	{ "none asked for", "...", ALLOC, { 0, 0 }, "..." },
	{ "none free", "wseW", ALLOC, { 0, 1 }, "wseW" },
	{ "a hold", "gggg", HOLD, { 1, 2 }, "gbbg" },
	{ "of a free one", "gg.", HOLD, { 0, 3 }, "gg.", -EACCES },
	{ "of another channel's", "gG", HOLD, { 0, 2 }, "gG", -EACCES },
	{ "of one that the guest has released", "w", HOLD, { 0, 1 }, "w", -EACCES },
	{ "twice", "gb", HOLD, { 0, 2 }, "gb", -EEXIST },
	{ "past the end", "gg", HOLD, { 1, 2 }, "gg", -EACCES },
	{ "wrapping round", "gg", HOLD, { 1, U32_MAX }, "gg", -EACCES },
	{ "of nothing", "gg", HOLD, { 0, 0 }, "gg", -EACCES },
	{ "the guest releases", ".gwbGWBse", GUEST_RELEASE, { 0, 9 }, ".swwGWBse" },
	{ "the worker releases", ".gwbGWBse", WORKER_RELEASE, { 0, 9 }, ".gsgGWBse" },
	{ "only the run", "gggg", GUEST_RELEASE, { 1, 2 }, "gssg" },
	{ "a release past the end", "ggg", GUEST_RELEASE, { 1, U32_MAX }, "gss" },
	{ "one that wraps round", "ggg", GUEST_RELEASE, { U32_MAX, 3 }, "ggg" },
	{ "a reset", ".gwbe.", DISTRUST, {}, "sgwbes" },
	{ "one stale run at a time", "s.ssgs", BEGIN_EMPTYING, { 1 }, "s.eegs" },
	{ "nothing is emptied twice", "ee", BEGIN_EMPTYING, {}, "ee" },
};

static void name_row(const struct change *row, char *desc)
{
	strscpy(desc, row->name, KUNIT_PARAM_DESC_SIZE);
}

KUNIT_ARRAY_PARAM(changes, changes, name_row);

static int act(struct mig_extents *extents, enum action action, struct mig_extent_run run)
{
	if (action == HOLD)
		return mig_extents_hold(extents, 0, run);
	if (action == ALLOC)
		mig_extents_alloc(extents, 0, run.count);
	else if (action == DISTRUST)
		mig_extents_distrust_free(extents);
	else if (action == BEGIN_EMPTYING)
		mig_extents_begin_emptying(extents, run.first);
	else
		mig_extents_release(extents, 0,
				    action == GUEST_RELEASE ? MIG_END_GUEST : MIG_END_WORKER, run);
	return 0;
}

static u16 entry_of(char c)
{
	return entries[strchr(drawn, c) - drawn];
}

static void a_change_gives_its_table(struct kunit *test)
{
	const struct change *change = test->param_value;
	u32 i, nr_free = 0, nr_stale = 0;
	struct mig_extents extents;

	KUNIT_ASSERT_EQ(test, mig_extents_init(&extents, strlen(change->before)), 0);
	for (i = 0; i < extents.count; i++)
		set(&extents, i, entry_of(change->before[i]));
	KUNIT_EXPECT_EQ(test, act(&extents, change->action, change->run), change->error);
	for (i = 0; i < extents.count; i++) {
		KUNIT_EXPECT_EQ_MSG(test, get(&extents, i), entry_of(change->after[i]), "at %u", i);
		nr_free += change->after[i] == '.';
		nr_stale += change->after[i] == 's';
	}
	KUNIT_EXPECT_EQ(test, extents.nr_free, nr_free);
	KUNIT_EXPECT_EQ(test, extents.nr_stale, nr_stale);
	mig_extents_destroy(&extents);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(a_change_gives_its_table, changes_gen_params),
	{}
};

static struct kunit_suite suite = { .name = "mig_extent", .test_cases = cases };
kunit_test_suite(suite);

MODULE_DESCRIPTION("KUnit tests for mig_mdev's table of extents");
MODULE_LICENSE("GPL");
