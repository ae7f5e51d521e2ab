// SPDX-License-Identifier: MIT
/* Nodes of any type. The outermost graph keeps the host functions of the graphs in its nodes. */
#include <stdlib.h>

#include "callback.h"
#include "code.h"
#include "copy.h"
#include "forward/guest/channel/capture.h"
#include "forward/guest/channel/log.h"
#include "forward/wire/payload.h"
#include "graph_mirror.h"
#include "hooks.h"
#include "memory.h"
#include "memory_op.h"

/* What a program is told of a node lasts as long as the node. The mirrors' lock guards it. */
struct node {
	struct object object;
	char *told;
	size_t size;
};

/* node_done() is due afterwards. */
struct encoded {
	struct proto_node wire;
	const void *bytes;
	size_t size;
	struct params packed;
	struct proto_memory_op ops[PROTO_MAX_MEMORY_OPS];
};

static void clear(struct object *node)
{
	free(((struct node *)node)->told);
}

const struct mirror_ops node_ops = { sizeof(struct node), clear };

static CUresult encode_kernel(struct encoded *to, const CUDA_KERNEL_NODE_PARAMS_v3 *p)
{
	void *code = p->func ?: (CUfunction)p->kern;
	CUresult ret = route_twin(&code);

	to->wire.object = id_of(code);
	to->wire.shape = (struct proto_launch){
		{ p->gridDimX, p->gridDimY, p->gridDimZ },
		{ p->blockDimX, p->blockDimY, p->blockDimZ },
		p->sharedMemBytes,
	};
	ret = ret ?: code_pack(id_of(code), &to->packed, p->kernelParams, p->extra, NULL, NULL);
	to->bytes = to->packed.bytes;
	to->size = ret ? 0 : to->packed.size;
	return ret;
}

static CUresult check_allocation(const CUDA_MEM_ALLOC_NODE_PARAMS_v2 *p)
{
	CUresult ret = pool_check_location(&p->poolProps.location, p->poolProps.allocType);

	if (ret || p->poolProps.handleTypes)
		return ret ?: CUDA_ERROR_NOT_SUPPORTED;
	if (p->poolProps.location.id != current_device || (p->accessDescCount && !p->accessDescs))
		return CUDA_ERROR_INVALID_VALUE;
	/* The one device can always use its own memory. */
	for (size_t i = 0; i < p->accessDescCount; i++) {
		if (p->accessDescs[i].location.type != CU_MEM_LOCATION_TYPE_DEVICE ||
		    p->accessDescs[i].location.id != current_device)
			return CUDA_ERROR_INVALID_VALUE;
	}
	return CUDA_SUCCESS;
}

