// SPDX-License-Identifier: GPL-2.0
/*
 * The guest's driver for a mig-mdev slice. Probing waits for nothing on the host.
 *
 * The lock order is mmap_lock, mig_guest.lock, mig_guest_channel.run_lock, mig_guest.owners_lock.
 * mig_guest_pages.lock is taken with none of them held.
 */
#include <linux/idr.h>
#include <linux/io.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <uapi/linux/mig_pci.h>

#include "bars.h"
#include "channel.h"
#include "channel_file.h"
#include "sysfs.h"

static ushort vendor_id = MIG_PCI_VENDOR_ID;
module_param(vendor_id, ushort, 0444);
MODULE_PARM_DESC(vendor_id, "PCI vendor id, if the host overrides it");

static ushort device_id = MIG_PCI_DEVICE_ID;
module_param(device_id, ushort, 0444);
MODULE_PARM_DESC(device_id, "PCI device id, if the host overrides it");

static DEFINE_IDA(ids);

static int read_geometry(struct mig_guest *guest)
{
	struct device *dev = &guest->pdev->dev;
	u32 abi;

	if (readl(guest->regs + MIG_REG_MAGIC) != MIG_MAGIC)
		return -ENODEV;
	abi = readl(guest->regs + MIG_REG_ABI);
	if (abi != MIG_ABI)
		return dev_err_probe(dev, -ENODEV, "unknown ABI %u; update this driver\n", abi);

	guest->features = readl(guest->regs + MIG_REG_FEATURES);
	guest->nr_channels = readl(guest->regs + MIG_REG_CHANNELS);
	guest->channel_size = readl(guest->regs + MIG_REG_CHANNEL_SIZE);
	if (!guest->nr_channels || MIG_REG_CHANNEL((u64)guest->nr_channels) > MIG_REG_RUN(0) ||
	    !guest->channel_size || !PAGE_ALIGNED(guest->channel_size) ||
	    (u64)guest->nr_channels * guest->channel_size >
	    pci_resource_len(guest->pdev, MIG_PCI_BAR_WINDOW))
		return dev_err_probe(dev, -EINVAL, "the channels do not fit the window\n");

	if (guest->features & MIG_FEATURE_EXTENTS)
		guest->nr_extents = min_t(u64, readl(guest->regs + MIG_REG_EXTENTS),
					  pci_resource_len(guest->pdev, MIG_PCI_BAR_EXTENTS) >>
					  MIG_EXTENT_SHIFT);
	return 0;
}

static int add_node(struct mig_guest *guest)
{
	int ret;

	guest->id = ida_alloc(&ids, GFP_KERNEL);
	if (guest->id < 0)
		return guest->id;
	snprintf(guest->name, sizeof(guest->name), "mig-guest%d", guest->id);
	guest->misc = (struct miscdevice){
		.minor = MISC_DYNAMIC_MINOR,
		.name = guest->name,
		.fops = &mig_guest_fops,
		.parent = &guest->pdev->dev,
		.groups = mig_guest_groups,
		.mode = 0666,
	};
	ret = misc_register(&guest->misc);
	if (ret)
		ida_free(&ids, guest->id);
	return ret;
}

static int mig_guest_probe(struct pci_dev *pdev, const struct pci_device_id *id)
{
	struct mig_guest *guest;
	int ret;

	if (pci_resource_len(pdev, MIG_PCI_BAR_REGS) < MIG_PCI_REGS_SIZE)
		return -ENODEV;
	ret = mig_guest_bars_check(pdev);
	if (ret)
		return ret;
	guest = kzalloc(sizeof(*guest), GFP_KERNEL);
	if (!guest)
		return -ENOMEM;
	kref_init(&guest->ref);
	init_rwsem(&guest->lock);
	INIT_LIST_HEAD(&guest->channels);
	mutex_init(&guest->owners_lock);
	mig_guest_pages_init(&guest->pages, pdev);
	guest->pdev = pdev;
	pci_set_drvdata(pdev, guest);

	ret = pci_enable_device_mem(pdev);
	if (ret)
		goto err_guest;
	ret = pci_request_region(pdev, MIG_PCI_BAR_REGS, KBUILD_MODNAME);
	if (ret)
		goto err_enabled;
	ret = -ENOMEM;
	guest->regs = pci_iomap(pdev, MIG_PCI_BAR_REGS, MIG_PCI_MSIX_TABLE);
	if (!guest->regs)
		goto err_region;
	ret = read_geometry(guest);
	if (ret)
		goto err_regs;
	mig_guest_channels_reset(guest);
	ret = add_node(guest);
	if (ret)
		goto err_regs;
	return 0;

err_regs:
	pci_iounmap(pdev, guest->regs);
err_region:
	pci_release_region(pdev, MIG_PCI_BAR_REGS);
err_enabled:
	pci_disable_device(pdev);
err_guest:
	mig_guest_put(guest);
	return ret;
}

static void mig_guest_remove(struct pci_dev *pdev)
{
	struct mig_guest *guest = pci_get_drvdata(pdev);

	misc_deregister(&guest->misc);
	ida_free(&ids, guest->id);
	mig_guest_channels_end(guest);
	mig_guest_pages_destroy(&guest->pages);
	mig_guest_bars_unmap(guest);
	pci_iounmap(pdev, guest->regs);
	pci_release_region(pdev, MIG_PCI_BAR_REGS);
	pci_disable_device(pdev);
	mig_guest_put(guest);
}

/* A kexec resets no device, and the next kernel may not have this driver. */
static void mig_guest_shutdown(struct pci_dev *pdev)
{
	mig_guest_channels_end(pci_get_drvdata(pdev));
}

static struct pci_device_id mig_guest_ids[] = {
	{ PCI_DEVICE(MIG_PCI_VENDOR_ID, MIG_PCI_DEVICE_ID) },
	{}
};
MODULE_DEVICE_TABLE(pci, mig_guest_ids);

static struct pci_driver mig_guest_driver = {
	.name = KBUILD_MODNAME,
	.id_table = mig_guest_ids,
	.probe = mig_guest_probe,
	.remove = mig_guest_remove,
	.shutdown = mig_guest_shutdown,
};

static int __init mig_guest_init(void)
{
	mig_guest_ids[0].vendor = vendor_id;
	mig_guest_ids[0].device = device_id;
	return pci_register_driver(&mig_guest_driver);
}
module_init(mig_guest_init);

static void __exit mig_guest_exit(void)
{
	pci_unregister_driver(&mig_guest_driver);
}
module_exit(mig_guest_exit);

MODULE_DESCRIPTION("Guest driver for mig-mdev slices");
MODULE_LICENSE("GPL");
