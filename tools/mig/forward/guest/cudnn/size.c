// SPDX-License-Identifier: MIT
/* Frameworks ask for the same sizes of workspace at every step, so the answers are kept. */
#include <string.h>

#include "lib/guard.h"
#include "size.h"

#define NR_SETS	256
#define NR_WAYS	4

/* The call's number and then its arguments, with room for six tensors. */
struct question {
	size_t length;
	unsigned char bytes[552];
};

/* The lock guards these. Each set has its newest answer first. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct answer {
	struct question question;
	size_t size;
} answers[NR_SETS][NR_WAYS];

static bool append(struct question *question, const void *bytes, size_t size)
{
	if (size > sizeof(question->bytes) - question->length)
		return false;
	memcpy(question->bytes + question->length, bytes, size);
	question->length += size;
	return true;
}

static bool append_arg(struct question *question, const struct arg_info *arg, const void *args)
{
	void **value = arg_pointer(arg, args);
	bool is_present;
	size_t size;

	if (arg->role == ROLE_SCALAR || arg->role == ROLE_USE)
		return arg->kind == KIND_STREAM || append(question, value, arg->size);
	if (arg->role != ROLE_IN)
		return false;
	is_present = *value;
	return append(question, &is_present, sizeof(is_present)) &&
	       (!is_present || (block_size(arg, args, &size) && append(question, *value, size)));
}

/* Returns where the answer goes, or NULL unless the call's last argument is its only result. */
static size_t *read_question(struct question *question, const struct request *request)
{
	const struct arg_info *last = &request->call->args[request->call->nr_args - 1];

	if (last->role != ROLE_OUT || last->size != sizeof(size_t))
		return NULL;
	*question = (struct question){};
	append(question, &request->call->number, sizeof(request->call->number));
	for (const struct arg_info *arg = request->call->args; arg < last; arg++) {
		if (!append_arg(question, arg, request->args))
			return NULL;
	}
	return *arg_pointer(last, request->args);
}

static struct answer *set_of(const struct question *question)
{
	uint64_t hash = 0;

	for (size_t i = 0; i < question->length; i++)
		hash = (hash ^ question->bytes[i]) * 0x9e3779b97f4a7c15;
	return answers[(hash >> 48) % NR_SETS];
}

static bool recall(const struct question *question, size_t *size)
{
	const struct answer *set = set_of(question);

	guard_mutex(&lock);
	for (int i = 0; i < NR_WAYS; i++) {
		if (!memcmp(&set[i].question, question, sizeof(*question))) {
			*size = set[i].size;
			return true;
		}
	}
	return false;
}

static void keep(const struct question *question, size_t size)
{
	struct answer *set = set_of(question);

	guard_mutex(&lock);
	memmove(set + 1, set, (NR_WAYS - 1) * sizeof(*set));
	*set = (struct answer){ *question, size };
}

cudnnStatus_t run_routine(struct request *request)
{
	struct question question;
	size_t *size = read_question(&question, request);
	cudnnStatus_t status;

	if (size && recall(&question, size))
		return CUDNN_STATUS_SUCCESS;
	status = run_work(request, 0);
	if (size && !status)
		keep(&question, *size);
	return status;
}