static CUresult encode(struct encoded *to, const CUgraphNodeParams *p)
{
	struct proto_node *wire = &to->wire;

	*wire = (struct proto_node){ .type = p ? p->type : CU_GRAPH_NODE_TYPE_EMPTY };
	to->packed.bytes = NULL;
	to->bytes = NULL;
	to->size = 0;
	if (!p)
		return CUDA_ERROR_INVALID_VALUE;
	switch (p->type) {
	case CU_GRAPH_NODE_TYPE_KERNEL:
		return encode_kernel(to, &p->kernel);
	case CU_GRAPH_NODE_TYPE_MEMCPY:
		return copy_encode(&p->memcpy.copyParams, &wire->copy);
	case CU_GRAPH_NODE_TYPE_MEMSET:
		wire->fill = (struct proto_fill){
			{ 0, p->memset.dst, p->memset.pitch }, p->memset.width, p->memset.height,
			p->memset.elementSize, p->memset.value,
		};
		return fill_encode(&wire->fill);
	case CU_GRAPH_NODE_TYPE_HOST:
		return callback_for_node(&wire->value, p->host.fn, p->host.userData);
	case CU_GRAPH_NODE_TYPE_GRAPH:
		wire->object = id_of(p->graph.graph);
		return p->graph.ownership ? CUDA_ERROR_NOT_SUPPORTED : CUDA_SUCCESS;
	case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
	case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
		return GIVE(&wire->object, id_of(p->eventWait.event));
	case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
		wire->value = p->alloc.bytesize;
		return check_allocation(&p->alloc);
	case CU_GRAPH_NODE_TYPE_MEM_FREE:
		return GIVE(&wire->value, p->free.dptr);
	case CU_GRAPH_NODE_TYPE_BATCH_MEM_OP:
		to->bytes = to->ops;
		to->size = p->memOp.count * sizeof(to->ops[0]);
		return p->memOp.flags ? CUDA_ERROR_INVALID_VALUE :
		       memory_ops_encode(to->ops, p->memOp.paramArray, p->memOp.count);
	case CU_GRAPH_NODE_TYPE_EMPTY:
		return CUDA_SUCCESS;
	case CU_GRAPH_NODE_TYPE_CONDITIONAL:
		wire->shape.grid[0] = p->conditional.type;
		wire->shape.grid[1] = p->conditional.size;
		wire->value = p->conditional.handle;
		return p->conditional.ctx ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
	case CU_GRAPH_NODE_TYPE_EXT_SEMAS_SIGNAL:
	case CU_GRAPH_NODE_TYPE_EXT_SEMAS_WAIT:
		return unsupported("a graph cannot have external semaphores, since a guest has no "
				   "graphics driver");
	default:
		return CUDA_ERROR_INVALID_VALUE;
	}
}

static bool keep_what_it_names(struct object *graph, const struct proto_node *wire)
{
	struct object *named;

	switch (wire->type) {
	case CU_GRAPH_NODE_TYPE_HOST:
		named = object_find(LOCAL_ID | wire->value, KIND_CALLBACK);
		return named && object_use(graph, named, 0);
	case CU_GRAPH_NODE_TYPE_GRAPH:
		named = graph_root(wire->object);
		return named && object_use_all(graph, named);
	case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
	case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
		event_note_graph(wire->object);
		return graph_make_launches_wait(graph);
	case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
		return graph_make_launches_wait(graph);
	default:
		return true;
	}
}

/* @graph may be an executable one. Returns @ret, unless memory runs out. */
static CUresult node_done(struct encoded *node, CUresult ret, uint64_t graph)
{
	guard_mirrors();
	struct object *root = ret ? NULL : graph_root(graph);
	struct object *callback = object_find(LOCAL_ID | node->wire.value, KIND_CALLBACK);

	if (!ret && (!root || !keep_what_it_names(root, &node->wire)))
		ret = CUDA_ERROR_OUT_OF_MEMORY;
	if (callback && node->wire.type == CU_GRAPH_NODE_TYPE_HOST)
		object_keep(callback, false);
	params_clear(&node->packed);
	return ret;
}

CUresult node_add(CUgraphNode *node, CUgraph graph, const CUgraphNode *deps,
		  const CUgraphEdgeData *edges, size_t nr_deps, CUgraphNodeParams *params)
{
	CUdeviceptr address = 0;
	CUgraphNodeParams added;
	struct encoded e;
	CUresult ret = encode(&e, params) ?:
		       FORWARD(node_add, node, &address, graph, nr_deps, deps, edges, &e.wire,
			       e.bytes, e.size);

	ret = node_done(&e, ret, id_of(graph));
	if (!ret && params->type == CU_GRAPH_NODE_TYPE_CONDITIONAL)
		return node_get(*node, &added) ?:
		       GIVE(&params->conditional.phGraph_out, added.conditional.phGraph_out);
	if (ret || params->type != CU_GRAPH_NODE_TYPE_MEM_ALLOC)
		return ret;
	params->alloc.dptr = address;
	return memory_add_for_graph(address, params->alloc.bytesize);
}

