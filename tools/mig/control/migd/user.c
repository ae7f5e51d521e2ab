// SPDX-License-Identifier: MIT
#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "control/host/tally.h"
#include "lib/handover.h"
#include "options.h"
#include "user.h"

/* A range that systemd leaves unused. */
#define FIRST_UID	0x70000000U
#define UID_ROUNDS	4096

#define USER_PREFIX	"user-"
/* NVIDIA's driver takes a while to free what a dead process had. */
#define SWEEP_WAIT_MS	3000

/* Leases with workers, and spares, never share a place. Successive ones differ in their round. */
static uint32_t uid_at(uint64_t round, const struct grant *grant)
{
	return FIRST_UID + round % UID_ROUNDS * GRANT_PLACES + grant->place;
}

uint32_t user_id(const struct user *user, uint64_t lease, const struct grant *grant)
{
	return user->uid ?: uid_at(lease, grant);
}

static struct user user_with(uint32_t uid)
{
	struct user user = { .uid = uid };

	snprintf(user.cgroup.name, sizeof(user.cgroup.name), USER_PREFIX "%u", uid);
	return user;
}

/* 0 unless it is the name of a spare's cgroup. */
static uint32_t uid_in(const char *name)
{
	uint64_t uid;

	if (strncmp(name, USER_PREFIX, strlen(USER_PREFIX)) != 0 ||
	    !parse_number(name + strlen(USER_PREFIX), FIRST_UID + UID_ROUNDS * GRANT_PLACES - 1,
			  &uid))
		return 0;
	return uid < FIRST_UID ? 0 : uid;
}

static const char *link_of(uint64_t lease, char path[PATH_MAX])
{
	snprintf(path, PATH_MAX, ACTIVITY_DIR "/%" PRIu64 ".cgroup", lease);
	return path;
}

void user_load(struct user *user, uint64_t lease)
{
	char path[PATH_MAX], target[PATH_MAX];
	ssize_t length = readlink(link_of(lease, path), target, sizeof(target) - 1);

	target[length < 0 ? 0 : length] = '\0';
	*user = user_with(uid_in(basename(target)));
	if (!user->uid)
		snprintf(user->cgroup.name, sizeof(user->cgroup.name), "lease-%" PRIu64, lease);
}

void user_store(const struct user *user, uint64_t lease)
{
	char path[PATH_MAX], target[PATH_MAX];

	snprintf(target, sizeof(target), "%s/%s", config.cgroup ?: "none", user->cgroup.name);
	/* A lease keeps its user, so a link that is there already says the same. */
	if (symlink(target, link_of(lease, path)) && errno != EEXIST)
		say("cannot write %s: %m", path);
}

int user_erase(struct user *user, uint64_t lease)
{
	int ret = cgroup_remove(&user->cgroup);
	char path[PATH_MAX];

	if (!ret)
		unlink(link_of(lease, path));
	return ret;
}

int user_new(struct user *user, const struct grant *grant)
{
	static uint64_t round;

	/* Not from the same round at each start of migd. */
	round = round ?: monotonic_ms();
	*user = user_with(uid_at(++round, grant));
	return cgroup_make(&user->cgroup);
}

void users_sweep(bool (*is_leased)(uint32_t uid))
{
	uint64_t deadline = monotonic_ms() + SWEEP_WAIT_MS;
	DIR *dir = config.cgroup ? opendir(config.cgroup) : NULL;
	struct dirent *entry;

	if (!dir)
		return;
	while ((entry = readdir(dir))) {
		struct user user = user_with(uid_in(entry->d_name));

		if (!user.uid || is_leased(user.uid))
			continue;
		/* A spare ends with its migd, unless it is stopped or gets no CPU. */
		cgroup_make(&user.cgroup);
		cgroup_set_idle(&user.cgroup, false);
		cgroup_kill_named(&user.cgroup, SPARE_NAME);
		while (cgroup_remove(&user.cgroup) == -EBUSY && monotonic_ms() < deadline)
			usleep(2000);
	}
	closedir(dir);
}
