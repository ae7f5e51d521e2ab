/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _MIG_PREPARE_H
#define _MIG_PREPARE_H

#include <linux/types.h>
#include <uapi/linux/mig_mdev.h>

/* What sysfs's create cannot say. The members are those of struct mig_slice. */
struct mig_order {
	char tenant[MIG_MDEV_TEXT_SIZE];
	u32 pinned_mib;
	u32 movable;
	u8 fixed_start;
};

/* These three are about the current thread. @name is a slice's UUID. */
int mig_prepare(const char *name, const struct mig_order *order);
void mig_prepared_get(const char *name, struct mig_order *order);
void mig_prepared_done(const char *name);

void mig_prepared_exit(void);

#endif /* _MIG_PREPARE_H */
