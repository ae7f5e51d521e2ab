// SPDX-License-Identifier: MIT
/* Every instruction that the interpreter knows, with the types and modifiers that it knows. */
#include "lex.h"
#include "modifiers.h"
#include "opcodes.h"

#define T(name)		BIT(T_##name)
#define BITS		(T(B16) | T(B32) | T(B64))
#define INT32		(T(U32) | T(S32))
#define INT64		(T(U64) | T(S64))
#define SIGNED		(T(S16) | T(S32) | T(S64))
#define INTS		(T(U16) | T(S16) | INT32 | INT64)
#define BYTES		(T(B8) | T(U8) | T(S8))
#define REALS		(T(F32) | T(F64))
#define PAIRS		(T(F16X2) | T(BF16X2))
#define FLOATS		(REALS | T(F16) | T(BF16) | PAIRS)
#define VALUES		(BITS | INTS | FLOATS)
#define TRUTHS		((INTS | FLOATS) & ~(INT64 | T(F64)))
#define WORDS		(T(B32) | T(B64))

#define ROUND		(M(RN) | M(RZ) | M(RM) | M(RP))
#define ARITHMETIC	(ROUND | M(FTZ) | M(SAT))
#define HALVES		(M(LO) | M(HI))
#define LOGIC		(M(AND) | M(OR) | M(XOR))
#define REDUCE		(LOGIC | M(ADD) | M(MIN) | M(MAX))
#define SPACES		(M(GLOBAL) | M(CONST) | M(SHARED) | M(LOCAL) | M(PARAM))
#define VECTORS		(M(V2) | M(V4) | M(V8))
#define CACHE		(M(HINT) | M(POLICY))
#define ATOMIC		(M(GLOBAL) | M(SHARED) | CACHE)
#define MBARRIER	(M(SHARED) | M(HINT))
#define INT_PAIRS	(T(U16X2) | T(S16X2))
#define FP8_PAIRS	(T(E4M3X2) | T(E5M2X2))

/*
 * In @form each letter is an operand, and those after ? may be left out:
 *
 * d	a destination		D	the same, or d|p
 * a	a source		s	a source of the second type
 * u	a .u32 source		p	a predicate
 * m	an address		w	a .u64 source
 * 1	no operand, but a source of 1
 *
 * A form that starts with : names a parser in instruction.c. Those for matrices are
 * not here, but in fragment.c, and those for textures and surfaces are in image.c.
 */
struct opcode {
	const char *name;
	const char *form;
	enum ptx_op op;
	uint32_t types;
	/* Any of these modifiers; exactly one of those; all of the last. */
	uint64_t may, one, must;
	uint32_t second_types;
	uint64_t implied;
};

