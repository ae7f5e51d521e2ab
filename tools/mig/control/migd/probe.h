/* SPDX-License-Identifier: MIT */
#pragma once

#include "lib/util.h"

/*
 * Runs in a process of its own. Writes the PCI address of each chosen GPU to @fd,
 * in MIG_MDEV_NAME_SIZE bytes. Fails, after one line on stderr, if there is none.
 */
__noreturn void probe(int fd);
