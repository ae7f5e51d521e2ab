/* SPDX-License-Identifier: MIT */
#pragma once

#include <setjmp.h>

#include "program.h"

#define NR_BUCKETS	1024

/* A piece of the text. Empty at its end. */
struct lexeme {
	const char *text;
	uint32_t length;
};

/* For "%.*s" */
#define WORD(word) (int)((word).length < 80 ? (word).length : 80), (word).text

enum name_kind { NAME_REGISTER, NAME_FRAME, NAME_LABEL, NAME_SYMBOL, NAME_DYNAMIC_SHARED };

struct name {
	struct lexeme word;
	enum name_kind kind;
	/* A register, a label's instruction, or an offset in the frame. */
	uint32_t value;
	/* A vector register's elements, or the bytes in the frame. */
	uint32_t size;
	/* N for a name declared as NAME<N>, which are @stride apart. */
	uint32_t count;
	uint32_t stride;
	struct ptx_symbol *symbol;
	/* In the same bucket; counts from 1. */
	uint32_t next;
};

struct jump {
	struct lexeme label;
	uint32_t insn;
};

struct source {
	uint16_t reg;
	uint64_t imm;
	struct ptx_symbol *symbol;
};

struct parser {
	struct ptx_module *module;
	unsigned int arch;
	unsigned int target;

	const char *rest;
	struct lexeme token;
	uint32_t line;

	/* A stack: a scope's names go when it ends. */
	VECTOR(struct name, names);
	uint32_t buckets[NR_BUCKETS];
	/* Branches whose labels are not known yet. */
	VECTOR(struct jump, jumps);
	/* A tree of the symbols that units share. */
	void *exported;

	struct ptx_function *function;
	/* The instruction being decoded: its guard, and the temporaries it has taken. */
	uint16_t guard;
	uint8_t skip_on;
	uint16_t nr_temporaries;

	jmp_buf abandon;
	CUresult error;
	char *message;
};
