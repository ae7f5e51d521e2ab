/* SPDX-License-Identifier: MIT */
/* The driver's messages, and the program's callbacks. PyTorch puts them into its exceptions. */
#pragma once

#include "cuda_api.h"

CUresult logs_register(CUlogsCallback function, void *data, CUlogsCallbackHandle *handle);
CUresult logs_unregister(CUlogsCallbackHandle handle);
/* Tells each callback why a call is failing. */
__attribute__((__format__(__printf__, 1, 2))) void logs_tell(const char *fmt, ...);
/* Only keeps a line for the dumps. */
__attribute__((__format__(__printf__, 1, 2))) void logs_keep(const char *fmt, ...);

CUresult logs_current(CUlogIterator *next, unsigned int flags);
/* They start at @next, and advance it. Without it they start at the oldest line. */
CUresult logs_to_memory(CUlogIterator *next, char *buffer, size_t *size, unsigned int flags);
CUresult logs_to_file(CUlogIterator *next, const char *path, unsigned int flags);
