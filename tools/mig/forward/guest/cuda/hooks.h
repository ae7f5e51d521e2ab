/* SPDX-License-Identifier: MIT */
/* What the generated functions call, and the hooks that take arguments of their own. */
#pragma once

#include "forward/guest/channel/answers.h"
#include "forward/guest/channel/mirror.h"
#include "forward/guest/channel/request.h"
#include "forward/guest/channel/session.h"
#include "forward/guest/channel/thread.h"
#include "forward/guest/channel/trace.h"
#include "green.h"
#include "nvidia/arrays.h"
#include "nvidia/batch.h"
#include "nvidia/dot.h"
#include "nvidia/edges.h"
#include "nvidia/nodes.h"
#include "nvidia/old_launch.h"
#include "nvidia/peers.h"
#include "nvidia/per_thread.h"
#include "nvidia/result.h"
#include "route.h"
#include "stream.h"

#define IF(condition, call) ((condition) ? (call) : CUDA_ERROR_INVALID_VALUE)

/* symbols.c. The table ends with an empty entry. */
struct symbol {
	const char *name;
	int since;
	void *function, *per_thread;
};

CUresult find_symbol(const struct symbol *symbols, const char *name, void **function, int version,
		     uint64_t flags, CUdriverProcAddressQueryResult *status);
CUresult refuse_table(const void **table, const CUuuid *id, const void *caller);

/* device.c */
CUresult device_uuid(CUuuid *uuid, CUdevice device, bool of_instance);

/* context.c */
CUresult context_run_in(CUcontext context, CUresult (*run)(struct request *request),
			struct request *request);

/* module.c, which loads a library if @library is true */
struct options {
	unsigned int count;
	CUjit_option *names;
	void **values;
};

#define OPTIONS(...)	((struct options){ __VA_ARGS__ })
#define NO_OPTIONS	OPTIONS()

CUresult load_data(bool library, void *handle, const void *image, struct options options);
CUresult load_file(bool library, void *handle, const char *path, struct options options);
CUresult check_library_options(const CUlibraryOption *options, unsigned int count);

/* copy.c */
#define COPY(dst, dst_type, src, src_type, size, stream, async) \
	copy_1d(id_of(dst), CU_MEMORYTYPE_##dst_type, id_of(src), CU_MEMORYTYPE_##src_type, size, \
		stream, async)

CUresult copy_1d(uint64_t dst, CUmemorytype dst_type, uint64_t src, CUmemorytype src_type,
		 size_t size, CUstream stream, bool async);
CUresult copy_3d(const CUDA_MEMCPY3D *params, CUstream stream, bool async);
CUresult fill_rows(CUdeviceptr dst, size_t pitch, uint32_t value, uint32_t element_size,
		   size_t width, size_t height, CUstream stream, bool async);

/* memory.c */
CUresult allocation_keep(CUdeviceptr address, uint64_t size);
CUresult variable_find(const struct call_info *call, void *args, bool wanted);

/* pool.c. With no @pool, the device's current one is used. */
CUresult pool_allocate(CUdeviceptr *address, size_t size, CUmemoryPool pool, CUstream stream);
CUresult pool_check_location(const CUmemLocation *location, CUmemAllocationType type);

/* array.c. The first counts a new array's memory. With no @sampling, the second makes a surface. */
CUresult array_count(void *handle, const CUDA_ARRAY3D_DESCRIPTOR *shape);
CUresult texture_create(unsigned long long *number, const CUDA_RESOURCE_DESC *resource,
			const CUDA_TEXTURE_DESC *sampling, const CUDA_RESOURCE_VIEW_DESC *view);
CUresult texture_resource(CUDA_RESOURCE_DESC *resource, bool is_surface, uint64_t number);

/* managed.c */
CUmemLocation location_of_device(CUdevice device);

/* memory_op.c */
#define MEMORY_OP(operation, stream, ...) \
	memory_op_queue(stream, CU_STREAM_MEM_OP_##operation, __VA_ARGS__)
CUresult memory_op_queue(CUstream stream, CUstreamBatchMemOpType operation, CUdeviceptr address,
			 uint64_t value, unsigned int flags);

/* launch.c. The last counts clusters, or with @largest finds the size of the largest. */
CUresult launch_check_attribute(CUlaunchAttributeID id);
#define COOPERATIVE \
	(&(CUlaunchAttribute){ CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = 1 })
CUresult cluster_occupancy(int *answer, bool largest, CUfunction function,
			   const CUlaunchConfig *config);

/* code.c */
/* Needs the mirrors' lock. OLD_LAUNCH() takes it, and gives the value of an @action on "old". */
CUresult code_old_launch(CUfunction function, struct old_launch **old);
#define OLD_LAUNCH(function, action) ({ \
	struct old_launch *old; \
	guard_mirrors(); \
	code_old_launch(function, &old) ?: (action); \
})
CUresult code_param_count(size_t *count, uint64_t id);
CUresult code_name(const char **name, uint64_t id);
CUresult code_set(const struct call_info *call, void *args, uint64_t id,
		  CUfunction_attribute attribute, int value, CUdevice device);

/* callback.c. One of the two functions is NULL. */
CUresult callback_queue(CUstream stream, CUstreamCallback with_status, CUhostFn plain, void *data);

/* stream.c */
CUresult event_record(const struct call_info *call, void *args, CUevent event, unsigned int flags);

/* capture.c. Refuses a call that is not safe in a capture, if the modes in force forbid it. */
CUresult capture_refuse_unsafe(void);

/* topology.c */
CUresult node_edges(CUgraphNode node, bool dependents, CUgraphNode *others, CUgraphEdgeData *edges,
		    size_t *count);

/* graph.c. With @v2, @params is a CUDA_KERNEL_NODE_PARAMS, and otherwise its first version. */
CUresult add_kernel_node(CUgraphNode *node, CUgraph graph, const CUgraphNode *deps, size_t nr_deps,
			 const void *params, bool v2);
CUresult add_copy_node(CUgraphNode *node, CUgraph graph, const CUgraphNode *deps, size_t nr_deps,
		       const CUDA_MEMCPY3D *params);
CUresult set_copy_node(CUgraphExec exec, CUgraphNode node, const CUDA_MEMCPY3D *params);
CUresult set_kernel_node(CUgraphExec exec, CUgraphNode node, const void *params, bool v2);

/* node.c. The macros take the names of the arguments from NVIDIA's declarations. */
#define ADD_NODE(params) \
	any_node_add(phGraphNode, hGraph, dependencies, NULL, numDependencies, params)
#define SET_IN_EXEC(params) IF(hGraphExec, any_node_set(hGraphExec, hNode, params))
CUresult any_node_set(CUgraphExec exec, CUgraphNode node, const CUgraphNodeParams *params);
/* These see a copy of the guest's own memory as the worker does: see wrapped_copy.c. */
CUresult node_add(CUgraphNode *node, CUgraph graph, const CUgraphNode *deps,
		  const CUgraphEdgeData *edges, size_t nr_deps, CUgraphNodeParams *params);
CUresult node_get(CUgraphNode node, CUgraphNodeParams *params);
CUresult node_destroy(CUgraphNode node);
CUresult node_set(CUgraphExec exec, CUgraphNode node, const CUgraphNodeParams *params);
CUresult attribute_get(CUstream stream, CUgraphNode node, CUlaunchAttributeID id,
		       CUlaunchAttributeValue *value);
CUresult attribute_set(CUstream stream, CUgraphNode node, CUlaunchAttributeID id,
		       const CUlaunchAttributeValue *value);

/* user_object.c */
CUresult user_object_count(CUuserObject handle, unsigned int count, bool more);
