// SPDX-License-Identifier: MIT
/* The MIG instance, known only through the stand-in device nodes of nodes.h. */
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "instance.h"
#include "sim/nodes.h"

/*
 * A process claims memory by locking as many bytes, and one more, at the start of
 * its own slot of the GPU instance's node. The kernel ends the claim when it dies.
 */
#define SLOT_SIZE	(1LL << 44)
#define MAX_EXPLANATIONS 20

struct instance instance;

static int gpu_node = -1, memory_node = -1, compute_node = -1;
static off_t slot;
static size_t charged;
static uint64_t checked_ms;
static bool gone;

void explain(const char *fmt, ...)
{
	static unsigned int count;
	char line[1024];
	va_list args;

	if (count == MAX_EXPLANATIONS)
		return;
	count++;
	va_start(args, fmt);
	vsnprintf(line, sizeof(line), fmt, args);
	va_end(args);
	for (char *c = line; *c; c++)
		if (*c < ' ' || *c > '~')
			*c = '?';
	fprintf(stderr, "simulated libcuda: %s\n", line);
}

static int open_node(const char *name, long number)
{
	char path[PATH_MAX];
	int length = snprintf(path, sizeof(path), "%s/dev/%s", sim_dir(), name), fd;

	if (number >= 0 && length < PATH_MAX)
		snprintf(path + length, sizeof(path) - length, "%ld", number);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		explain("cannot open %s: %s", path, strerror(errno));
	return fd;
}

static bool parse_uuid(const char *text)
{
	text += strlen("MIG-");
	for (size_t i = 0; i < sizeof(instance.uuid.bytes); i++) {
		char digits[3] = {}, *end;

		text += *text == '-';
		strncpy(digits, text, 2);
		instance.uuid.bytes[i] = (char)strtoul(digits, &end, 16);
		if (end != digits + 2)
			return false;
		text += 2;
	}
	return true;
}

/* As in NVIDIA's library, a prefix of the UUID will do, and only the first of a list counts. */
static bool is_visible(const char *uuid)
{
	const char *wanted = getenv("CUDA_VISIBLE_DEVICES") ?: "0";
	size_t length = strcspn(wanted, ",");

	return (length == 1 && wanted[0] == '0') ||
	       (length > strlen("MIG-") && !strncmp(wanted, uuid, length));
}

static bool read_instance(int fd, unsigned int *memory_minor)
{
	char line[256] = "", uuid[41];
	unsigned int mib;

	if (pread(fd, line, sizeof(line) - 1, 0) <= 0 ||
	    sscanf(line, "%40s %u %u %u %u %u.%u %127[^\n]", uuid, &instance.gpu, memory_minor,
		   &mib, &instance.nr_sms, &instance.major, &instance.minor, instance.name) != 8)
		return false;
	instance.memory = (size_t)mib << 20;
	return instance.nr_sms && !strncmp(uuid, "MIG-", 4) && is_visible(uuid) && parse_uuid(uuid);
}

static int find_instance(unsigned int *memory_minor)
{
	char pattern[PATH_MAX];
	glob_t found = {};
	int fd = -1;

	snprintf(pattern, sizeof(pattern), "%s/dev/nvidia-caps/nvidia-cap*", sim_dir());
	glob(pattern, 0, NULL, &found);
	for (size_t i = 0; fd < 0 && i < found.gl_pathc; i++) {
		fd = open(found.gl_pathv[i], O_RDONLY | O_CLOEXEC);
		if (fd >= 0 && !read_instance(fd, memory_minor)) {
			close(fd);
			fd = -1;
		}
	}
	globfree(&found);
	return fd;
}

static int lock_range(int fd, short type, off_t start, off_t length)
{
	struct flock range = { .l_type = type, .l_start = start, .l_len = length };

	return fcntl(fd, F_OFD_SETLK, &range);
}

/* Finds some other process's claim in the range. */
static bool find_claim(off_t start, off_t end, struct flock *claim)
{
	*claim = (struct flock){ .l_type = F_WRLCK, .l_start = start, .l_len = end - start };
	return start < end && !fcntl(memory_node, F_OFD_GETLK, claim) && claim->l_type != F_UNLCK &&
	       claim->l_len > 0;
}

static size_t claimed_by_others(off_t start, off_t end)
{
	struct flock claim;

	if (!find_claim(start, end, &claim))
		return 0;
	return claim.l_len - 1 + claimed_by_others(start, claim.l_start) +
	       claimed_by_others(claim.l_start + SLOT_SIZE, end);
}

static void lock_claims(void)
{
	while (flock(memory_node, LOCK_EX) && errno == EINTR)
		;
}

static int take_slot(void)
{
	struct flock claim;
	int ret;

	lock_claims();
	while (find_claim(slot, slot + 1, &claim))
		slot += SLOT_SIZE;
	ret = lock_range(memory_node, F_RDLCK, slot, 1);
	flock(memory_node, LOCK_UN);
	return ret;
}

CUresult instance_open(void)
{
	unsigned int memory_minor;

	if (open_node("nvidiactl", -1) < 0)
		return CUDA_ERROR_NO_DEVICE;
	if (open_node("nvidia-uvm", -1) < 0)
		return CUDA_ERROR_UNKNOWN;
	compute_node = find_instance(&memory_minor);
	if (compute_node < 0) {
		explain("no MIG instance under %s matches CUDA_VISIBLE_DEVICES", sim_dir());
		return CUDA_ERROR_NO_DEVICE;
	}
	gpu_node = open_node("nvidia", instance.gpu);
	memory_node = open_node("nvidia-caps/nvidia-cap", memory_minor);
	if (gpu_node < 0 || memory_node < 0 || instance_check()) {
		close(compute_node);
		return CUDA_ERROR_NO_DEVICE;
	}
	if (lock_range(compute_node, F_RDLCK, 0, 0) || take_slot())
		return CUDA_ERROR_OPERATING_SYSTEM;
	return CUDA_SUCCESS;
}

CUresult instance_check(void)
{
	char state = '1', any;

	checked_ms = monotonic_ms();
	if (!gone && ((pread(gpu_node, &state, 1, 0) == 1 && state == '0') ||
		      pread(compute_node, &any, 1, 0) != 1)) {
		explain(state == '0' ? "the GPU is lost" : "the MIG instance was destroyed");
		gone = true;
	}
	return gone ? CUDA_ERROR_DEVICE_UNAVAILABLE : CUDA_SUCCESS;
}

CUresult instance_check_lazily(void)
{
	return gone || checked_ms != monotonic_ms() ? instance_check() : CUDA_SUCCESS;
}

size_t instance_free_memory(void)
{
	size_t used = charged + claimed_by_others(0, LLONG_MAX - SLOT_SIZE);

	return used < instance.memory ? instance.memory - used : 0;
}

CUresult instance_charge(size_t size)
{
	bool fits;

	lock_claims();
	fits = size <= instance_free_memory() &&
	       !lock_range(memory_node, F_RDLCK, slot, (off_t)(charged + size + 1));
	flock(memory_node, LOCK_UN);
	if (!fits)
		return CUDA_ERROR_OUT_OF_MEMORY;
	charged += size;
	return CUDA_SUCCESS;
}

void instance_uncharge(size_t size)
{
	charged -= size;
	lock_range(memory_node, F_UNLCK, slot + (off_t)charged + 1, (off_t)size);
}
