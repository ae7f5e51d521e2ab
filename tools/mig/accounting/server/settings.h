/* SPDX-License-Identifier: MIT */
#pragma once

#include "accounting/ledger/options.h"
#include "kernel/kernel.h"

#define DEFAULT_LEDGER	"/var/lib/mig-license-server/ledger.db"

struct seats {
	char profile[MIG_MDEV_NAME_SIZE];
	int64_t count;
};

/* Set before the first thread starts. */
struct settings {
	const char *ledger;
	char tokens[TOKEN_FILE_SIZE];
	/* PEM text, or NULL for plain HTTP. */
	char *tls_cert, *tls_key;
	size_t max_request;
	struct seats *seats;
	size_t nr_seats;
	uint64_t seat_timeout_ms;
};

extern struct settings settings;
