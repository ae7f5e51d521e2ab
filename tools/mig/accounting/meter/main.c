// SPDX-License-Identifier: MIT
/*
 * mig-meter is one thread, and the ledger stands between its stages. journal.c
 * commits what the kernel has to the inbox, inbox.c enters that in the tables,
 * and delivery.c sends on what outbox.c finds there. Every cursor is in the
 * ledger, so the meter may be killed at any moment.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "accounting/ledger/options.h"
#include "accounting/ledger/prune.h"
#include "accounting/ledger/record.h"
#include "accounting/ledger/retention.h"
#include "accounting/ledger/tokens.h"
#include "delivery.h"
#include "inbox.h"
#include "journal.h"
#include "outbox.h"
#include "settings.h"
#include "trouble.h"
#include "verdict.h"

#define RETRY_MS	500
#define LAST_CALL_MS	3000

static const char usage[] =
	"usage: mig-meter [OPTION...]\n"
	"Keeps the kernel's journal in a ledger, and delivers it to a license server.\n\n"
	"  --ledger FILE             (" LEDGER_DEFAULT ")\n"
	"  --host-id NAME            this host in the ledgers (its host name)\n"
	"  --snapshot-interval TIME  the most that a crash loses of an open lease (30s)\n"
	"  --endpoint URL            where to deliver; without it nothing leaves the host\n"
	"  --token-file FILE         the token to present there\n"
	"  --ca-file FILE            trust only these authorities, not the system's\n"
	"  --send-tenants            deliver tenant labels and cgroups too\n"
	"  --require-receipt         believe only a reply that counts the records\n"
	"  --revoke-after TIME       revoke a lease that has been denied this long (never)\n"
	"  --retention TIME          prune delivered records of this age (90d)\n"
	"  --timeout TIME            give up on a request after this long (30s)\n"
	"  --max-backoff TIME        the longest pause between attempts (1m)\n"
	"  --redeliver               deliver everything in the ledger again\n"
	"  --once                    record and deliver what there is, then exit\n"
	"  --version\n";

static void take_option(int option)
{
	switch (option) {
	case 'l':
		settings.ledger = ledger_option(optarg);
		break;
	case 'h':
		settings.host = optarg;
		break;
	case 'e':
		settings.endpoint = optarg;
		break;
	case 't':
		settings.token_file = optarg;
		break;
	case 'c':
		settings.ca_file = optarg;
		break;
	case 's':
		settings.snapshot_ms = duration_option("--snapshot-interval", optarg, 100);
		break;
	case 'r':
		settings.revoke_ms = duration_option("--revoke-after", optarg, 0);
		break;
	case 'k':
		settings.retention_ms = duration_option("--retention", optarg, 1000);
		break;
	case 'T':
		settings.timeout_ms = duration_option("--timeout", optarg, 100);
		break;
	case 'b':
		settings.max_backoff_ms = duration_option("--max-backoff", optarg, 100);
		break;
	default:
		settings.send_tenants |= option == 'S';
		settings.require_receipt |= option == 'Q';
		settings.redeliver |= option == 'R';
		settings.once |= option == 'O';
	}
}

static void check_settings(void)
{
	static char host_name[HOST_ID_SIZE];
	char tokens[TOKEN_FILE_SIZE];
	const char *fault;

	gethostname(host_name, sizeof(host_name) - 1);
	settings.host = settings.host ?: host_name;
	if (!host_id_valid(settings.host))
		errx(EXIT_USAGE, "\"%s\" cannot be a host id; give --host-id %s", settings.host,
		     "with letters, digits and . _ - only");
	if (db_is_postgres(settings.ledger))
		errx(EXIT_USAGE,
		     "--ledger must be a file on this host; PostgreSQL is for the server");
	if (!settings.endpoint != !settings.token_file)
		errx(EXIT_USAGE, "--endpoint and --token-file go together");
	if (!settings.endpoint && (settings.revoke_ms != NEVER || settings.redeliver))
		errx(EXIT_USAGE, "--revoke-after and --redeliver need --endpoint");
	fault = settings.token_file ? read_tokens(settings.token_file, tokens) : NULL;
	if (fault)
		errx(EXIT_USAGE, "%s: %s", settings.token_file, fault);
	if (settings.ca_file && access(settings.ca_file, R_OK))
		err(EXIT_USAGE, "%s", settings.ca_file);
}

static void parse_options(int argc, char **argv)
{
	static const struct option options[] = {
		{ "ledger", required_argument, NULL, 'l' },
		{ "host-id", required_argument, NULL, 'h' },
		{ "snapshot-interval", required_argument, NULL, 's' },
		{ "endpoint", required_argument, NULL, 'e' },
		{ "token-file", required_argument, NULL, 't' },
		{ "ca-file", required_argument, NULL, 'c' },
		{ "send-tenants", no_argument, NULL, 'S' },
		{ "require-receipt", no_argument, NULL, 'Q' },
		{ "revoke-after", required_argument, NULL, 'r' },
		{ "retention", required_argument, NULL, 'k' },
		{ "timeout", required_argument, NULL, 'T' },
		{ "max-backoff", required_argument, NULL, 'b' },
		{ "redeliver", no_argument, NULL, 'R' },
		{ "once", no_argument, NULL, 'O' },
		{}
	};
	int option;

	while ((option = daemon_option(argc, argv, options, usage)) != -1)
		take_option(option);
	check_settings();
}

/* Never closed: that would drop the locks that SQLite holds on the same file. */
static void claim_ledger(void)
{
	int fd;

	ledger_make_dir(settings.ledger);
	fd = open(settings.ledger, O_RDWR | O_CREAT | O_CLOEXEC, 0640);
	if (fd < 0)
		err(EXIT_FAILURE, "ledger %s", settings.ledger);
	if (flock(fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
		errx(EXIT_FAILURE, "ledger %s: another mig-meter is writing it", settings.ledger);
}

/* A full disk is waited out. A file that is not this host's ledger is a mistake. */
static void check_ledger(struct db *db)
{
	db_use_reserve(db, true);
	ledger_begin(db, LEDGER_HOST);
	if (!db_commit(db) && !db_may_recover(db))
		errx(EXIT_FAILURE, "%s", db_error(db));
	if (settings.redeliver && !outbox_rewind(db))
		errx(EXIT_FAILURE, "%s", db_error(db));
	db_use_reserve(db, false);
}

/* The meter's claim and its place in the journal were the old file's, so it cannot go on. */
static void exit_if_moved(const struct db *db)
{
	if (db_moved(db))
		errx(EXIT_FAILURE, "%s; stopping", db_error(db));
}

static void tell_of_unsent_labels(struct db *db)
{
	static bool told;
	int64_t count;

	if (told)
		return;
	ledger_begin(db, LEDGER_HOST);
	count = ledger_unsent_labels(db, retention_limit_ns(settings.retention_ms));
	told = db_commit(db) && count;
	if (told)
		say("%" PRId64 " old leases are kept, since the server lacks their tenants; %s",
		    count, "run mig-meter --redeliver --send-tenants");
}

/* Returns when to prune next. */
static uint64_t prune(struct db *db)
{
	static struct trouble trouble;
	bool more = false;

	if (retention_prune(db, LEDGER_HOST, settings.retention_ms, &more))
		trouble_over(&trouble, "pruning again");
	else
		trouble_report(&trouble, "cannot prune: %s", db_error(db));
	if (more)
		return 0;
	tell_of_unsent_labels(db);
	return monotonic_ms() + retention_pause_ms(settings.retention_ms);
}

/* Returns when to go on. */
static uint64_t enter_some(struct db *db)
{
	bool more;

	if (!inbox_enter(db, &more))
		return monotonic_ms() + RETRY_MS;
	delivery_wake(false);
	return more ? 0 : NEVER;
}

static bool enter_all(struct db *db)
{
	bool more = true;

	while (more)
		if (!inbox_enter(db, &more))
			return false;
	return true;
}

static void serve(struct db *db, int signals)
{
	uint64_t snapshot_ms = 0, drain_ms = 0, enter_ms = 0, prune_ms = 0;
	/* @crowded: the disk was too full to enter the inbox, and that is not empty yet. */
	bool drained = false, crowded = false;
	uint64_t pruned_batches = 0;

	for (;;) {
		struct curl_waitfd fds[] = {
			{ .fd = signals, .events = CURL_WAIT_POLLIN },
			{ .events = CURL_WAIT_POLLIN },
		};
		uint64_t now = monotonic_ms();
		bool full = false;

		if (now >= drain_ms) {
			/* A snapshot is also the way to ask the server about a denial again. */
			bool due = now >= earlier(snapshot_ms, verdicts_deadline());

			/* Only what is entered can be pruned, so that gets the room first. */
			drained = !crowded && journal_drain(db, due);
			full = !drained && db_full(db);
			if (drained && due) {
				snapshot_ms = now + settings.snapshot_ms;
				verdicts_asked(now);
			}
			delivery_linger(drained && !due && journal_only_checkouts());
			if (drained)
				enter_ms = 0;
			else
				drain_ms = monotonic_ms() + RETRY_MS;
		}
		if (now >= enter_ms) {
			enter_ms = enter_some(db);
			full |= db_full(db);
			crowded = db_full(db) || (crowded && !enter_ms);
		}
		/* On a full disk, what has just been delivered may be all that can make room. */
		if (now >= prune_ms || (full && pruned_batches != delivery_count())) {
			pruned_batches = delivery_count();
			prune_ms = prune(db);
		}
		exit_if_moved(db);

		fds[1].fd = journal_fd();
		if (drained)
			drain_ms = earlier(snapshot_ms, verdicts_deadline());
		delivery_poll(fds, 1 + drained, earlier(drain_ms, earlier(enter_ms, prune_ms)));
		if (fds[0].revents)
			return;
		if (drained)
			drain_ms = fds[1].revents ? 0 : earlier(snapshot_ms, verdicts_deadline());
	}
}

/* Delivers until all is delivered, an attempt fails, or the time is up. */
static void flush(struct curl_waitfd *signals, uint64_t deadline_ms)
{
	delivery_wake(true);
	while (delivery_state() == DELIVERY_BUSY && monotonic_ms() < deadline_ms &&
	       !(signals && signals->revents))
		delivery_poll(signals, !!signals, deadline_ms);
}

/* Returns whether nothing is left to record or to deliver. */
static bool run_once(struct db *db, struct curl_waitfd *signals)
{
	for (;;) {
		uint64_t batches = delivery_count();
		bool done = journal_drain(db, true), full = !done && db_full(db);

		done &= enter_all(db);
		full |= db_full(db);
		flush(signals, NEVER);
		while (prune(db) <= monotonic_ms())
			;
		if (delivery_state() != DELIVERY_DONE)
			return false;
		/* Delivering and pruning may have made room for the rest. */
		if (!full || batches == delivery_count())
			return done;
	}
}

int main(int argc, char **argv)
{
	struct curl_waitfd signals = { .events = CURL_WAIT_POLLIN };
	struct db *db;
	sigset_t stop;
	bool done;

	parse_options(argc, argv);
	block_stop_signals(&stop);
	signals.fd = signalfd(-1, &stop, SFD_CLOEXEC);
	if (signals.fd < 0)
		err(EXIT_FAILURE, "signalfd");
	db = db_new(settings.ledger, true);
	delivery_init(db);
	claim_ledger();
	check_ledger(db);

	if (settings.once) {
		done = run_once(db, &signals);
	} else {
		serve(db, signals.fd);
		/* Without the module there is nothing to lose. */
		done = journal_drain(db, true) || !journal_kernel();
		done &= enter_all(db);
		flush(NULL, monotonic_ms() + LAST_CALL_MS);
	}

	exit_if_moved(db);
	delivery_exit();
	journal_close();
	db_free(db);
	return done ? EXIT_SUCCESS : EXIT_FAILURE;
}
