/* SPDX-License-Identifier: MIT */
/* A rate limit that allows bursts. A zeroed bucket is full. */
#pragma once

#include "lib/util.h"

struct rate {
	uint64_t burst, interval_ms;
};

struct bucket {
	uint64_t full_at;
};

/* When the bucket next holds a token. */
static inline uint64_t bucket_next(const struct bucket *bucket, const struct rate *rate)
{
	uint64_t depth = (rate->burst - 1) * rate->interval_ms;

	return bucket->full_at > depth ? bucket->full_at - depth : 0;
}

static inline bool bucket_take(struct bucket *bucket, const struct rate *rate)
{
	uint64_t now = monotonic_ms();

	if (bucket_next(bucket, rate) > now)
		return false;
	bucket->full_at = (bucket->full_at > now ? bucket->full_at : now) + rate->interval_ms;
	return true;
}
