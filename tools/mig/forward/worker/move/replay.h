/* SPDX-License-Identifier: MIT */
/* Writes the log out, and rebuilds the objects from one. */
#pragma once

#include "forward/worker/core/transfer.h"

/* The worker must be parked, and for a restore must have no objects. */
void log_transfer(struct transfer *transfer);
