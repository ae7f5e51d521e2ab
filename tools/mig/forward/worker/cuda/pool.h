/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdint.h>

/* A graph will allocate this range when it is launched. */
void graph_memory_add(uint64_t address, uint64_t size);
