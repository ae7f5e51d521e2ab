/* SPDX-License-Identifier: MIT */
#pragma once

#include <sys/queue.h>

#include "cuda_api.h"
#include "lib/util.h"

enum kind {
	KIND_CONTEXT, KIND_STREAM, KIND_EVENT, KIND_MARK, KIND_REGION, KIND_MODULE, KIND_FUNCTION,
	KIND_LIBRARY, KIND_LOADED, KIND_KERNEL, KIND_LINK, KIND_GRAPH, KIND_NODE, KIND_EXEC,
	KIND_RESERVATION, KIND_PHYSICAL, KIND_POOL, KIND_ARRAY, KIND_MIPMAP, KIND_TEXTURE,
	KIND_SURFACE, KIND_USER_OBJECT, KIND_HOLD, KIND_SHARED_EVENT,
	KIND_TEXREF, KIND_SURFREF, KIND_CONDITION, KIND_GREEN, KIND_PARTITION,
};

/* The first member of everything that a handle points to. */
struct object {
	enum kind kind;
	unsigned int references;
	bool destroyed;
	/* Destroying a parent destroys its children. */
	struct object *parent;

	TAILQ_HEAD(objects, object) children;
	TAILQ_ENTRY(object) sibling;
	/* Called when it is destroyed, and when the last reference then goes. */
	void (*destroy)(void *object);
	void (*release)(void *object);
};

void *object_new(enum kind kind, size_t size, void *parent);
bool object_is(const void *handle, enum kind kind);
void object_destroy(void *object);
void *object_get(void *object);
void object_put(void *object);
/* The child of @kind that follows @child, or the first after NULL. */
void *next_child(void *parent, enum kind kind, void *child);
/* The child before @child, or the last before NULL. */
void *previous_child(void *parent, void *child);
