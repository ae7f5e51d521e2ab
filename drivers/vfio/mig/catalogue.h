/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _MIG_CATALOGUE_H
#define _MIG_CATALOGUE_H

#include <net/genetlink.h>

#include "placement.h"

struct mig_profile {
	char name[MIG_MDEV_NAME_SIZE];
	/* What follows the driver's name in its type's directory. */
	char type_id[MIG_MDEV_NAME_SIZE];
	u32 id;
	u32 memory_mib;
	u32 sms;
};

/*
 * What a GPU is and offers. Profile N has the grid's shape N. Unused bytes are
 * zero, so two catalogues compare with memcmp().
 */
struct mig_catalogue {
	char uuid[MIG_MDEV_UUID_SIZE];
	char model[MIG_MDEV_TEXT_SIZE];
	u32 channels;
	u32 channel_size;
	bool plain_ids;
	bool model_in_names;
	struct mig_grid grid;
	struct mig_profile profiles[MIG_MDEV_MAX_PROFILES];
};

/* What is known of a piece of the blocked layout, beyond its place. */
struct mig_blocker {
	char reason[MIG_MDEV_TEXT_SIZE];
	bool temporary;
};

/* What can change while a GPU is registered. It is too large for the stack. */
struct mig_settings {
	u32 state;
	u32 health;
	bool moving;
	bool remove_idle;
	bool movable;
	u32 pinned_mib;
	char reason[MIG_MDEV_TEXT_SIZE];
	struct mig_layout blocked;
	struct mig_blocker blockers[MIG_MDEV_MAX_SLOTS];
	/* For guests. They are not in the catalogue, since a new driver must not change that. */
	u32 compute_major;
	u32 compute_minor;
	u32 cuda_version;
	char driver_version[MIG_MDEV_NAME_SIZE];
};

bool mig_text_is_valid(const char *text, size_t len);
int mig_parse_text(struct netlink_ext_ack *extack, const struct nlattr *attr, char *text,
		   size_t size, const char *problem);
int mig_parse_pinned(struct netlink_ext_ack *extack, const struct nlattr *attr, u32 *mib);
int mig_parse_catalogue(struct genl_info *info, struct mig_catalogue *catalogue);
int mig_parse_settings(struct genl_info *info, const struct mig_catalogue *catalogue,
		       struct mig_settings *settings);
int mig_refuse(struct netlink_ext_ack *extack, const struct nlattr *attr, int err,
	       const char *problem);

#endif /* _MIG_CATALOGUE_H */
