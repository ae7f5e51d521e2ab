/* SPDX-License-Identifier: MIT */
#pragma once

#include "forward/worker/core/command.h"

/* Where a copy starts in an array. */
struct array_spot {
	CUarray array;
	size_t x, y, z;
};

/* Finds and holds the array at an address of PROTO_ARRAY. The driver checks the copy's extent. */
bool array_locate(struct command *command, uint64_t address, struct array_spot *spot);
