// SPDX-License-Identifier: MIT
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cordon.h"
#include "lib/paths.h"
#include "lib/util.h"

#define TEXT_SIZE	(MIG_MDEV_TEXT_SIZE + 16)

static const char *path_of(const struct mig_gpu *gpu, char path[PATH_MAX])
{
	snprintf(path, PATH_MAX, CORDON_DIR "/%s", gpu->uuid);
	return path;
}

int cordon_load(struct mig_gpu *gpu)
{
	char path[PATH_MAX], text[TEXT_SIZE], *rest = text;
	int ret = read_text(path_of(gpu, path), text, sizeof(text));

	if (ret == -ENOENT)
		gpu->state = MIG_MDEV_GPU_STATE_ACTIVE;
	else if (!strcmp(strsep(&rest, "\n"), "draining"))
		gpu->state = MIG_MDEV_GPU_STATE_DRAINING;
	else
		gpu->state = MIG_MDEV_GPU_STATE_CORDONED;
	copy_string(gpu->reason, strsep(&rest, "\n") ?: "", sizeof(gpu->reason));
	return ret == -ENOENT ? 0 : ret;
}

int cordon_store(const struct mig_gpu *gpu)
{
	bool draining = gpu->state >= MIG_MDEV_GPU_STATE_DRAINING;
	char path[PATH_MAX], text[TEXT_SIZE];
	struct mig_gpu stored = *gpu;

	path_of(gpu, path);
	if (gpu->state == MIG_MDEV_GPU_STATE_ACTIVE)
		return !unlink(path) || errno == ENOENT ? 0 : -errno;
	if (!cordon_load(&stored) && !strcmp(stored.reason, gpu->reason) &&
	    stored.state == (draining ? MIG_MDEV_GPU_STATE_DRAINING : gpu->state))
		return 0;
	snprintf(text, sizeof(text), "%s\n%s\n", draining ? "draining" : "cordoned", gpu->reason);
	return make_dirs(CORDON_DIR) ?: replace_text(path, text);
}
