/* SPDX-License-Identifier: MIT */
#ifndef SERVER_H
#define SERVER_H

#include <jansson.h>

#include "accounting/ledger/ledger.h"
#include "accounting/ledger/options.h"
#include "kernel/kernel.h"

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

/* Enters a batch, whole or not at all. Returns the HTTP status; @reply is not set for 503. */
unsigned int batch_enter(struct db *db, const char *text, size_t len, json_t **reply);
/* Decides on the open leases of @epoch, and appends each one's verdict to @verdicts. */
void seats_decide(struct db *db, const char *epoch, json_t *verdicts);

/* Serves on a listening socket from threads of its own. NULL if it cannot. */
struct MHD_Daemon *http_start(int fd, unsigned int max_connections);
void http_stop(struct MHD_Daemon *daemon);

#endif
