/* SPDX-License-Identifier: MIT */
/* The state descriptor, as <linux/mig_channel.h> describes it. Its end is the worker's. */
#pragma once

#include <linux/mig_channel.h>
#include <stdbool.h>
#include <stddef.h>

extern int link_fd;

/* Waits for one, and returns its type. What follows belongs to it. */
unsigned int link_next_order(void);
/* Whether another has come. Not for use while data is still to be received. */
bool link_has_order(void);
void link_send(unsigned int type, const void *bytes, size_t size);
/* Into room for MIG_STATE_MAX_DATA bytes. Gives 0 after the last piece, or if an order comes. */
size_t link_receive(void *bytes);
