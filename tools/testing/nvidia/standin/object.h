/* SPDX-License-Identifier: MIT */
/* The driver's objects. Each belongs to a client, and goes when its parent does. */
#pragma once

#include "standin.h"

struct object {
	NvHandle client, handle;
	uint32_t class;
	struct object *parent;
	/* Of the device that it is, or is below. */
	struct object *device;
	unsigned int gpu;
	/* Device: the GPU instance to which it has subscribed, or -1. */
	int instance;
	struct memory *memory;
	struct channel *channel;

	LIST_HEAD(, object) children;

	LIST_ENTRY(object) sibling;
};

struct object *object_find(NvHandle client, NvHandle handle);
/* Chooses a @handle if that is 0. */
NV_STATUS object_new(NvHandle client, NvHandle parent, NvHandle *handle, uint32_t class,
		     void *params);
NV_STATUS object_free(struct object *object);
/* The profile of the GPU instance to which its device has subscribed, or NULL. */
const struct profile *object_profile(const struct object *object);
