// SPDX-License-Identifier: MIT
/* A launch's descriptor is a QMD. The bit numbers are those of its version 2.4, the A100's. */
#include "launch.h"
#include "method.h"

#define NR_LINKS		2
#define WAITS_FOR_SIGNAL	140
#define DEPENDENT_POINTER	480
#define DEPENDENCE_COUNTER	151
/* A field that is the hardware's own. Here it counts the kernels that have ended so far. */
#define ARRIVALS		1728
#define DECREMENT_DEPENDENCE	4

static const struct {
	unsigned int enable, address, payload, reduce, one_word;
} releases[NR_LINKS] = { { 138, 736, 800, 794, 799 }, { 139, 832, 896, 890, 895 } };

static const struct {
	unsigned int enable, action;
} dependents[NR_LINKS] = { { 141, 142 }, { 146, 147 } };

static uint32_t bits(const uint32_t *qmd, unsigned int first, unsigned int count)
{
	return qmd[first / 32] >> first % 32 & ((1ULL << count) - 1);
}

void launch_load(uint64_t address)
{
	if (!bits(gpu_word(address), WAITS_FOR_SIGNAL, 1))
		launch_complete(address);
}

void launch_unblock(uint64_t address)
{
	uint32_t *qmd = gpu_word(address);

	if (++qmd[ARRIVALS / 32] < bits(qmd, DEPENDENCE_COUNTER, 7))
		return;
	qmd[ARRIVALS / 32] = 0;
	launch_complete(address);
}

void launch_complete(uint64_t address)
{
	const uint32_t *qmd = gpu_word(address);

	trace("launch %#lx", address);
	for (int i = 0; i < NR_LINKS; i++) {
		uint64_t at = bits(qmd, releases[i].address, 32) |
			      (uint64_t)bits(qmd, releases[i].address + 32, 8) << 32;
		uint32_t payload = bits(qmd, releases[i].payload, 32);

		if (!bits(qmd, releases[i].enable, 1))
			continue;
		/* Addition is the only reduction that the library has been seen to ask for. */
		if (bits(qmd, releases[i].reduce, 1))
			payload += *gpu_word(at);
		semaphore_release(at, payload, false, !bits(qmd, releases[i].one_word, 1));
	}
	for (int i = 0; i < NR_LINKS; i++) {
		uint64_t next = ((uint64_t)bits(qmd, DEPENDENT_POINTER, 32) + i) * QMD_SIZE;

		if (!bits(qmd, dependents[i].enable, 1))
			continue;
		if (bits(qmd, dependents[i].action, 3) == DECREMENT_DEPENDENCE)
			launch_unblock(next);
		else
			launch_complete(next);
	}
}
