// SPDX-License-Identifier: MIT
/* Graphs. A node runs in its graph's context, whichever the program names. */
#include <stdlib.h>

#include "code.h"
#include "copy.h"
#include "forward/guest/channel/channel.h"
#include "graph_mirror.h"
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
	return route_twin((void **)&node->code) ?:
	       code_pack(id_of(node->code), &node->packed, p->kernelParams, p->extra, NULL, NULL);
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
		       const CUDA_MEMCPY3D *params)
{
	struct proto_copy wire;

	return copy_encode(params, &wire) ?:
	       FORWARD(add_copy_node, node, graph, deps, nr_deps, &wire);
}

CUresult set_copy_node(CUgraphExec exec, CUgraphNode node, const CUDA_MEMCPY3D *params)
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

/* An executable graph or a clone has the graph's host functions and user objects. */
static CUresult take_host_functions(void *heir, CUgraph graph)
{
	guard_mirrors();
	struct object *to = graph_root(id_of(heir)), *from = graph_root(id_of(graph));

	return to && from && object_use_all(to, from) ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult graph_clone(CUgraph *clone, CUgraph graph)
{
	return FORWARD(cuGraphClone, clone, graph) ?: take_host_functions(*clone, graph);
}

CUresult graph_instantiate(CUgraphExec *exec, CUgraph graph, unsigned long long flags)
{
	return FORWARD(cuGraphInstantiateWithFlags, exec, graph, flags) ?:
	       take_host_functions(*exec, graph);
}

CUresult graph_instantiate_with_params(CUgraphExec *exec, CUgraph graph,
				       CUDA_GRAPH_INSTANTIATE_PARAMS *params)
{
	const uint64_t upload = CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD;
	CUresult ret;

	if (!params)
		return CUDA_ERROR_INVALID_VALUE;
	ret = graph_instantiate(exec, graph, params->flags & ~upload);
	if (!ret && params->flags & upload) {
		ret = FORWARD(cuGraphUpload, *exec, params->hUploadStream);
		if (ret)
			FORWARD(cuGraphExecDestroy, *exec);
	}
	params->hErrNode_out = NULL;
	params->result_out = ret ? CUDA_GRAPH_INSTANTIATE_ERROR : CUDA_GRAPH_INSTANTIATE_SUCCESS;
	return ret;
}

CUresult graph_update(CUgraphExec exec, CUgraph graph, CUgraphExecUpdateResultInfo *info)
{
	struct request request = { CALL(graph_update, exec, graph), .want_data = true };
	CUresult ret = request_run(&request);
	struct proto_update update = {};

	if (request.reply.data_size == sizeof(update))
		update = *(struct proto_update *)request.data;
	free(request.data);
	/* Programs answer this failure, and no other, by instantiating the graph afresh. */
	if (ret == CUDA_ERROR_NOT_SUPPORTED && !worker_knows(CALL_graph_update)) {
		update.result = CU_GRAPH_EXEC_UPDATE_ERROR_NOT_SUPPORTED;
		ret = CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE;
	}
	if (info)
		*info = (CUgraphExecUpdateResultInfo){
			update.result, (CUgraphNode)update.node, (CUgraphNode)update.from_node,
		};
	return ret ?: take_host_functions(exec, graph);
}

CUresult graph_update_v1(CUgraphExec exec, CUgraph graph, CUgraphNode *node,
			 CUgraphExecUpdateResult *result)
{
	CUgraphExecUpdateResultInfo info;
	CUresult ret = graph_update(exec, graph, &info);

	GIVE(node, info.errorNode);
	GIVE(result, info.result);
	return ret;
}

CUresult graph_instantiate_with_log(CUgraphExec *exec, CUgraph graph, CUgraphNode *error_node,
				    char *log, size_t log_size)
{
	GIVE(error_node, NULL);
	if (log && log_size)
		*log = '\0';
	return graph_instantiate(exec, graph, 0);
}
