// SPDX-License-Identifier: MIT
/*
 * Tells the guest what is in a node. A capture also takes in the work of the host's libraries,
 * whose functions and pointers are not the guest's to see.
 */
#include <string.h>

#include "capture.h"
#include "condition.h"
#include "forward/wire/payload.h"
#include "forward/worker/core/callback.h"
#include "forward/worker/core/channel.h"
#include "hooks.h"
#include "launch.h"

static uint64_t id_of_real(uint16_t kind, void *real)
{
	return object_id((struct object *)handle_of_real(kind, real));
}

static CUresult read_kernel(struct command *command, CUgraphNode node, struct proto_node *wire)
{
	CUDA_KERNEL_NODE_PARAMS p = {};
	CUresult ret = driver.cuGraphKernelNodeGetParams_v2(node, &p);
	struct handle *code = handle_of_real(KIND_FUNCTION, p.func) ?:
			      handle_of_real(KIND_KERNEL, p.kern);

	if (ret || !code)
		return ret ?: CUDA_ERROR_NOT_SUPPORTED;
	wire->object = code->object.id;
	wire->value = code->object.kind == KIND_KERNEL;
	wire->shape = (struct proto_launch){
		{ p.gridDimX, p.gridDimY, p.gridDimZ }, { p.blockDimX, p.blockDimY, p.blockDimZ },
		p.sharedMemBytes, 0,
	};
	return launch_give_params(command, code, p.kernelParams, p.extra);
}

/* Only the member that @type names is left, and an array becomes its id. */
static bool publish_end(CUmemorytype type, void *host, CUdeviceptr *device, CUarray *array)
{
	uint64_t address = type == CU_MEMORYTYPE_HOST ? *(uintptr_t *)host : *device;
	bool is_array = type == CU_MEMORYTYPE_ARRAY;

	*array = is_array ? (CUarray)id_of_real(KIND_ARRAY, *array) : NULL;
	*(uintptr_t *)host = type == CU_MEMORYTYPE_HOST ? address : 0;
	*device = type == CU_MEMORYTYPE_HOST || is_array ? 0 : address;
	return is_array ? !!*array : object_find_overlap(address, 1) ||
				     window_range(address - (uintptr_t)channel.window, 1);
}

static CUresult read_copy(struct command *command, CUgraphNode node)
{
	CUDA_MEMCPY3D *c = command_give(command, sizeof(*c)), got = {};
	CUresult ret = driver.cuGraphMemcpyNodeGetParams(node, &got);

	if (ret || !publish_end(got.srcMemoryType, &got.srcHost, &got.srcDevice, &got.srcArray) ||
	    !publish_end(got.dstMemoryType, &got.dstHost, &got.dstDevice, &got.dstArray))
		return ret ?: CUDA_ERROR_NOT_SUPPORTED;
	/* Member by member, which leaves the padding 0. */
#define END(end) \
	c->end##XInBytes = got.end##XInBytes, c->end##Y = got.end##Y, c->end##Z = got.end##Z, \
	c->end##MemoryType = got.end##MemoryType, c->end##Host = got.end##Host, \
	c->end##Device = got.end##Device, c->end##Array = got.end##Array, \
	c->end##Pitch = got.end##Pitch, c->end##Height = got.end##Height
	END(src);
	END(dst);
	c->WidthInBytes = got.WidthInBytes;
	c->Height = got.Height;
	c->Depth = got.Depth;
	return CUDA_SUCCESS;
}

static CUresult read_fill(CUgraphNode node, struct proto_node *wire)
{
	CUDA_MEMSET_NODE_PARAMS p = {};
	CUresult ret = driver.cuGraphMemsetNodeGetParams(node, &p);

	wire->fill = (struct proto_fill){
		{ .address = p.dst, p.pitch }, p.width, p.height, p.elementSize, p.value,
	};
	return ret;
}

static CUresult read_host_function(CUgraphNode node, struct proto_node *wire)
{
	CUDA_HOST_NODE_PARAMS p = {};
	CUresult ret = driver.cuGraphHostNodeGetParams(node, &p);

	wire->value = (uintptr_t)p.userData;
	return ret ?: p.fn == callback_host_function ? CUDA_SUCCESS : CUDA_ERROR_NOT_SUPPORTED;
}

