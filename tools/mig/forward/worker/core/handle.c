// SPDX-License-Identifier: MIT
#include <search.h>
#include <stdlib.h>
#include <unistd.h>

#include "channel.h"
#include "handle.h"
#include "history.h"
#include "lib/offer.h"
#include "transfer.h"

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
	if (channel.movable)
		history_begin(handle);
	return handle;
}

struct handle *handle_of_real(uint16_t kind, void *real)
{
	struct handle key = { .object.kind = kind, .real = real };
	struct handle **known = tfind(&key, &by_real, compare_real);

	return known && !(*known)->object.hidden ? *known : NULL;
}

/* An object that is being restored has the one that the guest knows. */
static uint64_t new_id(void)
{
	const struct birth *birth = channel.movable ? history_expected() : NULL;

	if (birth && birth->id > id_in_zone(PROTO_PRIMARY_CONTEXT, channel.zone) &&
	    birth->id <= id_in_zone(last_id, channel.zone) && !object_find(birth->id, ANY_KIND))
		return birth->id;
	last_id += PROTO_ID_STEP;
	return id_in_zone(last_id, channel.zone);
}

void handles_transfer(struct transfer *transfer)
{
	TRANSFER(transfer, last_id);
	transfer_expect(transfer,
			last_id >= PROTO_PRIMARY_CONTEXT && last_id < PROTO_FIRST_CHOSEN_ID);
}

void *handle_get(uint16_t kind, void *real, uint64_t id, struct handle *context,
		 struct handle *parent)
{
	struct handle model = { .object = { .kind = kind, .id = id }, .real = real };
	struct handle *handle = handle_of_real(kind, real);

	if (handle)
		return handle;
	model.object.id = id ?: new_id();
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

	history_end(handle, owner_ends);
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
