/* SPDX-License-Identifier: MIT */
/*
 * A stand-in for NVIDIA's kernel driver and its A100s, as a preloaded library. It is test code.
 * It follows NVIDIA's open kernel modules, whose headers give it its structures.
 */
#pragma once

#include <pthread.h>
#include <sys/queue.h>
#include <sys/types.h>

#include "lib/util.h"

#undef BIT
#include <nvmisc.h>
#include <nvos.h>
#include <nvstatus.h>

/* The field of @word that one of NVIDIA's high:low ranges names. */
#define FIELD(word, range)	(((word) >> DRF_SHIFT(range)) & DRF_MASK(range))

/* Guards all that belongs to this process. The engine holds it while it works. */
extern pthread_mutex_t standin_lock;

/* One line on stderr, if MIG_STANDIN_LOG is set. */
__printf(1, 2) void trace(const char *fmt, ...);
/* One line on stderr, always: the library has asked for what the stand-in cannot do. */
__printf(1, 2) void shortfall(const char *fmt, ...);
