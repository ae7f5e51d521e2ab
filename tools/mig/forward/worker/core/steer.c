// SPDX-License-Identifier: MIT
#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "channel.h"
#include "forward/wire/zone.h"
#include "history.h"
#include "steer.h"

/* The driver asks for a little more than it needs, and keeps a part that is aligned to this. */
#define ALIGNMENT	(32UL << 20)
/* Those that are larger hold no variables. */
#define LARGEST		(4UL << 30)

/* 0 unless calls are steered. */
static _Atomic uint64_t start;
static _Atomic uint64_t used;
static __thread struct buffer *followed;

void steer_start(void)
{
	used = 0;
	start = STEERED_START(channel.zone);
}

void steer_stop(void)
{
	start = 0;
}

void steer_follow(struct buffer *script)
{
	followed = script;
}

void steer_transfer(struct transfer *transfer)
{
	uint64_t saved = transfer_number(transfer, used);

	used = MAX(used, saved);
}

static uint64_t suggest(uint64_t size)
{
	uint64_t step = size < ALIGNMENT / 2 ? roundup(size, getpagesize()) :
					       roundup(size, ALIGNMENT) + ALIGNMENT;
	uint64_t address;

	if (followed) {
		for_each_in(struct reserved, each, followed) {
			if (each->size == size && each->address - start < STEERED_SIZE) {
				each->size = 0;
				return each->address;
			}
		}
	}
	address = start + atomic_fetch_add(&used, step) % (STEERED_SIZE - 2 * LARGEST);
	return size < ALIGNMENT / 2 ? address : roundup(address, ALIGNMENT);
}

/* The libraries that this program loads call these two in place of the C library's. */
void *mmap(void *hint, size_t size, int protection, int flags, int fd, off_t offset)
{
	static __typeof__(mmap) *_Atomic next;
	bool steered = start && !hint && protection == PROT_NONE && flags & MAP_ANONYMOUS &&
		       !(flags & MAP_FIXED) && size <= LARGEST;
	struct reserved got = { steered ? suggest(size) : (uintptr_t)hint, size };

	if (!next)
		next = dlsym(RTLD_NEXT, "mmap");
	got.address = (uintptr_t)next((void *)got.address, size, protection, flags, fd, offset);
	if (steered && current_record)
		buffer_append(&current_record->reserved, &got, sizeof(got));
	return (void *)got.address;
}

void *mmap64(void *hint, size_t size, int protection, int flags, int fd, off64_t offset)
{
	return mmap(hint, size, protection, flags, fd, offset);
}
