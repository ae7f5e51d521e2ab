// SPDX-License-Identifier: MIT
#include <search.h>
#include <string.h>
#include <sys/random.h>

#include "forward/worker/core/handle.h"
#include "forward/worker/core/history.h"
#include "token.h"

#define MAX_TOKENS BIT(18)

struct kept {
	cublasLtMatmulAlgo_t algo;
	uint32_t index;
};

static void *by_content;
static struct kept **by_index;
static uint32_t count;
/* Programs save algorithms in files. One from another worker must not pass for one of these. */
static uint64_t first_token;

static int compare(const void *left, const void *right)
{
	return memcmp(left, right, sizeof(cublasLtMatmulAlgo_t));
}

static struct kept *add(const cublasLtMatmulAlgo_t *algo)
{
	struct kept *kept = xcalloc(1, sizeof(*kept));
	uint32_t random = 0;

	if (!first_token) {
		(void)!getrandom(&random, sizeof(random), GRND_NONBLOCK);
		first_token = (random + 1ULL) * MAX_TOKENS;
	}
	/* The array is full when it has a power of two. */
	if (!(count & (count - 1)))
		by_index = xreallocarray(by_index, 2 * count + 1, sizeof(void *));
	/* The library is asked again in a restore: it must not get an algorithm from a file. */
	if (current_record) {
		record_take_effect(current_record);
		record_touch(current_record, &the_log.process, CHANGES);
	}
	*kept = (struct kept){ *algo, count };
	by_index[count++] = kept;
	must_have_memory(tsearch(kept, &by_content, compare));
	return kept;
}

cublasStatus_t token_get(const cublasLtMatmulAlgo_t *algo, uint64_t *token)
{
	struct kept **known = tfind(algo, &by_content, compare);
	uint32_t index;

	if (!known && count == MAX_TOKENS)
		return CUBLAS_STATUS_ALLOC_FAILED;
	index = (known ? *known : add(algo))->index;
	*token = first_token + index;
	return CUBLAS_STATUS_SUCCESS;
}

const cublasLtMatmulAlgo_t *token_find(uint64_t token)
{
	return token - first_token < count ? &by_index[token - first_token]->algo : NULL;
}

void tokens_transfer(struct transfer *transfer, bool replayed)
{
	TRANSFER(transfer, first_token);
	if (replayed)
		transfer_require(transfer, transfer_number(transfer, count) == count,
				 "this host's cuBLASLt offers other algorithms than the source's");
}
