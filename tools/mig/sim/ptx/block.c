// SPDX-License-Identifier: MIT
/* Runs a grid, block by block, giving each warp a turn in order. */
#include <stdlib.h>
#include <string.h>

#include "call.h"
#include "warp.h"

#define TURNS_PER_POLL	256

#define for_each_group(g, warp) \
	for (struct group *g = (warp)->groups; g < (warp)->groups + (warp)->nr_groups; g++)

/* Gives the threads of @warps, which wait in a bar.red, its result. */
static void reduce(struct machine *m, uint32_t warps)
{
	uint32_t count = 0, ayes = 0;

	for_each_bit(warp, warps) {
		m->warp = &m->warps[warp];
		for_each_group(g, m->warp) {
			go_to(m, &g->place);
			count += __builtin_popcount(g->lanes);
			for_each_lane(lane, g->lanes)
				ayes += source(m, 2, lane) & 1;
		}
	}
	for_each_bit(warp, warps) {
		m->warp = &m->warps[warp];
		for_each_group(g, m->warp) {
			uint64_t how = g->place.insn->modifiers;
			uint32_t result = how & M(OR) ? !!ayes : ayes;

			go_to(m, &g->place);
			for_each_lane(lane, g->lanes)
				give(m, 0, lane, how & M(AND) ? ayes == count : result);
		}
	}
}

/* Lets the threads of @warps out of their barrier. */
static void release(struct machine *m, uint32_t warps)
{
	if (warps && m->warps[__builtin_ctz(warps)].groups[0].place.insn->modifiers & M(RED))
		reduce(m, warps);
	for_each_bit(warp, warps) {
		for_each_group(g, &m->warps[warp]) {
			g->place.insn++;
			g->waiting = false;
		}
	}
}

/* A warp arrives at a barrier when all its live lanes have. Returns whether it has. */
static bool arrive(struct machine *m)
{
	uint32_t number = 0, expected = 0, lane = 0, warp = BIT(m->warp - m->warps);
	struct barrier *barrier;

	for_each_group(g, m->warp) {
		if (!g->waiting || g->place.insn->op != OP_BARRIER)
			return false;
		go_to(m, &g->place);
		lane = __builtin_ctz(g->lanes);
		if (g == m->warp->groups) {
			number = source(m, 0, lane);
			expected = source(m, 1, lane);
		}
		for_each_lane(other, m->at.insn->reg[0] == REG_ZERO ? BIT(lane) : g->lanes)
			if ((uint32_t)source(m, 0, other) != number)
				return false;
	}
	if (number >= NR_BARRIERS || expected % WARP_SIZE)
		fault(m, lane, CUDA_ERROR_ILLEGAL_INSTRUCTION, "no barrier %u for %u threads",
		      number, expected);

	barrier = &m->barriers[number];
	barrier->arrived += WARP_SIZE;
	barrier->expected = expected;
	m->used_barriers |= BIT(number);
	if (m->at.insn->modifiers & M(ARRIVE))
		release(m, warp);
	else
		barrier->waiting |= warp;
	return true;
}

/* Opens the barriers that wait for no live warp. Returns the warps that still wait in one. */
static uint32_t open_barriers(struct machine *m, uint32_t live)
{
	uint32_t waiting = 0;

	for_each_bit(number, m->used_barriers) {
		struct barrier *b = &m->barriers[number];

		if (b->arrived && ((b->expected && b->arrived >= b->expected) ||
				   b->waiting == live)) {
			release(m, b->waiting);
			*b = (struct barrier){};
		}
		waiting |= b->waiting;
	}
	return waiting;
}

/* Returns whether anything happened. */
static bool run_warp(struct machine *m, unsigned int warp, uint32_t *live)
{
	bool progress;

	if (++m->turns % TURNS_PER_POLL == 0) {
		m->error = m->launch->poll(m->launch);
		if (m->error)
			longjmp(m->abandon, 1);
	}
	m->warp = &m->warps[warp];
	progress = warp_run(m);
	if (!m->warp->live) {
		*live &= ~BIT(warp);
		return true;
	}
	return arrive(m) || progress;
}

