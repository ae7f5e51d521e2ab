// SPDX-License-Identifier: MIT
/* mig-license-server: keeps the meters' records in the fleet's ledger, and gives verdicts. */
#include <err.h>
#include <netdb.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "accounting/ledger/ledger.h"
#include "http.h"
#include "settings.h"

#define DEFAULT_ADDRESS	"127.0.0.1:7171"
#define MAX_CONNECTIONS	16384
#define SPARE_FILES	64
#define PEM_SIZE	65536

static const char usage[] =
	"usage: mig-license-server --token-file FILE [OPTION...]\n"
	"Collects the meters' records in the fleet's ledger, and grants or denies leases.\n\n"
	"  --token-file FILE      the tokens that meters may present, one a line\n"
	"  --ledger FILE|URI      SQLite file or postgresql:// (" DEFAULT_LEDGER ")\n"
	"  --listen ADDRESS:PORT  (" DEFAULT_ADDRESS ")\n"
	"  --tls-cert FILE        serve HTTPS with this PEM certificate chain\n"
	"  --tls-key FILE         and this key\n"
	"  --seats PROFILE=N      deny leases of PROFILE beyond N at once; may be repeated\n"
	"  --seat-timeout TIME    free the seats of a host that is silent this long (1h)\n"
	"  --max-request BYTES    refuse larger requests (1048576)\n";

static void add_seats(const char *text)
{
	size_t len = strcspn(text, "=");
	struct seats seats = {};

	if (!len || !text[len] || len >= sizeof(seats.profile) || strcspn(text, " ,") < len)
		errx(EXIT_USAGE, "--seats takes PROFILE=N, such as 1g.10gb=40, not \"%s\"", text);
	memcpy(seats.profile, text, len);
	seats.count = (int64_t)number_option("--seats", text + len + 1, 0, INT32_MAX);
	for (size_t i = 0; i < settings.nr_seats; i++)
		if (!strcmp(settings.seats[i].profile, seats.profile))
			errx(EXIT_USAGE, "--seats names %s twice", seats.profile);
	settings.seats = xreallocarray(settings.seats, settings.nr_seats + 1, sizeof(seats));
	settings.seats[settings.nr_seats++] = seats;
}

static char *read_pem(const char *path)
{
	char *text = xcalloc(PEM_SIZE, 1);
	int ret = read_text(path, text, PEM_SIZE);

	if (ret)
		errx(EXIT_USAGE, "%s: %s", path, strerror(-ret));
	return text;
}

/* Returns the address to listen on. */
static const char *parse_options(int argc, char **argv)
{
	static const struct option options[] = {
		{ "ledger", required_argument, NULL, 'l' },
		{ "listen", required_argument, NULL, 'a' },
		{ "token-file", required_argument, NULL, 't' },
		{ "tls-cert", required_argument, NULL, 'c' },
		{ "tls-key", required_argument, NULL, 'k' },
		{ "seats", required_argument, NULL, 's' },
		{ "seat-timeout", required_argument, NULL, 'T' },
		{ "max-request", required_argument, NULL, 'm' },
		{}
	};
	const char *address = DEFAULT_ADDRESS, *token_file = NULL, *fault;
	int option;

	while ((option = daemon_option(argc, argv, options, usage)) != -1) {
		if (option == 'l')
			settings.ledger = optarg;
		else if (option == 'a')
			address = optarg;
		else if (option == 't')
			token_file = optarg;
		else if (option == 'c')
			settings.tls_cert = read_pem(optarg);
		else if (option == 'k')
			settings.tls_key = read_pem(optarg);
		else if (option == 's')
			add_seats(optarg);
		else if (option == 'T')
			settings.seat_timeout_ms = duration_option("--seat-timeout", optarg, 100);
		else
			settings.max_request = number_option("--max-request", optarg, 4096,
							     1 << 26);
	}

	if (!token_file)
		errx(EXIT_USAGE, "--token-file is needed; make a token with: openssl rand -hex 32");
	fault = read_tokens(token_file, settings.tokens);
	if (fault)
		errx(EXIT_USAGE, "%s: %s", token_file, fault);
	if (!settings.tls_cert != !settings.tls_key)
		errx(EXIT_USAGE, "--tls-cert and --tls-key go together");
	return address;
}

