// SPDX-License-Identifier: MIT
/* Algorithms, each of which holds the worker's token, and the cache of heuristics. */
#include <search.h>
#include <string.h>
#include <sys/param.h>

#include "lib/guard.h"
#include "lt_hooks.h"

/* As in the specification. */
#define MAX_HEURISTICS	256
#define MAX_VALUE	65536

/* It is compared as bytes, and has no padding. */
struct question {
	struct proto_matmul problem;
	struct proto_preference preference;
	struct proto_alignments alignments;
	/* A token means something only to the worker that gave it. */
	int16_t wanted, device;
};

struct answer {
	struct question question;
	int count;
	struct proto_heuristic results[];
};

_Atomic size_t cache_capacity = 8192;
/* Guards the tree of answers and their count. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *answers;
static size_t nr_answers;

static int compare(const void *left, const void *right)
{
	return memcmp(left, right, sizeof(struct question));
}

static void forget_all(void)
{
	tdestroy(answers, free);
	answers = NULL;
	nr_answers = 0;
}

cublasStatus_t cache_resize(size_t capacity)
{
	guard_mutex(&lock);
	cache_capacity = capacity;
	if (nr_answers > capacity)
		forget_all();
	return CUBLAS_STATUS_SUCCESS;
}

static void give_result(cublasLtMatmulHeuristicResult_t *to, const struct proto_heuristic *result)
{
	to->workspaceSize = result->workspace_size;
	to->state = result->state;
	to->wavesCount = result->waves;
}

static int give(cublasLtMatmulHeuristicResult_t *results, const struct answer *answer)
{
	for (int i = 0; i < answer->count; i++) {
		results[i] = (cublasLtMatmulHeuristicResult_t){
			.algo.data[0] = answer->results[i].algo,
		};
		give_result(&results[i], &answer->results[i]);
	}
	return answer->count;
}

static bool recall(const struct question *question, cublasLtMatmulHeuristicResult_t *results,
		   int *count)
{
	guard_mutex(&lock);
	struct answer **known = tfind(question, &answers, compare);

	if (known)
		*count = give(results, *known);
	return known;
}

/* Takes @answer. Another thread may have had the same one meanwhile. */
static void remember(struct answer *answer)
{
	guard_mutex(&lock);
	struct answer **node;

	if (nr_answers >= cache_capacity)
		forget_all();
	node = cache_capacity ? tsearch(answer, &answers, compare) : NULL;
	if (node && *node == answer)
		nr_answers++;
	else
		free(answer);
}

static struct proto_alignments alignments_of(cublasLtMatmulDesc_t operation)
{
	const CUdeviceptr *at = ((struct operation *)operation)->operands.at;
	struct proto_alignments alignments;

	for (size_t i = 0; i < ARRAY_SIZE(alignments.of); i++)
		alignments.of[i] = at[i] ? BIT(__builtin_ctzll(at[i] | 256)) : 0;
	return alignments;
}

static cublasStatus_t ask(cublasLtHandle_t handle, const struct question *question,
			  cublasLtMatmulHeuristicResult_t *results, int *count)
{
	size_t size = question->wanted * sizeof(struct proto_heuristic);
	struct answer *answer = malloc(sizeof(*answer) + size);
	cublasStatus_t status;

	if (!answer)
		return CUBLAS_STATUS_ALLOC_FAILED;
	answer->question = *question;
	status = ASK(lt_heuristics, remote_id(handle), &question->problem, &question->alignments,
		     &question->preference, question->wanted, answer->results, &answer->count);
	if (status) {
		*count = 0;
		free(answer);
		return status;
	}
	*count = give(results, answer);
	remember(answer);
	return status;
}

cublasStatus_t heuristics(cublasLtHandle_t handle, cublasLtMatmulDesc_t operation,
			  cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,
			  cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d,
			  cublasLtMatmulPreference_t preference, int wanted,
			  cublasLtMatmulHeuristicResult_t *results, int *count)
{
	struct question question = { .wanted = (int16_t)MIN(wanted, MAX_HEURISTICS) };
	cublasStatus_t status = describe(&question.problem, handle, operation,
					 (cublasLtMatrixLayout_t[]){ a, b, c, d });

	if (status || !preference || wanted <= 0 || !results || !count)
		return status ?: CUBLAS_STATUS_INVALID_VALUE;
	memcpy(&question.preference, preference, sizeof(question.preference));
	if (question.preference.search_mode == CUBLASLT_SEARCH_LIMITED_BY_ALGO_ID)
		return library_unsupported("CUBLASLT_SEARCH_LIMITED_BY_ALGO_ID",
					   "it is not forwarded");
	question.alignments = alignments_of(operation);
	question.device = (int16_t)zone_of_id((uintptr_t)remote_id(handle));
	return recall(&question, results, count) ? status : ask(handle, &question, results, count);
}

cublasStatus_t algo_check(cublasLtHandle_t handle, cublasLtMatmulDesc_t operation,
			  cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,
			  cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d,
			  const cublasLtMatmulAlgo_t *algo, cublasLtMatmulHeuristicResult_t *result)
{
	struct proto_alignments alignments;
	struct proto_heuristic found;
	struct proto_matmul problem;
	cublasStatus_t status = describe(&problem, handle, operation,
					 (cublasLtMatrixLayout_t[]){ a, b, c, d });

	if (status || !result)
		return status ?: CUBLAS_STATUS_INVALID_VALUE;
	alignments = alignments_of(operation);
	status = ASK(lt_algo_check, remote_id(handle), &problem, &alignments, token_of(algo),
		     &found);
	if (!status)
		give_result(result, &found);
	return status;
}

cublasStatus_t algo_ids(cublasLtHandle_t handle, cublasComputeType_t compute_type,
			cudaDataType_t scale, cudaDataType_t a, cudaDataType_t b, cudaDataType_t c,
			cudaDataType_t d, int wanted, int *ids, int *count)
{
	if (!handle)
		return CUBLAS_STATUS_NOT_INITIALIZED;
	return ASK(cublasLtMatmulAlgoGetIds, remote_id(handle), compute_type, scale, a, b, c, d,
		   wanted, ids, count);
}

cublasStatus_t algo_init(cublasLtHandle_t handle, cublasComputeType_t compute_type,
			 cudaDataType_t scale, cudaDataType_t a, cudaDataType_t b, cudaDataType_t c,
			 cudaDataType_t d, int id, cublasLtMatmulAlgo_t *algo)
{
	const cudaDataType_t types[] = { scale, a, b, c, d };

	if (!handle || !algo)
		return handle ? CUBLAS_STATUS_INVALID_VALUE : CUBLAS_STATUS_NOT_INITIALIZED;
	*algo = (cublasLtMatmulAlgo_t){};
	return ASK(lt_algo_init, remote_id(handle), compute_type, types, id, algo->data);
}

cublasStatus_t algo_get(const cublasLtMatmulAlgo_t *algo, bool capability, int attribute,
			void *value, size_t size, size_t *written)
{
	size_t unwanted;

	if (!size && !written)
		return CUBLAS_STATUS_INVALID_VALUE;
	return ASK(lt_algo_get, token_of(algo), capability, attribute, MIN(size, MAX_VALUE), value,
		   written ?: &unwanted);
}

cublasStatus_t algo_set(cublasLtMatmulAlgo_t *algo, cublasLtMatmulAlgoConfigAttributes_t attribute,
			const void *value, size_t size)
{
	if (!algo)
		return CUBLAS_STATUS_INVALID_VALUE;
	return ASK(lt_algo_set, token_of(algo), attribute, size, value, algo->data);
}
