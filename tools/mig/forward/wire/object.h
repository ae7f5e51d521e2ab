/* SPDX-License-Identifier: MIT */
/*
 * The handles and memory ranges that a guest process has. The worker's set is the truth. The
 * guest mirrors it, to tell without asking that a command will be accepted. Each end starts its
 * own structures with struct object, and does its own locking.
 *
 * An object is freed when it is not kept and has no user. A user is a call in progress, or
 * another object that depends on it. There are two sorts of dependency. An object is hidden
 * together with any of its owners. One that it merely uses can be hidden alone, but stays.
 */
#pragma once

#include <sys/queue.h>

#include "layout.h"

/* Ids from this one up are for objects that the other end never hears of. */
#define LOCAL_ID	(1ULL << 63)
#define ANY_KIND	0
/* The reservation of every mapping, since the driver lets a copy pass from one to the next. */
#define ALL_MAPPINGS	1

struct dependency {
	struct object *object;
	struct object *on;
	bool owned;
	uint64_t slot;
	/* In @object's dependencies and, if @owned, in what @on owns. */
	LIST_ENTRY(dependency) link, owner_link;
};

struct object {
	uint16_t kind;
	/* Cannot be found any more. */
	bool hidden;
	/* The program still wants it. */
	bool kept;
	bool in_unused;
	/* In the guest, the slice that it is on. */
	uint8_t device;
	unsigned int users;
	/* Those that it was created with. */
	unsigned int flags;
	/* An object has either an id or a range. */
	uint64_t id;
	uint64_t address, size;
	/* Ranges that touch can be spanned as one if they share this, and it is not 0. */
	uint64_t reservation;
	/* The two of its owners that a reply names. Either may be NULL. */
	struct object *context, *parent;

	LIST_HEAD(, dependency) dependencies, owned;
	/* In the table of ids or, once hidden, in the list of unused objects. */
	LIST_ENTRY(object) link;
};

#define for_each_dependency(each, object) \
	for (struct dependency *each = (object)->dependencies.lh_first; each; \
	     each = each->link.le_next)
#define for_each_owned(each, object) \
	for (struct dependency *each = (object)->owned.lh_first; each; \
	     each = each->owner_link.le_next)

/* Takes @object, which is from malloc(). Frees it if memory runs out or its range is taken. */
bool object_add(struct object *object);
uint64_t object_local_id(void);
struct object *object_find(uint64_t id, uint16_t kind);
struct object *object_find_overlap(uint64_t address, uint64_t size);
/* The range of that kind that starts at @address. */
struct object *object_find_start(uint64_t address, uint16_t kind);
/* The range that holds @address, if it and those that continue it hold all @size bytes. */
struct object *object_find_span(uint64_t address, uint64_t size);
/* For a tree of objects with ranges. Those that overlap are equal. */
int object_compare_ranges(const void *left, const void *right);
unsigned int object_count(uint16_t kind);

/* These fail only for want of memory. */
bool object_own(struct object *owner, struct object *object);
/* If @slot is not 0, @used replaces what @object had in that slot. */
bool object_use(struct object *object, struct object *used, uint64_t slot);
/* Makes @object use all that @other uses. */
bool object_use_all(struct object *object, const struct object *other);

/* Undoes object_own(). */
void object_disown(struct object *owner, struct object *object);
void object_drop(struct dependency *each);
void object_hold(struct object *object);
void object_release(struct object *object);
/* One that is not kept can still be found until its last user goes. */
void object_keep(struct object *object, bool kept);
void object_hide(struct object *object);
/* Hides the ranges in a span that is not empty. Fails, and hides none, if one is partly in it. */
bool object_hide_within(uint64_t address, uint64_t size);
/* Hides the ranges of @kind that overlap a span, and widens the span to cover them. */
void object_take_in(uint64_t *address, uint64_t *size, uint16_t kind);
/*
 * Frees the unused objects, each before those that it depends on. @end is called for each, and
 * may let go of the lock. Returns the first of its results that is not 0.
 */
int object_reap(int (*end)(struct object *object));

static inline uint64_t object_id(const struct object *object)
{
	return object ? object->id : 0;
}
