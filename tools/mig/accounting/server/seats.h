/* SPDX-License-Identifier: MIT */
#ifndef MIG_SERVER_SEATS_H
#define MIG_SERVER_SEATS_H

#include <jansson.h>

#include "accounting/ledger/ledger.h"

/* Decides on the open leases of @epoch, and appends each one's verdict to @verdicts. */
void seats_decide(struct db *db, const char *epoch, json_t *verdicts);

#endif
