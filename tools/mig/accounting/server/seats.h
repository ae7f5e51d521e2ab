/* SPDX-License-Identifier: MIT */
#pragma once

#include <jansson.h>

#include "accounting/ledger/ledger.h"

/* Decides on the open leases of @epoch, and appends each one's verdict to @verdicts. */
void seats_decide(struct db *db, const char *epoch, json_t *verdicts);
