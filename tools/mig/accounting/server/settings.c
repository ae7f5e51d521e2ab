// SPDX-License-Identifier: MIT
#include "settings.h"

struct settings settings = {
	.ledger = DEFAULT_LEDGER,
	.max_request = 1 << 20,
	.seat_timeout_ms = 3600000,
};
