// SPDX-License-Identifier: MIT
#include <elf.h>
#include <stdint.h>
#include <string.h>
#include <sys/param.h>

#include "image.h"

#define FATBIN_MAGIC	"\x50\xed\x55\xba"
#define WRAPPER_MAGIC	"\xb1\x43\x62\x46"
/* The format before CUDA 4, which is made of pointers too. */
#define OLD_WRAPPER_MAGIC "\x01\x5a\xe5\x1e"
#define MAGIC_SIZE	4
#define WRAPPER_LINKED	2
#define ENTRY_IS_PTX	1
#define ENTRY_IS_CUBIN	2
#define FLAG_LZ4	0x2000
#define FLAG_ZSTD	0x8000
#define FLAGS_PACKED	0xf000

struct fatbin_header {
	uint32_t magic;
	uint16_t version;
	uint16_t header_size;
	uint64_t size;
};

struct fatbin_entry {
	uint16_t kind;
	uint16_t version;
	uint32_t header_size;
	uint64_t size;
};

/* What follows that in the header of a cubin's entry, or of PTX's. */
struct fatbin_cubin {
	uint32_t packed_size, unused;
	uint16_t abi, abi_major;
	/* Ten times the compute capability. */
	uint32_t architecture;
};

/* And what follows that. */
struct fatbin_packing {
	uint64_t name, flags, reserved, unpacked_size;
};

struct fatbin_wrapper {
	uint32_t magic;
	uint32_t version;
	const void *fatbin;
};

/* Stops at the first difference, because a short PTX text may end there. */
static bool has_magic(const char *image, size_t limit, const char *magic)
{
	return limit >= MAGIC_SIZE && !strncmp(image, magic, MAGIC_SIZE);
}

/* Grows @end to cover a part of the image, unless that would pass @limit. */
static bool cover(size_t *end, uint64_t offset, uint64_t size, size_t limit)
{
	if (offset > limit || size > limit - offset)
		return false;
	if (offset + size > *end)
		*end = offset + size;
	return true;
}

/* Shared and uninitialised memory takes no room in the file, whatever its section's type. */
static bool has_contents(const Elf64_Shdr *section)
{
	const uint32_t cuda_global = SHT_LOPROC + 7, cuda_local = SHT_LOPROC + 9,
		       cuda_shared = SHT_LOPROC + 10, cuda_reserved_shared = SHT_LOPROC + 21;
	uint32_t type = section->sh_type;

	return type != SHT_NULL && type != SHT_NOBITS && type != cuda_global &&
	       type != cuda_local && type != cuda_shared && type != cuda_reserved_shared;
}

static size_t cubin_size(const char *image, size_t limit)
{
	uint64_t nr_sections, names;
	Elf64_Shdr section;
	Elf64_Phdr segment;
	Elf64_Ehdr header;
	size_t end = 0;

	if (!cover(&end, 0, sizeof(header), limit))
		return 0;
	memcpy(&header, image, sizeof(header));
	if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_shentsize != sizeof(section) ||
	    (header.e_phnum && header.e_phentsize != sizeof(segment)) ||
	    !cover(&end, header.e_shoff, sizeof(section), limit))
		return 0;

	/* A count that does not fit in the header is in the first section. */
	memcpy(&section, image + header.e_shoff, sizeof(section));
	nr_sections = header.e_shnum ?: section.sh_size;
	names = header.e_shstrndx == SHN_XINDEX ? section.sh_link : header.e_shstrndx;
	if (nr_sections > limit / sizeof(section) || names >= nr_sections ||
	    !cover(&end, header.e_shoff, nr_sections * sizeof(section), limit) ||
	    !cover(&end, header.e_phoff, header.e_phnum * sizeof(segment), limit))
		return 0;

	for (size_t i = 0; i < nr_sections; i++) {
		memcpy(&section, image + header.e_shoff + i * sizeof(section), sizeof(section));
		if (has_contents(&section) &&
		    !cover(&end, section.sh_offset, section.sh_size, limit))
			return 0;
	}
	for (size_t i = 0; i < header.e_phnum; i++) {
		memcpy(&segment, image + header.e_phoff + i * sizeof(segment), sizeof(segment));
		if (!cover(&end, segment.p_offset, segment.p_filesz, limit))
			return 0;
	}
	return end;
}

static size_t fatbin_size(const char *image, size_t limit)
{
	struct fatbin_header header;
	struct fatbin_entry entry;
	size_t end = 0;

	if (limit < sizeof(header))
		return 0;
	memcpy(&header, image, sizeof(header));
	if (header.header_size < sizeof(header) ||
	    !cover(&end, header.header_size, header.size, limit))
		return 0;

	for (size_t at = header.header_size; at < end;) {
		size_t start = at;

		if (end - at < sizeof(entry))
			return 0;
		memcpy(&entry, image + at, sizeof(entry));
		if (entry.header_size < sizeof(entry) ||
		    !cover(&at, start + entry.header_size, entry.size, end))
			return 0;
	}
	return end;
}

