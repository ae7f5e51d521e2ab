// SPDX-License-Identifier: MIT
/* The arithmetic of a reduction, on the CPU. */
#include <string.h>

#include "hooks.h"

static float float_of(uint32_t bits)
{
	float value;

	memcpy(&value, &bits, sizeof(value));
	return value;
}

static uint32_t bits_of(float value)
{
	uint32_t bits;

	memcpy(&bits, &value, sizeof(bits));
	return bits;
}

/* Drops @count bits. A tie goes to the even number. */
static uint32_t rounded(uint32_t bits, int count)
{
	return (bits + (1U << (count - 1)) - 1 + (bits >> count & 1)) >> count;
}

static float from_bfloat(uint16_t bits)
{
	return float_of((uint32_t)bits << 16);
}

static uint16_t to_bfloat(float value)
{
	return __builtin_isnan(value) ? 0x7fff : rounded(bits_of(value), 16);
}

/* A half's bits are those of a float that is 2^112 times smaller, but for the largest exponent. */
static float from_half(uint16_t bits)
{
	uint32_t wide = (bits & 0x8000U) << 16 | (bits & 0x7fffU) << 13;

	return (bits & 0x7c00) == 0x7c00 ? float_of(wide | 0x7f800000) : float_of(wide) * 0x1p112f;
}

static uint16_t to_half(float value)
{
	uint32_t size = rounded(bits_of(__builtin_fabsf(value) / 0x1p112f), 13);

	if (__builtin_isnan(value))
		return 0x7fff;
	return (bits_of(value) >> 16 & 0x8000) | (size < 0x7c00 ? size : 0x7c00);
}

/* Elements are kept as @stored and compared as @number. Sums of @wide wrap, and never overflow. */
#define REDUCE(stored, number, wide, load, store) ({ \
	stored *all = blocks; \
	size_t count = size / sizeof(*all); \
	for (size_t i = 0; i < count; i++) { \
		number total = load(all[i]); \
		for (int rank = 1; rank < nr_ranks; rank++) { \
			number next = load(all[rank * count + i]); \
			total = op == ncclProd ? (number)((wide)total * (wide)next) : \
				op == ncclMax ? (next > total ? next : total) : \
				op == ncclMin ? (next < total ? next : total) : \
				(number)((wide)total + (wide)next); \
		} \
		all[i] = store(op == ncclAvg ? total / (number)nr_ranks : total); \
	} \
	ncclSuccess; \
})
#define REDUCE_PLAIN(type, wide) REDUCE(type, type, wide, (type), (type))

ncclResult_t reduce(void *blocks, size_t size, int nr_ranks, ncclDataType_t type, ncclRedOp_t op)
{
	switch (type) {
	case ncclInt8:
		return REDUCE_PLAIN(int8_t, uint32_t);
	case ncclUint8:
		return REDUCE_PLAIN(uint8_t, uint32_t);
	case ncclInt32:
		return REDUCE_PLAIN(int32_t, uint32_t);
	case ncclUint32:
		return REDUCE_PLAIN(uint32_t, uint32_t);
	case ncclInt64:
		return REDUCE_PLAIN(int64_t, uint64_t);
	case ncclUint64:
		return REDUCE_PLAIN(uint64_t, uint64_t);
	case ncclFloat32:
		return REDUCE_PLAIN(float, float);
	case ncclFloat64:
		return REDUCE_PLAIN(double, double);
	case ncclFloat16:
		return REDUCE(uint16_t, float, float, from_half, to_half);
	case ncclBfloat16:
		return REDUCE(uint16_t, float, float, from_bfloat, to_bfloat);
	default:
		return refuse(ncclInvalidUsage, "8-bit floats cannot be reduced: convert them");
	}
}
