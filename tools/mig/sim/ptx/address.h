/* SPDX-License-Identifier: MIT */
/* Finds the bytes that a thread addresses. These are inline because every load uses them. */
#pragma once

#include "machine.h"

static inline const struct ptx_range *find_range(struct machine *m, uint64_t address)
{
	struct ptx_range *range;

	for (range = m->ranges; range < m->ranges + NR_RANGES; range++)
		if (address - range->address < range->size)
			return range;
	range = &m->ranges[m->next_range++ % NR_RANGES];
	return m->launch->find(m->launch, address, range) ? range : NULL;
}

static inline void *locate(struct machine *m, struct thread *t, enum ptx_space space,
			   uint64_t address, unsigned int size, bool write)
{
	static const char *const names[] = { "", "global", "shared", "local" };
	const struct ptx_range *range;
	uint64_t offset = (uint32_t)address;

	if (space == SPACE_GENERIC) {
		space = SPACE_GLOBAL;
		if (address - offset == SHARED_WINDOW)
			space = SPACE_SHARED;
		else if (address - offset == LOCAL_WINDOW)
			space = SPACE_LOCAL;
	}
	if (space == SPACE_SHARED && offset + size <= m->shared_size)
		return m->shared + offset;
	if (space == SPACE_LOCAL && offset + size <= t->local_size)
		return (uint8_t *)t->local.data + offset;
	if (space == SPACE_GLOBAL) {
		range = find_range(m, address);
		if (range && address - range->address + size <= range->size &&
		    !(write && range->read_only))
			return range->data + (address - range->address);
		offset = address;
	}
	fault(m, t, CUDA_ERROR_ILLEGAL_ADDRESS, "cannot %s %u bytes of %s memory at %#llx",
	      write ? "write" : "read", size, names[space], (unsigned long long)offset);
}

static inline void *access_at(struct machine *m, struct thread *t, uint64_t address,
			      unsigned int size, unsigned int align, bool write)
{
	if (address & (align - 1))
		fault(m, t, CUDA_ERROR_MISALIGNED_ADDRESS, "%#llx is not a multiple of %u",
		      (unsigned long long)address, align);
	return locate(m, t, t->insn->space, address, size, write);
}

/* The byte at a generic address. */
static inline uint8_t thread_read_byte(struct machine *m, struct thread *t, uint64_t address)
{
	return *(uint8_t *)locate(m, t, SPACE_GENERIC, address, 1, false);
}
