// SPDX-License-Identifier: MIT
/* Graphs. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "forward/guest/guest.h"

static CUresult list_nodes(struct iovec *part, const CUgraphNode *nodes, size_t count)
{
	if ((count && !nodes) || count > PROTO_MAX_UPLOAD)
		return CUDA_ERROR_INVALID_VALUE;
	*part = (struct iovec){ (void *)nodes, count * sizeof(CUgraphNode) };
	return CUDA_SUCCESS;
}

static CUresult add_node(struct call *call, CUgraphNode *node, CUgraph graph,
			 const CUgraphNode *deps, size_t nr_deps)
{
	call->args[0] = id_of(node);
	call->args[1] = id_of(graph);
	call->args[2] = nr_deps;
	return list_nodes(&call->payload[0], deps, nr_deps) ?: call_run(call);
}

CUresult cuGraphAddEmptyNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *deps,
			     size_t nr_deps)
{
	return API(add_node(&(struct call){ CALL_add_empty_node }, node, graph, deps, nr_deps));
}

/* The newer form of the parameters adds a kernel, for when there is no function. */
static uint64_t code_of(const CUDA_KERNEL_NODE_PARAMS *params)
{
	return params ? id_of(params->func) ?: id_of(params->kern) : 0;
}

/* Makes the last two parts of the payload. launch_clear() is due afterwards. */
static CUresult encode_kernel(struct call *call, struct launch *launch,
			      const CUDA_KERNEL_NODE_PARAMS_v1 *p, uint64_t code)
{
	CUresult ret;

	launch->params = (struct iovec){};
	if (!p)
		return CUDA_ERROR_INVALID_VALUE;
	launch->wire = (struct proto_launch){
		{ p->gridDimX, p->gridDimY, p->gridDimZ },
		{ p->blockDimX, p->blockDimY, p->blockDimZ },
		p->sharedMemBytes,
	};
	ret = launch_pack(launch, code, p->kernelParams, p->extra);
	call->payload[1] = (struct iovec){ &launch->wire, sizeof(launch->wire) };
	call->payload[2] = launch->params;
	return ret;
}

static CUresult add_kernel(CUgraphNode *node, CUgraph graph, const CUgraphNode *deps,
			   size_t nr_deps, const void *params, uint64_t code)
{
	struct call call = { CALL_add_kernel_node, { [3] = code } };
	struct launch launch;
	CUresult ret = encode_kernel(&call, &launch, params, code) ?:
		       add_node(&call, node, graph, deps, nr_deps);

	launch_clear(&launch);
	return ret;
}

CUresult cuGraphAddKernelNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *deps,
			      size_t nr_deps, const CUDA_KERNEL_NODE_PARAMS_v1 *params)
{
	return API(add_kernel(node, graph, deps, nr_deps, params,
			      params ? id_of(params->func) : 0));
}

CUresult cuGraphAddKernelNode_v2(CUgraphNode *node, CUgraph graph, const CUgraphNode *deps,
				 size_t nr_deps, const CUDA_KERNEL_NODE_PARAMS *params)
{
	return API(add_kernel(node, graph, deps, nr_deps, params, code_of(params)));
}

static CUresult set_kernel(CUgraphExec exec, CUgraphNode node, const void *params, uint64_t code)
{
	struct call call = { CALL_set_kernel_node, { id_of(exec), id_of(node), code } };
	struct launch launch;
	CUresult ret = encode_kernel(&call, &launch, params, code) ?: call_run(&call);

	launch_clear(&launch);
	return ret;
}

CUresult cuGraphExecKernelNodeSetParams(CUgraphExec exec, CUgraphNode node,
					const CUDA_KERNEL_NODE_PARAMS_v1 *params)
{
	return API(set_kernel(exec, node, params, params ? id_of(params->func) : 0));
}