static void run_block(struct machine *m)
{
	uint32_t live = (1ULL << m->nr_warps) - 1, waiting = 0;

	memset(m->barriers, 0, sizeof(m->barriers));
	for (m->warp = m->warps; m->warp < m->warps + m->nr_warps; m->warp++)
		start_warp(m);
	while (live) {
		bool progress = false;

		for (unsigned int warp = 0; warp < m->nr_warps; warp++) {
			if (live & ~waiting & BIT(warp)) {
				progress |= run_warp(m, warp, &live);
				waiting = open_barriers(m, live);
			}
		}
		if (progress)
			continue;
		m->warp = &m->warps[__builtin_ctz(live)];
		go_to(m, &m->warp->groups[0].place);
		fault(m, __builtin_ctz(m->warp->groups[0].lanes), CUDA_ERROR_LAUNCH_TIMEOUT,
		      "it waits for threads that never come");
	}
}

static void number_threads(struct machine *m)
{
	const uint32_t *size = m->launch->block;
	uint32_t id[3] = {};

	memset(m->warps, 0, m->nr_warps * sizeof(*m->warps));
	for (uint32_t i = 0; i < m->nr_threads; i++) {
		struct warp *warp = &m->warps[i / WARP_SIZE];

		warp->first = i - i % WARP_SIZE;
		for (int axis = 0; axis < 3; axis++)
			warp->ids[axis].low[i % WARP_SIZE] = id[axis];
		for (int axis = 0; axis < 3 && ++id[axis] == size[axis]; axis++)
			id[axis] = 0;
	}
}

static void run_grid(struct machine *m)
{
	const uint32_t *grid = m->launch->grid;

	if (setjmp(m->abandon))
		return;
	if (m->launch->only_block) {
		uint32_t number = m->launch->only_block - 1;

		for (int axis = 0; axis < 3; number /= grid[axis++])
			m->block[axis] = number % grid[axis];
		run_block(m);
		return;
	}
	for (m->block[2] = 0; m->block[2] < grid[2]; m->block[2]++)
		for (m->block[1] = 0; m->block[1] < grid[1]; m->block[1]++)
			for (m->block[0] = 0; m->block[0] < grid[0]; m->block[0]++)
				run_block(m);
}

CUresult ptx_run(struct ptx_launch *launch)
{
	uint32_t align = launch->kernel->program->dynamic_align ?: 1;
	struct machine m = {
		.launch = launch,
		.program = launch->kernel->program,
		.nr_threads = launch->block[0] * launch->block[1] * launch->block[2],
		.params_size = launch->kernel->params_size,
		.shared_size = launch->kernel->shared_size,
		.dynamic_base = (launch->kernel->shared_size + align - 1) & -align,
	};

	launch->message[0] = '\0';
	if (launch->dynamic_shared)
		m.shared_size = m.dynamic_base + launch->dynamic_shared;
	m.nr_warps = (m.nr_threads + WARP_SIZE - 1) / WARP_SIZE;
	m.warps = aligned_alloc(__alignof__(*m.warps), m.nr_warps * sizeof(*m.warps));
	if (!m.warps)
		return CUDA_ERROR_OUT_OF_MEMORY;
	number_threads(&m);
	m.shared = calloc(1, m.shared_size ?: 1);
	if (m.shared)
		run_grid(&m);
	else
		m.error = CUDA_ERROR_OUT_OF_MEMORY;

	for (struct warp *warp = m.warps; warp < m.warps + m.nr_warps; warp++) {
		free(warp->registers);
		free(warp->calls);
		free(warp->local);
	}
	free(m.warps);
	free(m.shared);
	return m.error;
}
