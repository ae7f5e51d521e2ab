/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdatomic.h>

#include "cuda_api.h"

/* Host functions and copies that may yet touch guest memory, in some stream's order. */
extern atomic_uint pending_host_work;

/* The callback is kept until the caller says otherwise, by when a graph should be using it. */
CUresult callback_for_node(uint64_t *cookie, CUhostFn function, void *data);
CUresult callback_describe(uint64_t cookie, CUhostFn *function, void **data);
