// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "code.h"
#include "forward/guest/channel/log.h"
#include "hooks.h"

#define NR_PROVEN	8
#define KNOWN		(1ULL << 32)

/* A function or a kernel. The mirrors' lock guards it. */
struct code {
	struct object object;
	/* NULL until the worker has been asked. */
	struct proto_param *params;
	size_t nr_params, params_size;
	char *name;
	struct shape proven[NR_PROVEN];
	unsigned int nr_proven;
	/* Each attribute's value plus KNOWN, if the program has set it. */
	uint64_t values[CU_FUNC_ATTRIBUTE_MAX];
	/* Calls that set one: those that have begun, and those that have ended. */
	unsigned int sets_begun, sets_ended;
	uint64_t changes;
	/* NULL until the program uses the old launch calls. */
	struct old_launch *old;
};

/* A kernel's attributes reach its functions, and a function's reach launches of its kernel. */
struct library {
	struct object object;
	/* Of its functions [0] and its kernels [1]: the limit on shared memory, and all others. */
	uint64_t limit_changes[2], changes[2];
};

static void clear(struct object *object)
{
	free(((struct code *)object)->params);
	free(((struct code *)object)->name);
	free(((struct code *)object)->old);
}

const struct mirror_ops code_ops = { sizeof(struct code), clear };
const struct mirror_ops library_ops = { .size = sizeof(struct library) };

static struct code *find(uint64_t id)
{
	return (struct code *)(object_find(id, KIND_FUNCTION) ?: object_find(id, KIND_KERNEL));
}

static struct library *library_of(struct code *code)
{
	struct object *root = &code->object;

	while (root->parent)
		root = root->parent;
	return root->kind == KIND_LIBRARY ? (struct library *)root : NULL;
}

static CUresult learn_params(uint64_t id)
{
	struct request request = { CALL(function_params, (CUfunction)id), .want_data = true };
	CUresult ret = request_run(&request);

	guard_mirrors();
	struct code *code = find(id);

	if (ret || !code || code->params) {
		free(request.data);
		return ret ?: code ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
	}
	code->params = (struct proto_param *)request.data;
	code->nr_params = request.reply.data_size / sizeof(*code->params);
	for (size_t i = 0; i < code->nr_params; i++)
		code->params_size = MAX(code->params_size,
					(size_t)code->params[i].offset + code->params[i].size);
	return CUDA_SUCCESS;
}

static CUresult pack_extra(char *packed, size_t size, void **extra)
{
	const size_t *given = NULL;
	const void *buffer = NULL;

	for (; extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
		if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER)
			buffer = extra[1];
		else if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE)
			given = extra[1];
		else
			return CUDA_ERROR_INVALID_VALUE;
	}
	if (!buffer || !given || !*given)
		return size ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
	if (*given > size)
		return CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES;
	memcpy(packed, buffer, *given);
	return CUDA_SUCCESS;
}

static CUresult pack(struct params *to, const struct code *code, void **params, void **extra)
{
	size_t size = code->params_size;
	char *packed = size > sizeof(to->small) ? malloc(size) : to->small;

	to->bytes = packed;
	to->size = size;
	if (!packed)
		return CUDA_ERROR_OUT_OF_MEMORY;
	memset(packed, 0, size);
	if (extra && *extra != CU_LAUNCH_PARAM_END)
		return params ? CUDA_ERROR_INVALID_VALUE : pack_extra(packed, size, extra);
	for (size_t i = 0; i < code->nr_params; i++) {
		if (!params || !params[i])
			return CUDA_ERROR_INVALID_VALUE;
		memcpy(packed + code->params[i].offset, params[i], code->params[i].size);
	}
	return CUDA_SUCCESS;
}

static bool is_proven(struct code *code, struct shape *shape)
{
	uint64_t limit = code->values[CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES];
	bool others = code->object.kind != KIND_KERNEL;
	struct library *library = library_of(code);

	shape->changes = code->changes;
	if (library)
		shape->changes += library->changes[others] +
				  (shape->wire.shared_size ? library->limit_changes[others] : 0);
	if (code->sets_begun != code->sets_ended ||
	    (limit && shape->wire.shared_size > limit - KNOWN))
		return false;
	for (unsigned int i = 0; i < MIN(code->nr_proven, NR_PROVEN); i++) {
		if (!memcmp(shape, &code->proven[i], sizeof(*shape)))
			return true;
	}
	return false;
}

