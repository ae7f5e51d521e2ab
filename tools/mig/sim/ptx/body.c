// SPDX-License-Identifier: MIT
/* The bodies of functions, which are compiled for one kernel at a time. */
#include <stdlib.h>
#include <string.h>

#include "body.h"
#include "declaration.h"
#include "instruction.h"
#include "lex.h"
#include "names.h"
#include "operand.h"
#include "registers.h"

#define MAX_NESTING	64

static void parse_registers(struct parser *p)
{
	struct declaration d;
	struct name *name;

	take_attributes(p, &d);
	do {
		take_declarator(p, &d);
		name = declare(p, d.name, NAME_REGISTER);
		name->type = d.type;
		name->size = d.elements;
		name->stride = d.elements;
		name->count = d.count;
		name->value = reserve(p, &p->nr_registers,
				      (uint64_t)d.elements * (d.count ?: 1), 1, MAX_REGISTERS);
	} while (accept_token(p, ","));
	expect(p, ";");
}

static void parse_shared(struct parser *p)
{
	struct declaration d;
	struct name *name;

	take_attributes(p, &d);
	do {
		take_declarator(p, &d);
		name = declare(p, d.name, d.size ? NAME_SHARED : NAME_DYNAMIC_SHARED);
		name->size = d.align;
		name->value = reserve(p, &p->program->shared_size, d.size, d.align, MAX_SHARED);
	} while (accept_token(p, ","));
	expect(p, ";");
}

static void parse_label(struct parser *p, struct lexeme word)
{
	if (accept_token(p, ".branchtargets")) {
		declare(p, word, NAME_TARGETS)->text = p->token.text;
		skip_past(p, ";");
	} else {
		declare(p, word, NAME_LABEL)->value = p->program->code.count;
	}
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
			parse_label(p, word);
		else
			parse_instruction(p, word);
	} else if (accept_token(p, ".shared")) {
		parse_shared(p);
	} else if (accept_token(p, ".global") || accept_token(p, ".const")) {
		/* These were taken with the unit's own. */
		skip_past(p, ";");
	} else if (!skip_remark(p)) {
		unsupported(p, "directive", p->token);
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

static enum ptx_builtin find_builtin(const struct ptx_symbol *symbol)
{
	static const struct {
		const char *name;
		uint32_t nr_params;
	} builtins[] = {
		[BUILTIN_VPRINTF] = { "vprintf", 2 },
		[BUILTIN_MALLOC] = { "malloc", 1 },
		[BUILTIN_FREE] = { "free", 1 },
		[BUILTIN_ASSERT] = { "__assertfail", 5 },
		[BUILTIN_SET_CONDITION] = { "cudaGraphSetConditional", 2 },
	};

	for (enum ptx_builtin i = BUILTIN_VPRINTF; i < ARRAY_SIZE(builtins); i++)
		if (!strcmp(symbol->name, builtins[i].name) &&
		    symbol->function.nr_params == builtins[i].nr_params)
			return i;
	return BUILTIN_NONE;
}

/* Those that matter were read with the unit. */
static void skip_tuning(struct parser *p)
{
	static const char *const known[] = {
		".maxntid", ".reqntid", ".minnctapersm", ".maxnreg", ".maxclusterrank", ".noreturn",
		".pragma", ".loc", ".file",
	};

	while (p->token.length && !accept_token(p, "{")) {
		size_t i = 0;

		while (i < ARRAY_SIZE(known) && !word_is(p->token, known[i]))
			i++;
		if (p->token.text[0] == '.' && i == ARRAY_SIZE(known))
			unsupported(p, "directive", p->token);
		if (!skip_remark(p))
			take(p);
	}
}

static void parse_body(struct parser *p, const struct ptx_symbol *symbol)
{
	p->rest = symbol->text;
	p->line = symbol->line;
	p->visible = symbol->scope;
	p->nr_registers = REG_FIRST;
	take(p);
	take_parameters(p, symbol);
	skip_tuning(p);
	parse_block(p, 0);
	if (p->jumps.count) {
		p->line = p->program->code.at[p->jumps.at[0].insn].line;
		parse_error(p, "unknown label '%.*s'", WORD(p->jumps.at[0].label));
	}
	p->guard = REG_ZERO;
	p->skip_on = 1;
	emit(p, &(struct ptx_insn){ .op = OP_RETURN }, (struct source[4]) {});
	end_scope(p, p->nr_outer, 0);
}

static void compile_routine(struct parser *p, uint32_t number)
{
	struct ptx_routine routine = p->program->routines.at[number];
	const struct ptx_symbol *symbol = p->module->symbols.at[routine.symbol];

	routine.result_size = symbol->result_size;
	if (symbol->defined) {
		routine.start = p->program->code.count;
		parse_body(p, symbol);
		allocate_registers(p, routine.start);
		routine.nr_registers = p->nr_registers;
		routine.frame_size = p->frame_size;
	} else {
		routine.builtin = find_builtin(symbol);
		p->line = 0;
		if (!routine.builtin && !p->partial)
			parse_error(p, "'%s' is used but never defined", symbol->name);
	}
	p->program->routines.at[number] = routine;
}

/* A pointer to a function may come from anywhere, even from another kernel. */
static void add_every_function(struct parser *p)
{
	for (uint32_t i = 0; i < p->module->symbols.count; i++) {
		const struct ptx_symbol *symbol = p->module->symbols.at[i];

		if (symbol->kind == SYMBOL_FUNCTION && !symbol->function.is_kernel &&
		    (symbol->defined || find_builtin(symbol)))
			add_routine(p, symbol);
	}
}

void compile_kernel(struct parser *p, const struct ptx_symbol *kernel)
{
	struct ptx_program *program = check_memory(p, calloc(1, sizeof(*program)));

	p->program = program;
	p->calls_indirectly = false;
	program->nr_places = p->module->symbols.count;
	program->places = check_memory(p, calloc(program->nr_places, sizeof(*program->places)));
	add_routine(p, kernel);
	for (uint32_t i = 0; i < program->routines.count; i++) {
		compile_routine(p, i);
		if (i + 1 == program->routines.count && p->calls_indirectly)
			add_every_function(p);
	}
}
