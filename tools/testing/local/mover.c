// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <linux/mig_channel.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "lib/util.h"
#include "mover.h"
#include "peers.h"

/* The part of a channel that a restore writes to. The two workers share it here. */
#define CONTROL_SIZE (384 << 10)

static struct {
	struct mig_state_message head;
	char data[MIG_STATE_MAX_DATA + 1];
} message;
static char outcome[256];
static uint32_t serial;

static double now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static bool has_stopped(pid_t pid)
{
	char pattern[40], text[512];
	bool stopped = true;
	glob_t found = {};

	snprintf(pattern, sizeof(pattern), "/proc/%d/task/*/stat", pid);
	glob(pattern, GLOB_NOSORT, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++)
		stopped &= read_text(found.gl_pathv[i], text, sizeof(text)) ||
			   !strchr("RS", strrchr(text, ')')[2]);
	globfree(&found);
	return stopped;
}

static void send_message(int state, uint32_t type, size_t size)
{
	serial += type <= MIG_STATE_RUN;
	message.head = (struct mig_state_message){ type, serial };
	send(state, &message, sizeof(message.head) + size, MSG_NOSIGNAL);
}

void mover_park(int state)
{
	send_message(state, MIG_STATE_PARK, 0);
}

/* Any data goes to @file. If the worker does not say DONE, the outcome is @failure and why. */
static bool await_done(const struct move *move, int state, int file, const char *failure)
{
	struct pollfd fds[] = { { state, POLLIN, 0 }, { move->peers, POLLIN, 0 } };
	ssize_t size;

	for (;;) {
		poll(fds, ARRAY_SIZE(fds), -1);
		if (fds[1].revents)
			peers_serve();
		if (!fds[0].revents)
			continue;
		size = recv(state, &message, sizeof(message) - 1, 0) -
		       (ssize_t)sizeof(message.head);
		if (size < 0 || message.head.type != MIG_STATE_DATA)
			break;
		if (write(file, message.data, size) != size)
			err(EXIT_FAILURE, "cannot keep a worker's state");
	}
	if (size >= 0 && message.head.type == MIG_STATE_DONE)
		return true;
	snprintf(outcome, sizeof(outcome), "%s %.*s", failure, size < 0 ? 64 : (int)size,
		 size < 0 ? "the worker has ended" : message.data);
	return false;
}

static bool save(const struct move *move, int file)
{
	int state = move->worker->state;

	mover_park(state);
	if (!await_done(move, state, -1, "save-failed"))
		return false;
	send_message(state, MIG_STATE_SAVE, 0);
	return await_done(move, state, file, "save-failed");
}

/* Every piece but the last is of the largest size. A worker that refuses stops reading. */
static bool restore(const struct move *move, int state, int file)
{
	struct pollfd either = { state, POLLIN | POLLOUT, 0 };
	ssize_t size = 1;

	send_message(state, MIG_STATE_RESTORE, 0);
	lseek(file, 0, SEEK_SET);
	while (size > 0 && poll(&either, 1, -1) && either.revents == POLLOUT) {
		size = read(file, message.data, MIG_STATE_MAX_DATA);
		send_message(state, size > 0 ? MIG_STATE_DATA : MIG_STATE_DONE, MAX(size, 0));
	}
	return await_done(move, state, -1, "restore-failed");
}

static void dismiss(const struct mover_worker *worker)
{
	kill(worker->pid, SIGKILL);
	waitpid(worker->pid, NULL, 0);
	close(worker->state);
}

static int open_copy(const struct move *move, const char *suffix)
{
	char *path = move->directory ?
		     xasprintf("%s/%d-%05u.%s", move->directory, getpid(), serial, suffix) : NULL;
	int file = path ? open(path, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600) :
			  memfd_create(suffix, MFD_CLOEXEC);

	if (file < 0)
		err(EXIT_FAILURE, "%s", path ?: suffix);
	free(path);
	return file;
}

static void hand_over(const struct move *move, int file, int window, double save_ms)
{
	static char control[CONTROL_SIZE];
	struct mover_worker next;
	double began;
	bool ready;

	if (pread(move->memory, control, CONTROL_SIZE, 0) != CONTROL_SIZE ||
	    write(window, control, CONTROL_SIZE) != CONTROL_SIZE)
		err(EXIT_FAILURE, "cannot copy a channel");
	next = move->start(move->index);
	ready = await_done(move, next.state, -1, "restore-failed");
	began = now_ms();
	if (ready && restore(move, next.state, file)) {
		snprintf(outcome, sizeof(outcome), "moved %.3f %.3f", save_ms, now_ms() - began);
		dismiss(move->worker);
		*move->worker = next;
		return;
	}
	dismiss(&next);
	if (pwrite(move->memory, control, CONTROL_SIZE, 0) != CONTROL_SIZE)
		err(EXIT_FAILURE, "cannot copy a channel");
}

const char *move_channel(const struct move *move)
{
	int file = open_copy(move, "state"), window = open_copy(move, "window");
	double began;

	kill(move->guest, SIGSTOP);
	while (!has_stopped(move->guest))
		usleep(100);
	began = now_ms();
	if (save(move, file))
		hand_over(move, file, window, now_ms() - began);
	send_message(move->worker->state, MIG_STATE_RUN, 0);
	kill(move->guest, SIGCONT);
	close(file);
	close(window);
	return outcome;
}
