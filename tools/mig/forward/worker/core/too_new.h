/* SPDX-License-Identifier: MIT */
#pragma once

#include "cuda_api.h"

/* Both tell the guest's user why. */
bool image_is_too_new(const void *image, size_t size);
void explain_if_too_new(CUresult result);
