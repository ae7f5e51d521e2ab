/* SPDX-License-Identifier: MIT */
#ifndef MIG_CUDA_DEVICE_H
#define MIG_CUDA_DEVICE_H

#include "cuda_api.h"

#define DEFAULT_SHARED	49152

int device_attribute(CUdevice_attribute attribute);

#endif
