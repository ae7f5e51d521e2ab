/* SPDX-License-Identifier: MIT */
/* The libraries' handles never leave the worker. The guest knows each by an id or an address. */
#pragma once

#include "driver.h"
#include "forward/wire/object.h"
#include "library.h"

struct handle {
	struct object object;
	void *real;
	/* Not NULL once the lease's other workers may open it. */
	struct offer *offer;
	/* NULL unless the worker is movable. */
	struct history *history;
};

/* A queue or an event whose work may not be done. It belongs to progress.c. */
struct watch {
	/* How often it has been given work. */
	uint64_t notes;
	/* The window says that it is pending. */
	bool shown;
};

/* An event or an executable graph: a job that names it waits for older ones that change it. */
struct ordered {
	struct handle handle;
	/* These count the jobs that change it. */
	uint64_t submitted, finished;
	/* The id of the last such job's stream, or for a default stream, of its context. */
	uint64_t changed_on;
	/* An event that is in a node, or a graph that has such a node. */
	bool has_node;

	/* The rest belongs to progress.c. An event that is watched is in its @watcher's list. */
	struct watch watch;
	struct queue *watcher;
	/* A graph or another process records it, which no command shows. */
	bool in_graph;

	TAILQ_ENTRY(ordered) link;
};

#define to_handle(pointer)	((struct handle *)(pointer))
#define context_of(handle)	to_handle(to_handle(handle)->object.context)
#define parent_of(handle)	to_handle(to_handle(handle)->object.parent)
#define handle_find(id, kind)	((void *)object_find(id, kind))

static inline void *real_of(const struct handle *handle)
{
	return handle ? handle->real : NULL;
}

static inline void context_switch(const struct handle *context)
{
	driver_switch(real_of(context));
}

bool handles_exhausted(void);
struct handle *handle_of_real(uint16_t kind, void *real);
/* Finds the handle that @real has, or creates one. An @id of 0 asks for a new one. */
void *handle_get(uint16_t kind, void *real, uint64_t id, struct handle *context,
		 struct handle *parent);
/* Fails if the range is known already. */
bool handle_add_range(uint16_t kind, uint64_t address, uint64_t size, struct handle *context,
		      struct handle *parent);
/* The module or library at the top of its parents. */
struct handle *handle_root(struct handle *handle);
/* Destroys what has lost its last user, and may give the role up. Returns the first failure. */
CUresult handles_reap(void);
/* Ends the worker unless the allocation behind @succeeded did. */
void must_have_memory(bool succeeded);

/* Which ids have been given out. */
void handles_transfer(struct transfer *transfer);
