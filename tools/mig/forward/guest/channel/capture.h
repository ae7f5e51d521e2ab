/* SPDX-License-Identifier: MIT */
/*
 * Which streams and events take part in a capture. A capture has rules of its own, which only the
 * driver knows, so this decides which calls have to wait for its word. All need the mirrors' lock.
 */
#pragma once

#include "message.h"
#include "mirror.h"

/* A stream or an event. */
struct participant {
	struct object object;
	/* The id of the capture that it last took part in. */
	uint64_t capture;
	/* What cuStreamGetCaptureInfo last gave the program. */
	void *dependencies;
	/* An event that a graph has a node for. */
	bool has_node;
};

/* Its first stream owns it. It uses the host functions that it has taken in. */
struct capture {
	struct object object;
	CUstreamCaptureMode mode;
	/* Tells the thread that began it from the others. */
	const void *thread;
	/* The program made the graph, and has it whatever happens to the capture. */
	bool into_graph;

	TAILQ_ENTRY(capture) link;
};

TAILQ_HEAD(captures, capture);
/* In the order of their ids. One that has ended is hidden, and may still be here. */
extern struct captures captures;
#define for_each_capture(each) \
	for (struct capture *each = captures.tqh_first; each; each = each->link.tqe_next)

/* These two need no lock. */
extern atomic_uint nr_captures;
/* A call has failed, which may have spoilt any capture. */
void captures_doubt(void);

CUresult capture_begin(uint64_t stream, CUstreamCaptureMode mode, const void *thread);
/* NULL unless a stream or event is in a capture that has not ended. */
struct object *capture_of(uint64_t id);
/* Makes a stream or event take part in @capture, or with NULL in none. */
void capture_join(uint64_t id, struct object *capture);
bool captures_allow_no_reply(const struct request *request);
/* Only the worker can put such an event's calls in order with the launches of graphs. */
void event_note_graph(uint64_t id);
bool event_has_node(uint64_t id);
