// SPDX-License-Identifier: MIT
#include <err.h>
#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "files.h"
#include "machine.h"

const char *files_dir(void)
{
	return getenv("MIG_STANDIN") ?: "MIG_STANDIN is not set";
}

/* Takes @name, and returns its path after making its directory. */
static char *prepare(char *name)
{
	char *path = xasprintf("%s/%s", files_dir(), name), *copy = xasprintf("%s", path);

	errno = -make_dirs(dirname(copy));
	if (errno)
		err(EXIT_FAILURE, "%s", path);
	free(copy);
	free(name);
	return path;
}

static FILE *create(char *name)
{
	char *path = prepare(name);
	FILE *file = fopen(path, "we");

	if (!file)
		err(EXIT_FAILURE, "%s", path);
	free(path);
	return file;
}

static void add_node(char *name, mode_t mode, unsigned int major, unsigned int minor)
{
	char *path = prepare(name);

	if ((mknod(path, S_IFCHR, makedev(major, minor)) && errno != EEXIST) || chmod(path, mode))
		err(EXIT_FAILURE, "%s", path);
	free(path);
}

/* The node itself is left for NVIDIA's library, or for migd, to make. */
static void add_access(char *name, unsigned int minor, mode_t mode)
{
	FILE *file = create(name);

	fprintf(file, "DeviceFileMinor: %u\nDeviceFileMode: %u\nDeviceFileModify: 1\n",
		minor, mode);
	fclose(file);
}

void files_set_access(unsigned int gpu, unsigned int id, bool compute, bool exists)
{
	char *name = xasprintf("proc/nvidia/capabilities/gpu%u/mig/gi%u/%saccess", gpu, id,
			       compute ? "ci0/" : ""), *path;

	if (exists) {
		add_access(name, instance_cap(gpu, id) + compute, 0444);
		return;
	}
	path = prepare(name);
	unlink(path);
	rmdir(dirname(path));
	free(path);
}

static void add_gpu(unsigned int gpu, FILE *minors)
{
	FILE *file = create(xasprintf("proc/nvidia/gpus/0000:00:%02x.0/information",
				      gpu_slot(gpu)));
	uint8_t bytes[16];

	fprintf(file, "Model: \t\t NVIDIA A100-SXM4-40GB\nGPU UUID: \t GPU-%s\n",
		machine_uuid(gpu, -1, false, bytes));
	fprintf(file, "Bus Location: \t 0000:00:%02x.0\nDevice Minor: \t %u\nGPU Excluded:\t No\n",
		gpu_slot(gpu), gpu);
	fclose(file);
	add_node(xasprintf("dev/nvidia%u", gpu), 0666, NVIDIA_MAJOR, gpu);
	for (unsigned int id = 0; id < NR_INSTANCE_IDS; id++) {
		fprintf(minors, "gpu%u/gi%u/access %u\n", gpu, id, instance_cap(gpu, id));
		fprintf(minors, "gpu%u/gi%u/ci0/access %u\n", gpu, id, instance_cap(gpu, id) + 1);
	}
}

void files_create(void)
{
	FILE *file = create(xasprintf("proc/nvidia-caps/mig-minors"));

	fprintf(file, "config %u\nmonitor %u\n", CONFIG_CAP, MONITOR_CAP);
	for (unsigned int gpu = 0; gpu < machine->nr_gpus; gpu++)
		add_gpu(gpu, file);
	fclose(file);

	file = create(xasprintf("proc/nvidia/params"));
	fputs("ModifyDeviceFiles: 1\nDeviceFileUID: 0\nDeviceFileGID: 0\nDeviceFileMode: 438\n",
	      file);
	fclose(file);
	file = create(xasprintf("devices"));
	fputs("Character devices:\n", file);
	fprintf(file, "%u nvidia\n%u nvidiactl\n%u nvidia-uvm\n%u nvidia-caps\n",
		NVIDIA_MAJOR, NVIDIA_MAJOR, UVM_MAJOR, CAPS_MAJOR);
	fclose(file);

	add_access(xasprintf("proc/nvidia/capabilities/mig/config"), CONFIG_CAP, 0400);
	add_access(xasprintf("proc/nvidia/capabilities/mig/monitor"), MONITOR_CAP, 0444);
	add_node(xasprintf("dev/nvidiactl"), 0666, NVIDIA_MAJOR, CONTROL_MINOR);
	add_node(xasprintf("dev/nvidia-uvm"), 0666, UVM_MAJOR, 0);
	add_node(xasprintf("dev/nvidia-uvm-tools"), 0666, UVM_MAJOR, 1);
	add_node(xasprintf("dev/nvidia-caps/nvidia-cap%u", CONFIG_CAP), 0400, CAPS_MAJOR,
		 CONFIG_CAP);
}
