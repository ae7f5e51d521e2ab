/* SPDX-License-Identifier: MIT */
#pragma once

#include "machine.h"

void run_texture(struct machine *m, uint32_t lanes);
void run_surface(struct machine *m, uint32_t lanes);
