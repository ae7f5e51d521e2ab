// SPDX-License-Identifier: MIT
/* Units, functions and variables. */
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "directive.h"
#include "instruction.h"
#include "lex.h"
#include "names.h"
#include "operand.h"

#define MAX_DATA	BIT(30)
#define MAX_SHARED	BIT(20)
#define MAX_FRAME	BIT(19)
#define MAX_PARAMS	32764
#define MAX_NESTING	64
#define NEWEST_VERSION	88

enum linkage { LINK_UNIT, LINK_VISIBLE, LINK_WEAK, LINK_EXTERN };

struct declaration {
	enum ptx_type type;
	uint32_t elements;
	uint32_t align;
	/* For each name in turn. @size is 0 for NAME[]. */
	struct lexeme name;
	uint32_t size;
	uint32_t count;
};

static void take_attributes(struct parser *p, struct declaration *d)
{
	*d = (struct declaration){ .elements = 1 };
	while (p->token.text[0] == '.') {
		enum ptx_type type = find_type((struct lexeme){ p->token.text + 1,
							      p->token.length - 1 });

		if (accept_token(p, ".align")) {
			d->align = take_count(p, 4096);
			if (d->align & (d->align - 1))
				parse_error(p, "the alignment is not a power of two");
		} else if (accept_token(p, ".ptr")) {
			/* What follows describes the memory pointed to. */
			while (p->token.text[0] == '.' || at_number(p))
				take(p);
		} else if (word_is(p->token, ".v2") || word_is(p->token, ".v4")) {
			d->elements = take(p).text[2] - '0';
		} else if (type && !d->type) {
			d->type = type;
			take(p);
		} else {
			parse_error(p, "the simulator does not know the attribute '%.*s'",
				    WORD(p->token));
		}
	}
	if (!d->type)
		unexpected(p, "a type");
}

static uint32_t element_size(const struct declaration *d)
{
	return (type_bits(d->type) + 7) / 8;
}

static void take_declarator(struct parser *p, struct declaration *d)
{
	d->name = take_name(p);
	d->size = element_size(d) * d->elements;
	d->align = d->align > d->size ? d->align : d->size;
	d->count = 0;
	if (accept_token(p, "<")) {
		d->count = take_count(p, UINT16_MAX) ?: 1;
		expect(p, ">");
	}
	while (accept_token(p, "[")) {
		d->size *= word_is(p->token, "]") ? 0 : take_count(p, MAX_DATA / (d->size ?: 1));
		expect(p, "]");
	}
}

static uint32_t reserve(struct parser *p, uint32_t *used, uint64_t size, uint32_t align,
			uint32_t limit)
{
	uint32_t offset = (*used + align - 1) & -align;

	if (offset + size > limit)
		parse_error(p, "the variables need more than their limit of %u", limit);
	*used = offset + size;
	return offset;
}

static void parse_registers(struct parser *p)
{
	struct declaration d;
	struct name *name;

	take_attributes(p, &d);
	do {
		take_declarator(p, &d);
		name = declare(p, d.name, NAME_REGISTER);
		name->size = d.elements;
		name->stride = d.elements;
		name->count = d.count;
		name->value = reserve(p, &p->function->nr_registers,
				      (uint64_t)d.elements * (d.count ?: 1), 1, UINT16_MAX);
	} while (accept_token(p, ","));
	expect(p, ";");
}

static struct ptx_span take_frame_variable(struct parser *p, struct declaration *d)
{
	struct name *name;

	take_declarator(p, d);
	name = declare(p, d->name, NAME_FRAME);
	name->size = d->size;
	name->stride = d->size;
	name->count = d->count;
	name->value = reserve(p, &p->function->frame_size, (uint64_t)d->size * (d->count ?: 1),
			      d->align, MAX_FRAME);
	return (struct ptx_span){ name->value, d->size };
}

static int by_name(const void *a, const void *b)
{
	return strcmp(((const struct ptx_symbol *)a)->name, ((const struct ptx_symbol *)b)->name);
}

static void *check_memory(struct parser *p, void *allocated)
{
	if (!allocated) {
		p->error = CUDA_ERROR_OUT_OF_MEMORY;
		parse_error(p, "out of memory");
	}
	return allocated;
}

