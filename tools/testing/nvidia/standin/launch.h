/* SPDX-License-Identifier: MIT */
#pragma once

#include "standin.h"

#define QMD_SIZE	256

/* Signals the end of the kernel whose descriptor is at @address. Nothing executes it. */
void launch_complete(uint64_t address);
/* The same for a descriptor that has just arrived inline, unless it waits for a signal. */
void launch_load(uint64_t address);
/* Tells it that a kernel for which it waits has ended. */
void launch_unblock(uint64_t address);
