/* SPDX-License-Identifier: MIT */
/*
 * The fatbins, kernels and variables that a program registers as it is loaded. Nothing here calls
 * the driver, so that it is cheap, and safe before main(), after fork() and during exit().
 */
#pragma once

#include <pthread.h>

#include "cudart_api.h"

enum symbol_kind { SYMBOL_KERNEL, SYMBOL_VARIABLE, SYMBOL_MANAGED };

/* What a symbol is in one context. */
struct instance {
	unsigned long long context_id;
	/* A CUfunction or a CUdeviceptr. */
	uint64_t value;
	size_t size;
};

/* The registry's lock guards the lists, the counts and the instances. */
struct image {
	/* Registration gives out its address, and programs expect to find their argument there. */
	const void *wrapper;
	struct symbol *symbols;
	/* One for being registered, and one for each symbol_get(). */
	unsigned int references;
	struct image *next_retired;
	/* Guards @library. It is taken before the registry's lock. */
	pthread_mutex_t load_lock;
	CUlibrary library;
};

struct symbol {
	/* The address by which the program names it. */
	const void *host;
	const char *name;
	struct image *image;
	struct symbol *next_in_image, *next_in_bucket;
	/* Those of the last few contexts that used it, or NULL if none has. */
	struct instance *instances;
	enum symbol_kind kind;
};

void **image_register(const void *wrapper);
void image_unregister(void **handle);
/* The library of an image that has been unregistered, for the caller to unload, or NULL. */
CUlibrary image_take_retired(void);

void symbol_register(void **handle, enum symbol_kind kind, const void *host, const char *name);
/* The symbol, if there is one, lasts until symbol_put(). */
struct symbol *symbol_get(const void *host, enum symbol_kind kind);
void symbol_put(struct symbol *symbol);

/* Fills in @instance for its context, if that is known. */
bool instance_recall(struct instance *instance, const void *host, enum symbol_kind kind);
void instance_keep(struct symbol *symbol, const struct instance *instance);
/* The address by which the program names a function that it has used lately, or NULL. */
void *symbol_of_function(CUfunction function);
