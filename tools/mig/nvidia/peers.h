/* SPDX-License-Identifier: MIT */
/* What a MIG instance says of its links. No other device can reach its memory. */
#pragma once

#include "public_calls.h"

CUresult peer_enable(const struct public_calls *api, CUcontext peer, unsigned int flags);
CUresult peer_disable(const struct public_calls *api, CUcontext peer);
CUresult peer_attribute(const struct public_calls *api, int *value, CUdevice_P2PAttribute attribute,
			CUdevice from, CUdevice to);
CUresult peer_atomics(const struct public_calls *api, unsigned int *capabilities,
		      const CUatomicOperation *operations, unsigned int count, CUdevice from,
		      CUdevice to);
CUresult host_atomics(const struct public_calls *api, unsigned int *capabilities,
		      const CUatomicOperation *operations, unsigned int count, CUdevice device);