CUresult code_pack(uint64_t id, struct params *packed, void **params, void **extra,
		   struct shape *shape, bool *proven)
{
	CUresult ret;

	packed->bytes = NULL;
	do {
		guard_mirrors();
		struct code *code = find(id);

		if (code && shape)
			*proven = is_proven(code, shape);
		if (code && code->params)
			return pack(packed, code, params, extra);
	} while (!(ret = learn_params(id)));
	return ret;
}

void params_clear(struct params *packed)
{
	if (packed->bytes != packed->small)
		free(packed->bytes);
}

void code_note_proven(uint64_t id, const struct shape *shape)
{
	guard_mirrors();
	struct code *code = find(id);

	if (code)
		code->proven[code->nr_proven++ % NR_PROVEN] = *shape;
}

/* @value is 0 if it is not known what the driver has now. */
static void note_value(struct code *code, CUfunction_attribute attribute, uint64_t value)
{
	bool is_limit = attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
	bool is_kernel = code->object.kind == KIND_KERNEL;
	struct library *library = library_of(code);

	code->values[attribute] = value;
	/* This one is only a hint. */
	if (attribute == CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT)
		return;
	code->changes += !is_limit || !value;
	if (library)
		(is_limit ? library->limit_changes : library->changes)[is_kernel]++;
}

CUresult code_set(const struct call_info *call, void *args, uint64_t id,
		  CUfunction_attribute attribute, int value, CUdevice device)
{
	uint16_t kind = call->number == CALL_cuKernelSetAttribute ? KIND_KERNEL : KIND_FUNCTION;
	uint64_t wanted = KNOWN + (uint32_t)value;
	unsigned int alone_if_last = 0;
	struct code *code;
	bool needless;
	CUresult ret;

	mirrors_lock();
	code = (unsigned int)attribute < CU_FUNC_ATTRIBUTE_MAX && !device ?
	       (struct code *)object_find(id, kind) : NULL;
	needless = code && code->values[attribute] == wanted && !settings.sync &&
		   code->sets_begun == code->sets_ended;
	if (code && !needless) {
		object_hold(&code->object);
		if (code->sets_begun++ == code->sets_ended)
			alone_if_last = code->sets_begun;
	}
	mirrors_unlock(NULL);
	if (needless)
		return CUDA_SUCCESS;

	ret = answers_forget(request_run(&(struct request){ call, args }));
	if (code) {
		guard_mirrors();

		/* Of two that overlap, either may have reached the driver last. */
		if (!ret)
			note_value(code, attribute, alone_if_last == code->sets_begun ? wanted : 0);
		code->sets_ended++;
		object_release(&code->object);
	}
	return ret;
}

CUresult code_param_count(size_t *count, uint64_t id)
{
	CUresult ret = count && id ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;

	for (; !ret; ret = learn_params(id)) {
		guard_mirrors();
		struct code *code = find(id);

		if (code && code->params)
			return GIVE(count, code->nr_params);
	}
	return ret;
}

CUresult code_name(const char **name, uint64_t id)
{
	struct request request = { CALL(function_name, (CUfunction)id), .want_data = true };
	CUresult ret = name && id ? request_run(&request) : CUDA_ERROR_INVALID_VALUE;

	guard_mirrors();
	struct code *code = ret ? NULL : find(id);

	if (code && !code->name)
		code->name = request.data;
	else
		free(request.data);
	if (code)
		*name = code->name;
	return ret ?: code ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

void code_point_to_params(uint64_t id, char *bytes, void **pointers)
{
	guard_mirrors();
	struct code *code = find(id);

	for (size_t i = 0; code && i < code->nr_params; i++)
		pointers[i] = bytes + code->params[i].offset;
}

CUresult code_old_launch(CUfunction function, struct old_launch **old)
{
	struct code *code = (struct code *)object_find(id_of(function), KIND_FUNCTION);

	if (!code)
		return CUDA_ERROR_INVALID_HANDLE;
	code->old = code->old ?: calloc(1, sizeof(*code->old));
	*old = code->old;
	return *old ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult kernel_library(CUlibrary *library, CUkernel kernel)
{
	guard_mirrors();
	struct object *mirror = object_find(id_of(kernel), KIND_KERNEL);

	if (!mirror)
		return kernel ? CUDA_ERROR_INVALID_HANDLE : CUDA_ERROR_INVALID_VALUE;
	return GIVE(library, (CUlibrary)object_id(mirror->parent));
}
