/* SPDX-License-Identifier: MIT */
#ifndef MIG_PTX_PARSER_H
#define MIG_PTX_PARSER_H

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

/* lex.c */
__noreturn __printf(2, 3) void parse_error(struct parser *p, const char *fmt, ...);
__noreturn void unexpected(struct parser *p, const char *wanted);
void *parser_grow(struct parser *p, void *array, uint32_t count, size_t size);
/* Appends a zeroed element and points to it. */
#define PUSH(p, vector) ({ \
	typeof(vector) *v_ = &(vector); \
	v_->at = parser_grow(p, v_->at, v_->count, sizeof(*v_->at)); \
	&v_->at[v_->count++]; \
})

bool word_is(struct lexeme word, const char *text);
struct lexeme take(struct parser *p);
bool accept_token(struct parser *p, const char *text);
void expect(struct parser *p, const char *text);
void skip_line(struct parser *p);
struct lexeme take_name(struct parser *p);
bool at_number(const struct parser *p);
/* A constant's bits as @type. */
uint64_t take_constant(struct parser *p, enum ptx_type type);
uint32_t take_count(struct parser *p, uint32_t max);
/* Without the dot. */
enum ptx_type find_type(struct lexeme word);

/* names.c */
struct name *declare(struct parser *p, struct lexeme word, enum name_kind kind);
bool lookup(struct parser *p, struct lexeme word, struct name *found);
/* Forgets all but the first @nr_names, and gives their labels to jumps from @first_jump on. */
void end_scope(struct parser *p, uint32_t nr_names, uint32_t first_jump);

/* operand.c */
struct ptx_insn *emit(struct parser *p, const struct ptx_insn *insn, const struct source *sources);
uint16_t temporary(struct parser *p);
/* Emits dest = @op(a, b, c) and returns dest. */
struct source emit_op(struct parser *p, enum ptx_op op, enum ptx_type type, uint16_t dest,
		      struct source a, struct source b, struct source c);
uint16_t take_dest(struct parser *p);
struct source take_source(struct parser *p, enum ptx_type type);
struct source take_address(struct parser *p);
/* {a, b, ...} or a vector register. Returns the number of elements. */
unsigned int take_vector(struct parser *p, enum ptx_type type, bool dest, struct source *elements);

#define CONSTANT(value)	((struct source){ .imm = (value) })
#define REGISTER(index)	((struct source){ .reg = (index) })

/* opcodes.c */
/* Fills in the operation, the types and the modifiers, and returns the form of the operands. */
const char *decode_opcode(struct parser *p, struct lexeme word, struct ptx_insn *insn);

/* instruction.c */
void parse_instruction(struct parser *p, struct lexeme opcode);

/* directive.c */
void parse_units(struct parser *p);

#endif
