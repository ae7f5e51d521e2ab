/* SPDX-License-Identifier: MIT */
/* The option --pinned-memory, which migd and migctl share. */
#pragma once

#include <stdint.h>

/* Takes a size such as 512M, 4G or 4GiB; a bare number is MiB. Returns MiB, or exits. */
uint32_t pinned_option(const char *text);
