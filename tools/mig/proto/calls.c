// SPDX-License-Identifier: MIT
#include "calls.h"

#define DESCRIBE(index, arg) ARG_INFO arg
#define CALL(number, name, by_hand, flags, ...) \
	[number] = { #name, flags, COUNT_ARGS(__VA_ARGS__), { EACH_ARG(DESCRIBE, __VA_ARGS__) } },

const struct call_info call_table[NR_CALLS] = {
#include "calls.def"
};
