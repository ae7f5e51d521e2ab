// SPDX-License-Identifier: GPL-2.0
/* Reads and checks what user space says about a GPU. The policies have checked types. */
#include <linux/ctype.h>
#include <linux/log2.h>
#include <linux/sizes.h>
#include <uapi/linux/mig_pci.h>

#include "catalogue.h"

#define DEFAULT_CHANNELS	32
#define DEFAULT_CHANNEL_SIZE	SZ_8M

/* Keeps the first error, so that a run of fields needs one check. */
struct parser {
	struct netlink_ext_ack *extack;
	int err;
};

/* @problem must be a string constant. Returns @err. */
int mig_refuse(struct netlink_ext_ack *extack, const struct nlattr *attr, int err,
	       const char *problem)
{
	NL_SET_BAD_ATTR(extack, attr);
	extack->_msg = problem;
	return err;
}

/* Returns the length of the UTF-8 character at @s, or 0 if it is malformed or a control. */
static size_t character_length(const u8 *s, size_t left)
{
	static const u32 least[] = { 0xa0, 0x800, 0x10000 };
	size_t i, len = s[0] >= 0xf0 ? 4 : s[0] >= 0xe0 ? 3 : 2;
	u32 code = s[0] & (0x7f >> len);

	if (isascii(s[0]))
		return !iscntrl(s[0]);
	if (s[0] < 0xc0 || s[0] >= 0xf8 || len > left)
		return 0;
	for (i = 1; i < len; i++) {
		if ((s[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (s[i] & 0x3f);
	}
	if (code < least[len - 2] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
		return 0;
	return len;
}

/* Text ends up in terminals, JSON and databases: UTF-8 without control characters. */
bool mig_text_is_valid(const char *text, size_t len)
{
	size_t step;

	for (; len; text += step, len -= step) {
		step = character_length(text, len);
		if (!step)
			return false;
	}
	return true;
}

/* An absent attribute gives an empty string. */
int mig_parse_text(struct netlink_ext_ack *extack, const struct nlattr *attr, char *text,
		   size_t size, const char *problem)
{
	ssize_t len;

	if (!attr) {
		memset(text, 0, size);
		return 0;
	}
	len = nla_strscpy(text, attr, size);
	if (len < 0 || !mig_text_is_valid(text, len))
		return mig_refuse(extack, attr, -EINVAL, problem);
	return 0;
}

/* An absent attribute leaves @mib alone. */
int mig_parse_pinned(struct netlink_ext_ack *extack, const struct nlattr *attr, u32 *mib)
{
	if (!attr)
		return 0;
	*mib = nla_get_u32(attr);
	if (*mib % (MIG_EXTENT_SIZE / SZ_1M) || *mib > MIG_MDEV_MAX_PINNED_MIB)
		return mig_refuse(extack, attr, -EINVAL,
				  "pinned-mib must be even and up to 262144");
	return 0;
}

static void check(struct parser *p, bool ok, const struct nlattr *attr, const char *problem)
{
	if (!ok && !p->err)
		p->err = mig_refuse(p->extack, attr, -EINVAL, problem);
}

static u32 optional(const struct nlattr *attr, u32 otherwise)
{
	return attr ? nla_get_u32(attr) : otherwise;
}

/* After an error the result is still within the range. */
static u32 required(struct parser *p, const struct nlattr *attr, u32 least, u32 most,
		    const char *problem)
{
	u32 value = optional(attr, 0);
	bool ok = attr && value >= least && value <= most;

	check(p, ok, attr, problem);
	return ok ? value : least;
}

static void parse_name(struct parser *p, const struct nlattr *attr, char *name, size_t size,
		       const char *problem)
{
	ssize_t i, len = attr ? nla_strscpy(name, attr, size) : 0;

	check(p, len > 0, attr, problem);
	for (i = 0; i < len; i++)
		check(p, name[i] && isascii(name[i]) &&
		      (isalnum(name[i]) || strchr(".+_-", name[i])), attr, problem);
}

static void parse_nest(struct parser *p, struct nlattr **tb, int max, const struct nlattr *nest)
{
	int err = nla_parse_nested(tb, max, nest, NULL, p->extack);

	p->err = p->err ?: err;
}

static void parse_engines(struct parser *p, const struct nlattr *nest, u32 *engines)
{
	struct nlattr *tb[MIG_MDEV_A_ENGINES_MAX + 1] = {};
	int i;

	if (nest)
		parse_nest(p, tb, MIG_MDEV_A_ENGINES_MAX, nest);
	for (i = 0; i < MIG_ENGINES; i++)
		engines[i] = optional(tb[MIG_MDEV_A_ENGINES_DECODERS + i], 0);
}

static void parse_profile(struct parser *p, const struct nlattr *nest,
			  struct mig_catalogue *catalogue)
{
	struct nlattr *tb[MIG_MDEV_A_PROFILE_MAX + 1] = {};
	struct mig_grid *grid = &catalogue->grid;
	struct mig_profile *profile = &catalogue->profiles[grid->nr_shapes];
	struct mig_shape *shape = &grid->shapes[grid->nr_shapes];
	u32 i;

	parse_nest(p, tb, MIG_MDEV_A_PROFILE_MAX, nest);
	profile->id = required(p, tb[MIG_MDEV_A_PROFILE_ID], 0, U32_MAX, "profile id is missing");
	parse_name(p, tb[MIG_MDEV_A_PROFILE_NAME], profile->name, sizeof(profile->name),
		   "profile name must be 1 to 31 of A-Z a-z 0-9 . + _ -");
	memcpy(profile->type_id, profile->name, sizeof(profile->type_id));
	if (catalogue->plain_ids)
		strreplace(profile->type_id, '.', '_');
	shape->size = required(p, tb[MIG_MDEV_A_PROFILE_SIZE], 1, grid->slots,
			       "profile size must be from 1 to the GPU's slots");
	shape->starts = required(p, tb[MIG_MDEV_A_PROFILE_STARTS], 1,
				 GENMASK(grid->slots - shape->size, 0),
				 "profile starts must name one or more places inside the GPU");
	shape->max_instances = required(p, tb[MIG_MDEV_A_PROFILE_MAX_INSTANCES], 1,
					MIG_MDEV_MAX_SLOTS,
					"profile max-instances must be from 1 to 16");
	profile->memory_mib = optional(tb[MIG_MDEV_A_PROFILE_MEMORY_MIB], 0);
	profile->sms = optional(tb[MIG_MDEV_A_PROFILE_SMS], 0);
	check(p, !tb[MIG_MDEV_A_PROFILE_AVAILABLE], tb[MIG_MDEV_A_PROFILE_AVAILABLE],
	      "profile available is output only");

	parse_engines(p, tb[MIG_MDEV_A_PROFILE_ENGINES], shape->engines);
	for (i = 0; i < MIG_ENGINES; i++)
		check(p, shape->engines[i] <= grid->engines[i], tb[MIG_MDEV_A_PROFILE_ENGINES],
		      "profile engines exceed the GPU's engines");
	for (i = 0; i < grid->nr_shapes; i++) {
		check(p, catalogue->profiles[i].id != profile->id, tb[MIG_MDEV_A_PROFILE_ID],
		      "profile id is repeated");
		check(p, strcmp(catalogue->profiles[i].name, profile->name),
		      tb[MIG_MDEV_A_PROFILE_NAME], "profile name is repeated");
		check(p, strcmp(catalogue->profiles[i].type_id, profile->type_id),
		      tb[MIG_MDEV_A_PROFILE_NAME], "profile name gives another's plain id");
	}
	grid->nr_shapes++;
}

/* @catalogue must be zeroed. */
int mig_parse_catalogue(struct genl_info *info, struct mig_catalogue *catalogue)
{
	struct parser parser = { .extack = info->extack }, *p = &parser;
	struct mig_grid *grid = &catalogue->grid;
	struct nlattr **tb = info->attrs, *attr;
	int rem;

	p->err = mig_parse_text(p->extack, tb[MIG_MDEV_A_GPU_MODEL], catalogue->model,
				sizeof(catalogue->model), "model must be up to 127 bytes of text");
	parse_name(p, tb[MIG_MDEV_A_GPU_UUID], catalogue->uuid, sizeof(catalogue->uuid),
		   "uuid must be 1 to 63 of A-Z a-z 0-9 . + _ -");
	grid->slots = required(p, tb[MIG_MDEV_A_GPU_SLOTS], 1, MIG_MDEV_MAX_SLOTS,
			       "slots must be from 1 to 16");
	parse_engines(p, tb[MIG_MDEV_A_GPU_ENGINES], grid->engines);

	catalogue->channels = optional(tb[MIG_MDEV_A_GPU_CHANNELS], DEFAULT_CHANNELS);
	check(p, is_power_of_2(catalogue->channels) && catalogue->channels <= MIG_MDEV_MAX_CHANNELS,
	      tb[MIG_MDEV_A_GPU_CHANNELS], "channels must be a power of two up to 256");
	catalogue->channel_size = optional(tb[MIG_MDEV_A_GPU_CHANNEL_SIZE], DEFAULT_CHANNEL_SIZE);
	check(p, is_power_of_2(catalogue->channel_size) && catalogue->channel_size >= SZ_1M &&
	      catalogue->channel_size <= SZ_1G, tb[MIG_MDEV_A_GPU_CHANNEL_SIZE],
	      "channel-size must be a power of two from 1 MiB to 1 GiB");
	catalogue->plain_ids = tb[MIG_MDEV_A_GPU_PLAIN_IDS];
	catalogue->model_in_names = tb[MIG_MDEV_A_GPU_MODEL_IN_NAMES];
	check(p, !catalogue->model_in_names || *catalogue->model, tb[MIG_MDEV_A_GPU_MODEL_IN_NAMES],
	      "model-in-names needs a model");

	nlmsg_for_each_attr(attr, info->nlhdr, GENL_HDRLEN, rem) {
		if (nla_type(attr) != MIG_MDEV_A_GPU_PROFILE)
			continue;
		check(p, grid->nr_shapes < MIG_MDEV_MAX_PROFILES, attr,
		      "profile is given more than 32 times");
		if (!p->err)
			parse_profile(p, attr, catalogue);
	}
	check(p, grid->nr_shapes, NULL, "profile is missing");
	return p->err;
}

static void parse_blocked(struct parser *p, const struct nlattr *list,
			  const struct mig_catalogue *catalogue, struct mig_settings *settings)
{
	struct mig_layout *blocked = &settings->blocked;
	const struct mig_grid *grid = &catalogue->grid;
	struct nlattr *nest;
	u32 i, used = 0;
	int rem;

	blocked->nr_pieces = 0;
	nla_for_each_nested(nest, list, rem) {
		struct nlattr *tb[MIG_MDEV_A_BLOCKER_MAX + 1] = {}, *id;
		struct mig_piece piece = { .shape = MIG_NOWHERE, .fixed = true };
		struct mig_blocker *blocker;

		parse_nest(p, tb, MIG_MDEV_A_BLOCKER_MAX, nest);
		piece.start = required(p, tb[MIG_MDEV_A_BLOCKER_START], 0, grid->slots - 1,
				       "blocker start must be a slot of the GPU");
		piece.size = required(p, tb[MIG_MDEV_A_BLOCKER_SIZE], 1, grid->slots - piece.start,
				      "blocker size must be 1 or more and end inside the GPU");
		check(p, !(used & mig_span(piece.start, piece.size)), nest,
		      "blocker overlaps another");
		if (p->err)
			return;

		blocker = &settings->blockers[blocked->nr_pieces];
		blocker->temporary = tb[MIG_MDEV_A_BLOCKER_TEMPORARY];
		p->err = mig_parse_text(p->extack, tb[MIG_MDEV_A_BLOCKER_REASON], blocker->reason,
					sizeof(blocker->reason),
					"blocker reason must be up to 127 bytes of text");

		id = tb[MIG_MDEV_A_BLOCKER_PROFILE_ID];
		for (i = 0; id && i < grid->nr_shapes; i++)
			if (catalogue->profiles[i].id == nla_get_u32(id))
				piece.shape = i;
		used |= mig_span(piece.start, piece.size);
		blocked->pieces[blocked->nr_pieces++] = piece;
	}
}

static void parse_versions(struct parser *p, struct nlattr **tb, struct mig_settings *settings)
{
	settings->compute_major = optional(tb[MIG_MDEV_A_GPU_COMPUTE_MAJOR],
					   settings->compute_major);
	check(p, settings->compute_major <= U16_MAX, tb[MIG_MDEV_A_GPU_COMPUTE_MAJOR],
	      "compute-major must be up to 65535");
	settings->compute_minor = optional(tb[MIG_MDEV_A_GPU_COMPUTE_MINOR],
					   settings->compute_minor);
	check(p, settings->compute_minor <= U16_MAX, tb[MIG_MDEV_A_GPU_COMPUTE_MINOR],
	      "compute-minor must be up to 65535");
	settings->cuda_version = optional(tb[MIG_MDEV_A_GPU_CUDA_VERSION], settings->cuda_version);
	if (tb[MIG_MDEV_A_GPU_DRIVER_VERSION] && !p->err)
		p->err = mig_parse_text(p->extack, tb[MIG_MDEV_A_GPU_DRIVER_VERSION],
					settings->driver_version, sizeof(settings->driver_version),
					"driver-version must be up to 31 bytes of text");
}

/* gpu-new has no such attribute, and its array ends before it. */
static void parse_remove_idle(struct parser *p, struct genl_info *info,
			      struct mig_settings *settings)
{
	const struct nlattr *attr = info->genlhdr->cmd == MIG_MDEV_CMD_GPU_SET ?
				    info->attrs[MIG_MDEV_A_GPU_REMOVE_IDLE] : NULL;
	bool draining = settings->state == MIG_MDEV_GPU_STATE_DRAINING ||
			settings->state == MIG_MDEV_GPU_STATE_DRAINED;

	check(p, !attr || draining, attr, "remove-idle needs the state draining or drained");
	settings->remove_idle = draining && (attr || settings->remove_idle);
}

/* Changes the members of @settings that the request names. */
int mig_parse_settings(struct genl_info *info, const struct mig_catalogue *catalogue,
		       struct mig_settings *settings)
{
	struct parser parser = { .extack = info->extack }, *p = &parser;
	struct nlattr **tb = info->attrs;

	if (tb[MIG_MDEV_A_GPU_REASON] || tb[MIG_MDEV_A_GPU_STATE] || tb[MIG_MDEV_A_GPU_HEALTH])
		p->err = mig_parse_text(p->extack, tb[MIG_MDEV_A_GPU_REASON], settings->reason,
					sizeof(settings->reason),
					"reason must be up to 127 bytes of text");
	settings->state = optional(tb[MIG_MDEV_A_GPU_STATE], settings->state);
	settings->health = optional(tb[MIG_MDEV_A_GPU_HEALTH], settings->health);
	check(p, settings->health != MIG_MDEV_GPU_HEALTH_GONE, tb[MIG_MDEV_A_GPU_HEALTH],
	      "health gone is for the kernel to set");
	if (tb[MIG_MDEV_A_GPU_MOVING])
		settings->moving = nla_get_u8(tb[MIG_MDEV_A_GPU_MOVING]);
	if (tb[MIG_MDEV_A_GPU_MOVABLE])
		settings->movable = nla_get_u8(tb[MIG_MDEV_A_GPU_MOVABLE]);
	if (tb[MIG_MDEV_A_GPU_BLOCKED])
		parse_blocked(p, tb[MIG_MDEV_A_GPU_BLOCKED], catalogue, settings);
	parse_versions(p, tb, settings);
	parse_remove_idle(p, info, settings);
	return p->err ?:
	       mig_parse_pinned(p->extack, tb[MIG_MDEV_A_GPU_PINNED_MIB], &settings->pinned_mib);
}
