/* SPDX-License-Identifier: MIT */
#pragma once

#include "accounting/ledger/ledger.h"
#include "kernel/kernel.h"

/* Brings the inbox up to the kernel, and says why if it cannot. */
bool journal_drain(struct db *db, bool store_snapshot);
/* Whether the last drain found records, and all were checkouts. */
bool journal_only_checkouts(void);
/* Readable when there is more to drain. -1 while the module is not loaded. */
int journal_fd(void);
/* The connection, or NULL; and the kernel's state at the last drain. */
struct mig_nl *journal_kernel(void);
const struct mig_snapshot *journal_snapshot(void);
void journal_close(void);
