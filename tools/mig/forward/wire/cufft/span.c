// SPDX-License-Identifier: MIT
#include "forward/wire/cublas/span.h"
#include "span.h"

static bool is_real(const struct proto_fft_side *side)
{
	return real_part(side->type) == side->type;
}

uint64_t fft_span(const struct proto_fft *shape, const struct proto_fft_side *side)
{
	bool is_half = !is_real(side) && (is_real(&shape->in) || is_real(&shape->out));
	bool is_advanced = shape->in.is_advanced && shape->out.is_advanced;
	uint64_t step = is_advanced ? side->stride : 1, span = 1;

	if (shape->rank < 1 || shape->rank > 3)
		return UINT64_MAX;
	for (int i = shape->rank - 1; i >= 0; i--) {
		int64_t length = shape->n[i];

		if (is_half && i == shape->rank - 1)
			length = length / 2 + 1;
		if (length > 1 && step > INT64_MAX)
			return UINT64_MAX;
		span = strided(length, (int64_t)step, span);
		step = repeated(is_advanced ? side->embed[i] : length, step);
	}
	span = is_advanced ? strided(shape->batch, side->distance, span) :
			     repeated(shape->batch, span);
	return span > INT64_MAX / 128 ? UINT64_MAX : typed(side->type, span);
}
