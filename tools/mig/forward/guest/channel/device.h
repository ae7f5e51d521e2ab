/* SPDX-License-Identifier: MIT */
/*
 * Which slice a call goes to. Each exported function chooses one as it starts, and from then on
 * "channel" and all that is built on it mean that slice's. With one slice, nothing is chosen.
 */
#pragma once

#include "forward/wire/zone.h"
#include "thread.h"

/* Constant once cuInit has succeeded. */
extern int nr_slices;
/* cuInit has succeeded, and there is more than one. */
extern _Atomic bool several_slices;

/* For the path of a launch: in a shared library, reading a thread's variable costs a call. */
static inline int this_device(void)
{
	return __builtin_expect(nr_slices > 1, 0) ? current_device : 0;
}

#define for_each_device(device) for (int device = 0; device < nr_slices; device++)

/* Where a thread was before it went to another device. */
struct visit {
	bool away;
	/* The call changes the thread's context on purpose. */
	bool keeps_context;
	int device;
	CUcontext context;
};

static inline struct visit visit_begin(int device)
{
	struct visit visit = { true, false, current_device, current_context };

	current_device = device;
	return visit;
}

static inline void visit_end(const struct visit *visit)
{
	if (!visit->away)
		return;
	current_device = visit->device;
	if (!visit->keeps_context)
		current_context = visit->context;
}

/* Until the end of the block the thread is on @device, and may change its context. */
#define guard_device(device) \
	struct visit visit __attribute__((__cleanup__(visit_end))) = visit_begin(device)
/* The same, if device_choose() is called. */
#define guard_choice() struct visit visit __attribute__((__cleanup__(visit_end))) = {}

/* The current one, for an id that no slice can have given. */
int device_of_id(uint64_t id);
/* That of the thread's context. Without one, a slice that has a channel already. */
CUresult device_choose(struct visit *visit);
/* Goes to @device. If the thread's context is another's, it gets one of this device's, or none. */
void device_enter(int device);
/* Goes to a handle's device, and unless the thread's context is there, to the handle's context. */
void device_follow(uint64_t id);
