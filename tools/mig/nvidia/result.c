// SPDX-License-Identifier: MIT
/* The names and descriptions of results, for both ends and the simulator. */
#include <pthread.h>
#include <string.h>

#include "lib/util.h"
#include "result.h"

#define RESULT(name) { name, #name, "no error" },

static struct result {
	CUresult value;
	const char *name;
	char description[56];
} results[] = { CUDA_STATUSES(RESULT) };

static const struct result *find(CUresult value)
{
	for (size_t i = 0; i < ARRAY_SIZE(results); i++) {
		if (results[i].value == value)
			return &results[i];
	}
	return NULL;
}

const char *result_name(CUresult result)
{
	return find(result) ? find(result)->name : "an unknown error";
}

CUresult result_get_name(CUresult error, const char **str)
{
	if (str)
		*str = find(error) ? find(error)->name : NULL;
	return str && *str ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

/* CUDA_ERROR_OUT_OF_MEMORY is "out of memory". */
static void write_descriptions(void)
{
	for (size_t i = 1; i < ARRAY_SIZE(results); i++) {
		char *text = results[i].description;

		copy_string(text, results[i].name + strlen("CUDA_ERROR_"),
			    sizeof(results[i].description));
		for (; *text; text++)
			*text = (char)(*text == '_' ? ' ' : *text | ('a' - 'A'));
	}
}

CUresult result_get_description(CUresult error, const char **str)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, write_descriptions);
	if (str)
		*str = find(error) ? find(error)->description : NULL;
	return str && *str ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}
