/* SPDX-License-Identifier: MIT */
/* What the parser makes and the interpreter runs. */
#pragma once

#include "ptx.h"

#define WARP_SIZE	32

/* Generic addresses of what is not global memory. Parameters are local memory. */
#define SHARED_WINDOW	(1ULL << 56)
#define LOCAL_WINDOW	(2ULL << 56)
#define CODE_WINDOW	(3ULL << 56)
#define WINDOW_MASK	(0xffULL << 56)

enum ptx_type {
	T_NONE, T_PRED, T_B8, T_B16, T_B32, T_B64, T_U8, T_U16, T_U32, T_U64, T_S8, T_S16, T_S32,
	T_S64, T_U16X2, T_S16X2, T_F16, T_BF16, T_F32, T_F64, T_TF32, T_E4M3, T_E5M2, T_F16X2,
	T_BF16X2, T_F32X2, T_E4M3X2, T_E5M2X2, NR_TYPES
};

enum ptx_space { SPACE_GENERIC, SPACE_GLOBAL, SPACE_SHARED, SPACE_LOCAL };

enum ptx_op {
	OP_NOTHING, OP_FENCE, OP_SPECIAL,
	/* Run by access.c */
	OP_LOAD, OP_STORE, OP_ATOMIC, OP_COPY, OP_BULK_LOAD, OP_BULK_STORE,
	/* By sample.c. A texture's @space is how many axes it has, and its @detail the channel. */
	OP_TEXTURE, OP_SURFACE,
	/* By mbarrier.c */
	OP_MBARRIER_INIT, OP_MBARRIER_ARRIVE, OP_MBARRIER_EXPECT, OP_MBARRIER_TEST,
	/* By integer.c, unless quick.c has a form for them */
	OP_ADD, OP_SUB, OP_MAD, OP_MAD_WIDE, OP_AND, OP_OR, OP_XOR, OP_SHL, OP_SELP, OP_COMPARE,
	OP_ADD_CARRY, OP_SUB_CARRY, OP_MAD_CARRY, OP_MAD24, OP_SAD, OP_DIV, OP_REM, OP_ABS, OP_NEG,
	OP_MIN, OP_MAX, OP_POPC, OP_CLZ, OP_BFIND, OP_BREV, OP_BFE, OP_BFI, OP_DP4A, OP_DP2A,
	OP_NOT, OP_CNOT, OP_LOP3, OP_SHF, OP_SHR, OP_PRMT, OP_VADD, OP_VSUB, OP_VABSDIFF4,
	OP_CONVERT, OP_PACK, OP_BMSK, OP_SZEXT, OP_FNS, OP_ISSPACE, OP_INC, OP_DEC, OP_EXCH, OP_CAS,
	/* By float.c, likewise */
	OP_FADD, OP_FSUB, OP_FMUL, OP_FMA, OP_FDIV, OP_FABS, OP_FNEG, OP_FMIN, OP_FMAX, OP_RCP,
	OP_SQRT, OP_RSQRT, OP_SIN, OP_COS, OP_LG2, OP_EX2, OP_TANH, OP_COPYSIGN, OP_TESTP,
	OP_FCOMPARE, OP_FCONVERT,
	/* From here on, threads may part. */
	OP_BRANCH, OP_CALL, OP_RETURN, OP_EXIT, OP_TRAP,
	/* Run by block.c and collective.c, when the threads that take part have all arrived */
	OP_BARRIER, OP_WARP_SYNC, OP_SHFL, OP_VOTE, OP_MATCH, OP_REDUX, OP_ELECT, OP_ACTIVEMASK,
	/* By matrix.c, when the whole warp has */
	OP_LDMATRIX, OP_STMATRIX, OP_MOVMATRIX, OP_MMA, OP_WMMA_LOAD, OP_WMMA_STORE,
};

