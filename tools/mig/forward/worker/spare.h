/* SPDX-License-Identifier: MIT */
/* A worker that starts before it has a channel. migd hands it one, once. */
#pragma once

#include <stdbool.h>

void spare_begin(int socket);
/* For the main thread: waits for the channel and installs it, or exits. */
void spare_receive(void);

/* These are for the thread that starts the driver. A worker that is no spare has its channel. */
bool spare_has_channel(void);
/* A spare that is not @usable exits, unless it has been handed a channel already. */
void spare_wait(bool usable);
