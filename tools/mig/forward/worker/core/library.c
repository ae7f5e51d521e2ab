// SPDX-License-Identifier: MIT
#include <dlfcn.h>
#include <stdio.h>

#include "library.h"

static struct library *libraries[16];

void library_register(unsigned int number, struct library *library)
{
	libraries[number] = library;
}

const struct handler *library_handler(uint16_t call)
{
	const struct library *library = libraries[library_of_call(call)];
	unsigned int index = call & 0xfff;

	if (!library || index >= library->nr_handlers || !library->handlers[index].call)
		return NULL;
	return &library->handlers[index];
}

uint16_t library_next_call(uint16_t call)
{
	while (++call && !library_handler(call)) {
		const struct library *library = libraries[library_of_call(call)];

		if (!library || (call & 0xfffU) >= library->nr_handlers)
			call |= 0xfff;
	}
	return call;
}

const struct kind *library_kind(uint16_t kind)
{
	return &libraries[kind >> 8]->kinds[kind & 0xff];
}

CUresult library_load(uint16_t call)
{
	struct library *library = libraries[library_of_call(call)];
	static unsigned int missing;
	void *opened;

	if (!library->look_up)
		return CUDA_SUCCESS;
	if (missing & BIT(library_of_call(call)))
		return CUDA_ERROR_NOT_SUPPORTED;
	opened = dlopen(library->soname, RTLD_NOW | RTLD_LOCAL);
	if (!opened) {
		missing |= BIT(library_of_call(call));
		/* The standard error stream is the guest's. */
		fprintf(stderr, "libcuda (mig-mdev): the host has no %s: ask its operator\n",
			library->soname);
		return CUDA_ERROR_NOT_SUPPORTED;
	}
	library->look_up(opened);
	library->look_up = NULL;
	return CUDA_SUCCESS;
}
