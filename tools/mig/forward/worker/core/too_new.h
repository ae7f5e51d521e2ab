/* SPDX-License-Identifier: MIT */
#ifndef MIG_WORKER_TOO_NEW_H
#define MIG_WORKER_TOO_NEW_H

#include "cuda_api.h"

/* Both tell the guest's user why. */
bool image_is_too_new(const void *image, size_t size);
void explain_if_too_new(CUresult result);

#endif
