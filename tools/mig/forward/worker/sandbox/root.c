// SPDX-License-Identifier: MIT
/*
 * The worker's root directory. Everything is picked up while the host's root is
 * in place and put down after it has gone, so no path can lead a write outside.
 */
#include <fcntl.h>
#include <fnmatch.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "lib/scratch.h"
#include "steps.h"

#define LOADER_CACHE	"/etc/ld.so.cache"
#define NVIDIA_PROC	"/proc/driver/nvidia"
#define TEXT_SIZE	8192

struct entry {
	char *path;
	/* One of: a detached mount, a file's text, a character device. */
	int mount;
	char *text;
	dev_t device;
	bool directory;
};

struct root {
	struct entry *entries;
	size_t count;
	/* The lease's shared directory as a detached mount, or -1. */
	int shm;
	bool failed;
};

/* NVIDIA's library loads its compilers by name, some of them with the driver's version. */
static const char *const library_patterns[] = {
	"libcuda.so*", "libnvidia-ptxjitcompiler.so*", "libnvidia-nvvm*.so*",
	"libnvidia-gpucomp.so*", "libnvidia-tileiras.so*", "libc.so.*", "libm.so.*", "libdl.so.*",
	"librt.so.*", "libpthread.so.*", "libgcc_s.so.*", "libstdc++.so.*", "libnuma.so.*",
	"libz.so.*",
};

/* Shown where the host has them. */
static const char *const host_paths[] = {
	LOADER_CACHE, "/dev/null", "/dev/zero", "/dev/urandom",
	"/proc/cpuinfo", "/proc/devices", "/proc/meminfo", "/proc/sys/vm/mmap_min_addr",
	"/proc/driver/nvidia/version", "/proc/driver/nvidia/registry",
	"/sys/devices/system/cpu/online", "/sys/devices/system/cpu/possible",
	"/sys/devices/system/memory/block_size_bytes", "/sys/devices/system/node",
	"/sys/module/nvidia/initstate", "/sys/module/nvidia_uvm/initstate",
};

static struct entry *add(struct root *root, const char *path)
{
	root->entries = xreallocarray(root->entries, root->count + 1, sizeof(*root->entries));
	root->entries[root->count] = (struct entry){ .path = xasprintf("%s", path), .mount = -1 };
	return &root->entries[root->count++];
}

static void fail(struct root *root, const char *path)
{
	if (!root->failed)
		sandbox_error("use", path);
	root->failed = true;
}

/* glibc wraps these calls only from 2.36, and the hardware bundle must run on 2.34. */
static int pick_up(const char *path, unsigned int attributes)
{
	struct mount_attr attr = { .attr_set = MOUNT_ATTR_NOSUID | attributes };
	int fd = (int)syscall(SYS_open_tree, AT_FDCWD, path, OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC);

	if (fd < 0 || !syscall(SYS_mount_setattr, fd, "", AT_EMPTY_PATH, &attr, sizeof(attr)))
		return fd;
	close(fd);
	return -1;
}

static int put_down(int fd, const char *path)
{
	return (int)syscall(SYS_move_mount, fd, "", AT_FDCWD, path, MOVE_MOUNT_F_EMPTY_PATH);
}

static void add_mount(struct root *root, const char *path, bool writable)
{
	struct entry *entry = add(root, path);
	struct stat st;

	entry->mount = pick_up(path, writable ? 0 : MOUNT_ATTR_RDONLY);
	if (entry->mount < 0 || fstat(entry->mount, &st))
		fail(root, path);
	else
		entry->directory = S_ISDIR(st.st_mode);
}

static void add_if_present(struct root *root, const char *path)
{
	if (!access(path, F_OK))
		add_mount(root, path, false);
}

static void add_if_library(struct root *root, const char *path)
{
	for (size_t i = 0; i < ARRAY_SIZE(library_patterns); i++)
		if (!fnmatch(library_patterns[i], basename(path), 0))
			add_if_present(root, path);
}

