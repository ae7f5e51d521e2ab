// SPDX-License-Identifier: MIT
#include <string.h>

#include "answers.h"
#include "mirror.h"
#include "thread.h"

#define NR_SETS	256
#define NR_WAYS	4

/* The mirrors' lock guards these. Each set has its newest answer first. */
static struct answer {
	struct question question;
	uint64_t out[ARRAY_SIZE(((struct proto_reply *)0)->out)];
} answers[NR_SETS][NR_WAYS];
static _Atomic uint64_t epoch;

CUresult answers_forget(CUresult result)
{
	epoch++;
	return result;
}

static struct answer *set_of(const struct question *question)
{
	uint64_t hash = question->call;

	for (size_t i = 0; i < PROTO_MAX_ARGS; i++)
		hash = (hash ^ question->words[i]) * 0x9e3779b97f4a7c15;
	return answers[(hash >> 48) % NR_SETS];
}

static bool handles_live(const struct call_info *call, const struct message *message)
{
	for_each_arg(arg, call) {
		if (arg->role == ROLE_USE && !object_find(message->words[arg->word], ANY_KIND))
			return false;
	}
	return true;
}

bool answer_find(struct question *question, struct request *request, const struct message *message)
{
	const struct call_info *call = request->call;
	struct answer *set;

	*question = (struct question){ epoch, id_of(current_context), call->number };
	question->call = id_in_zone(question->call, current_device);
	memcpy(question->words, message->words, call->nr_words * sizeof(uint64_t));
	set = set_of(question);

	guard_mirrors();
	for (int i = 0; i < NR_WAYS; i++) {
		if (!memcmp(&set[i].question, question, sizeof(*question))) {
			memcpy(request->reply.out, set[i].out, sizeof(set[i].out));
			return handles_live(call, message);
		}
	}
	return false;
}

void answer_keep(const struct question *question, const struct request *request)
{
	struct answer *set = set_of(question);

	guard_mirrors();
	memmove(set + 1, set, (NR_WAYS - 1) * sizeof(*set));
	set->question = *question;
	memcpy(set->out, request->reply.out, sizeof(set->out));
}
