// SPDX-License-Identifier: GPL-2.0
#include "test.h"

#include <linux/sizes.h>

#include "config.c"

static const struct dword_case {
	const char *name;
	u32 pos, initial, after_ones;
} dword_cases[] = {
	{ "ids", PCI_VENDOR_ID, 0x56781234, 0x56781234 },
	{ "command and status", PCI_COMMAND, 0x00100000, 0x00100406 },
	{ "class", PCI_CLASS_REVISION, 0x12000001, 0x12000001 },
	{ "register BAR", PCI_BASE_ADDRESS_0, 0, 0xfffc0000 },
	{ "unused BAR", PCI_BASE_ADDRESS_1, 0, 0 },
	{ "window BAR", PCI_BASE_ADDRESS_2, 0xc, 0xc },
	{ "window BAR, upper half", PCI_BASE_ADDRESS_3, 0, 0xfffffffe },
	{ "extents BAR", PCI_BASE_ADDRESS_4, 0xc, 0xffe0000c },
	{ "extents BAR, upper half", PCI_BASE_ADDRESS_5, 0, 0xffffffff },
	{ "ROM", PCI_ROM_ADDRESS, 0, 0 },
	{ "no interrupt pin", PCI_INTERRUPT_LINE, 0, 0xff },
	{ "MSI-X control", MIG_CONFIG_MSIX, 0x00200011, 0xc0200011 },
	{ "MSI-X table", MIG_CONFIG_MSIX + PCI_MSIX_TABLE, 0x10000, 0x10000 },
	{ "the end", PCI_CFG_SPACE_SIZE - 4, 0, 0 },
};

static void name_row(const struct dword_case *row, char *desc)
{
	strscpy(desc, row->name, KUNIT_PARAM_DESC_SIZE);
}

KUNIT_ARRAY_PARAM(dword_cases, dword_cases, name_row);

static u32 dword(const struct mig_config *config, u32 pos)
{
	__le32 value;

	memcpy(&value, config->value + pos, sizeof(value));
	return le32_to_cpu(value);
}

static void only_writable_bits_change(struct kunit *test)
{
	static const u8 ones[] = { 0xff, 0xff, 0xff, 0xff };
	const struct dword_case *c = test->param_value;
	struct mig_config config;

	mig_config_init(&config, 0x1234, 0x5678, 33);
	mig_config_add_memory(&config, MIG_PCI_BAR_WINDOW, SZ_8G);
	mig_config_add_memory(&config, MIG_PCI_BAR_EXTENTS, SZ_2M);
	KUNIT_EXPECT_EQ(test, dword(&config, c->pos), c->initial);
	mig_config_write(&config, c->pos, ones, sizeof(ones));
	KUNIT_EXPECT_EQ(test, dword(&config, c->pos), c->after_ones);
	mig_config_reset(&config);
	KUNIT_EXPECT_EQ(test, dword(&config, c->pos), c->initial);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(only_writable_bits_change, dword_cases_gen_params),
	{}
};

static struct kunit_suite suite = { .name = "mig_config", .test_cases = cases };
kunit_test_suite(suite);

MODULE_DESCRIPTION("KUnit tests for mig_mdev's config space");
MODULE_LICENSE("GPL");
