/* SPDX-License-Identifier: MIT */
#pragma once

#include "carving.h"

/* Fills in @device, @minor and the catalogue's UUID; then the rest of it. */
void catalogue_identify(struct carver *c);
void catalogue_read(struct carver *c);
void require_mig_mode(struct carver *c);
/* Makes NVML forget what it knows. Every handle but @device becomes void. */
void restart_nvml(struct carver *c);
