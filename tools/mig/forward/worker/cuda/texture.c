// SPDX-License-Identifier: MIT
/*
 * Texture and surface objects. Kernels take the driver's own number for one, so the guest has
 * that too. It means something only in its context.
 */
#include <search.h>

#include "forward/worker/core/channel.h"
#include "forward/worker/core/history.h"
#include "hooks.h"
#include "nvidia/arrays.h"
#include "texture.h"

/* A context has fewer textures than this. */
#define MAX_NUMBER BIT(21)

/* It uses its array, if it has one. */
struct texture {
	struct handle handle;
	bool is_surface;
	uint64_t number;
	/* As the guest gave them. The driver's own copies come with bytes from its stack. */
	struct proto_texture given;
};

static void *textures;

static int compare(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

static int by_name(const void *left, const void *right)
{
	const struct texture *a = left, *b = right;

	return compare((uintptr_t)context_of(a), (uintptr_t)context_of(b)) ?:
	       compare(a->is_surface, b->is_surface) ?: compare(a->number, b->number);
}

static struct texture *find(struct command *command, bool is_surface, uint64_t number)
{
	struct texture key = {
		.handle.object.context = (struct object *)command->context,
		.is_surface = is_surface,
		.number = number,
	};
	struct texture **found = tfind(&key, &textures, by_name);

	return found && !(*found)->handle.object.hidden ? *found : NULL;
}

static CUresult destroy(struct handle *handle)
{
	struct texture *texture = (struct texture *)handle;

	return texture->is_surface ? driver.cuSurfObjectDestroy(texture->number) :
				     driver.cuTexObjectDestroy(texture->number);
}

static void clear(struct handle *texture)
{
	tdelete(texture, &textures, by_name);
}

const struct handle_ops texture_ops = { sizeof(struct texture), destroy, clear };

static CUresult check_memory(struct command *command, uint64_t address, uint64_t size)
{
	return command_hold_span(command, address, size) ||
	       window_range(address - (uintptr_t)channel.window, size) ? CUDA_SUCCESS :
									 CUDA_ERROR_INVALID_VALUE;
}

static CUresult describe(struct command *command, const struct proto_resource *wire,
			 struct handle *array, CUDA_RESOURCE_DESC *to)
{
	uint16_t kind = wire->type == CU_RESOURCE_TYPE_ARRAY ? KIND_ARRAY : KIND_MIPMAP;
	uint64_t size, row;

	*to = (CUDA_RESOURCE_DESC){ wire->type, { .reserved = {} }, wire->flags };
	switch (wire->type) {
	case CU_RESOURCE_TYPE_ARRAY:
	case CU_RESOURCE_TYPE_MIPMAPPED_ARRAY:
		if (!array || array->object.kind != kind || context_of(array) != command->context)
			return array ? CUDA_ERROR_INVALID_HANDLE : CUDA_ERROR_INVALID_VALUE;
		/* A mipmapped array is in the same place. */
		to->res.array.hArray = array->real;
		return CUDA_SUCCESS;
	case CU_RESOURCE_TYPE_LINEAR:
		to->res.linear = (__typeof__(to->res.linear)){
			wire->address, wire->format, wire->channels, wire->width,
		};
		return check_memory(command, wire->address, wire->width);
	case CU_RESOURCE_TYPE_PITCH2D:
		to->res.pitch2D = (__typeof__(to->res.pitch2D)){
			wire->address, wire->format, wire->channels, wire->width, wire->height,
			wire->pitch,
		};
		if (__builtin_mul_overflow(wire->width, element_size(wire->format, wire->channels),
					   &row) ||
		    __builtin_mul_overflow(wire->height - 1, wire->pitch, &size) ||
		    __builtin_add_overflow(size, row, &size))
			return CUDA_ERROR_INVALID_VALUE;
		return check_memory(command, wire->address, size);
	default:
		return CUDA_ERROR_INVALID_VALUE;
	}
}

CUresult texture_check(struct command *command, const struct proto_resource *wire)
{
	return describe(command, wire, NULL, &(CUDA_RESOURCE_DESC){});
}

static CUresult make(unsigned long long *made, const CUDA_RESOURCE_DESC *resource,
		     const CUDA_TEXTURE_DESC *sampling, const CUDA_RESOURCE_VIEW_DESC *view)
{
	return sampling ? driver.cuTexObjectCreate(made, resource, sampling, view) :
			  driver.cuSurfObjectCreate(made, resource);
}

/* The driver counts upwards. To restore a texture, others take up the numbers below its own. */
static CUresult make_numbered(uint64_t wanted, unsigned long long *made,
			      const CUDA_RESOURCE_DESC *resource, const CUDA_TEXTURE_DESC *sampling,
			      const CUDA_RESOURCE_VIEW_DESC *view)
{
	CUresult ret = make(made, resource, sampling, view);
	struct buffer others = {};

	while (!ret && *made < wanted && wanted < MAX_NUMBER) {
		must_have_memory(buffer_append(&others, made, sizeof(*made)));
		ret = make(made, resource, sampling, view);
	}
	for_each_in(unsigned long long, each, &others)
		(sampling ? driver.cuTexObjectDestroy : driver.cuSurfObjectDestroy)(*each);
	buffer_clear(&others);
	return ret;
}

/* With no @sampling it is a surface. */
CUresult texture_create(struct command *command, uint64_t *number, struct handle *array,
			const struct proto_resource *wire, const CUDA_TEXTURE_DESC *sampling,
			const CUDA_RESOURCE_VIEW_DESC *view)
{
	CUDA_RESOURCE_DESC resource;
	struct texture *texture;
	unsigned long long made;
	CUresult ret;

	if (!command->context || handles_exhausted())
		return command->context ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_ERROR_INVALID_CONTEXT;
	ret = describe(command, wire, array, &resource) ?:
	      make_numbered(history_expected() ? current_record->out[0] : 0, &made, &resource,
			    sampling, view);
	if (ret)
		return ret;
	texture = handle_get(KIND_TEXTURE, NULL, object_local_id(), command->context, NULL);
	texture->is_surface = !sampling;
	texture->number = made;
	texture->given.resource = *wire;
	if (sampling)
		texture->given.sampling = *sampling;
	if (view)
		texture->given.view = *view;
	must_have_memory(tsearch(texture, &textures, by_name));
	if (wire->type <= CU_RESOURCE_TYPE_MIPMAPPED_ARRAY) {
		texture->given.array = array->object.id;
		must_have_memory(object_use(&texture->handle.object, &array->object, 0));
	}
	*number = made;
	return CUDA_SUCCESS;
}

CUresult texture_destroy(struct command *command, bool is_surface, uint64_t number)
{
	struct texture *texture;

	if (!command->context)
		return CUDA_ERROR_INVALID_CONTEXT;
	/* Any parked launch may have the number among its parameters. */
	if (find(command, is_surface, number))
		backlog_wait(command, job_in_context);
	texture = find(command, is_surface, number);
	if (!texture)
		return number ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
	object_hide(&texture->handle.object);
	command->destroys = true;
	return CUDA_SUCCESS;
}

CUresult texture_describe(struct command *command, struct proto_texture *given, bool is_surface,
			  uint64_t number)
{
	struct texture *texture = find(command, is_surface, number);

	if (!texture)
		return command->context ? CUDA_ERROR_INVALID_VALUE : CUDA_ERROR_INVALID_CONTEXT;
	*given = texture->given;
	return CUDA_SUCCESS;
}
