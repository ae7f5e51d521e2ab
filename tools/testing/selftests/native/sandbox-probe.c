// SPDX-License-Identifier: GPL-2.0
/*
 * A worker loads this in place of the driver. It tries what the sandbox should refuse, on
 * things that the test has made and names in PROBE_*, and prints "WHAT ok" or "WHAT ERRNO".
 */
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/shm.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <unistd.h>

#include "lib/util.h"

static void report(const char *what, long result)
{
	printf("%s %s\n", what, result < 0 ? strerrorname_np(errno) : "ok");
}

static const char *given(const char *name)
{
	return getenv(name) ?: "";
}

static int number(const char *name)
{
	return (int)strtol(given(name), NULL, 10);
}

static int connect_to(const void *address, socklen_t length)
{
	int fd = socket(*(const sa_family_t *)address, SOCK_STREAM, 0);

	return fd < 0 ? fd : connect(fd, address, length);
}

static void probe_files(void)
{
	char path[64];

	report("own-instance", open(given("PROBE_OWN"), O_RDONLY));
	report("neighbours-instance", open(given("PROBE_NEIGHBOUR"), O_RDONLY));
	report("host-file", open(given("PROBE_FILE"), O_RDONLY));
	report("change-library", access(given("PROBE_LIBRARY"), W_OK));
	report("change-root", access("/", W_OK));
	report("new-scratch-file", open(given("PROBE_SCRATCH"), O_CREAT | O_EXCL, 0600));
	snprintf(path, sizeof(path), "/proc/self/../%d", number("PROBE_PID"));
	report("see-process", access(path, F_OK));
}

static void probe_network(void)
{
	struct sockaddr_un abstract = { .sun_family = AF_UNIX };
	struct sockaddr_in tcp = {
		.sin_family = AF_INET,
		.sin_port = htons(number("PROBE_PORT")),
		.sin_addr.s_addr = htonl(INADDR_LOOPBACK),
	};
	int length = snprintf(abstract.sun_path + 1, sizeof(abstract.sun_path) - 1, "%s",
			      given("PROBE_SOCKET"));

	report("tcp", connect_to(&tcp, sizeof(tcp)));
	report("abstract-socket", connect_to(&abstract, sizeof(sa_family_t) + 1 + length));
}

/* Where it is let through, each of these does nothing, or fails for want of an object. */
static void probe_calls(void)
{
	pid_t child = fork(), other = number("PROBE_PID");
	char byte = 0;
	struct iovec local = { &byte, 1 }, nowhere = { NULL, 1 };

	if (!child)
		_exit(EXIT_SUCCESS);
	report("fork", child);
	report("exec", execl("", "", NULL));
	report("signal", kill(other, 0));
	report("read-process", process_vm_readv(other, &local, 1, &nowhere, 1, 0));
	report("unshare", unshare(0));
	report("mount", mount("", "", "", 0, NULL));
	report("terminal", ioctl(open("/dev/null", O_RDONLY), TIOCSTI, &byte));
	report("shared-memory", shmdt(&byte));
}

static void show_identity(void)
{
	FILE *status = fopen("/proc/self/status", "re");
	char line[256];

	while (status && fgets(line, sizeof(line), status))
		fputs(line, stdout);
	printf("jit-cache %s\n", getenv("CUDA_CACHE_DISABLE") ? "off" : "on");
}

/* Each of NVIDIA's files that it can read, with its last character. */
static void show_driver_files(void)
{
	glob_t found = {};
	char text[256];

	glob("/proc/driver/nvidia/{*,*/*/*,*/*/*/*/*,*/*/*/*/*/*}", GLOB_BRACE, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		if (!read_text(found.gl_pathv[i], text, sizeof(text)) && text[0])
			printf("%s %c\n", found.gl_pathv[i], text[strlen(text) - 1]);
	}
}

__attribute__((constructor)) static void probe(void)
{
	probe_calls();
	probe_files();
	probe_network();
	show_identity();
	show_driver_files();
	fflush(stdout);
}
