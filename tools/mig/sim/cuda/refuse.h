/* SPDX-License-Identifier: MIT */
#pragma once

#include "operation.h"

/* Frees @op and returns an error if MIG_SIM_REFUSE picks it. */
CUresult refuse_on_request(struct operation *op);
