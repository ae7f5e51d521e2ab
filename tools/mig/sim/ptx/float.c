// SPDX-License-Identifier: MIT
/*
 * Floating point. Narrower types are computed as double and rounded again, which
 * gives the same result except for a fused multiply-add. An approximate
 * instruction gives the nearest value, which is within its tolerance.
 */
#include <fenv.h>
#include <float.h>
#include <math.h>

#include "program.h"

#define DIRECTED	(M(RZ) | M(RM) | M(RP) | M(RZI) | M(RMI) | M(RPI))
#define TO_INTEGER	(M(RNI) | M(RZI) | M(RMI) | M(RPI))

static int fraction_bits(enum ptx_type type)
{
	return type == T_F16 ? 10 : 7;
}

/* Of the smallest normal number. */
static int min_exponent(enum ptx_type type)
{
	if (type == T_F16)
		return -14;
	return type == T_F64 ? DBL_MIN_EXP - 1 : FLT_MIN_EXP - 1;
}

static bool is_subnormal(double value, enum ptx_type type)
{
	return value != 0 && fabs(value) < ldexp(1, min_exponent(type));
}

static double decode(uint64_t bits, enum ptx_type type)
{
	int exponent = (int)(bits >> 10 & 31), fraction = (int)(bits & 1023);
	double value;

	if (type == T_F64)
		return TO_F64(bits);
	if (type != T_F16)
		return TO_F32(type == T_BF16 ? bits << 16 : bits);
	if (exponent == 31)
		value = fraction ? NAN : INFINITY;
	else
		value = exponent ? ldexp(1024 + fraction, exponent - 25) : ldexp(fraction, -24);
	return bits & 0x8000 ? -value : value;
}

static uint64_t encode_half(double value, enum ptx_type type)
{
	int fraction = fraction_bits(type), min = min_exponent(type), exponent;
	uint64_t infinity = 0x7fff >> fraction << fraction, bits = infinity;
	int mode = fegetround();

	if (!isinf(value)) {
		exponent = value == 0 || ilogb(value) < min ? min : ilogb(value);
		/* The leading one, and a carry out of the fraction, add to the exponent. */
		bits = ((uint64_t)(exponent - min) << fraction) +
		       (uint64_t)fabs(nearbyint(ldexp(value, fraction - exponent)));
		if (bits >= infinity)
			bits = infinity - (mode != FE_TONEAREST &&
					   mode != (value < 0 ? FE_DOWNWARD : FE_UPWARD));
	}
	return bits | (signbit(value) ? 0x8000 : 0);
}

static uint64_t encode(double value, enum ptx_type type)
{
	if (type == T_F64)
		return FROM_F64(value);
	if (isnan(value))
		return type == T_F32 ? 0x7fffffff : 0x7fff;
	return type == T_F32 ? FROM_F32((float)value) : encode_half(value, type);
}

static bool flushes(const struct ptx_insn *insn, enum ptx_type type)
{
	return insn->modifiers & M(FTZ) && (insn->op != OP_FCONVERT || type == T_F32);
}

static double input(const struct ptx_insn *insn, uint64_t bits, enum ptx_type type)
{
	double value = decode(bits, type);

	return flushes(insn, type) && is_subnormal(value, type) ? copysign(0, value) : value;
}

static uint64_t output(const struct ptx_insn *insn, double value, enum ptx_type type)
{
	uint64_t bits;

	if (insn->modifiers & M(SAT))
		value = value > 0 ? fmin(value, 1) : 0;
	if (insn->modifiers & M(RELU) && value <= 0)
		value = 0;
	bits = encode(value, type);
	if (flushes(insn, type) && is_subnormal(decode(bits, type), type))
		bits &= 1ULL << (type_bits(type) - 1);
	return bits;
}

static double fused(double a, double b, double c, enum ptx_type type)
{
	double product = a * b, sum = product + c, part = sum - product;
	double error = (product - (sum - part)) + (c - part);

	if (type == T_F64)
		return fma(a, b, c);
	if (type == T_F32)
		return fmaf((float)a, (float)b, (float)c);
	/* The product is exact. An inexact sum is made odd, so that it never looks like a tie. */
	if (isfinite(sum) && error != 0 && !(FROM_F64(sum) & 1))
		return nextafter(sum, error * INFINITY);
	return sum;
}

static unsigned int compare(double a, double b)
{
	if (isunordered(a, b))
		return UNORDERED;
	return 1U << ((a >= b) + (a > b));
}

static double extreme(const struct ptx_insn *insn, double a, double b, bool smallest)
{
	if (isunordered(a, b)) {
		if (insn->modifiers & M(NAN))
			return NAN;
		return isnan(a) ? b : a;
	}
	return (a == b ? !!signbit(a) : a < b) == smallest ? a : b;
}

