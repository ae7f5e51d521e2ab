/* SPDX-License-Identifier: MIT */
#pragma once

#include <sys/mman.h>

#include "lib/util.h"

/* Keeps a range of addresses from the rest of the process. Fails if any of it is in use. */
static inline bool addresses_reserve(uint64_t address, uint64_t size)
{
	void *got = mmap((void *)address, size, PROT_NONE,
			 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (got != MAP_FAILED && (uintptr_t)got != address)
		munmap(got, size);
	return (uintptr_t)got == address;
}
