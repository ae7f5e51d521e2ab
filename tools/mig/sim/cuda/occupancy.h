/* SPDX-License-Identifier: MIT */
#pragma once

#include "cuda_api.h"

int blocks_per_sm(CUfunction function, int block_size, size_t dynamic_size);
