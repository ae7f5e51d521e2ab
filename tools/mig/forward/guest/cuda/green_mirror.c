// SPDX-License-Identifier: MIT
#include "green_mirror.h"
#include "hooks.h"

/* It has a reference to its device's primary context. */
struct green {
	struct object object;
	CUstream stream;
};

const struct mirror_ops green_ops = { .size = sizeof(struct green) };

/* Most programs have none, and need not look. */
static atomic_bool any_was_made;

/* A copy, which is all 0 unless @handle is a green context. */
static struct green look_up(void *handle)
{
	if (!any_was_made)
		return (struct green){};
	guard_mirrors();
	struct green *green = (struct green *)object_find(id_of(handle), KIND_GREEN);

	return green ? *green : (struct green){};
}

bool is_green(CUcontext context)
{
	return look_up(context).object.id;
}

CUcontext context_behind(CUcontext context)
{
	if (!any_was_made)
		return context;
	guard_mirrors();
	struct object *green = object_find(id_of(context), KIND_GREEN);

	return green ? (CUcontext)object_id(green->context) : context;
}

CUcontext context_shown(void)
{
	return (CUcontext)current_green ?: current_context;
}

void context_become(CUcontext context)
{
	struct green green = look_up(context);

	current_context = context_behind(context);
	chosen_green = (struct green_choice){
		(CUgreenCtx)green.object.id, current_context, green.stream,
	};
}

void green_set_stream(CUgreenCtx handle, CUstream stream)
{
	guard_mirrors();
	struct green *green = (struct green *)object_find(id_of(handle), KIND_GREEN);

	any_was_made = true;
	if (green)
		green->stream = stream;
}

CUstream green_get_stream(CUgreenCtx handle)
{
	return look_up(handle).stream;
}

bool green_was_ever_made(void)
{
	return any_was_made;
}
