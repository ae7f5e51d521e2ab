/* SPDX-License-Identifier: MIT */
/* What the specification's entries may call. */
#pragma once

#include <sys/param.h>

#include "code.h"
#include "context.h"
#include "driver.h"
#include "error.h"
#include "registry.h"

/* What a function needs before it can run. */
#define WITH_DRIVER	driver_start(EDITION_VERSION)
#define WITH_CONTEXT	(WITH_DRIVER ?: context_enter())

/* Calls the driver with "function", which is what the program names by @func. */
#define WITH_FUNCTION(func, ...) ({ \
	CUfunction function; \
	function_find(&function, func) ?: DRIVER(__VA_ARGS__); \
})

/* Every GPU that has MIG has banks of four bytes, whatever is asked for. */
#define CHECK_BANK_SIZE(config) \
	((config) > cudaSharedMemBankSizeEightByte ? cudaErrorInvalidValue : cudaSuccess)

/* When a copy or a memset happens. */
struct order {
	bool queued;
	/* Which default stream a blocking one is in. */
	bool per_thread;
	cudaStream_t stream;
};

#define BLOCKING(per_thread)	((struct order){ false, per_thread, NULL })
#define QUEUED(stream)		((struct order){ true, false, stream })

/* One end of a copy of rows: memory with a pitch, or a place in an array. */
struct rows {
	const void *pointer;
	size_t pitch;
	bool in_array;
	cudaArray_const_t array;
	size_t x, y;
};

#define IN_ROWS(start, step)	((struct rows){ .pointer = (start), .pitch = (step) })
#define IN_ARRAY(...)		((struct rows){ .in_array = true, __VA_ARGS__ })

/* Where the parameters of a node go: into a new one, into @node, or into that node in @exec. */
struct node_place {
	cudaGraphNode_t *made;
	cudaGraph_t graph;
	const cudaGraphNode_t *deps;
	size_t nr_deps;
	bool in_exec;
	cudaGraphExec_t exec;
	cudaGraphNode_t node;
};

/* These take the names of the arguments from NVIDIA's declarations. */
#define ADDED		((struct node_place){ pGraphNode, graph, pDependencies, numDependencies })
#define IN_EXEC		((struct node_place){ .in_exec = true, hGraphExec, node })
#define IN_GRAPH	((struct node_place){ .node = node })
#define CONFIGURED	CONFIGURED_WITH()
#define CONFIGURED_WITH(...) \
	(&(cudaLaunchConfig_t){ gridDim, blockDim, sharedMem, stream, __VA_ARGS__ })
#define COOPERATIVE \
	(&(struct cudaLaunchAttribute_st){ cudaLaunchAttributeCooperative, .val.cooperative = 1 })

/* execution.c */
#define IN_EXECUTION(call) (ctx ? (call) : cudaErrorInvalidValue)
cudaError_t execution_create(cudaExecutionContext_t *context, cudaDevResourceDesc_t partition,
			     int device, unsigned int flags);
cudaError_t execution_of_device(cudaExecutionContext_t *context, int device);
cudaError_t execution_destroy(cudaExecutionContext_t context);
cudaError_t execution_id(cudaExecutionContext_t context, unsigned long long *id);
cudaError_t execution_stream_create(cudaStream_t *stream, cudaExecutionContext_t context,
				    unsigned int flags, int priority);
cudaError_t peer_access(int device, bool enable, unsigned int flags);

/* properties.c */
cudaError_t properties_get(struct cudaDeviceProp *prop, int device);
cudaError_t properties_get_12(struct cudaDeviceProp_12 *prop, int device, size_t size);

/* launch.c */
cudaError_t configuration_push(dim3 grid, dim3 block, size_t shared_size, cudaStream_t stream);
cudaError_t configuration_pop(dim3 *grid, dim3 *block, size_t *shared_size, cudaStream_t *stream);
/* Returns @to, or NULL if @from is. */
CUlaunchConfig *launch_config(CUlaunchConfig *to, const cudaLaunchConfig_t *from);
cudaError_t launch(const cudaLaunchConfig_t *given, const void *func, void **args, bool per_thread,
		   int version);

/* function.c */
cudaError_t function_attributes(struct cudaFuncAttributes *attributes, const void *func);
cudaError_t function_param_count(const void *func, size_t *count);

