// SPDX-License-Identifier: GPL-2.0
/* The framing of a saved slice, and all that can be checked without the slice. It is hostile. */
#include <linux/crc32.h>
#include <linux/ctype.h>
#include <linux/kernel.h>
#include <linux/string.h>

#include "stream.h"

#define PREFIX_SIZE	offsetof(struct mig_record, body)
#define CRC_SIZE	sizeof(__le32)

int mig_stream_refuse(struct mig_stream *stream, int err, const char *fmt, ...)
{
	va_list args;
	char *c;

	if (*stream->problem)
		return err;
	va_start(args, fmt);
	vsnprintf(stream->problem, sizeof(stream->problem), fmt, args);
	va_end(args);
	/* It may quote the stream or a worker. */
	for (c = stream->problem; *c; c++)
		if (!isascii(*c) || !isprint(*c))
			*c = '?';
	return err;
}

static __le32 add_to_crc(struct mig_stream *stream, u32 size)
{
	stream->crc = ~crc32_le(~stream->crc, (const u8 *)&stream->record, size);
	return cpu_to_le32(stream->crc);
}

void mig_stream_begin(struct mig_stream *stream)
{
	stream->record.type = cpu_to_le32(MIG_STREAM_MAGIC);
	stream->record.size = cpu_to_le32(MIG_STREAM_VERSION);
	add_to_crc(stream, PREFIX_SIZE);
	stream->size = PREFIX_SIZE;
	stream->pos = 0;
	stream->begun = true;
}

void mig_stream_seal(struct mig_stream *stream, enum mig_record_type type, u32 body_size)
{
	__le32 crc;

	stream->record.type = cpu_to_le32(type);
	stream->record.size = cpu_to_le32(body_size);
	crc = add_to_crc(stream, PREFIX_SIZE + body_size);
	memcpy(stream->record.body + body_size, &crc, CRC_SIZE);
	stream->size = PREFIX_SIZE + body_size + CRC_SIZE;
	stream->pos = 0;
	stream->last = type;
}

static int unsound(struct mig_stream *stream, const char *what)
{
	return mig_stream_refuse(stream, -EBADMSG, "the saved state is corrupt: %s", what);
}

static int check_preamble(struct mig_stream *stream)
{
	u32 version = le32_to_cpu(stream->record.size);

	if (le32_to_cpu(stream->record.type) != MIG_STREAM_MAGIC)
		return mig_stream_refuse(stream, -EBADMSG, "this is not a saved slice");
	if (version != MIG_STREAM_VERSION)
		return mig_stream_refuse(stream, -EPROTONOSUPPORT,
					 "the saved state has format %u; use a mig_mdev as new as the one that saved it",
					 version);
	add_to_crc(stream, PREFIX_SIZE);
	stream->begun = true;
	stream->pos = 0;
	return 0;
}

static int check_prefix(struct mig_stream *stream)
{
	static const struct {
		u32 least, more;
	} sizes[] = {
		[MIG_RECORD_HEAD] = { sizeof(struct mig_record_head) },
		[MIG_RECORD_CHANNEL] = { sizeof(struct mig_record_channel) },
		[MIG_RECORD_EXTENTS] = { sizeof(struct mig_record_extents) },
		[MIG_RECORD_PAGES] = { sizeof(struct mig_record_pages), MIG_STATE_MAX_DATA },
		[MIG_RECORD_STATE] = { sizeof(struct mig_record_state), MIG_STATE_MAX_DATA },
		[MIG_RECORD_END] = { sizeof(struct mig_record_end) },
	};
	u32 type = le32_to_cpu(stream->record.type), size = le32_to_cpu(stream->record.size);

	if (!type || type >= ARRAY_SIZE(sizes))
		return unsound(stream, "a record has an unknown type");
	if (stream->last ? type < max_t(u32, stream->last, MIG_RECORD_CHANNEL) :
			   type != MIG_RECORD_HEAD)
		return unsound(stream, "its records are out of order");
	if (size < sizes[type].least || size - sizes[type].least > sizes[type].more)
		return unsound(stream, "a record has the wrong size");
	stream->size = PREFIX_SIZE + size + CRC_SIZE;
	return 0;
}

static int check_head(struct mig_stream *stream, const struct mig_record_head *head)
{
	const struct mig_record_head *here = &stream->here;
	u64 lease = le64_to_cpu(head->lease);

	if (head->zero || !lease || lease > S64_MAX / 2 || head->model[sizeof(head->model) - 1] ||
	    head->profile[sizeof(head->profile) - 1])
		return unsound(stream, "its head is malformed");
	if (strcmp(head->model, here->model))
		return mig_stream_refuse(stream, -EMEDIUMTYPE,
					 "it was saved on another model; use a slice of %s",
					 head->model);
	if (strcmp(head->profile, here->profile))
		return mig_stream_refuse(stream, -EMEDIUMTYPE,
					 "it was saved on another profile; use a slice of %s",
					 head->profile);
	if (head->channels != here->channels || head->channel_size != here->channel_size)
		return mig_stream_refuse(stream, -EMEDIUMTYPE,
					 "it was saved with %u channels of %u MiB; use a GPU that migd set up so",
					 le32_to_cpu(head->channels),
					 le32_to_cpu(head->channel_size) >> 20);
	if (head->extents != here->extents)
		return mig_stream_refuse(stream, -EMEDIUMTYPE,
					 "it was saved with other pinned memory; use a slice with --pinned-memory %lluM",
					 (u64)le32_to_cpu(head->extents) * MIG_EXTENT_SIZE >> 20);
	return 0;
}

