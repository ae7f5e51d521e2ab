/* SPDX-License-Identifier: MIT */
/*
 * The guest's copies of the worker's objects, and objects of its own.
 *
 * Locks are taken in this order: session.c's, context.c's, the mirrors', and then any other. The
 * mirrors' is never held while waiting for the worker.
 */
#pragma once

#include "cuda_calls.h"
#include "forward/wire/object.h"

#define id_of(handle) ((uint64_t)(uintptr_t)(handle))

/* What is particular to one kind of object. */
struct mirror_ops {
	/* Of the kind's structure, which starts with its struct object. */
	size_t size;
	/* Frees what it has besides. May be NULL. */
	void (*clear)(struct object *object);
};

/* Locks the mirrors until the end of the block, where those that are unused are freed. */
#define guard_mirrors() \
	int guard_ __attribute__((__cleanup__(mirrors_unlock), __unused__)) = mirrors_lock()
int mirrors_lock(void);
void mirrors_unlock(int *guard);

void mirror_register(uint16_t kind, const struct mirror_ops *ops);
/*
 * Needs the lock. Fails if an owner has gone or the object is there already. @added, unless it is
 * NULL, is the address of a pointer to the kind's structure.
 */
CUresult mirror_add(const struct object *model, uint64_t context, uint64_t parent, void *added);
/* Takes the lock. */
void mirror_remove(uint64_t id, uint16_t kind);
