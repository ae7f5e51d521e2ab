/* SPDX-License-Identifier: MIT */
#pragma once

#include "hooks.h"

/* As run_work(), but a routine that only gives a size is asked once. */
cudnnStatus_t run_routine(struct request *request);
