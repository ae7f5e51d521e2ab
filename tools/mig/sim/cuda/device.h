/* SPDX-License-Identifier: MIT */
#pragma once

#include "cuda_api.h"

#define DEFAULT_SHARED	49152

int device_attribute(CUdevice_attribute attribute);
