// SPDX-License-Identifier: GPL-2.0
/* The simulator's PTX parser. What parses is run, for a while, in a little memory. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "fuzzer.h"
#include "sim/ptx/ptx.h"

#define ARCH		90
#define MAX_KERNELS	4
#define MAX_POLLS	2
#define MAX_SIZE	(1 << 20)
#define ARGUMENT	0x700000000000UL
#define VARIABLES	0x710000000000UL

static struct ptx_range ranges[2];
static unsigned int polls;

static bool find(struct ptx_launch *launch, uint64_t address, struct ptx_range *range)
{
	*range = ranges[address >= VARIABLES];
	return address - range->address < range->size;
}

/* Every texture and surface is 4 by 4 floats. */
static bool find_image(struct ptx_launch *launch, uint64_t handle, bool is_surface,
		       struct ptx_image *image)
{
	*image = (struct ptx_image){
		.data = ranges[0].data, CU_AD_FORMAT_FLOAT, 1, { 4, 4, 1 }, 4 * sizeof(float),
		ARGUMENT,
	};
	return handle;
}

static uint64_t allocate(struct ptx_launch *launch, uint64_t size)
{
	return size <= ranges[0].size ? ARGUMENT : 0;
}

static bool release(struct ptx_launch *launch, uint64_t address)
{
	return address == ARGUMENT;
}

static void print(struct ptx_launch *launch, const char *text)
{
	assert(strlen(text) < MAX_SIZE);
}

static CUresult poll(struct ptx_launch *launch)
{
	return ++polls < MAX_POLLS ? CUDA_SUCCESS : CUDA_ERROR_LAUNCH_TIMEOUT;
}

/* Each parameter that can hold a pointer gets one. */
static void run(const struct ptx_function *kernel)
{
	char *params = xcalloc(1, kernel->params_size ?: 1);
	const uint64_t pointer = ARGUMENT + 16;
	struct ptx_launch launch = {
		.kernel = kernel, .params = params, .grid = { 2, 1, 1 }, .block = { 33, 1, 1 },
		.dynamic_shared = 256, .nr_sms = 1, .find = find, .find_image = find_image,
		.malloc = allocate, .free = release, .print = print, .poll = poll,
	};

	for (uint32_t i = 0; i < kernel->nr_params; i++) {
		const struct ptx_span *at = &kernel->params[i];

		memcpy(params + at->offset, &pointer, at->size < 8 ? !!at->size : 8);
	}
	polls = 0;
	ptx_run(&launch);
	free(params);
}

static void run_kernels(struct ptx_module *module, const char *text)
{
	const struct ptx_function *kernel;
	char message[PTX_MESSAGE_SIZE];

	ranges[0] = (struct ptx_range){ ARGUMENT, 1024, xcalloc(1, 1024), false };
	ranges[1] = (struct ptx_range){ VARIABLES, ptx_data_size(module), NULL, false };
	ranges[1].data = xcalloc(1, ranges[1].size ?: 1);
	ptx_place(module, VARIABLES, ranges[1].data);
	for (int i = 0; i < MAX_KERNELS && (text = strstr(text, ".entry ")); i++) {
		char *name;

		text += strlen(".entry ");
		name = strndup(text, strcspn(text, " (\n"));
		kernel = ptx_find_kernel(module, name);
		if (kernel && !ptx_compile(module, kernel, message) &&
		    kernel->shared_size < MAX_SIZE)
			run(kernel);
		free(name);
	}
	free(ranges[0].data);
	free(ranges[1].data);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = strndup((const char *)data, size), message[PTX_MESSAGE_SIZE] = "";
	struct ptx_module *module;

	if (ptx_parse(text, ARCH, false, &module, message)) {
		assert(message[0]);
	} else {
		if (ptx_data_size(module) < MAX_SIZE)
			run_kernels(module, text);
		ptx_free(module);
	}
	free(text);
	return 0;
}
