/* SPDX-License-Identifier: MIT */
#pragma once

#include <jansson.h>

#include "kernel/kernel.h"

/* The fields that an open lease and an event share. Those that do not apply are null. */
json_t *lease_json(const struct mig_event *lease);
