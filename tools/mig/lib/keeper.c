// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "keeper.h"
#include "rights.h"
#include "util.h"

#define DIGITS		"0123456789abcdef"
#define DIGEST_LENGTH	32
/* The keeper serves one worker at a time, so none may keep it waiting. */
#define REQUEST_SECONDS	1
#define ANSWER_SECONDS	20

struct message {
	uint32_t request;
	int32_t error;
	char name[KEPT_NAME_SIZE];
};

static struct sockaddr_un address_of(const char *path)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	copy_string(address.sun_path, path, sizeof(address.sun_path));
	return address;
}

static void limit_wait(int socket, time_t seconds)
{
	struct timeval limit = { .tv_sec = seconds };

	setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof(limit));
}

int keeper_ask(const char *socket_path, enum keeper_request request, char *name, int *file)
{
	int connection = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0), given = -1;
	struct sockaddr_un address = address_of(socket_path);
	struct message message = { .request = request };

	if (connection < 0)
		return -errno;
	copy_string(message.name, name, sizeof(message.name));
	limit_wait(connection, ANSWER_SECONDS);
	if (connect(connection, &address, sizeof(address))) {
		message.error = ECONNREFUSED;
	} else {
		send_with_fd(connection, &message, sizeof(message),
			     request == KEEPER_KEEP ? *file : -1);
		if (!receive_with_fd(connection, &message, sizeof(message), &given))
			message.error = ECONNRESET;
	}
	close(connection);
	if (request != KEEPER_KEEP)
		*file = given;
	else if (!message.error)
		strncpy(name, message.name, KEPT_NAME_SIZE);
	return -message.error;
}

int keeper_listen(const char *socket_path)
{
	int listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0), error;
	struct sockaddr_un address = address_of(socket_path);

	if (listener < 0)
		return -errno;
	unlink(socket_path);
	if (!bind(listener, &address, sizeof(address)) && !chmod(socket_path, 0666) &&
	    !listen(listener, SOMAXCONN))
		return listener;
	error = errno;
	close(listener);
	return -error;
}

static bool is_digest(const char *text)
{
	return strspn(text, DIGITS) == DIGEST_LENGTH && !text[DIGEST_LENGTH];
}

static bool is_name(const char *name)
{
	const char *dot = name + strspn(name, DIGITS "-");

	return dot > name && *dot == '.' && is_digest(dot + 1);
}

/* Only a file that KEEPER_CREATE gave out is like this. An existing one is never replaced. */
static int keep(int directory, const char *owner, char *name, int file)
{
	char path[32], digest[DIGEST_LENGTH + 1];
	struct stat status;

	if (!is_digest(name) || fstat(file, &status) || status.st_nlink ||
	    status.st_mode != (S_IFREG | 0600) || status.st_uid != geteuid())
		return -EINVAL;
	copy_string(digest, name, sizeof(digest));
	snprintf(name, KEPT_NAME_SIZE, "%s.%s", owner, digest);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", file);
	return linkat(AT_FDCWD, path, directory, name, AT_SYMLINK_FOLLOW) ? -errno : 0;
}

/* Returns the file to give, or -1. */
static int carry_out(struct message *message, int directory, const char *owner, int received)
{
	int file = -1;

	errno = EINVAL;
	if (message->request == KEEPER_KEEP)
		errno = -keep(directory, owner, message->name, received);
	else if (message->request == KEEPER_CREATE)
		file = openat(directory, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
	else if (message->request == KEEPER_OPEN && is_name(message->name))
		file = openat(directory, message->name, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
	message->error = file < 0 ? errno : 0;
	return file;
}

void keeper_serve(int listener, int directory, bool (*find_owner)(pid_t pid, char *owner))
{
	int connection = accept4(listener, NULL, NULL, SOCK_CLOEXEC), received = -1, given = -1;
	char owner[OWNER_SIZE];
	struct message message;
	struct ucred peer;

	if (connection < 0)
		return;
	limit_wait(connection, REQUEST_SECONDS);
	if (!getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) }) &&
	    find_owner(peer.pid, owner) &&
	    receive_with_fd(connection, &message, sizeof(message), &received)) {
		message.name[KEPT_NAME_SIZE - 1] = '\0';
		given = carry_out(&message, directory, owner, received);
		send_with_fd(connection, &message, sizeof(message), given);
	}
	if (received >= 0)
		close(received);
	if (given >= 0)
		close(given);
	close(connection);
}
