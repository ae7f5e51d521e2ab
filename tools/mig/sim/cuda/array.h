/* SPDX-License-Identifier: MIT */
#pragma once

#include "memory.h"

/* Its rows lie side by side in a region, whose address the program never learns. */
struct CUarray_st {
	struct object object;
	CUDA_ARRAY3D_DESCRIPTOR shape;
	struct region *bytes;
	size_t pitch, rows, layers;
};

/* Its levels are its children. */
struct CUmipmappedArray_st {
	struct object object;
};

/* Whether an element can have this format and this many channels. */
bool format_is_known(CUarray_format format, unsigned int channels);