CUresult node_add_allocation(CUgraphNode *node, CUgraph graph, const CUgraphNode *deps,
			     size_t nr_deps, CUDA_MEM_ALLOC_NODE_PARAMS *given)
{
	CUgraphNodeParams *params = NODE_FROM(MEM_ALLOC, alloc, given);

	return node_add(node, graph, deps, NULL, nr_deps, params) ?:
	       GIVE(&given->dptr, params->alloc.dptr);
}

CUresult node_set(CUgraphExec exec, CUgraphNode node, const CUgraphNodeParams *params)
{
	uint64_t root = 0;
	struct encoded e;
	CUresult ret = encode(&e, params) ?:
		       FORWARD(node_set, &root, exec, node, &e.wire, e.bytes, e.size);

	return node_done(&e, ret, root);
}

CUresult node_destroy(CUgraphNode node)
{
	CUresult ret = FORWARD(cuGraphDestroyNode, node);

	if (!ret)
		mirror_remove(id_of(node), KIND_NODE);
	return ret;
}

/* Returns the node's copy of @bytes, after which come @more bytes of room, or NULL. */
static char *tell(uint64_t id, uint64_t root, const void *bytes, size_t size, size_t more)
{
	guard_mirrors();
	struct node *node = (struct node *)object_find(id, KIND_NODE);
	struct object model = { KIND_NODE, .id = id };

	if (!node && (!graph_root(root) || mirror_add(&model, 0, root, &node)))
		return NULL;
	if (!node->told || node->size != size + more) {
		free(node->told);
		node->told = malloc(size + more + 1);
		node->size = size + more;
	}
	return node->told ? memcpy(node->told, bytes, size) : NULL;
}

static CUresult decode_kernel(CUDA_KERNEL_NODE_PARAMS_v3 *to, uint64_t node, uint64_t root,
			      const struct proto_node *wire, size_t size)
{
	const struct proto_launch *shape = &wire->shape;
	size_t count, padding = -size % sizeof(void *);
	CUresult ret = code_param_count(&count, wire->object);
	char *bytes = ret ? NULL :
			    tell(node, root, wire + 1, size, padding + count * sizeof(void *));

	if (!bytes)
		return ret ?: CUDA_ERROR_OUT_OF_MEMORY;
	*to = (CUDA_KERNEL_NODE_PARAMS_v3){
		wire->value ? NULL : (CUfunction)wire->object, shape->grid[0], shape->grid[1],
		shape->grid[2], shape->block[0], shape->block[1], shape->block[2],
		shape->shared_size, count ? (void **)(bytes + size + padding) : NULL, NULL,
		wire->value ? (CUkernel)wire->object : NULL,
	};
	code_point_to_params(wire->object, bytes, to->kernelParams);
	return CUDA_SUCCESS;
}

static CUresult note_child(uint64_t child, uint64_t root)
{
	guard_mirrors();
	CUresult ret = !graph_root(root) ? CUDA_ERROR_OUT_OF_MEMORY :
		       mirror_add(&(struct object){ KIND_GRAPH, .id = child }, 0, root, NULL);

	return ret == CUDA_ERROR_ALREADY_MAPPED ? CUDA_SUCCESS : ret;
}

static CUresult decode_condition(CUDA_CONDITIONAL_NODE_PARAMS *to, uint64_t node, uint64_t root,
				 const struct proto_node *wire, size_t size)
{
	CUgraph *bodies = (CUgraph *)tell(node, root, wire + 1, size, 0);
	CUresult ret = bodies ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;

	*to = (CUDA_CONDITIONAL_NODE_PARAMS){
		wire->value, wire->shape.grid[0], size / sizeof(CUgraph), bodies,
	};
	for (unsigned int i = 0; !ret && i < to->size; i++)
		ret = note_child(id_of(bodies[i]), root);
	return ret;
}

