/* SPDX-License-Identifier: MIT */
/*
 * The meter is one thread, and the ledger stands between its stages. journal.c
 * commits what the kernel has to the inbox, inbox.c enters that in the tables,
 * and delivery.c sends on what outbox.c finds there. Every cursor is in the
 * ledger, so the meter may be killed at any moment.
 */
#ifndef METER_H
#define METER_H

#include <curl/curl.h>
#include <jansson.h>

#include "accounting/ledger/ledger.h"
#include "accounting/ledger/options.h"
#include "kernel/kernel.h"

#define NEVER	UINT64_MAX

struct settings {
	const char *ledger, *host, *endpoint, *token_file, *ca_file;
	uint64_t snapshot_ms, retention_ms, timeout_ms, max_backoff_ms;
	/* NEVER if a denial is only reported. */
	uint64_t revoke_ms;
	bool send_tenants, once, redeliver;
};

extern struct settings settings;

/* journal.c */

/* Brings the inbox up to the kernel, and says why if it cannot. */
bool journal_drain(struct db *db, bool store_snapshot);
/* Readable when there is more to drain. -1 while the module is not loaded. */
int journal_fd(void);
/* The connection, or NULL; and the kernel's state at the last drain. */
struct mig_nl *journal_kernel(void);
const struct mig_snapshot *journal_snapshot(void);
void journal_close(void);

/* inbox.c */

/* Netlink messages: @records records up to @seq or, if that is 0, the snapshot at @seq. */
struct parcel {
	char *messages;
	size_t len, room;
	uint64_t seq, records;
};

void parcel_append(struct parcel *parcel, const void *messages, size_t len);
/* Both inside a transaction. The last seq counts what has been entered too. */
void inbox_add(struct db *db, const char *epoch, const struct parcel *parcel);
uint64_t inbox_last_seq(struct db *db, const char *epoch);
/* Enters the oldest parcels, and says why if it cannot. Sets @more if it may have left some. */
bool inbox_enter(struct db *db, bool *more);

/* outbox.c */

/* Records of one epoch, and where its cursors go once they are delivered. */
struct batch {
	json_t *events;
	char epoch[MIG_UUID_TEXT];
	uint64_t seq;
	int64_t snapshot_id;
};

/* Inside a transaction. @needed: the snapshot closes a gap, so no later one replaces it. */
void outbox_add_snapshot(struct db *db, const struct mig_snapshot *snapshot, bool needed);
void outbox_add_epoch_end(struct db *db, const char *epoch, uint64_t seq, uint64_t time_ns);
/* Each of these is a transaction, and returns whether it succeeded. */
bool outbox_next(struct db *db, size_t limit, struct batch *batch);
bool outbox_delivered(struct db *db, const struct batch *batch);
bool outbox_rewind(struct db *db);
/* Sets @more if it stopped early so as not to hold up the journal. */
bool outbox_prune(struct db *db, bool *more);

/* delivery.c */

void delivery_init(struct db *db);
void delivery_exit(void);
/* The ledger has something new. With @now, any pause after a failure is cut short. */
void delivery_wake(bool now);
/* Moves the delivery along, then waits for it, for @fds or until @deadline_ms. */
void delivery_poll(struct curl_waitfd *fds, unsigned int count, uint64_t deadline_ms);
enum delivery_state { DELIVERY_DONE, DELIVERY_BUSY, DELIVERY_FAILED };
enum delivery_state delivery_state(void);

/* verdict.c */

/* Shows a reply's verdicts on the leases, and revokes those that were denied long enough. */
void verdicts_take(const json_t *verdicts);
/* When a grace period ends, and the server should be asked again. */
uint64_t verdicts_deadline(void);
void verdicts_asked(uint64_t now_ms);

/* trouble.c */

/* A fault that lasts is logged when it changes, and when it is over. */
struct trouble {
	char text[1024];
};

/* Returns false. */
__printf(2, 3) bool trouble_report(struct trouble *trouble, const char *fmt, ...);
void trouble_over(struct trouble *trouble, const char *message);

#endif
