// SPDX-License-Identifier: MIT
/* Code that is newer than the host's driver, which a tenant cannot see and did not choose. */
#include <stdatomic.h>
#include <stdio.h>

#include "driver.h"
#include "forward/wire/image.h"
#include "too_new.h"

/* The newest driver whose cubins are known here. A later one is left to judge for itself. */
#define NEWEST_KNOWN	13020
#define BLACKWELL	100

/* The standard error stream is the guest's. A program that tries image after image hears once. */
static void explain(const char *what)
{
	static atomic_flag said = ATOMIC_FLAG_INIT;
	int version = 0;

	driver.cuDriverGetVersion(&version);
	if (!atomic_flag_test_and_set(&said))
		fprintf(stderr, "libcuda (mig-mdev): this program's %s is newer than the host's "
			"driver: build it with CUDA %d.%d or older\n",
			what, version / 1000, version % 1000 / 10);
}

/* Format 8 came with CUDA 12.8 for Blackwell, and with CUDA 13 for the older GPUs. */
static int oldest_driver_for(unsigned int abi, unsigned int gpu)
{
	if (abi == 8)
		return gpu >= BLACKWELL ? 12080 : 13000;
	return abi < 8 ? 0 : NEWEST_KNOWN + 1;
}

/* Driver 550 crashes on a cubin of a later format, so it must never see one. */
bool image_is_too_new(const void *image, size_t size)
{
	int version = 0, major = 0, minor = 0;
	unsigned int gpu;

	driver.cuDriverGetVersion(&version);
	driver.cuDeviceComputeCapability(&major, &minor, 0);
	gpu = 10 * major + minor;
	if (version >= oldest_driver_for(image_abi(image, size, gpu), gpu))
		return false;
	explain("machine code");
	return true;
}

void explain_if_too_new(CUresult result)
{
	if (result == CUDA_ERROR_UNSUPPORTED_PTX_VERSION)
		explain("PTX");
}
