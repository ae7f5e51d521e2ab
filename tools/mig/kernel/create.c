// SPDX-License-Identifier: MIT
/* Creating a slice: netlink says what it is to be like, and sysfs makes it. */
#include <errno.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>

#include "netlink.h"
#include "lib/profile.h"
#include "lib/util.h"

static int send_order(struct mig_nl *nl, const struct mig_order *order, bool only_tenant)
{
	struct nlmsghdr *msg = nl_request(nl, MIG_MDEV_CMD_SLICE_PREPARE, 0);

	mnl_attr_put_strz(msg, MIG_MDEV_A_SLICE_SLICE, order->uuid);
	if (!only_tenant && order->pinned_mib != MIG_GPU_DEFAULT)
		mnl_attr_put_u32(msg, MIG_MDEV_A_SLICE_PINNED_MIB, order->pinned_mib);
	if (!only_tenant && order->start != MIG_NOWHERE)
		mnl_attr_put_u32(msg, MIG_MDEV_A_SLICE_FIXED_START, order->start);
	if (!only_tenant && order->movable)
		mnl_attr_put_u8(msg, MIG_MDEV_A_SLICE_MOVABLE, 1);
	if (!mnl_attr_put_strz_check(msg, MNL_SOCKET_BUFFER_SIZE, MIG_MDEV_A_SLICE_TENANT,
				     order->tenant ?: ""))
		return nl_fail(EINVAL, "tenant must be up to 127 bytes of text");
	return nl_exchange(nl, NULL, NULL);
}

/* An older module lacks the command, or answers EINVAL to an attribute that it does not know. */
static int prepare(struct mig_nl *nl, const struct mig_order *order)
{
	bool pinned = order->pinned_mib != MIG_GPU_DEFAULT, fixed = order->start != MIG_NOWHERE;
	int ret;

	if (fixed && order->start >= MIG_MDEV_MAX_SLOTS)
		return nl_fail(EINVAL, "the profile cannot start at that slot");
	if (pinned && (order->pinned_mib % 2 || order->pinned_mib > MIG_MDEV_MAX_PINNED_MIB))
		return nl_fail(EINVAL, "pinned memory must be a multiple of 2 MiB up to 256 GiB");

	/* Even an empty order replaces what a create that failed has left. */
	ret = send_order(nl, order, true);
	if (!order->tenant && !pinned && !fixed && !order->movable)
		return 0;
	if (ret && ret != -EOPNOTSUPP)
		return ret;
	if (!pinned && !fixed && !order->movable)
		return 0;
	ret = send_order(nl, order, false);
	if (ret != -EOPNOTSUPP && ret != -EINVAL)
		return ret;
	if (order->movable)
		return nl_fail(EOPNOTSUPP, "the loaded mig_mdev is too old for a movable slice");
	if (fixed)
		return nl_fail(EOPNOTSUPP, "the loaded mig_mdev is too old for a fixed start");
	if (order->pinned_mib)
		return nl_fail(EOPNOTSUPP, "the loaded mig_mdev is too old for pinned memory");
	return 0;
}

static bool is_type_of(const char *name_file, const char *profile)
{
	char name[MIG_MDEV_TEXT_SIZE + MIG_MDEV_NAME_SIZE + 1];

	return !read_text(name_file, name, sizeof(name)) && !strcmp(profile_of_name(name), profile);
}

/* A type's directory begins with the name of the GPU's driver. */
static int write_create(const struct mig_order *order)
{
	char *pattern = xasprintf("/sys/class/mdev_bus/%s/mdev_supported_types/*/name", order->pci);
	glob_t found = {};
	int ret = -ENOENT;

	glob(pattern, 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		const char *file = found.gl_pathv[i];
		char *create;

		if (!is_type_of(file, order->profile))
			continue;
		create = xasprintf("%.*screate", (int)(basename(file) - file), file);
		ret = write_text(create, order->uuid);
		free(create);
	}
	globfree(&found);
	free(pattern);
	return ret;
}

static const char *explain(int error, const struct mig_order *order)
{
	bool fixed = order->start != MIG_NOWHERE;

	switch (error) {
	case ENOENT:
		return "there is no such GPU, or it has no such profile";
	case EEXIST:
		return "the UUID is in use";
	case ENOSPC:
		return fixed ? "those slots are taken, or the GPU is not at work" :
			       "the GPU has no room, or is not at work";
	case EINVAL:
		return fixed ? "the profile cannot start at that slot" : NULL;
	default:
		return NULL;
	}
}

int mig_slice_create(struct mig_nl *nl, const struct mig_order *order)
{
	int ret = prepare(nl, order);

	if (ret)
		return ret;
	ret = write_create(order);
	return ret ? nl_fail(-ret, explain(-ret, order)) : 0;
}
