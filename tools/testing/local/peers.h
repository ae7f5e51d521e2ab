/* SPDX-License-Identifier: GPL-2.0 */
/* The sockets on which guests and workers ask for extents, in place of the modules' ioctls. */
#pragma once

#include "table.h"

/* Returns a descriptor that is readable when peers_serve() has something to do. */
int peers_start(uint32_t nr_extents);
/* Takes @socket, and sends the extents' memfd on it. */
void peers_add(int socket, uint64_t channel, enum end end);
void peers_serve(void);
