/* SPDX-License-Identifier: MIT */
/* A message on a Unix socket, with a descriptor or with -1 for none. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Never waits. */
void send_with_fd(int socket, void *bytes, size_t size, int fd);
/* Fails, and gives no descriptor, unless the message has exactly @size bytes. */
bool receive_with_fd(int socket, void *bytes, size_t size, int *fd);
