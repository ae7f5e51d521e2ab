/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _MIG_MDEV_H
#define _MIG_MDEV_H

#include <linux/mdev.h>

extern struct mdev_driver mig_mdev_driver;

#endif /* _MIG_MDEV_H */
