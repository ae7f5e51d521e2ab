// SPDX-License-Identifier: MIT
/* What threads do in step and by themselves: compute, and use memory. */
#include <time.h>

#include "access.h"
#include "mbarrier.h"
#include "quick.h"
#include "sample.h"
#include "step.h"

static uint64_t for_warp(const struct machine *m, unsigned int which)
{
	const struct ptx_launch *launch = m->launch;
	struct timespec now;

	switch (which) {
	case SPECIAL_NTID ... SPECIAL_NTID + 2:
		return launch->block[which - SPECIAL_NTID];
	case SPECIAL_CTAID ... SPECIAL_CTAID + 2:
		return m->block[which - SPECIAL_CTAID];
	case SPECIAL_NCTAID ... SPECIAL_NCTAID + 2:
		return launch->grid[which - SPECIAL_NCTAID];
	case SPECIAL_WARPID:
		return m->warp->first / WARP_SIZE;
	case SPECIAL_NWARPID:
		return 2 * PTX_MAX_THREADS / WARP_SIZE;
	case SPECIAL_SMID:
		return m->block[0] % launch->nr_sms;
	case SPECIAL_NSMID:
		return launch->nr_sms;
	case SPECIAL_WORKSPACE_HIGH:
		return launch->workspace >> 32;
	case SPECIAL_WORKSPACE_LOW:
		return (uint32_t)launch->workspace;
	case SPECIAL_TOTAL_SIZE:
		return m->shared_size;
	case SPECIAL_DYNAMIC_SIZE:
		return launch->dynamic_shared;
	case SPECIAL_DYNAMIC_BASE:
		return m->dynamic_base;
	default:
		clock_gettime(CLOCK_MONOTONIC, &now);
		return (now.tv_sec * NSEC_PER_SEC + now.tv_nsec) >>
		       (which == SPECIAL_CLOCK_HIGH ? 32 : 0);
	}
}

static uint32_t for_lane(unsigned int which, unsigned int number)
{
	uint32_t lane = BIT(number);

	switch (which) {
	case SPECIAL_LANEMASK_EQ:
		return lane;
	case SPECIAL_LANEMASK_LT:
		return lane - 1;
	case SPECIAL_LANEMASK_LE:
		return lane | (lane - 1);
	case SPECIAL_LANEMASK_GT:
		return ~(lane | (lane - 1));
	case SPECIAL_LANEMASK_GE:
		return ~(lane - 1);
	default:
		return number;
	}
}

static void run_special(struct machine *m, uint32_t lanes)
{
	struct reg *dest = &m->regs[m->at.insn->dest[0]], result;
	unsigned int which = m->at.insn->imm[0];
	const struct reg *from = &result;

	if (which < SPECIAL_NTID) {
		from = &m->warp->ids[which];
	} else if (which == SPECIAL_LANEID ||
		   (which >= SPECIAL_LANEMASK_EQ && which <= SPECIAL_LANEMASK_GE)) {
		for_all_lanes(i)
			reg_set(&result, i, for_lane(which, i));
	} else {
		uint64_t value = for_warp(m, which);

		for_all_lanes(i)
			reg_set(&result, i, value);
	}
	if (lanes == m->warp->live) {
		*dest = *from;
	} else {
		blend(dest->low, from->low, lanes);
		blend(dest->high, from->high, lanes);
	}
}

static void compute(struct machine *m, uint32_t lanes)
{
	const struct ptx_insn *insn = m->at.insn;

	for_each_lane(lane, lanes) {
		const uint64_t v[4] = {
			source(m, 0, lane), source(m, 1, lane), source(m, 2, lane),
			source(m, 3, lane),
		};
		bool carry = m->warp->carries & BIT(lane);

		give(m, 0, lane, insn->op >= OP_FADD ? ptx_float(insn, insn->op, v) :
						       ptx_integer(insn, insn->op, v, &carry));
		m->warp->carries = (m->warp->carries & ~BIT(lane)) | (uint32_t)carry << lane;
	}
}

static void execute(struct machine *m, uint32_t lanes)
{
	switch (m->at.insn->op) {
	case OP_NOTHING:
		break;
	case OP_FENCE:
		__sync_synchronize();
		break;
	case OP_SPECIAL:
		run_special(m, lanes);
		break;
	case OP_LOAD:
		run_load(m, lanes);
		break;
	case OP_STORE:
		run_store(m, lanes);
		break;
	case OP_ATOMIC:
		run_atomic(m, lanes);
		break;
	case OP_COPY:
		run_copy(m, lanes);
		break;
	case OP_BULK_LOAD:
	case OP_BULK_STORE:
		run_bulk_copy(m, lanes);
		break;
	case OP_TEXTURE:
		run_texture(m, lanes);
		break;
	case OP_SURFACE:
		run_surface(m, lanes);
		break;
	case OP_MBARRIER_INIT ... OP_MBARRIER_TEST:
		run_mbarrier(m, lanes);
		break;
	default:
		if (m->at.insn->quick)
			quick_run_directed(m->at.insn, m->regs, lanes);
		else
			compute(m, lanes);
	}
}

void run_straight(struct machine *m, uint32_t lanes, const struct ptx_insn *stop)
{
	for (const struct ptx_insn *insn = m->at.insn;; insn++) {
		uint32_t active;

		if (insn->quick)
			insn = quick_run(insn, stop, m->regs, lanes, m->warp->live);
		m->at.insn = insn;
		if (insn == stop || insn->op >= OP_BRANCH)
			return;
		active = unguarded(insn, m->regs, lanes);
		if (active)
			execute(m, active);
	}
}