static void add_libraries_in(struct root *root, const char *dir, size_t length)
{
	char *pattern = xasprintf("%.*s/lib*.so*", (int)length, dir);
	glob_t found = {};

	if (length && !glob(pattern, GLOB_NOSORT, NULL, &found))
		for (size_t i = 0; i < found.gl_pathc; i++)
			add_if_library(root, found.gl_pathv[i]);
	globfree(&found);
	free(pattern);
}

static void add_libraries(struct root *root, const char *library)
{
	const char *slash = strrchr(library, '/'), *dirs = getenv("LD_LIBRARY_PATH");
	FILE *cache = fopen(LOADER_CACHE, "re");
	char *string = NULL;
	size_t size;

	if (slash) {
		add_mount(root, library, false);
		add_libraries_in(root, library, slash - library);
	}
	while (dirs && *dirs) {
		size = strcspn(dirs, ":");
		add_libraries_in(root, dirs, size);
		dirs += size + !!dirs[size];
	}
	if (!cache)
		return;
	/* Every version of the cache ends in a table of whole paths. */
	while (getdelim(&string, &size, '\0', cache) > 0)
		if (string[0] == '/')
			add_if_library(root, string);
	free(string);
	fclose(cache);
}

/*
 * Copies one of the driver's files with @setting turned off, so that the library
 * takes the device nodes as they are and does not run nvidia-modprobe to mend them.
 */
static void add_settings(struct root *root, const char *path, char *text, const char *setting)
{
	char *found = strstr(text, setting);

	if (found)
		found[strlen(setting) - 1] = '0';
	add(root, path)->text = xasprintf("%s\n", text);
}

/* Finds the driver's file that has @label and then @minor, and reads it. Free the result. */
static char *find_by_minor(const char *pattern, const char *label, unsigned int minor,
			   char text[TEXT_SIZE])
{
	glob_t found = {};
	char *path = NULL;

	glob(pattern, GLOB_BRACE, NULL, &found);
	for (size_t i = 0; !path && i < found.gl_pathc; i++) {
		char *at;

		at = read_text(found.gl_pathv[i], text, TEXT_SIZE) ? NULL : strstr(text, label);
		if (at && strtoul(at + strlen(label), NULL, 10) == minor)
			path = xasprintf("%s", found.gl_pathv[i]);
	}
	globfree(&found);
	return path;
}

/* The access file of a GPU or compute instance tells the library which node to open. */
static void add_access_file(struct root *root, unsigned int minor)
{
	char text[TEXT_SIZE];
	char *path = find_by_minor(NVIDIA_PROC "/capabilities/gpu*/mig/gi*/{,ci*/}access",
				   "DeviceFileMinor:", minor, text);

	if (path)
		add_settings(root, path, text, "DeviceFileModify: 1");
	free(path);
}

static void add_gpu_directory(struct root *root, unsigned int minor)
{
	char text[TEXT_SIZE];
	char *path = find_by_minor(NVIDIA_PROC "/gpus/*/information", "Device Minor:", minor, text);

	if (path) {
		*strrchr(path, '/') = '\0';
		add_mount(root, path, false);
	}
	free(path);
}

static void add_device(struct root *root, const char *path)
{
	struct stat st;

	if (stat(path, &st)) {
		fail(root, path);
	} else if (S_ISREG(st.st_mode)) {
		add_mount(root, path, false);
	} else if (S_ISCHR(st.st_mode)) {
		/* A node of its own, so that the host's may be closed to all but root. */
		add(root, path)->device = st.st_rdev;
		if (!fnmatch("nvidia-cap[0-9]*", basename(path), 0))
			add_access_file(root, minor(st.st_rdev));
		else if (!fnmatch("nvidia[0-9]*", basename(path), 0))
			add_gpu_directory(root, minor(st.st_rdev));
	} else {
		errno = ENODEV;
		fail(root, path);
	}
}

