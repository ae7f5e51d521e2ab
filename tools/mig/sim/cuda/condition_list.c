// SPDX-License-Identifier: MIT
/* Finds a condition by its handle, for calls and for kernels. */
#include <search.h>

#include "condition.h"

static void *conditions;

static int by_number(const void *left, const void *right)
{
	const struct condition *a = left, *b = right;

	if (a->graph_number != b->graph_number)
		return a->graph_number < b->graph_number ? -1 : 1;
	return (a->number > b->number) - (a->number < b->number);
}

struct condition *condition_find(unsigned int graph_number, uint64_t number)
{
	struct condition key = { .graph_number = graph_number, number };
	struct condition **found = tfind(&key, &conditions, by_number);

	return found ? *found : NULL;
}

static void forget(void *condition)
{
	tdelete(condition, &conditions, by_number);
}

CUresult condition_list(struct condition *condition)
{
	condition->object.destroy = forget;
	return tsearch(condition, &conditions, by_number) ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}
