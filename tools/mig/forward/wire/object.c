// SPDX-License-Identifier: MIT
#include <search.h>
#include <stddef.h>

#include "object.h"

#define NR_BUCKETS 4096

static LIST_HEAD(bucket, object) buckets[NR_BUCKETS];
static void *ranges;

static struct bucket *bucket_of(uint64_t id)
{
	return &buckets[id / OBJECT_ID_STEP % NR_BUCKETS];
}

/* Ranges that overlap are equal. Written so that no sum can overflow. */
static int compare_ranges(const void *left, const void *right)
{
	const struct object *a = left, *b = right;

	if (a->address < b->address)
		return b->address - a->address < a->size ? 0 : -1;
	return a->address - b->address < b->size ? 0 : 1;
}

bool object_add(struct object *object)
{
	for (int i = 0; i < NR_OWNERS; i++)
		object->hidden |= object->owners[i] && object->owners[i]->hidden;

	if (!object->hidden && object->kind == OBJECT_MEMORY) {
		struct object **node;

		node = object->size ? tsearch(object, &ranges, compare_ranges) : NULL;
		if (!node || *node != object)
			return false;
	} else if (!object->hidden) {
		LIST_INSERT_HEAD(bucket_of(object->id), object, bucket);
	}
	for (int i = 0; i < NR_OWNERS; i++) {
		if (object->owners[i])
			LIST_INSERT_HEAD(&object->owners[i]->owned[i], object, siblings[i]);
	}
	return true;
}

struct object *object_find(uint64_t id, enum object_kind kind)
{
	struct object *object;

	LIST_FOREACH(object, bucket_of(id), bucket) {
		bool code = object->kind == OBJECT_FUNCTION || object->kind == OBJECT_KERNEL;

		if (object->id == id && (object->kind == kind || (code && kind == OBJECT_CODE)))
			return object;
	}
	return NULL;
}

struct object *object_find_overlap(uint64_t address, uint64_t size)
{
	struct object key = { .address = address, .size = size };
	struct object **node = tfind(&key, &ranges, compare_ranges);

	return node ? *node : NULL;
}

struct object *object_find_range(uint64_t address, uint64_t size)
{
	struct object *object = object_find_overlap(address, 1);

	return object && size <= object->size - (address - object->address) ? object : NULL;
}

void object_hide(struct object *object)
{
	struct object *owned;

	if (object->hidden)
		return;
	object->hidden = true;
	if (object->kind == OBJECT_MEMORY)
		tdelete(object, &ranges, compare_ranges);
	else
		LIST_REMOVE(object, bucket);
	object_hidden(object);
	for (int i = 0; i < NR_OWNERS; i++) {
		LIST_FOREACH(owned, &object->owned[i], siblings[i])
			object_hide(owned);
	}
}

void object_remove(struct object *object)
{
	object_hide(object);
	for (int i = 0; i < NR_OWNERS; i++) {
		while (!LIST_EMPTY(&object->owned[i]))
			/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it leaves the list first */
			object_remove(LIST_FIRST(&object->owned[i]));
		if (object->owners[i])
			LIST_REMOVE(object, siblings[i]);
	}
	object_free(object);
}
