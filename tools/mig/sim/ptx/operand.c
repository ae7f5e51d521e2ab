// SPDX-License-Identifier: MIT
/*
 * Operands. One that is more than a register plus a constant is first computed
 * into a temporary by an instruction of its own.
 */
#include <string.h>

#include "choice.h"
#include "declaration.h"
#include "lex.h"
#include "names.h"
#include "operand.h"

static const struct {
	const char *name;
	enum ptx_special special;
} specials[] = {
	{ "%tid", SPECIAL_TID }, { "%ntid", SPECIAL_NTID }, { "%ctaid", SPECIAL_CTAID },
	{ "%nctaid", SPECIAL_NCTAID }, { "%laneid", SPECIAL_LANEID }, { "%warpid", SPECIAL_WARPID },
	{ "%nwarpid", SPECIAL_NWARPID }, { "%smid", SPECIAL_SMID }, { "%nsmid", SPECIAL_NSMID },
	{ "%envreg1", SPECIAL_WORKSPACE_HIGH }, { "%envreg2", SPECIAL_WORKSPACE_LOW },
	{ "%lanemask_eq", SPECIAL_LANEMASK_EQ }, { "%lanemask_lt", SPECIAL_LANEMASK_LT },
	{ "%lanemask_le", SPECIAL_LANEMASK_LE }, { "%lanemask_gt", SPECIAL_LANEMASK_GT },
	{ "%lanemask_ge", SPECIAL_LANEMASK_GE }, { "%clock", SPECIAL_CLOCK },
	{ "%clock64", SPECIAL_CLOCK }, { "%globaltimer", SPECIAL_CLOCK },
	{ "%clock_hi", SPECIAL_CLOCK_HIGH }, { "%globaltimer_lo", SPECIAL_CLOCK },
	{ "%globaltimer_hi", SPECIAL_CLOCK_HIGH }, { "%total_smem_size", SPECIAL_TOTAL_SIZE },
	{ "%dynamic_smem_size", SPECIAL_DYNAMIC_SIZE },
};

struct ptx_insn *emit(struct parser *p, const struct ptx_insn *insn, const struct source *sources)
{
	struct ptx_insn *new = PUSH(p, p->program->code);

	*new = *insn;
	new->guard = p->guard;
	new->skip_on = p->skip_on;
	new->line = p->line;
	for (unsigned int i = 0; i < ARRAY_SIZE(new->reg); i++) {
		new->reg[i] = sources[i].reg;
		new->imm[i] = sources[i].imm;
	}
	new->quick = choose_quick(new);
	return new;
}

struct source emit_op(struct parser *p, enum ptx_op op, enum ptx_type type, uint32_t dest,
		      struct source a, struct source b, struct source c)
{
	struct ptx_insn insn = { .op = op, .type = type, .from = type, .dest = { dest, REG_SINK } };

	emit(p, &insn, (struct source[4]) { a, b, c });
	return REGISTER(dest);
}

struct source emit_copy(struct parser *p, enum ptx_type type, uint32_t dest, struct source source)
{
	return emit_op(p, OP_ADD, type_bits(type) == 64 ? T_B64 : T_B32, dest, source, CONSTANT(0),
		       CONSTANT(0));
}

uint32_t temporary(struct parser *p)
{
	return reserve(p, &p->nr_registers, 1, 1, MAX_REGISTERS);
}

static struct source read_special(struct parser *p, unsigned int special)
{
	return emit_op(p, OP_SPECIAL, T_U64, temporary(p), CONSTANT(special), CONSTANT(0),
		       CONSTANT(0));
}

/* Takes .x, .y, .z or .w off @word and returns its number, or -1. */
static int split_element(struct lexeme *word)
{
	static const char letters[] = "xyzw";
	const char *letter = strchr(letters, word->text[word->length - 1]);

	if (word->length < 3 || word->text[word->length - 2] != '.' || !letter)
		return -1;
	word->length -= 2;
	return (int)(letter - letters);
}

void add_routine(struct parser *p, const struct ptx_symbol *symbol)
{
	struct ptx_program *program = p->program;

	if (program->places[symbol->index])
		return;
	*PUSH(p, program->routines) = (struct ptx_routine){
		.function = &symbol->function, .symbol = symbol->index,
	};
	program->places[symbol->index] = program->routines.count;
}