static struct ptx_symbol *new_symbol(struct parser *p, struct lexeme word,
				     enum ptx_symbol_kind kind)
{
	/* NOLINTNEXTLINE(bugprone-sizeof-expression): the elements are pointers */
	struct ptx_symbol **slot = PUSH(p, p->module->symbols);

	*slot = check_memory(p, calloc(1, sizeof(**slot)));
	(*slot)->name = check_memory(p, strndup(word.text ?: "", word.length));
	(*slot)->kind = kind;
	(*slot)->index = p->module->symbols.count - 1;
	return *slot;
}

/* Gives @word to the symbol that this unit or another already knows by it, or to a new one. */
static struct ptx_symbol *bind_symbol(struct parser *p, struct lexeme word,
				      enum ptx_symbol_kind kind, enum linkage linkage)
{
	struct ptx_symbol *symbol;
	struct name name;

	if (!p->function && lookup(p, word, &name) && name.symbol) {
		symbol = name.symbol;
	} else {
		symbol = new_symbol(p, word, kind);
		if (linkage != LINK_UNIT)
			symbol = *(void **)check_memory(p, tsearch(symbol, &p->exported, by_name));
		declare(p, word, NAME_SYMBOL)->symbol = symbol;
	}
	if (symbol->kind != kind)
		parse_error(p, "'%s' was declared as something else", symbol->name);
	return symbol;
}

/* Returns whether this definition is the one that counts. */
static bool define(struct parser *p, struct ptx_symbol *symbol, enum linkage linkage)
{
	if (symbol->defined && linkage == LINK_WEAK)
		return false;
	if (symbol->defined && !symbol->weak)
		parse_error(p, "'%s' is defined twice", symbol->name);
	symbol->defined = true;
	symbol->weak = linkage == LINK_WEAK;
	return true;
}

static void take_initial_value(struct parser *p, const struct declaration *d, uint32_t offset)
{
	struct ptx_fixup fixup = { .in_data = true, .where = offset, .part = element_size(d) };

	if (at_number(p)) {
		fixup.value = take_constant(p, d->type);
	} else {
		bool generic = accept_token(p, "generic");
		struct name name;

		if (generic)
			expect(p, "(");
		if (!lookup(p, p->token, &name) || !name.symbol || fixup.part != 8 ||
		    name.symbol->kind > SYMBOL_GLOBAL)
			unexpected(p, "a number, or a 64-bit address of global memory or code");
		take(p);
		if (generic)
			expect(p, ")");
		if (accept_token(p, "+"))
			fixup.value = take_constant(p, T_S64);
		name.symbol->used = true;
		fixup.symbol = name.symbol;
	}
	if (fixup.value || fixup.symbol)
		*PUSH(p, p->module->fixups) = fixup;
}

static struct ptx_span take_global(struct parser *p, const struct declaration *d)
{
	uint32_t *used = &p->module->data_size, filled = 0;
	uint32_t offset = reserve(p, used, d->size, d->align, MAX_DATA);
	bool list;

	if (!accept_token(p, "="))
		return (struct ptx_span){ offset, d->size };
	list = accept_token(p, "{");
	do {
		if (!d->size)
			reserve(p, used, element_size(d), 1, MAX_DATA);
		else if (filled == d->size)
			parse_error(p, "'%.*s' has too many initial values", WORD(d->name));
		take_initial_value(p, d, offset + filled);
		filled += element_size(d);
	} while (list && accept_token(p, ","));
	if (list)
		expect(p, "}");
	return (struct ptx_span){ offset, d->size ?: filled };
}

static void take_variable(struct parser *p, struct declaration *d, bool shared,
			  enum linkage linkage)
{
	bool in_kernel = p->function && p->function->is_kernel;
	enum ptx_symbol_kind kind = SYMBOL_GLOBAL;
	struct ptx_symbol *symbol;
	struct ptx_span span;

	take_declarator(p, d);
	if (shared && !d->size) {
		declare(p, d->name, NAME_DYNAMIC_SHARED);
		return;
	}
	if (shared)
		kind = in_kernel ? SYMBOL_KERNEL_SHARED : SYMBOL_SHARED;
	symbol = bind_symbol(p, d->name, kind, linkage);
	if (linkage == LINK_EXTERN)
		return;
	if (shared) {
		span.size = d->size;
		span.offset = reserve(p, in_kernel ? &p->function->shared_size :
				      &p->module->shared_size, d->size, d->align, MAX_SHARED);
	} else {
		span = take_global(p, d);
	}
	if (define(p, symbol, linkage))
		symbol->span = span;
}

