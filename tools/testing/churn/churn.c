// SPDX-License-Identifier: GPL-2.0
/*
 * Makes leases by opening and closing a slice's VFIO device, and prints how
 * many nanoseconds that took.
 */
#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/vfio.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#include "lib/util.h"

static int open_group(const char *slice)
{
	int container = open("/dev/vfio/vfio", O_RDWR), group;
	char path[PATH_MAX], target[PATH_MAX] = "";

	snprintf(path, sizeof(path), "/sys/bus/mdev/devices/%s/iommu_group", slice);
	if (readlink(path, target, sizeof(target) - 1) < 0)
		err(EXIT_FAILURE, "%s", path);
	snprintf(path, sizeof(path), "/dev/vfio/%.32s", basename(target));
	group = open(path, O_RDWR);
	if (container < 0 || group < 0 || ioctl(group, VFIO_GROUP_SET_CONTAINER, &container) ||
	    ioctl(container, VFIO_SET_IOMMU, VFIO_TYPE1v2_IOMMU))
		err(EXIT_FAILURE, "%s", path);
	return group;
}

static uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

int main(int argc, char **argv)
{
	uint64_t count, hold_us, start_ns;
	int group;

	if (argc != 4)
		errx(EXIT_USAGE, "usage: churn SLICE LEASES MICROSECONDS-EACH");
	count = number_option("LEASES", argv[2], 1, UINT32_MAX);
	hold_us = number_option("MICROSECONDS-EACH", argv[3], 0, 999999);
	group = open_group(argv[1]);

	start_ns = now_ns();
	while (count--) {
		int device = ioctl(group, VFIO_GROUP_GET_DEVICE_FD, argv[1]);

		if (device < 0)
			err(EXIT_FAILURE, "cannot open %s", argv[1]);
		if (hold_us)
			usleep(hold_us);
		close(device);
	}
	printf("%llu\n", (unsigned long long)(now_ns() - start_ns));
	return EXIT_SUCCESS;
}
