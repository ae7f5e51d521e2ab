// SPDX-License-Identifier: MIT
/* migctl doctor: looks at everything that the main job needs, and changes nothing. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <libgen.h>
#include <stdarg.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <linux/version.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "accounting/ledger/ledger.h"
#include "cuda_api.h"
#include "nvidia/cublas_path.h"
#include "nvidia/library_path.h"
#include "nvidia/nvml.h"
#include "lib/paths.h"
#include "control/host/view.h"
#include "lookup.h"
#include "passthrough.h"
#include "trouble.h"
#include "types.h"
#include "accounting/report/output.h"

#define UVM_PARAMETERS	"/sys/module/nvidia_uvm/parameters/"

static const char *nvml_library = NVML_LIBRARY, *cuda_library = CUDA_LIBRARY;
static const char *ledger = LEDGER_DEFAULT;
static bool json, simulate, failed;

static __printf(4, 0) void report(const char *check, bool fault, const char *mend, const char *fmt,
				  va_list args)
{
	char text[512];

	vsnprintf(text, sizeof(text), fmt, args);
	failed |= fault;
	if (json) {
		print_json(json_pack("{ss sb so ss? sb}", "check", check, "ok", !fault,
				     "finding", json_string(text) ?: json_null(), "mend", mend,
				     "warning", mend && !fault));
		return;
	}
	printf("%-4s  %-7s %s\n", fault ? "FAIL" : mend ? "warn" : "ok", check, text);
	if (mend)
		printf("%14s%s\n", "", mend);
}

/* @mend is NULL if all is well. */
static __printf(3, 4) void finding(const char *check, const char *mend, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	report(check, mend, mend, fmt, args);
	va_end(args);
}

/* The main job works all the same, so this is no fault. */
static __printf(3, 4) void warning(const char *check, const char *mend, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	report(check, false, mend, fmt, args);
	va_end(args);
}

static bool exists(const char *path)
{
	return !access(path, F_OK);
}

static void check_kernel(void)
{
	char controllers[256];

	read_text("/sys/fs/cgroup/cgroup.controllers", controllers, sizeof(controllers));
	if (!exists("/sys/bus/mdev"))
		finding("kernel",
			"Run modprobe mdev. If that fails, boot a kernel with CONFIG_VFIO_MDEV.",
			"it has no mediated devices");
	else if (!exists("/sys/module/vfio_iommu_type1") && !exists("/dev/iommu"))
		finding("kernel", "Run modprobe vfio_iommu_type1.", "VFIO has no IOMMU back end");
	else if (!strstr(controllers, "memory") || !strstr(controllers, "pids"))
		finding("kernel", "Boot with cgroup v2, CONFIG_MEMCG and CONFIG_CGROUP_PIDS.",
			"it cannot limit a lease's memory and tasks");
	else if (!strstr(controllers, "cpu "))
		finding("kernel", "Boot a kernel with CONFIG_CFS_BANDWIDTH.",
			"it cannot limit a lease's CPU time");
	else if (prctl(PR_GET_SECCOMP) < 0 || !exists("/proc/self/ns/net"))
		finding("kernel", "Boot a kernel with CONFIG_SECCOMP and CONFIG_NET_NS.",
			"it cannot confine a worker");
	else
		finding("kernel", NULL,
			"it has mediated devices, cgroup v2, seccomp and namespaces");
}

/* What KVM on x86 does to a VM that it takes for one with non-coherent DMA. */
static void check_caches(void)
{
	unsigned int major = 0, minor = 0, version;
	char release[80], cpu[256];

	read_text("/proc/sys/kernel/osrelease", release, sizeof(release));
	read_text("/proc/cpuinfo", cpu, sizeof(cpu));
	if (sscanf(release, "%u.%u", &major, &minor) != 2 || !strstr(cpu, "cpu family"))
		return;
	version = KERNEL_VERSION(major, minor, 0);
	if (version < KERNEL_VERSION(6, 2, 0)) {
		finding("caches", NULL, "a slice gives its VM no control of the CPU's caches");
		return;
	}
	warning("caches", "Keep tenants that you do not trust on CPUs with an L3 of their own.",
		"on Linux %u.%u a VM with a slice can flush shared caches with WBINVD", major,
		minor);
	if (version < KERNEL_VERSION(6, 11, 0) && strstr(cpu, "GenuineIntel"))
		warning("caches", "Update the guests' driver, or this kernel to 6.11 or later.",
			"on Intel, Linux %u.%u obeys a guest's MTRRs, so a window below 4 GiB is "
			"uncached and slow", major, minor);
}

