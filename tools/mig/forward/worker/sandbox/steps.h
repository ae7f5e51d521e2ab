/* SPDX-License-Identifier: MIT */
/* The parts of sandbox_enter(). Each returns 0, or -1 after one line on stderr. */
#pragma once

#include <errno.h>
#include <string.h>

#include "lib/util.h"
#include "sandbox.h"

int sandbox_change_root(const struct sandbox *sandbox);
int sandbox_load_filter(bool log_only);

static inline int sandbox_error(const char *verb, const char *object)
{
	say("sandbox: cannot %s %s: %s", verb, object, strerror(errno));
	return -1;
}
