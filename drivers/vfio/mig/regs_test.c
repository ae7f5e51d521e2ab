// SPDX-License-Identifier: GPL-2.0
#include "test_channels.h"

#include "regs.c"

#define STATE(n)	(MIG_REG_CHANNEL(n) + MIG_CHANNEL_STATE)
#define CONTROL(n)	(MIG_REG_CHANNEL(n) + MIG_CHANNEL_CONTROL)
#define FIRST(n)	(MIG_REG_RUN(n) + MIG_RUN_FIRST)
#define COUNT(n)	(MIG_REG_RUN(n) + MIG_RUN_COUNT)
#define COMMAND(n)	(MIG_REG_RUN(n) + MIG_RUN_COMMAND)
#define LAST		(TEST_CHANNELS - 1)

#define OPEN_0		{ CONTROL(0), MIG_CONTROL_OPEN }
#define OPEN_1		{ CONTROL(1), MIG_CONTROL_OPEN }
#define FOUR(n)		{ COUNT(n), 4 }
#define ALLOC(n)	{ COMMAND(n), MIG_RUN_ALLOC }

/* After the writes, which end at one to register 0, @pos reads @value. */
static const struct access {
	const char *name;
	u32 pos, value;
	struct {
		u32 pos, value;
	} writes[8];
} accesses[] = {
	{ "magic", MIG_REG_MAGIC, MIG_MAGIC },
	{ "features", MIG_REG_FEATURES, 7 },
	{ "status", MIG_REG_STATUS, MIG_STATUS_READY, { { MIG_REG_STATUS, MIG_STATUS_FAILED } } },
	{ "channels", MIG_REG_CHANNELS, TEST_CHANNELS, { { MIG_REG_CHANNELS, 9 } } },
	{ "channel size", MIG_REG_CHANNEL_SIZE, SZ_1M },
	{ "extents", MIG_REG_EXTENTS, TEST_EXTENTS },
	{ "the UUID's first bytes", MIG_REG_SLICE, 0x67452301 },
	{ "the profile's padding", MIG_REG_PROFILE + 4, '0' | 'g' << 8 | 'b' << 16 },
	{ "a fact", MIG_REG_SMS, 14 },
	{ "past the facts", MIG_REG_MODEL + MIG_MODEL_BYTES, 0 },
	{ "the last channel", STATE(LAST), MIG_CHANNEL_OPEN, { { CONTROL(LAST), 1 } } },
	{ "past the last channel", STATE(LAST + 1), 0, { { CONTROL(LAST + 1), 1 } } },
	{ "an unknown control", STATE(0), MIG_CHANNEL_FREE, { { CONTROL(0), 3 } } },
	{ "a close", STATE(0), MIG_CHANNEL_FREE, { OPEN_0, { CONTROL(0), MIG_CONTROL_CLOSE } } },
	{ "a reset", STATE(1), MIG_CHANNEL_FREE, { OPEN_1, { MIG_REG_RESET, 1 } } },
	{ "no reset", STATE(1), MIG_CHANNEL_OPEN, { OPEN_1, { MIG_REG_RESET, 2 } } },
	{ "a ring on a free channel", MIG_PCI_MSIX_PBA, BIT(MIG_VECTOR_STATUS),
	  { { MIG_REG_CHANNEL(0) + MIG_CHANNEL_DOORBELL } } },
	{ "the end", MIG_PCI_REGS_SIZE - 4, 0 },
	{ "an allocation", MIG_REG_FREE_EXTENTS, 2, { OPEN_0, FOUR(0), ALLOC(0) } },
	{ "none for a free channel", MIG_REG_FREE_EXTENTS, 6, { FOUR(0), ALLOC(0) } },
	{ "where the next begins", FIRST(1), 4,
	  { OPEN_0, OPEN_1, FOUR(0), ALLOC(0), FOUR(1), ALLOC(1) } },
	{ "how long it is", COUNT(1), 2,
	  { OPEN_0, OPEN_1, FOUR(0), ALLOC(0), FOUR(1), ALLOC(1) } },
	{ "a release", MIG_REG_FREE_EXTENTS, 5,
	  { OPEN_0, FOUR(0), ALLOC(0), { FIRST(0), 1 }, { COMMAND(0), MIG_RUN_RELEASE } } },
	{ "another channel's release", MIG_REG_FREE_EXTENTS, 2,
	  { OPEN_0, OPEN_1, FOUR(0), ALLOC(0), FOUR(1), { COMMAND(1), MIG_RUN_RELEASE } } },
	{ "a close releases", MIG_REG_FREE_EXTENTS, 6,
	  { OPEN_0, FOUR(0), ALLOC(0), { CONTROL(0), MIG_CONTROL_CLOSE } } },
	{ "past the last run", COUNT(LAST + 1), 0, { { COUNT(LAST + 1), 4 } } },
};

static void name_row(const struct access *row, char *desc)
{
	strscpy(desc, row->name, KUNIT_PARAM_DESC_SIZE);
}

KUNIT_ARRAY_PARAM(accesses, accesses, name_row);

static void a_register_reads_its_value(struct kunit *test)
{
	struct mig_lease *lease = kunit_kzalloc(test, sizeof(*lease), GFP_KERNEL);
	const struct access *access = test->param_value;
	u32 i;

	KUNIT_ASSERT_NOT_NULL(test, lease);
	make_channels(test, &lease->channels);
	strscpy(lease->usage.record.slice, "01234567-89ab-4def-8123-456789abcdef",
		sizeof(lease->usage.record.slice));
	strscpy(lease->usage.record.profile, "1g.10gb", sizeof(lease->usage.record.profile));
	lease->facts.sms = cpu_to_le32(14);
	for (i = 0; access->writes[i].pos; i++)
		write_reg(&lease->channels, access->writes[i].pos, access->writes[i].value);

	mutex_lock(&lease->channels.lock);
	KUNIT_EXPECT_EQ(test, read_reg(lease, access->pos), access->value);
	mutex_unlock(&lease->channels.lock);
	mig_channels_destroy(&lease->channels);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(a_register_reads_its_value, accesses_gen_params),
	{}
};

static struct kunit_suite suite = { .name = "mig_regs", .test_cases = cases };
kunit_test_suite(suite);

MODULE_DESCRIPTION("KUnit tests for mig_mdev's registers");
MODULE_LICENSE("GPL");
