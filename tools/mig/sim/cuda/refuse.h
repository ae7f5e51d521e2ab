/* SPDX-License-Identifier: MIT */
#ifndef MIG_CUDA_REFUSE_H
#define MIG_CUDA_REFUSE_H

#include "operation.h"

/* Frees @op and returns an error if MIG_SIM_REFUSE picks it. */
CUresult refuse_on_request(struct operation *op);

#endif
