/* SPDX-License-Identifier: MIT */
/* Watches the work that the driver has been given, and tells the guest what is done. */
#pragma once

#include "command.h"

/* @command may have put work into its stream. */
void progress_note(const struct command *command);
/* The context's work is not done until @event is, which is the worker's own. */
void progress_note_mark(struct ordered *event);
/* Only when it synchronises does the driver print kernels' output, or let a pool shrink. */
void progress_synchronize_too(void);
/* The guest must ask about everything from now until @context, which may be NULL, ends. */
void progress_distrust(struct handle *context);
/* For a stream or context, and for an event, that is being freed. */
void progress_forget_queue(struct handle *queue);
void progress_forget_event(struct handle *event);

/* Asks the driver about one stream or event, and may lend the role. Returns if it was done. */
bool progress_look(void);
/* The same for each, unless a command comes. */
void progress_look_at_all(void);
/* If another thread is in such a call, gives the role up for a moment and returns true. */
bool progress_await_look(void);
/* Brings the window up to date if there is news, or with @pulse in any case. */
void progress_publish(bool pulse);

/* Whether there is anything to look at, and whether there has been since the last call. */
bool progress_in_flight(void);
bool progress_was_in_flight(void);
/* The CU_CTX_SCHED_ flags of the context that was last given work. */
unsigned int progress_scheduling(void);
/* Another process can record @event, so the guest must always ask about it. */
void progress_note_shared(struct ordered *event);
/* Whether all the work has been seen to be done, and what to call whenever it has. */
bool progress_is_idle(void);
void progress_when_idle(void (*function)(void));
/* For a window in which another worker has shown its progress. */
void progress_start_afresh(void);