static int listen_on(const char *address)
{
	const struct addrinfo hints = { .ai_socktype = SOCK_STREAM };
	const char *colon = strrchr(address, ':');
	struct addrinfo *found;
	int fd, ret, on = 1;
	uint64_t port;
	bool brackets;
	char *host;

	if (!colon || colon == address || !parse_number(colon + 1, UINT16_MAX, &port))
		errx(EXIT_USAGE, "--listen takes ADDRESS:PORT, such as 0.0.0.0:7171 or [::1]:7171");
	brackets = *address == '[' && colon[-1] == ']';
	host = xasprintf("%.*s", (int)(colon - address) - 2 * brackets, address + brackets);
	ret = getaddrinfo(host, colon + 1, &hints, &found);
	free(host);
	if (ret)
		errx(EXIT_USAGE, "--listen %s: %s", address, gai_strerror(ret));

	fd = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) ||
	    bind(fd, found->ai_addr, found->ai_addrlen) || listen(fd, SOMAXCONN))
		err(EXIT_FAILURE, "cannot listen on %s", address);
	freeaddrinfo(found);
	return fd;
}

static void announce(int fd)
{
	char host[NI_MAXHOST], port[NI_MAXSERV];
	struct sockaddr_storage address = {};
	socklen_t len = sizeof(address);
	bool v6;

	if (getsockname(fd, (struct sockaddr *)&address, &len) ||
	    getnameinfo((struct sockaddr *)&address, len, host, sizeof(host), port, sizeof(port),
			NI_NUMERICHOST | NI_NUMERICSERV))
		err(EXIT_FAILURE, "cannot name the socket");
	v6 = address.ss_family == AF_INET6;
	say("listening on %s://%s%s%s:%s", settings.tls_cert ? "https" : "http", v6 ? "[" : "",
	    host, v6 ? "]" : "", port);
	if (!settings.tls_cert && strncmp(host, "127.", 4) != 0 && strcmp(host, "::1") != 0)
		say("tokens cross the network in the clear; give --tls-cert and --tls-key");
}

/* Each meter keeps a connection, so take all the descriptors that are allowed. */
static unsigned int connection_limit(void)
{
	struct rlimit limit = {};

	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = limit.rlim_max;
	if (setrlimit(RLIMIT_NOFILE, &limit) || limit.rlim_cur < 2UL * SPARE_FILES)
		return SPARE_FILES;
	return limit.rlim_cur - SPARE_FILES < MAX_CONNECTIONS ? limit.rlim_cur - SPARE_FILES :
								MAX_CONNECTIONS;
}

static void check_ledger(void)
{
	struct db *db = db_new(settings.ledger, true);

	ledger_make_dir(settings.ledger);
	ledger_begin(db, LEDGER_FLEET);
	if (!db_commit(db))
		errx(EXIT_FAILURE, "%s", db_error(db));
	db_free(db);
}

int main(int argc, char **argv)
{
	const char *address = parse_options(argc, argv);
	struct MHD_Daemon *daemon;
	int fd, signal_number;
	sigset_t stop;

	fd = listen_on(address);
	check_ledger();
	block_stop_signals(&stop);
	daemon = http_start(fd, connection_limit());
	if (!daemon)
		errx(EXIT_FAILURE, "cannot start%s", settings.tls_cert ?
		     "; are --tls-cert and --tls-key PEM files that belong together?" : "");
	announce(fd);

	sigwait(&stop, &signal_number);
	http_stop(daemon);
	return EXIT_SUCCESS;
}
