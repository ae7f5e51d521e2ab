/* SPDX-License-Identifier: MIT */
/* One call, from when the worker takes it out of the ring until it is done. */
#pragma once

#include "buffer.h"
#include "queue.h"

struct command {
	const struct handler *handler;
	/* The call's argument struct, in which each handle is a struct handle. */
	void *args;
	/* The worker's own copy. A NUL follows it. */
	char *payload;
	size_t payload_size;
	uint8_t slot;
	struct proto_reply reply;
	struct buffer data;

	/* Each of these may be NULL. The first is current while the call runs. */
	struct handle *context;
	/* Where its work is done: the context of its first handle, or else the current one. */
	struct handle *home;
	struct queue *queue;
	struct ordered *ordered;
	/* The new handle, if a hook has created that itself. */
	struct handle *created;
	/* The id that the guest chose for the new handle, or 0. */
	uint64_t chosen_id;

	bool changes_ordered;
	/* It has waited for a stream, and so returns a deferred error. */
	bool reports;
	/* Although it names a stream, it is to run at once, or to be parked in any case. */
	bool runs_now, must_park;
	/* Its result is that of destroying what it has hidden. */
	bool destroys;
	/* A library other than the driver has returned a failure. */
	bool refused;

	/* The objects that it uses. Those that do not fit in @held are in @more_held. */
	unsigned int nr_held;
	struct handle *held[6], **more_held;

	/* In a movable worker: its record, its capture, and how many handles its arguments hold. */
	struct record *record;
	struct handle *capture;
	unsigned int nr_checked;

	/* The rest belongs to backlog.c, except for the last two states. */
	enum { JOB_PARKED, JOB_RUNNING, FENCE_REACHED, FENCE_OPEN } state;
	unsigned int weight;
	/* Its place in the order of all jobs, and how many changes of @ordered come before it. */
	uint64_t sequence, after_changes;

	TAILQ_ENTRY(command) link;
	SLIST_HEAD(, waiter) waiters;
};

/* @handle may be NULL. */
void command_hold(struct command *command, struct handle *handle);
struct handle *command_held(const struct command *command, unsigned int index);
/* Holds the device memory in a range. Fails if any of it is not the guest's. */
bool command_hold_span(struct command *command, uint64_t address, uint64_t size);
/* Lets go of all that it holds, and returns what handles_reap() does. */
CUresult command_release(struct command *command);
/* Adds bytes to the reply's data, zeroed or copied. */
void *command_give(struct command *command, size_t size);
void command_give_copy(struct command *command, const void *bytes, size_t size);
/* Calls the library, or the call's hook. */
CUresult command_execute(struct command *command);
/* Takes the result of a call of a library other than the driver. */
CUresult library_status(struct command *command, uint32_t status);
