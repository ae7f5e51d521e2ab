// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <stdlib.h>

#include "dot.h"
#include "lib/util.h"

#define TYPE(name)	CU_GRAPH_NODE_TYPE_##name
#define FLAG(name)	CU_GRAPH_DEBUG_DOT_FLAGS_##name

/* Each type's name, and the flag that asks for its parameters. */
static const struct {
	const char *name;
	unsigned int flag;
} types[] = {
	[TYPE(KERNEL)] = { "KERNEL", FLAG(KERNEL_NODE_PARAMS) },
	[TYPE(MEMCPY)] = { "MEMCPY", FLAG(MEMCPY_NODE_PARAMS) },
	[TYPE(MEMSET)] = { "MEMSET", FLAG(MEMSET_NODE_PARAMS) },
	[TYPE(HOST)] = { "HOST", FLAG(HOST_NODE_PARAMS) },
	[TYPE(GRAPH)] = { "GRAPH", 0 },
	[TYPE(EMPTY)] = { "EMPTY", 0 },
	[TYPE(WAIT_EVENT)] = { "EVENT_WAIT", FLAG(EVENT_NODE_PARAMS) },
	[TYPE(EVENT_RECORD)] = { "EVENT_RECORD", FLAG(EVENT_NODE_PARAMS) },
	[TYPE(EXT_SEMAS_SIGNAL)] = { "SEMAPHORE_SIGNAL", 0 },
	[TYPE(EXT_SEMAS_WAIT)] = { "SEMAPHORE_WAIT", 0 },
	[TYPE(MEM_ALLOC)] = { "MEM_ALLOC", FLAG(MEM_ALLOC_NODE_PARAMS) },
	[TYPE(MEM_FREE)] = { "MEM_FREE", FLAG(MEM_FREE_NODE_PARAMS) },
	[TYPE(BATCH_MEM_OP)] = { "BATCH_MEM_OP", FLAG(BATCH_MEM_OP_NODE_PARAMS) },
	[TYPE(CONDITIONAL)] = { "CONDITIONAL", FLAG(CONDITIONAL_NODE_PARAMS) },
};

static void print_params(FILE *file, const CUgraphNodeParams *p)
{
	static const char *const conditions[] = { "IF", "WHILE", "SWITCH" };
	const CUDA_MEMCPY3D *copy = &p->memcpy.copyParams;

	switch (p->type) {
	case TYPE(KERNEL):
		fprintf(file, "\\n<<<(%u, %u, %u), (%u, %u, %u), %u>>>", p->kernel.gridDimX,
			p->kernel.gridDimY, p->kernel.gridDimZ, p->kernel.blockDimX,
			p->kernel.blockDimY, p->kernel.blockDimZ, p->kernel.sharedMemBytes);
		break;
	case TYPE(MEMCPY):
		fprintf(file, "\\n%zu x %zu x %zu bytes", copy->WidthInBytes, copy->Height,
			copy->Depth);
		break;
	case TYPE(MEMSET):
		fprintf(file, "\\n%zu x %zu elements of %u bytes at %#llx become %#x",
			p->memset.width, p->memset.height, p->memset.elementSize, p->memset.dst,
			p->memset.value);
		break;
	case TYPE(HOST):
		fprintf(file, "\\n%p(%p)", p->host.fn, p->host.userData);
		break;
	case TYPE(WAIT_EVENT):
	case TYPE(EVENT_RECORD):
		fprintf(file, "\\nevent %p", p->eventWait.event);
		break;
	case TYPE(MEM_ALLOC):
		fprintf(file, "\\n%zu bytes at %#llx", p->alloc.bytesize, p->alloc.dptr);
		break;
	case TYPE(MEM_FREE):
		fprintf(file, "\\nat %#llx", p->free.dptr);
		break;
	case TYPE(BATCH_MEM_OP):
		fprintf(file, "\\n%u operations", p->memOp.count);
		break;
	case TYPE(CONDITIONAL):
		fprintf(file, "\\n%s %#llx", conditions[p->conditional.type],
			(unsigned long long)p->conditional.handle);
		break;
	default:
		break;
	}
}

