/* SPDX-License-Identifier: MIT */
/* The vocabulary of calls.def, and the table that is made from it. */
#ifndef MIG_PROTO_CALLS_H
#define MIG_PROTO_CALLS_H

#include "layout.h"
#include "object.h"
#include "payload.h"
#include "nvidia/result.h"

enum call_flag {
	/* Needs no reply if the guest can tell that its arguments are good. */
	ASYNC = BIT(0),
	/* Can take long, so the worker goes on with other commands meanwhile. */
	BLOCKS = BIT(1),
	/* Returns the failure of an earlier command that had no reply. */
	REPORTS = BIT(2),
	/* Has nothing to do with the current context. */
	GLOBAL = BIT(3),
	/* Changes which launch configurations are good. */
	TUNES = BIT(4),
};

enum arg_role {
	ARG_NONE,
	ARG_IN,
	/* A scalar result. These and new handles fill the reply's @out in order. */
	ARG_OUT,
	/* A string, which is the payload. */
	ARG_TEXT,
	/* A handle that the call uses, returns or destroys. */
	ARG_USE,
	ARG_NEW,
	ARG_END,
};

struct arg_info {
	uint8_t role;
	/* An ARG_OUT's size, or a handle's enum object_kind. */
	uint8_t detail;
};

struct call_info {
	const char *name;
	uint8_t flags;
	uint8_t nr_args;
	struct arg_info args[PROTO_MAX_ARGS];
};

enum call_number {
#define CALL(number, name, ...) CALL_##name = (number),
#include "calls.def"
#undef CALL
	NR_CALLS
};

/* Unassigned numbers have no name. */
extern const struct call_info call_table[NR_CALLS];

/* The index of the first argument that uses a handle of @kind, or -1. */
int call_find_arg(const struct call_info *info, enum object_kind kind);
/* Whether a copy or fill is one that returns only when it is done. False for other calls. */
bool call_is_finished_copy(enum call_number number, const uint64_t *args);

/* An argument is a tuple: (C type, role, detail). */
#define IN(type)	(type, ARG_IN, 0)
#define OUT(type)	(__typeof__(type) *, ARG_OUT, sizeof(type))
#define TEXT		(const char *, ARG_TEXT, 0)
#define USE(kind)	(HANDLE_##kind, ARG_USE, OBJECT_##kind)
#define NEW(kind)	(HANDLE_##kind *, ARG_NEW, OBJECT_##kind)
#define END(kind)	(HANDLE_##kind, ARG_END, OBJECT_##kind)

#define ARG_TYPE(type, role, detail)	type
#define ARG_INFO(type, role, detail)	{ role, detail }

#define HANDLE_CONTEXT	CUcontext
#define HANDLE_STREAM	CUstream
#define HANDLE_EVENT	CUevent
#define HANDLE_MODULE	CUmodule
#define HANDLE_FUNCTION	CUfunction
#define HANDLE_LIBRARY	CUlibrary
#define HANDLE_KERNEL	CUkernel
#define HANDLE_CODE	CUfunction
#define HANDLE_LINK	CUlinkState
#define HANDLE_GRAPH	CUgraph
#define HANDLE_NODE	CUgraphNode
#define HANDLE_EXEC	CUgraphExec

/* EACH_ARG(f, a, b) is f(0, a), f(1, b). */
#define EACH_ARG(f, ...)	EACH_ARG_OF(COUNT_ARGS(__VA_ARGS__), f, ##__VA_ARGS__)
#define COUNT_ARGS(...)		EIGHTH(none, ##__VA_ARGS__, 6, 5, 4, 3, 2, 1, 0)
#define EIGHTH(a, b, c, d, e, f, g, n, ...)	n
#define EACH_ARG_OF(n, ...)	EACH_ARG_PASTE(n, __VA_ARGS__)
#define EACH_ARG_PASTE(n, ...)	EACH_ARG_##n(__VA_ARGS__)
#define EACH_ARG_0(f, ...)
#define EACH_ARG_1(f, a)		f(0, a)
#define EACH_ARG_2(f, a, b)		EACH_ARG_1(f, a), f(1, b)
#define EACH_ARG_3(f, a, b, c)		EACH_ARG_2(f, a, b), f(2, c)
#define EACH_ARG_4(f, a, b, c, d)	EACH_ARG_3(f, a, b, c), f(3, d)
#define EACH_ARG_5(f, a, b, c, d, e)	EACH_ARG_4(f, a, b, c, d), f(4, e)
#define EACH_ARG_6(f, a, b, c, d, e, g)	EACH_ARG_5(f, a, b, c, d, e), f(5, g)

#endif
