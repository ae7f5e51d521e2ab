/* SPDX-License-Identifier: MIT */
#pragma once

#include "forward/worker/core/handle.h"

#define MAX_CONTEXTS 64

/* Creates the primary context before the guest asks for it. */
void context_warm_up(void);
void context_cool_down(void);
/* NULL if there is none. */
struct handle *context_any(void);
/* Whether the guest has asked that waits in @context spin. */
bool context_spins(const struct handle *context);
/*
 * Has the driver spin as it waits in @context, which is current, or stop doing so. Returns false
 * and changes nothing if the guest has chosen how to wait, or another thread is in the driver. If
 * that keeps it from stopping, waits spin until the next short copy.
 */
bool context_hurry(const struct handle *context, bool hurry);

/* NULL past the last. */
struct handle *context_at(unsigned int index);
bool contexts_are_changing(void);
/* These wait for the work that the driver has, in one context or in all. They spoil no capture. */
CUresult context_await(struct handle *context);
CUresult contexts_await(void);
/* What is known of the primary context whether or not it exists. */
void contexts_transfer(struct transfer *transfer);