static bool parse_variables(struct parser *p, enum linkage linkage)
{
	bool shared = accept_token(p, ".shared");
	struct declaration d;

	if (!shared && !accept_token(p, ".global") && !accept_token(p, ".const"))
		return false;
	take_attributes(p, &d);
	do {
		take_variable(p, &d, shared, linkage);
	} while (accept_token(p, ","));
	expect(p, ";");
	return true;
}

static void skip_past(struct parser *p, const char *end)
{
	while (p->token.length && !word_is(p->token, end))
		take(p);
	expect(p, end);
}

/* Debugging information, and advice to the compiler. */
static bool skip_remark(struct parser *p)
{
	if (word_is(p->token, ".loc") || word_is(p->token, ".file"))
		skip_line(p);
	else if (word_is(p->token, ".pragma") || word_is(p->token, ".callprototype"))
		skip_past(p, ";");
	else if (word_is(p->token, ".section"))
		skip_past(p, "}");
	else
		return false;
	return true;
}

static void parse_statement(struct parser *p)
{
	struct declaration d;
	struct lexeme word;

	p->guard = REG_ZERO;
	p->skip_on = 1;
	if (accept_token(p, ".reg")) {
		parse_registers(p);
	} else if (accept_token(p, ".param") || accept_token(p, ".local")) {
		take_attributes(p, &d);
		do {
			take_frame_variable(p, &d);
		} while (accept_token(p, ","));
		expect(p, ";");
	} else if (accept_token(p, "@")) {
		p->skip_on = accept_token(p, "!");
		p->guard = take_dest(p);
		parse_instruction(p, take_name(p));
	} else if (p->token.text[0] != '.') {
		word = take_name(p);
		if (accept_token(p, ":"))
			declare(p, word, NAME_LABEL)->value = p->module->code.count;
		else
			parse_instruction(p, word);
	} else if (!skip_remark(p) && !parse_variables(p, LINK_UNIT)) {
		parse_error(p, "the simulator does not know the directive '%.*s'", WORD(p->token));
	}
}

static void parse_block(struct parser *p, unsigned int depth)
{
	uint32_t nr_names = p->names.count, first_jump = p->jumps.count;

	if (depth == MAX_NESTING)
		parse_error(p, "blocks are nested too deeply");
	while (!accept_token(p, "}")) {
		if (accept_token(p, "{"))
			parse_block(p, depth + 1);
		else
			parse_statement(p);
	}
	end_scope(p, nr_names, first_jump);
}

static struct ptx_span take_parameter(struct parser *p)
{
	struct declaration d;

	expect(p, ".param");
	take_attributes(p, &d);
	return take_frame_variable(p, &d);
}

static void take_parameters(struct parser *p, struct ptx_function *f)
{
	if (!accept_token(p, "("))
		return;
	while (!accept_token(p, ")")) {
		if (f->nr_params)
			expect(p, ",");
		f->params = parser_grow(p, f->params, f->nr_params, sizeof(*f->params));
		f->params[f->nr_params] = take_parameter(p);
		f->nr_params++;
	}
	f->params_size = f->frame_size;
	if (f->is_kernel && f->params_size > MAX_PARAMS)
		parse_error(p, "the parameters take more than %u bytes", MAX_PARAMS);
}

static void take_tuning(struct parser *p, struct ptx_function *f)
{
	while (p->token.text[0] == '.') {
		bool required = word_is(p->token, ".reqntid");
		uint32_t size[3] = { 1, 1, 1 }, count = 0;

		if (accept_token(p, ".maxntid") || accept_token(p, ".reqntid")) {
			do {
				size[count++] = take_count(p, PTX_MAX_THREADS);
			} while (count < 3 && accept_token(p, ","));
			if (size[0] * size[1] * size[2] < f->max_threads)
				f->max_threads = size[0] * size[1] * size[2];
			if (required)
				memcpy(f->required_block, size, sizeof(size));
		} else if (accept_token(p, ".minnctapersm") || accept_token(p, ".maxnreg")) {
			take_count(p, UINT16_MAX);
		} else if (!accept_token(p, ".noreturn") && !skip_remark(p)) {
			parse_error(p, "the simulator does not know the directive '%.*s'",
				    WORD(p->token));
		}
	}
}