/* Returns NULL if the module does not answer. */
static struct mig_nl *check_module(void)
{
	/* Asking for the netlink family would load the module. */
	bool loaded = exists("/sys/module/mig_mdev");
	struct mig_nl *nl = loaded ? mig_open() : NULL;
	struct mig_gpu *gpus = NULL;
	int count = nl ? mig_list_gpus(nl, &gpus) : -1;

	free(gpus);
	if (!loaded)
		finding("module", "Run modprobe mig_mdev. If that fails, see dkms status.",
			"mig_mdev is not loaded");
	else if (count < 0)
		finding("module", "Run this as root, in the host's network namespace.", "%s",
			mig_error());
	else
		finding("module", NULL, "mig_mdev is loaded");
	return count < 0 ? NULL : nl;
}

/* Returns the directory in /proc of a process with that name, or NULL. */
static char *find_process(const char *program)
{
	glob_t found = {};
	char name[32], *path = NULL;

	glob("/proc/[0-9]*/comm", GLOB_NOSORT, NULL, &found);
	for (size_t i = 0; !path && i < found.gl_pathc; i++) {
		if (!read_text(found.gl_pathv[i], name, sizeof(name)) && !strcmp(name, program))
			path = xasprintf("%s", dirname(found.gl_pathv[i]));
	}
	globfree(&found);
	return path;
}

/* Workers inherit migd's environment. */
static char *workers_variable(const char *name)
{
	char *migd = find_process("migd"), *path = xasprintf("%s/environ", migd ?: "/proc/self");
	FILE *environment = fopen(path, "re");
	char *entry = NULL, *value = NULL;
	size_t size;

	while (environment && !value && getdelim(&entry, &size, '\0', environment) > 0) {
		if (!strncmp(entry, name, strlen(name)) && entry[strlen(name)] == '=')
			value = xasprintf("%s", entry + strlen(name) + 1);
	}
	if (environment)
		fclose(environment);
	free(entry);
	free(path);
	free(migd);
	return value;
}

static const char *setting(const char *name)
{
	return getenv(name) ?: workers_variable(name);
}

/* Returns NULL after a finding if a worker could not load it. */
static void *load(const char *check, const char *path)
{
	void *library = dlopen(path, RTLD_NOW);
	struct stat st;

	if (!library) {
		finding(check, "Install it again, with what it needs.", "%s", dlerror());
	} else if (dlsym(library, "mig_guest_library")) {
		finding(check, "Remove the guest packages from this host.",
			"%s is the guest's library, not NVIDIA's", path);
		library = NULL;
	} else if (!stat(path, &st) && !(st.st_mode & 0004)) {
		finding(check, "Run chmod a+r on it.", "workers may not read %s", path);
		library = NULL;
	}
	return library;
}

static void *load_cublas(const char *directory, const char *stem, int major)
{
	char *path = xasprintf("%s/%s.so.%d", directory, stem, major);
	void *library = load("cublas", path);

	free(path);
	return library;
}

