/* SPDX-License-Identifier: MIT */
#ifndef MIG_CUDA_STAGING_H
#define MIG_CUDA_STAGING_H

#include "cuda_calls.h"

/* In these two, one end of @copy is guest memory. The second uses an open fence, and lifts it. */
CUresult copy_staged(const struct proto_copy *copy, CUstream stream);
CUresult copy_fenced(const struct proto_copy *copy, uint64_t fence);
uint64_t fence_cookie(void);
/* Both ends are pointers. */
void copy_in_guest(const struct proto_copy *copy);

#endif
