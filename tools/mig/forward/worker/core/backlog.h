/* SPDX-License-Identifier: MIT */
#pragma once

#include "command.h"

/* Whether @command has to wait for @job, which is older. */
typedef bool job_filter(const struct command *job, const struct command *command);
job_filter any_job, job_in_context, job_in_stream, job_in_order, job_changes_object,
	job_has_event_node;

/* These two need not have the role. With the second, no more commands are to be taken. */
bool backlog_has_job(void);
bool backlog_is_full(void);
/* Runs the job that backlog_has_job() has found. */
void backlog_serve(void);
/* Runs an asynchronous command now, or parks a copy of it. */
CUresult backlog_submit(struct command *command);
bool backlog_would_park(struct command *command);
struct command *backlog_park(struct command *command, bool running);
/* For a fence that is restored as the guest had it. */
void backlog_open_fence(struct command *job);
/* Ends a job that was parked. */
void backlog_finish(struct command *job);
/* The first job of the next queue that has any, starting after NULL. */
struct command *backlog_next_head(struct command *head);
bool backlog_holds_up(struct command *command, job_filter *filter);
void backlog_wait(struct command *command, job_filter *filter);
/* The same, but also for the jobs that come meanwhile. */
void backlog_wait_for_all(struct command *command, job_filter *filter);