/* An instruction's modifiers, as bit numbers. */
enum ptx_modifier {
	M_RN, M_RZ, M_RM, M_RP, M_RNI, M_RZI, M_RMI, M_RPI, M_FTZ, M_SAT, M_RELU, M_NAN, M_APPROX,
	M_LO, M_HI, M_WIDE, M_CC, M_CARRY_IN, M_SHIFTAMT, M_LEFT, M_RIGHT, M_CLAMP, M_WRAP,
	M_ADD, M_AND, M_OR, M_XOR, M_MIN, M_MAX, M_INC, M_DEC, M_EXCH, M_CAS, M_POPC,
	M_UP, M_DOWN, M_BFLY, M_IDX, M_ALL, M_ANY, M_UNI, M_BALLOT, M_SYNC, M_ARRIVE, M_RED, M_WARP,
	M_GLOBAL, M_CONST, M_SHARED, M_LOCAL, M_PARAM, M_TO, M_V2, M_V4, M_V8,
	M_RNA, M_SATFINITE, M_PARITY, M_DROP, M_EXPECT,
	/* A last operand, for the cache. */
	M_POLICY,
	/* Orderings, scopes and cache hints, which change nothing here. */
	M_HINT,
};

#define M(name) (1ULL << M_##name)
#define DIRECTED	(M(RZ) | M(RM) | M(RP) | M(RZI) | M(RMI) | M(RPI))
#define TO_INTEGER	(M(RNI) | M(RZI) | M(RMI) | M(RPI))

/* Outcomes of a comparison, and classes of a number. */
enum { LESS = 1, EQUAL = 2, GREATER = 4, UNORDERED = 8 };
enum { CLASS_NORMAL = 1, CLASS_SUBNORMAL = 2, CLASS_INFINITE = 4, CLASS_NAN = 8 };

enum ptx_special {
	SPECIAL_TID, SPECIAL_NTID = 3, SPECIAL_CTAID = 6, SPECIAL_NCTAID = 9, SPECIAL_LANEID = 12,
	SPECIAL_WARPID, SPECIAL_NWARPID, SPECIAL_SMID, SPECIAL_NSMID, SPECIAL_LANEMASK_EQ,
	SPECIAL_LANEMASK_LT, SPECIAL_LANEMASK_LE, SPECIAL_LANEMASK_GT, SPECIAL_LANEMASK_GE,
	SPECIAL_CLOCK, SPECIAL_CLOCK_HIGH, SPECIAL_TOTAL_SIZE, SPECIAL_DYNAMIC_SIZE,
	SPECIAL_DYNAMIC_BASE, SPECIAL_WORKSPACE_HIGH, SPECIAL_WORKSPACE_LOW,
};

enum ptx_builtin {
	BUILTIN_NONE, BUILTIN_VPRINTF, BUILTIN_MALLOC, BUILTIN_FREE, BUILTIN_ASSERT,
	BUILTIN_SET_CONDITION,
};

/* Every frame starts with these registers. Fragments of matrices are copied to the stage. */
enum { REG_ZERO, REG_FRAME, REG_SINK, REG_STAGE, REG_FIRST = REG_STAGE + 24 };

/*
 * A matrix that is spread over the registers of a warp. A right-hand factor is
 * described as its transpose, which makes one layout do for all.
 */
struct ptx_fragment {
	uint8_t type;
	uint8_t rows;
	uint8_t columns;
	/* How many neighbours in a row each lane has. */
	uint8_t run;
	uint8_t first_register;
	uint8_t nr_registers;
};

/*
 * Source N is register reg[N] plus imm[N], which covers registers, constants and
 * addresses alike. Registers hold 64 bits. Those above a value's type are
 * arbitrary, and whoever reads it extends it; a predicate is the lowest.
 */
