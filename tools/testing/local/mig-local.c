// SPDX-License-Identifier: GPL-2.0
/*
 * Runs a command with the guest's libcuda and real workers, on one machine with no kernel
 * module. Each process that calls cuInit connects to a socket and gets a channel: the
 * connection is its doorbell, and a memfd its part of the window. The socket's directory stands
 * in for the slice's in sysfs. Another memfd is the slice's pinned memory.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <getopt.h>
#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <linux/mig_pci.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "control/host/pinned.h"
#include "facts.h"
#include "lib/activity.h"
#include "lib/rights.h"
#include "lib/scratch.h"
#include "moving.h"
#include "peers.h"
#include "sim/version.h"

/* In a range that distributions leave unallocated. */
#define SANDBOX_UID "1900000000"

static const char usage[] =
	"usage: mig-local [OPTION]... -- COMMAND...\n"
	"  --cuda PATH            the driver that workers load (the simulator's)\n"
	"  --instance UUID        its device ($CUDA_VISIBLE_DEVICES, or 0)\n"
	"  --slice UUID           what COMMAND knows it by (the instance's UUID)\n"
	"  --another              add it to the slices of the mig-local that runs this one\n"
	"  --device PATH          confine workers, and let them open this node; needs root\n"
	"  --seccomp enforce|log  what their filter does; --log-only is the second\n"
	"  --libraries LIST       those that workers may load, as for migd\n"
	"  --channels N           how many processes can use CUDA at once (32)\n"
	"  --channel-mib N        the size of each channel (8)\n"
	"  --pinned-memory SIZE   the slice's extents, such as 4G (0)\n"
	"  --worker PATH          another build of mig-worker\n"
	"  --with-shm             give that one --shm too, which the first release refuses\n"
	"  --movable              let a process move its workers, by connecting to $MIG_LOCAL_MOVE\n"
	"  --move-every MS        also move every worker, at random times that far apart\n"
	"  --park-ms MS           how long a move waits for kernels and host functions\n"
	"  --state-dir DIR        keep states in files, as migd does\n"
	"  --record DIR           leave each move's state and channel there, and a list in moves\n"
	"  --activity             at the end, print what the workers did, as JSON\n";

static const char *worker, *cuda, *instance, *uuid, *libraries, *seccomp = "enforce";
static const char **devices;
/* The directory that the workers share. */
static char *shm;
static unsigned int nr_devices, nr_channels = 32, channel_mib = 8, pinned_mib;
static bool show_activity, another, with_shm;

static pid_t workers[MIG_MDEV_MAX_CHANNELS], clients[MIG_MDEV_MAX_CHANNELS];
/* Unlike an index, a channel's serial number is never used again. */
static uint64_t serials[MIG_MDEV_MAX_CHANNELS], last_serial;
static struct worker_activity *activity, total;
static int activity_fd;
static sigset_t old_mask;

static void parse_options(int argc, char **argv)
{
	static const struct option options[] = {
		{ "cuda", required_argument, NULL, 'l' },
		{ "instance", required_argument, NULL, 'i' },
		{ "slice", required_argument, NULL, 'u' },
		{ "another", no_argument, NULL, 'A' },
		{ "device", required_argument, NULL, 'd' },
		{ "seccomp", required_argument, NULL, 's' },
		{ "log-only", no_argument, NULL, 'L' },
		{ "libraries", required_argument, NULL, 'b' },
		{ "channels", required_argument, NULL, 'n' },
		{ "channel-mib", required_argument, NULL, 'm' },
		{ "pinned-memory", required_argument, NULL, 'p' },
		{ "worker", required_argument, NULL, 'w' },
		{ "with-shm", no_argument, NULL, 'S' },
		{ "movable", no_argument, NULL, 'M' },
		{ "move-every", required_argument, NULL, 'E' },
		{ "park-ms", required_argument, NULL, 'P' },
		{ "state-dir", required_argument, NULL, 'D' },
		{ "record", required_argument, NULL, 'R' },
		{ "activity", no_argument, NULL, 'a' },
		{ "help", no_argument, NULL, 'h' },
		{}
	};
	int option;

	devices = xcalloc(argc, sizeof(*devices));
	while ((option = getopt_long(argc, argv, "+", options, NULL)) != -1) {
		switch (option) {
		case 'l':
			/* A confined worker has another working directory. */
			cuda = strchr(optarg, '/') ? realpath(optarg, NULL) ?: optarg : optarg;
			break;
		case 'i':
			instance = optarg;
			break;
		case 'u':
			if (!is_uuid(optarg))
				errx(EXIT_USAGE, "--slice takes a UUID in lower case, not %s",
				     optarg);
			uuid = optarg;
			break;
		case 'A':
			another = true;
			break;
		case 'd':
			devices[nr_devices++] = optarg;
			break;
		case 's':
			seccomp = optarg;
			break;
		case 'b':
			libraries = optarg;
			break;
		case 'L':
			seccomp = "log";
			break;
		case 'n':
			nr_channels = number_option("--channels", optarg, 1, MIG_MDEV_MAX_CHANNELS);
			break;
		case 'm':
			channel_mib = number_option("--channel-mib", optarg, 1, 2048);
			break;
		case 'p':
			pinned_mib = pinned_option(optarg);
			break;
		case 'w':
			worker = optarg;
			break;
		case 'S':
			with_shm = true;
			break;
		case 'E':
			moving.every_ms = number_option("--move-every", optarg, 1, INT_MAX / 2);
			fallthrough;
		case 'M':
			moving.is_on = true;
			break;
		case 'P':
			moving.park_ms = optarg;
			break;
		case 'D':
			moving.state_dir = optarg;
			break;
		case 'R':
			moving.record = optarg;
			break;
		case 'a':
			show_activity = true;
			break;
		default:
			fputs(usage, option == 'h' ? stdout : stderr);
			exit(option == 'h' ? EXIT_SUCCESS : EXIT_USAGE);
		}
	}
	if (optind == argc) {
		fputs(usage, stderr);
		exit(EXIT_USAGE);
	}
}

