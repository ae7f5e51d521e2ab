/* SPDX-License-Identifier: MIT */
#ifndef MIGCTL_SLICES_H
#define MIGCTL_SLICES_H

#include "kernel/kernel.h"

void print_slice_json(const struct mig_slice *slice);

#endif
