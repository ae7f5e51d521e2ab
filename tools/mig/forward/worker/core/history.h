/* SPDX-License-Identifier: MIT */
/*
 * The log from which another worker can rebuild this one's objects: the commands that made and
 * changed them, in order, and the moments at which they ended. Only a movable worker keeps one.
 *
 * An object that has ended stays in the log while a living one rests on it, as an executable graph
 * does on the graph that it was made from. All else is dropped from time to time.
 */
#pragma once

#include "buffer.h"
#include "handle.h"

/* One object's life. */
struct history {
	/* It is never used again, and stays the same through a move. */
	uint64_t serial;
	uint16_t kind;
	uint64_t id, address;
	/* NULL once it has ended. */
	struct handle *handle;
	struct history *context, *parent;
	/* What a change to it is a change to: a node's graph, or a function's module. */
	struct history *root;
	/* The record that made it. */
	struct record *birth;
	/* A call that may load its code is in the log. */
	bool is_loaded;

	/* The rest belongs to compact.c. */
	uint64_t needed_in, version;
	bool needed_whole;

	TAILQ_ENTRY(history) link;
};

struct touch {
	struct history *history;
	enum { READS, CHANGES, MAKES } how;
};

/* An object that a command which is replayed must make. */
struct birth {
	uint64_t serial, id, address, kind;
	/* It ends later in the log. */
	uint64_t is_gone;
};

/* A command, or with a call of 0 the end of the one object that it touches. */
struct record {
	struct proto_command header;
	uint64_t words[PROTO_MAX_ARGS];
	struct buffer payload;
	uint64_t result, out[PROTO_MAX_OUTS];
	/* Of struct touch, and of the struct reserved that steer.c has added. */
	struct buffer touches, reserved;
	/* If it only sets something in that object, a later one with the same @key replaces it. */
	struct history *sets;
	uint64_t key;
	/* Why it cannot be replayed, or NULL. */
	const char *obstacle;

	/* These are set until the command has returned, and until its job is done. */
	struct command *command, *job;
	/* While it is replayed: the struct birth of each object to make, and how many have been. */
	const struct buffer *births;
	size_t nr_born;
	bool has_strayed;

	/* The rest belongs to compact.c. */
	bool is_needed;
	uint64_t version;

	TAILQ_ENTRY(record) link;
};

#define for_each_in(type, each, buffer) \
	for (type *each = (type *)(buffer)->bytes; \
	     each && (char *)(each + 1) <= (buffer)->bytes + (buffer)->size; each++)

extern struct log {
	TAILQ_HEAD(records, record) records;
	TAILQ_HEAD(, history) histories;
	size_t nr_records;
	uint64_t last_serial;
	/* Stands for the settings that belong to no object. It never ends. */
	struct history process;
	/* Why it is incomplete for good, or NULL. */
	const char *flaw;
	bool is_replaying;
} the_log;

/* That of the command which this thread is running, or NULL. */
extern __thread struct record *current_record;

struct record *record_add(void);
void record_remove(struct record *record);
/* Removes it, unless it touches something or is still under way. */
void record_settle(struct record *record);
/* @history may be NULL. */
void record_touch(struct record *record, struct history *history, int how);
/* Commands that wait can overtake each other. This puts one where it takes effect. */
void record_take_effect(struct record *record);

/* During a replay, the next object that the current command must make. Otherwise NULL. */
const struct birth *history_expected(void);
void history_begin(struct handle *handle);
void history_end(struct handle *handle, bool with_its_owner);
/* The next handle to be made takes the place of @handle. */
void history_pass_on(struct handle *handle);
