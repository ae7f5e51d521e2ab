/* SPDX-License-Identifier: MIT */
#pragma once

#include "carving.h"

void instances_scan(struct carver *c);
/* Makes the GPU instance, which the next scan finds. */
nvmlReturn_t instance_create(struct carver *c, const struct mig_slice *slice);
/* Gives it a compute instance. */
nvmlReturn_t instance_finish(struct instance *instance);
nvmlReturn_t instance_destroy(struct carver *c, const struct instance *instance);
