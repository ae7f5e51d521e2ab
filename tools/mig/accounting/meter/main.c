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
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "accounting/ledger/options.h"
#include "accounting/ledger/record.h"
#include "delivery.h"
#include "inbox.h"
#include "journal.h"
#include "outbox.h"
#include "settings.h"
#include "trouble.h"
#include "verdict.h"

#define RETRY_MS	500
#define PRUNE_MS	3600000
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
	"  --send-tenants            deliver tenant labels too\n"
	"  --revoke-after TIME       revoke a lease that has been denied this long (never)\n"
	"  --retention TIME          prune delivered records of this age (90d)\n"
	"  --timeout TIME            give up on a request after this long (30s)\n"
	"  --max-backoff TIME        the longest pause between attempts (1m)\n"
	"  --redeliver               deliver everything in the ledger again\n"
	"  --once                    record and deliver what there is, then exit\n";

static void take_option(int option)
{
	switch (option) {
	case 'l':
		settings.ledger = optarg;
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
	ledger_begin(db, LEDGER_HOST);
	if (!db_commit(db) && !db_may_recover(db))
		errx(EXIT_FAILURE, "%s", db_error(db));
	if (settings.redeliver && !outbox_rewind(db))
		errx(EXIT_FAILURE, "%s", db_error(db));
}

static uint64_t earlier(uint64_t a, uint64_t b)
{
	return a < b ? a : b;
}

/* Returns when to prune next. */
static uint64_t prune(struct db *db)
{
	static struct trouble trouble;
	bool more;

	if (outbox_prune(db, &more))
		trouble_over(&trouble, "pruning again");
	else
		more = trouble_report(&trouble, "cannot prune: %s", db_error(db));
	return monotonic_ms() + (more ? 0 : earlier(settings.retention_ms, PRUNE_MS));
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
	bool drained = false;

	for (;;) {
		struct curl_waitfd fds[] = {
			{ .fd = signals, .events = CURL_WAIT_POLLIN },
			{ .events = CURL_WAIT_POLLIN },
		};
		uint64_t now = monotonic_ms();

		if (now >= drain_ms) {
			/* A snapshot is also the way to ask the server about a denial again. */
			bool due = now >= earlier(snapshot_ms, verdicts_deadline());

			drained = journal_drain(db, due);
			if (drained && due) {
				snapshot_ms = now + settings.snapshot_ms;
				verdicts_asked(now);
			}
			if (drained)
				enter_ms = 0;
			else
				drain_ms = monotonic_ms() + RETRY_MS;
		}
		if (now >= enter_ms)
			enter_ms = enter_some(db);
		if (now >= prune_ms)
			prune_ms = prune(db);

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
		done = journal_drain(db, true);
		done &= enter_all(db);
		flush(&signals, NEVER);
		done &= delivery_state() == DELIVERY_DONE;
		while (prune(db) <= monotonic_ms())
			;
	} else {
		serve(db, signals.fd);
		/* Without the module there is nothing to lose. */
		done = journal_drain(db, true) || !journal_kernel();
		done &= enter_all(db);
		flush(NULL, monotonic_ms() + LAST_CALL_MS);
	}

	delivery_exit();
	journal_close();
	db_free(db);
	return done ? EXIT_SUCCESS : EXIT_FAILURE;
}
