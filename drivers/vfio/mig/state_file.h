/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _MIG_STATE_FILE_H
#define _MIG_STATE_FILE_H

#include "channel.h"

int mig_state_file_open(struct file *channel_file, struct mig_channels *set, u32 index);

#endif /* _MIG_STATE_FILE_H */
