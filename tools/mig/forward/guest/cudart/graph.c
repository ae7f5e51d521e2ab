// SPDX-License-Identifier: MIT
/* The nodes of graphs whose parameters differ from the driver's. */
#include <string.h>

#include "array.h"
#include "hooks.h"

static cudaError_t describe_kernel(CUDA_KERNEL_NODE_PARAMS *to,
				   const struct cudaKernelNodeParams *given, bool is_function)
{
	if (!given)
		return cudaErrorInvalidValue;
	*to = (CUDA_KERNEL_NODE_PARAMS){
		given->func, given->gridDim.x, given->gridDim.y, given->gridDim.z,
		given->blockDim.x, given->blockDim.y, given->blockDim.z,
		given->sharedMemBytes, given->kernelParams, given->extra, NULL, NULL,
	};
	return is_function ? cudaSuccess : function_find(&to->func, given->func);
}

cudaError_t node_kernel(struct node_place at, const struct cudaKernelNodeParams *given)
{
	CUDA_KERNEL_NODE_PARAMS params;
	cudaError_t ret = describe_kernel(&params, given, false);

	if (ret)
		return ret;
	if (at.in_exec)
		return DRIVER(cuGraphExecKernelNodeSetParams_v2, at.exec, at.node, &params);
	if (at.node)
		return DRIVER(cuGraphKernelNodeSetParams_v2, at.node, &params);
	return DRIVER(cuGraphAddKernelNode_v2, at.made, at.graph, at.deps, at.nr_deps, &params);
}

/* Programs know a library's kernel by this error, which NVIDIA's Runtime gives for one too. */
cudaError_t node_read_kernel(cudaGraphNode_t node, struct cudaKernelNodeParams *to)
{
	CUDA_KERNEL_NODE_PARAMS p;
	cudaError_t ret = to ? DRIVER(cuGraphKernelNodeGetParams_v2, node, &p) :
			       cudaErrorInvalidValue;
	void *func = ret ? NULL : symbol_of_function(p.func) ?: p.kern;

	if (!func)
		return ret && ret != cudaErrorNotSupported ? ret : cudaErrorInvalidDeviceFunction;
	*to = (struct cudaKernelNodeParams){
		func, { p.gridDimX, p.gridDimY, p.gridDimZ },
		{ p.blockDimX, p.blockDimY, p.blockDimZ },
		p.sharedMemBytes, p.kernelParams, p.extra,
	};
	return cudaSuccess;
}

cudaError_t node_copy(struct node_place at, const struct cudaMemcpy3DParms *given)
{
	CUDA_MEMCPY3D params;
	CUcontext context = context_current();
	cudaError_t ret = copy_describe(&params, given);

	if (ret)
		return ret;
	if (at.in_exec)
		return DRIVER(cuGraphExecMemcpyNodeSetParams, at.exec, at.node, &params, context);
	if (at.node)
		return DRIVER(cuGraphMemcpyNodeSetParams, at.node, &params);
	return DRIVER(cuGraphAddMemcpyNode, at.made, at.graph, at.deps, at.nr_deps, &params,
		      context);
}

static void *pointer_of(CUmemorytype type, const void *host, CUdeviceptr device)
{
	return type == CU_MEMORYTYPE_ARRAY ? NULL : type == CU_MEMORYTYPE_HOST ? (void *)host :
										   (void *)device;
}

cudaError_t node_read_copy(cudaGraphNode_t node, struct cudaMemcpy3DParms *to)
{
	size_t src_unit = 1, dst_unit = 1;
	CUDA_MEMCPY3D p;
	cudaError_t ret = to ? DRIVER(cuGraphMemcpyNodeGetParams, node, &p) : cudaErrorInvalidValue;

	if (!ret && p.srcMemoryType == CU_MEMORYTYPE_ARRAY)
		ret = array_element_size(&src_unit, (cudaArray_t)p.srcArray);
	if (!ret && p.dstMemoryType == CU_MEMORYTYPE_ARRAY)
		ret = array_element_size(&dst_unit, (cudaArray_t)p.dstArray);
	if (ret)
		return ret;
	*to = (struct cudaMemcpy3DParms){
		(cudaArray_t)p.srcArray, { p.srcXInBytes / src_unit, p.srcY, p.srcZ },
		{ pointer_of(p.srcMemoryType, p.srcHost, p.srcDevice), p.srcPitch, 0, p.srcHeight },
		(cudaArray_t)p.dstArray, { p.dstXInBytes / dst_unit, p.dstY, p.dstZ },
		{ pointer_of(p.dstMemoryType, p.dstHost, p.dstDevice), p.dstPitch, 0, p.dstHeight },
		{ p.WidthInBytes / MAX(src_unit, dst_unit), p.Height, p.Depth },
		/* The kinds count in binary: from the device, and to the device. */
		2 * (p.srcMemoryType != CU_MEMORYTYPE_HOST) +
		(p.dstMemoryType != CU_MEMORYTYPE_HOST),
	};
	if (p.srcMemoryType == CU_MEMORYTYPE_UNIFIED || p.dstMemoryType == CU_MEMORYTYPE_UNIFIED)
		to->kind = cudaMemcpyDefault;
	return cudaSuccess;
}

