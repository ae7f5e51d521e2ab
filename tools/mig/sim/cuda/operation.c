// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>

#include "object.h"
#include "operation.h"

struct operation *operation_new(enum operation_kind kind, size_t size)
{
	struct operation *op = malloc(sizeof(*op) + size);

	if (op)
		*op = (struct operation){ .kind = kind, .size = size };
	return op;
}

struct operation *operation_clone(const struct operation *op)
{
	struct operation *clone = malloc(sizeof(*op) + op->size);

	if (!clone)
		return NULL;
	object_get(op->held[0]);
	object_get(op->held[1]);
	return memcpy(clone, op, sizeof(*op) + op->size);
}

void operation_free(struct operation *op)
{
	if (!op)
		return;
	object_put(op->held[0]);
	object_put(op->held[1]);
	free(op);
}
