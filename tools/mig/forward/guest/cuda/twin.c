// SPDX-License-Identifier: MIT
/*
 * A library and its kernels belong to no device, but each worker has only its own. So in a process
 * with several slices, the program's handle stands for a twin on each slice that has used it.
 */
#include <search.h>
#include <stdlib.h>

#include "forward/guest/channel/channel.h"
#include "hooks.h"
#include "lib/guard.h"

/* A library or a kernel. */
struct twins {
	/* The program's, which is that of the first twin. */
	void *handle;
	/* Its library's lock guards changes. */
	void *_Atomic on[MAX_SLICES];
	struct library *library;
	/* A kernel's. */
	char *name;
};

struct library {
	struct twins twins;
	/* Guards the tree of its kernels, by name. It is held while a twin is made. */
	pthread_mutex_t lock;
	void *kernels;
	struct proto_jit options;
	size_t size;
	char image[];
};

/* Guards the tree of all twins, by handle. It is taken inside a library's lock. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *all;

static int by_handle(const void *left, const void *right)
{
	const struct twins *a = left, *b = right;

	return (id_of(a->handle) > id_of(b->handle)) - (id_of(a->handle) < id_of(b->handle));
}

static int by_name(const void *left, const void *right)
{
	return strcmp(((const struct twins *)left)->name, ((const struct twins *)right)->name);
}

static struct twins *find(void *handle)
{
	guard_mutex(&lock);
	struct twins **found = tfind(&handle, &all, by_handle);

	return found ? *found : NULL;
}

static struct library *find_library(CUlibrary handle)
{
	struct twins *twins = find(handle);

	return twins && !twins->name ? twins->library : NULL;
}

static bool add(struct twins *twins, void *handle)
{
	guard_mutex(&lock);
	twins->handle = handle;
	twins->on[current_device] = handle;
	return tsearch(twins, &all, by_handle);
}

static void drop(void *untyped)
{
	struct twins *twins = untyped;

	guard_mutex(&lock);
	tdelete(twins, &all, by_handle);
	free(twins->name);
	free(twins);
}

CUresult twin_keep_image(CUlibrary handle, const struct proto_jit *options, const void *image,
			 size_t size)
{
	struct library *library = malloc(sizeof(*library) + size);

	if (library) {
		*library = (struct library){
			{ .library = library }, PTHREAD_MUTEX_INITIALIZER, NULL, *options, size,
		};
		memcpy(library->image, image, size);
	}
	if (library && add(&library->twins, handle))
		return CUDA_SUCCESS;
	free(library);
	FORWARD(cuLibraryUnload, handle);
	return CUDA_ERROR_OUT_OF_MEMORY;
}

/* Needs the library's lock, as does the next. */
static CUresult make_twin(struct twins *twins)
{
	struct library *library = twins->library;
	void *made = NULL;
	CUresult ret;

	if (twins->on[current_device])
		return CUDA_SUCCESS;
	if (twins->name)
		ret = make_twin(&library->twins) ?:
		      FORWARD(cuLibraryGetKernel, (CUkernel *)&made,
			      library->twins.on[current_device], twins->name);
	else
		ret = FORWARD(library_load, (CUlibrary *)&made, &library->options, library->image,
			      library->size);
	twins->on[current_device] = made;
	return ret;
}

/* @kernel is the current device's, and becomes the program's. */
static CUresult adopt(struct library *library, CUkernel *kernel, const char *name)
{
	struct twins **known = tfind(&(struct twins){ .name = (char *)name }, &library->kernels,
				     by_name), *twins;

	if (known) {
		(*known)->on[current_device] = *kernel;
		return GIVE(kernel, (*known)->handle);
	}
	twins = calloc(1, sizeof(*twins));
	if (!twins)
		return CUDA_ERROR_OUT_OF_MEMORY;
	twins->library = library;
	twins->name = strdup(name);
	if (twins->name && add(twins, *kernel) && tsearch(twins, &library->kernels, by_name))
		return CUDA_SUCCESS;
	drop(twins);
	return CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult route_code(uint64_t id)
{
	if (!current_context || !find((void *)id))
		device_follow(id);
	return CUDA_SUCCESS;
}

CUresult route_twin(void **handle)
{
	struct twins *twins = several_slices ? find(*handle) : NULL;
	CUresult ret = CUDA_SUCCESS;

	if (twins && !twins->on[current_device]) {
		guard_mutex(&twins->library->lock);

		ret = api_enter() ?: make_twin(twins);
	}
	if (twins && !ret)
		*handle = twins->on[current_device];
	return ret;
}

CUresult twin_get_kernel(CUkernel *kernel, CUlibrary handle, const char *name)
{
	struct library *library = find_library(handle);
	CUresult ret = ROUTE_CODE(handle) ?: route_twin((void **)&handle) ?: api_enter() ?:
		       FORWARD(cuLibraryGetKernel, kernel, handle, name);

	if (ret || !library)
		return ret;
	guard_mutex(&library->lock);
	return adopt(library, kernel, name);
}

CUresult twin_list_kernels(CUkernel *kernels, unsigned int count, CUlibrary handle)
{
	struct library *library = find_library(handle);
	CUresult ret = ROUTE_CODE(handle) ?: route_twin((void **)&handle) ?: api_enter() ?:
		       FORWARD(cuLibraryEnumerateKernels, kernels, count, handle);
	const char *name;

	if (ret || !library)
		return ret;
	guard_mutex(&library->lock);
	for (unsigned int i = 0; !ret && i < count && kernels[i]; i++)
		ret = code_name(&name, id_of(kernels[i])) ?: adopt(library, &kernels[i], name);
	return ret;
}

CUresult twin_library_of(CUlibrary *library, CUkernel kernel)
{
	struct twins *twins = find(kernel);

	return twins && twins->name ? GIVE(library, twins->library->twins.handle) :
				      kernel_library(library, kernel);
}

/* A slice that has been lost has no twin to unload. */
CUresult twin_unload(CUlibrary handle)
{
	struct library *library = find_library(handle);
	CUresult ret = capture_refuse_unsafe();

	if (ret || !library)
		return ret ?: api_enter() ?: FORWARD(cuLibraryUnload, handle);
	for_each_device(device) {
		CUlibrary twin = library->twins.on[device];
		CUresult result;

		if (!twin || channel_of[device].failure)
			continue;
		device_enter(device);
		result = context_borrow() ?: FORWARD(cuLibraryUnload, twin);
		ret = ret ?: channel.failure ? CUDA_SUCCESS : result;
	}
	tdestroy(library->kernels, drop);
	drop(library);
	return ret;
}
