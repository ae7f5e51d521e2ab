/* SPDX-License-Identifier: GPL-2.0 */
/* What the generated functions of an echo library call, in this order. */
#pragma once

#include <stddef.h>

void echo_begin(const char *function);
void echo_argument(const char *name, const void *bytes, size_t size);
void echo_result(const char *name, void *bytes, size_t size);
/* Returns the function's status. */
int echo_end(const char *function);
