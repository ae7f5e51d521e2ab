// SPDX-License-Identifier: MIT
/* Graphs. One belongs to the context that it was created in, or else to the first that it needs. */
#include "capture.h"
#include "context.h"
#include "copy.h"
#include "forward/worker/core/activity.h"
#include "graph.h"
#include "hooks.h"
#include "topology.h"

CUresult graph_give_context(struct command *command, struct handle *graph, struct handle *code)
{
	struct handle *context = (code ? context_of(code) : NULL) ?: command->context ?:
				 context_any();

	graph_adopt(handle_root(graph), context);
	command->home = context_of(handle_root(graph));
	return command->home ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult kernel_describe(struct command *command, struct handle *graph, struct handle *code,
			 const struct driver_launch *launch, CUDA_KERNEL_NODE_PARAMS *params)
{
	const CUlaunchConfig *c = &launch->config;
	bool kernel = code->object.kind == KIND_KERNEL;
	CUresult ret = graph_give_context(command, graph, code);

	if (ret || (!kernel && context_of(code) != command->home))
		return ret ?: CUDA_ERROR_NOT_SUPPORTED;
	*params = (CUDA_KERNEL_NODE_PARAMS){
		kernel ? NULL : code->real, c->gridDimX, c->gridDimY, c->gridDimZ,
		c->blockDimX, c->blockDimY, c->blockDimZ, c->sharedMemBytes, NULL, launch->extra,
		kernel ? code->real : NULL, kernel ? command->home->real : NULL,
	};
	return CUDA_SUCCESS;
}

CUresult add_kernel_node(struct command *command, CUgraphNode *node, struct handle *graph,
			 const CUgraphNode *deps, size_t nr_deps, struct handle *code,
			 const struct proto_launch *shape, const CUlaunchAttribute *attributes,
			 const void *params, size_t size)
{
	CUDA_KERNEL_NODE_PARAMS described;
	struct driver_launch launch;
	CUresult ret = launch_describe(&launch, code, shape, attributes, params, size) ?:
		       kernel_describe(command, graph, code, &launch, &described) ?:
		       driver.cuGraphAddKernelNode_v2(node, graph->real, deps, nr_deps, &described);

	if (!ret)
		graph_add_work(graph, code, 0, 1, 0);
	return ret;
}

CUresult add_copy_node(struct command *command, CUgraphNode *node, struct handle *graph,
		       const CUgraphNode *deps, size_t nr_deps, const struct proto_copy *wire)
{
	CUDA_MEMCPY3D copy;
	CUresult ret = graph_give_context(command, graph, NULL) ?:
		       copy_describe(command, wire, &copy) ?: graph_use_held(graph, command) ?:
		       driver.cuGraphAddMemcpyNode(node, graph->real, deps, nr_deps, &copy,
						   command->home->real);

	if (!ret)
		graph_add_work(graph, NULL, 0, 0, copy.WidthInBytes * copy.Height * copy.Depth);
	return ret;
}

CUresult add_fill_node(struct command *command, CUgraphNode *node, struct handle *graph,
		       const CUgraphNode *deps, size_t nr_deps, const struct proto_fill *wire)
{
	CUDA_MEMSET_NODE_PARAMS fill;

	return graph_give_context(command, graph, NULL) ?: fill_describe(command, wire, &fill) ?:
	       driver.cuGraphAddMemsetNode(node, graph->real, deps, nr_deps, &fill,
					   command->home->real);
}

CUresult graph_clone(struct command *command, CUgraph *clone, struct handle *graph)
{
	CUresult ret = driver.cuGraphClone(clone, graph->real);

	if (ret)
		return ret;
	command->created = handle_get(KIND_GRAPH, *clone, 0, context_of(handle_root(graph)), NULL);
	graph_add_graph(command->created, graph);
	return CUDA_SUCCESS;
}

CUresult graph_instantiate(struct command *command, CUgraphExec *exec, struct handle *graph,
			   unsigned long long flags)
{
	CUresult ret;

	/* Driver 550 accepts it, and later crashes. */
	if (((struct graph *)graph)->is_conditional)
		return CUDA_ERROR_NOT_SUPPORTED;
	if (!command->context || graph_give_context(command, graph, NULL))
		return CUDA_ERROR_INVALID_CONTEXT;
	context_switch(command->home);
	ret = driver.cuGraphInstantiateWithFlags(exec, graph->real, flags);
	if (ret)
		return ret;
	command->created = handle_get(KIND_EXEC, *exec, 0, command->home, NULL);
	graph_add_graph(command->created, graph);
	return CUDA_SUCCESS;
}

CUresult graph_update(struct command *command, struct handle *exec, struct handle *graph)
{
	CUgraphExecUpdateResultInfo info = {};
	uint64_t result;
	CUresult ret;

	backlog_wait_for_all(command, job_changes_object);
	if (exec->object.hidden || graph->object.hidden)
		return CUDA_ERROR_INVALID_VALUE;
	context_switch(context_of(exec));
	ret = driver.cuGraphExecUpdate_v2(exec->real, graph->real, &info);
	/* It goes on using its old code, which launches that are under way may need. */
	if (!ret) {
		((struct graph *)exec)->launches = 0;
		((struct graph *)exec)->copied_bytes = 0;
		graph_add_graph(exec, graph);
	}
	result = info.result;
	command_give_copy(command, &result, sizeof(result));
	give_nodes(command, graph, (CUgraphNode[]){ info.errorNode, info.errorFromNode }, 2);
	return ret;
}

CUresult set_kernel_node(struct command *command, struct handle *exec, struct handle *node,
			 struct handle *code, const struct proto_launch *shape,
			 const CUlaunchAttribute *attributes, const void *params, size_t size)
{
	CUDA_KERNEL_NODE_PARAMS described;
	struct driver_launch launch;
	CUresult ret = launch_describe(&launch, code, shape, attributes, params, size);

	backlog_wait_for_all(command, job_changes_object);
	ret = ret ?: kernel_describe(command, exec, code, &launch, &described) ?:
	      driver.cuGraphExecKernelNodeSetParams_v2(exec->real, node->real, &described);
	if (!ret)
		graph_add_work(exec, code, node->object.id, 0, 0);
	return ret;
}

CUresult set_copy_node(struct command *command, struct handle *exec, struct handle *node,
		       const struct proto_copy *wire)
{
	CUDA_MEMCPY3D copy;

	backlog_wait_for_all(command, job_changes_object);
	return copy_describe(command, wire, &copy) ?: graph_use_held(exec, command) ?:
	       driver.cuGraphExecMemcpyNodeSetParams(exec->real, node->real, &copy,
						     context_of(exec)->real);
}

CUresult count_graph_launch(struct command *command, struct handle *exec, struct handle *stream)
{
	if (capture_of(command->queue))
		graph_add_graph(capture_of(command->queue), exec);
	else
		activity_add(((struct graph *)exec)->launches,
			     ((struct graph *)exec)->copied_bytes);
	return CUDA_SUCCESS;
}
