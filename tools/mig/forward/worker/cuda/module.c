// SPDX-License-Identifier: MIT
/* Modules, libraries and the linker, and the options of the compiler behind them. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "forward/wire/image.h"
#include "forward/worker/worker.h"

/* The driver writes to a linker's options for as long as the linker lives. */
struct jit {
	unsigned int count;
	CUjit_option options[PROTO_MAX_JIT_OPTIONS];
	void *values[PROTO_MAX_JIT_OPTIONS];
	char *logs[2];
	size_t log_sizes[2];
};

/* Modules and libraries that the guest has unloaded while graphs may refer to their code. */
static LIST_HEAD(, handle) unloaded;

void jit_free(struct jit *jit)
{
	if (!jit)
		return;
	free(jit->logs[0]);
	free(jit->logs[1]);
	free(jit);
}

static bool jit_is_valid(const struct proto_jit *wire)
{
	uint64_t seen = 0;

	if (!wire || wire->count > PROTO_MAX_JIT_OPTIONS)
		return false;
	for (uint32_t i = 0; i < wire->count; i++) {
		uint32_t option = wire->options[i];
		bool log = jit_log_buffer(option) >= 0 || jit_log_size(option) >= 0;

		if (!log && !jit_option_is_plain(option))
			return false;
		if (log && (seen & (1ULL << option)))
			return false;
		seen |= 1ULL << option;
	}
	return true;
}

static struct jit *jit_take(struct call *call)
{
	const struct proto_jit *wire = call_take(call, sizeof(*wire));
	struct jit *jit;
	int log;

	if (!jit_is_valid(wire))
		return NULL;
	jit = xcalloc(1, sizeof(*jit));
	jit->count = wire->count;
	for (uint32_t i = 0; i < wire->count; i++) {
		jit->options[i] = wire->options[i];
		jit->values[i] = (void *)wire->values[i];
		log = jit_log_size(wire->options[i]);
		if (log >= 0) {
			jit->log_sizes[log] = MIN((uint32_t)wire->values[i], PROTO_MAX_JIT_LOG);
			jit->values[i] = (void *)jit->log_sizes[log];
		}
	}
	for (uint32_t i = 0; i < wire->count; i++) {
		log = jit_log_buffer(wire->options[i]);
		if (log >= 0 && wire->values[i])
			jit->logs[log] = xcalloc(1, jit->log_sizes[log] + 1);
		if (log >= 0)
			jit->values[i] = jit->logs[log];
	}
	return jit;
}

static void jit_give(struct call *call, const struct jit *jit)
{
	struct proto_jit wire = { .count = jit->count };

	for (unsigned int i = 0; i < jit->count; i++) {
		wire.options[i] = jit->options[i];
		if (jit_log_buffer(jit->options[i]) < 0)
			wire.values[i] = (uintptr_t)jit->values[i];
	}
	for (int i = 0; i < 2; i++)
		wire.log_size[i] = jit->logs[i] ? strnlen(jit->logs[i], jit->log_sizes[i]) : 0;
	memcpy(call_give(call, sizeof(wire)), &wire, sizeof(wire));
	for (int i = 0; i < 2; i++) {
		if (jit->logs[i])
			memcpy(call_give(call, wire.log_size[i]), jit->logs[i], wire.log_size[i]);
	}
}

static CUresult load(struct call *call, bool library)
{
	struct jit *jit = jit_take(call);
	CUresult ret;

	if (!jit)
		return CUDA_ERROR_INVALID_VALUE;
	/* The driver gets no length, so the image's own must end within the payload. */
	if (!image_fits(call->payload, call->payload_size) ||
	    image_is_too_new(call->payload, call->payload_size))
		ret = CUDA_ERROR_INVALID_IMAGE;
	else if (library)
		ret = BLOCKING(driver.cuLibraryLoadData((CUlibrary *)call->arg[0], call->payload,
							jit->options, jit->values, jit->count,
							NULL, NULL, 0));
	else
		ret = BLOCKING(driver.cuModuleLoadDataEx((CUmodule *)call->arg[0], call->payload,
							 jit->count, jit->options, jit->values));
	jit_give(call, jit);
	if (ret || !library) {
		jit_free(jit);
		return ret;
	}
	/* A library is compiled when a context first needs it, and the logs must be there. */
	call->made = handle_get(OBJECT_LIBRARY, (void *)call->reply.out[0], 0, NULL, NULL);
	call->made->jit = jit;
	return CUDA_SUCCESS;
}

CUresult serve_module_load(struct call *call)
{
	return load(call, false);
}

CUresult serve_library_load(struct call *call)
{
	return load(call, true);
}

