/* SPDX-License-Identifier: MIT */
#pragma once

#include <jansson.h>

#include "accounting/ledger/ledger.h"

/* Enters a batch, whole or not at all. Returns the HTTP status; @reply is not set for 503. */
unsigned int batch_enter(struct db *db, const char *text, size_t len, json_t **reply);
