// SPDX-License-Identifier: MIT
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#include "nvml.h"
#include "lib/util.h"

struct nvml nvml;

const char *nvml_start(const char *library)
{
#define NVML_SYMBOL(symbol, since)	{ #symbol, (void **)&nvml.symbol },
	static const struct {
		const char *name;
		void **pointer;
	} symbols[] = { NVML_FUNCTIONS(NVML_SYMBOL) };
	void *handle = dlopen(library, RTLD_NOW);
	nvmlReturn_t ret;

	if (!handle)
		return xasprintf("%s; install NVIDIA's driver, or name its NVML with --nvml",
				 dlerror());
	for (size_t i = 0; i < ARRAY_SIZE(symbols); i++) {
		*symbols[i].pointer = dlsym(handle, symbols[i].name);
		if (!*symbols[i].pointer)
			return xasprintf("%s is too old: it lacks %s; update NVIDIA's driver",
					 library, symbols[i].name);
	}
	/* With NVML_INIT_FLAG_NO_ATTACH it would count no GPU, then or later. */
	ret = nvml.nvmlInitWithFlags(0);
	return ret ? xasprintf("NVML does not start: %s", nvml.nvmlErrorString(ret)) : NULL;
}

nvmlReturn_t nvml_pci_address(nvmlDevice_t device, char *pci, size_t size)
{
	nvmlPciInfo_t info;
	nvmlReturn_t ret = nvml.nvmlDeviceGetPciInfo_v3(device, &info);

	if (!ret)
		snprintf(pci, size, "%04x:%02x:%02x%.2s", info.domain, info.bus, info.device,
			 strrchr(info.busId, '.') ?: ".0");
	return ret;
}
