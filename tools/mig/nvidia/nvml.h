/* SPDX-License-Identifier: MIT */
#pragma once

#include <stddef.h>

#include "nvml_api.h"

#define NVML_POINTER(symbol, since)	typeof(symbol) *(symbol);
extern struct nvml {
	NVML_FUNCTIONS(NVML_POINTER)
} nvml;

/*
 * Loads and initialises the library, which opens every GPU in view (see view.h).
 * Returns NULL, or one line that says why not.
 */
const char *nvml_start(const char *library);
/* A GPU's PCI address, as sysfs writes it. */
nvmlReturn_t nvml_pci_address(nvmlDevice_t device, char *pci, size_t size);
