// SPDX-License-Identifier: GPL-2.0
/*
 * Times what a control plane and a hypervisor do to any mdev. Prints nanoseconds.
 *
 *	attach cycle TYPE-DIRECTORY UUID	create, then remove
 *	attach hold RAM-MIB UUID...		group open to reset, for each; then the
 *						KiB locked; then waits for its input to end
 */
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/vfio.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "lib/paths.h"
#include "lib/util.h"

static uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

static int must(int ret, const char *what)
{
	if (ret < 0)
		err(EXIT_FAILURE, "%s", what);
	return ret;
}

static void cycle(const char *type, const char *uuid)
{
	char *create = xasprintf("%s/create", type);
	char *remove = xasprintf(SLICE_DIR "/%s/remove", uuid);
	uint64_t start = now_ns();

	must(write_text(create, uuid), create);
	must(write_text(remove, "1"), remove);
	printf("%" PRIu64 "\n", now_ns() - start);
}

static void map_regions(int device)
{
	for (uint32_t index = 0; index <= VFIO_PCI_CONFIG_REGION_INDEX; index++) {
		struct vfio_region_info info = { .argsz = sizeof(info), .index = index };

		must(ioctl(device, VFIO_DEVICE_GET_REGION_INFO, &info), "region info");
		if (info.flags & VFIO_REGION_INFO_FLAG_MMAP &&
		    mmap(NULL, info.size, PROT_READ | PROT_WRITE, MAP_SHARED, device,
			 (off_t)info.offset) == MAP_FAILED)
			err(EXIT_FAILURE, "mmap");
	}
}

static uint64_t attach(const char *uuid, void *ram, uint64_t size)
{
	struct vfio_iommu_type1_dma_map dma = {
		.argsz = sizeof(dma), .flags = VFIO_DMA_MAP_FLAG_READ | VFIO_DMA_MAP_FLAG_WRITE,
		.vaddr = (uintptr_t)ram, .size = size,
	};
	struct vfio_device_info info = { .argsz = sizeof(info) };
	char path[PATH_MAX], target[PATH_MAX] = "";
	int container, group, device;
	uint64_t start;

	snprintf(path, sizeof(path), SLICE_DIR "/%s/iommu_group", uuid);
	must((int)readlink(path, target, sizeof(target) - 1), path);
	snprintf(path, sizeof(path), "/dev/vfio/%.32s", basename(target));
	container = must(open("/dev/vfio/vfio", O_RDWR), "/dev/vfio/vfio");

	start = now_ns();
	group = must(open(path, O_RDWR), path);
	must(ioctl(group, VFIO_GROUP_SET_CONTAINER, &container), "set container");
	must(ioctl(container, VFIO_SET_IOMMU, VFIO_TYPE1v2_IOMMU), "set IOMMU");
	must(ioctl(container, VFIO_IOMMU_MAP_DMA, &dma), "map RAM");
	device = must(ioctl(group, VFIO_GROUP_GET_DEVICE_FD, uuid), uuid);
	must(ioctl(device, VFIO_DEVICE_GET_INFO, &info), "device info");
	map_regions(device);
	must(ioctl(device, VFIO_DEVICE_RESET), "reset");
	return now_ns() - start;
}

static unsigned long status_kib(const char *field)
{
	char text[4096];

	must(read_text("/proc/self/status", text, sizeof(text)), "/proc/self/status");
	return strtoul(strstr(text, field) + strlen(field), NULL, 10);
}

static void hold(uint64_t size, char **uuids)
{
	void *ram = mmap(NULL, size, PROT_READ | PROT_WRITE,
			 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (ram == MAP_FAILED)
		err(EXIT_FAILURE, "mmap");
	for (; *uuids; uuids++)
		printf("%" PRIu64 " ", attach(*uuids, ram, size));
	printf("%lu\n", status_kib("VmLck:") + status_kib("VmPin:"));
	fflush(stdout);
	while (getchar() != EOF)
		;
}

int main(int argc, char **argv)
{
	if (argc == 4 && !strcmp(argv[1], "cycle"))
		cycle(argv[2], argv[3]);
	else if (argc > 3 && !strcmp(argv[1], "hold"))
		hold(number_option("RAM-MIB", argv[2], 1, UINT32_MAX) << 20, argv + 3);
	else
		errx(EXIT_USAGE, "usage: attach cycle TYPE-DIRECTORY UUID | hold RAM-MIB UUID...");
	return EXIT_SUCCESS;
}
