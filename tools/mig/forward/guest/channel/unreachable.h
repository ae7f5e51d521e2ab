/* SPDX-License-Identifier: MIT */
/*
 * Memory that is pinned in name only. A pointer to it can reach a kernel in any word of any
 * parameter or buffer, and may never be used there, so nothing is said until a kernel faults.
 */
#pragma once

#include "lib/util.h"

/* Counts the bytes that were allocated past the slice's room, or else registered. */
void unreachable_count(bool registered, int64_t bytes);
/* Says once that such memory may be why a kernel has used a bad address, if there is any. */
void unreachable_explain(void);
/* Says once why an allocation that kernels are to use has failed. */
void unreachable_refuse(size_t size, const char *why);
