// SPDX-License-Identifier: GPL-2.0
/* The sysfs face: create, remove, and the attributes of types and slices. */
#include <linux/module.h>

#include "mdev.h"
#include "notify.h"
#include "prepare.h"
#include "vfio.h"

static struct mig_gpu *gpu_of(struct mdev_type *type)
{
	return container_of(type->parent, struct mig_gpu, parent);
}

static u8 shape_of(struct mdev_type *type)
{
	return container_of(type, struct mig_type, mdev) - gpu_of(type)->types;
}

/*
 * The core adds the types one by one and removes them again if one fails, but
 * it would leave behind a slice that was created in between.
 */
static bool is_registered(struct mig_gpu *gpu)
{
	return READ_ONCE(gpu->types[gpu->catalogue.grid.nr_shapes - 1].mdev.devices_kobj);
}

static int mig_probe(struct mdev_device *mdev)
{
	struct mig_order order = {
		.pinned_mib = MIG_GPU_DEFAULT,
		.movable = MIG_GPU_DEFAULT,
		.fixed_start = MIG_NOWHERE,
	};
	struct mig_gpu *gpu = gpu_of(mdev->type);
	struct mig_device *mig;
	int ret;

	if (!is_registered(gpu))
		return -EAGAIN;
	mig = vfio_alloc_device(mig_device, vdev, &mdev->dev, &mig_vfio_ops);
	if (IS_ERR(mig))
		return PTR_ERR(mig);
	mig_prepared_get(dev_name(&mdev->dev), &order);
	strscpy(mig->slice.tenant, order.tenant, sizeof(mig->slice.tenant));
	mig->slice.pinned_mib = order.pinned_mib;
	mig->slice.movable = order.movable;
	mig->slice.fixed_start = order.fixed_start;
	ret = mig_slice_add(&mig->slice, gpu, shape_of(mdev->type), dev_name(&mdev->dev));
	if (ret)
		goto err_device;
	dev_set_drvdata(&mdev->dev, mig);
	ret = vfio_register_emulated_iommu_dev(&mig->vdev);
	if (ret)
		goto err_slice;
	mig_prepared_done(dev_name(&mdev->dev));
	return 0;

err_slice:
	mig_slice_del(&mig->slice);
err_device:
	vfio_put_device(&mig->vdev);
	return ret;
}

static void mig_remove(struct mdev_device *mdev)
{
	struct mig_device *mig = dev_get_drvdata(&mdev->dev);

	vfio_unregister_group_dev(&mig->vdev);
	mig_slice_del(&mig->slice);
	vfio_put_device(&mig->vdev);
}

static unsigned int mig_get_available(struct mdev_type *type)
{
	struct mig_gpu *gpu = gpu_of(type);
	unsigned int available;

	mutex_lock(&gpu->lock);
	available = mig_gpu_available(gpu, shape_of(type));
	mutex_unlock(&gpu->lock);
	return available;
}

/* The last two fields are named as in NVIDIA's vGPU types, which CloudStack parses. */
static ssize_t mig_show_description(struct mdev_type *type, char *buf)
{
	const struct mig_catalogue *catalogue = &gpu_of(type)->catalogue;
	const struct mig_profile *profile = &catalogue->profiles[shape_of(type)];
	const struct mig_shape *shape = &catalogue->grid.shapes[shape_of(type)];

	return sysfs_emit(buf,
			  "MIG instance with %u MiB and %u SMs, in %u of %u slots, framebuffer=%uM, max_instance=%u\n",
			  profile->memory_mib, profile->sms, shape->size, catalogue->grid.slots,
			  profile->memory_mib, shape->max_instances);
}

static ssize_t tenant_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	struct mig_device *mig = dev_get_drvdata(dev);
	ssize_t len;

	mutex_lock(&mig->slice.gpu->lock);
	len = sysfs_emit(buf, "%s\n", mig->slice.tenant);
	mutex_unlock(&mig->slice.gpu->lock);
	return len;
}

static ssize_t tenant_store(struct device *dev, struct device_attribute *attr, const char *buf,
			    size_t count)
{
	struct mig_device *mig = dev_get_drvdata(dev);
	size_t len = count - (count && buf[count - 1] == '\n');

	if (len >= sizeof(mig->slice.tenant) || !mig_text_is_valid(buf, len))
		return -EINVAL;
	mutex_lock(&mig->slice.gpu->lock);
	strscpy(mig->slice.tenant, buf, len + 1);
	mutex_unlock(&mig->slice.gpu->lock);
	return count;
}
static DEVICE_ATTR_ADMIN_RW(tenant);

static ssize_t movable_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	struct mig_device *mig = dev_get_drvdata(dev);

	return sysfs_emit(buf, "%u\n", READ_ONCE(mig->slice.movable));
}

static ssize_t movable_store(struct device *dev, struct device_attribute *attr, const char *buf,
			     size_t count)
{
	struct mig_slice *slice = &((struct mig_device *)dev_get_drvdata(dev))->slice;
	bool movable, busy;

	if (kstrtobool(buf, &movable))
		return -EINVAL;
	mutex_lock(&slice->gpu->lock);
	busy = slice->lease && slice->movable != movable;
	if (!busy) {
		WRITE_ONCE(slice->movable, movable);
		mig_notify_gpu(pci_name(slice->gpu->pdev));
	}
	mutex_unlock(&slice->gpu->lock);
	return busy ? -EBUSY : count;
}
static DEVICE_ATTR_RW(movable);

static struct attribute *mig_slice_attrs[] = {
	&dev_attr_movable.attr,
	&dev_attr_tenant.attr,
	NULL
};
ATTRIBUTE_GROUPS(mig_slice);

struct mdev_driver mig_mdev_driver = {
	.device_api = VFIO_DEVICE_API_PCI_STRING,
	.probe = mig_probe,
	.remove = mig_remove,
	.get_available = mig_get_available,
	.show_description = mig_show_description,
	.driver = {
		.name = KBUILD_MODNAME,
		.owner = THIS_MODULE,
		.mod_name = KBUILD_MODNAME,
		.dev_groups = mig_slice_groups,
		/* Binding by hand would give us another driver's mdev. */
		.suppress_bind_attrs = true,
	},
};
