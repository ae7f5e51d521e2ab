/* SPDX-License-Identifier: MIT */
/* The structures that driver 595 has changed. The others are the same, or only longer. */
#pragma once

#include "standin.h"

#include <ctrl/ctrl2080/ctrl2080gpu.h>

struct compute_profiles_595 {
	NvU32 partition_flag, count;
	NV2080_CTRL_GPU_COMPUTE_PROFILE profiles[8];
};

struct sm_order_595 {
	struct {
		/* Begins as an entry of driver 550 does. */
		NvU16 old[6], added[3];
	} sms[512];
	NvU16 nr_sms, nr_tpcs;
	NvU64 route[2];
};
