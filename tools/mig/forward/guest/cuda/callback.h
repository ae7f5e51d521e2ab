/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdatomic.h>

#include "cuda_api.h"

/* Host functions and copies that may yet touch guest memory, in some stream's order. */
extern atomic_uint pending_host_work;