static CUresult print_graph(const struct public_calls *api, FILE *file, CUgraph graph,
			    unsigned int flags);

/* The parameters of a node that a library has captured cannot be read, so it has only its type. */
static CUresult print_node(const struct public_calls *api, FILE *file, CUgraphNode node,
			   size_t number, unsigned int flags)
{
	const char *name = NULL;
	CUgraphNodeParams p;
	CUgraphNodeType type;
	CUresult ret = api->cuGraphNodeGetType(node, &type);
	bool known = !ret && !api->cuGraphNodeGetParams(node, &p);

	if (ret || type >= ARRAY_SIZE(types))
		return ret ?: CUDA_ERROR_NOT_SUPPORTED;
	if (known && type == TYPE(KERNEL) && p.kernel.func)
		ret = api->cuFuncGetName(&name, p.kernel.func);
	else if (known && type == TYPE(KERNEL))
		ret = api->cuKernelGetName(&name, p.kernel.kern);
	fprintf(file, "\"%p\" [label=\"%zu: %s%s%s", node, number, types[type].name,
		name ? " " : "", name ?: "");
	if (flags & (FLAG(VERBOSE) | FLAG(HANDLES)))
		fprintf(file, "\\nnode %p", node);
	if (known && flags & (FLAG(VERBOSE) | types[type].flag))
		print_params(file, &p);
	fputs("\"];\n", file);

	if (known && type == TYPE(GRAPH))
		return print_graph(api, file, p.graph.graph, flags);
	for (size_t i = 0; known && type == TYPE(CONDITIONAL) && i < p.conditional.size; i++)
		ret = ret ?: print_graph(api, file, p.conditional.phGraph_out[i], flags);
	return ret;
}

static CUresult print_graph(const struct public_calls *api, FILE *file, CUgraph graph,
			    unsigned int flags)
{
	size_t nr_nodes = 0, nr_edges = 0;
	CUresult ret = api->cuGraphGetNodes(graph, NULL, &nr_nodes) ?:
		       api->cuGraphGetEdges_v2(graph, NULL, NULL, NULL, &nr_edges);
	CUgraphNode *nodes = calloc(nr_nodes + 2 * nr_edges + 1, sizeof(CUgraphNode));
	CUgraphEdgeData *edges = calloc(nr_edges + 1, sizeof(*edges));
	CUgraphNode *from = nodes ? nodes + nr_nodes : NULL, *to = nodes ? from + nr_edges : NULL;

	if (!nodes || !edges)
		ret = CUDA_ERROR_OUT_OF_MEMORY;
	if (!ret && nr_nodes)
		ret = api->cuGraphGetNodes(graph, nodes, &nr_nodes);
	if (!ret && nr_edges)
		ret = api->cuGraphGetEdges_v2(graph, from, to, edges, &nr_edges);
	fprintf(file, "subgraph \"cluster_%p\" {\nlabel=\"graph %p\";\n", graph, graph);
	for (size_t i = 0; !ret && i < nr_nodes; i++)
		ret = print_node(api, file, nodes[i], i, flags);
	for (size_t i = 0; !ret && i < nr_edges; i++)
		fprintf(file, "\"%p\" -> \"%p\";\n", from[i], to[i]);
	fputs("}\n", file);
	free(nodes);
	free(edges);
	return ret;
}

CUresult dot_print(const struct public_calls *api, CUgraph graph, const char *path,
		   unsigned int flags)
{
	size_t count = 0;
	CUresult ret = path ? api->cuGraphGetNodes(graph, NULL, &count) : CUDA_ERROR_INVALID_VALUE;
	FILE *file = ret ? NULL : fopen(path, "we");
	bool failed;

	if (!file)
		return ret ?: CUDA_ERROR_OPERATING_SYSTEM;
	fputs("digraph dot {\nnode [shape=box];\n", file);
	ret = print_graph(api, file, graph, flags);
	fputs("}\n", file);
	failed = ferror(file);
	return fclose(file) || failed ? CUDA_ERROR_OPERATING_SYSTEM : ret;
}
