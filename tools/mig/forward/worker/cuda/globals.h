/* SPDX-License-Identifier: MIT */
/*
 * The variables of modules and libraries. The transfer of each of those finds its variables, and
 * notes any that have moved. So it comes before that of any contents.
 */
#pragma once

#include "forward/worker/core/transfer.h"

/* The contents of all that have been found. It forgets them. */
void globals_transfer(struct transfer *transfer);