static unsigned int classify(double value, enum ptx_type type)
{
	if (!isfinite(value))
		return isnan(value) ? CLASS_NAN : CLASS_INFINITE;
	return is_subnormal(value, type) ? CLASS_SUBNORMAL : CLASS_NORMAL;
}

static double calculate(const struct ptx_insn *insn, enum ptx_op op, double a, double b)
{
	switch (op) {
	case OP_FADD:
		return a + b;
	case OP_FSUB:
		return a - b;
	case OP_FMUL:
		return a * b;
	case OP_FDIV:
		return a / b;
	case OP_FABS:
		return fabs(a);
	case OP_FNEG:
		return -a;
	case OP_FMIN:
	case OP_FMAX:
		return extreme(insn, a, b, op == OP_FMIN);
	case OP_RCP:
		return 1 / a;
	case OP_SQRT:
		return sqrt(a);
	case OP_RSQRT:
		return 1 / sqrt(a);
	case OP_SIN:
		return sin(a);
	case OP_COS:
		return cos(a);
	case OP_LG2:
		return log2(a);
	case OP_EX2:
		return exp2(a);
	case OP_TANH:
		return tanh(a);
	case OP_COPYSIGN:
		return copysign(b, a);
	default:
		__builtin_trap();
	}
}

/* On the element of each source that starts at bit @shift. */
static uint64_t operate(const struct ptx_insn *insn, enum ptx_op op, const uint64_t *v,
			enum ptx_type type, unsigned int shift)
{
	double a = input(insn, v[0] >> shift, type), b = input(insn, v[1] >> shift, type);

	if (op == OP_FCOMPARE)
		return !!(compare(a, b) & insn->detail);
	if (op == OP_TESTP)
		return !!(classify(a, type) & insn->detail);
	if (op == OP_FMA)
		return output(insn, fused(a, b, input(insn, v[2] >> shift, type), type), type);
	return output(insn, calculate(insn, op, a, b), type);
}

static double from_integer(uint64_t bits, enum ptx_type from, enum ptx_type to)
{
	bool negative = is_signed(from) && (int64_t)bits < 0;
	uint64_t size = negative ? -bits : bits;

	if (to == T_F64)
		return negative ? (double)(int64_t)bits : (double)bits;
	/* The bits that a double would round are gathered into one, to be rounded once. */
	if (size >> 53 && size & 0x7ff)
		size = (size & ~0x7ffULL) | 0x800;
	return negative ? -(double)size : (double)size;
}

static uint64_t to_integer(double value, enum ptx_type from, enum ptx_type to)
{
	unsigned int bits = type_bits(to);
	uint64_t max = UINT64_MAX >> (64 - bits + is_signed(to));
	double limit = ldexp(1, (int)bits - is_signed(to));

	if (isnan(value))
		return from == T_F64 || bits == 64 ? extend(1ULL << (bits - 1), to) : 0;
	if (value >= limit)
		return max;
	if (!is_signed(to))
		return value > 0 ? (uint64_t)value : 0;
	return value < -limit ? ~max : (uint64_t)(int64_t)value;
}

static uint64_t convert(const struct ptx_insn *insn, uint64_t bits, enum ptx_type to)
{
	enum ptx_type from = insn->from;
	double value;

	if (!is_float(from))
		return output(insn, from_integer(extend(bits, from), from, to), to);
	value = input(insn, bits, from);
	if (insn->modifiers & TO_INTEGER)
		value = nearbyint(value);
	return is_float(to) ? output(insn, value, to) : to_integer(value, from, to);
}

/* Not inlined, so that none of it moves to before the rounding mode is set. */
static __attribute__((__noinline__)) uint64_t evaluate(const struct ptx_insn *insn, enum ptx_op op,
						       const uint64_t *v)
{
	enum ptx_type half = insn->type == T_F16X2 ? T_F16 : T_BF16;

	if (!is_pair(insn->type))
		return op == OP_FCONVERT ? convert(insn, v[0], insn->type) :
					   operate(insn, op, v, insn->type, 0);
	if (op == OP_FCONVERT)
		return convert(insn, v[0], half) << 16 | convert(insn, v[1], half);
	return operate(insn, op, v, half, 16) << 16 | operate(insn, op, v, half, 0);
}

uint64_t ptx_float(const struct ptx_insn *insn, enum ptx_op op, const uint64_t *v)
{
	uint64_t result;

	if (!(insn->modifiers & DIRECTED))
		return evaluate(insn, op, v);
	if (insn->modifiers & (M(RZ) | M(RZI)))
		fesetround(FE_TOWARDZERO);
	else
		fesetround(insn->modifiers & (M(RM) | M(RMI)) ? FE_DOWNWARD : FE_UPWARD);
	result = evaluate(insn, op, v);
	fesetround(FE_TONEAREST);
	return result;
}
