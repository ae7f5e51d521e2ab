/* SPDX-License-Identifier: MIT */
#pragma once

#include "message.h"

/* For a channel that has just been opened. */
void ring_reset(void);
/* Sends a command. One with a reply keeps its slot until ring_receive(). */
CUresult ring_send(struct request *request, struct message *message);
CUresult ring_receive(struct request *request);
/* The first only spins, for as long as that has lately been worth it. */
bool ring_spin(struct proto_signal *signal, uint32_t value);
CUresult ring_wait(struct proto_signal *signal, uint32_t value);
/* This thread's next wait is known to be long. */
void ring_skip_spin(void);
CUresult ring_post(struct proto_signal *signal, uint32_t value, enum proto_sleep depth);
/* Costs a system call, but no exit from the VM. */
bool ring_has_ended(void);
/* After unplug the window reads as zeros, so ask this before believing what was read. */
CUresult ring_check(void);
