/* SPDX-License-Identifier: MIT */
#pragma once

#include "cuda_calls.h"

/* In these two, one end of @copy is guest memory. A fence's cookie is @copy's address. */
CUresult copy_staged(const struct proto_copy *copy, CUstream stream);
/* Uses a fence that is open, and lifts it. */
CUresult copy_fenced(const struct proto_copy *copy);
/* Both ends are pointers. */
void copy_in_guest(const struct proto_copy *copy);
