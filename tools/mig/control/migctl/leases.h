/* SPDX-License-Identifier: MIT */
#ifndef MIGCTL_LEASES_H
#define MIGCTL_LEASES_H

#include <jansson.h>

#include "kernel/kernel.h"

/* The fields that an open lease and an event share. Those that do not apply are null. */
json_t *lease_json(const struct mig_event *lease);

#endif
