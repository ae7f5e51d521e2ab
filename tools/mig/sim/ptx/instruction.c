// SPDX-License-Identifier: MIT
/* Turns an instruction into one or more of the interpreter's, which have no vectors. */
#include <string.h>

#include "fragment.h"
#include "image.h"
#include "instruction.h"
#include "lex.h"
#include "names.h"
#include "opcodes.h"
#include "operand.h"
#include "transfer.h"

static void parse_form(struct parser *p, struct ptx_insn *insn, const char *form)
{
	struct source sources[4] = {}, *next = sources;

	for (const char *letter = form; *letter; letter++) {
		if (*letter == '?' && !word_is(p->token, ","))
			break;
		if (letter > form && *letter != '?' && *letter != '1')
			expect(p, ",");
		switch (*letter) {
		case 'd':
		case 'D':
			insn->dest[0] = take_dest(p);
			if (*letter == 'D' && accept_token(p, "|"))
				insn->dest[1] = take_dest(p);
			break;
		case 'a':
			*next++ = take_source(p, insn->type);
			break;
		case 's':
			*next++ = take_source(p, insn->from);
			break;
		case 'u':
			*next++ = take_source(p, T_U32);
			break;
		case 'w':
			*next++ = take_source(p, T_U64);
			break;
		case 'p':
			*next++ = take_source(p, T_PRED);
			break;
		case 'm':
			*next++ = take_address(p);
			break;
		case '1':
			*next++ = CONSTANT(1);
			break;
		}
	}
	emit(p, insn, sources);
}

static struct source copy(struct parser *p, uint32_t dest, struct source source)
{
	return emit_copy(p, T_B64, dest, source);
}

/* min and max of two or three. */
static void parse_extreme(struct parser *p, struct ptx_insn *insn)
{
	uint32_t dest = take_dest(p);
	struct source sources[4] = {};

	expect(p, ",");
	sources[0] = take_source(p, insn->type);
	expect(p, ",");
	do {
		sources[1] = take_source(p, insn->type);
		insn->dest[0] = word_is(p->token, ",") ? temporary(p) : dest;
		emit(p, insn, sources);
		sources[0] = REGISTER(insn->dest[0]);
	} while (accept_token(p, ","));
}

static void pack(struct parser *p, uint32_t dest, const struct source *parts, unsigned int count,
		 uint64_t width)
{
	enum ptx_type type = count * width == 64 ? T_B64 : T_B32;
	struct ptx_insn insert = { .op = OP_BFI, .type = type, .from = type };
	struct source whole = parts[0];
	uint32_t partial = temporary(p);

	for (unsigned int i = 1; i < count; i++) {
		insert.dest[0] = i + 1 < count ? partial : dest;
		emit(p, &insert,
		     (struct source[4]) { parts[i], whole, CONSTANT(i * width), CONSTANT(width) });
		whole = REGISTER(partial);
	}
}

static void parse_move(struct parser *p, struct ptx_insn *insn)
{
	unsigned int nr_to, nr_from, length = vector_length(insn);
	uint64_t bits = type_bits(insn->type);
	struct source to[MAX_ELEMENTS], from[MAX_ELEMENTS];

	nr_to = take_vector(p, insn->type, true, to);
	expect(p, ",");
	/* The halves of a packed value may be given as floating-point constants. */
	nr_from = take_vector(p, word_is(p->token, "{") && length == 1 && bits == 64 ?
			      T_B32 : insn->type, false, from);

	if (nr_to == length && nr_from == length) {
		for (unsigned int i = 0; length > 1 && i < length; i++)
			from[i] = copy(p, temporary(p), from[i]);
		for (unsigned int i = 0; i < length; i++)
			emit_copy(p, insn->type, to[i].reg, from[i]);
	} else if (length > 1 || (nr_to > 1 && nr_from > 1) ||
		   (nr_to * nr_from != 2 && nr_to * nr_from != 4)) {
		parse_error(p, "the vectors' lengths do not match");
	} else if (nr_to == 1) {
		pack(p, to[0].reg, from, nr_from, bits / nr_from);
	} else {
		for (unsigned int i = 0; i < nr_to; i++)
			emit_op(p, OP_SHR, bits == 64 ? T_B64 : T_B32, to[i].reg, from[0],
				CONSTANT(i * bits / nr_to), NOTHING);
	}
}

