// SPDX-License-Identifier: MIT
#include "calls.h"

#define DESCRIBE(index, arg) ARG_INFO arg
#define CALL(number, name, by_hand, flags, ...) \
	[number] = { #name, flags, COUNT_ARGS(__VA_ARGS__), { EACH_ARG(DESCRIBE, __VA_ARGS__) } },

const struct call_info call_table[NR_CALLS] = {
#include "calls.def"
};

#define RESULT_NAME(name, value) { name, #name },

const char *result_name(CUresult result)
{
	static const struct {
		CUresult result;
		const char *name;
	} names[] = { CUDA_ERRORS(RESULT_NAME) };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (names[i].result == result)
			return names[i].name;
	}
	return NULL;
}