#define ROW(mnemonic, operation, operands, ...) \
	{ .name = (mnemonic), .op = OP_##operation, .form = (operands), .types = __VA_ARGS__ }

/* The first row that fits is taken. */
static const struct opcode opcodes[] = {
	ROW("ld", LOAD, ":access", VALUES | BYTES, SPACES | VECTORS | CACHE),
	ROW("st", STORE, ":access", VALUES | BYTES, (SPACES & ~M(CONST)) | VECTORS | CACHE),
	ROW("mov", ADD, ":move", VALUES | T(PRED), VECTORS),
	ROW("add", ADD, "daa", INTS | INT_PAIRS),
	ROW("add", ADD_CARRY, "daa", INT32 | INT64, M(CC)),
	ROW("add", ADD_CARRY, "daa", T(S32), M(SAT)),
	ROW("add", FADD, "daa", FLOATS | T(F32X2), ARITHMETIC),
	ROW("sub", SUB, "daa", INTS),
	ROW("sub", SUB_CARRY, "daa", INT32 | INT64, M(CC)),
	ROW("sub", SUB_CARRY, "daa", T(S32), M(SAT)),
	ROW("sub", FSUB, "daa", FLOATS | T(F32X2), ARITHMETIC),
	ROW("mul", MAD, "daa", INTS, 0, M(LO)),
	ROW("mul", MAD_WIDE, "daa", INTS & ~INT64, 0, M(WIDE)),
	ROW("mul", MAD_CARRY, "daa", INTS, 0, M(HI)),
	ROW("mul", FMUL, "daa", FLOATS | T(F32X2), ARITHMETIC),
	ROW("mad", MAD, "daaa", INTS, 0, M(LO)),
	ROW("mad", MAD_WIDE, "daaa", INTS & ~INT64, 0, M(WIDE)),
	ROW("mad", MAD_CARRY, "daaa", INTS, M(CC), HALVES),
	ROW("mad", FMA, "daaa", REALS, ARITHMETIC),
	ROW("fma", FMA, "daaa", FLOATS | T(F32X2), ARITHMETIC | M(RELU), ROUND),
	ROW("setp", COMPARE, ":setp", BITS | INTS, LOGIC),
	ROW("setp", FCOMPARE, ":setp", FLOATS, LOGIC | M(FTZ)),
	ROW("set", COMPARE, ":set", TRUTHS, LOGIC, 0, 0, BITS | INTS),
	ROW("set", FCOMPARE, ":set", TRUTHS, LOGIC | M(FTZ), 0, 0, FLOATS),
	ROW("selp", SELP, "daap", VALUES),
	ROW("bra", BRANCH, ":branch", T(NONE), M(UNI)),
	ROW("brx.idx", BRANCH, ":table", T(NONE), M(UNI)),
	ROW("call", CALL, ":call", T(NONE), M(UNI)),
	ROW("ret", RETURN, "", T(NONE), M(UNI)),
	ROW("cvt", CONVERT, "ds", INTS | BYTES, M(SAT), 0, 0, INTS | BYTES),
	ROW("cvt", FCONVERT, "ds", INTS | BYTES, M(FTZ) | M(SAT), TO_INTEGER, 0, FLOATS & ~PAIRS),
	ROW("cvt", FCONVERT, "ds", FLOATS & ~PAIRS, ARITHMETIC, ROUND, 0, INTS | BYTES),
	ROW("cvt", FCONVERT, "ds", FLOATS & ~PAIRS, ARITHMETIC | TO_INTEGER | M(RELU), 0, 0,
	    FLOATS & ~PAIRS),
	ROW("cvt", FCONVERT, "ds", T(F16) | T(BF16) | T(TF32), M(RELU) | M(SATFINITE),
	    M(RN) | M(RZ), 0, T(F32)),
	ROW("cvt", FCONVERT, "ds", T(TF32), M(SATFINITE), M(RNA), 0, T(F32)),
	ROW("cvt", FCONVERT, "dss", FP8_PAIRS, M(RELU), M(RN), M(SATFINITE), T(F32)),
	ROW("cvt", FCONVERT, "ds", FP8_PAIRS, M(RELU), M(RN), M(SATFINITE), PAIRS),
	ROW("cvt", FCONVERT, "ds", T(F16X2), M(RELU), M(RN), 0, FP8_PAIRS),
	ROW("cvt.pack", PACK, "dss", T(U16) | T(S16), 0, M(SAT), 0, T(S32)),
	ROW("cvt.pack", PACK, "dssu", T(U8) | T(S8), 0, M(SAT), 0, T(S32)),
	ROW("cvt", FCONVERT, "dss", PAIRS, M(RELU) | M(SATFINITE), M(RN) | M(RZ), 0, T(F32)),
	ROW("cvta", ADD, ":cvta", T(U64), M(TO), SPACES),
	ROW("isspacep", ISSPACE, "da", T(NONE), 0, M(GLOBAL) | M(SHARED) | M(LOCAL)),
	ROW("and", AND, "daa", BITS | T(PRED)),
	ROW("or", OR, "daa", BITS | T(PRED)),
	ROW("xor", XOR, "daa", BITS | T(PRED)),
	ROW("not", XOR, "da1", T(PRED)),
	ROW("not", NOT, "da", BITS),
	ROW("cnot", CNOT, "da", BITS),
	ROW("lop3", LOP3, "daaau", T(B32)),
	ROW("shl", SHL, "dau", BITS),
	ROW("shr", SHR, "dau", BITS | INTS),
	ROW("shf", SHF, "daau", T(B32), 0, M(CLAMP) | M(WRAP), M(LEFT)),
	ROW("shf", SHF, "daau", T(B32), 0, M(CLAMP) | M(WRAP), M(RIGHT)),
	ROW("addc", ADD_CARRY, "daa", INT32 | INT64, M(CC), .implied = M(CARRY_IN)),
	ROW("subc", SUB_CARRY, "daa", INT32 | INT64, M(CC), .implied = M(CARRY_IN)),
	ROW("madc", MAD_CARRY, "daaa", INT32 | INT64, M(CC), HALVES, .implied = M(CARRY_IN)),
	ROW("mul24", MAD24, "daa", INT32, 0, HALVES),
	ROW("mad24", MAD24, "daaa", INT32, 0, HALVES),
	ROW("sad", SAD, "daaa", INTS),
	ROW("div", DIV, "daa", INTS),
	ROW("div", FDIV, "daa", REALS, M(FTZ), ROUND | M(APPROX)),
	ROW("rem", REM, "daa", INTS),
	ROW("abs", ABS, "da", SIGNED),
	ROW("abs", FABS, "da", FLOATS, M(FTZ)),
	ROW("neg", NEG, "da", SIGNED),
	ROW("neg", FNEG, "da", FLOATS, M(FTZ)),
	ROW("min", MIN, "daa", INTS | INT_PAIRS),
	ROW("min", MIN, "daa", T(S32) | T(S16X2), M(RELU)),
	ROW("min", FMIN, ":extreme", FLOATS, M(FTZ) | M(NAN)),
	ROW("max", MAX, "daa", INTS | INT_PAIRS),
	ROW("max", MAX, "daa", T(S32) | T(S16X2), M(RELU)),
	ROW("max", FMAX, ":extreme", FLOATS, M(FTZ) | M(NAN)),
	ROW("popc", POPC, "da", WORDS),
	ROW("clz", CLZ, "da", WORDS),
	ROW("bfind", BFIND, "da", INT32 | INT64, M(SHIFTAMT)),
	ROW("brev", BREV, "da", WORDS),
	ROW("bfe", BFE, "dauu", INT32 | INT64),
	ROW("bfi", BFI, "daauu", WORDS),
	ROW("prmt", PRMT, "daaa", T(B32)),
	ROW("dp4a", DP4A, "dasu", INT32, 0, 0, 0, INT32),
	ROW("dp2a", DP2A, "dasu", INT32, 0, HALVES, 0, INT32),
	ROW("bmsk", BMSK, "duu", T(B32), 0, M(CLAMP) | M(WRAP)),
	ROW("szext", SZEXT, "dau", INT32, 0, M(CLAMP) | M(WRAP)),
	ROW("fns", FNS, "duuu", T(B32)),
	ROW("vadd", VADD, "daaa", INT32, 0, M(ADD), 0, INT32),
	ROW("vsub", VSUB, "daaa", INT32, 0, M(ADD), 0, INT32),
	ROW("vabsdiff4", VABSDIFF4, "daaa", INT32, M(ADD), 0, 0, INT32),
	ROW("rcp", RCP, "da", REALS, M(FTZ), ROUND | M(APPROX)),
	ROW("sqrt", SQRT, "da", REALS, M(FTZ), ROUND | M(APPROX)),
	ROW("rsqrt", RSQRT, "da", REALS, M(FTZ), M(APPROX)),
	ROW("sin", SIN, "da", T(F32), M(FTZ), M(APPROX)),
	ROW("cos", COS, "da", T(F32), M(FTZ), M(APPROX)),
	ROW("lg2", LG2, "da", T(F32), M(FTZ), M(APPROX)),
	ROW("ex2", EX2, "da", FLOATS & ~T(F64), M(FTZ), M(APPROX)),
	ROW("tanh", TANH, "da", FLOATS & ~T(F64), 0, M(APPROX)),
	ROW("copysign", COPYSIGN, "daa", REALS),
	ROW("testp", TESTP, "da", REALS),
	ROW("atom", ATOMIC, "dmaa", BITS, ATOMIC, M(CAS)),
	ROW("atom", ATOMIC, "dma", WORDS | INT32 | INT64, ATOMIC,
	    REDUCE | M(INC) | M(DEC) | M(EXCH)),
	ROW("atom", ATOMIC, "dma", FLOATS, ATOMIC, M(ADD)),
	ROW("red", ATOMIC, "ma", WORDS | INT32 | INT64, ATOMIC, REDUCE | M(INC) | M(DEC)),
	ROW("red", ATOMIC, "ma", FLOATS, ATOMIC, M(ADD)),
	ROW("atom", ATOMIC, ":atomics", FLOATS & ~T(F64), ATOMIC, VECTORS, M(ADD)),
	ROW("red", ATOMIC, ":atomics", FLOATS & ~T(F64), ATOMIC, VECTORS, M(ADD)),
	ROW("cp.async", COPY, ":copy", T(NONE), CACHE, 0, M(SHARED) | M(GLOBAL)),
	ROW("cp.async.bulk.shared::cta.global", BULK_LOAD, ":bulk", T(NONE), CACHE),
	ROW("cp.async.bulk.shared::cluster.global", BULK_LOAD, ":bulk", T(NONE), CACHE),
	ROW("cp.async.bulk.global.shared::cta", BULK_STORE, ":bulk", T(NONE), CACHE),
	ROW("cp.async.bulk.prefetch", NOTHING, "mu", T(NONE), M(GLOBAL) | CACHE),
	/* Copies arrive at once. */
	ROW("cp.async.bulk.commit_group", NOTHING, "", T(NONE)),
	ROW("cp.async.bulk.wait_group", NOTHING, "u", T(NONE), M(HINT)),
	ROW("cp.async.commit_group", NOTHING, "", T(NONE)),
	ROW("cp.async.wait_group", NOTHING, "u", T(NONE)),
	ROW("cp.async.wait_all", NOTHING, "", T(NONE)),
	ROW("cp.async.mbarrier.arrive", NOTHING, "m", T(B64), M(SHARED)),
	ROW("cp.async.mbarrier.arrive.noinc", MBARRIER_ARRIVE, ":arrive", T(B64), M(SHARED)),
	ROW("mbarrier.init", MBARRIER_INIT, "mu", T(B64), M(SHARED)),
	ROW("mbarrier.inval", NOTHING, "m", T(B64), M(SHARED)),
	ROW("mbarrier.arrive", MBARRIER_ARRIVE, ":arrive", T(B64), MBARRIER | M(EXPECT)),
	ROW("mbarrier.arrive_drop", MBARRIER_ARRIVE, ":arrive", T(B64), MBARRIER | M(EXPECT),
	    .implied = M(DROP)),
	ROW("mbarrier", MBARRIER_EXPECT, "mu", T(B64), MBARRIER, M(EXPECT)),
	ROW("mbarrier.complete_tx", MBARRIER_EXPECT, "mu", T(B64), MBARRIER),
	ROW("mbarrier.test_wait", MBARRIER_TEST, "dmw", T(B64), MBARRIER | M(PARITY)),
	ROW("mbarrier.try_wait", MBARRIER_TEST, "dmw?u", T(B64), MBARRIER | M(PARITY)),
	ROW("createpolicy", NOTHING, ":policy", T(B64), M(GLOBAL) | M(HINT)),
	ROW("ldu", LOAD, ":access", VALUES | BYTES, M(GLOBAL) | VECTORS),
	ROW("bar", WARP_SYNC, "u", T(NONE), 0, M(SYNC), M(WARP)),
	ROW("bar", BARRIER, "u?u", T(NONE), M(HINT), M(SYNC)),
	ROW("bar", BARRIER, "uu", T(NONE), M(HINT), M(ARRIVE)),
	ROW("bar", BARRIER, ":reduce", T(U32), M(HINT), M(POPC), M(RED)),
	ROW("bar", BARRIER, ":reduce", T(PRED), M(HINT), M(AND) | M(OR), M(RED)),
	ROW("shfl", SHFL, "Dauuu", T(B32), 0, M(UP) | M(DOWN) | M(BFLY) | M(IDX), M(SYNC)),
	ROW("vote", VOTE, "dpu", T(PRED), 0, M(ALL) | M(ANY) | M(UNI), M(SYNC)),
	ROW("vote", VOTE, "dpu", T(B32), 0, M(BALLOT), M(SYNC)),
	ROW("match", MATCH, "Dau", WORDS, 0, M(ALL) | M(ANY), M(SYNC)),
	ROW("redux", REDUX, "dau", INT32 | T(B32), 0, REDUCE, M(SYNC)),
	ROW("elect", ELECT, "Du", T(NONE), 0, M(SYNC)),
	ROW("activemask", ACTIVEMASK, "d", T(B32)),
	ROW("membar", FENCE, "", T(NONE), M(HINT)),
	ROW("fence", FENCE, "", T(NONE), M(HINT)),
	ROW("nanosleep", FENCE, "u", T(U32)),
	ROW("prefetch", NOTHING, "m", T(NONE), M(GLOBAL) | M(LOCAL) | M(HINT)),
	/* A kernel starts only when those before it have ended. */
	ROW("griddepcontrol.wait", NOTHING, "", T(NONE)),
	ROW("griddepcontrol.launch_dependents", NOTHING, "", T(NONE)),
	ROW("fence.proxy.async", NOTHING, "", T(NONE), M(SHARED) | M(GLOBAL)),
	ROW("pmevent", NOTHING, "u", T(NONE)),
	ROW("brkpt", TRAP, "", T(NONE)),
	ROW("exit", EXIT, "", T(NONE)),
	ROW("trap", TRAP, "", T(NONE)),
};

static bool fits(const struct opcode *row, const struct ptx_insn *insn)
{
	static const uint64_t exclusive[] = { ROUND | TO_INTEGER, SPACES, VECTORS, LOGIC };
	uint64_t given = insn->modifiers;

	for (size_t i = 0; i < ARRAY_SIZE(exclusive); i++)
		if (__builtin_popcountll(given & ~row->must & exclusive[i]) > 1)
			return false;
	return row->types & BIT(insn->type) && (row->second_types ?: T(NONE)) & BIT(insn->from) &&
	       !(given & ~(row->may | row->one | row->must)) && (given & row->must) == row->must &&
	       (!row->one || __builtin_popcountll(given & row->one) == 1);
}

/* What an atomic or a warp's reduction does. */
static enum ptx_op operation_of(const struct ptx_insn *insn)
{
	static const enum ptx_op ops[] = {
		OP_ADD, OP_AND, OP_OR, OP_XOR, OP_MIN, OP_MAX, OP_INC, OP_DEC, OP_EXCH, OP_CAS
	};

	return is_float(insn->type) ? OP_FADD : ops[__builtin_ctzll(insn->modifiers >> M_ADD)];
}

static const struct opcode *find_opcode(struct lexeme word, struct ptx_insn *insn)
{
	const char *read = NULL;
	bool valid = false;

	/* This one is no barrier with a scope. */
	if (strip_prefix(&(struct lexeme){ word.text, word.length }, "barrier.cluster"))
		return NULL;
	for (const struct opcode *row = opcodes; row < opcodes + ARRAY_SIZE(opcodes); row++) {
		struct lexeme rest = word;

		if (row->name[0] != word.text[0] ||
		    !(strip_prefix(&rest, row->name) ||
		      (row->op == OP_BARRIER && strip_prefix(&rest, "barrier"))))
			continue;
		if (rest.text != read)
			valid = read_modifiers(row->op, rest, insn);
		read = rest.text;
		if (valid && fits(row, insn))
			return row;
	}
	return NULL;
}

static bool is_mnemonic(struct lexeme word)
{
	static const char *const others[] = {
		"alloca", "applypriority", "barrier", "brx", "clusterlaunchcontrol", "cp",
		"discard", "getctarank", "griddepcontrol", "istypep", "mapa", "multimem",
		"prefetchu", "setmaxnreg", "slct", "stackrestore", "stacksave", "suld", "suq",
		"sured", "sust", "tcgen05", "tensormap", "tex", "tld4", "txq", "wgmma", "wmma",
	};
	struct lexeme name = split(&word);

	for (size_t i = 0; i < ARRAY_SIZE(opcodes); i++)
		if (word_is(name, opcodes[i].name))
			return true;
	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		if (word_is(name, others[i]))
			return true;
	/* The many video instructions. */
	return name.text[0] == 'v';
}

const char *decode_opcode(struct parser *p, struct lexeme word, struct ptx_insn *insn)
{
	const struct opcode *row = find_opcode(word, insn);

	if (!row && !is_mnemonic(word))
		parse_error(p, "'%.*s' is not an instruction", WORD(word));
	if (!row)
		unsupported(p, "instruction", word);
	insn->op = row->op;
	insn->modifiers |= row->implied;
	insn->from = insn->from ?: insn->type;
	if (insn->op == OP_ATOMIC || insn->op == OP_REDUX)
		insn->detail = operation_of(insn);

	if (insn->modifiers & (M(GLOBAL) | M(CONST)))
		insn->space = SPACE_GLOBAL;
	else if (insn->modifiers & M(SHARED))
		insn->space = SPACE_SHARED;
	else if (insn->modifiers & (M(LOCAL) | M(PARAM)))
		insn->space = SPACE_LOCAL;
	return row->form;
}
