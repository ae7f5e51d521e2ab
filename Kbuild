# SPDX-License-Identifier: GPL-2.0
# Out of tree, each module is built if the kernel has what it needs.
CONFIG_MIG_MDEV ?= $(if $(CONFIG_VFIO_MDEV),m)
CONFIG_MIG_MDEV_KUNIT_TEST ?= $(if $(CONFIG_KUNIT),$(CONFIG_MIG_MDEV))
CONFIG_MIG_GUEST ?= m
export CONFIG_MIG_MDEV CONFIG_MIG_MDEV_KUNIT_TEST CONFIG_MIG_GUEST

subdir-ccflags-y += -I$(src)/include
obj-$(CONFIG_MIG_MDEV) += drivers/vfio/mig/
obj-$(CONFIG_MIG_GUEST) += drivers/misc/mig_guest/
