// SPDX-License-Identifier: MIT
/* The calls that each type of node has to itself. */
#include "current.h"
#include "nvidia/nodes.h"

CUresult cuGraphAddNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *deps, size_t nr_deps,
			CUgraphNodeParams *params)
{
	return cuGraphAddNode_v2(node, graph, deps, NULL, nr_deps, params);
}

CUresult cuGraphAddHostNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *deps,
			    size_t nr_deps, const CUDA_HOST_NODE_PARAMS *params)
{
	return cuGraphAddNode_v2(node, graph, deps, NULL, nr_deps, NODE_FROM(HOST, host, params));
}

CUresult cuGraphAddChildGraphNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *deps,
				  size_t nr_deps, CUgraph child)
{
	return cuGraphAddNode_v2(node, graph, deps, NULL, nr_deps,
				 NODE(GRAPH, .graph.graph = child));
}

CUresult cuGraphAddEventRecordNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *deps,
				   size_t nr_deps, CUevent event)
{
	return cuGraphAddNode_v2(node, graph, deps, NULL, nr_deps,
				 NODE(EVENT_RECORD, .eventRecord = { event }));
}

CUresult cuGraphAddEventWaitNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *deps,
				 size_t nr_deps, CUevent event)
{
	return cuGraphAddNode_v2(node, graph, deps, NULL, nr_deps,
				 NODE(WAIT_EVENT, .eventWait = { event }));
}

CUresult cuGraphAddMemFreeNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *deps,
			       size_t nr_deps, CUdeviceptr address)
{
	return cuGraphAddNode_v2(node, graph, deps, NULL, nr_deps,
				 NODE(MEM_FREE, .free = { address }));
}

CUresult cuGraphAddBatchMemOpNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *deps,
				  size_t nr_deps, const CUDA_BATCH_MEM_OP_NODE_PARAMS *params)
{
	return cuGraphAddNode_v2(node, graph, deps, NULL, nr_deps,
				 NODE_FROM(BATCH_MEM_OP, memOp, params));
}

CUresult cuGraphKernelNodeSetParams(CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS_v1 *params)
{
	return cuGraphNodeSetParams(node, NODE_FROM(KERNEL, kernel, params));
}

CUresult cuGraphKernelNodeSetParams_v2(CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS *params)
{
	return cuGraphNodeSetParams(node, NODE_FROM(KERNEL, kernel, params));
}

CUresult cuGraphMemcpyNodeSetParams(CUgraphNode node, const CUDA_MEMCPY3D *params)
{
	return cuGraphNodeSetParams(node, COPY_NODE(params, current_context()));
}

CUresult cuGraphMemsetNodeSetParams(CUgraphNode node, const CUDA_MEMSET_NODE_PARAMS *params)
{
	return cuGraphNodeSetParams(node, FILL_NODE(params, current_context()));
}

CUresult cuGraphHostNodeSetParams(CUgraphNode node, const CUDA_HOST_NODE_PARAMS *params)
{
	return cuGraphNodeSetParams(node, NODE_FROM(HOST, host, params));
}

CUresult cuGraphEventRecordNodeSetEvent(CUgraphNode node, CUevent event)
{
	return cuGraphNodeSetParams(node, NODE(EVENT_RECORD, .eventRecord = { event }));
}

CUresult cuGraphEventWaitNodeSetEvent(CUgraphNode node, CUevent event)
{
	return cuGraphNodeSetParams(node, NODE(WAIT_EVENT, .eventWait = { event }));
}

CUresult cuGraphBatchMemOpNodeSetParams(CUgraphNode node,
					const CUDA_BATCH_MEM_OP_NODE_PARAMS *params)
{
	return cuGraphNodeSetParams(node, NODE_FROM(BATCH_MEM_OP, memOp, params));
}

CUresult cuGraphExecMemsetNodeSetParams(CUgraphExec exec, CUgraphNode node,
					const CUDA_MEMSET_NODE_PARAMS *params, CUcontext ctx)
{
	return cuGraphExecNodeSetParams(exec, node, FILL_NODE(params, ctx));
}

