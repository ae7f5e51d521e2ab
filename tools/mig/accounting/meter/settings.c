// SPDX-License-Identifier: MIT
#include "accounting/ledger/ledger.h"
#include "settings.h"

struct settings settings = {
	.ledger = LEDGER_DEFAULT,
	.snapshot_ms = 30000,
	.retention_ms = 90 * 86400000ULL,
	.timeout_ms = 30000,
	.max_backoff_ms = 60000,
	.revoke_ms = NEVER,
};