static CUresult read_memory_ops(struct command *command, CUgraphNode node)
{
	CUDA_BATCH_MEM_OP_NODE_PARAMS p = {};
	CUresult ret = driver.cuGraphBatchMemOpNodeGetParams(node, &p);

	for (unsigned int i = 0; !ret && i < p.count; i++) {
		const CUstreamBatchMemOpParams *op = &p.paramArray[i];
		CUstreamBatchMemOpParams *to = command_give(command, sizeof(*to));
		unsigned int size = memory_op_size(op->operation);

		to->operation = op->operation;
		if (!size) {
			to->memoryBarrier.flags = op->memoryBarrier.flags;
			continue;
		}
		to->writeValue.address = op->writeValue.address;
		to->writeValue.flags = op->writeValue.flags;
		memcpy(&to->writeValue.value64, &op->writeValue.value64, size);
	}
	return ret;
}

static CUresult read_event(cuGraphEventWaitNodeGetEvent_fn *get, CUgraphNode node,
			   struct proto_node *wire)
{
	CUevent event = NULL;
	CUresult ret = get(node, &event);

	wire->object = id_of_real(KIND_EVENT, event);
	return ret;
}

static CUresult read_child(struct handle *node, struct proto_node *wire)
{
	struct handle *child;
	CUgraph real;
	CUresult ret = handles_exhausted() ? CUDA_ERROR_OUT_OF_MEMORY :
		       driver.cuGraphChildGraphNodeGetGraph(node->real, &real);

	if (ret)
		return ret;
	child = handle_get(KIND_GRAPH, real, 0, context_of(node), node);
	((struct graph *)child)->lent = true;
	wire->object = child->object.id;
	return CUDA_SUCCESS;
}

static CUresult read_allocation(CUgraphNode node, struct proto_node *wire)
{
	CUDA_MEM_ALLOC_NODE_PARAMS p = {};
	CUresult ret = driver.cuGraphMemAllocNodeGetParams(node, &p);

	wire->object = p.dptr;
	wire->value = p.bytesize;
	return ret;
}

CUresult node_get(struct command *command, uint64_t *root, uint64_t *context, struct handle *node)
{
	struct proto_node wire = {};
	CUgraphNode real = node->real;
	CUgraphNodeType type;
	CUresult ret = driver.cuGraphNodeGetType(real, &type);

	command_give(command, sizeof(wire));
	*root = handle_root(node)->object.id;
	*context = object_id(handle_root(node)->object.context);
	context_switch(context_of(handle_root(node)));
	if (ret)
		return ret;
	wire.type = type;
	switch (type) {
	case CU_GRAPH_NODE_TYPE_KERNEL:
		ret = read_kernel(command, real, &wire);
		break;
	case CU_GRAPH_NODE_TYPE_MEMCPY:
		ret = read_copy(command, real);
		break;
	case CU_GRAPH_NODE_TYPE_MEMSET:
		ret = read_fill(real, &wire);
		break;
	case CU_GRAPH_NODE_TYPE_HOST:
		ret = read_host_function(real, &wire);
		break;
	case CU_GRAPH_NODE_TYPE_GRAPH:
		ret = read_child(node, &wire);
		break;
	case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
		ret = read_event(driver.cuGraphEventWaitNodeGetEvent, real, &wire);
		break;
	case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
		ret = read_event(driver.cuGraphEventRecordNodeGetEvent, real, &wire);
		break;
	case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
		ret = read_allocation(real, &wire);
		break;
	case CU_GRAPH_NODE_TYPE_MEM_FREE:
		ret = driver.cuGraphMemFreeNodeGetParams(real, (CUdeviceptr *)&wire.value);
		break;
	case CU_GRAPH_NODE_TYPE_BATCH_MEM_OP:
		ret = read_memory_ops(command, real);
		break;
	case CU_GRAPH_NODE_TYPE_CONDITIONAL:
		ret = condition_read(command, node, &wire);
		break;
	default:
		ret = type == CU_GRAPH_NODE_TYPE_EMPTY ? CUDA_SUCCESS : CUDA_ERROR_NOT_SUPPORTED;
	}
	if (!ret)
		memcpy(command->data.bytes, &wire, sizeof(wire));
	return ret;
}
