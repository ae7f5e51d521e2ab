// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>

#include "forward/guest/served/served.h"
#include "lib/guard.h"
#include "lib/util.h"
#include "registry.h"

#define BUCKET_BITS	14
#define NR_INSTANCES	4

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
/* Several images may register one address, as they do for a template. The newest comes first. */
static struct symbol *buckets[1 << BUCKET_BITS];
static struct image *retired;

static struct symbol **bucket_of(const void *host)
{
	return &buckets[(uintptr_t)host * 0x9e3779b97f4a7c15 >> (64 - BUCKET_BITS)];
}

static void take_lock(void)
{
	pthread_mutex_lock(&lock);
}

static void drop_lock(void)
{
	pthread_mutex_unlock(&lock);
}

/* A child unregisters its images as it exits. */
__attribute__((constructor)) static void start(void)
{
	pthread_atfork(take_lock, drop_lock, drop_lock);
}

/* Registration has no way to report a failure. */
static void *allocate(size_t size)
{
	void *memory = calloc(1, size);

	if (!memory) {
		served_say(SERVED_NAME, "out of memory while registering the program's kernels");
		abort();
	}
	return memory;
}

void **image_register(const void *wrapper)
{
	struct image *image = allocate(sizeof(*image));

	image->wrapper = wrapper;
	image->references = 1;
	pthread_mutex_init(&image->load_lock, NULL);
	return (void **)image;
}

static void image_put(struct image *image)
{
	if (--image->references)
		return;
	for (struct symbol *symbol = image->symbols, *next; symbol; symbol = next) {
		next = symbol->next_in_image;
		free(symbol->instances);
		free(symbol);
	}
	if (image->library) {
		image->next_retired = retired;
		retired = image;
	} else {
		free(image);
	}
}

void image_unregister(void **handle)
{
	struct image *image = (struct image *)handle;

	guard_mutex(&lock);
	for (struct symbol *symbol = image->symbols; symbol; symbol = symbol->next_in_image) {
		struct symbol **link = bucket_of(symbol->host);

		while (*link != symbol)
			link = &(*link)->next_in_bucket;
		*link = symbol->next_in_bucket;
	}
	image_put(image);
}

CUlibrary image_take_retired(void)
{
	guard_mutex(&lock);
	struct image *image = retired;
	CUlibrary library;

	if (!image)
		return NULL;
	retired = image->next_retired;
	library = image->library;
	free(image);
	return library;
}

void symbol_register(void **handle, enum symbol_kind kind, const void *host, const char *name)
{
	struct symbol *symbol = allocate(sizeof(*symbol)), **bucket = bucket_of(host);
	struct image *image = (struct image *)handle;

	guard_mutex(&lock);
	*symbol = (struct symbol){ host, name, image, image->symbols, *bucket, NULL, kind };
	image->symbols = symbol;
	*bucket = symbol;
}

/* The oldest counts, so that loading another library does not move a variable. */
static struct symbol *find(const void *host, enum symbol_kind kind)
{
	struct symbol *found = NULL;

	for (struct symbol *symbol = *bucket_of(host); symbol; symbol = symbol->next_in_bucket) {
		if (symbol->host == host && symbol->kind == kind)
			found = symbol;
	}
	return found;
}

struct symbol *symbol_get(const void *host, enum symbol_kind kind)
{
	guard_mutex(&lock);
	struct symbol *symbol = find(host, kind);

	if (symbol)
		symbol->image->references++;
	return symbol;
}

void symbol_put(struct symbol *symbol)
{
	guard_mutex(&lock);
	image_put(symbol->image);
}

bool instance_recall(struct instance *instance, const void *host, enum symbol_kind kind)
{
	guard_mutex(&lock);
	const struct symbol *symbol = find(host, kind);

	for (int i = 0; symbol && symbol->instances && i < NR_INSTANCES; i++) {
		const struct instance *known = &symbol->instances[i];

		if (known->value && known->context_id == instance->context_id) {
			*instance = *known;
			return true;
		}
	}
	return false;
}

/* The driver gives the same answer again for one that has been pushed out. */
void instance_keep(struct symbol *symbol, const struct instance *instance)
{
	guard_mutex(&lock);
	symbol->instances = symbol->instances ?: calloc(NR_INSTANCES, sizeof(*instance));
	if (!symbol->instances)
		return;
	memmove(symbol->instances + 1, symbol->instances, (NR_INSTANCES - 1) * sizeof(*instance));
	*symbol->instances = *instance;
}

void *symbol_of_function(CUfunction function)
{
	static struct symbol **last_found = buckets;

	guard_mutex(&lock);
	/* A graph's nodes are asked about in turn, and many have the same kernel. */
	for (size_t step = 0; function && step < ARRAY_SIZE(buckets); step++) {
		size_t place = (last_found - buckets + step) % ARRAY_SIZE(buckets);
		struct symbol **bucket = &buckets[place];

		for (struct symbol *each = *bucket; each; each = each->next_in_bucket) {
			for (int i = 0; each->instances && i < NR_INSTANCES; i++) {
				if (each->instances[i].value != (uintptr_t)function)
					continue;
				last_found = bucket;
				return (void *)each->host;
			}
		}
	}
	return NULL;
}
