/* SPDX-License-Identifier: MIT */
/* Makes a process the worker of a channel. */
#pragma once

#include <errno.h>

#include "process.h"

/* Whether the loaded module is from before spares and pinned memory. */
bool module_is_old(void);

/*
 * These return the channel's descriptor or -errno. The first is for the calling process, and
 * fills in @instance. The second is for the child @pid, which is on @instance.
 */
int attach_self(const struct mig_channel *channel, char instance[MIG_MDEV_UUID_SIZE]);
int attach_child(const struct mig_channel *channel, pid_t pid, const char *instance);

/* Whether that error only says that the channel has closed since the dump. */
static inline bool attach_is_late(int error)
{
	return error == -EBUSY || error == -ENOENT;
}