struct ptx_insn {
	uint8_t op;
	/* A form in quick.c that gives the same result, or 0. */
	uint8_t quick;
	uint8_t type;
	/* The sources' type where it differs, or the same. */
	uint8_t from;
	uint8_t space;
	/* The outcomes that give true; an atomic's or a reduction's operation; an alignment. */
	uint8_t detail;
	/* Skipped when register @guard holds this. */
	uint8_t skip_on;
	uint32_t guard;
	uint32_t dest[2];
	uint32_t reg[4];
	uint32_t line;
	uint64_t modifiers;
	uint64_t imm[4];
};

#define VECTOR(type, name) struct { typeof(type) *at; uint32_t count; } name

/* A function, as it is compiled into one kernel's program. */
struct ptx_routine {
	const struct ptx_function *function;
	uint32_t symbol;
	uint32_t start;
	uint32_t nr_registers;
	uint32_t frame_size;
	uint32_t result_size;
	enum ptx_builtin builtin;
};

/* A kernel and all that it may call. */
struct ptx_program {
	VECTOR(struct ptx_insn, code);
	/* The kernel is the first. */
	VECTOR(struct ptx_routine, routines);
	/* For each call, its result and then its arguments. */
	VECTOR(struct ptx_span, arguments);
	/* An instruction on matrices gives the first of its own in its last source. */
	VECTOR(struct ptx_fragment, fragments);
	/* For each symbol of the module, 1 + its routine or its shared offset, or 0. */
	uint32_t *places;
	uint32_t nr_places;
	uint32_t shared_size;
	uint32_t dynamic_align;
};

static inline unsigned int type_bits(enum ptx_type type)
{
	static const uint8_t bits[NR_TYPES] = {
		64, 1, 8, 16, 32, 64, 8, 16, 32, 64, 8, 16, 32, 64, 32, 32, 16, 16, 32, 64, 32,
		8, 8, 32, 32, 64, 16, 16
	};

	return bits[type];
}

static inline bool is_signed(enum ptx_type type)
{
	return type >= T_S8 && type <= T_S64;
}

static inline bool is_float(enum ptx_type type)
{
	return type >= T_F16;
}

static inline bool is_integer_pair(enum ptx_type type)
{
	return type == T_U16X2 || type == T_S16X2;
}

/* Of floats. */
static inline bool is_pair(enum ptx_type type)
{
	return type >= T_F16X2;
}

static inline uint64_t extend(uint64_t value, enum ptx_type type)
{
	unsigned int spare = 64 - type_bits(type);

	value <<= spare;
	return is_signed(type) ? (uint64_t)((int64_t)value >> spare) : value >> spare;
}

static inline unsigned int compare_integers(uint64_t a, uint64_t b, enum ptx_type type)
{
	unsigned int spare = 64 - type_bits(type);
	uint64_t sign = (uint64_t)is_signed(type) << 63;

	a = (a << spare) ^ sign;
	b = (b << spare) ^ sign;
	return 1U << ((a >= b) + (a > b));
}

union ptx_bits {
	uint64_t u64;
	uint32_t u32;
	double f64;
	float f32;
};

#define TO_F32(bits)	(((union ptx_bits){ .u32 = (uint32_t)(bits) }).f32)
#define TO_F64(bits)	(((union ptx_bits){ .u64 = (bits) }).f64)
#define FROM_F32(value)	(((union ptx_bits){ .f32 = (value) }).u32)
#define FROM_F64(value)	(((union ptx_bits){ .f64 = (value) }).u64)

/* The result of @op, with the types and modifiers of @insn, on the sources @v. */
uint64_t ptx_integer(const struct ptx_insn *insn, enum ptx_op op, const uint64_t *v, bool *carry);
uint64_t ptx_float(const struct ptx_insn *insn, enum ptx_op op, const uint64_t *v);
/* The mode of <fenv.h> that an instruction asks for. */
int ptx_rounding(const struct ptx_insn *insn);
double ptx_decode(uint64_t bits, enum ptx_type type);
uint64_t ptx_encode(double value, enum ptx_type type);
