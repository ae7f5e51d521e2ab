// SPDX-License-Identifier: MIT
#include <string.h>
#include <sys/param.h>

#include "proof.h"

#define NR_SETS	4096
#define NR_WAYS	4

/* Hashes of the shapes that have succeeded. A false match would only delay an error. */
static _Atomic uint64_t proven[NR_SETS][NR_WAYS];

static uint64_t mix(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15;
	return hash ^ hash >> 32;
}

/* No kernel asks for more than 16 bytes, or for sizes that are multiples of more than 16. */
static uint64_t alignment(uint64_t word)
{
	return word ? __builtin_ctzll(word | 16) : 64;
}

/* Sizes that agree in these are as good as each other, so a growing one seldom waits. */
static uint64_t size_class(uint64_t word)
{
	return (word > 1 ? __builtin_clzll(word - 1) : 64) << 8 | alignment(word);
}

static uint64_t mix_block(uint64_t hash, const struct arg_info *arg, const void *args)
{
	const char *block = *arg_pointer(arg, args);
	size_t size;

	if (!block || !block_size(arg, args, &size))
		return hash;
	for (size_t at = 0; at < size; at += sizeof(hash)) {
		uint64_t word = 0;

		memcpy(&word, block + at, MIN(size - at, sizeof(word)));
		/* A block with references is all device pointers. */
		hash = mix(hash, arg->nr_references ? alignment(word) : word);
	}
	return hash;
}

/* A bit for each earlier argument that has the same device pointer. */
static uint32_t aliases(const struct request *request, const struct arg_info *arg)
{
	void *pointer = *arg_pointer(arg, request->args);
	uint32_t found = 0;

	for (const struct arg_info *other = request->call->args; pointer && other < arg; other++) {
		if (other->role == ROLE_DEVICE && *arg_pointer(other, request->args) == pointer)
			found |= BIT(other - request->call->args);
	}
	return found;
}

/* 0 if it is to wait every time. */
static uint64_t shape_of(struct request *request, uint64_t plan)
{
	uint64_t hash = mix(request->call->number, plan), sizes = 0, word;
	bool empty = false, sized = false, in_place = false;
	const void *args = request->args;

	for_each_arg(arg, request->call) {
		enum arg_role role = arg_role(arg, args);

		if (role == ROLE_USE && arg->kind != KIND_STREAM) {
			hash = mix(hash, zone_of_id((uintptr_t)*arg_pointer(arg, args)));
		} else if (role == ROLE_SCALAR) {
			word = value_load(arg, arg_pointer(arg, args));
			sized |= arg->flags & ARG_SIZE;
			sizes = mix(sizes, word);
			hash = mix(hash, arg->flags & ARG_SIZE ? size_class(word) : word);
		} else if (role == ROLE_DEVICE) {
			word = aliases(request, arg);
			in_place |= word;
			empty |= !(arg->flags & ARG_CARRIED) && !arg->amount(args);
			hash = mix(hash, word << 8 | alignment((uintptr_t)*arg_pointer(arg, args)));
		} else if (role == ROLE_IN && !arg->on_device) {
			hash = mix_block(hash, arg, args);
		} else if (role == ROLE_OUT) {
			request->drains = true;
		}
	}
	/* Sizes that contradict each other leave a matrix no span, and their classes hide that. */
	if ((sized && empty) || request->drains)
		return 0;
	/* To work in place, a routine may need two sizes to be equal. */
	return mix(hash, in_place ? sizes : 0) ?: 1;
}

static bool is_proven(uint64_t shape)
{
	for (int i = 0; shape && i < NR_WAYS; i++) {
		if (proven[shape % NR_SETS][i] == shape)
			return true;
	}
	return false;
}

static void note_proven(uint64_t shape)
{
	_Atomic uint64_t *set = proven[shape % NR_SETS];

	for (int i = 0; shape && i < NR_WAYS; i++)
		shape = atomic_exchange(&set[i], shape);
}

uint32_t run_work(struct request *request, uint64_t plan)
{
	uint64_t shape = shape_of(request, plan);
	bool known = is_proven(shape);
	uint32_t status;

	request->wait = !known;
	status = run_in_context(request);
	if (!status && !known)
		note_proven(shape);
	return status;
}