static int check_channel(struct mig_stream *stream, const struct mig_record_channel *channel)
{
	u32 index = le32_to_cpu(channel->index), kind = le32_to_cpu(channel->kind);

	if (index >= le32_to_cpu(stream->here.channels) || test_bit(index, stream->open) ||
	    kind > MIG_KIND_ENDED)
		return unsound(stream, "a channel is unknown or comes twice");
	__set_bit(index, stream->open);
	__assign_bit(index, stream->served, kind == MIG_KIND_SERVED);
	return 0;
}

static bool is_open(const struct mig_stream *stream, u64 index)
{
	return index < le32_to_cpu(stream->here.channels) && test_bit(index, stream->open);
}

static int check_extents(struct mig_stream *stream, const struct mig_record_extents *run)
{
	u32 channel = le32_to_cpu(run->channel), ends = le32_to_cpu(run->ends);
	u64 end = (u64)le32_to_cpu(run->first) + le32_to_cpu(run->count);

	if (!run->count || end > le32_to_cpu(stream->here.extents) || !is_open(stream, channel) ||
	    !ends || ends > (test_bit(channel, stream->served) ? 3 : 1))
		return unsound(stream, "a run of extents is out of bounds or has no owner");
	return 0;
}

/* A record stays within one channel or one extent. */
static int check_pages(struct mig_stream *stream, const struct mig_record_pages *pages, u32 size)
{
	u32 bar = le32_to_cpu(pages->bar);
	bool window = bar == MIG_PCI_BAR_WINDOW;
	u64 unit = window ? le32_to_cpu(stream->here.channel_size) : MIG_EXTENT_SIZE;
	u64 offset = le64_to_cpu(pages->offset), index = offset / unit;

	if (pages->zero || !size || offset % unit + size > unit ||
	    (window ? !is_open(stream, index) :
		      bar != MIG_PCI_BAR_EXTENTS || index >= le32_to_cpu(stream->here.extents)))
		return unsound(stream, "it has memory that is out of bounds");
	return 0;
}

static int check_state(struct mig_stream *stream, const struct mig_record_state *state, u32 size)
{
	u32 next = find_first_bit(stream->served, MIG_MDEV_MAX_CHANNELS);

	if (next == MIG_MDEV_MAX_CHANNELS || le32_to_cpu(state->index) != next)
		return unsound(stream, "a worker's state is out of place");
	if (!size)
		__clear_bit(next, stream->served);
	return 0;
}

static int check_record(struct mig_stream *stream)
{
	const struct mig_record *record = &stream->record;
	u32 size = le32_to_cpu(record->size);
	__le32 crc = add_to_crc(stream, PREFIX_SIZE + size);

	if (memcmp(record->body + size, &crc, CRC_SIZE))
		return unsound(stream, "a checksum is wrong");
	switch (le32_to_cpu(record->type)) {
	case MIG_RECORD_HEAD:
		return check_head(stream, &record->head);
	case MIG_RECORD_CHANNEL:
		return check_channel(stream, &record->channel);
	case MIG_RECORD_EXTENTS:
		return check_extents(stream, &record->extents);
	case MIG_RECORD_PAGES:
		return check_pages(stream, &record->pages, size - sizeof(record->pages));
	case MIG_RECORD_STATE:
		return check_state(stream, &record->state, size - sizeof(record->state));
	}
	if (le64_to_cpu(record->end.time_ns) > S64_MAX / 2)
		return unsound(stream, "its time is out of bounds");
	if (!bitmap_empty(stream->served, MIG_MDEV_MAX_CHANNELS))
		return unsound(stream, "a worker's state is missing");
	return 0;
}

u32 mig_stream_wants(const struct mig_stream *stream)
{
	return (stream->pos < PREFIX_SIZE ? PREFIX_SIZE : stream->size) - stream->pos;
}

/* Returns the type of the record if it is now whole and sound, or else 0 or an error. */
int mig_stream_got(struct mig_stream *stream, u32 count)
{
	int ret;

	if (stream->last == MIG_RECORD_END)
		return unsound(stream, "it goes on after its end");
	stream->pos += count;
	if (stream->pos == PREFIX_SIZE)
		return stream->begun ? check_prefix(stream) : check_preamble(stream);
	if (stream->pos < PREFIX_SIZE || stream->pos < stream->size)
		return 0;
	ret = check_record(stream);
	if (ret)
		return ret;
	stream->pos = 0;
	stream->last = le32_to_cpu(stream->record.type);
	return stream->last;
}
