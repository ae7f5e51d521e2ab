// SPDX-License-Identifier: MIT
/* A warp: which of its lanes run next, and the instructions that they share. */
#include "thread.h"
#include "warp.h"

/* After this many jumps the others run, so that a lane can spin on another's store. */
#define TURN 256

#define for_each_lane(lane, mask) \
	for (uint32_t rest_ = (mask), lane; rest_ && (lane = __builtin_ctz(rest_), true); \
	     rest_ &= rest_ - 1)

static uint32_t members_of(const struct thread *t)
{
	if (t->insn->op == OP_WARP_SYNC)
		return source(t, 0);
	return source(t, t->insn->op == OP_SHFL ? 3 : 1);
}

static uint64_t shuffle(const struct thread *lanes, int lane, uint32_t group, bool *valid)
{
	const struct thread *t = &lanes[lane];
	int offset = (int)(source(t, 1) & 31), segment = (int)(source(t, 2) >> 8 & 31);
	int limit = (lane & segment) | ((int)(source(t, 2) & 31) & ~segment), from;

	if (t->insn->modifiers & M(UP))
		from = lane - offset;
	else if (t->insn->modifiers & M(DOWN))
		from = lane + offset;
	else if (t->insn->modifiers & M(BFLY))
		from = lane ^ offset;
	else
		from = (lane & segment) | (offset & ~segment);
	*valid = t->insn->modifiers & M(UP) ? from >= limit : from <= limit;
	/* What a lane outside the group gives is undefined. */
	return source(*valid && group & BIT(from) ? &lanes[from] : t, 0);
}

/* The lanes whose first source is @value. */
static uint32_t matching(const struct thread *lanes, uint32_t group, uint64_t value,
			 enum ptx_type type)
{
	uint32_t found = 0;

	for_each_lane(lane, group)
		if (extend(source(&lanes[lane], 0) ^ value, type) == 0)
			found |= BIT(lane);
	return found;
}

static uint64_t vote(const struct ptx_insn *insn, uint32_t ayes, uint32_t group)
{
	if (insn->modifiers & M(ALL))
		return ayes == group;
	if (insn->modifiers & M(ANY))
		return ayes != 0;
	return insn->modifiers & M(UNI) ? !ayes || ayes == group : ayes;
}

static uint64_t reduce(const struct ptx_insn *insn, const struct thread *lanes, uint32_t group)
{
	uint64_t v[4] = { source(&lanes[__builtin_ctz(group)], 0) };

	for_each_lane(lane, group & (group - 1)) {
		v[1] = source(&lanes[lane], 0);
		v[0] = ptx_integer(insn, insn->detail, v, NULL);
	}
	return v[0];
}

static uint64_t result_for(const struct thread *lanes, unsigned int lane, uint32_t group,
			   bool *predicate)
{
	const struct ptx_insn *insn = lanes[lane].insn;
	uint32_t same;

	switch (insn->op) {
	case OP_SHFL:
		return shuffle(lanes, (int)lane, group, predicate);
	case OP_VOTE:
		return vote(insn, matching(lanes, group, 1, T_PRED), group);
	case OP_MATCH:
		same = matching(lanes, group, source(&lanes[lane], 0), insn->type);
		*predicate = same == group;
		return insn->modifiers & M(ANY) || *predicate ? same : 0;
	case OP_REDUX:
		return reduce(insn, lanes, group);
	default:
		return group;
	}
}

static void complete(struct thread *lanes, uint32_t group)
{
	uint64_t results[WARP_SIZE] = {};
	bool predicates[WARP_SIZE] = {};

	for_each_lane(lane, group)
		results[lane] = result_for(lanes, lane, group, &predicates[lane]);
	for_each_lane(lane, group) {
		struct thread *t = &lanes[lane];

		t->registers[t->insn->dest[0]] = results[lane];
		t->registers[t->insn->dest[1]] = predicates[lane];
		t->insn++;
		t->state = THREAD_READY;
	}
}

/* Lanes may meet at different copies of an instruction, but activemask asks who is at this one. */
static bool meet(const struct thread *a, const struct thread *b)
{
	if (a->insn->op == OP_ACTIVEMASK)
		return a->insn == b->insn;
	return a->insn->op == b->insn->op && a->insn->modifiers == b->insn->modifiers &&
	       members_of(a) == members_of(b);
}

bool warp_resolve(struct machine *m, struct thread *lanes, unsigned int nr_lanes)
{
	uint32_t live = 0, waiting = 0;
	bool progress = false;

	for (unsigned int lane = 0; lane < nr_lanes; lane++) {
		if (lanes[lane].state != THREAD_DONE)
			live |= BIT(lane);
		if (lanes[lane].state == THREAD_WAITING && lanes[lane].insn->op != OP_BARRIER)
			waiting |= BIT(lane);
	}
	while (waiting) {
		const struct thread *first = &lanes[__builtin_ctz(waiting)];
		uint32_t group = 0, members;

		for_each_lane(lane, waiting)
			if (meet(first, &lanes[lane]))
				group |= BIT(lane);
		waiting &= ~group;
		members = first->insn->op == OP_ACTIVEMASK ? group : members_of(first) & live;
		if (group & ~members)
			fault(m, &lanes[__builtin_ctz(group & ~members)],
			      CUDA_ERROR_ILLEGAL_INSTRUCTION, "the lane is not in its own mask");
		if (group == members) {
			complete(lanes, group);
			progress = true;
		}
	}
	return progress;
}

static bool is_behind(const struct thread *a, const struct thread *b)
{
	return a->depth != b->depth ? a->depth > b->depth : a->insn < b->insn;
}

/* Runs the lanes that are furthest behind until they catch up, and returns them. */
static uint32_t run_hindmost(struct machine *m, struct thread *lanes, uint32_t ready)
{
	const struct thread *last = &lanes[__builtin_ctz(ready)], *next = NULL;
	struct thread *threads[WARP_SIZE];
	unsigned int count = 0;
	uint32_t group = 0;

	for_each_lane(lane, ready) {
		struct thread *t = &lanes[lane];

		if (t->insn != last->insn || t->depth != last->depth) {
			if (!is_behind(t, last)) {
				next = !next || is_behind(t, next) ? t : next;
				continue;
			}
			next = last;
			last = t;
			count = 0;
			group = 0;
		}
		threads[count++] = t;
		group |= BIT(lane);
	}
	threads_run(m, threads, count, next && next->depth == last->depth ? next->insn : NULL);
	return group;
}

bool warp_run(struct machine *m, struct thread *lanes, unsigned int nr_lanes)
{
	uint32_t ready = 0, jumps = 0;

	for (unsigned int lane = 0; lane < nr_lanes; lane++)
		if (lanes[lane].state == THREAD_READY)
			ready |= BIT(lane);
	while (ready) {
		uint32_t group = run_hindmost(m, lanes, ready);

		if (++jumps % TURN == 0)
			ready &= ~group;
		for_each_lane(lane, group)
			if (lanes[lane].state != THREAD_READY)
				ready &= ~BIT(lane);
	}
	return jumps;
}
