// SPDX-License-Identifier: GPL-2.0
/*
 * NVIDIA MIG instances as mediated devices. See Documentation/architecture.rst.
 *
 * Lock order:
 *	the GPU's device lock, or VFIO's dev_set lock
 *	mig_migration.lock, or mig_transfer.lock
 *	mig_gpus_lock
 *	mig_gpu.lock
 *	mig_leases_lock
 *	mig_channels.lock	the only one that a guest's accesses take
 *	mig_usage_lock
 *	mig_journal_lock
 *	mig_irqs.lock
 * mig_prepared_lock is never held with another of ours.
 * Only mig_transfer.lock is held across an access to user memory, and only the two on its line
 * while a window or an extent is emptied. A doorbell takes at most mig_irqs.lock.
 */
#include <linux/module.h>

#include "channel_file.h"
#include "event.h"
#include "gpu.h"
#include "lease.h"
#include "mdev.h"
#include "notify.h"
#include "prepare.h"
#include "vfio.h"

static int __init mig_mdev_init(void)
{
	int ret;

	ret = mig_vfio_check_ids() ?: mig_events_init();
	if (ret)
		return ret;
	ret = mdev_register_driver(&mig_mdev_driver);
	if (ret)
		goto err_events;
	ret = mig_channel_files_init();
	if (ret)
		goto err_driver;
	ret = mig_gpus_init(&mig_mdev_driver);
	if (ret)
		goto err_files;
	ret = genl_register_family(&mig_family);
	if (ret)
		goto err_gpus;
	return 0;

err_gpus:
	mig_gpus_exit();
err_files:
	mig_channel_files_exit();
err_driver:
	mdev_unregister_driver(&mig_mdev_driver);
err_events:
	mig_events_exit();
	return ret;
}
module_init(mig_mdev_init);

static void __exit mig_mdev_exit(void)
{
	/* The GPUs go before the family, which carries their last events. */
	mig_gpus_exit();
	genl_unregister_family(&mig_family);
	mig_channel_files_exit();
	mdev_unregister_driver(&mig_mdev_driver);
	mig_prepared_exit();
	mig_leases_exit();
	mig_totals_exit();
	mig_events_exit();
}
module_exit(mig_mdev_exit);

MODULE_DESCRIPTION("NVIDIA MIG instances as mediated devices");
MODULE_LICENSE("GPL");
MODULE_ALIAS_GENL_FAMILY(MIG_MDEV_FAMILY_NAME);
MODULE_SOFTDEP("post: vfio_iommu_type1");
