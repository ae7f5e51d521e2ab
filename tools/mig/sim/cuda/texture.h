/* SPDX-License-Identifier: MIT */
#pragma once

#include "memory.h"

/* Describes the texture or surface object that a kernel names. Returns its memory, or NULL. */
struct region *texture_find(CUcontext ctx, uint64_t handle, bool is_surface,
			    struct ptx_image *image);
/* The same, for a texture that has no object. */
struct region *texture_look(const CUDA_RESOURCE_DESC *resource, const CUDA_TEXTURE_DESC *sampling,
			    struct ptx_image *image);
