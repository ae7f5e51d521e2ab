// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <elf.h>
#include <lz4.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <zstd.h>

#include "forward/wire/image.h"
#include "lib/util.h"
#include "symbols.h"

#define STT_CUDA_OBJECT	13
#define MAX_UNPACKED	BIT(30)

static const char uses_malloc[] = "a module calls malloc() on the device";
static const char unreadable[] = "a module's image cannot be searched for its variables";

static void add(struct symbols *symbols, const char *name, size_t length)
{
	if (!buffer_append(&symbols->names, name, length) || !buffer_append(&symbols->names, "", 1))
		symbols->obstacle = "out of memory";
}

struct token {
	const char *at;
	size_t length;
};

static bool is_in_word(char c)
{
	return isalnum((unsigned char)c) || (c && strchr("_$%.", c));
}

/* A word or one other character, and at the end nothing. */
static struct token token_after(struct token last)
{
	const char *at = last.at + last.length;
	size_t length = 1;

	for (;;) {
		const char *closer = !strncmp(at, "//", 2) ? "\n" : !strncmp(at, "/*", 2) ? "*/" :
				     *at == '"' ? "\"" : NULL;
		const char *end = closer ? strstr(at + strlen(closer), closer) : NULL;

		if (closer)
			at = end ? end + strlen(closer) : at + strlen(at);
		else if (isspace((unsigned char)*at))
			at++;
		else
			break;
	}
	while (is_in_word(*at) && is_in_word(at[length]))
		length++;
	return (struct token){ at, *at ? length : 0 };
}

static bool token_is(struct token token, const char *word)
{
	return token.length == strlen(word) && !memcmp(token.at, word, token.length);
}

static int nesting(struct token token)
{
	return strchr("([{", *token.at) ? 1 : strchr(")]}", *token.at) ? -1 : 0;
}

/* Up to its semicolon. A name comes first, and after each comma, among directives and numbers. */
static struct token read_declaration(struct symbols *symbols, struct token token)
{
	bool wants_name = true;

	for (int depth = 0; token.length && *token.at != ';'; token = token_after(token)) {
		depth += nesting(token);
		if (!depth && wants_name && is_in_word(*token.at) && *token.at != '.' &&
		    !isdigit((unsigned char)*token.at)) {
			add(symbols, token.at, token.length);
			wants_name = false;
		}
		wants_name |= !depth && *token.at == ',';
	}
	return token;
}

static void read_ptx(struct symbols *symbols, const char *text)
{
	struct token token = token_after((struct token){ text, 0 });
	bool in_parameter = false;

	for (int depth = 0; token.length; token = token_after(token)) {
		depth += nesting(token);
		in_parameter = token_is(token, ".ptr") || (in_parameter && *token.at == '.');
		if (token_is(token, "malloc"))
			symbols->obstacle = uses_malloc;
		else if (depth && !in_parameter && token_is(token, ".global"))
			symbols->obstacle = "a module has a global that is declared in a function";
		else if (!depth && (token_is(token, ".global") || token_is(token, ".const")))
			token = read_declaration(symbols, token);
	}
}

/* A cubin that image_size() has accepted. Its parts may lie at any alignment. */
struct cubin {
	const char *bytes;
	size_t size, nr_sections;
	Elf64_Ehdr header;
};

/* Empty if there is no such section, or if it has nothing in the file. */
static Elf64_Shdr section_at(const struct cubin *cubin, size_t index)
{
	Elf64_Shdr section = {};

	if (index < cubin->nr_sections)
		memcpy(&section, cubin->bytes + cubin->header.e_shoff + index * sizeof(section),
		       sizeof(section));
	if (section.sh_offset > cubin->size || section.sh_size > cubin->size - section.sh_offset)
		section.sh_size = 0;
	return section;
}

static bool read_entry(const struct cubin *cubin, const Elf64_Shdr *table, size_t index,
		       void *entry, size_t size)
{
	if (index >= table->sh_size / size)
		return false;
	memcpy(entry, cubin->bytes + table->sh_offset + index * size, size);
	return true;
}