static uint64_t address_of(struct parser *p, const struct ptx_symbol *symbol)
{
	uint32_t *place = &p->program->places[symbol->index];

	if (symbol->kind == SYMBOL_FUNCTION) {
		if (!symbol->function.is_kernel)
			add_routine(p, symbol);
		return CODE_WINDOW + symbol->index;
	}
	if (!symbol->defined && !p->partial)
		parse_error(p, "'%s' is used but never defined", symbol->name);
	if (symbol->kind == SYMBOL_GLOBAL)
		return p->module->data_address + symbol->span.offset;
	if (!*place)
		*place = 1 + reserve(p, &p->program->shared_size, symbol->span.size,
				     symbol->align ?: 1, MAX_SHARED);
	return *place - 1;
}

static struct source take_named(struct parser *p)
{
	struct lexeme whole = take_name(p), word = whole;
	int element = split_element(&word);
	struct name name;

	if (!lookup(p, word, &name)) {
		for (size_t i = 0; i < ARRAY_SIZE(specials); i++)
			if (word_is(word, specials[i].name) && element < 3 &&
			    (specials[i].special < SPECIAL_LANEID ? element >= 0 : element < 0))
				return read_special(p, specials[i].special +
						       (element < 0 ? 0 : element));
		/* The others are for launches across several GPUs. */
		if (!strncmp(word.text, "%envreg", strlen("%envreg")))
			return CONSTANT(0);
		/* It may be one of the special registers that are missing above. */
		p->unsupported = word.text[0] == '%';
		parse_error(p, "unknown name '%.*s'", WORD(whole));
	}
	if (name.kind == NAME_REGISTER && name.size > 1 && element >= 0 && element < (int)name.size)
		return REGISTER(name.value + element);
	if (element >= 0 || name.kind == NAME_LABEL || name.kind == NAME_TARGETS ||
	    (name.kind == NAME_REGISTER && name.size > 1))
		parse_error(p, "'%.*s' is not a value", WORD(whole));

	switch (name.kind) {
	case NAME_REGISTER:
		return REGISTER(name.value);
	case NAME_FRAME:
		return (struct source){ .reg = REG_FRAME, .imm = name.value };
	case NAME_SHARED:
		return CONSTANT(name.value);
	case NAME_DYNAMIC_SHARED:
		if (name.size > p->program->dynamic_align)
			p->program->dynamic_align = name.size;
		return read_special(p, SPECIAL_DYNAMIC_BASE);
	default:
		return CONSTANT(address_of(p, name.symbol));
	}
}

uint32_t take_dest(struct parser *p)
{
	struct lexeme word = p->token;
	uint32_t reg, nr_registers = p->nr_registers;

	if (accept_token(p, "_"))
		return REG_SINK;
	/* A special register would give the temporary that it is read into. */
	reg = take_named(p).reg;
	if (reg < REG_FIRST || reg >= nr_registers)
		parse_error(p, "'%.*s' is not a register", WORD(word));
	return reg;
}

struct source take_source(struct parser *p, enum ptx_type type)
{
	struct source source;

	if (type == T_PRED && accept_token(p, "!"))
		return emit_op(p, OP_XOR, T_PRED, temporary(p), take_named(p), CONSTANT(1),
			       CONSTANT(0));
	if (at_number(p))
		return CONSTANT(take_constant(p, type));
	source = take_named(p);
	if (accept_token(p, "+") || word_is(p->token, "-"))
		source.imm += take_constant(p, T_S64);
	return source;
}

struct source take_address(struct parser *p)
{
	struct source address;

	expect(p, "[");
	address = take_source(p, T_U64);
	expect(p, "]");
	return address;
}

unsigned int take_vector(struct parser *p, enum ptx_type type, bool dest, struct source *elements)
{
	unsigned int count = 0;
	struct name name;

	if (accept_token(p, "{")) {
		do {
			elements[count++] = dest ? REGISTER(take_dest(p)) : take_source(p, type);
		} while (count < MAX_ELEMENTS && accept_token(p, ","));
		expect(p, "}");
	} else if (lookup(p, p->token, &name) && name.kind == NAME_REGISTER && name.size > 1) {
		for (take(p); count < name.size; count++)
			elements[count] = REGISTER(name.value + count);
	} else {
		elements[count++] = dest ? REGISTER(take_dest(p)) : take_source(p, type);
	}
	return count;
}