cudaError_t node_copy_1d(struct node_place at, void *dst, const void *src, size_t size,
			 enum cudaMemcpyKind kind)
{
	return node_copy(at, &(struct cudaMemcpy3DParms){
		.srcPtr.ptr = (void *)src, .dstPtr.ptr = dst,
		.extent = { size, 1, 1 }, .kind = kind,
	});
}

cudaError_t node_copy_to_symbol(struct node_place at, const void *symbol, const void *src,
				size_t size, size_t offset, enum cudaMemcpyKind kind)
{
	void *dst;

	return variable_part(&dst, symbol, size, offset, kind, cudaMemcpyHostToDevice) ?:
	       node_copy_1d(at, dst, src, size, kind);
}

cudaError_t node_copy_from_symbol(struct node_place at, void *dst, const void *symbol, size_t size,
				  size_t offset, enum cudaMemcpyKind kind)
{
	void *src;

	return variable_part(&src, symbol, size, offset, kind, cudaMemcpyDeviceToHost) ?:
	       node_copy_1d(at, dst, src, size, kind);
}

_Static_assert(sizeof(struct cudaGraphNodeParams) == sizeof(CUgraphNodeParams), "they are alike");

/* But for four types, the two structs are the same. */
static cudaError_t describe(CUgraphNodeParams *to, const struct cudaGraphNodeParams *given)
{
	if (!given)
		return cudaErrorInvalidValue;
	memcpy(to, given, sizeof(*to));
	if (given->type <= cudaGraphNodeTypeMemcpy)
		memset(to->reserved1, 0, sizeof(to->reserved1));
	switch (given->type) {
	case cudaGraphNodeTypeKernel:
		return describe_kernel((void *)&to->kernel, (const void *)&given->kernel,
				       given->kernel.functionType ==
				       cudaKernelFunctionTypeFunction);
	case cudaGraphNodeTypeMemcpy:
		to->memcpy.copyCtx = context_current();
		return copy_describe(&to->memcpy.copyParams, &given->memcpy.copyParams);
	case cudaGraphNodeTypeMemset:
		return GIVE(&to->memset.ctx, context_current());
	case cudaGraphNodeTypeConditional:
		/* CUDA 12's struct ends before the context. */
		return GIVE(&to->conditional.ctx, context_current());
	default:
		return cudaSuccess;
	}
}

cudaError_t node_any(struct node_place at, const cudaGraphEdgeData *edges,
		     struct cudaGraphNodeParams *given)
{
	CUgraphNodeParams params;
	cudaError_t ret = describe(&params, given);

	if (ret)
		return ret;
	if (at.in_exec)
		return DRIVER(cuGraphExecNodeSetParams, at.exec, at.node, &params);
	if (at.node)
		return DRIVER(cuGraphNodeSetParams, at.node, &params);
	ret = DRIVER(cuGraphAddNode_v2, at.made, at.graph, at.deps, (const void *)edges, at.nr_deps,
		     &params);
	if (!ret && given->type == cudaGraphNodeTypeMemAlloc)
		given->alloc.dptr = (void *)params.alloc.dptr;
	if (!ret && given->type == cudaGraphNodeTypeConditional)
		given->conditional.phGraph_out = params.conditional.phGraph_out;
	return ret;
}

cudaError_t node_read_any(cudaGraphNode_t node, struct cudaGraphNodeParams *to)
{
	cudaError_t ret = DRIVER(cuGraphNodeGetParams, node, (void *)to);

	if (!ret && to->type <= cudaGraphNodeTypeMemcpy)
		memset(to->reserved1, 0, sizeof(to->reserved1));
	if (!ret && to->type == cudaGraphNodeTypeKernel)
		return node_read_kernel(node, (void *)&to->kernel);
	if (!ret && to->type == cudaGraphNodeTypeMemcpy)
		return node_read_copy(node, &to->memcpy.copyParams);
	if (!ret && to->type == cudaGraphNodeTypeMemset)
		to->memset.ctx = NULL;
	return ret;
}
