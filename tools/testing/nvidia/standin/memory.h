/* SPDX-License-Identifier: MIT */
/* Memory, and the GPU's view of it, which the UVM node's ioctls arrange. */
#pragma once

#include "standin.h"

struct memory {
	char *bytes;
	uint64_t size;
	unsigned int references;
	bool video;
	/* The process's own pages, which the driver would have pinned. */
	bool borrowed;
	/* Once other processes may map it: its file, and a descriptor that locks that. */
	char *path;
	int lock;
};

struct memory *memory_new(uint64_t size, bool video);
struct memory *memory_borrow(void *bytes, uint64_t size);
struct memory *memory_get(struct memory *memory);
void memory_put(struct memory *memory);
/* Lets other processes map an object's memory, for as long as this one has it. */
NV_STATUS memory_share(NvHandle client, NvHandle handle);
/* What another process has shared, or NULL. */
struct memory *memory_of_other(NvHandle client, NvHandle handle);
/* By this process. Unlike the GPU's, the stand-in's instances do not count other processes. */
uint64_t memory_video_used(void);
/* Maps part of it at @address. Returns that, or MAP_FAILED. */
void *memory_show(struct memory *memory, uint64_t offset, void *address, size_t size);

/* Returns 0 or -errno. */
int uvm_ioctl(unsigned long request, void *arg);
/* The GPU sees what the process maps from the UVM node at the same address. */
void uvm_map_managed(void *address, size_t size);
/* What the GPU has at @address, or NULL. Lowers @size to the bytes that follow it there. */
void *gpu_memory(uint64_t address, uint64_t *size);