/* memory.c */
cudaError_t memory_allocate(void **pointer, size_t size);
cudaError_t memory_allocate_rows(void **pointer, size_t *pitch, size_t width, size_t height);
cudaError_t memory_allocate_3d(struct cudaPitchedPtr *to, struct cudaExtent extent);
cudaError_t pointer_attributes(struct cudaPointerAttributes *to, const void *pointer);
cudaError_t fill(void *pointer, int value, size_t size, struct order order);
cudaError_t fill_2d(void *pointer, size_t pitch, int value, size_t width, size_t height,
		    struct order order);
cudaError_t fill_3d(struct cudaPitchedPtr to, int value, struct cudaExtent extent,
		    struct order order);

/* copy.c */
cudaError_t copy(void *dst, const void *src, size_t size, enum cudaMemcpyKind kind,
		 struct order order);
cudaError_t copy_peer(void *dst, int dst_device, const void *src, int src_device, size_t size,
		      struct order order);
cudaError_t copy_batch(void *const *dsts, const void *const *srcs, const size_t *sizes,
		       size_t count, const struct cudaMemcpyAttributes *attributes,
		       const size_t *starts, size_t nr_attributes, size_t *failed,
		       cudaStream_t stream);
cudaError_t copy_rows(struct rows dst, struct rows src, size_t width, size_t height,
		      enum cudaMemcpyKind kind, struct order order);
/* Copies bytes that run on from the end of one of an array's rows into the next. */
cudaError_t copy_run(struct rows dst, struct rows src, size_t size, enum cudaMemcpyKind kind,
		     struct order order);
cudaError_t copy_describe(CUDA_MEMCPY3D *to, const struct cudaMemcpy3DParms *from);
cudaError_t copy_3d(const struct cudaMemcpy3DParms *params, struct order order);
cudaError_t copy_3d_peer(const struct cudaMemcpy3DPeerParms *p, struct order order);
/* Finds the part of a variable that a copy names. @natural is the kind that involves the host. */
cudaError_t variable_part(void **address, const void *symbol, size_t size, size_t offset,
			  enum cudaMemcpyKind kind, enum cudaMemcpyKind natural);
cudaError_t copy_to_symbol(const void *symbol, const void *src, size_t size, size_t offset,
			   enum cudaMemcpyKind kind, struct order order);
cudaError_t copy_from_symbol(void *dst, const void *symbol, size_t size, size_t offset,
			     enum cudaMemcpyKind kind, struct order order);

/* array.c */
cudaError_t array_allocate(cudaArray_t *array, const struct cudaChannelFormatDesc *given,
			   struct cudaExtent extent, unsigned int flags);
cudaError_t mipmap_allocate(cudaMipmappedArray_t *mipmap, const struct cudaChannelFormatDesc *given,
			    struct cudaExtent extent, unsigned int levels, unsigned int flags);
cudaError_t array_info(struct cudaChannelFormatDesc *format, struct cudaExtent *extent,
		       unsigned int *flags, cudaArray_const_t array);
cudaError_t linear_texture_limit(size_t *width, const struct cudaChannelFormatDesc *given,
				 int device);

/* texture.c */
cudaError_t texture_create(cudaTextureObject_t *object, const struct cudaResourceDesc *given,
			   const struct cudaTextureDesc *how,
			   const struct cudaResourceViewDesc *view);
cudaError_t surface_create(cudaSurfaceObject_t *object, const struct cudaResourceDesc *given);
cudaError_t texture_resource(struct cudaResourceDesc *to, unsigned long long object, bool surface);
cudaError_t texture_sampling(struct cudaTextureDesc *to, cudaTextureObject_t object);
cudaError_t texture_view(struct cudaResourceViewDesc *to, cudaTextureObject_t object);

/* graph.c */
cudaError_t node_kernel(struct node_place at, const struct cudaKernelNodeParams *given);
cudaError_t node_copy(struct node_place at, const struct cudaMemcpy3DParms *given);
cudaError_t node_copy_1d(struct node_place at, void *dst, const void *src, size_t size,
			 enum cudaMemcpyKind kind);
cudaError_t node_copy_to_symbol(struct node_place at, const void *symbol, const void *src,
				size_t size, size_t offset, enum cudaMemcpyKind kind);
cudaError_t node_copy_from_symbol(struct node_place at, void *dst, const void *symbol, size_t size,
				  size_t offset, enum cudaMemcpyKind kind);
cudaError_t node_any(struct node_place at, const cudaGraphEdgeData *edges,
		     struct cudaGraphNodeParams *given);
cudaError_t node_read_kernel(cudaGraphNode_t node, struct cudaKernelNodeParams *to);
cudaError_t node_read_copy(cudaGraphNode_t node, struct cudaMemcpy3DParms *to);
cudaError_t node_read_any(cudaGraphNode_t node, struct cudaGraphNodeParams *to);
