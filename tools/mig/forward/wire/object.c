// SPDX-License-Identifier: MIT
#include <search.h>
#include <stdlib.h>
#include <sys/param.h>

#include "object.h"

#define NR_BUCKETS	4096
#define NR_KINDS	4096

static LIST_HEAD(objects, object) buckets[NR_BUCKETS], unused;
/* Trees of the visible ranges, and of the dependencies that are not ownership. */
static void *ranges, *uses;
static unsigned int counts[NR_KINDS];

static struct objects *bucket_of(uint64_t id)
{
	return &buckets[(id + id / PROTO_ID_STEP) % NR_BUCKETS];
}

/* Written so that no sum can overflow. */
int object_compare_ranges(const void *left, const void *right)
{
	const struct object *a = left, *b = right;

	if (a->address < b->address)
		return b->address - a->address < a->size ? 0 : -1;
	return a->address - b->address < b->size ? 0 : 1;
}

static int compare(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

static int compare_uses(const void *left, const void *right)
{
	const struct dependency *a = left, *b = right;

	return compare((uintptr_t)a->object, (uintptr_t)b->object) ?: compare(a->slot, b->slot) ?:
	       a->slot ? 0 : compare((uintptr_t)a->on, (uintptr_t)b->on);
}

static void unlink_object(struct object *object)
{
	if (object->id)
		LIST_REMOVE(object, link);
	else
		tdelete(object, &ranges, object_compare_ranges);
}

static void note_if_unused(struct object *object)
{
	if (object->kept || object->users || object->in_unused)
		return;
	if (!object->hidden)
		unlink_object(object);
	object->hidden = true;
	object->in_unused = true;
	LIST_INSERT_HEAD(&unused, object, link);
}

void object_hold(struct object *object)
{
	object->users++;
}

void object_release(struct object *object)
{
	object->users--;
	note_if_unused(object);
}

void object_keep(struct object *object, bool kept)
{
	object->kept = kept && !object->hidden;
	note_if_unused(object);
}

void object_hide(struct object *object)
{
	if (object->hidden)
		return;
	unlink_object(object);
	object->hidden = true;
	for_each_owned(each, object)
		object_hide(each->object);
	object_keep(object, false);
}

static bool depend(const struct dependency *model)
{
	struct dependency *each = malloc(sizeof(*each));

	if (!each)
		return false;
	*each = *model;
	if (each->owned) {
		LIST_INSERT_HEAD(&each->on->owned, each, owner_link);
	} else if (!tsearch(each, &uses, compare_uses)) {
		free(each);
		return false;
	}
	LIST_INSERT_HEAD(&each->object->dependencies, each, link);
	object_hold(each->on);
	return true;
}

void object_drop(struct dependency *each)
{
	LIST_REMOVE(each, link);
	if (each->owned)
		LIST_REMOVE(each, owner_link);
	else
		tdelete(each, &uses, compare_uses);
	object_release(each->on);
	free(each);
}

static void drop_dependencies(struct object *object)
{
	for (struct dependency *each = LIST_FIRST(&object->dependencies), *next; each;
	     each = next) {
		next = LIST_NEXT(each, link);
		object_drop(each);
	}
}

bool object_own(struct object *owner, struct object *object)
{
	struct dependency ownership = { .object = object, .on = owner, .owned = true };

	if (owner && !depend(&ownership))
		return false;
	if (owner && owner->hidden)
		object_hide(object);
	return true;
}

void object_disown(struct object *owner, struct object *object)
{
	for_each_owned(each, owner) {
		if (each->object == object) {
			object_drop(each);
			return;
		}
	}
}

bool object_use(struct object *object, struct object *used, uint64_t slot)
{
	struct dependency model = { .object = object, .on = used, .slot = slot };
	struct dependency **known = tfind(&model, &uses, compare_uses);

	if (!known)
		return depend(&model);
	object_hold(used);
	object_release((*known)->on);
	(*known)->on = used;
	return true;
}

bool object_use_all(struct object *object, const struct object *other)
{
	for_each_dependency(each, other) {
		if (!each->owned && !object_use(object, each->on, 0))
			return false;
	}
	return true;
}

bool object_add(struct object *object)
{
	if (object->id) {
		LIST_INSERT_HEAD(bucket_of(object->id), object, link);
	} else if (!object->size || object_find_overlap(object->address, object->size) ||
		   !tsearch(object, &ranges, object_compare_ranges)) {
		free(object);
		return false;
	}
	object->kept = true;
	/* A hidden owner must not make it unused before all is in place. */
	object->users = 1;
	if (object_own(object->context, object) && object_own(object->parent, object)) {
		counts[object->kind]++;
		object_release(object);
		return true;
	}
	object_hide(object);
	drop_dependencies(object);
	free(object);
	return false;
}

int object_reap(int (*end)(struct object *object))
{
	struct object *object = LIST_FIRST(&unused);
	int first = 0, ret;

	/* These are this thread's now, whoever gets the lock meanwhile. */
	LIST_INIT(&unused);
	for (struct object *next; object; object = next) {
		next = LIST_NEXT(object, link);
		object->in_unused = !object->users;
		if (object->users)
			continue;
		ret = end(object);
		drop_dependencies(object);
		counts[object->kind]--;
		free(object);
		first = first ?: ret;
		ret = object_reap(end);
		first = first ?: ret;
	}
	return first;
}

uint64_t object_local_id(void)
{
	static uint64_t last = LOCAL_ID;

	return ++last;
}

struct object *object_find(uint64_t id, uint16_t kind)
{
	struct object *object;

	LIST_FOREACH(object, bucket_of(id), link) {
		if (object->id == id && (object->kind == kind || kind == ANY_KIND))
			break;
	}
	return object;
}

struct object *object_find_overlap(uint64_t address, uint64_t size)
{
	struct object key = { .address = address, .size = size };
	struct object **node = tfind(&key, &ranges, object_compare_ranges);

	return node ? *node : NULL;
}

struct object *object_find_start(uint64_t address, uint16_t kind)
{
	struct object *range = object_find_overlap(address, 1);

	return range && range->address == address && range->kind == kind ? range : NULL;
}

struct object *object_find_span(uint64_t address, uint64_t size)
{
	struct object *first = object_find_overlap(address, 1), *last = first;

	while (last && size > last->address + last->size - address) {
		last = first->reservation ? object_find_overlap(last->address + last->size, 1) :
					    NULL;
		if (last && last->reservation != first->reservation)
			return NULL;
	}
	return last ? first : NULL;
}

bool object_hide_within(uint64_t address, uint64_t size)
{
	struct object *first = object_find_overlap(address, 1), *range;
	struct object *last = object_find_overlap(address + size - 1, 1);

	if ((first && first->address != address) ||
	    (last && last->address + last->size != address + size))
		return false;
	while ((range = object_find_overlap(address, size)))
		object_hide(range);
	return true;
}

void object_take_in(uint64_t *address, uint64_t *size, uint16_t kind)
{
	struct object *range;

	while ((range = object_find_overlap(*address, *size)) && range->kind == kind) {
		uint64_t end = MAX(*address + *size, range->address + range->size);

		*address = MIN(*address, range->address);
		*size = end - *address;
		object_hide(range);
	}
}

unsigned int object_count(uint16_t kind)
{
	return kind < NR_KINDS ? counts[kind] : 0;
}
