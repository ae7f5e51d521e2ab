/* SPDX-License-Identifier: MIT */
#pragma once

#include "forward/worker/core/transfer.h"

/* Where the next reservation is asked to start. */
void reservations_transfer(struct transfer *transfer);
