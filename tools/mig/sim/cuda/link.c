// SPDX-License-Identifier: MIT
/* The linker. It joins the inputs' text, and the interpreter links that when it is loaded. */
#include <stdlib.h>
#include <string.h>

#include "current.h"
#include "image.h"
#include "lock.h"
#include "object.h"

struct CUlinkState_st {
	struct object object;
	/* The caller keeps the arrays alive. */
	struct jit_options options;
	char *text;
	size_t length;
	void *image;
};

static void link_release(void *object)
{
	CUlinkState state = object;

	free(state->text);
	free(state->image);
}

CUresult cuLinkCreate_v2(unsigned int nr_options, CUjit_option *names, void **values,
			 CUlinkState *state_out)
{
	struct jit_options options = { nr_options, names, values };
	locked_result ret = lock_context() ?: require(state_out) ?: jit_check(&options);
	CUlinkState state;

	if (ret)
		return ret;
	state = object_new(KIND_LINK, sizeof(*state), NULL);
	if (!state)
		return CUDA_ERROR_OUT_OF_MEMORY;
	state->object.release = link_release;
	state->options = options;
	return GIVE(state_out, state);
}

static CUresult append(CUlinkState state, const char *text)
{
	char *grown = realloc(state->text, state->length + strlen(text) + 2);

	if (!grown)
		return CUDA_ERROR_OUT_OF_MEMORY;
	state->text = grown;
	state->length = stpcpy(stpcpy(grown + state->length, text), "\n") - grown;
	return CUDA_SUCCESS;
}

CUresult cuLinkAddData_v2(CUlinkState state, CUjitInputType type, void *data, size_t size,
			  const char *name, unsigned int nr_options, CUjit_option *names,
			  void **values)
{
	locked_result ret = lock_handle(state, KIND_LINK);
	char *text = NULL;

	ret = ret ?: require(type < CU_JIT_NUM_INPUT_TYPES && !state->image);
	ret = ret ?: jit_check(&(struct jit_options){ nr_options, names, values });
	if (ret || type > CU_JIT_INPUT_FATBINARY)
		return ret ?: CUDA_ERROR_NOT_SUPPORTED;
	ret = image_to_ptx(data, size, &state->options, &text);
	ret = ret ?: jit_compile(text, true, &state->options, NULL) ?: append(state, text);
	free(text);
	return ret;
}

CUresult cuLinkAddFile_v2(CUlinkState state, CUjitInputType type, const char *path,
			  unsigned int nr_options, CUjit_option *names, void **values)
{
	char *image;
	size_t size;
	CUresult ret = image_read(path, &image, &size);

	ret = ret ?: cuLinkAddData_v2(state, type, image, size, path, nr_options, names, values);
	free(image);
	return ret;
}

CUresult cuLinkComplete(CUlinkState state, void **cubin_out, size_t *size_out)
{
	locked_result ret = lock_handle(state, KIND_LINK);
	size_t size;

	ret = ret ?: require(cubin_out && state->text && !state->image);
	ret = ret ?: jit_compile(state->text, false, &state->options, NULL);
	if (ret)
		return ret;
	state->image = image_from_ptx(state->text, &size);
	if (!state->image)
		return CUDA_ERROR_OUT_OF_MEMORY;
	if (size_out)
		*size_out = size;
	return GIVE(cubin_out, state->image);
}

CUresult cuLinkDestroy(CUlinkState state)
{
	locked_result ret = lock_handle(state, KIND_LINK);

	if (!ret)
		object_destroy(state);
	return ret;
}

/* GCC's OpenMP runtime does not start unless the first versions exist too. */
#define ALIAS(name) __attribute__((__alias__(#name "_v2"), __visibility__("default"))) \
	typeof(name##_v2) name
ALIAS(cuLinkCreate);
ALIAS(cuLinkAddData);
