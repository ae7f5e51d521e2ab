// SPDX-License-Identifier: MIT
#include "calls.h"

#define DESCRIBE(index, arg) ARG_INFO arg
#define CALL(number, name, by_hand, flags, ...) \
	[number] = { #name, flags, COUNT_ARGS(__VA_ARGS__), { EACH_ARG(DESCRIBE, __VA_ARGS__) } },

const struct call_info call_table[NR_CALLS] = {
#include "calls.def"
};

int call_find_arg(const struct call_info *info, enum object_kind kind)
{
	for (int i = 0; i < info->nr_args; i++) {
		if (info->args[i].role == ARG_USE && info->args[i].detail == kind)
			return i;
	}
	return -1;
}

bool call_is_finished_copy(enum call_number number, const uint64_t *args)
{
	return (number == CALL_copy || number == CALL_fill) && args[1] != PROTO_QUEUED;
}
