/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _MIG_MIGRATION_H
#define _MIG_MIGRATION_H

#include <linux/mutex.h>
#include <linux/vfio.h>

/**
 * struct mig_migration - where a slice is in VFIO's migration protocol
 * @lock: guards the rest, and is never held while waiting for a worker
 * @state: VFIO's
 * @file: of the save or restore that belongs to @state
 * @logging: the hypervisor is logging dirty pages, or would if the kernel could
 * @migrating: it has done so since the VM stopped, so this is no mere snapshot
 */
struct mig_migration {
	struct mutex lock; /* see above */
	enum vfio_device_mig_state state;
	struct file *file;
	bool logging;
	bool migrating;
};

struct mig_device;

void mig_migration_init(struct mig_device *mig);
void mig_migration_reset(struct mig_device *mig);
void mig_migration_close(struct mig_device *mig);

#endif /* _MIG_MIGRATION_H */
