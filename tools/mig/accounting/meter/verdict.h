/* SPDX-License-Identifier: MIT */
#pragma once

#include <jansson.h>
#include <stdint.h>

/* Shows a reply's verdicts on the leases, and revokes those that were denied long enough. */
void verdicts_take(const json_t *verdicts);
/* When a grace period ends, and the server should be asked again. */
uint64_t verdicts_deadline(void);
void verdicts_asked(uint64_t now_ms);