static char *in_libdir(const char *name)
{
	char self[PATH_MAX] = "";

	if (readlink("/proc/self/exe", self, sizeof(self) - 1) < 0)
		err(EXIT_FAILURE, "/proc/self/exe");
	return xasprintf("%s/lib/mig-mdev/%s", dirname(dirname(self)), name);
}

static int sealed_memfd(const char *name, size_t size)
{
	int fd = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);

	if (fd < 0 || ftruncate(fd, (off_t)size) ||
	    fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW))
		err(EXIT_FAILURE, "cannot make a memfd");
	return fd;
}

static pid_t fork_child(void)
{
	pid_t pid = fork();

	if (pid < 0)
		err(EXIT_FAILURE, "fork");
	if (!pid)
		sigprocmask(SIG_SETMASK, &old_mask, NULL);
	return pid;
}

static __noreturn void exec_worker(unsigned int index, int connection, int memory, int extents,
				   int state)
{
	const char *const fixed[] = {
		worker, "--instance", instance, "--cuda", cuda,
		"--channel-fd", xasprintf("%d", dup(connection)),
		"--memory-fd", xasprintf("%d", dup(memory)),
		"--activity-fd", xasprintf("%d", dup(activity_fd)),
		"--index", xasprintf("%u", index), "--seccomp", seccomp,
	};
	const char **argv = xcalloc(ARRAY_SIZE(fixed) + 2UL * nr_devices + 9 + MOVING_OPTIONS,
				    sizeof(*argv));
	const char **next = mempcpy(argv, fixed, sizeof(fixed));

	if (extents >= 0) {
		*next++ = "--extents-fd";
		*next++ = xasprintf("%d", dup(extents));
	}
	if (state >= 0)
		next = moving_add_options(next, dup(state));
	if (with_shm) {
		*next++ = "--shm";
		*next++ = shm;
	}
	if (libraries) {
		*next++ = "--libraries";
		*next++ = libraries;
	}
	if (nr_devices) {
		*next++ = "--uid";
		*next++ = SANDBOX_UID;
	}
	for (unsigned int i = 0; i < nr_devices; i++) {
		*next++ = "--device";
		*next++ = devices[i];
	}
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	execv(worker, (char **)argv);
	err(EXIT_FAILURE, "%s", worker);
}

static void answer(int connection, int error, int memory)
{
	send_with_fd(connection, &error, sizeof(error), memory);
}

static pid_t pid_of(int connection)
{
	struct ucred client = {};

	getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &client, &(socklen_t){ sizeof(client) });
	return client.pid;
}

static struct mover_worker fork_worker(unsigned int index, int connection, int memory, bool parked)
{
	int extents[2] = { -1, -1 }, state[2] = { -1, -1 };
	pid_t pid;

	if ((pinned_mib && socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, extents)) ||
	    (moving.is_on && socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, state)))
		err(EXIT_FAILURE, "socketpair");
	if (parked)
		mover_park(state[0]);
	pid = fork_child();
	if (!pid)
		exec_worker(index, connection, memory, extents[1], state[1]);
	if (pinned_mib) {
		peers_add(extents[0], serials[index], WORKER);
		close(extents[1]);
	}
	if (moving.is_on)
		close(state[1]);
	return (struct mover_worker){ pid, state[0] };
}

