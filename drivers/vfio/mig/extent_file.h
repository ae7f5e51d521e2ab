/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _MIG_EXTENT_FILE_H
#define _MIG_EXTENT_FILE_H

#include "channel.h"

int mig_extent_file_open(struct file *channel_file, struct mig_channels *set, u32 index);

#endif /* _MIG_EXTENT_FILE_H */