static void read_symbol_table(struct symbols *symbols, const struct cubin *cubin,
			      const Elf64_Shdr *table)
{
	Elf64_Shdr strings = section_at(cubin, table->sh_link);
	Elf64_Sym symbol;

	for (size_t i = 0; read_entry(cubin, table, i, &symbol, sizeof(symbol)); i++) {
		unsigned int type = ELF64_ST_TYPE(symbol.st_info);
		struct token name;

		if (symbol.st_name >= strings.sh_size)
			continue;
		name.at = cubin->bytes + strings.sh_offset + symbol.st_name;
		name.length = strnlen(name.at, strings.sh_size - symbol.st_name);
		if (token_is(name, "malloc"))
			symbols->obstacle = uses_malloc;
		else if (symbol.st_shndx && symbol.st_size &&
			 (type == STT_OBJECT || type == STT_CUDA_OBJECT))
			add(symbols, name.at, name.length);
	}
}

/*
 * In code that is compiled whole, a pointer to a function is an offset within its kernel, and
 * stays good. One that the loader fills in is an address, which no call of the driver's reveals.
 */
static void read_relocations(struct symbols *symbols, const struct cubin *cubin,
			     const Elf64_Shdr *table)
{
	size_t size = table->sh_type == SHT_RELA ? sizeof(Elf64_Rela) : sizeof(Elf64_Rel);
	Elf64_Shdr names = section_at(cubin, table->sh_link);
	Elf64_Rela each;
	Elf64_Sym symbol;

	if (!(section_at(cubin, table->sh_info).sh_flags & SHF_ALLOC))
		return;
	for (size_t i = 0; read_entry(cubin, table, i, &each, size); i++) {
		if (read_entry(cubin, &names, ELF64_R_SYM(each.r_info), &symbol, sizeof(symbol)) &&
		    ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx)
			symbols->obstacle = "a module has pointers to device functions, which move";
	}
}

static void read_cubin(struct symbols *symbols, const char *image, size_t size)
{
	struct cubin cubin = { .bytes = image, size, 1 };
	bool has_table = false;

	memcpy(&cubin.header, image, sizeof(cubin.header));
	cubin.nr_sections = cubin.header.e_shnum ?: section_at(&cubin, 0).sh_size;
	for (size_t i = 0; i < cubin.nr_sections; i++) {
		Elf64_Shdr section = section_at(&cubin, i);

		has_table |= section.sh_type == SHT_SYMTAB;
		if (section.sh_type == SHT_SYMTAB)
			read_symbol_table(symbols, &cubin, &section);
		else if (section.sh_type == SHT_RELA || section.sh_type == SHT_REL)
			read_relocations(symbols, &cubin, &section);
	}
	/* The simulator's linker makes one that has nothing but PTX. */
	if (!has_table && section_at(&cubin, 1).sh_size)
		read_ptx(symbols, image + section_at(&cubin, 1).sh_offset);
}

static void read_code(struct symbols *symbols, const char *image, size_t size)
{
	if (strncmp(image, ELFMAG, SELFMAG) != 0)
		read_ptx(symbols, image);
	else if (image_size(image, size))
		read_cubin(symbols, image, size);
	else
		symbols->obstacle = unreadable;
}

static void read_part(struct symbols *symbols, const struct image_part *part)
{
	size_t size = part->unpacked_size, got = size;
	char *code = MAX(size, part->size) <= MAX_UNPACKED ? calloc(1, size + 1) : NULL;

	if (code && part->packing == PACKED_LZ4)
		got = LZ4_decompress_safe(part->bytes, code, (int)part->size, (int)size);
	else if (code && part->packing == PACKED_ZSTD)
		got = ZSTD_decompress(code, size, part->bytes, part->size);
	else if (code && part->packing == NOT_PACKED)
		memcpy(code, part->bytes, size);
	if (code && got == size && part->packing != PACKED_OTHERWISE)
		read_code(symbols, code, size);
	else
		symbols->obstacle = unreadable;
	free(code);
}

/* As the driver does, it takes a fatbin's PTX only if there is no cubin for the GPU. */
void symbols_read(struct symbols *symbols, const char *image, size_t size, unsigned int gpu)
{
	bool wants_cubins = image_abi(image, size, gpu);
	struct image_part part = {};

	if (!image_next_part(image, size, &part)) {
		read_code(symbols, image, size);
		return;
	}
	do {
		if (part.gpu <= gpu && (wants_cubins ? part.is_cubin && part.gpu / 10 == gpu / 10 :
						       part.is_ptx))
			read_part(symbols, &part);
	} while (image_next_part(image, size, &part));
}