/* A host with none is not at fault, since programs on the Driver API run without it. */
static void check_cublas(int version, const char *shared_path)
{
	const char *wanted = setting(CUBLAS_PATH_VARIABLE);
	struct cublas_places places = cublas_locate(cuda_library, wanted, shared_path);
	int major = cublas_choose(&places, version);
	const char *directory = major ? cublas_directory(&places, major) : NULL;

	if (directory && load_cublas(directory, "libcublasLt", major) &&
	    load_cublas(directory, "libcublas", major))
		finding("cublas", NULL, "cuBLAS %d in %s loads", major, directory);
	else if (directory)
		return;
	else if (cublas_directory(&places, CUBLAS_NEWEST))
		finding("cublas", "Install cuBLAS 12, or update NVIDIA's driver.",
			"cuBLAS %d in %s is too new for a driver for CUDA %d", CUBLAS_NEWEST,
			cublas_directory(&places, CUBLAS_NEWEST), version / 1000);
	else if (wanted && *wanted)
		finding("cublas", "Correct it in /etc/default/mig-mdev, and restart migd.",
			"%s=%s has no libcublas and libcublasLt of version 12 or 13",
			CUBLAS_PATH_VARIABLE, wanted);
	else
		finding("cublas", NULL, "there is none, so guests cannot run PyTorch: %s",
			"install cuBLAS 12 or 13, or set " CUBLAS_PATH_VARIABLE " for migd");
}

static void check_library(enum host_library library, char **directories, int version)
{
	const struct library_facts *facts = &library_facts[library];
	char *path = library_locate(library, directories, version);
	char *any = library_locate(library, directories, INT_MAX);

	if (path && load(facts->name, path))
		finding(facts->name, NULL, "%s loads", path);
	else if (!path && any)
		finding(facts->name, "Install an older one, or update NVIDIA's driver.",
			"%s is too new for a driver for CUDA %d", any, version / 1000);
	else if (!path)
		finding(facts->name, NULL,
			"there is none, so guests cannot use it: install %s, or set %s for migd",
			facts->title, LIBRARY_PATH_VARIABLE);
	free(any);
	free(path);
}

static void check_libraries(void *driver)
{
	__typeof__(cuDriverGetVersion) *get_version = dlsym(driver, "cuDriverGetVersion");
	const char *list = setting(LIBRARY_PATH_VARIABLE);
	char **directories = library_directories(cuda_library, list);
	int version = 0;

	if (get_version)
		get_version(&version);
	check_cublas(version, list);
	for (int library = HOST_CUBLAS + 1; library < NR_HOSTED; library++)
		check_library(library, directories, version);
	directories_free(directories);
}

static void check_cuda(void)
{
	void *library = dlopen(cuda_library, RTLD_LAZY);

	if (!library)
		finding("libcuda", "Install NVIDIA's driver with its CUDA library.", "%s",
			dlerror());
	else if (dlsym(library, "mig_guest_library"))
		finding("libcuda", "Remove the guest packages from this host.",
			"%s is the guest's library, not NVIDIA's", cuda_library);
	else if (!dlsym(library, "cuFuncGetParamInfo"))
		finding("libcuda", "Update NVIDIA's driver to 550 or later.",
			"%s is older than CUDA 12.4", cuda_library);
	else if (!simulate && !exists("/sys/module/nvidia_uvm"))
		finding("libcuda", "Run modprobe nvidia_uvm.", "NVIDIA's UVM driver is not loaded");
	else
		finding("libcuda", NULL, "%s loads", cuda_library);
	if (library && !dlsym(library, "mig_guest_library"))
		check_libraries(library);
}

/* With HMM, the GPU can reach all of a worker's memory, and so can a guest's kernel. */
static void check_hmm(void)
{
	char disabled[8];

	if (simulate || !exists("/sys/module/nvidia_uvm"))
		return;
	if (read_text(UVM_PARAMETERS "uvm_disable_hmm", disabled, sizeof(disabled)))
		finding("hmm", NULL, "this nvidia_uvm has no HMM");
	else if (!strchr("Y1", *disabled) || !*disabled)
		finding("hmm", "Install modprobe.d/mig-mdev.conf, and reload nvidia_uvm or reboot.",
			"HMM is on, so a guest's kernel can write its worker's memory");
	else
		finding("hmm", NULL, "HMM is off");
}