/* @size bytes follow @wire. */
static CUresult decode(CUgraphNodeParams *to, uint64_t node, uint64_t root, CUcontext context,
		       const struct proto_node *wire, size_t size)
{
	const struct proto_fill *fill = &wire->fill;
	CUresult ret;

	*to = (CUgraphNodeParams){ .type = wire->type, .reserved1 = {} };
	switch (wire->type) {
	case CU_GRAPH_NODE_TYPE_KERNEL:
		ret = decode_kernel(&to->kernel, node, root, wire, size);
		to->kernel.ctx = context;
		return ret;
	case CU_GRAPH_NODE_TYPE_MEMCPY:
		to->memcpy.copyCtx = context;
		return GIVE(&to->memcpy.copyParams, *(const CUDA_MEMCPY3D *)(wire + 1));
	case CU_GRAPH_NODE_TYPE_MEMSET:
		return GIVE(&to->memset, ((CUDA_MEMSET_NODE_PARAMS_v2){
			fill->dst.address, fill->dst.pitch, fill->value, fill->element_size,
			fill->width, fill->height, context,
		}));
	case CU_GRAPH_NODE_TYPE_HOST:
		return callback_describe(wire->value, &to->host.fn, &to->host.userData);
	case CU_GRAPH_NODE_TYPE_GRAPH:
		to->graph.graph = (CUgraph)wire->object;
		return note_child(wire->object, root);
	case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
	case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
		return GIVE(&to->eventWait.event, (CUevent)wire->object);
	case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
		to->alloc.poolProps.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
		to->alloc.poolProps.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
		to->alloc.poolProps.location.id = current_device;
		to->alloc.bytesize = wire->value;
		return GIVE(&to->alloc.dptr, wire->object);
	case CU_GRAPH_NODE_TYPE_MEM_FREE:
		return GIVE(&to->free.dptr, wire->value);
	case CU_GRAPH_NODE_TYPE_BATCH_MEM_OP:
		to->memOp = (CUDA_BATCH_MEM_OP_NODE_PARAMS_v2){
			context, size / sizeof(CUstreamBatchMemOpParams),
			(void *)tell(node, root, wire + 1, size, 0),
		};
		return to->memOp.paramArray ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
	case CU_GRAPH_NODE_TYPE_CONDITIONAL:
		return decode_condition(&to->conditional, node, root, wire, size) ?:
		       GIVE(&to->conditional.ctx, context);
	default:
		return CUDA_SUCCESS;
	}
}

CUresult node_get(CUgraphNode node, CUgraphNodeParams *params)
{
	uint64_t root, context;
	struct request request = { CALL(node_get, &root, &context, node), .want_data = true };
	CUresult ret = params ? request_run(&request) : CUDA_ERROR_INVALID_VALUE;

	if (!ret)
		ret = decode(params, id_of(node), root, (CUcontext)context, (void *)request.data,
			     request.reply.data_size - sizeof(struct proto_node));
	free(request.data);
	return ret;
}

/* With a @node, @stream does not matter. */
CUresult attribute_get(CUstream stream, CUgraphNode node, CUlaunchAttributeID id,
		       CUlaunchAttributeValue *value)
{
	uint32_t words[3];
	CUresult ret = value ? launch_check_attribute(id) : CUDA_ERROR_INVALID_VALUE;

	ret = ret ?: FORWARD(attribute_get, words, stream, node, id);
	if (!ret)
		memcpy(value, words, launch_attribute_size(id));
	return ret;
}

CUresult attribute_set(CUstream stream, CUgraphNode node, CUlaunchAttributeID id,
		       const CUlaunchAttributeValue *value)
{
	CUlaunchAttribute attribute = { .id = id };
	CUresult ret = value ? launch_check_attribute(id) : CUDA_ERROR_INVALID_VALUE;

	if (!ret)
		memcpy(&attribute.value, value, launch_attribute_size(id));
	return ret ?: FORWARD(attribute_set, stream, node, &attribute);
}
