/* SPDX-License-Identifier: MIT */
#pragma once

#include "memory.h"

/* Describes the reference that a kernel names by @address. Returns its memory, or NULL. */
struct region *reference_find(CUcontext ctx, uint64_t address, bool is_surface,
			      struct ptx_image *image);
