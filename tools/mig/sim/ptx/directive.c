// SPDX-License-Identifier: MIT
/* Units, their variables, and their functions but for the bodies. */
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "declaration.h"
#include "directive.h"
#include "lex.h"
#include "names.h"

/* CUDA 13 counts from 9.0. What a version adds is refused by name in any case. */
#define NEWEST_VERSION	99

/* LINK_BODY is for what a function declares for itself. */
enum linkage { LINK_BODY, LINK_UNIT, LINK_VISIBLE, LINK_WEAK, LINK_EXTERN };

static int by_name(const void *a, const void *b)
{
	return strcmp(((const struct ptx_symbol *)a)->name, ((const struct ptx_symbol *)b)->name);
}

static struct ptx_symbol *new_symbol(struct parser *p, struct lexeme word,
				     enum ptx_symbol_kind kind)
{
	/* NOLINTNEXTLINE(bugprone-sizeof-expression): the elements are pointers */
	struct ptx_symbol **slot = PUSH(p, p->module->symbols);

	*slot = check_memory(p, calloc(1, sizeof(**slot)));
	(*slot)->name = check_memory(p, strndup(word.text, word.length));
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

	if (linkage != LINK_BODY && lookup(p, word, &name) && name.symbol) {
		symbol = name.symbol;
	} else {
		symbol = new_symbol(p, word, kind);
		if (linkage > LINK_UNIT)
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

static void take_address_value(struct parser *p, struct initial_value *initial, bool fits)
{
	bool generic = accept_token(p, "generic");
	struct name name;

	if (generic)
		expect(p, "(");
	if (!lookup(p, p->token, &name) || !name.symbol || !fits ||
	    name.symbol->kind > SYMBOL_GLOBAL)
		unexpected(p, "a number, or a 64-bit address of global memory or code");
	take(p);
	if (generic)
		expect(p, ")");
	initial->value = accept_token(p, "+") ? take_constant(p, T_S64) : 0;
	initial->symbol = name.symbol;
}

static void take_initial_value(struct parser *p, const struct declaration *d, uint32_t offset)
{
	struct initial_value initial = { .span = { offset, element_size(d) } };

	if (at_number(p))
		initial.value = take_constant(p, d->type);
	else
		take_address_value(p, &initial, initial.span.size == 8);
	/* A packed structure has a pointer byte by byte, as in 0xFF00(name). */
	if (!initial.symbol && initial.value && accept_token(p, "(")) {
		initial.shift = __builtin_ctzll(initial.value);
		take_address_value(p, &initial, initial.span.size == 1);
		expect(p, ")");
	}
	if (initial.value || initial.symbol)
		*PUSH(p, p->module->initial_values) = initial;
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
	struct ptx_symbol *symbol;
	struct ptx_span span;

	take_declarator(p, d);
	if (shared && !d->size) {
		declare(p, d->name, NAME_DYNAMIC_SHARED)->size = d->align;
		return;
	}
	symbol = bind_symbol(p, d->name, shared ? SYMBOL_SHARED : SYMBOL_GLOBAL, linkage);
	if (linkage == LINK_EXTERN)
		return;
	span = shared ? (struct ptx_span){ 0, d->size } : take_global(p, d);
	if (define(p, symbol, linkage)) {
		symbol->span = span;
		symbol->align = d->align;
	}
}

static void take_reference(struct parser *p, enum linkage linkage)
{
	bool is_surface = word_is(take(p), ".surfref");
	struct ptx_symbol *symbol = bind_symbol(p, take_name(p), SYMBOL_GLOBAL, linkage);

	expect(p, ";");
	if (linkage == LINK_EXTERN || !define(p, symbol, linkage))
		return;
	symbol->span = (struct ptx_span){ reserve(p, &p->module->data_size, 1, 1, MAX_DATA), 1 };
	symbol->is_reference = true;
	symbol->is_surface = is_surface;
}

static bool parse_variables(struct parser *p, enum linkage linkage)
{
	bool shared = accept_token(p, ".shared");
	struct declaration d;

	if (!shared && !accept_token(p, ".global") && !accept_token(p, ".const"))
		return false;
	if (!shared && (word_is(p->token, ".texref") || word_is(p->token, ".surfref"))) {
		take_reference(p, linkage);
		return true;
	}
	take_attributes(p, &d);
	do {
		take_variable(p, &d, shared, linkage);
	} while (accept_token(p, ","));
	expect(p, ";");
	return true;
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
		} else if (accept_token(p, ".minnctapersm") || accept_token(p, ".maxnreg") ||
			   accept_token(p, ".maxclusterrank")) {
			take_count(p, UINT16_MAX);
		} else if (!accept_token(p, ".noreturn") && !skip_remark(p)) {
			/* Compiling the kernel will refuse it by name. */
			for (take(p); at_number(p) || word_is(p->token, ",");)
				take(p);
		}
	}
}

/* Its statements are left until a kernel needs them, but its global variables need room now. */
static void skip_body(struct parser *p)
{
	for (unsigned int depth = 1; (depth = skip_blocks(p, depth));)
		if (!parse_variables(p, LINK_BODY))
			take(p);
}

static void parse_function(struct parser *p, bool is_kernel, enum linkage linkage)
{
	struct ptx_symbol *symbol, new = {
		.function = {
			.is_kernel = is_kernel, .max_threads = PTX_MAX_THREADS, .target = p->target,
		},
	};
	struct ptx_function *f = &new.function;
	struct declaration d;
	uint32_t nr_names;
	bool has_body;

	if (!is_kernel && accept_token(p, "(")) {
		expect(p, ".param");
		take_attributes(p, &d);
		take_declarator(p, &d);
		expect(p, ")");
		new.result = d.name;
		new.result_size = d.size;
	}
	symbol = bind_symbol(p, take_name(p), SYMBOL_FUNCTION, linkage);
	new.text = p->token.text;
	new.line = p->line;

	nr_names = p->names.count;
	take_parameters(p, &new);
	end_scope(p, nr_names, 0);
	take_tuning(p, f);
	has_body = accept_token(p, "{");
	if (has_body)
		skip_body(p);
	else
		expect(p, ";");
	if (has_body ? !define(p, symbol, linkage) : symbol->defined)
		return;

	f->name = symbol->name;
	f->params_size = p->frame_size;
	f->nr_params = p->params.count;
	f->params = p->params.at;
	p->params = (typeof(p->params)){};
	free(symbol->function.params);
	symbol->function = *f;
	symbol->text = new.text;
	symbol->line = new.line;
	symbol->scope = (struct scope){ p->visible.first, p->names.count };
	symbol->result = new.result;
	symbol->result_size = new.result_size;
}

bool ptx_runs_on(unsigned int target, char suffix, unsigned int arch)
{
	if (suffix == 'a')
		return target == arch;
	return target && target <= arch && (suffix != 'f' || target / 10 == arch / 10);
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
	if (!ptx_runs_on(p->target, word.text[word.length - 1], p->arch))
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
	p->nr_outer = p->names.count;
	p->visible = (struct scope){ p->nr_outer, p->nr_outer };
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
}

void parse_units(struct parser *p)
{
	take(p);
	do {
		parse_unit(p);
	} while (p->token.length);
	p->nr_outer = p->names.count;
}