/* Returns whether it is registered. */
static bool check_registered(struct mig_nl *nl, const char *pci)
{
	struct mig_gpu gpu;

	if (!nl || mig_get_gpu(nl, pci, &gpu))
		return false;
	if (gpu.health != MIG_MDEV_GPU_HEALTH_OK)
		finding("gpu", health_mend(&gpu), "%s: %s: %s", pci,
			mig_gpu_health_name(gpu.health), gpu.reason);
	else
		finding("gpu", NULL, "%s: MIG mode is on, and it is %s", pci,
			mig_gpu_state_name(gpu.state));
	return true;
}

static bool check_gpu(struct mig_nl *nl, unsigned int index)
{
	char pci[MIG_MDEV_NAME_SIZE];
	unsigned int now, pending;
	nvmlDevice_t device;
	nvmlReturn_t ret;

	snprintf(pci, sizeof(pci), "GPU %u", index);
	ret = nvml.nvmlDeviceGetHandleByIndex_v2(index, &device) ?:
	      nvml_pci_address(device, pci, sizeof(pci)) ?:
	      nvml.nvmlDeviceGetMigMode(device, &now, &pending);
	if (ret == NVML_ERROR_NOT_SUPPORTED)
		finding("gpu", NULL, "%s has no MIG, and is left alone", pci);
	else if (ret)
		finding("gpu", "See dmesg and nvidia-smi.", "%s: %s", pci,
			nvml.nvmlErrorString(ret));
	else if (!now && pending)
		finding("gpu", "Reset it with nvidia-smi -r, or reboot.", "%s: MIG mode is pending",
			pci);
	else if (!now)
		finding("gpu", "Start migd with --enable-mig, or run nvidia-smi -mig 1.",
			"%s: MIG mode is off", pci);
	else if (!check_registered(nl, pci))
		finding("gpu", NULL, "%s: MIG mode is on; it is not registered", pci);
	else
		return true;
	return false;
}

/* A drained GPU may be in the middle of a reset, so NVML is kept from it. */
static const char *hide_drained(struct mig_nl *nl, unsigned int *drained)
{
	struct mig_gpu *gpus = NULL;
	int count = nl ? mig_list_gpus(nl, &gpus) : 0;
	const char *problem = view_without_drained(simulate ? sim_dir() : "", gpus, count);

	for (int i = 0; i < count; i++)
		if (gpus[i].state == MIG_MDEV_GPU_STATE_DRAINED)
			*drained += check_registered(nl, gpus[i].pci);
	free(gpus);
	return problem;
}

static void check_gpus(struct mig_nl *nl)
{
	unsigned int count = 0, registered = 0;
	const char *problem = hide_drained(nl, &registered);

	if (problem) {
		finding("nvml", "Run this as root, outside any container.", "%s", problem);
		return;
	}
	problem = nvml_start(nvml_library);
	if (problem) {
		finding("nvml", "Install NVIDIA's driver, 550 or later, and load it.", "%s",
			problem);
		return;
	}
	nvml.nvmlDeviceGetCount_v2(&count);
	if (!count && !registered) {
		finding("nvml", "See nvidia-smi -L and dmesg.", "%s loads, but finds no GPU",
			nvml_library);
		return;
	}
	finding("nvml", NULL, "%s loads, and finds %u GPUs%s", nvml_library, count,
		registered ? " that are not drained" : "");
	for (unsigned int i = 0; i < count; i++)
		registered += check_gpu(nl, i);
	if (!registered)
		finding("gpu", "See journalctl -u migd, and any --gpu that it was given.",
			"no GPU is registered");
}

