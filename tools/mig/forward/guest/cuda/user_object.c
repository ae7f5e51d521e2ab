// SPDX-License-Identifier: MIT
/*
 * User objects, which the worker never hears of. One is kept while the program has references to
 * it. A graph's references are a second such object, which the graph uses and which uses the first.
 */
#include <limits.h>
#include <stdlib.h>

#include "forward/guest/channel/capture.h"
#include "graph_mirror.h"
#include "hooks.h"
#include "stream.h"
#include "user_object.h"

struct destructor {
	CUhostFn function;
	void *data;

	STAILQ_ENTRY(destructor) link;
};

/* The mirrors' lock guards all in here. */
struct user_object {
	struct object object;
	uint64_t references;
	/* A graph's references have no destructor, but the id of the object that they are to. */
	struct destructor *destructor;
	uint64_t held;
};

static STAILQ_HEAD(, destructor) due = STAILQ_HEAD_INITIALIZER(due);
static bool running;

static struct destructor *take_due(void)
{
	guard_mirrors();
	struct destructor *first = STAILQ_FIRST(&due);

	if (first)
		STAILQ_REMOVE_HEAD(&due, link);
	running = first;
	return first;
}

static void *run_destructors(void *unused)
{
	in_callback = true;
	for (struct destructor *each; (each = take_due()); free(each))
		each->function(each->data);
	return NULL;
}

static void clear(struct object *object)
{
	struct destructor *destructor = ((struct user_object *)object)->destructor;

	if (!destructor)
		return;
	STAILQ_INSERT_TAIL(&due, destructor, link);
	running = running || !thread_start(run_destructors);
}

const struct mirror_ops user_object_ops = { sizeof(struct user_object), clear };

static struct user_object *add(void)
{
	struct object model = { KIND_USER_OBJECT, .id = object_local_id() };
	struct user_object *new = NULL;

	mirror_add(&model, 0, 0, &new);
	return new;
}

static bool is_count(unsigned int count)
{
	return count && count <= INT_MAX;
}

CUresult user_object_create(CUuserObject *result, void *data, CUhostFn destroy, unsigned int count,
			    unsigned int flags)
{
	struct destructor *destructor;
	struct user_object *new;

	if (!result || !destroy || !is_count(count) || flags != CU_USER_OBJECT_NO_DESTRUCTOR_SYNC)
		return CUDA_ERROR_INVALID_VALUE;
	guard_mirrors();
	destructor = malloc(sizeof(*destructor));
	new = destructor ? add() : NULL;
	if (!new) {
		free(destructor);
		return CUDA_ERROR_OUT_OF_MEMORY;
	}
	*destructor = (struct destructor){ destroy, data };
	new->destructor = destructor;
	new->references = count;
	return GIVE(result, (CUuserObject)new->object.id);
}

static struct user_object *find(CUuserObject handle)
{
	struct user_object *found = (void *)object_find(id_of(handle), KIND_USER_OBJECT);

	return found && found->destructor ? found : NULL;
}

static void add_references(struct user_object *user, int64_t count)
{
	user->references += count;
	object_keep(&user->object, user->references);
}

CUresult user_object_count(CUuserObject handle, unsigned int count, bool more)
{
	guard_mirrors();
	struct user_object *user = find(handle);

	if (!user || !is_count(count) || (!more && count > user->references))
		return CUDA_ERROR_INVALID_VALUE;
	add_references(user, more ? count : -(int64_t)count);
	return CUDA_SUCCESS;
}

CUresult user_object_retain_for(CUgraph graph, CUuserObject handle, unsigned int count,
				unsigned int flags)
{
	CUresult ret = graph_nodes(graph, NULL, &(size_t){ 0 });

	guard_mirrors();
	struct user_object *user = find(handle), *hold;
	struct object *root;

	if (ret || !user || !is_count(count) || flags > CU_GRAPH_USER_OBJECT_MOVE ||
	    (flags && count > user->references))
		return ret ?: CUDA_ERROR_INVALID_VALUE;
	root = graph_root(id_of(graph));
	hold = root ? add() : NULL;
	if (!hold)
		return CUDA_ERROR_OUT_OF_MEMORY;
	hold->references = count;
	hold->held = id_of(handle);
	if (!object_use(&hold->object, &user->object, 0) || !object_use(root, &hold->object, 0))
		ret = CUDA_ERROR_OUT_OF_MEMORY;
	else if (flags)
		add_references(user, -(int64_t)count);
	object_keep(&hold->object, false);
	return ret;
}

static struct dependency *find_hold(struct object *graph, CUuserObject handle)
{
	for_each_dependency(each, graph) {
		if (each->on->kind == KIND_USER_OBJECT &&
		    ((struct user_object *)each->on)->held == id_of(handle))
			return each;
	}
	return NULL;
}

/* Clones and executable graphs share a hold, so what is left of one becomes a new one. */
CUresult user_object_release_for(CUgraph graph, CUuserObject handle, unsigned int count)
{
	CUresult ret = graph_nodes(graph, NULL, &(size_t){ 0 });
	struct dependency *each;
	int64_t left = -(int64_t)count;

	mirrors_lock();
	struct user_object *user = ret || !is_count(count) ? NULL : find(handle);
	struct object *root = user ? graph_root(id_of(graph)) : NULL;

	if (root)
		add_references(user, 1);
	while (root && left < 0 && (each = find_hold(root, handle))) {
		left += (int64_t)((struct user_object *)each->on)->references;
		object_drop(each);
	}
	mirrors_unlock(NULL);
	if (!root)
		return ret ?: CUDA_ERROR_INVALID_VALUE;
	ret = left > 0 ? user_object_retain_for(graph, handle, left, 0) : CUDA_SUCCESS;
	user_object_count(handle, 1, false);
	return ret;
}

CUresult user_object_for_capture(CUstream stream, CUhostFn destroy, void *data)
{
	uint64_t id = stream_id(stream);
	CUuserObject handle;
	CUresult ret = user_object_create(&handle, data, destroy, 1,
					  CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);

	if (ret) {
		destroy(data);
		return ret;
	}
	guard_mirrors();
	if (!capture_of(id) || !object_use(capture_of(id), &find(handle)->object, 0))
		ret = CUDA_ERROR_OUT_OF_MEMORY;
	add_references(find(handle), -1);
	return ret;
}
