/* SPDX-License-Identifier: MIT */
/* What the library exports beyond cuda_api.h. */
#ifndef MIG_GUEST_SYMBOLS_H
#define MIG_GUEST_SYMBOLS_H

#include "nvidia/cuda_api.h"

#pragma GCC visibility push(default)
/* Tells this library from NVIDIA's. It is the newest protocol version that it speaks. */
extern const int mig_guest_library;

CUresult cuGetProcAddress(const char *name, void **function, int version, uint64_t flags);

#define MISSING(symbol, since) CUresult symbol(void);
#define OLDER(...)
#define PER_THREAD(...)
#include "symbols.def"
#undef MISSING
#undef OLDER
#undef PER_THREAD
#pragma GCC visibility pop

#endif