/* VFIO pins all that a hypervisor maps for a real device, and that includes a slice's BARs. */
static void check_passthrough(struct mig_nl *nl, const struct host *host)
{
	struct mig_snapshot now;

	if (mig_snapshot(nl, &now)) {
		finding("pinned", "Run this as root.", "%s", mig_error());
		return;
	}
	for (unsigned int i = 0; i < now.nr_leases; i++) {
		const struct mig_event *lease = &now.leases[i];

		for_each_slice(slice, host) {
			char *device = slice->lease == lease->lease && slice->pinned_mib ?
				       passed_through_device(lease->pid) : NULL;

			if (device)
				warning("pinned", "Give that VM a slice with --pinned-memory 0.",
					"%s has %u MiB, and shares its VM (PID %u) with the "
					"device %s, so the host pins all of it, used or not",
					slice->slice, slice->pinned_mib, lease->pid, device);
			free(device);
		}
	}
	mig_snapshot_free(&now);
}

static void warn_of_definition(const char *slice, const char *stale, const char *id)
{
	char *mend = xasprintf("Run mdevctl modify --uuid %s --type %s.", slice, id);

	warning("mdevctl", mend, "it cannot start %s, whose type %s is now %s", slice, stale, id);
	free(mend);
}

static void check_slots_and_slices(struct mig_nl *nl)
{
	char slots[SLOTS_TEXT];
	struct trouble trouble;
	struct host host;

	host_read(&host);
	for_each_gpu(gpu, &host) {
		for (unsigned int i = 0; i < gpu->nr_blockers; i++) {
			const struct mig_blocker *blocker = &gpu->blockers[i];

			trouble = blocker_trouble(blocker);
			finding("slots", trouble.mend, "%s: %s: %s", gpu->pci,
				format_slots(blocker->start, blocker->size, slots), trouble.reason);
		}
		visit_stale_definitions(gpu, warn_of_definition);
	}
	for_each_slice(slice, &host) {
		trouble = slice_trouble(&host, slice);
		if (slice->state != MIG_MDEV_SLICE_STATE_READY)
			finding("slice", trouble.mend, "%s on %s is %s: %s", slice->slice,
				slice->pci, mig_slice_state_name(slice->state), trouble.reason);
	}
	check_passthrough(nl, &host);
	host_free(&host);
}

static void check_daemon(const char *program, const char *mend)
{
	char *running = find_process(program);

	finding("daemon", running ? NULL : mend, "%s is %srunning", program, running ? "" : "not ");
	free(running);
}

static void check_ledger(void)
{
	char text[400];
	bool healthy = ledger_healthy(ledger, text, sizeof(text));

	finding("ledger", healthy ? NULL : db_is_postgres(ledger) || exists(ledger) ?
		"Keep the file; restore a backup, or move it aside and restart mig-meter." :
		"Start mig-meter, which makes it, or name it with --ledger.", "%s", text);
}

static int run(int argc, char **argv)
{
	static const struct option options[] = {
		{ "ledger", required_argument, NULL, 'l' },
		{ "nvml", required_argument, NULL, 'n' },
		{ "cuda", required_argument, NULL, 'c' },
		{ "simulate", no_argument, NULL, 's' },
		{ "json", no_argument, NULL, 'j' },
		{}
	};
	struct mig_nl *nl;
	int option;

	while ((option = next_option(argc, argv, options)) != -1) {
		if (option == 'l') {
			ledger = optarg;
		} else if (option == 'n') {
			nvml_library = optarg;
		} else if (option == 'c') {
			cuda_library = optarg;
		} else if (option == 's') {
			nvml_library = private_path("sim/" NVML_LIBRARY);
			cuda_library = private_path("sim/" CUDA_LIBRARY);
			simulate = true;
		}
		json |= option == 'j';
	}
	if (optind < argc)
		usage_error("unexpected argument %s", argv[optind]);

	check_kernel();
	check_caches();
	nl = check_module();
	check_cuda();
	check_hmm();
	check_gpus(nl);
	if (nl)
		check_slots_and_slices(nl);
	check_daemon("migd", MEND_MIGD);
	check_daemon("mig-meter", "Run systemctl enable --now mig-meter.");
	check_ledger();
	return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

const struct subcommand doctor_command = {
	"doctor", "[--ledger FILE] [--nvml PATH] [--cuda PATH] [--simulate] [--json]",
	"Check this host, and say how to mend what is wrong.", run
};
