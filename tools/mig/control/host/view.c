// SPDX-License-Identifier: MIT
#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "lib/util.h"
#include "view.h"

#define DRIVER_DIR	"/proc/driver/nvidia"
#define MINOR_LABEL	"Device Minor:"
#define MODIFY_LABEL	"ModifyDeviceFiles: "

struct choice {
	const char *only;
	const struct mig_gpu *known;
	int count;
};

static bool is_hidden(const struct choice *choice, const char *pci)
{
	for (int i = 0; i < choice->count; i++)
		if (!strcasecmp(choice->known[i].pci, pci))
			return choice->known[i].state == MIG_MDEV_GPU_STATE_DRAINED;
	return choice->only && strcasecmp(choice->only, pci) != 0;
}

/* Otherwise NVML would take a covered node for a wrong one, and try to replace it. */
static int forbid_node_changes(const char *root)
{
	char params[PATH_MAX], dir[PATH_MAX], copy[PATH_MAX], text[8192], *setting;
	int ret;

	snprintf(params, sizeof(params), "%s" DRIVER_DIR "/params", root);
	ret = read_text(params, text, sizeof(text) - 1);
	setting = ret ? NULL : strstr(text, MODIFY_LABEL);
	if (!setting)
		return ret;
	setting[strlen(MODIFY_LABEL)] = '0';
	memcpy(strchr(text, '\0'), "\n", 2);

	/* The copy needs a file system. One is mounted for a moment, and leaves no trace. */
	snprintf(dir, sizeof(dir), "%s" DRIVER_DIR "/gpus", root);
	snprintf(copy, sizeof(copy), "%s" DRIVER_DIR "/gpus/params", root);
	if (mount("tmpfs", dir, "tmpfs", 0, NULL))
		return -errno;
	ret = replace_text(copy, text);
	if (!ret && mount(copy, params, NULL, MS_BIND, NULL))
		ret = -errno;
	umount2(dir, MNT_DETACH);
	return ret;
}

static int enter_namespace(const char *root)
{
	static bool entered;

	if (entered)
		return 0;
	entered = true;
	if (unshare(CLONE_NEWNS) || mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL))
		return -errno;
	return forbid_node_changes(root);
}

static int need_node(const char *path, unsigned int minor)
{
	if (!access(path, F_OK) || !mknod(path, S_IFCHR | 0666, makedev(NVIDIA_MAJOR, minor)))
		return 0;
	return errno == EEXIST ? 0 : -errno;
}

static int cover(const char *node)
{
	struct stat st, null;

	if (stat(node, &st) || stat("/dev/null", &null))
		return -errno;
	if (S_ISCHR(st.st_mode) && st.st_rdev == null.st_rdev)
		return 0;
	if (mount("/dev/null", node, NULL, MS_BIND, NULL) ||
	    mount(NULL, node, NULL, MS_REMOUNT | MS_BIND | MS_NODEV, NULL))
		return -errno;
	return 0;
}

/* @dir is the GPU's in /proc. A node that is missing now could appear later, so it is made. */
static int show_or_hide(const char *root, const char *dir, bool hide)
{
	char path[PATH_MAX], text[2048], *line;
	unsigned int minor;
	int ret;

	snprintf(path, sizeof(path), "%s/information", dir);
	ret = read_text(path, text, sizeof(text));
	line = ret ? NULL : strstr(text, MINOR_LABEL);
	/* The GPU is coming or going. */
	if (!line || sscanf(line, MINOR_LABEL "%u", &minor) != 1)
		return 0;
	snprintf(path, sizeof(path), "%s/dev/nvidia%u", root, minor);
	return need_node(path, minor) ?: hide ? cover(path) : 0;
}

static const char *restrict_view(const char *root, const struct choice *choice)
{
	char path[PATH_MAX];
	glob_t gpus = {};
	bool any = false;
	int ret = 0;

	snprintf(path, sizeof(path), "%s" DRIVER_DIR "/gpus/*", root);
	glob(path, 0, NULL, &gpus);
	for (size_t i = 0; i < gpus.gl_pathc; i++)
		any |= is_hidden(choice, basename(gpus.gl_pathv[i]));
	snprintf(path, sizeof(path), "%s/dev/nvidiactl", root);
	if (any)
		ret = enter_namespace(root) ?: need_node(path, CONTROL_MINOR);
	for (size_t i = 0; any && !ret && i < gpus.gl_pathc; i++)
		ret = show_or_hide(root, gpus.gl_pathv[i],
				   is_hidden(choice, basename(gpus.gl_pathv[i])));
	globfree(&gpus);
	return ret ? xasprintf("cannot hide other GPUs from NVML in a mount namespace: %s",
			       strerror(-ret)) : NULL;
}

const char *view_only(const char *root, const char *pci)
{
	return restrict_view(root, &(struct choice){ .only = pci });
}

const char *view_without_drained(const char *root, const struct mig_gpu *gpus, int count)
{
	return restrict_view(root, &(struct choice){ .known = gpus, .count = count });
}
