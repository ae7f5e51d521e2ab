/* SPDX-License-Identifier: MIT */
#pragma once

#include "message.h"

/* How the program wants to wait for @request: a CU_CTX_SCHED_ flag. Takes the mirrors' lock. */
unsigned int scheduling_of(const struct request *request);
