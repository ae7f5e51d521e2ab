/* SPDX-License-Identifier: MIT */
/* What every simulated NVML call does first and last. */
#ifndef SIM_CALL_H
#define SIM_CALL_H

#include "state.h"

enum handle_kind { GPU = 1, MIG_DEVICE = 2, GPU_INSTANCE = 4, COMPUTE_INSTANCE = 8 };

struct call {
	struct sim_gpu gpu;
	enum handle_kind kind;
	/* The GPU instance that the handle names, if any. */
	unsigned int id;
	struct sim_instance *instance;
	int lock;
	unsigned int delay_ms;
};

extern bool sim_initialized;

void *make_handle(enum handle_kind kind, unsigned int gpu, unsigned int id);
/*
 * Checks that @handle is one of @kinds, applies the faults set for the call, and
 * locks the GPU. Whatever it returns, the caller must pass through leave().
 */
nvmlReturn_t enter(struct call *call, enum sim_call which, const void *handle, unsigned int kinds);
nvmlReturn_t leave(struct call *call, nvmlReturn_t result);

#endif
