// SPDX-License-Identifier: MIT
/* User objects, and the references that graphs have to them. */
#include <limits.h>
#include <stdlib.h>

#include "lock.h"
#include "node.h"
#include "queue.h"
#include "user_object.h"

struct CUuserObject_st {
	struct object object;
	CUhostFn destructor;
	void *data;
	uint64_t count;
};

/* A child of a graph or of an executable one. */
struct hold {
	struct object object;
	CUuserObject of;
	uint64_t count;
};

static void *run_destructor(void *object)
{
	CUuserObject user = object;

	in_host_function = true;
	user->destructor(user->data);
	sim_lock();
	object_put(user);
	sim_unlock();
	return NULL;
}

static void release(CUuserObject user, uint64_t count)
{
	pthread_t thread;

	if (!count || user->object.destroyed)
		return;
	user->count -= count < user->count ? count : user->count;
	if (user->count)
		return;
	object_destroy(object_get(user));
	if (pthread_create(&thread, NULL, run_destructor, user))
		object_put(user);
	else
		pthread_detach(thread);
}

static void hold_release(void *object)
{
	struct hold *hold = object;

	release(hold->of, hold->count);
	object_put(hold->of);
}

static struct hold *find_hold(void *graph, CUuserObject user)
{
	struct hold *hold = NULL;

	while ((hold = next_child(graph, KIND_HOLD, hold)) && hold->of != user)
		continue;
	return hold;
}

static CUresult add_hold(void *graph, CUuserObject user, uint64_t count, bool move)
{
	struct hold *hold = find_hold(graph, user) ?: object_new(KIND_HOLD, sizeof(*hold), graph);

	if (!hold)
		return CUDA_ERROR_OUT_OF_MEMORY;
	hold->object.release = hold_release;
	hold->of = hold->of ?: object_get(user);
	hold->count += count;
	user->count += move ? 0 : count;
	return CUDA_SUCCESS;
}

CUresult holds_copy(void *to, void *from)
{
	CUresult ret = CUDA_SUCCESS;
	struct hold *hold = NULL;

	while (!ret && (hold = next_child(from, KIND_HOLD, hold)))
		ret = add_hold(to, hold->of, hold->count, false);
	return ret;
}

CUresult holds_extend(CUgraphExec exec, CUstream stream)
{
	CUresult ret = CUDA_SUCCESS;
	struct hold *hold = NULL;

	while (!ret && (hold = next_child(exec, KIND_HOLD, hold))) {
		struct operation *op = operation_new(DO_NOTHING, 0);

		if (op)
			op->held[0] = object_get(hold);
		ret = queue_submit(stream, op);
	}
	return ret;
}

static CUresult check_count(unsigned int count)
{
	return require(count && count <= INT_MAX);
}

CUresult cuUserObjectCreate(CUuserObject *result, void *data, CUhostFn destructor,
			    unsigned int count, unsigned int flags)
{
	locked_result ret = lock_library() ?: check_count(count) ?:
			    require(result && destructor &&
				    flags == CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
	CUuserObject user = ret ? NULL : object_new(KIND_USER_OBJECT, sizeof(*user), NULL);

	if (!user)
		return ret ?: CUDA_ERROR_OUT_OF_MEMORY;
	user->destructor = destructor;
	user->data = data;
	user->count = count;
	return GIVE(result, user);
}

CUresult cuUserObjectRetain(CUuserObject user, unsigned int count)
{
	locked_result ret = lock_graph(user, KIND_USER_OBJECT) ?: check_count(count);

	if (!ret)
		user->count += count;
	return ret;
}

CUresult cuUserObjectRelease(CUuserObject user, unsigned int count)
{
	locked_result ret = lock_graph(user, KIND_USER_OBJECT) ?: check_count(count);

	if (!ret)
		release(user, count);
	return ret;
}

CUresult cuGraphRetainUserObject(CUgraph graph, CUuserObject user, unsigned int count,
				 unsigned int flags)
{
	locked_result ret = lock_graph(graph, KIND_GRAPH) ?: check_count(count) ?:
			    require(object_is(user, KIND_USER_OBJECT) &&
				    flags <= CU_GRAPH_USER_OBJECT_MOVE);

	return ret ?: add_hold(graph, user, count, flags);
}

CUresult cuGraphReleaseUserObject(CUgraph graph, CUuserObject user, unsigned int count)
{
	locked_result ret = lock_graph(graph, KIND_GRAPH) ?: check_count(count) ?:
			    require(object_is(user, KIND_USER_OBJECT));
	struct hold *hold = ret ? NULL : find_hold(graph, user);

	if (!hold)
		return ret;
	count = count < hold->count ? count : hold->count;
	hold->count -= count;
	release(user, count);
	return CUDA_SUCCESS;
}
