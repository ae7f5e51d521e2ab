// SPDX-License-Identifier: GPL-2.0
#include "test.h"

#include <linux/sizes.h>

#include "stream.c"

#define WORDS	6

/* A record whose body is @size bytes of @words. The first in a list is preceded by a head. */
struct sample {
	u32 type, size, words[WORDS];
};

#define CHANNEL(index, kind)	{ MIG_RECORD_CHANNEL, 16, { index, MIG_KIND_##kind } }
#define EXTENTS(...)		{ MIG_RECORD_EXTENTS, 16, { __VA_ARGS__ } }
#define PAGES(bar, low, high)	{ MIG_RECORD_PAGES, 24, { bar, 0, low, high, 1, 2 } }
#define STATE(index, size)	{ MIG_RECORD_STATE, 4 + (size), { index } }
#define END			{ MIG_RECORD_END, 8 }

static const struct {
	const char *problem;
	struct sample records[8];
} cases[] = {
	{ "", { CHANNEL(1, SERVED), CHANNEL(3, ENDED), EXTENTS(4, 2, 1, 3), PAGES(2, SZ_1M, 0),
		PAGES(4, SZ_8M, 0), STATE(1, 5), STATE(1, 0), END } },
	{ "", { END } },
	{ "after its end", { END, END } },
	{ "unknown type", { { MIG_RECORD_END + 1 } } },
	{ "out of order", { { MIG_RECORD_HEAD } } },
	{ "out of order", { CHANNEL(0, ENDED), PAGES(2, 0, 0), CHANNEL(1, ENDED) } },
	{ "wrong size", { { MIG_RECORD_CHANNEL, 12 } } },
	{ "wrong size", { { MIG_RECORD_END, 12 } } },
	{ "a channel is unknown", { CHANNEL(4, SERVED) } },
	{ "a channel is unknown", { { MIG_RECORD_CHANNEL, 16, { 0, 3 } } } },
	{ "comes twice", { CHANNEL(1, SERVED), CHANNEL(1, ENDED) } },
	{ "run of extents", { CHANNEL(1, SERVED), EXTENTS(5, 2, 1, 1) } },
	{ "run of extents", { CHANNEL(1, SERVED), EXTENTS(U32_MAX, 2, 1, 1) } },
	{ "run of extents", { CHANNEL(1, SERVED), EXTENTS(0, 0, 1, 1) } },
	{ "run of extents", { CHANNEL(1, SERVED), EXTENTS(0, 1, 0, 1) } },
	{ "run of extents", { CHANNEL(1, SERVED), EXTENTS(0, 1, 1, 4) } },
	{ "run of extents", { CHANNEL(1, UNSERVED), EXTENTS(0, 1, 1, 3) } },
	{ "has memory", { CHANNEL(1, SERVED), PAGES(2, 0, 0) } },
	{ "has memory", { CHANNEL(1, SERVED), PAGES(2, SZ_2M - 4, 0) } },
	{ "has memory", { CHANNEL(1, SERVED), PAGES(2, SZ_1M, SZ_1M) } },
	{ "has memory", { CHANNEL(1, SERVED), PAGES(4, 6 * SZ_2M, 0) } },
	{ "has memory", { CHANNEL(1, SERVED), PAGES(0, 0, 0) } },
	{ "out of place", { CHANNEL(1, UNSERVED), STATE(1, 0) } },
	{ "out of place", { STATE(MIG_MDEV_MAX_CHANNELS, 0) } },
	{ "out of place", { CHANNEL(1, SERVED), CHANNEL(2, SERVED), STATE(2, 0) } },
	{ "is missing", { CHANNEL(1, SERVED), STATE(1, 5), END } },
	{ "its time", { { MIG_RECORD_END, 8, { 0, U32_MAX } } } },
};

static const struct mig_record_head here = {
	.lease = cpu_to_le64(7),
	.channels = cpu_to_le32(4),
	.channel_size = cpu_to_le32(SZ_1M),
	.extents = cpu_to_le32(6),
	.model = "H100",
	.profile = "1g.10gb",
};

static struct mig_stream writer, reader;
static u8 bytes[SZ_1K];
static u32 length;

