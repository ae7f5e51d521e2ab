/* SPDX-License-Identifier: MIT */
/* An open device node. A memfd named after the node takes its place. */
#pragma once

#include "standin.h"

struct memory;

struct node {
	dev_t device;
	/* Of the file that stands in: the descriptor may have been closed and used again. */
	dev_t filesystem;
	ino_t inode;
	/* What the next mmap() maps. */
	struct memory *memory;
	uint64_t offset;
	/* If it reports events it is a socket, and this is the other end. Otherwise 0. */
	int interrupt_fd;
	/* One of its events is the end of an engine's work. */
	bool wants_interrupts;
};

/* NULL if @fd is not one. */
struct node *node_find(int fd);
NV_STATUS node_report_events(int fd);
/* Wakes all who poll for this process's events. */
void nodes_interrupt(void);

/* mmap() as the C library has it. */
void *plain_mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset);
