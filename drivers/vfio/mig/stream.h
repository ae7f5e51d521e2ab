/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A saved slice. This is a stored format: every later release must read what this one writes.
 *
 * It is a preamble and then records, all little-endian. A record is a type, the size of its body,
 * the body, and the CRC-32 (as zlib's) of all the stream's bytes so far but the earlier CRCs.
 * Records come in the order of their types. An idle slice has only a head and an end.
 */
#ifndef _MIG_STREAM_H
#define _MIG_STREAM_H

#include <linux/bitmap.h>
#include <linux/uuid.h>
#include <uapi/linux/mig_channel.h>
#include <uapi/linux/mig_mdev.h>
#include <uapi/linux/mig_pci.h>

#define MIG_STREAM_MAGIC	0x5647494d	/* "MIGV" */
#define MIG_STREAM_VERSION	1

enum mig_record_type {
	MIG_RECORD_HEAD = 1,
	MIG_RECORD_CHANNEL,
	MIG_RECORD_EXTENTS,
	MIG_RECORD_PAGES,
	MIG_RECORD_STATE,
	MIG_RECORD_END,
};

/* Where it was saved. @shown is the slice's UUID as its guest knows it. Texts end in NULs. */
struct mig_record_head {
	uuid_t epoch;
	uuid_t slice;
	uuid_t shown;
	__le64 lease;
	__le32 channels;
	__le32 channel_size;
	__le32 extents;
	__le32 zero;
	char model[MIG_MODEL_BYTES];
	char profile[MIG_PROFILE_BYTES];
};

/* A channel that the guest has open, and its MIG_REG_RUN registers. */
struct mig_record_channel {
	__le32 index;
	__le32 kind;
	__le32 run_first;
	__le32 run_count;
};

enum mig_channel_kind {
	MIG_KIND_UNSERVED,
	MIG_KIND_SERVED,
	MIG_KIND_ENDED,
};

/* A run of a channel's extents. Bit 0 of @ends is the guest, and bit 1 the worker. */
struct mig_record_extents {
	__le32 first;
	__le32 count;
	__le32 channel;
	__le32 ends;
};

/* Memory from @offset in a BAR. What no record has is zeros. */
struct mig_record_pages {
	__le32 bar;
	__le32 zero;
	__le64 offset;
	u8 data[];
};

/* The served channels' states follow each other, lowest first. Each ends with an empty piece. */
struct mig_record_state {
	__le32 index;
	u8 data[];
};

/* The wall clock when the save was complete. */
struct mig_record_end {
	__le64 time_ns;
};

/* The preamble has the magic for a type and the version for a size, and no more. */
struct mig_record {
	__le32 type;
	__le32 size;
	union {
		struct mig_record_head head;
		struct mig_record_channel channel;
		struct mig_record_extents extents;
		struct mig_record_pages pages;
		struct mig_record_state state;
		struct mig_record_end end;
		u8 body[sizeof(struct mig_record_pages) + MIG_STATE_MAX_DATA + sizeof(__le32)];
	};
};

/**
 * struct mig_stream - a stream that is being written or read; begins zeroed
 * @here: the slice that it is saved from or restored to
 * @open: the channels that the stream has
 * @served: those of them whose state is still to come
 * @crc: so far
 * @size: how many bytes @record takes in the stream, as far as that is known
 * @pos: how many of them have passed
 * @begun: the preamble has passed
 * @last: the type of the last record
 * @problem: why it was refused
 * @record: the one that is passing
 */
struct mig_stream {
	struct mig_record_head here;
	DECLARE_BITMAP(open, MIG_MDEV_MAX_CHANNELS);
	DECLARE_BITMAP(served, MIG_MDEV_MAX_CHANNELS);
	u32 crc;
	u32 size;
	u32 pos;
	bool begun;
	u32 last;
	char problem[MIG_MDEV_TEXT_SIZE];
	struct mig_record record;
};

/* Writing. Each leaves @size bytes in @record. */
void mig_stream_begin(struct mig_stream *stream);
void mig_stream_seal(struct mig_stream *stream, enum mig_record_type type, u32 body_size);

/* Reading. Put up to mig_stream_wants() bytes at @pos in @record, and say how many. */
u32 mig_stream_wants(const struct mig_stream *stream);
int mig_stream_got(struct mig_stream *stream, u32 count);

/* Sets @problem, unless there is one already, and returns @err. */
__printf(3, 4) int mig_stream_refuse(struct mig_stream *stream, int err, const char *fmt, ...);

#endif /* _MIG_STREAM_H */
