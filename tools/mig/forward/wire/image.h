/* SPDX-License-Identifier: MIT */
/* Module images: PTX, cubins and fatbins, which the Driver API passes without a length. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/*
 * The length that an image's own headers give it, reading no more than @limit bytes.
 * 0 if it is malformed, reaches past @limit, or is a wrapper.
 */
size_t image_size(const void *image, size_t limit);

/* Whether a payload, which a NUL follows, holds all of its image. Text may end with that NUL. */
bool image_fits(const void *payload, size_t size);

/*
 * The version of a cubin's format, or the newest among a fatbin's cubins that could run on a GPU
 * whose compute capability is a tenth of @gpu. 0 if there is no such cubin.
 */
unsigned int image_abi(const char *image, size_t limit, unsigned int gpu);

/* False only if no kernel in it calls printf. A fatbin's code may be compressed, so it may. */
bool image_may_print(const void *image, size_t size);

/* nvcc wraps a fatbin in a structure that points to it, which only the guest may follow. */
bool image_is_wrapper(const void *image, size_t limit);
const void *image_unwrap(const void *image);
/*
 * The fatbins that nvcc -rdc linked to make a wrapper's own, up to a NULL; or NULL. They have
 * the PTX, since the linked one has only cubins.
 */
const void *const *image_parts(const void *image);

/* One of the images in a fatbin. */
struct image_part {
	const char *bytes;
	size_t size, unpacked_size;
	enum { NOT_PACKED, PACKED_LZ4, PACKED_ZSTD, PACKED_OTHERWISE } packing;
	bool is_cubin, is_ptx;
	/* Ten times the compute capability that it is for. */
	unsigned int gpu;
	/* Where the next one is. */
	size_t next;
};

/* @part starts as zeros. Fails after the last, and if @image is no fatbin. */
bool image_next_part(const char *image, size_t limit, struct image_part *part);
