// SPDX-License-Identifier: MIT
/* The main process's part: one carver for each GPU that needs one. */
#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "carver.h"
#include "control/host/fault.h"
#include "failing.h"
#include "gpus.h"
#include "options.h"
#include "probe.h"
#include "process.h"
#include "spares.h"

#define FIRST_BACKOFF_MS	250
/* One end may be chance, or the change to MIG mode. */
#define TROUBLES_IN_A_ROW	2
/* Three times what carving takes on a busy GPU. */
#define STUCK_MS		30000

struct gpu {
	char pci[MIG_MDEV_NAME_SIZE];
	pid_t carver;
	int kick;
	struct carver_notes *notes;
	uint64_t start_at, backoff_ms;
	bool retired;
	/* Whether migctl's question was open when the carver started. See fault_ask(). */
	bool asked;
};

static struct gpu *gpus;
static unsigned int nr_gpus;
static pid_t prober;
static int probe_fd = -1;

#define for_each_gpu(gpu)	for (struct gpu *gpu = gpus; gpu < gpus + nr_gpus; gpu++)

static struct gpu *find_or_add(const char *pci)
{
	struct gpu *added;

	for_each_gpu(gpu)
		if (!strcmp(gpu->pci, pci))
			return gpu;
	gpus = xreallocarray(gpus, ++nr_gpus, sizeof(*gpus));
	added = &gpus[nr_gpus - 1];
	*added = (struct gpu){ .kick = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK) };
	added->notes = mmap(NULL, sizeof(*added->notes), PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (added->kick < 0 || added->notes == MAP_FAILED)
		err(EXIT_FAILURE, "%s", pci);
	copy_string(added->pci, pci, sizeof(added->pci));
	return added;
}

void gpus_probe(void)
{
	int ends[2];

	if (prober || probe_fd >= 0)
		return;
	if (pipe2(ends, O_CLOEXEC))
		err(EXIT_FAILURE, "pipe");
	prober = fork_helper(ends[1]);
	if (prober < 0)
		err(EXIT_FAILURE, "fork");
	if (!prober)
		probe(ends[1]);
	close(ends[1]);
	probe_fd = ends[0];
}

int gpus_probe_fd(void)
{
	return probe_fd;
}

void gpus_read_probe(void)
{
	char pci[MIG_MDEV_NAME_SIZE];
	struct gpu *gpu;

	if (read(probe_fd, pci, sizeof(pci)) != sizeof(pci)) {
		close(probe_fd);
		probe_fd = -1;
		return;
	}
	gpu = find_or_add(pci);
	gpu->retired = false;
	gpu->start_at = 0;
}

void gpus_kick(const char *pci)
{
	for_each_gpu(gpu)
		if (!pci || !strcmp(gpu->pci, pci))
			eventfd_write(gpu->kick, 1);
}

bool gpus_all_carved(void)
{
	for_each_gpu(gpu)
		if (!gpu->carver && !gpu->retired)
			return false;
	return true;
}

const char *gpus_awaited(void)
{
	if (prober || probe_fd >= 0)
		return "NVML";
	for_each_gpu(gpu)
		if (!gpu->notes->registered && !gpu->retired &&
		    gpu->notes->troubles < TROUBLES_IN_A_ROW)
			return gpu->pci;
	return NULL;
}

static bool has_driver(const struct gpu *gpu)
{
	char *path = xasprintf("/sys/bus/pci/devices/%s/driver", gpu->pci);
	bool bound = !access(path, F_OK);

	free(path);
	return bound;
}

static void back_off(struct gpu *gpu)
{
	uint64_t now = monotonic_ms();

	if (now > gpu->start_at + 2 * config.rescan_ms)
		gpu->backoff_ms = 0;
	gpu->backoff_ms = earlier(2 * gpu->backoff_ms ?: FIRST_BACKOFF_MS, config.rescan_ms);
	gpu->start_at = now + gpu->backoff_ms;
}

static void start_carver(struct gpu *gpu)
{
	pid_t pid;

	gpu->notes->busy_since = monotonic_ms();
	/* Starting NVML could load a driver that the operator has just removed. */
	pid = has_driver(gpu) ? fork_helper(gpu->kick) : -1;
	if (!pid)
		carve(gpu->pci, gpu->kick, gpu->notes);
	gpu->notes->troubles += pid < 0;
	if (pid < 0)
		back_off(gpu);
	else
		gpu->carver = pid;
}

