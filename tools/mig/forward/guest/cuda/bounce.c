// SPDX-License-Identifier: MIT
/*
 * A graph reads and writes the guest's own memory when it runs, which the GPU cannot. So the copy
 * goes by way of pinned memory that the graph keeps, and a host function makes the guest's half.
 */
#include <stdlib.h>

#include "bounce.h"
#include "forward/wire/payload.h"
#include "hooks.h"
#include "memory.h"
#include "slab.h"
#include "staging.h"
#include "user_object.h"

struct bounce {
	struct proto_copy in_guest;
	/* Or 0, for a copy between two of the guest's memories. */
	uint64_t address, serial;
};

static void move(void *bounce)
{
	copy_in_guest(&((struct bounce *)bounce)->in_guest);
}

/* No launch is left by now. The memory may have gone already, with its context. */
static void destroy(void *data)
{
	struct bounce *bounce = data;
	bool lives = bounce->address && memory_look_up(bounce->address).serial == bounce->serial;
	uint64_t slab = lives ? memory_forget(bounce->address, KIND_HOST_MEMORY) : 0;

	if (slab)
		slab_unmap(slab);
	free(bounce);
}

/* Puts pinned memory in place of the guest's in @on_gpu. */
static CUresult go_through_pinned(struct bounce *bounce, struct proto_copy *on_gpu)
{
	const struct proto_extent *all = &on_gpu->extent;
	uint64_t size = all->width * all->height * all->depth;
	bool upload = place_is_on_device(&on_gpu->dst);
	struct proto_place *pinned = upload ? &on_gpu->src : &on_gpu->dst;
	CUresult ret = host_alloc((void **)&bounce->address, size, CU_MEMHOSTALLOC_DEVICEMAP);
	enum memory_place where;

	if (ret)
		return ret;
	bounce->serial = memory_look_up(bounce->address).serial;
	*pinned = (struct proto_place){ 0, bounce->address, all->width, all->height };
	*(upload ? &bounce->in_guest.dst : &bounce->in_guest.src) = *pinned;
	return memory_locate(pinned, size, CU_MEMORYTYPE_HOST, &where);
}

static CUresult capture_through(struct bounce *bounce, struct proto_copy on_gpu, CUstream stream)
{
	bool upload = place_is_on_device(&on_gpu.dst);
	CUresult ret = go_through_pinned(bounce, &on_gpu);

	if (!ret && upload)
		ret = callback_queue(stream, NULL, move, bounce);
	ret = ret ?: FORWARD(copy, stream, PROTO_QUEUED, &on_gpu);
	return ret || upload ? ret : callback_queue(stream, NULL, move, bounce);
}

CUresult bounce_capture(const struct proto_copy *copy, CUstream stream)
{
	struct bounce *bounce = calloc(1, sizeof(*bounce));
	CUresult ret = bounce ? user_object_for_capture(stream, destroy, bounce) :
				CUDA_ERROR_OUT_OF_MEMORY;

	if (ret)
		return ret;
	bounce->in_guest = *copy;
	if (place_is_on_device(&copy->dst) || place_is_on_device(&copy->src))
		return capture_through(bounce, *copy, stream);
	return callback_queue(stream, NULL, move, bounce);
}

static CUresult fill_graph(struct bounce *bounce, struct proto_copy on_gpu, CUgraph graph,
			   cuGraphAddNode_v2_fn *add)
{
	bool to_device = place_is_on_device(&on_gpu.dst);
	bool from_device = place_is_on_device(&on_gpu.src);
	CUgraphNodeParams *mover = NODE(HOST, .host = { move, bounce });
	CUgraphNode first, second;

	if (to_device && from_device)
		return FORWARD(add_copy_node, &first, graph, NULL, 0, &on_gpu);
	if (to_device)
		return go_through_pinned(bounce, &on_gpu) ?:
		       add(&first, graph, NULL, NULL, 0, mover) ?:
		       FORWARD(add_copy_node, &second, graph, &first, 1, &on_gpu);
	if (from_device)
		return go_through_pinned(bounce, &on_gpu) ?:
		       FORWARD(add_copy_node, &first, graph, NULL, 0, &on_gpu) ?:
		       add(&second, graph, &first, NULL, 1, mover);
	return add(&first, graph, NULL, NULL, 0, mover);
}

CUresult bounce_graph(const struct proto_copy *copy, CUgraph graph, cuGraphAddNode_v2_fn *add)
{
	struct bounce *bounce = calloc(1, sizeof(*bounce));
	CUuserObject keeper;
	CUresult ret = !bounce ? CUDA_ERROR_OUT_OF_MEMORY :
		       user_object_create(&keeper, bounce, destroy, 1,
					  CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);

	if (ret) {
		free(bounce);
		return ret;
	}
	bounce->in_guest = *copy;
	ret = user_object_retain_for(graph, keeper, 1, 0) ?: fill_graph(bounce, *copy, graph, add);
	user_object_count(keeper, 1, false);
	return ret;
}
