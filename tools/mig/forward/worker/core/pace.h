/* SPDX-License-Identifier: MIT */
/* What the dispatcher does when it has no command: it spins, then dozes, then sleeps. */
#pragma once

#include "forward/wire/layout.h"

#define NAP_US 50

/* A command or a job has been served. @replied is false for a job. */
void pace_note(bool replied);
/* Looks at the work in flight. Returns true if @is_wanted() before it is time to rest. */
bool pace_spin(bool (*is_wanted)(void));
/* How deeply to rest after that. @look_in_ns is when a sleeper should look again, or 0. */
enum proto_sleep pace_rest(uint64_t *look_in_ns);
