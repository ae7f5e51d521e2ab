/* SPDX-License-Identifier: GPL-2.0 */
/* Who has each extent, by the rules of linux/mig_channel.h. A channel is any number but 0. */
#pragma once

#include <linux/mig_channel.h>

#include "lib/util.h"

enum end { GUEST, WORKER };

/* Returns the memfd that holds the extents. */
int table_create(uint32_t count);
/* Does what the ioctl would, and returns 0 or its -errno. */
int table_ioctl(uint64_t channel, enum end end, uint32_t request, struct mig_extent_run *run);
/* Releases all that one end has. */
void table_close(uint64_t channel, enum end end);
uint32_t table_count_free(void);
