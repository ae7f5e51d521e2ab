/* SPDX-License-Identifier: MIT */
#pragma once

#include "forward/worker/core/command.h"

/*
 * A capture, a graph or an executable graph. It uses each module and library whose code it has,
 * and each event and array. For a graph in a node, the outermost graph does.
 */
struct graph {
	struct ordered ordered;
	/* What one launch of it does. */
	uint64_t launches;
	uint64_t copied_bytes;
	/* A capture or a node owns it, and the driver ends it. */
	bool lent;
	/* It is a body of a conditional node. */
	bool is_conditional;
};

/* @code may be NULL. If @node is not 0, @code replaces what was last put into that node. */
void graph_add_work(struct handle *graph, struct handle *code, uint64_t node, uint64_t launches,
		    uint64_t bytes);
/* The first also counts the other's work. */
void graph_add_graph(struct handle *graph, struct handle *other);
void graph_use_all(struct handle *graph, struct handle *other);
void graph_use_event(struct handle *graph, struct handle *event);
/* Gives @graph a context, unless it has one or @context is NULL. */
void graph_adopt(struct handle *graph, struct handle *context);
/* Keeps the arrays that @command holds for as long as @graph lives. They must share a context. */
CUresult graph_use_held(struct handle *graph, const struct command *command);
/* For a stream or a context that is being freed. */
void queue_clear(struct handle *queue);
/* NULL unless @stream, which may be NULL, takes part in a capture. */
struct handle *capture_of(const struct queue *stream);
/* Counts work that was given to a stream, for the lease or for the graph being captured. */
void stream_account(struct queue *stream, struct handle *code, uint64_t launches, uint64_t bytes);
