/* SPDX-License-Identifier: MIT */
#pragma once

#include <curl/curl.h>

#include "accounting/ledger/ledger.h"

void delivery_init(struct db *db);
void delivery_exit(void);
/* The ledger has something new. With @now, any pause after a failure is cut short. */
void delivery_wake(bool now);
/* Moves the delivery along, then waits for it, for @fds or until @deadline_ms. */
void delivery_poll(struct curl_waitfd *fds, unsigned int count, uint64_t deadline_ms);
enum delivery_state { DELIVERY_DONE, DELIVERY_BUSY, DELIVERY_FAILED };
/*
 * A checkout means that a VM is booting, and nothing waits for its verdict. So its delivery is
 * put off for a moment, or until @linger is false, and the later ones then go with it.
 */
void delivery_linger(bool linger);
enum delivery_state delivery_state(void);
/* How many batches have been delivered. */
uint64_t delivery_count(void);