CUresult cuGraphExecKernelNodeSetParams_v2(CUgraphExec exec, CUgraphNode node,
					   const CUDA_KERNEL_NODE_PARAMS *params)
{
	return API(set_kernel(exec, node, params, code_of(params)));
}

/* A node runs in its graph's context, whichever is named. */
CUresult cuGraphAddMemcpyNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *deps,
			      size_t nr_deps, const CUDA_MEMCPY3D *params, CUcontext ctx)
{
	struct proto_copy wire;
	struct call call = { CALL_add_copy_node, .payload[1] = { &wire, sizeof(wire) } };

	return API(copy_encode(params, &wire) ?: add_node(&call, node, graph, deps, nr_deps));
}

CUresult cuGraphExecMemcpyNodeSetParams(CUgraphExec exec, CUgraphNode node,
					const CUDA_MEMCPY3D *params, CUcontext ctx)
{
	struct proto_copy wire;
	struct call call = {
		CALL_set_copy_node, { id_of(exec), id_of(node) }, { { &wire, sizeof(wire) } },
	};

	return API(copy_encode(params, &wire) ?: call_run(&call));
}

static CUresult encode_fill(struct proto_fill *wire, const CUDA_MEMSET_NODE_PARAMS *p)
{
	if (!p)
		return CUDA_ERROR_INVALID_VALUE;
	*wire = (struct proto_fill){
		{ 0, p->dst, p->pitch }, p->width, p->height, p->elementSize, p->value,
	};
	return fill_encode(wire);
}

CUresult cuGraphAddMemsetNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *deps,
			      size_t nr_deps, const CUDA_MEMSET_NODE_PARAMS *params, CUcontext ctx)
{
	struct proto_fill wire;
	struct call call = { CALL_add_fill_node, .payload[1] = { &wire, sizeof(wire) } };

	return API(encode_fill(&wire, params) ?: add_node(&call, node, graph, deps, nr_deps));
}

static CUresult add_dependencies(CUgraph graph, const CUgraphNode *from, const CUgraphNode *to,
				 const CUgraphEdgeData *edges, size_t count)
{
	struct call call = { CALL_add_dependencies, { id_of(graph), count } };

	if (!edges_are_plain(edges, count))
		return CUDA_ERROR_NOT_SUPPORTED;
	return list_nodes(&call.payload[0], from, count) ?:
	       list_nodes(&call.payload[1], to, count) ?: call_run(&call);
}

CUresult cuGraphAddDependencies(CUgraph graph, const CUgraphNode *from, const CUgraphNode *to,
				size_t count)
{
	return API(add_dependencies(graph, from, to, NULL, count));
}

CUresult cuGraphAddDependencies_v2(CUgraph graph, const CUgraphNode *from, const CUgraphNode *to,
				   const CUgraphEdgeData *edges, size_t count)
{
	return API(add_dependencies(graph, from, to, edges, count));
}

static CUresult get_nodes(CUgraph graph, CUgraphNode *nodes, size_t *count)
{
	struct call call = { CALL_graph_nodes, { id_of(graph) }, .want_data = true };
	CUresult ret = count ? call_run(&call) : CUDA_ERROR_INVALID_VALUE;
	size_t found = call.reply.data_size / sizeof(CUgraphNode);

	if (!ret && nodes) {
		found = MIN(found, *count);
		memset(nodes, 0, *count * sizeof(CUgraphNode));
		memcpy(nodes, call.data, found * sizeof(CUgraphNode));
	}
	if (!ret)
		*count = found;
	free(call.data);
	return ret;
}

CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode *nodes, size_t *count)
{
	return API(get_nodes(graph, nodes, count));
}

CUresult cuGraphInstantiate_v2(CUgraphExec *exec, CUgraph graph, CUgraphNode *error_node,
			       char *log, size_t log_size)
{
	if (error_node)
		*error_node = NULL;
	if (log && log_size)
		*log = '\0';
	return API(FORWARD(cuGraphInstantiateWithFlags, id_of(exec), id_of(graph), 0));
}
