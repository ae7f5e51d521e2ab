/* SPDX-License-Identifier: GPL-2.0 */
/* What libFuzzer calls. */
#pragma once

#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* For fuzz-state, the linker gives these names to the bounds of libFuzzer's counters. */
extern char counters[], counters_end[];
