/* SPDX-License-Identifier: MIT */
/* All of a worker that has greeted its guest, but for the window and the extents. */
#pragma once

#include "forward/worker/core/transfer.h"

/* Fails @verdict if the worker, which is parked, has something that no restore can bring back. */
void state_check(struct transfer *verdict);
/* It needs the role. The order of its parts is a stored format. */
void state_transfer(struct transfer *transfer);