static void collect(struct root *root, const struct sandbox *sandbox)
{
	char params[TEXT_SIZE];

	if (sandbox->shm)
		root->shm = pick_up(sandbox->shm, MOUNT_ATTR_NODEV | MOUNT_ATTR_NOEXEC);
	if (sandbox->keeper)
		add_if_present(root, sandbox->keeper);
	add_libraries(root, sandbox->library);
	for (char *const *file = sandbox->files; file && *file; file++)
		add_if_present(root, *file);
	for (unsigned int i = 0; i < sandbox->nr_devices; i++)
		add_device(root, sandbox->devices[i]);
	for (size_t i = 0; i < ARRAY_SIZE(host_paths); i++)
		add_if_present(root, host_paths[i]);
	if (!read_text(NVIDIA_PROC "/params", params, sizeof(params)))
		add_settings(root, NVIDIA_PROC "/params", params, "ModifyDeviceFiles: 1");
	/* The library names its threads by writing here. */
	add_mount(root, "/proc/self", true);
}

static int make_parents(char *path)
{
	for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
		int ret;

		*slash = '\0';
		ret = mkdir(path, 0755);
		*slash = '/';
		if (ret && errno != EEXIST)
			return -1;
	}
	return 0;
}

static int place(struct entry *entry)
{
	const char *path = entry->path;

	/* A library can be found by more than one route. */
	if (!access(path, F_OK))
		return 0;
	if (make_parents(entry->path))
		return -1;
	if (entry->device)
		return mknod(path, S_IFCHR | 0666, entry->device);
	if (entry->directory ? mkdir(path, 0755) : mknod(path, S_IFREG | 0644, 0))
		return -1;
	if (entry->text) {
		errno = -write_text(path, entry->text);
		return errno ? -1 : 0;
	}
	return put_down(entry->mount, path);
}

static int enter_empty_root(void)
{
	/* Any directory would do, and this one is sure to exist. */
	if (mount("mig-worker", "/proc", "tmpfs", MS_NOSUID | MS_NOEXEC, "mode=755") ||
	    chdir("/proc"))
		return -1;
	if (!syscall(SYS_pivot_root, ".", "."))
		return umount2(".", MNT_DETACH) ?: chdir("/");
	/* An initramfs cannot be pivoted away from, only covered. */
	if (errno != EINVAL || mount(".", "/", NULL, MS_MOVE, NULL))
		return -1;
	return chroot(".") ?: chdir("/");
}

static int add_scratch(const char *path, int shared)
{
	return mkdir(path, 0755) ?: shared < 0 ? scratch_mount(path) : put_down(shared, path);
}

static int build(struct root *root)
{
	if (enter_empty_root())
		return sandbox_error("enter", "a new root directory");
	/* First, because a library or a stand-in node may lie below one of them. */
	if (mkdir("/dev", 0755) || add_scratch(SANDBOX_SHM, root->shm) || add_scratch("/tmp", -1))
		return sandbox_error("mount", "scratch space");
	for (size_t i = 0; i < root->count; i++)
		if (place(&root->entries[i]))
			return sandbox_error("mount", root->entries[i].path);
	if (mount(NULL, "/", NULL, MS_REMOUNT | MS_BIND | MS_RDONLY | MS_NOSUID | MS_NOEXEC, NULL))
		return sandbox_error("seal", "the new root directory");
	return 0;
}

int sandbox_change_root(const struct sandbox *sandbox)
{
	struct root root = { .shm = -1 };
	int ret;

	if (mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL))
		return sandbox_error("detach", "the host's mounts");
	umask(0);
	collect(&root, sandbox);
	ret = root.failed ? -1 : build(&root);
	umask(077);

	for (size_t i = 0; i < root.count; i++) {
		if (root.entries[i].mount >= 0)
			close(root.entries[i].mount);
		free(root.entries[i].path);
		free(root.entries[i].text);
	}
	if (root.shm >= 0)
		close(root.shm);
	free(root.entries);
	return ret;
}
