/* SPDX-License-Identifier: MIT */
/*
 * Only the host's library knows which arguments it accepts. So the first call of each shape waits
 * for its status, and later ones do not.
 */
#pragma once

#include "context.h"

/*
 * Runs a call that puts work into a stream, and waits for the worker only if it must. @plan is the
 * id of an object that is part of the shape, or 0.
 */
uint32_t run_work(struct request *request, uint64_t plan);