static void parse_cvta(struct parser *p, struct ptx_insn *insn)
{
	uint64_t window = insn->space == SPACE_SHARED ? SHARED_WINDOW : LOCAL_WINDOW;
	uint32_t dest = take_dest(p);
	struct source address;

	expect(p, ",");
	address = take_source(p, T_U64);
	if (insn->space != SPACE_GLOBAL)
		address.imm += insn->modifiers & M(TO) ? -window : window;
	copy(p, dest, address);
}

/* Emits the comparison of ", a, b" into @dest. A pair's second outcome is in bit 16. */
static struct source take_comparison(struct parser *p, struct ptx_insn *insn, uint32_t dest)
{
	struct source sources[4] = {};

	insn->type = insn->from;
	insn->dest[0] = dest;
	for (int i = 0; i < 2; i++) {
		expect(p, ",");
		sources[i] = take_source(p, insn->type);
	}
	emit(p, insn, sources);
	return REGISTER(dest);
}

/* Takes the ", c" that goes with .and, .or and .xor. Without them, the result ORs with 0. */
static enum ptx_op take_logic(struct parser *p, const struct ptx_insn *insn, struct source *other)
{
	*other = NOTHING;
	if (insn->modifiers & (M(AND) | M(OR) | M(XOR))) {
		expect(p, ",");
		*other = take_source(p, T_PRED);
	}
	if (insn->modifiers & M(AND))
		return OP_AND;
	return insn->modifiers & M(XOR) ? OP_XOR : OP_OR;
}

static void parse_setp(struct parser *p, struct ptx_insn *insn)
{
	uint32_t first = take_dest(p), second = accept_token(p, "|") ? take_dest(p) : REG_SINK;
	struct source outcome, opposite, other;
	enum ptx_op logic;

	if (second == REG_SINK && !is_pair(insn->type) && !(insn->modifiers & ~M(FTZ))) {
		take_comparison(p, insn, first);
		return;
	}
	outcome = take_comparison(p, insn, temporary(p));
	logic = take_logic(p, insn, &other);
	if (is_pair(insn->type))
		opposite = emit_op(p, OP_SHR, T_B32, temporary(p), outcome, CONSTANT(16), NOTHING);
	else
		opposite = emit_op(p, OP_XOR, T_PRED, temporary(p), outcome, CONSTANT(1), NOTHING);
	/* Either destination may be the guard or @other, so read those first. */
	other = copy(p, temporary(p), other);
	if (p->guard) {
		uint32_t guard = p->guard, skip_on = p->skip_on;

		p->guard = REG_ZERO;
		p->skip_on = 1;
		p->guard = copy(p, temporary(p), REGISTER(guard)).reg;
		p->skip_on = skip_on;
	}
	emit_op(p, logic, T_PRED, first, outcome, other, NOTHING);
	emit_op(p, logic, T_PRED, second, opposite, other, NOTHING);
}

static void parse_set(struct parser *p, struct ptx_insn *insn)
{
	static const uint64_t one[NR_TYPES] = {
		[T_F16] = 0x3c00, [T_F16X2] = 0x3c00, [T_BF16] = 0x3f80, [T_BF16X2] = 0x3f80,
		[T_F32] = 0x3f800000,
	};
	bool pair = is_pair(insn->from);
	uint64_t truth = one[insn->type] ?: (pair ? 0xffff : UINT64_MAX);
	uint32_t dest = take_dest(p);
	struct source outcome = take_comparison(p, insn, temporary(p)), other;
	enum ptx_op logic = take_logic(p, insn, &other);

	other = emit_op(p, OP_AND, T_B32, temporary(p), other, CONSTANT(1), NOTHING);
	if (pair)
		other = emit_op(p, OP_MAD, T_B32, temporary(p), other, CONSTANT(0x10001), NOTHING);
	emit_op(p, logic, T_B32, outcome.reg, outcome, other, NOTHING);
	emit_op(p, OP_MAD, T_B32, dest, outcome, CONSTANT(truth), NOTHING);
}

/* bar.red d, barrier, {count,} predicate */
static void parse_reduce(struct parser *p, struct ptx_insn *insn)
{
	struct source sources[4] = {};

	insn->dest[0] = take_dest(p);
	expect(p, ",");
	sources[0] = take_source(p, T_U32);
	expect(p, ",");
	sources[2] = take_source(p, at_number(p) ? T_U32 : T_PRED);
	if (accept_token(p, ",")) {
		sources[1] = sources[2];
		sources[2] = take_source(p, T_PRED);
	}
	emit(p, insn, sources);
}

