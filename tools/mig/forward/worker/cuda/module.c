// SPDX-License-Identifier: MIT
/* Modules, libraries and the linker, and the options of the compiler behind them. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "forward/wire/image.h"
#include "forward/wire/payload.h"
#include "forward/worker/core/progress.h"
#include "forward/worker/core/too_new.h"
#include "hooks.h"
#include "linker_thread.h"

/* The driver writes to a linker's options for as long as the linker lives. */
struct jit {
	unsigned int count;
	CUjit_option options[PROTO_MAX_JIT_OPTIONS];
	void *values[PROTO_MAX_JIT_OPTIONS];
	char *logs[2];
	size_t log_sizes[2];
};

/* A library is compiled when a context first needs it, so it keeps its options as a linker does. */
struct compiler {
	struct handle handle;
	struct jit *jit;
};

static void jit_free(struct jit *jit)
{
	free(jit->logs[0]);
	free(jit->logs[1]);
	free(jit);
}

static void clear(struct handle *handle)
{
	jit_free(((struct compiler *)handle)->jit);
}

const struct handle_ops compiler_ops = { sizeof(struct compiler), NULL, clear };

static bool jit_is_valid(const struct proto_jit *wire)
{
	uint64_t seen = 0;

	if (wire->count > PROTO_MAX_JIT_OPTIONS)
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

static struct jit *jit_new(const struct proto_jit *wire)
{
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

static void jit_give(struct command *command, const struct jit *jit)
{
	struct proto_jit wire = { .count = jit->count };

	for (unsigned int i = 0; i < jit->count; i++) {
		wire.options[i] = jit->options[i];
		if (jit_log_buffer(jit->options[i]) < 0)
			wire.values[i] = (uintptr_t)jit->values[i];
	}
	for (int i = 0; i < 2; i++)
		wire.log_size[i] = jit->logs[i] ? strnlen(jit->logs[i], jit->log_sizes[i]) : 0;
	command_give_copy(command, &wire, sizeof(wire));
	for (int i = 0; i < 2; i++)
		command_give_copy(command, jit->logs[i], wire.log_size[i]);
}

/* Gives @jit to the new library or linker, or after a failure frees it. */
static CUresult adopt(struct command *command, CUresult ret, uint16_t kind, void *real,
		      struct jit *jit)
{
	if (ret) {
		jit_free(jit);
		return ret;
	}
	command->created = handle_get(kind, real, 0, command->context, NULL);
	((struct compiler *)command->created)->jit = jit;
	return CUDA_SUCCESS;
}

/* The driver gets no length, so the image's own must end within the payload. */
static CUresult check_image(const void *image, size_t size)
{
	if (!image_fits(image, size) || image_is_too_new(image, size))
		return CUDA_ERROR_INVALID_IMAGE;
	if (image_may_print(image, size))
		progress_synchronize_too();
	return CUDA_SUCCESS;
}

CUresult module_load(struct command *command, CUmodule *module, const struct proto_jit *options,
		     const void *image, size_t size)
{
	struct jit *jit = jit_new(options);
	CUresult ret;

	if (!jit)
		return CUDA_ERROR_INVALID_VALUE;
	ret = check_image(image, size) ?:
	      BLOCKING(driver.cuModuleLoadDataEx(module, image, jit->count, jit->options,
						 jit->values));
	jit_give(command, jit);
	jit_free(jit);
	return ret;
}

CUresult library_load_data(struct command *command, CUlibrary *library,
			   const struct proto_jit *options, const void *image, size_t size)
{
	struct jit *jit = jit_new(options);
	CUresult ret;

	if (!jit)
		return CUDA_ERROR_INVALID_VALUE;
	ret = check_image(image, size) ?:
	      BLOCKING(driver.cuLibraryLoadData(library, image, jit->options, jit->values,
						jit->count, NULL, NULL, 0));
	jit_give(command, jit);
	return adopt(command, ret, KIND_LIBRARY, *library, jit);
}

CUresult before_unload(struct command *command, struct handle *module)
{
	/* A library's module goes only with the library, and a level only with its array. */
	if (parent_of(module))
		return CUDA_ERROR_NOT_PERMITTED;
	/* A parked copy may name it or one of its variables, which must still be found. */
	command->reports = true;
	backlog_wait(command, any_job);
	return CUDA_SUCCESS;
}

/* The arguments and results of the next three. */
struct link_call {
	CUlinkState state;
	struct jit *jit;
	CUjitInputType type;
	const char *name;
	void *data;
	size_t size;
};

static CUresult do_create(void *arguments)
{
	struct link_call *call = arguments;
	struct jit *jit = call->jit;

	return driver.cuLinkCreate_v2(jit->count, jit->options, jit->values, &call->state);
}

static CUresult do_add(void *arguments)
{
	struct link_call *call = arguments;

	return driver.cuLinkAddData_v2(call->state, call->type, call->data, call->size, call->name,
				       call->jit->count, call->jit->options, call->jit->values);
}

static CUresult do_complete(void *arguments)
{
	struct link_call *call = arguments;

	return driver.cuLinkComplete(call->state, &call->data, &call->size);
}

static CUresult run_link(struct command *command, CUresult (*step)(void *), struct link_call *call)
{
	CUcontext context = real_of(command->context);

	return BLOCKING(on_linker_thread(context, step, call));
}

CUresult link_create(struct command *command, CUlinkState *state, const struct proto_jit *options)
{
	struct link_call call = { .jit = jit_new(options) };
	CUresult ret;

	if (!call.jit)
		return CUDA_ERROR_INVALID_VALUE;
	ret = on_linker_thread(real_of(command->context), do_create, &call);
	*state = call.state;
	return adopt(command, ret, KIND_LINKER, *state, call.jit);
}

/* A linker is for one thread at a time. */
static bool is_busy(const struct handle *linker)
{
	return linker->object.users > 1;
}

static CUresult check_input(CUjitInputType type, const void *input, size_t size)
{
	if (type >= CU_JIT_NUM_INPUT_TYPES)
		return CUDA_ERROR_INVALID_VALUE;
	if (type <= CU_JIT_INPUT_FATBINARY)
		return check_image(input, size);
	return image_is_wrapper(input, size) || image_is_too_new(input, size) ?
	       CUDA_ERROR_INVALID_IMAGE : CUDA_SUCCESS;
}

CUresult link_add(struct command *command, struct handle *linker, CUjitInputType type,
		  size_t name_size, const struct proto_jit *options, const char *name,
		  const void *input, size_t size)
{
	struct jit *jit;
	CUresult ret;

	if (is_busy(linker))
		return CUDA_ERROR_ILLEGAL_STATE;
	jit = name_size && !name[name_size - 1] ? jit_new(options) : NULL;
	if (!jit)
		return CUDA_ERROR_INVALID_VALUE;
	ret = check_input(type, input, size) ?:
	      run_link(command, do_add,
		       &(struct link_call){ linker->real, jit, type, name, (void *)input, size });
	jit_give(command, ((struct compiler *)linker)->jit);
	jit_give(command, jit);
	jit_free(jit);
	return ret;
}

CUresult link_complete(struct command *command, struct handle *linker)
{
	struct link_call call = { .state = linker->real };
	CUresult ret;

	if (is_busy(linker))
		return CUDA_ERROR_ILLEGAL_STATE;
	ret = run_link(command, do_complete, &call);
	jit_give(command, ((struct compiler *)linker)->jit);
	if (!ret)
		command_give_copy(command, call.data, call.size);
	return ret;
}
