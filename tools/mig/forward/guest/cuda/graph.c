// SPDX-License-Identifier: MIT
/* Graphs. A node runs in its graph's context, whichever the program names. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "code.h"
#include "copy.h"
#include "hooks.h"

struct kernel_node {
	CUfunction code;
	struct proto_launch wire;
	struct params packed;
};

/* params_clear() is due afterwards. */
static CUresult encode_kernel(struct kernel_node *node, const void *params, bool v2)
{
	const CUDA_KERNEL_NODE_PARAMS_v1 *p = params;

	node->packed.bytes = NULL;
	if (!p)
		return CUDA_ERROR_INVALID_VALUE;
	/* The newer form adds a kernel, for when there is no function. */
	node->code = p->func || !v2 ? p->func : (void *)((CUDA_KERNEL_NODE_PARAMS *)params)->kern;
	node->wire = (struct proto_launch){
		{ p->gridDimX, p->gridDimY, p->gridDimZ },
		{ p->blockDimX, p->blockDimY, p->blockDimZ },
		p->sharedMemBytes,
	};
	return code_pack(id_of(node->code), &node->packed, p->kernelParams, p->extra, NULL, NULL);
}

CUresult add_kernel_node(CUgraphNode *node, CUgraph graph, const CUgraphNode *deps, size_t nr_deps,
			 const void *params, bool v2)
{
	struct kernel_node k;
	CUresult ret = encode_kernel(&k, params, v2) ?:
		       FORWARD(add_kernel_node, node, graph, deps, nr_deps, k.code, &k.wire, NULL,
			       k.packed.bytes, k.packed.size);

	params_clear(&k.packed);
	return ret;
}

CUresult set_kernel_node(CUgraphExec exec, CUgraphNode node, const void *params, bool v2)
{
	struct kernel_node k;
	CUresult ret = encode_kernel(&k, params, v2) ?:
		       FORWARD(set_kernel_node, exec, node, k.code, &k.wire, NULL, k.packed.bytes,
			       k.packed.size);

	params_clear(&k.packed);
	return ret;
}

CUresult add_copy_node(CUgraphNode *node, CUgraph graph, const CUgraphNode *deps, size_t nr_deps,
		       const CUDA_MEMCPY3D *params, CUcontext context)
{
	struct proto_copy wire;

	return copy_encode(params, &wire) ?:
	       FORWARD(add_copy_node, node, graph, deps, nr_deps, &wire);
}

CUresult set_copy_node(CUgraphExec exec, CUgraphNode node, const CUDA_MEMCPY3D *params,
		       CUcontext context)
{
	struct proto_copy wire;

	return copy_encode(params, &wire) ?: FORWARD(set_copy_node, exec, node, &wire);
}

CUresult add_fill_node(CUgraphNode *node, CUgraph graph, const CUgraphNode *deps, size_t nr_deps,
		       const CUDA_MEMSET_NODE_PARAMS *p, CUcontext context)
{
	struct proto_fill wire;

	if (!p)
		return CUDA_ERROR_INVALID_VALUE;
	wire = (struct proto_fill){
		{ 0, p->dst, p->pitch }, p->width, p->height, p->elementSize, p->value,
	};
	return fill_encode(&wire) ?: FORWARD(add_fill_node, node, graph, deps, nr_deps, &wire);
}

CUresult graph_nodes(CUgraph graph, CUgraphNode *nodes, size_t *count)
{
	struct request request = { CALL(graph_nodes, graph), .want_data = true };
	CUresult ret = count ? request_run(&request) : CUDA_ERROR_INVALID_VALUE;
	size_t found = request.reply.data_size / sizeof(CUgraphNode);

	if (!ret && nodes) {
		found = MIN(found, *count);
		memset(nodes, 0, *count * sizeof(CUgraphNode));
		memcpy(nodes, request.data, found * sizeof(CUgraphNode));
	}
	if (!ret)
		*count = found;
	free(request.data);
	return ret;
}

/* The executable graph has the graph's host functions. */
CUresult graph_instantiate(CUgraphExec *exec, CUgraph graph, unsigned long long flags)
{
	CUresult ret = FORWARD(cuGraphInstantiateWithFlags, exec, graph, flags);

	guard_mirrors();
	struct object *to = ret ? NULL : object_find(id_of(*exec), KIND_EXEC);
	struct object *from = object_find(id_of(graph), KIND_GRAPH);

	return !to || !from || object_use_all(to, from) ? ret : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult graph_instantiate_with_log(CUgraphExec *exec, CUgraph graph, CUgraphNode *error_node,
				    char *log, size_t log_size)
{
	GIVE(error_node, NULL);
	if (log && log_size)
		*log = '\0';
	return graph_instantiate(exec, graph, 0);
}