static void take_body(struct parser *p, struct ptx_function *f)
{
	f->start = p->module->code.count;
	parse_block(p, 0);
	if (p->jumps.count) {
		p->line = p->module->code.at[p->jumps.at[0].insn].line;
		parse_error(p, "unknown label '%.*s'", WORD(p->jumps.at[0].label));
	}
	p->guard = REG_ZERO;
	p->skip_on = 1;
	emit(p, &(struct ptx_insn){ .op = OP_RETURN }, (struct source[4]) {});
}

static void parse_function(struct parser *p, bool is_kernel, enum linkage linkage)
{
	/* It is built in a nameless symbol, so that the module owns it if parsing fails. */
	struct ptx_function *f = &new_symbol(p, (struct lexeme){}, SYMBOL_FUNCTION)->function;
	uint32_t nr_names = p->names.count;
	struct name result = {};
	struct ptx_symbol *symbol;
	bool counts;

	f->is_kernel = is_kernel;
	f->nr_registers = REG_FIRST;
	f->max_threads = PTX_MAX_THREADS;
	f->target = p->target;
	if (!is_kernel && accept_token(p, "(")) {
		p->function = f;
		f->result = take_parameter(p);
		p->function = NULL;
		expect(p, ")");
		/* The function's name, which comes next, belongs to the scope outside. */
		result = p->names.at[nr_names];
		end_scope(p, nr_names, 0);
	}
	symbol = bind_symbol(p, take_name(p), SYMBOL_FUNCTION, linkage);
	f->name = symbol->name;

	p->function = f;
	nr_names = p->names.count;
	if (result.word.length)
		declare(p, result.word, NAME_FRAME)->size = result.size;
	take_parameters(p, f);
	take_tuning(p, f);
	if (accept_token(p, "{")) {
		take_body(p, f);
		counts = define(p, symbol, linkage);
	} else {
		expect(p, ";");
		counts = !symbol->defined;
	}
	end_scope(p, nr_names, 0);
	p->function = NULL;

	if (counts) {
		free(symbol->function.params);
		symbol->function = *f;
		f->params = NULL;
	}
}

static void parse_header(struct parser *p)
{
	struct lexeme word;
	double version;

	expect(p, ".version");
	version = TO_F64(take_constant(p, T_F64));
	if (version * 10 > NEWEST_VERSION + 0.5) {
		p->error = CUDA_ERROR_UNSUPPORTED_PTX_VERSION;
		parse_error(p, "version %.1f is newer than the driver's %.1f", version,
			    NEWEST_VERSION / 10.0);
	}

	expect(p, ".target");
	word = take_name(p);
	p->target = strncmp(word.text, "sm_", 3) ? 0 : strtoul(word.text + 3, NULL, 10);
	if (!p->target || p->target > p->arch)
		parse_error(p, "the target '%.*s' does not run on sm_%u", WORD(word), p->arch);
	while (accept_token(p, ","))
		take_name(p);
	expect(p, ".address_size");
	expect(p, "64");
}

static enum linkage take_linkage(struct parser *p)
{
	if (accept_token(p, ".visible"))
		return LINK_VISIBLE;
	if (accept_token(p, ".weak") || accept_token(p, ".common"))
		return LINK_WEAK;
	return accept_token(p, ".extern") ? LINK_EXTERN : LINK_UNIT;
}

static void parse_unit(struct parser *p)
{
	parse_header(p);
	while (p->token.length && !word_is(p->token, ".version")) {
		enum linkage linkage = take_linkage(p);

		if (accept_token(p, ".entry"))
			parse_function(p, true, linkage);
		else if (accept_token(p, ".func"))
			parse_function(p, false, linkage);
		else if (!parse_variables(p, linkage) && !skip_remark(p))
			unexpected(p, "a function or a variable");
	}
	end_scope(p, 0, 0);
}

void parse_units(struct parser *p)
{
	take(p);
	do {
		parse_unit(p);
	} while (p->token.length);
}
