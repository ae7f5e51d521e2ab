/* SPDX-License-Identifier: MIT */
#pragma once

#include "nvidia/old_launch.h"
#include "object.h"
#include "sim/ptx/ptx.h"

struct CUfunc_st {
	struct object object;
	CUmodule module;
	const struct ptx_function *ptx;
	int max_dynamic_shared;
	int carveout;
	bool has_own_settings;
	struct old_launch old;
};

CUresult function_compile(struct ptx_module *module, const struct ptx_function *ptx);
void function_init(CUfunction function, const struct ptx_function *ptx);
CUresult function_attribute(CUfunction function, CUfunction_attribute attribute, int *value);
CUresult function_set(CUfunction function, CUfunction_attribute attribute, int value);
CUresult function_param(CUfunction function, size_t index, size_t *offset, size_t *size);
