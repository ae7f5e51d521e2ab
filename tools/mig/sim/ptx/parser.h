/* SPDX-License-Identifier: MIT */
#pragma once

#include <setjmp.h>

#include "program.h"

#define NR_BUCKETS	4096

/* A piece of the text. Empty at its end. */
struct lexeme {
	const char *text;
	uint32_t length;
};

/* For "%.*s" */
#define WORD(word) (int)((word).length < 80 ? (word).length : 80), (word).text

enum ptx_symbol_kind { SYMBOL_FUNCTION, SYMBOL_GLOBAL, SYMBOL_SHARED };

/* The names from @first up to @end. */
struct scope {
	uint32_t first;
	uint32_t end;
};

struct ptx_symbol {
	char *name;
	enum ptx_symbol_kind kind;
	bool defined;
	bool weak;
	/* A global that stands for a texture or a surface. */
	bool is_reference, is_surface;
	uint32_t index;
	/* A shared variable has no offset here, because each kernel gives it its own. */
	struct ptx_span span;
	uint32_t align;

	struct ptx_function function;
	/* What it takes to come back to a function: its text, from its parameters on. */
	const char *text;
	uint32_t line;
	struct scope scope;
	struct lexeme result;
	uint32_t result_size;
};

/* A constant to write into the variables, plus the address of @symbol if there is one. */
struct initial_value {
	const struct ptx_symbol *symbol;
	struct ptx_span span;
	uint64_t value;
	/* To the right, of the sum. */
	unsigned int shift;
};

enum name_kind {
	NAME_REGISTER, NAME_FRAME, NAME_LABEL, NAME_SYMBOL, NAME_SHARED, NAME_DYNAMIC_SHARED,
	NAME_TARGETS,
};

struct name {
	struct lexeme word;
	enum name_kind kind;
	/* A register, a label's instruction, or an offset in the frame or in shared memory. */
	uint32_t value;
	/* A vector register's elements, the bytes in the frame, or an alignment. */
	uint32_t size;
	/* N for a name declared as NAME<N>, which are @stride apart. */
	uint32_t count;
	uint32_t stride;
	enum ptx_type type;
	struct ptx_symbol *symbol;
	/* The labels of a .branchtargets. */
	const char *text;
	/* In the same bucket; counts from 1. */
	uint32_t next;
};

struct jump {
	struct lexeme label;
	uint32_t insn;
};

struct source {
	uint32_t reg;
	uint64_t imm;
};

struct parser {
	struct ptx_module *module;
	unsigned int arch;
	unsigned int target;
	bool partial;

	const char *rest;
	struct lexeme token;
	uint32_t line;

	/* A stack: a scope's names go when it ends. */
	VECTOR(struct name, names);
	uint32_t buckets[NR_BUCKETS];
	/* Of the first @nr_outer names, which are the units' own, only those in @visible count. */
	uint32_t nr_outer;
	struct scope visible;
	/* Branches whose labels are not known yet. */
	VECTOR(struct jump, jumps);
	/* A tree of the symbols that units share. */
	void *exported;

	struct ptx_program *program;
	bool calls_indirectly;
	/* The function being read. */
	VECTOR(struct ptx_span, params);
	uint32_t frame_size;
	uint32_t nr_registers;
	/* The guard of the instruction being decoded. */
	uint32_t guard;
	uint8_t skip_on;

	jmp_buf abandon;
	CUresult error;
	/* The error may be the simulator's, not the text's. */
	bool unsupported;
	char *message;
};

struct ptx_module {
	VECTOR(struct ptx_symbol *, symbols);
	VECTOR(struct initial_value, initial_values);
	uint32_t data_size;
	uint64_t data_address;
	/* Kept, with the units' names, to compile each kernel when it is first wanted. */
	struct parser parser;
};
