/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _MIG_GUEST_EXTENT_FILE_H
#define _MIG_GUEST_EXTENT_FILE_H

#include "channel.h"

int mig_guest_extent_file_open(struct mig_guest_channel *channel);

#endif /* _MIG_GUEST_EXTENT_FILE_H */
