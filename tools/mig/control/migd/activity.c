// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stddef.h>
#include <stdio.h>
#include <unistd.h>

#include "activity.h"
#include "cgroup.h"

static const char *path_of(uint64_t lease, char path[PATH_MAX])
{
	snprintf(path, PATH_MAX, ACTIVITY_DIR "/%" PRIu64, lease);
	return path;
}

int activity_open(uint64_t lease)
{
	char path[PATH_MAX];
	int fd = open(path_of(lease, path), O_RDWR | O_CREAT | O_CLOEXEC, 0600);

	if (fd >= 0 && ftruncate(fd, ACTIVITY_FILE_SIZE)) {
		close(fd);
		return -1;
	}
	return fd;
}

struct worker_activity activity_read(uint64_t lease, uint32_t index)
{
	struct worker_activity entry = {};
	int fd = activity_open(lease);

	if (fd >= 0) {
		(void)!pread(fd, &entry, sizeof(entry), (off_t)(index * sizeof(entry)));
		close(fd);
	}
	return entry;
}

static void put(uint64_t lease, uint32_t index, size_t offset, const void *data, size_t size)
{
	int fd = activity_open(lease);

	if (fd < 0)
		return;
	(void)!pwrite(fd, data, size, (off_t)(index * sizeof(struct worker_activity) + offset));
	close(fd);
}

void activity_reset(uint64_t lease, uint32_t index, bool running)
{
	struct worker_activity entry = { .running = running, .cpu_percent = cgroup_cpu_percent() };

	put(lease, index, 0, &entry, sizeof(entry));
}

void activity_excuse(uint64_t lease, uint32_t index)
{
	static const uint64_t zero;

	put(lease, index, offsetof(struct worker_activity, running), &zero, sizeof(zero));
}

void activity_erase(uint64_t lease)
{
	char path[PATH_MAX];

	unlink(path_of(lease, path));
}