CUresult cuGraphExecHostNodeSetParams(CUgraphExec exec, CUgraphNode node,
				      const CUDA_HOST_NODE_PARAMS *params)
{
	return cuGraphExecNodeSetParams(exec, node, NODE_FROM(HOST, host, params));
}

CUresult cuGraphExecChildGraphNodeSetParams(CUgraphExec exec, CUgraphNode node, CUgraph child)
{
	return cuGraphExecNodeSetParams(exec, node, NODE(GRAPH, .graph.graph = child));
}

CUresult cuGraphExecEventRecordNodeSetEvent(CUgraphExec exec, CUgraphNode node, CUevent event)
{
	return cuGraphExecNodeSetParams(exec, node, NODE(EVENT_RECORD, .eventRecord = { event }));
}

CUresult cuGraphExecEventWaitNodeSetEvent(CUgraphExec exec, CUgraphNode node, CUevent event)
{
	return cuGraphExecNodeSetParams(exec, node, NODE(WAIT_EVENT, .eventWait = { event }));
}

CUresult cuGraphExecBatchMemOpNodeSetParams(CUgraphExec exec, CUgraphNode node,
					    const CUDA_BATCH_MEM_OP_NODE_PARAMS *params)
{
	return cuGraphExecNodeSetParams(exec, node, NODE_FROM(BATCH_MEM_OP, memOp, params));
}

CUresult cuGraphKernelNodeGetParams(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS_v1 *params)
{
	return NODE_READ(cuGraphNodeGetParams, node, KERNEL, kernel, params);
}

CUresult cuGraphKernelNodeGetParams_v2(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS *params)
{
	return NODE_READ(cuGraphNodeGetParams, node, KERNEL, kernel, params);
}

CUresult cuGraphMemcpyNodeGetParams(CUgraphNode node, CUDA_MEMCPY3D *params)
{
	return NODE_READ(cuGraphNodeGetParams, node, MEMCPY, memcpy.copyParams, params);
}

CUresult cuGraphMemsetNodeGetParams(CUgraphNode node, CUDA_MEMSET_NODE_PARAMS *params)
{
	return NODE_READ(cuGraphNodeGetParams, node, MEMSET, memset, params);
}

CUresult cuGraphHostNodeGetParams(CUgraphNode node, CUDA_HOST_NODE_PARAMS *params)
{
	return NODE_READ(cuGraphNodeGetParams, node, HOST, host, params);
}

CUresult cuGraphChildGraphNodeGetGraph(CUgraphNode node, CUgraph *graph)
{
	return NODE_READ(cuGraphNodeGetParams, node, GRAPH, graph, graph);
}

CUresult cuGraphEventRecordNodeGetEvent(CUgraphNode node, CUevent *event)
{
	return NODE_READ(cuGraphNodeGetParams, node, EVENT_RECORD, eventRecord, event);
}

CUresult cuGraphEventWaitNodeGetEvent(CUgraphNode node, CUevent *event)
{
	return NODE_READ(cuGraphNodeGetParams, node, WAIT_EVENT, eventWait, event);
}

CUresult cuGraphMemAllocNodeGetParams(CUgraphNode node, CUDA_MEM_ALLOC_NODE_PARAMS *params)
{
	return NODE_READ(cuGraphNodeGetParams, node, MEM_ALLOC, alloc, params);
}

CUresult cuGraphMemFreeNodeGetParams(CUgraphNode node, CUdeviceptr *address)
{
	return NODE_READ(cuGraphNodeGetParams, node, MEM_FREE, free, address);
}

CUresult cuGraphBatchMemOpNodeGetParams(CUgraphNode node, CUDA_BATCH_MEM_OP_NODE_PARAMS *params)
{
	return NODE_READ(cuGraphNodeGetParams, node, BATCH_MEM_OP, memOp, params);
}

CUresult cuGraphAddMemAllocNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *deps,
				size_t nr_deps, CUDA_MEM_ALLOC_NODE_PARAMS *given)
{
	CUgraphNodeParams *params = NODE_FROM(MEM_ALLOC, alloc, given);

	return cuGraphAddNode(node, graph, deps, nr_deps, params) ?:
	       GIVE(&given->dptr, params->alloc.dptr);
}
