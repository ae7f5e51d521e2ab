/* SPDX-License-Identifier: MIT */
#pragma once

#include "transfer.h"

/* From now on, what goes to stdout and stderr is kept for the guest. */
void output_capture(void);
void output_transfer(struct transfer *transfer);
