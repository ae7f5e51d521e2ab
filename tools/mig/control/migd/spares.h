/* SPDX-License-Identifier: MIT */
/*
 * One spare worker for each slice that is ready and has no lease. It is confined and has started
 * NVIDIA's library, but has no channel and has seen nothing of any tenant.
 */
#pragma once

#include "process.h"
#include "user.h"

/*
 * @is_vacant says whether a ready slice has no lease, and no worker of an earlier one.
 * Returns when it must next be called, or NEVER; call it also when a slice or a lease has changed.
 */
uint64_t spares_converge(struct mig_nl *nl, bool (*is_vacant)(const struct mig_slice *slice));
/* Returns whether it was a spare. */
bool spares_reaped(pid_t pid, int status);
/* Ends those on a GPU, or all if @pci is NULL, and waits a little for them to go. */
void spares_end(const char *pci);

/*
 * Makes a spare the worker of @channel, and fills in the @user that it brings. @generation is
 * that of the lease's slice. Returns its pid, 0 if there is no spare, or -1 if the channel no
 * longer wants a worker.
 */
pid_t spares_hand_over(uint64_t generation, const struct mig_channel *channel, struct user *user);