static void parse_branch(struct parser *p, struct ptx_insn *insn)
{
	struct lexeme label = take_name(p);

	*PUSH(p, p->jumps) = (struct jump){ label, p->program->code.count };
	emit(p, insn, (struct source[4]) {});
}

/* brx.idx becomes a comparison and a branch for each label. */
static void parse_table(struct parser *p, struct ptx_insn *insn)
{
	struct ptx_insn equal = { .op = OP_COMPARE, .type = T_U32, .from = T_U32, .detail = EQUAL };
	struct source index = take_source(p, T_U32);
	const char *rest;
	struct name name;
	uint32_t line, number = 0;

	expect(p, ",");
	if (p->guard != REG_ZERO)
		unsupported(p, "guard on a brx.idx to", p->token);
	if (!lookup(p, p->token, &name) || name.kind != NAME_TARGETS)
		unexpected(p, "a list of .branchtargets");
	rest = p->rest;
	line = p->line;
	p->rest = name.text;
	take(p);
	equal.dest[0] = temporary(p);
	do {
		p->line = line;
		emit(p, &equal, (struct source[4]) { index, CONSTANT(number++) });
		p->guard = equal.dest[0];
		p->skip_on = 0;
		parse_branch(p, insn);
		p->guard = REG_ZERO;
	} while (accept_token(p, ","));
	p->line = line;
	emit(p, &(struct ptx_insn){ .op = OP_TRAP }, (struct source[4]) {});
	p->rest = rest;
	take(p);
}

static void take_argument(struct parser *p)
{
	struct name name;

	if (!lookup(p, p->token, &name) || name.kind != NAME_FRAME)
		unexpected(p, "a .param variable");
	take(p);
	*PUSH(p, p->program->arguments) = (struct ptx_span){ name.value, name.size };
}

/* The sources are the function, the first of its spans in the module, and how many follow. */
static void parse_call(struct parser *p, struct ptx_insn *insn)
{
	struct source sources[4] = { [1].imm = p->program->arguments.count };

	if (accept_token(p, "(")) {
		take_argument(p);
		expect(p, ")");
		expect(p, ",");
	} else {
		*PUSH(p, p->program->arguments) = (struct ptx_span){};
	}
	sources[0] = take_source(p, T_U64);
	p->calls_indirectly |= sources[0].reg != REG_ZERO;
	while (accept_token(p, ",")) {
		if (!accept_token(p, "(")) {
			/* A prototype. The callee's own is checked when the call is made. */
			take_name(p);
			break;
		}
		while (!accept_token(p, ")")) {
			if (sources[2].imm++)
				expect(p, ",");
			take_argument(p);
		}
	}
	emit(p, insn, sources);
}

static void parse_plain(struct parser *p, struct lexeme opcode)
{
	static const struct {
		const char *form;
		void (*parse)(struct parser *p, struct ptx_insn *insn);
	} parsers[] = {
		{ ":access", parse_access }, { ":move", parse_move }, { ":setp", parse_setp },
		{ ":branch", parse_branch }, { ":cvta", parse_cvta }, { ":call", parse_call },
		{ ":set", parse_set }, { ":reduce", parse_reduce }, { ":copy", parse_copy },
		{ ":atomics", parse_atomics }, { ":policy", parse_policy },
		{ ":arrive", parse_arrive }, { ":extreme", parse_extreme },
		{ ":table", parse_table }, { ":bulk", parse_bulk },
	};
	struct ptx_insn insn;
	const char *form = decode_opcode(p, opcode, &insn);

	if (form[0] != ':')
		parse_form(p, &insn, form);
	for (size_t i = 0; form[0] == ':' && i < ARRAY_SIZE(parsers); i++)
		if (!strcmp(form, parsers[i].form))
			parsers[i].parse(p, &insn);
	if (insn.modifiers & M(POLICY)) {
		expect(p, ",");
		take_source(p, T_U64);
	}
}

void parse_instruction(struct parser *p, struct lexeme opcode)
{
	if (!parse_matrix(p, opcode) && !parse_image(p, opcode))
		parse_plain(p, opcode);
	expect(p, ";");
}