static CUresult unload(struct call *call, struct handle *module)
{
	if (module->in_graph && graphs_exist()) {
		module->unloaded = true;
		LIST_INSERT_HEAD(&unloaded, module, unloaded_link);
		call->doomed = NULL;
		return CUDA_SUCCESS;
	}
	if (module->object.kind == OBJECT_LIBRARY)
		return BLOCKING(driver.cuLibraryUnload(module->real));
	context_switch(context_of(module));
	return BLOCKING(driver.cuModuleUnload(module->real));
}

CUresult serve_cuModuleUnload(struct call *call)
{
	return unload(call, call->handle[0]);
}

CUresult serve_cuLibraryUnload(struct call *call)
{
	return unload(call, call->handle[0]);
}

void module_forget(struct handle *module)
{
	if (module->unloaded)
		LIST_REMOVE(module, unloaded_link);
	module->unloaded = false;
}

void modules_reap(struct call *call)
{
	while (!LIST_EMPTY(&unloaded) && !graphs_exist()) {
		struct handle *module = LIST_FIRST(&unloaded);

		module_forget(module);
		/* A context that is being destroyed takes its modules with it. */
		if (context_of(module) && context_of(module)->object.hidden)
			continue;
		handle_hold(call, module);
		call->doomed = module;
		unload(call, module);
		handles_release(call);
	}
}

static CUresult get_global(struct call *call, bool library)
{
	CUdeviceptr *address = (CUdeviceptr *)call->arg[0];
	struct handle *parent = call->handle[2];
	size_t *size = (size_t *)call->arg[1];
	struct handle *context = context_of(parent) ?: call->context;
	CUresult ret;

	if (library)
		ret = BLOCKING(driver.cuLibraryGetGlobal(address, size, parent->real,
							 call->payload));
	else
		ret = BLOCKING(driver.cuModuleGetGlobal_v2(address, size, parent->real,
							   call->payload));
	if (ret)
		return ret;
	if (handles_exhausted())
		return CUDA_ERROR_OUT_OF_MEMORY;
	/* This fails if the variable is known already. */
	handle_add_range(*address, *size, context, parent);
	call->reply.owners[OWNER_CONTEXT] = object_id((struct object *)context);
	call->reply.owners[OWNER_PARENT] = parent->object.id;
	return CUDA_SUCCESS;
}

CUresult serve_module_global(struct call *call)
{
	return get_global(call, false);
}

CUresult serve_library_global(struct call *call)
{
	return get_global(call, true);
}

CUresult serve_link_create(struct call *call)
{
	struct jit *jit = jit_take(call);
	CUlinkState state;
	CUresult ret;

	if (!jit)
		return CUDA_ERROR_INVALID_VALUE;
	ret = driver.cuLinkCreate_v2(jit->count, jit->options, jit->values, &state);
	if (ret) {
		jit_free(jit);
		return ret;
	}
	call->made = handle_get(OBJECT_LINK, state, 0, call->context, NULL);
	call->made->jit = jit;
	return CUDA_SUCCESS;
}

static CUresult link_add(struct call *call, struct handle *link, struct jit *jit)
{
	CUjitInputType type = call->arg[1];
	size_t name_size = call->arg[2];
	char *name = name_size && !(name_size % 8) ? call_take(call, name_size) : NULL;

	if (!name || name[name_size - 1] || call->arg[1] >= CU_JIT_NUM_INPUT_TYPES)
		return CUDA_ERROR_INVALID_VALUE;
	if (image_is_wrapper(call->payload, call->payload_size) ||
	    (type <= CU_JIT_INPUT_FATBINARY && !image_fits(call->payload, call->payload_size)) ||
	    image_is_too_new(call->payload, call->payload_size))
		return CUDA_ERROR_INVALID_IMAGE;
	return BLOCKING(driver.cuLinkAddData_v2(link->real, type, call->payload, call->payload_size,
						name, jit->count, jit->options, jit->values));
}

/* A linker is for one thread at a time. */
static bool link_is_busy(const struct handle *link)
{
	return link->users > 1;
}

CUresult serve_link_add(struct call *call)
{
	struct handle *link = call->handle[0];
	struct jit *jit;
	CUresult ret;

	if (link_is_busy(link))
		return CUDA_ERROR_ILLEGAL_STATE;
	jit = jit_take(call);
	if (!jit)
		return CUDA_ERROR_INVALID_VALUE;
	ret = link_add(call, link, jit);
	jit_give(call, link->jit);
	jit_give(call, jit);
	jit_free(jit);
	return ret;
}

CUresult serve_link_complete(struct call *call)
{
	struct handle *link = call->handle[0];
	CUresult ret;
	size_t size;
	void *image;

	if (link_is_busy(link))
		return CUDA_ERROR_ILLEGAL_STATE;
	ret = BLOCKING(driver.cuLinkComplete(link->real, &image, &size));
	jit_give(call, link->jit);
	if (!ret)
		memcpy(call_give(call, size), image, size);
	return ret;
}
