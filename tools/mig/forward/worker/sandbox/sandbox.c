// SPDX-License-Identifier: MIT
/* Documentation/sandbox.rst says what the worker is left with, and why. */
#include <grp.h>
#include <linux/capability.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "steps.h"

static int drop_privilege(uid_t uid)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {};
	const struct rlimit no_core = {};
	pid_t parent = getppid();
	int death_signal = 0;

	prctl(PR_GET_PDEATHSIG, &death_signal);
	if (setgroups(0, NULL) || setresgid(uid, uid, uid) || setresuid(uid, uid, uid))
		return sandbox_error("become", "the lease's user");
	/* Securebits can make capabilities outlive the change of user. */
	if (syscall(SYS_capset, &header, none) || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
		return sandbox_error("drop", "capabilities");
	/* Its memory is a tenant's: no core file, and no reading by the lease's other workers. */
	if (setrlimit(RLIMIT_CORE, &no_core) || prctl(PR_SET_DUMPABLE, 0, 0, 0, 0))
		return sandbox_error("turn off", "core dumps");

	/* A change of user clears it. */
	prctl(PR_SET_PDEATHSIG, death_signal);
	if (death_signal && getppid() != parent)
		raise(death_signal);
	return 0;
}

int sandbox_enter(const struct sandbox *sandbox)
{
	static const char hostname[] = "mig-worker";

	if (!sandbox->uid || sandbox->uid == (uid_t)-1) {
		say("sandbox: %d is not an unprivileged user; choose another", (int)sandbox->uid);
		return -1;
	}
	if (unshare(CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS | CLONE_NEWCGROUP)) {
		say("sandbox: cannot make namespaces: %s; that needs root, with CAP_SYS_ADMIN",
		    strerror(errno));
		return -1;
	}
	if (sethostname(hostname, strlen(hostname)))
		return sandbox_error("set", "the host name");
	if (setenv("CUDA_CACHE_DISABLE", "1", 1) || setenv("HOME", "/tmp", 1) ||
	    setenv("TMPDIR", "/tmp", 1))
		return sandbox_error("set", "the environment");

	if (sandbox_change_root(sandbox) || drop_privilege(sandbox->uid))
		return -1;
	return sandbox_load_filter(sandbox->log_only);
}
