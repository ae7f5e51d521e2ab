/* SPDX-License-Identifier: MIT */
/* How a call is described. The generator writes one description for each from the specification. */
#pragma once

#include "cuda_calls.h"
#include "layout.h"

#define CALL_MAX_ARGS	32
#define NO_PLACE	0xff

/* Documentation/specification.rst says what each of these three enums' values means. */
enum call_mode {
	CALL_ASYNC = BIT(0),
	CALL_BLOCKS = BIT(1),
	CALL_OBSERVES = BIT(2),
	CALL_CONTEXTLESS = BIT(3),
	CALL_CAPTURABLE = BIT(4),
	CALL_DRAINS = BIT(5),
};

enum arg_role {
	/* Never leaves the guest. */
	ROLE_LOCAL,
	ROLE_SCALAR,
	ROLE_DEVICE,
	ROLE_USE,
	ROLE_DESTROY,
	/* These two come back among the reply's results. */
	ROLE_RESULT,
	ROLE_NEW,
	/* Arrays and structs, in the payload and in the reply's data. */
	ROLE_IN,
	ROLE_OUT,
	/* One of these two may end the payload. A ROLE_LENGTH has the size of a ROLE_REST. */
	ROLE_TEXT,
	ROLE_REST,
	ROLE_LENGTH,
};

enum arg_flag {
	ARG_OPTIONAL = BIT(0),
	ARG_CHANGES = BIT(1),
	ARG_CHOSEN = BIT(2),
	ARG_INOUT = BIT(3),
	ARG_BY_VALUE = BIT(4),
	/* The handles in a ROLE_OUT are new. */
	ARG_CREATES = BIT(5),
	/* A ROLE_DEVICE that need not be the guest's if it has no elements. */
	ARG_SPAN = BIT(6),
	/* A ROLE_OUT that is in the payload too, and comes back even if the library refuses. */
	ARG_UPDATED = BIT(7),
	/* In a routine: one that its signature lacks, and a length, a step or a count. */
	ARG_CARRIED = BIT(8),
	ARG_SIZE = BIT(9),
};

enum arg_format { FORMAT_HEX, FORMAT_UNSIGNED, FORMAT_SIGNED, FORMAT_FLOAT, FORMAT_BOOL };

/* A handle within a struct or an array's element. With a @kind of 0, a device pointer. */
struct reference {
	uint16_t offset;
	uint16_t kind;
	bool optional;
};

struct arg_info {
	const char *name;
	uint8_t role, format;
	/* Its place among the command's words, and among the reply's results. */
	uint8_t word, result;
	/* The argument that is a new object's parent, owns an array's handles, or is a length. */
	uint8_t related;
	/* Where it is in the call's argument struct. */
	uint16_t offset;
	uint16_t flags;
	/* Of a handle. */
	uint16_t kind, or_kind;
	uint16_t nr_references;
	/* Of its value or, if it is a pointer, of one element. */
	uint32_t size;
	/* The most elements that an array may have, if not 0. */
	uint32_t max;
	/* How many elements an array or a device pointer has, or a new object's flags. */
	uint64_t (*amount)(const void *args);
	/* Where this holds, an array is in device memory, and is treated as a ROLE_DEVICE. */
	bool (*on_device)(const void *args);
	bool (*is_plain)(const void *element);
	const struct reference *references;
};

struct call_info {
	const char *name;
	/* Such as "libcuda". */
	const char *library;
	/* 0 for a function that the guest serves by other calls. */
	uint16_t number;
	uint16_t args_size;
	/* A bit for each role that an argument has. Most calls can skip most steps. */
	uint16_t roles;
	uint8_t mode, nr_words, nr_args;
	const struct arg_info *args;
};

#define ROLES_THAT_RETURN (BIT(ROLE_RESULT) | BIT(ROLE_NEW) | BIT(ROLE_OUT))

#define for_each_arg(arg, call) \
	for (const struct arg_info *arg = (call)->args; arg < (call)->args + (call)->nr_args; arg++)

static inline unsigned int library_of_call(uint16_t number)
{
	return number >> 12;
}

/* An argument that is a pointer, a handle or a size. */
static inline void **arg_pointer(const struct arg_info *arg, const void *args)
{
	return (void **)((char *)args + arg->offset);
}

static inline enum arg_role arg_role(const struct arg_info *arg, const void *args)
{
	return arg->on_device && arg->on_device(args) ? ROLE_DEVICE : arg->role;
}

/* After one of these, every call in the context fails in the same way. */
static inline bool is_fault(CUresult result)
{
	return result == CUDA_ERROR_ILLEGAL_ADDRESS || result == CUDA_ERROR_LAUNCH_TIMEOUT ||
	       result == CUDA_ERROR_ASSERT || result == CUDA_ERROR_ECC_UNCORRECTABLE ||
	       (result >= CUDA_ERROR_HARDWARE_STACK_ERROR && result <= CUDA_ERROR_LAUNCH_FAILED);
}

/* A value of @arg's size and format as 64 bits, and the reverse. */
uint64_t value_load(const struct arg_info *arg, const void *value);
void value_store(const struct arg_info *arg, void *value, uint64_t word);
/* The bytes of a ROLE_IN or ROLE_OUT, unpadded. Fails if it has too many elements. */
bool block_size(const struct arg_info *arg, const void *args, size_t *size);
/* The bytes at a device pointer, or UINT64_MAX. */
uint64_t device_size(const struct arg_info *arg, const void *args);
/* Whether each element of a ROLE_IN can be forwarded. */
bool block_is_plain(const struct arg_info *arg, const char *block, size_t size);
bool bytes_are_zero(const void *bytes, size_t size);
