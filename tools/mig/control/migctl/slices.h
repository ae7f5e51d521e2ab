/* SPDX-License-Identifier: MIT */
#pragma once

#include "kernel/kernel.h"

void print_slice_json(const struct mig_slice *slice);
