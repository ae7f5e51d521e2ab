/* SPDX-License-Identifier: MIT */
/*
 * What the workers of one lease share. The driver's handles stay among the workers, and the guest
 * gets a ticket in their place. See Documentation/security.rst.
 */
#pragma once

#include "forward/worker/core/handle.h"
#include "lib/offer.h"

#define BY_DESCRIPTOR CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR

/* @directory is the lease's own. Without this call, nothing can be shared. */
void sharing_start(const char *directory);
/* CUDA_ERROR_NOT_SUPPORTED unless it has started. */
CUresult sharing_status(void);

/*
 * Gives the ticket of @handle, which is offered with @goods and @fd unless it has been already.
 * The offer ends just before the driver's object does. Takes @fd, which may be -1.
 */
CUresult sharing_offer(struct handle *handle, struct goods *goods, int fd, void *ticket);
/* Asks the worker that made the offer, for a handle of @kind. Gives the role up. */
CUresult sharing_fetch(const void *ticket, uint16_t kind, struct goods *goods, int *fd);
/* The driver reuses its numbers, so what it has opened is good only if this then succeeds. */
CUresult sharing_confirm(const void *ticket, uint16_t kind);
