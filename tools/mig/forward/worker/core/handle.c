// SPDX-License-Identifier: MIT
#include <search.h>
#include <stdlib.h>
#include <unistd.h>

#include "channel.h"
#include "handle.h"
#include "lib/offer.h"

#define MAX_HANDLES BIT(20)

/* By kind and library's pointer. A hidden one stays until the library uses that pointer again. */
static void *by_real;
static unsigned int nr_handles;
static uint64_t last_id = PROTO_PRIMARY_CONTEXT;

static int compare_real(const void *left, const void *right)
{
	const struct handle *a = left, *b = right;

	if (a->object.kind != b->object.kind)
		return a->object.kind < b->object.kind ? -1 : 1;
	return (uintptr_t)a->real < (uintptr_t)b->real ? -1 : a->real != b->real;
}

void must_have_memory(bool succeeded)
{
	if (!succeeded)
		die("out of memory");
}

bool handles_exhausted(void)
{
	return nr_handles >= MAX_HANDLES;
}

static struct handle *add(struct handle model, struct handle *context, struct handle *parent)
{
	const struct kind *kind = library_kind(model.object.kind);
	struct handle *handle = xcalloc(1, kind->ops->size);

	*handle = model;
	handle->object.context = kind->contextless ? NULL : (struct object *)context;
	handle->object.parent = (struct object *)parent;
	if (!object_add(&handle->object))
		return NULL;
	nr_handles++;
	return handle;
}

struct handle *handle_of_real(uint16_t kind, void *real)
{
	struct handle key = { .object.kind = kind, .real = real };
	struct handle **known = tfind(&key, &by_real, compare_real);

	return known && !(*known)->object.hidden ? *known : NULL;
}

void *handle_get(uint16_t kind, void *real, uint64_t id, struct handle *context,
		 struct handle *parent)
{
	struct handle model = { .object = { .kind = kind, .id = id }, .real = real };
	struct handle *handle = handle_of_real(kind, real);

	if (handle)
		return handle;
	last_id += PROTO_ID_STEP;
	model.object.id = id ?: id_in_zone(last_id, channel.zone);
	handle = add(model, context, parent);
	tdelete(&model, &by_real, compare_real);
	must_have_memory(handle && (!real || tsearch(handle, &by_real, compare_real)));
	return handle;
}

bool handle_add_range(uint16_t kind, uint64_t address, uint64_t size, struct handle *context,
		      struct handle *parent)
{
	struct handle model = { .object = { .kind = kind, .address = address, .size = size } };

	return add(model, context, parent);
}

struct handle *handle_root(struct handle *handle)
{
	while (parent_of(handle))
		handle = parent_of(handle);
	return handle;
}

static int end(struct object *object)
{
	const struct kind *kind = library_kind(object->kind);
	bool owner_ends = (object->context && object->context->hidden) ||
			  (object->parent && object->parent->hidden);
	struct handle *handle = to_handle(object), **known;
	CUresult ret = CUDA_SUCCESS;

	offer_withdraw(handle->offer);
	handle->offer = NULL;
	if (!kind->ends_with_owner || !owner_ends) {
		context_switch(context_of(handle));
		ret = (kind->ops->destroy ?: kind->destroy)(handle);
	}
	if (kind->ops->clear)
		kind->ops->clear(handle);
	known = tfind(handle, &by_real, compare_real);
	if (known && *known == handle)
		tdelete(handle, &by_real, compare_real);
	nr_handles--;
	return ret;
}

CUresult handles_reap(void)
{
	return object_reap(end);
}
