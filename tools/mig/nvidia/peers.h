/* SPDX-License-Identifier: MIT */
/* What a MIG instance says of its links. No other device can reach its memory. */
#pragma once

#include "cuda_api.h"

CUresult peer_enable(CUcontext peer, unsigned int flags);
CUresult peer_disable(CUcontext peer);
CUresult peer_attribute(int *value, CUdevice_P2PAttribute attribute, CUdevice from, CUdevice to);
CUresult peer_atomics(unsigned int *capabilities, const CUatomicOperation *operations,
		      unsigned int count, CUdevice from, CUdevice to);
CUresult host_atomics(unsigned int *capabilities, const CUatomicOperation *operations,
		      unsigned int count, CUdevice device);
