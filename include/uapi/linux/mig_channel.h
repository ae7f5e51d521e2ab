/* SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR BSD-3-Clause) */
/*
 * A channel as a file descriptor. A worker gets one from MIG_CHANNEL_ATTACH on
 * /dev/mig-mdev, a guest process by opening /dev/mig-guestN. On both:
 *
 * lseek	SEEK_END gives the size of the channel's part of the window.
 * mmap		Maps that part, MAP_SHARED only. A worker can be attached before
 *		the guest opens the channel; mmap gives EAGAIN until then, so a
 *		worker maps it after the first doorbell.
 * write	Of 8 bytes, rings the other end. Never blocks.
 * read		Of 8 bytes, waits until the other end has rung since the last read.
 * poll		POLLIN if read would not wait, POLLHUP once the channel has ended.
 *
 * On an ended channel read and write fail with EPIPE, or in a guest with EIO
 * if the slice failed, EKEYREVOKED if the lease was revoked and ENODEV if the
 * device was unplugged. Opening /dev/mig-guestN fails in the same three ways,
 * with EBUSY if every channel is in use, and with EAGAIN if one is draining
 * and will be free soon.
 */
#ifndef _UAPI_LINUX_MIG_CHANNEL_H
#define _UAPI_LINUX_MIG_CHANNEL_H

#include <linux/ioctl.h>
#include <linux/types.h>

/**
 * struct mig_channel_attach - argument of MIG_CHANNEL_ATTACH
 * @lease: in: the lease
 * @index: in: which of its channels
 * @flags: in: must be 0
 * @instance: out: the MIG UUID of the slice, which is pinned from now on
 */
struct mig_channel_attach {
	__aligned_u64 lease;
	__u32 index;
	__u32 flags;
	char instance[64];
};

/*
 * Makes the calling process the worker of a channel that wants one, and returns
 * the channel's descriptor, close-on-exec. Needs CAP_SYS_ADMIN. Fails with
 * ENOENT if there is no such channel and EBUSY if it wants no worker.
 */
#define MIG_CHANNEL_ATTACH	_IOWR('M', 0xe0, struct mig_channel_attach)

/*
 * On a guest's channel: says how many bytes of device memory the process has
 * allocated, for the guest's sysfs file "processes". The host is not told.
 * Fails with ERANGE above MIG_CHANNEL_MAX_MEMORY.
 */
#define MIG_CHANNEL_SET_MEMORY	_IOW('M', 0xe1, __u64)
#define MIG_CHANNEL_MAX_MEMORY	(999999ULL << 20)

/**
 * struct mig_worker_attach - argument of MIG_WORKER_ATTACH
 * @argsz: in: the size of this struct. A kernel that knows fewer members gives
 *	E2BIG unless the others are 0.
 * @flags: in: MIG_ATTACH_ flags
 * @lease: in: the lease
 * @index: in: which of its channels
 * @pid: in, with MIG_ATTACH_PID: the process that is to be the worker. It should be
 *	a child that the caller has not reaped, so that the number is still its own.
 * @instance: out, and in with MIG_ATTACH_INSTANCE: the MIG UUID of the slice
 * @window_bytes: out: the size of the lease's whole window
 * @pinned_bytes: out: the size of all its extents
 */
struct mig_worker_attach {
	__u32 argsz;
	__u32 flags;
	__aligned_u64 lease;
	__u32 index;
	__s32 pid;
	char instance[64];
	__aligned_u64 window_bytes;
	__aligned_u64 pinned_bytes;
};

/* The caller will pass the descriptor on. ESRCH if that process is gone. */
#define MIG_ATTACH_PID		0x1
/* The worker is already on this instance. ESTALE if the slice has another. */
#define MIG_ATTACH_INSTANCE	0x2

/* MIG_CHANNEL_ATTACH with an argument that can grow. An older module gives ENOTTY. */
#define MIG_WORKER_ATTACH	_IO('M', 0xe2)

/*
 * On either end of an open channel: returns a descriptor, close-on-exec, for the slice's
 * pinned memory. That comes in extents of MIG_EXTENT_SIZE, numbered alike at both ends.
 * Fails with EOPNOTSUPP if the slice has none, ENOTTY under an older module, and EBUSY
 * while an earlier such descriptor is open or mapped. It keeps the channel's own open.
 *
 * lseek	SEEK_END gives the size of all the extents.
 * mmap		Maps extents that this end has, MAP_SHARED only; EACCES for any other.
 *		The offset of extent N is N * MIG_EXTENT_SIZE.
 * close	With the last mapping gone, releases all that this end has.
 *
 * The guest allocates a run and tells its worker, which holds it. An extent is
 * emptied, and can be allocated again, once both have released it.
 */
#define MIG_CHANNEL_OPEN_EXTENTS	_IO('M', 0xe3)

/**
 * struct mig_extent_run - extents that lie side by side
 * @first: the number of the first
 * @count: how many; not 0
 */
