/* SPDX-License-Identifier: MIT */
#pragma once

#include "cuda_calls.h"

/* Whether the host lets processes share anything. */
bool ipc_is_offered(void);
/* Returns @ret, a worker's answer to a ticket. Says why, once, if it did not know the ticket. */
CUresult ticket_explain(CUresult ret);
/* A descriptor that a program exports is of a file in memory, which holds a ticket. */
CUresult ticket_check_type(CUmemAllocationHandleType type);
CUresult ticket_to_file(const CUipcMemHandle *ticket, int *fd);
CUresult ticket_from_file(CUipcMemHandle *ticket, void *fd, CUmemAllocationHandleType type);
