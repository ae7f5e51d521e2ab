// SPDX-License-Identifier: MIT
/*
 * The system calls that a worker may make. Any other fails with EPERM, since
 * NVIDIA's library probes for things that it can do without.
 */
#include <linux/mig_channel.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "steps.h"

#define NVIDIA_IOCTL_TYPE	'F'
/* UVM's commands are small plain numbers, but for these two. */
#define UVM_INITIALIZE		0x30000001
#define UVM_DEINITIALIZE	0x30000002

#define INT_BITS	0xffffffffU
#define NAMESPACES	(CLONE_NEWNS | CLONE_NEWCGROUP | CLONE_NEWUTS | CLONE_NEWIPC | \
			 CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWNET)

#define S SCMP_SYS

/* libseccomp leaves out those that an architecture lacks. */
static const int allowed[] = {
	/* Memory */
	S(brk), S(mmap), S(munmap), S(mremap), S(mprotect), S(madvise), S(msync), S(mlock),
	S(munlock), S(memfd_create), S(membarrier), S(get_mempolicy), S(set_mempolicy), S(mbind),
	/* Files, of which it sees few */
	S(open), S(openat), S(close), S(read), S(readv), S(pread64), S(write), S(writev),
	S(pwrite64), S(lseek), S(stat), S(lstat), S(fstat), S(newfstatat), S(statx), S(statfs),
	S(fstatfs), S(access), S(faccessat), S(faccessat2), S(readlink), S(readlinkat),
	S(getdents64), S(getcwd), S(fcntl), S(flock), S(ftruncate), S(dup), S(dup2), S(dup3),
	S(mkdir), S(mkdirat), S(unlink), S(unlinkat), S(umask),
	/* Waiting */
	S(futex), S(poll), S(ppoll), S(select), S(pselect6), S(epoll_create1), S(epoll_ctl),
	S(epoll_wait), S(epoll_pwait), S(eventfd2), S(pipe), S(pipe2), S(nanosleep),
	S(clock_nanosleep), S(timerfd_create), S(timerfd_settime), S(sched_yield),
	S(restart_syscall),
	/* The library listens on an abstract socket, here in an empty network namespace. */
	S(bind), S(listen), S(accept4), S(connect), S(getsockname), S(getsockopt), S(setsockopt),
	S(sendmsg), S(sendto), S(recvmsg), S(recvfrom), S(shutdown),
	/* Threads and signals */
	S(exit), S(exit_group), S(set_robust_list), S(rseq), S(rt_sigaction), S(rt_sigprocmask),
	S(rt_sigreturn), S(sigaltstack), S(sched_getaffinity), S(sched_setaffinity),
	S(sched_getparam), S(sched_getscheduler), S(sched_get_priority_min),
	S(sched_get_priority_max),
	/* Questions */
	S(getpid), S(getppid), S(gettid), S(getuid), S(geteuid), S(getgid), S(getegid), S(getcpu),
	S(getrlimit), S(getrusage), S(getpriority), S(getrandom), S(uname), S(sysinfo),
	S(clock_gettime), S(clock_getres), S(gettimeofday), S(time),
};

static int add_rules(scmp_filter_ctx filter)
{
	/* Allowed when (argument & mask) == value. */
	const struct {
		int call;
		unsigned int argument, mask, value;
	} limited[] = {
		{ S(clone), 0, CLONE_THREAD | NAMESPACES, CLONE_THREAD },
		{ S(socket), 0, INT_BITS, AF_UNIX },
		{ S(socketpair), 0, INT_BITS, AF_UNIX },
		{ S(kill), 0, INT_BITS, getpid() },
		{ S(tgkill), 0, INT_BITS, getpid() },
		{ S(prlimit64), 0, INT_BITS, 0 },
		{ S(prctl), 0, INT_BITS, PR_SET_NAME },
		{ S(prctl), 0, INT_BITS, PR_GET_NAME },
		{ S(prctl), 0, INT_BITS, PR_SET_VMA },
		{ S(prctl), 0, INT_BITS, PR_SET_TIMERSLACK },
		{ S(ioctl), 1, _IOC_TYPEMASK << _IOC_TYPESHIFT, _IO(NVIDIA_IOCTL_TYPE, 0) },
		{ S(ioctl), 1, ~0xffU, 0 },
		{ S(ioctl), 1, INT_BITS, UVM_INITIALIZE },
		{ S(ioctl), 1, INT_BITS, UVM_DEINITIALIZE },
		{ S(ioctl), 1, INT_BITS, MIG_CHANNEL_OPEN_EXTENTS },
		{ S(ioctl), 1, INT_BITS, MIG_CHANNEL_OPEN_STATE },
		{ S(ioctl), 1, INT_BITS, MIG_EXTENTS_HOLD },
		{ S(ioctl), 1, INT_BITS, MIG_EXTENTS_RELEASE },
		{ S(ioctl), 1, INT_BITS, FIONBIO },
		{ S(ioctl), 1, INT_BITS, FIONREAD },
	};
	/* A filter cannot read its flags. This answer makes the C library use clone(). */
	int ret = seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), S(clone3), 0);

	for (size_t i = 0; !ret && i < ARRAY_SIZE(allowed); i++)
		ret = seccomp_rule_add(filter, SCMP_ACT_ALLOW, allowed[i], 0);
	for (size_t i = 0; !ret && i < ARRAY_SIZE(limited); i++)
		ret = seccomp_rule_add(filter, SCMP_ACT_ALLOW, limited[i].call, 1,
				       SCMP_CMP(limited[i].argument, SCMP_CMP_MASKED_EQ,
						limited[i].mask, limited[i].value));
	return ret;
}

int sandbox_load_filter(bool log_only)
{
	scmp_filter_ctx filter = seccomp_init(log_only ? SCMP_ACT_LOG : SCMP_ACT_ERRNO(EPERM));
	int ret = -ENOMEM;

	if (filter) {
		ret = seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS);
		ret = ret ?: add_rules(filter) ?: seccomp_load(filter);
		seccomp_release(filter);
	}
	errno = -ret;
	return ret ? sandbox_error("load", "the system call filter") : 0;
}
