/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _MIG_GUEST_CHANNEL_FILE_H
#define _MIG_GUEST_CHANNEL_FILE_H

#include <linux/fs.h>

extern const struct file_operations mig_guest_fops;

#endif /* _MIG_GUEST_CHANNEL_FILE_H */
