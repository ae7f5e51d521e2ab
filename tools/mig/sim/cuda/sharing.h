/* SPDX-License-Identifier: MIT */
/* What simulated processes share is in files in memory, which they pass through /dev/shm. */
#pragma once

#include "cuda_api.h"
#include "lib/offer.h"

#define BY_DESCRIPTOR CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR

/* These return a descriptor, or -1. */
int shared_file(size_t size);
/* Moves mapped bytes into a new file, and leaves them at @data. Nothing may be writing to them. */
int shared_file_of(void *data, size_t size);
/* 0 unless @fd is of such a file. */
size_t shared_file_size(int fd);
/* Gives the program a descriptor of its own. */
CUresult shared_give_copy(int *copy, int fd);

/* Takes @fd. A handle is the offer's ticket. */
CUresult shared_offer(struct offer **offer, uint64_t type, uint64_t number, int fd);
/* Drops the lock while it waits. With @foreign, this process's own offers are refused. */
CUresult shared_fetch(const void *ticket, uint64_t type, bool foreign, uint64_t *number, int *fd);
