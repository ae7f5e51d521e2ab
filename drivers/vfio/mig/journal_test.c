// SPDX-License-Identifier: GPL-2.0
#include <kunit/test.h>

#include "journal.c"

struct find_case {
	const char *name;
	u32 capacity, appended;
	u64 asked, found;
};

static const struct find_case find_cases[] = {
	{ "empty", 4, 0, 0, 0 },
	{ "from the start", 4, 3, 0, 1 },
	{ "the newest", 4, 3, 3, 3 },
	{ "past the newest", 4, 3, 4, 0 },
	{ "far past the newest", 4, 3, U64_MAX, 0 },
	{ "just full", 4, 4, 1, 1 },
	{ "one overwritten", 4, 5, 1, 2 },
	{ "overwritten ten times over", 4, 42, 7, 39 },
	{ "held after wrapping", 4, 42, 41, 41 },
	{ "room for one", 1, 9, 0, 9 },
};

static void find_case_name(const struct find_case *c, char *desc)
{
	strscpy(desc, c->name, KUNIT_PARAM_DESC_SIZE);
}

KUNIT_ARRAY_PARAM(find, find_cases, find_case_name);

static void finds_the_first_held_record(struct kunit *test)
{
	const struct find_case *c = test->param_value;
	const struct mig_event *record;
	struct mig_journal journal;
	struct mig_event event = {};
	u64 seq;

	KUNIT_ASSERT_EQ(test, mig_journal_init(&journal, c->capacity), 0);
	for (seq = 1; seq <= c->appended; seq++) {
		event.lease = 100 * seq;
		KUNIT_EXPECT_EQ(test, mig_journal_append(&journal, &event)->seq, seq);
	}
	record = mig_journal_find(&journal, c->asked);
	KUNIT_EXPECT_EQ(test, record ? record->seq : 0, c->found);
	KUNIT_EXPECT_EQ(test, record ? record->lease : 0, 100 * c->found);
	mig_journal_destroy(&journal);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(finds_the_first_held_record, find_gen_params),
	{}
};

static struct kunit_suite suite = { .name = "mig_journal", .test_cases = cases };
kunit_test_suite(suite);

MODULE_DESCRIPTION("KUnit tests for mig_mdev's journal");
MODULE_LICENSE("GPL");
