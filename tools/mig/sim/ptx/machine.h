/* SPDX-License-Identifier: MIT */
/*
 * A running launch. The lanes of a warp keep in step where they can, which GCC's
 * OpenMP runtime relies on, and yet each makes progress when they cannot.
 */
#pragma once

#include <setjmp.h>

#include "lanes.h"

#define NR_BARRIERS	16
#define NR_RANGES	8
#define FRAME_ALIGN	64U

/* Where a thread is: at an instruction, and in a frame. */
struct place {
	const struct ptx_insn *insn;
	const struct ptx_routine *routine;
	uint32_t depth;
	/* Where the frame's registers and its local memory start. */
	uint32_t registers;
	uint32_t local;
};

/* Lanes that are at one place. */
struct group {
	struct place place;
	uint32_t lanes;
	/* In the instruction, for other threads. */
	bool waiting;
};

/* Its memory grows, and is kept from one block to the next. */
struct warp {
	/* Of its first thread in the block. */
	uint32_t first;
	uint32_t live;
	uint32_t carries;
	uint32_t nr_groups;
	struct group groups[WARP_SIZE];

	struct reg *registers;
	uint32_t nr_registers;
	/* For each depth, the call that each lane is in. */
	struct place (*calls)[WARP_SIZE];
	uint32_t max_depth;
	/* Each lane's @local_stride bytes, from the address local_start() on. */
	uint8_t *local;
	uint32_t local_stride;
	struct reg ids[3];
};

struct barrier {
	/* In threads, of which each warp counts as 32. */
	uint32_t arrived;
	uint32_t expected;
	/* A bit for each warp. */
	uint32_t waiting;
};

struct machine {
	struct ptx_launch *launch;
	const struct ptx_program *program;
	uint32_t block[3];
	struct warp *warps;
	uint32_t nr_warps;
	uint32_t nr_threads;
	uint32_t params_size;
	uint8_t *shared;
	uint32_t shared_size;
	uint32_t dynamic_base;
	struct barrier barriers[NR_BARRIERS];
	/* A bit for each that the kernel has used. */
	uint32_t used_barriers;
	uint32_t turns;

	/* What is being run. */
	struct warp *warp;
	struct place at;
	struct reg *regs;

	/* The global memory used lately. */
	struct ptx_range ranges[NR_RANGES];
	uint32_t next_range;
	/* The texture or surface used last. */
	struct ptx_image image;
	uint64_t image_handle;
	bool image_is_surface;

	jmp_buf abandon;
	CUresult error;
};

/* The kernel's parameters need no room in each lane, but what follows must stay aligned. */
static inline uint32_t local_start(const struct machine *m)
{
	return m->params_size & -FRAME_ALIGN;
}

static inline void go_to(struct machine *m, const struct place *place)
{
	m->at = *place;
	m->regs = m->warp->registers + place->registers;
}

INLINE uint64_t source(const struct machine *m, unsigned int n, unsigned int lane)
{
	return reg_get(&m->regs[m->at.insn->reg[n]], lane) + m->at.insn->imm[n];
}

INLINE void give(struct machine *m, unsigned int n, unsigned int lane, uint64_t value)
{
	reg_set(&m->regs[m->at.insn->dest[n]], lane, value);
}

/* Puts lanes that are in no group at @place, with any others that are there. */
void join(struct warp *warp, const struct place *place, uint32_t lanes, bool waiting);
/* Takes a group out of its warp, which reorders those after it. */
static inline struct group take_group(struct warp *warp, unsigned int index)
{
	struct group group = warp->groups[index];

	warp->groups[index] = warp->groups[--warp->nr_groups];
	return group;
}

/* Ends the launch, blaming @lane and the instruction that is being run. */
__noreturn __printf(4, 5) void fault(struct machine *m, unsigned int lane, CUresult error,
				     const char *fmt, ...);
