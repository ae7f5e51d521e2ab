// SPDX-License-Identifier: MIT
/* Loads NVIDIA's library, or the simulator's. */
#include <dlfcn.h>

#include "driver.h"
#include "lib/util.h"
#include "nvidia/result.h"

/* The first with cuFuncGetParamInfo. */
#define OLDEST_DRIVER 12040

struct driver driver;
unsigned int driver_epoch = 1;

static CUresult missing(void)
{
	return CUDA_ERROR_NOT_SUPPORTED;
}

#define LOOK_UP(symbol, since) driver.symbol = dlsym(library, #symbol) ?: (void *)missing;

CUresult driver_start(const char *path, int *version)
{
	void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
	int pageable = 0;
	CUresult ret;

	if (!library) {
		say("cannot load the CUDA driver: %s", dlerror());
		return CUDA_ERROR_SHARED_OBJECT_INIT_FAILED;
	}
	CUDA_FUNCTIONS(LOOK_UP)
	/* Before CUDA 12.8 there is only the older one, which takes the same arguments. */
	if (!dlsym(library, "cuEventElapsedTime_v2"))
		driver.cuEventElapsedTime_v2 = driver.cuEventElapsedTime;

	if (driver.cuDriverGetVersion(version) || *version < OLDEST_DRIVER) {
		say("%s is not a driver for CUDA 12.4 or later: upgrade NVIDIA's driver", path);
		return CUDA_ERROR_SYSTEM_DRIVER_MISMATCH;
	}
	ret = driver.cuInit(0);
	if (ret) {
		say("cuInit in %s failed with %s", path, result_name(ret));
		return ret;
	}
	driver.cuDeviceGetAttribute(&pageable, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS, 0);
	if (pageable)
		say("kernels can reach this worker's memory: load nvidia-uvm with %s",
		    "uvm_disable_hmm=1 and uvm_ats_mode=0");
	return CUDA_SUCCESS;
}

void driver_switch(CUcontext context)
{
	static __thread unsigned int known_epoch;
	static __thread CUcontext current;

	if (current == context && known_epoch == driver_epoch)
		return;
	driver.cuCtxSetCurrent(context);
	current = context;
	known_epoch = driver_epoch;
}
