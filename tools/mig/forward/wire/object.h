/* SPDX-License-Identifier: MIT */
/*
 * The handles and memory ranges that a guest process has. The worker's set is the truth.
 * The guest mirrors it, to tell without asking that a command will be accepted.
 * Each end embeds struct object in its own structure, and does its own locking.
 */
#ifndef MIG_PROTO_OBJECT_H
#define MIG_PROTO_OBJECT_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

/* Ids look like aligned pointers, and are never used twice except for this one. */
#define PRIMARY_CONTEXT_ID	0x1000
#define OBJECT_ID_STEP		16

enum object_kind {
	OBJECT_CONTEXT,
	OBJECT_STREAM,
	OBJECT_EVENT,
	OBJECT_MODULE,
	OBJECT_FUNCTION,
	OBJECT_LIBRARY,
	OBJECT_KERNEL,
	OBJECT_LINK,
	OBJECT_GRAPH,
	OBJECT_NODE,
	OBJECT_EXEC,
	/* Only for looking up: a function or a kernel. */
	OBJECT_CODE,
	/* Has an address range and no id. */
	OBJECT_MEMORY,
};

/* An object goes when either of its owners does: a library's module has both. */
enum owner {
	OWNER_CONTEXT,
	OWNER_PARENT,
	NR_OWNERS
};

struct object {
	enum object_kind kind;
	/* Cannot be found any more, but has not been freed. */
	bool hidden;
	uint64_t id;
	uint64_t address;
	uint64_t size;
	struct object *owners[NR_OWNERS];

	LIST_HEAD(, object) owned[NR_OWNERS];
	/* Its places in its owners' lists, and in the table of ids. */
	LIST_ENTRY(object) siblings[NR_OWNERS];
	LIST_ENTRY(object) bucket;
};

/* Fails if memory runs out or the range overlaps another. A hidden owner hides it. */
bool object_add(struct object *object);
struct object *object_find(uint64_t id, enum object_kind kind);
/* The memory that holds all of a range. */
struct object *object_find_range(uint64_t address, uint64_t size);
struct object *object_find_overlap(uint64_t address, uint64_t size);
/* These two apply to all that the object owns as well. */
void object_hide(struct object *object);
void object_remove(struct object *object);

/* Each end defines these. They are called as an object is hidden, and to free it. */
void object_hidden(struct object *object);
void object_free(struct object *object);

static inline uint64_t object_id(const struct object *object)
{
	return object ? object->id : 0;
}

/* NULL and CU_STREAM_LEGACY. The guest turns CU_STREAM_PER_THREAD into a stream of its own. */
static inline bool is_default_stream(uint64_t id)
{
	return id <= 1;
}

#endif