static void start_worker(unsigned int index, int connection, int memory)
{
	struct mover_worker started;

	clients[index] = pid_of(connection);
	serials[index] = ++last_serial;
	started = fork_worker(index, connection, memory, false);
	workers[index] = started.pid;
	if (moving.is_on)
		moving_add(index, clients[index], connection, memory, started);
}

/* For the newest channel of the process that asks. */
static void open_extents(int listener)
{
	int connection = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
	uint64_t serial = 0;
	pid_t pid;

	if (connection < 0)
		return;
	pid = pid_of(connection);
	for (unsigned int i = 0; i < nr_channels; i++) {
		if (clients[i] == pid && serials[i] > serial)
			serial = serials[i];
	}
	if (serial)
		peers_add(connection, serial, GUEST);
	else
		close(connection);
}

static void open_channel(int listener)
{
	int connection = accept4(listener, NULL, NULL, SOCK_CLOEXEC), memory;
	unsigned int index = 0;

	if (connection < 0)
		return;
	while (index < nr_channels && workers[index])
		index++;
	if (index == nr_channels) {
		answer(connection, EBUSY, -1);
	} else {
		memory = sealed_memfd("mig-channel", (size_t)channel_mib << 20);
		answer(connection, 0, memory);
		start_worker(index, connection, memory);
		close(memory);
	}
	close(connection);
}

/* In one message, as a read of the sysfs file gives it. */
static void list_processes(int listener)
{
	int connection = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
	char text[MIG_MDEV_MAX_CHANNELS * 32], *end = text;

	if (connection < 0)
		return;
	facts_complete();
	for (unsigned int i = 0; i < nr_channels; i++) {
		/* A worker outlives its process for a moment. */
		if (workers[i] && (!kill(clients[i], 0) || errno != ESRCH))
			end += sprintf(end, "%d %" PRIu64 "\n", clients[i],
				       (activity[i].memory_bytes + (1 << 20) - 1) >> 20);
	}
	send(connection, text, end - text, MSG_NOSIGNAL | MSG_DONTWAIT);
	close(connection);
}

static void worker_ended(pid_t pid, int status)
{
	for (unsigned int i = 0; i < nr_channels; i++) {
		if (workers[i] != pid)
			continue;
		if (WIFSIGNALED(status) && WTERMSIG(status) != SIGKILL)
			say("the worker of channel %u died: %s", i, strsignal(WTERMSIG(status)));
		total.launches += activity[i].launches;
		total.copied_bytes += activity[i].copied_bytes;
		if (activity[i].peak_memory_bytes > total.peak_memory_bytes)
			total.peak_memory_bytes = activity[i].peak_memory_bytes;
		activity[i] = (struct worker_activity){};
		workers[i] = 0;
		if (moving.is_on)
			moving_remove(i);
	}
}

enum source { SIGNALS, CHANNELS, PROCESSES, EXTENTS, PEERS, MOVES, NR_SOURCES };

/* Returns the command's wait status. */
static int serve(struct pollfd *fds, pid_t command)
{
	struct signalfd_siginfo info;
	int status;
	pid_t pid;

	for (;;) {
		if (poll(fds, NR_SOURCES, moving_timeout()) < 0)
			continue;
		if (moving.is_on)
			moving_serve(fds[MOVES].fd, fds[PEERS].fd, workers, activity, fork_worker);
		if (fds[PROCESSES].revents)
			list_processes(fds[PROCESSES].fd);
		if (fds[PEERS].revents)
			peers_serve();
		if (fds[EXTENTS].revents)
			open_extents(fds[EXTENTS].fd);
		if (!fds[SIGNALS].revents)
			open_channel(fds[CHANNELS].fd);
		else if (read(fds[SIGNALS].fd, &info, sizeof(info)) > 0 &&
			 info.ssi_signo != SIGCHLD)
			kill(command, (int)info.ssi_signo);
		while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
			if (pid == command)
				return status;
			worker_ended(pid, status);
		}
	}
}

