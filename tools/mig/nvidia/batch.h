/* SPDX-License-Identifier: MIT */
/* Batches of copies and of advice, made of the public calls for one. @failed may be NULL. */
#pragma once

#include "public_calls.h"

CUresult batch_copy(const struct public_calls *api, CUdeviceptr *dsts, CUdeviceptr *srcs,
		    size_t *sizes, size_t count, CUmemcpyAttributes *attributes, size_t *starts,
		    size_t nr_attributes, size_t *failed, CUstream stream);
CUresult batch_copy_3d(const struct public_calls *api, size_t count, CUDA_MEMCPY3D_BATCH_OP *ops,
		       size_t *failed, unsigned long long flags, CUstream stream);
CUresult batch_prefetch(const struct public_calls *api, CUdeviceptr *addresses, size_t *sizes,
			size_t count, CUmemLocation *locations, size_t *starts, size_t nr_locations,
			unsigned long long flags, CUstream stream);
CUresult batch_discard(const struct public_calls *api, CUdeviceptr *addresses, size_t *sizes,
		       size_t count, unsigned long long flags, CUstream stream);
