/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _MIG_VFIO_H
#define _MIG_VFIO_H

#include <linux/vfio.h>

#include "config.h"
#include "migration.h"
#include "pace.h"
#include "slice.h"

/**
 * struct mig_device - a slice and its PCI function
 * @vdev: the VFIO core's view
 * @slice: ours
 * @pace: how fast it may be opened, saved and restored
 * @migration: its state in VFIO's protocol
 * @config_lock: guards @config
 * @config: set up anew for each lease
 */
struct mig_device {
	struct vfio_device vdev;
	struct mig_slice slice;
	struct mig_pace pace;
	struct mig_migration migration;
	spinlock_t config_lock; /* see above */
	struct mig_config config;
};

static inline struct mig_device *to_mig(struct vfio_device *vdev)
{
	return container_of(vdev, struct mig_device, vdev);
}

int mig_vfio_check_ids(void);

extern const struct vfio_device_ops mig_vfio_ops;

#endif /* _MIG_VFIO_H */