bool image_is_wrapper(const void *image, size_t limit)
{
	return has_magic(image, limit, WRAPPER_MAGIC) || has_magic(image, limit, OLD_WRAPPER_MAGIC);
}

const void *image_unwrap(const void *image)
{
	struct fatbin_wrapper wrapper;

	if (!has_magic(image, MAGIC_SIZE, WRAPPER_MAGIC))
		return image;
	memcpy(&wrapper, image, sizeof(wrapper));
	return wrapper.fatbin;
}

const void *const *image_parts(const void *image)
{
	struct fatbin_wrapper wrapper;
	const void *const *parts = NULL;

	if (!has_magic(image, MAGIC_SIZE, WRAPPER_MAGIC))
		return NULL;
	memcpy(&wrapper, image, sizeof(wrapper));
	if (wrapper.version == WRAPPER_LINKED)
		memcpy(&parts, (const char *)image + sizeof(wrapper), sizeof(parts));
	return parts;
}

size_t image_size(const void *image, size_t limit)
{
	size_t length;

	if (image_is_wrapper(image, limit))
		return 0;
	if (has_magic(image, limit, ELFMAG))
		return cubin_size(image, limit);
	if (has_magic(image, limit, FATBIN_MAGIC))
		return fatbin_size(image, limit);
	length = strnlen(image, limit);
	return length < limit ? length + 1 : 0;
}

bool image_fits(const void *payload, size_t size)
{
	bool binary = has_magic(payload, size, ELFMAG) || has_magic(payload, size, FATBIN_MAGIC);

	return image_size(payload, size + !binary);
}

bool image_may_print(const void *image, size_t size)
{
	static const char name[] = "vprintf";
	bool is_text = !memchr(image, 0, size ? size - 1 : 0);

	if (!is_text && !has_magic(image, size, ELFMAG))
		return true;
	return memmem(image, size, name, sizeof(name) - 1);
}

static unsigned int entry_abi(const char *at, const struct fatbin_entry *entry, unsigned int gpu)
{
	struct fatbin_cubin cubin;

	if (entry->kind != ENTRY_IS_CUBIN || entry->header_size < sizeof(*entry) + sizeof(cubin))
		return 0;
	memcpy(&cubin, at + sizeof(*entry), sizeof(cubin));
	return cubin.architecture / 10 == gpu / 10 && cubin.architecture <= gpu ? cubin.abi : 0;
}

unsigned int image_abi(const char *image, size_t limit, unsigned int gpu)
{
	struct fatbin_header header;
	struct fatbin_entry entry;
	unsigned int newest = 0;
	size_t end;

	if (has_magic(image, limit, ELFMAG))
		return limit > EI_ABIVERSION ? (uint8_t)image[EI_ABIVERSION] : 0;
	end = has_magic(image, limit, FATBIN_MAGIC) ? fatbin_size(image, limit) : 0;
	if (!end)
		return 0;
	memcpy(&header, image, sizeof(header));
	for (size_t at = header.header_size; at < end; at += entry.header_size + entry.size) {
		memcpy(&entry, image + at, sizeof(entry));
		newest = MAX(newest, entry_abi(image + at, &entry, gpu));
	}
	return newest;
}

bool image_next_part(const char *image, size_t limit, struct image_part *part)
{
	size_t end = has_magic(image, limit, FATBIN_MAGIC) ? fatbin_size(image, limit) : 0, at;
	struct {
		struct fatbin_entry entry;
		struct fatbin_cubin cubin;
		struct fatbin_packing packing;
	} head = {};
	struct fatbin_header header;
	uint64_t flags;

	if (!end)
		return false;
	memcpy(&header, image, sizeof(header));
	at = part->next ?: header.header_size;
	if (at >= end)
		return false;
	memcpy(&head.entry, image + at, sizeof(head.entry));
	memcpy(&head, image + at, MIN(sizeof(head), head.entry.header_size));
	flags = head.packing.flags & FLAGS_PACKED;
	*part = (struct image_part){
		.bytes = image + at + head.entry.header_size,
		.size = flags ? MIN(head.cubin.packed_size, head.entry.size) : head.entry.size,
		.unpacked_size = flags ? head.packing.unpacked_size : head.entry.size,
		.packing = !flags ? NOT_PACKED : flags == FLAG_LZ4 ? PACKED_LZ4 :
			   flags == FLAG_ZSTD ? PACKED_ZSTD : PACKED_OTHERWISE,
		.is_cubin = head.entry.kind == ENTRY_IS_CUBIN,
		.is_ptx = head.entry.kind == ENTRY_IS_PTX,
		.gpu = head.cubin.architecture,
		.next = at + head.entry.header_size + head.entry.size,
	};
	return true;
}
