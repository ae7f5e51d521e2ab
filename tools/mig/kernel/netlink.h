/* SPDX-License-Identifier: MIT */
/* The socket and the attribute decoder beneath kernel.h. */
#pragma once

#include <libmnl/libmnl.h>
#include <stddef.h>

#include "kernel.h"

/* Where an attribute goes in a struct. A table of these ends with {}. */
struct field {
	uint16_t attr;
	enum { FIELD_NUMBER, FIELD_STRING, FIELD_FLAG, FIELD_NEST } kind;
	size_t offset, size;
	void (*nest)(const struct nlattr *attr, void *object);
};

#define FIELD(kind, attr, type, member) \
	{ attr, FIELD_##kind, offsetof(type, member), sizeof(((type *)0)->member), NULL }
#define NEST(attr, fn)	{ attr, FIELD_NEST, 0, 0, fn }

void decode_message(const struct nlmsghdr *msg, const struct field *fields, void *object);
void decode_nest(const struct nlattr *nest, const struct field *fields, void *object);

/* Sets mig_error() and errno, and returns -@error. @message may be NULL. */
int nl_fail(int error, const char *message);
/* Starts a request in @nl's buffer, which holds the largest catalogue. */
struct nlmsghdr *nl_request(struct mig_nl *nl, uint8_t cmd, uint16_t flags);
/* Sends it, and calls @each, if given, for each reply. */
int nl_exchange(struct mig_nl *nl, mig_message_fn *each, void *arg);