static void emit(void)
{
	memcpy(bytes + length, &writer.record, writer.size);
	length += writer.size;
}

static void compose(const struct mig_record_head *head, const struct sample *records)
{
	u32 i, word;

	memset(&writer, 0, sizeof(writer));
	length = 0;
	mig_stream_begin(&writer);
	emit();
	writer.record.head = *head;
	mig_stream_seal(&writer, MIG_RECORD_HEAD, sizeof(*head));
	emit();
	for (i = 0; i < ARRAY_SIZE(cases[0].records) && records[i].type; i++) {
		for (word = 0; word < WORDS; word++)
			((__le32 *)writer.record.body)[word] = cpu_to_le32(records[i].words[word]);
		mig_stream_seal(&writer, records[i].type, records[i].size);
		emit();
	}
}

/* Reads @size bytes, @most at a time. Returns whether they are a whole and sound stream. */
static bool accepts(u32 size, u32 most)
{
	u32 pos, count;

	memset(&reader, 0, offsetof(struct mig_stream, record));
	reader.here = here;
	for (pos = 0; pos < size; pos += count) {
		count = min3(size - pos, most, mig_stream_wants(&reader));
		memcpy((u8 *)&reader.record + reader.pos, bytes + pos, count);
		if (mig_stream_got(&reader, count) < 0)
			return false;
	}
	return reader.last == MIG_RECORD_END;
}

static void expect_problem(struct kunit *test, const char *problem)
{
	KUNIT_EXPECT_EQ_MSG(test, accepts(length, 3), !*problem, "%s", problem);
	KUNIT_EXPECT_TRUE_MSG(test, strstr(reader.problem, problem), "%s, not %s", problem,
			      reader.problem);
}

static void test_records(struct kunit *test)
{
	u32 i;

	for (i = 0; i < ARRAY_SIZE(cases); i++) {
		compose(&here, cases[i].records);
		expect_problem(test, cases[i].problem);
	}
}

static void test_heads(struct kunit *test)
{
	static const struct {
		size_t offset;
		const char *problem;
	} changes[] = {
		{ offsetof(struct mig_record_head, shown), "" },
		{ offsetof(struct mig_record_head, lease) + 7, "malformed" },
		{ offsetof(struct mig_record_head, channels), "132 channels" },
		{ offsetof(struct mig_record_head, channel_size) + 2, "of 9 MiB" },
		{ offsetof(struct mig_record_head, extents), "--pinned-memory 268M" },
		{ offsetof(struct mig_record_head, model), "a slice of ?100" },
		{ offsetof(struct mig_record_head, profile) - 1, "malformed" },
		{ offsetof(struct mig_record_head, profile), "another profile" },
	};
	u32 i;

	for (i = 0; i < ARRAY_SIZE(changes); i++) {
		struct mig_record_head head = here;

		((u8 *)&head)[changes[i].offset] ^= 0x80;
		compose(&head, cases[1].records);
		expect_problem(test, changes[i].problem);
	}
}

static void test_every_cut_and_flipped_bit(struct kunit *test)
{
	u32 i;

	compose(&here, cases[0].records);
	KUNIT_ASSERT_TRUE(test, accepts(length, U32_MAX));
	for (i = 0; i < length; i++)
		KUNIT_EXPECT_FALSE_MSG(test, accepts(i, U32_MAX), "cut at %u", i);
	for (i = 0; i < length * BITS_PER_BYTE; i++) {
		bytes[i / BITS_PER_BYTE] ^= BIT(i % BITS_PER_BYTE);
		KUNIT_EXPECT_FALSE_MSG(test, accepts(length, U32_MAX), "bit %u", i);
		bytes[i / BITS_PER_BYTE] ^= BIT(i % BITS_PER_BYTE);
	}
}

static struct kunit_case stream_cases[] = {
	KUNIT_CASE(test_records),
	KUNIT_CASE(test_heads),
	KUNIT_CASE(test_every_cut_and_flipped_bit),
	{}
};

static struct kunit_suite stream_suite = {
	.name = "mig_stream",
	.test_cases = stream_cases,
};

kunit_test_suite(stream_suite);

MODULE_DESCRIPTION("KUnit tests for the format of a saved slice");
MODULE_LICENSE("GPL");
