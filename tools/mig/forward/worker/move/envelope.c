// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#include "envelope.h"
#include "lib/keeper.h"
#include "stream.h"

/* "MIGSTATE" */
#define MAGIC	0x455441545347494dULL
#define VERSION	1

const char *keeper_socket;
static struct stream sent, stored;

static void transfer_head(char *name)
{
	struct transfer *transfer = &sent.transfer;
	uint64_t version;

	transfer_require(transfer, transfer_number(transfer, MAGIC) == MAGIC,
			 "this is not a worker's state");
	version = transfer_number(transfer, VERSION);
	transfer_require(transfer, version == VERSION,
			 "the state has format %llu, and this host reads only %d: upgrade it",
			 (unsigned long long)version, VERSION);
	transfer_bytes(transfer, name, KEPT_NAME_SIZE);
	name[KEPT_NAME_SIZE - 1] = '\0';
}

/* Random bytes come first, so that nobody can tell the digest from the rest. */
static void transfer_file(bool restoring, int file, void (*body)(struct transfer *transfer),
			  char *digest)
{
	char salt[32];

	stream_begin(&stored, restoring, file);
	transfer_require(&stored.transfer, getrandom(salt, sizeof(salt), 0) == sizeof(salt),
			 "getrandom: %m");
	transfer_bytes(&stored.transfer, salt, sizeof(salt));
	body(&stored.transfer);
	stream_end(&stored);
	for (size_t i = 0; i < DIGEST_SIZE; i++)
		sprintf(digest + 2 * i, "%02x", stored.digest[i]);
	transfer_require(&sent.transfer, transfer_is_good(&stored.transfer), "%s",
			 stored.transfer.reason);
}

static bool ask_keeper(enum keeper_request request, char *name, int *file)
{
	int error = keeper_ask(keeper_socket, request, name, file);

	if (error == -ENOENT && request == KEEPER_OPEN)
		return transfer_require(&sent.transfer, false, "--state-dir lacks %s", name);
	return transfer_require(&sent.transfer, !error, "cannot use migd's --state-dir: %s",
				strerror(-error));
}

static void save(void (*body)(struct transfer *transfer))
{
	char name[KEPT_NAME_SIZE] = "";
	int file = -1;

	if (keeper_socket && ask_keeper(KEEPER_CREATE, name, &file)) {
		transfer_file(false, file, body, name);
		if (transfer_is_good(&sent.transfer))
			ask_keeper(KEEPER_KEEP, name, &file);
		close(file);
	}
	transfer_head(name);
	if (!keeper_socket)
		body(&sent.transfer);
	stream_end(&sent);
}

static void restore(void (*body)(struct transfer *transfer))
{
	char name[KEPT_NAME_SIZE], digest[2 * DIGEST_SIZE + 1];
	int file = -1;

	transfer_head(name);
	if (!*name && transfer_is_good(&sent.transfer))
		body(&sent.transfer);
	stream_end(&sent);
	if (!*name ||
	    !transfer_require(&sent.transfer, keeper_socket,
			      "the state is in a file, and this host's migd has no --state-dir") ||
	    !ask_keeper(KEEPER_OPEN, name, &file))
		return;
	transfer_file(true, file, body, digest);
	close(file);
	transfer_require(&sent.transfer, strstr(name, digest),
			 "the state's file does not have the digest in its name");
}

const char *envelope_transfer(bool restoring, void (*body)(struct transfer *transfer))
{
	stream_begin(&sent, restoring, -1);
	(restoring ? restore : save)(body);
	return transfer_is_good(&sent.transfer) ? NULL : sent.transfer.reason;
}