static int listen_in(const char *directory, const char *name, int type)
{
	int fd = socket(AF_UNIX, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	snprintf(address.sun_path, sizeof(address.sun_path), "%s/%s", directory, name);
	if (fd < 0 || bind(fd, &address, sizeof(address)) || listen(fd, SOMAXCONN))
		err(EXIT_FAILURE, "%s", address.sun_path);
	return fd;
}

/* The sockets of the slices that come before this one, each with a colon after it. */
static const char *earlier_slices(void)
{
	const char *sockets = getenv("MIG_LOCAL_SOCKET");

	if (another && !sockets)
		errx(EXIT_USAGE, "--another works only in a command that mig-local runs");
	return another ? xasprintf("%s:", sockets) : "";
}

static void describe_slice(const char *directory, const char *earlier)
{
	char *simulator = in_libdir("sim/libcuda.so.1");
	struct local_slice slice = {
		.directory = directory,
		.instance = instance,
		.uuid = uuid,
		.nr_channels = nr_channels,
	};

	cuda = cuda ?: simulator;
	slice.cuda = cuda;
	slice.driver_version = strcmp(cuda, simulator) != 0 ? NULL : SIM_DRIVER_VERSION;
	while (*earlier)
		slice.index += *earlier++ == ':';
	facts_begin(&slice);
}

/* Confined workers get a tmpfs, as under migd. It is in a namespace that ends with this process. */
static void make_shm(const char *directory)
{
	shm = xasprintf("%s/shm", directory);
	if (mkdir(shm, 0700))
		err(EXIT_FAILURE, "%s", shm);
	/* Without the privilege for that, each worker says why it cannot be confined. */
	if (nr_devices && !unshare(CLONE_NEWNS) &&
	    (mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) || scratch_mount(shm)))
		err(EXIT_FAILURE, "cannot mount a tmpfs on %s", shm);
}

static int remove_file(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	remove(path);
	return 0;
}

static void remove_shm(void)
{
	if (nr_devices)
		umount2(shm, MNT_DETACH);
	nftw(shm, remove_file, 1, FTW_DEPTH | FTW_PHYS);
}

static __noreturn void exec_command(char **argv, const char *directory, const char *earlier)
{
	const char *path = getenv("LD_LIBRARY_PATH"), *guest = in_libdir("guest");

	setenv("MIG_LOCAL_SOCKET", xasprintf("%s%s/socket", earlier, directory), 1);
	/* It has named one of the host's devices. */
	unsetenv("CUDA_VISIBLE_DEVICES");
	setenv("LD_LIBRARY_PATH", path && *path ? xasprintf("%s:%s", guest, path) : guest, 1);
	execvp(argv[0], argv);
	err(127, "%s", argv[0]);
}

int main(int argc, char **argv)
{
	char *directory = xasprintf("%s/mig-local-XXXXXX", getenv("TMPDIR") ?: "/tmp");
	struct pollfd fds[NR_SOURCES];
	int status, ended;
	const char *earlier;
	sigset_t mask;
	pid_t command;

	parse_options(argc, argv);
	with_shm |= !worker;
	worker = worker ?: in_libdir("mig-worker");
	earlier = earlier_slices();
	instance = instance ?: getenv("CUDA_VISIBLE_DEVICES") ?: "0";
	activity_fd = sealed_memfd("mig-activity", ACTIVITY_FILE_SIZE);
	activity = mmap(NULL, ACTIVITY_FILE_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED,
			activity_fd, 0);
	if (activity == MAP_FAILED || !mkdtemp(directory))
		err(EXIT_FAILURE, "%s", directory);
	describe_slice(directory, earlier);
	for (int i = 0; i < NR_SOURCES; i++)
		fds[i] = (struct pollfd){ .fd = -1, .events = POLLIN };
	fds[CHANNELS].fd = listen_in(directory, "socket", SOCK_STREAM);
	fds[PROCESSES].fd = listen_in(directory, "processes", SOCK_STREAM);
	if (pinned_mib) {
		fds[EXTENTS].fd = listen_in(directory, "extents", SOCK_SEQPACKET);
		fds[PEERS].fd = peers_start(pinned_mib / (MIG_EXTENT_SIZE >> 20));
	}

	if (moving.is_on) {
		fds[MOVES].fd = listen_in(directory, "move", SOCK_STREAM);
		moving_begin(directory);
	}

	sigemptyset(&mask);
	sigaddset(&mask, SIGCHLD);
	sigaddset(&mask, SIGHUP);
	sigaddset(&mask, SIGINT);
	sigaddset(&mask, SIGTERM);
	sigprocmask(SIG_BLOCK, &mask, &old_mask);
	command = fork_child();
	if (!command)
		exec_command(argv + optind, directory, earlier);
	make_shm(directory);
	fds[SIGNALS].fd = signalfd(-1, &mask, SFD_CLOEXEC);
	status = serve(fds, command);

	for (unsigned int i = 0; i < nr_channels; i++) {
		if (workers[i] && !kill(workers[i], SIGKILL) && waitpid(workers[i], &ended, 0) > 0)
			worker_ended(workers[i], ended);
	}
	if (moving.is_on)
		moving_end(directory);
	remove_shm();
	facts_remove();
	free(directory);
	if (show_activity)
		printf("{\"launches\": %" PRIu64 ", \"copied_bytes\": %" PRIu64
		       ", \"peak_memory_bytes\": %" PRIu64 "}\n", (uint64_t)total.launches,
		       (uint64_t)total.copied_bytes, (uint64_t)total.peak_memory_bytes);
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