static bool must_be_left_alone(const struct gpu *gpu, const struct mig_gpu *known, int count)
{
	for (int i = 0; i < count; i++)
		if (!strcmp(known[i].pci, gpu->pci))
			return (known[i].state == MIG_MDEV_GPU_STATE_DRAINED && !gpu->asked) ||
			       known[i].health == MIG_MDEV_GPU_HEALTH_GONE;
	return gpu->retired;
}

/* The operator is waiting, so a question cuts the backoff short. */
static void hear_question(struct gpu *gpu)
{
	bool asked = fault_is_asked(gpu->pci);

	if (asked && !gpu->asked)
		gpu->start_at = 0;
	gpu->asked = asked;
}

static void check_not_stuck(struct mig_nl *nl, const struct gpu *gpu)
{
	uint64_t since = gpu->notes->busy_since;

	if (since && monotonic_ms() > since + STUCK_MS)
		set_failing(nl, gpu->pci, "a call to NVML does not return");
}

uint64_t gpus_converge(struct mig_nl *nl)
{
	static uint64_t rescan_at;
	uint64_t now = monotonic_ms(), due;
	struct mig_gpu *known;
	int count = checked(mig_list_gpus(nl, &known));

	if (now >= rescan_at) {
		gpus_kick(NULL);
		rescan_at = now + config.rescan_ms;
	}
	due = rescan_at;
	for (int i = 0; i < count; i++)
		find_or_add(known[i].pci);
	for_each_gpu(gpu) {
		if (gpu->carver) {
			check_not_stuck(nl, gpu);
			continue;
		}
		hear_question(gpu);
		if (must_be_left_alone(gpu, known, count)) {
			gpu->notes->registered = true;
			continue;
		}
		if (now >= gpu->start_at)
			start_carver(gpu);
		if (!gpu->carver)
			due = earlier(due, gpu->start_at);
	}
	free(known);
	return due;
}

/* Only now are the carver's handles closed. The kernel refuses if the drain is off. */
static void report_drained(struct mig_nl *nl, const char *pci)
{
	struct mig_gpu gpu;

	if (mig_get_gpu(nl, pci, &gpu))
		return;
	/* A broken GPU is drained with its instances still there. */
	spares_end(pci);
	gpu.state = MIG_MDEV_GPU_STATE_DRAINED;
	if (!mig_gpu_set(nl, &gpu, MIG_SET_STATE))
		say("%s: drained", pci);
}

static bool has_ready_slice(struct mig_nl *nl, const char *pci)
{
	struct mig_slice *slices;
	int count = checked(mig_list_slices(nl, &slices));
	bool found = false;

	for (int i = 0; i < count; i++)
		found |= slices[i].state == MIG_MDEV_SLICE_STATE_READY &&
			 !strcmp(slices[i].pci, pci);
	free(slices);
	return found;
}

/* A GPU whose carvers keep ending cannot carve. Nor can it be emptied, so a drain just lets go. */
static void carver_failed(struct mig_nl *nl, struct gpu *gpu, const char *reason)
{
	struct mig_gpu known;

	if (++gpu->notes->troubles < TROUBLES_IN_A_ROW)
		return;
	set_failing(nl, gpu->pci, reason);
	if (!mig_get_gpu(nl, gpu->pci, &known) && known.state == MIG_MDEV_GPU_STATE_DRAINING &&
	    !has_ready_slice(nl, gpu->pci))
		report_drained(nl, gpu->pci);
}

static void probe_ended(int status)
{
	prober = 0;
	/* Guests may be running on GPUs that are registered, and they need workers. */
	if (status && !nr_gpus)
		exit(EXIT_FAILURE);
}

bool gpus_reaped(struct mig_nl *nl, pid_t pid, int status)
{
	if (pid == prober) {
		probe_ended(status);
		return true;
	}
	for_each_gpu(gpu) {
		if (gpu->carver != pid)
			continue;
		gpu->carver = 0;
		if (WIFEXITED(status) && WEXITSTATUS(status) == CARVER_DRAINED)
			gpu->backoff_ms = 0;
		back_off(gpu);
		if (WIFSIGNALED(status)) {
			say("%s: the carver died: %s", gpu->pci, strsignal(WTERMSIG(status)));
			carver_failed(nl, gpu, "its carver keeps dying");
		} else if (WEXITSTATUS(status) == CARVER_DRAINED) {
			report_drained(nl, gpu->pci);
		} else if (WEXITSTATUS(status) == CARVER_RETIRED) {
			gpu->retired = true;
		} else {
			carver_failed(nl, gpu, gpu->notes->last_words);
		}
		if (gpu->asked)
			fault_answer(gpu->pci);
		gpu->asked = false;
		return true;
	}
	return false;
}
