/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdint.h>

/* The name of a VFIO device that @pid has open and that is not mediated, to be freed, or NULL. */
char *passed_through_device(uint32_t pid);
