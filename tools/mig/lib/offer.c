// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <libgen.h>
#include <pthread.h>
#include <search.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "offer.h"
#include "rights.h"
#include "util.h"

#define PATIENCE_S	30
#define RETRY_US	10000

static const char *socket_prefix;
/* Guards the rest. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *offers;
static int listener = -1;
static uint64_t server;

void offers_init(const char *prefix)
{
	socket_prefix = prefix;
}

static int by_ticket(const void *left, const void *right)
{
	return memcmp(left, right, sizeof(struct ticket));
}

static struct sockaddr_un address_of(uint64_t number)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	snprintf(address.sun_path, sizeof(address.sun_path), "%s%016" PRIx64, socket_prefix,
		 number);
	return address;
}

static void limit_waits(int connection)
{
	const struct timeval patience = { .tv_sec = PATIENCE_S };

	setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	setsockopt(connection, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
}

static void answer(int connection)
{
	struct ticket ticket;
	struct offer **found;

	limit_waits(connection);
	if (TEMP_FAILURE_RETRY(recv(connection, &ticket, sizeof(ticket), 0)) != sizeof(ticket))
		return;
	pthread_mutex_lock(&lock);
	found = tfind(&ticket, &offers, by_ticket);
	if (found)
		send_with_fd(connection, &(*found)->goods, sizeof(struct goods), (*found)->fd);
	pthread_mutex_unlock(&lock);
}

static void *serve(void *unused)
{
	for (;;) {
		int connection = accept4(listener, NULL, NULL, SOCK_CLOEXEC);

		if (connection < 0) {
			usleep(RETRY_US);
			continue;
		}
		answer(connection);
		close(connection);
	}
	return NULL;
}

static void remove_if_dead(const char *path)
{
	int probe = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	if (probe < 0)
		return;
	copy_string(address.sun_path, path, sizeof(address.sun_path));
	if (connect(probe, &address, sizeof(address)) && errno == ECONNREFUSED)
		unlink(path);
	close(probe);
}

/* The directory's lock keeps a socket that does not listen yet from being taken for dead. */
static int sweep_and_listen(int fd)
{
	char *pattern = xasprintf("%s*", socket_prefix), *path = xasprintf("%s", pattern);
	int directory = open(dirname(path), O_RDONLY | O_DIRECTORY | O_CLOEXEC), error = 0;
	struct sockaddr_un address = address_of(server);
	glob_t found = {};

	if (directory < 0 || TEMP_FAILURE_RETRY(flock(directory, LOCK_EX)))
		error = errno;
	else
		glob(pattern, GLOB_NOSORT, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++)
		remove_if_dead(found.gl_pathv[i]);
	if (!error && (bind(fd, &address, sizeof(address)) || listen(fd, SOMAXCONN)))
		error = errno;
	if (directory >= 0)
		close(directory);
	globfree(&found);
	free(pattern);
	free(path);
	return error;
}

/* This and the next return 0 or an errno. */
static int start_serving(void)
{
	sigset_t all, old;
	pthread_t thread;
	int error;

	if (getrandom(&server, sizeof(server), 0) < 0)
		return errno;
	listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	if (listener < 0)
		return errno;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	error = sweep_and_listen(listener) ?: pthread_create(&thread, NULL, serve, NULL);
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	if (error) {
		close(listener);
		listener = -1;
	}
	return error;
}

static int add(struct offer *offer)
{
	int error = listener < 0 ? start_serving() : 0;

	if (error)
		return error;
	offer->ticket.server = server;
	if (getrandom(offer->ticket.key, sizeof(offer->ticket.key), 0) < 0)
		return errno;
	return tsearch(offer, &offers, by_ticket) ? 0 : ENOMEM;
}

struct offer *offer_make(const struct goods *goods, int fd)
{
	struct offer *offer = xcalloc(1, sizeof(*offer));
	int error;

	offer->goods = *goods;
	offer->fd = fd;
	pthread_mutex_lock(&lock);
	error = add(offer);
	pthread_mutex_unlock(&lock);
	if (!error)
		return offer;
	offer_withdraw(offer);
	errno = error;
	return NULL;
}

void offer_withdraw(struct offer *offer)
{
	if (!offer)
		return;
	pthread_mutex_lock(&lock);
	tdelete(offer, &offers, by_ticket);
	pthread_mutex_unlock(&lock);
	if (offer->fd >= 0)
		close(offer->fd);
	free(offer);
}

bool offer_fetch(const struct ticket *ticket, uint64_t type, struct goods *goods, int *fd)
{
	int connection = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0), received = -1;
	struct sockaddr_un address = address_of(ticket->server);
	bool stands;

	if (connection < 0)
		return false;
	limit_waits(connection);
	stands = !TEMP_FAILURE_RETRY(connect(connection, &address, sizeof(address))) &&
		 send(connection, ticket, sizeof(*ticket), MSG_NOSIGNAL) > 0 &&
		 receive_with_fd(connection, goods, sizeof(*goods), &received) &&
		 goods->type == type;
	close(connection);
	if (stands && fd)
		*fd = received;
	else if (received >= 0)
		close(received);
	return stands;
}