struct mig_extent_run {
	__u32 first;
	__u32 count;
};

/*
 * Guest: allocates @count extents or, if no free run is that long, the longest there is,
 * and says which. They read as zeros. ENOSPC if none is free, or EAGAIN while a closed
 * channel is draining, which may free some.
 */
#define MIG_EXTENTS_ALLOC	_IOWR('M', 0xe4, struct mig_extent_run)
/* Worker: EACCES unless the channel's guest has all of them, EEXIST if one is held already. */
#define MIG_EXTENTS_HOLD	_IOW('M', 0xe5, struct mig_extent_run)
/* Both: EACCES unless this end has all of them. Touching them afterwards gives SIGBUS. */
#define MIG_EXTENTS_RELEASE	_IOW('M', 0xe6, struct mig_extent_run)

/*
 * On a slice's VFIO descriptor: returns another, close-on-exec, for a file that has
 * MIG_WINDOW_HEADER_SIZE bytes and then the window. The header is the caller's to use: it is
 * in no BAR and no channel, and a reset leaves it alone. The file can be opened again through
 * /proc, and its size is sealed. It does not keep the lease, and the next lease has another.
 * An older module gives ENOTTY.
 */
#define MIG_DEVICE_OPEN_WINDOW	_IO('M', 0xe7)
#define MIG_WINDOW_HEADER_SIZE	(1UL << 21)

/*
 * On a worker's channel: returns the state descriptor, close-on-exec, through which the worker
 * is saved and restored with its VM. Fails with EOPNOTSUPP if the slice is not movable, ENOTTY
 * under an older module, and EBUSY while an earlier one is open. It keeps the channel's own open.
 * A worker opens it, and obeys any order that is waiting, before it first touches its channel.
 *
 * It behaves as one end of a SOCK_SEQPACKET pair, so a socket can stand in for it. A message is
 * a struct mig_state_message and then up to MIG_STATE_MAX_DATA bytes.
 *
 * read		Takes one message, or gives 0 once the channel has ended. EINVAL unless the buffer
 *		has room for the largest.
 * write	Sends one. It waits while the last MIG_STATE_DATA has not been taken. EPIPE once the
 *		channel has ended, and EPROTO for a message that the order does not call for.
 * poll		POLLIN and POLLOUT if they would not wait, POLLHUP once the channel has ended.
 *
 * The host gives orders, each with a new serial number, and the messages that belong to an order
 * carry its number. An order cancels the one before, which the worker may never see. Messages
 * for a cancelled order are dropped, so a worker should look for a new order during long work.
 *
 *	order	then, from the host	from the worker
 *	PARK				DONE or REFUSE
 *	SAVE				any number of DATA, then DONE or REFUSE
 *	RESTORE	any DATA, then DONE	DONE after the host's, or REFUSE at any time
 *	RUN
 *
 * A pause is PARK, RUN. A save is PARK, SAVE, and may be repeated before RUN. A new worker is
 * restored by PARK, RESTORE, and may be saved again before RUN. PARK can come at any time, even
 * twice. The module's parameters park_timeout and state_timeout limit how long the host waits.
 */
#define MIG_CHANNEL_OPEN_STATE	_IO('M', 0xe8)

/**
 * struct mig_state_message - the head of a message on the state descriptor
 * @type: a MIG_STATE_ value
 * @serial: the number of the order
 */
struct mig_state_message {
	__u32 type;
	__u32 serial;
};

#define MIG_STATE_MAX_DATA	65536

/*
 * The VM has stopped. Take no more commands, and let the GPU finish its work. DONE promises that
 * neither the worker nor the GPU will write to the channel or its extents, or hold or release an
 * extent, until RUN. The host then saves that memory, with any commands that are still in it.
 */
#define MIG_STATE_PARK		1
/* Send the state, and stay parked. The host stores it without looking at it. */
#define MIG_STATE_SAVE		2
/*
 * To a worker that has served no command: rebuild the state that follows, and stay parked. The
 * channel is open and can be mapped, its memory and extents are as they were saved, and the worker
 * already holds the extents that the saved one held. The data is in the same pieces as it was
 * sent. It comes from a file that anyone may have written.
 */
#define MIG_STATE_RESTORE	3
/* Carry on, whatever came of the last order. Look at the channel as if it had been rung. */
#define MIG_STATE_RUN		4
/* The next piece of the state: at least one byte. */
#define MIG_STATE_DATA		5
/* From the worker, the order is carried out. From the host, there is no more data. */
#define MIG_STATE_DONE		6
/*
 * The order cannot be carried out. The data is the reason, as text with no NUL, and about its
 * first 100 bytes reach the journal. A save fails, and the worker must be able to RUN unharmed.
 * A restore fails, and the channel ends.
 */
#define MIG_STATE_REFUSE	7

#endif /* _UAPI_LINUX_MIG_CHANNEL_H */
