// SPDX-License-Identifier: MIT
/* The file has one item on each line: the place, the window's size, and the nodes. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "control/host/view.h"
#include "grant.h"
#include "options.h"
#include "process.h"

#define GRANT_DIR	RUN_DIR "/instances"
#define MINORS		"/proc/driver/nvidia-caps/mig-minors"
/* A spare that takes longer to die is stuck, and its instance then counts as in use. */
#define RELEASE_WAIT_MS	10000

struct node {
	char name[48];
	int major, minor;
};

static char problem[MIG_MDEV_TEXT_SIZE];

static const char *blame(const char *path, const char *cause)
{
	snprintf(problem, sizeof(problem), "%.80s: %.40s", path, cause);
	return problem;
}

/* The number beside @name in a file with a number and a name on each line, or -1. */
static int look_up(const char *file, const char *name)
{
	char *path = xasprintf("%s%s", config.root, file), first[64], second[64], line[160];
	FILE *in = fopen(path, "re");
	uint64_t value;
	int found = -1;

	while (in && found < 0 && fgets(line, sizeof(line), in))
		if (sscanf(line, "%63s %63s", first, second) == 2 &&
		    ((!strcmp(first, name) && parse_number(second, INT_MAX, &value)) ||
		     (!strcmp(second, name) && parse_number(first, INT_MAX, &value))))
			found = (int)value;
	if (in)
		fclose(in);
	free(path);
	return found;
}

static bool find_capability(struct node *node, const char *access_file)
{
	node->major = look_up("/proc/devices", "nvidia-caps");
	node->minor = look_up(MINORS, access_file);
	snprintf(node->name, sizeof(node->name), "nvidia-caps/nvidia-cap%d", node->minor);
	return node->minor >= 0;
}

/* NVIDIA's libraries make nodes on first use, which a worker is not allowed to do. */
static const char *add_node(FILE *out, const struct node *node)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/dev/%s", config.root, node->name);
	fprintf(out, "%s\n", path);
	if (!access(path, F_OK))
		return NULL;
	if (node->major < 0)
		return blame(path, "its driver is not loaded");
	if (mknod(path, S_IFCHR | (strchr(node->name, '/') ? 0444 : 0666),
		  makedev(node->major, node->minor)) && errno != EEXIST)
		return blame(path, strerror(errno));
	return NULL;
}

static const char *add_nodes(FILE *out, const struct grant_request *request)
{
	struct node nodes[GRANT_NODES] = {
		{ "nvidiactl", NVIDIA_MAJOR, CONTROL_MINOR },
		{ "nvidia-uvm", look_up("/proc/devices", "nvidia-uvm"), 0 },
		{ "", NVIDIA_MAJOR, (int)request->gpu_minor },
	};
	char gpu_access[64], compute_access[64], dir[PATH_MAX];
	const char *ret = NULL;

	snprintf(nodes[2].name, sizeof(nodes[2].name), "nvidia%u", request->gpu_minor);
	snprintf(gpu_access, sizeof(gpu_access), "gpu%u/gi%u/access", request->gpu_minor,
		 request->instance_id);
	snprintf(compute_access, sizeof(compute_access), "gpu%u/gi%u/ci%u/access",
		 request->gpu_minor, request->instance_id, request->compute_id);
	if (!find_capability(&nodes[3], gpu_access) || !find_capability(&nodes[4], compute_access))
		return blame(MINORS, "the instance is not listed");
	snprintf(dir, sizeof(dir), "%s/dev/nvidia-caps", config.root);
	make_dirs(dir);
	for (int i = 0; i < GRANT_NODES && !ret; i++)
		ret = add_node(out, &nodes[i]);
	return ret;
}

static const char *grant_path(const char *instance, char path[PATH_MAX])
{
	snprintf(path, PATH_MAX, GRANT_DIR "/%s", instance);
	return path;
}

const char *grant_write(const struct grant_request *request)
{
	char path[PATH_MAX], *text;
	const char *ret;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	int error;

	if (!out)
		return strerror(errno);
	fprintf(out, "%u\n%" PRIu64 "\n", request->gpu_minor * MIG_MDEV_MAX_SLOTS + request->start,
		request->window_bytes);
	ret = add_nodes(out, request);
	fclose(out);
	if (!ret) {
		error = make_dirs(GRANT_DIR) ?:
			replace_text(grant_path(request->instance, path), text);
		ret = error ? blame(GRANT_DIR, strerror(-error)) : NULL;
	}
	free(text);
	return ret;
}

bool grant_read(const char *instance, struct grant *grant)
{
	char path[PATH_MAX], *rest = grant->text;

	if (read_text(grant_path(instance, path), grant->text, sizeof(grant->text)) ||
	    !parse_number(strsep(&rest, "\n"), GRANT_PLACES - 1, &grant->place) ||
	    !parse_number(strsep(&rest, "\n") ?: "", UINT64_MAX, &grant->window_bytes))
		return false;
	for (int i = 0; i < GRANT_NODES; i++)
		grant->nodes[i] = strsep(&rest, "\n");
	return grant->nodes[GRANT_NODES - 1];
}

int grant_hold(const char *instance, struct grant *grant)
{
	char path[PATH_MAX];
	int fd = open(grant_path(instance, path), O_RDONLY | O_CLOEXEC);

	/* In this order, either grant_erase() finds the lock, or we find no file. */
	if (fd < 0 || (!flock(fd, LOCK_SH | LOCK_NB) && grant_read(instance, grant)))
		return fd;
	close(fd);
	return -1;
}

void grant_release(int hold)
{
	/* A child that has just been forked may have the descriptor too. */
	flock(hold, LOCK_UN);
	close(hold);
}

void grant_erase(const char *instance)
{
	uint64_t deadline = monotonic_ms() + RELEASE_WAIT_MS;
	char path[PATH_MAX];
	int fd = open(grant_path(instance, path), O_RDONLY | O_CLOEXEC);

	unlink(path);
	if (fd < 0)
		return;
	while (flock(fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK && monotonic_ms() < deadline)
		usleep(2000);
	close(fd);
}
