// SPDX-License-Identifier: MIT
/* Copies. */
#include "array.h"
#include "hooks.h"

static const struct {
	CUmemorytype from, to;
} ends[] = {
	[cudaMemcpyHostToHost] = { CU_MEMORYTYPE_HOST, CU_MEMORYTYPE_HOST },
	[cudaMemcpyHostToDevice] = { CU_MEMORYTYPE_HOST, CU_MEMORYTYPE_DEVICE },
	[cudaMemcpyDeviceToHost] = { CU_MEMORYTYPE_DEVICE, CU_MEMORYTYPE_HOST },
	[cudaMemcpyDeviceToDevice] = { CU_MEMORYTYPE_DEVICE, CU_MEMORYTYPE_DEVICE },
	[cudaMemcpyDefault] = { CU_MEMORYTYPE_UNIFIED, CU_MEMORYTYPE_UNIFIED },
};

static cudaError_t copy_queued(void *dst, const void *src, size_t size, enum cudaMemcpyKind kind,
			       cudaStream_t stream)
{
	CUdeviceptr to = (CUdeviceptr)dst, from = (CUdeviceptr)src;

	switch (kind) {
	case cudaMemcpyHostToDevice:
		return DRIVER(cuMemcpyHtoDAsync_v2, to, src, size, stream);
	case cudaMemcpyDeviceToHost:
		return DRIVER(cuMemcpyDtoHAsync_v2, dst, from, size, stream);
	case cudaMemcpyDeviceToDevice:
		return DRIVER(cuMemcpyDtoDAsync_v2, to, from, size, stream);
	default:
		return DRIVER(cuMemcpyAsync, to, from, size, stream);
	}
}

static cudaError_t copy_blocking(void *dst, const void *src, size_t size, enum cudaMemcpyKind kind,
				 bool per_thread)
{
	CUdeviceptr to = (CUdeviceptr)dst, from = (CUdeviceptr)src;

	switch (kind) {
	case cudaMemcpyHostToDevice:
		return DRIVER_AS(per_thread, cuMemcpyHtoD_v2, to, src, size);
	case cudaMemcpyDeviceToHost:
		return DRIVER_AS(per_thread, cuMemcpyDtoH_v2, dst, from, size);
	case cudaMemcpyDeviceToDevice:
		return DRIVER_AS(per_thread, cuMemcpyDtoD_v2, to, from, size);
	default:
		return DRIVER_AS(per_thread, cuMemcpy, to, from, size);
	}
}

cudaError_t copy(void *dst, const void *src, size_t size, enum cudaMemcpyKind kind,
		 struct order order)
{
	if (!size)
		return cudaSuccess;
	if (kind > cudaMemcpyDefault)
		return cudaErrorInvalidMemcpyDirection;
	return order.queued ? copy_queued(dst, src, size, kind, order.stream) :
			      copy_blocking(dst, src, size, kind, order.per_thread);
}

cudaError_t copy_peer(void *dst, int dst_device, const void *src, int src_device, size_t size,
		      struct order order)
{
	if (size && (device_check(dst_device) || device_check(src_device)))
		return cudaErrorInvalidDevice;
	return copy(dst, src, size, cudaMemcpyDeviceToDevice, order);
}

/* Each attribute serves the copies from its index up to that of the next. */
static cudaError_t check_batch(const struct cudaMemcpyAttributes *attributes, const size_t *starts,
			       size_t nr_attributes, size_t count)
{
	if (!attributes || !starts || !nr_attributes || starts[0])
		return cudaErrorInvalidValue;
	for (size_t i = 0; i < nr_attributes; i++) {
		if (starts[i] >= count || (i && starts[i] <= starts[i - 1]) ||
		    attributes[i].srcAccessOrder < cudaMemcpySrcAccessOrderStream ||
		    attributes[i].srcAccessOrder > cudaMemcpySrcAccessOrderAny)
			return cudaErrorInvalidValue;
	}
	return cudaSuccess;
}

cudaError_t copy_batch(void *const *dsts, const void *const *srcs, const size_t *sizes,
		       size_t count, const struct cudaMemcpyAttributes *attributes,
		       const size_t *starts, size_t nr_attributes, size_t *failed,
		       cudaStream_t stream)
{
	cudaError_t ret = check_batch(attributes, starts, nr_attributes, count);
	bool must_wait = false;

	GIVE(failed, SIZE_MAX);
	if (ret || !dsts || !srcs || !sizes || !stream || stream == cudaStreamLegacy)
		return cudaErrorInvalidValue;
	for (size_t i = 0; i < count; i++) {
		ret = copy(dsts[i], srcs[i], sizes[i], cudaMemcpyDefault, QUEUED(stream));
		if (ret) {
			GIVE(failed, i);
			return ret;
		}
	}
	/* With this, the program may reuse its source as soon as the call returns. */
	for (size_t i = 0; i < nr_attributes; i++)
		must_wait |= attributes[i].srcAccessOrder == cudaMemcpySrcAccessOrderDuringApiCall;
	return must_wait ? DRIVER(cuStreamSynchronize, stream) : cudaSuccess;
}

static bool fits(struct cudaExtent extent, const struct cudaPitchedPtr *in)
{
	return ((extent.height <= 1 && extent.depth <= 1) || extent.width <= in->pitch) &&
	       (extent.depth <= 1 || extent.height <= in->ysize);
}

static CUmemorytype type_of(cudaArray_const_t array, CUmemorytype otherwise)
{
	return array ? CU_MEMORYTYPE_ARRAY : otherwise;
}

static cudaError_t check_direction(enum cudaMemcpyKind kind, bool to_array, bool from_array)
{
	return kind > cudaMemcpyDefault || (to_array && ends[kind].to == CU_MEMORYTYPE_HOST) ||
	       (from_array && ends[kind].from == CU_MEMORYTYPE_HOST) ?
	       cudaErrorInvalidMemcpyDirection : cudaSuccess;
}

/* Widths and places in an array count its elements. */
cudaError_t copy_describe(CUDA_MEMCPY3D *to, const struct cudaMemcpy3DParms *from)
{
	size_t src_unit = 1, dst_unit = 1;
	struct cudaExtent extent;
	cudaError_t ret = from ? check_direction(from->kind, from->dstArray, from->srcArray) :
				 cudaErrorInvalidValue;

	if (ret || !from->srcPtr.ptr == !from->srcArray || !from->dstPtr.ptr == !from->dstArray)
		return ret ?: cudaErrorInvalidValue;
	ret = from->srcArray ? array_element_size(&src_unit, from->srcArray) : ret;
	ret = !ret && from->dstArray ? array_element_size(&dst_unit, from->dstArray) : ret;
	extent = from->extent;
	if (ret || (from->srcArray && from->dstArray && src_unit != dst_unit) ||
	    __builtin_mul_overflow(extent.width, MAX(src_unit, dst_unit), &extent.width))
		return ret ?: cudaErrorInvalidValue;
	if ((!from->srcArray && !fits(extent, &from->srcPtr)) ||
	    (!from->dstArray && !fits(extent, &from->dstPtr)))
		return from->srcArray || from->dstArray ? cudaErrorInvalidValue :
							  cudaErrorInvalidPitchValue;
	*to = (CUDA_MEMCPY3D){
		.srcXInBytes = from->srcPos.x * src_unit, from->srcPos.y, from->srcPos.z,
		.srcMemoryType = type_of(from->srcArray, ends[from->kind].from),
		from->srcPtr.ptr, (CUdeviceptr)from->srcPtr.ptr, (CUarray)from->srcArray,
		.srcPitch = from->srcPtr.pitch, from->srcPtr.ysize,
		.dstXInBytes = from->dstPos.x * dst_unit, from->dstPos.y, from->dstPos.z,
		.dstMemoryType = type_of(from->dstArray, ends[from->kind].to),
		from->dstPtr.ptr, (CUdeviceptr)from->dstPtr.ptr, (CUarray)from->dstArray,
		.dstPitch = from->dstPtr.pitch, from->dstPtr.ysize,
		.WidthInBytes = extent.width, extent.height, extent.depth,
	};
	return cudaSuccess;
}

cudaError_t copy_3d(const struct cudaMemcpy3DParms *params, struct order order)
{
	CUDA_MEMCPY3D described;
	cudaError_t ret;

	if (params && (!params->extent.width || !params->extent.height || !params->extent.depth))
		return cudaSuccess;
	ret = copy_describe(&described, params);
	if (ret)
		return ret;
	if (order.queued)
		return DRIVER(cuMemcpy3DAsync_v2, &described, order.stream);
	return DRIVER_AS(order.per_thread, cuMemcpy3D_v2, &described);
}

cudaError_t copy_3d_peer(const struct cudaMemcpy3DPeerParms *p, struct order order)
{
	struct cudaMemcpy3DParms params;

	if (!p)
		return cudaErrorInvalidValue;
	params = (struct cudaMemcpy3DParms){
		p->srcArray, p->srcPos, p->srcPtr, p->dstArray, p->dstPos, p->dstPtr, p->extent,
		cudaMemcpyDeviceToDevice,
	};
	return device_check(p->srcDevice) ?: device_check(p->dstDevice) ?: copy_3d(&params, order);
}

cudaError_t copy_rows(struct rows dst, struct rows src, size_t width, size_t height,
		      enum cudaMemcpyKind kind, struct order order)
{
	cudaError_t ret = check_direction(kind, dst.in_array, src.in_array);
	CUDA_MEMCPY2D described = {
		src.x, src.y, CU_MEMORYTYPE_ARRAY, src.pointer, (CUdeviceptr)src.pointer,
		(CUarray)src.array, src.pitch,
		dst.x, dst.y, CU_MEMORYTYPE_ARRAY, (void *)dst.pointer, (CUdeviceptr)dst.pointer,
		(CUarray)dst.array, dst.pitch,
		width, height,
	};

	if (!width || !height)
		return cudaSuccess;
	if (height > 1 &&
	    ((!dst.in_array && width > dst.pitch) || (!src.in_array && width > src.pitch)))
		return cudaErrorInvalidPitchValue;
	if (ret)
		return ret;
	if (!src.in_array)
		described.srcMemoryType = ends[kind].from;
	if (!dst.in_array)
		described.dstMemoryType = ends[kind].to;
	if (order.queued)
		return DRIVER(cuMemcpy2DAsync_v2, &described, order.stream);
	return DRIVER_AS(order.per_thread, cuMemcpy2DUnaligned_v2, &described);
}

/* Sets an array's pitch to the bytes of a row. Plain memory is one endless row. */
static cudaError_t measure(struct rows *end)
{
	struct cudaExtent extent;
	cudaError_t ret;

	if (!end->in_array)
		return GIVE(&end->pitch, SIZE_MAX);
	ret = array_info(NULL, &extent, NULL, end->array) ?:
	      array_element_size(&end->pitch, end->array);
	if (!ret)
		end->pitch *= extent.width;
	return ret ?: end->x < end->pitch ? cudaSuccess : cudaErrorInvalidValue;
}

static struct rows piece_of(struct rows end, size_t done, size_t width)
{
	if (!end.in_array)
		return IN_ROWS((const char *)end.pointer + done, width);
	return IN_ARRAY(end.array, (end.x + done) % end.pitch, end.y + (end.x + done) / end.pitch);
}

cudaError_t copy_run(struct rows dst, struct rows src, size_t size, enum cudaMemcpyKind kind,
		     struct order order)
{
	cudaError_t ret = size ? measure(&dst) ?: measure(&src) : cudaSuccess;
	size_t pitch = MIN(dst.pitch, src.pitch), width, height;
	bool in_step = !dst.in_array || !src.in_array || dst.pitch == src.pitch;

	for (size_t done = 0; !ret && done < size; done += width * height) {
		width = MIN(size - done, MIN(dst.pitch - piece_of(dst, done, 0).x,
					     src.pitch - piece_of(src, done, 0).x));
		height = in_step && width == pitch ? (size - done) / width : 1;
		ret = copy_rows(piece_of(dst, done, width), piece_of(src, done, width), width,
				height, kind, order);
	}
	return ret;
}

cudaError_t variable_part(void **address, const void *symbol, size_t size, size_t offset,
			  enum cudaMemcpyKind kind, enum cudaMemcpyKind natural)
{
	size_t whole;
	cudaError_t ret = variable_find(address, &whole, symbol);

	if (ret || offset > whole || size > whole - offset)
		return ret ?: cudaErrorInvalidValue;
	if (kind != natural && kind != cudaMemcpyDeviceToDevice && kind != cudaMemcpyDefault)
		return cudaErrorInvalidMemcpyDirection;
	*address = (char *)*address + offset;
	return cudaSuccess;
}

cudaError_t copy_to_symbol(const void *symbol, const void *src, size_t size, size_t offset,
			   enum cudaMemcpyKind kind, struct order order)
{
	void *dst;

	if (!size)
		return cudaSuccess;
	return variable_part(&dst, symbol, size, offset, kind, cudaMemcpyHostToDevice) ?:
	       copy(dst, src, size, kind, order);
}

cudaError_t copy_from_symbol(void *dst, const void *symbol, size_t size, size_t offset,
			     enum cudaMemcpyKind kind, struct order order)
{
	void *src;

	if (!size)
		return cudaSuccess;
	return variable_part(&src, symbol, size, offset, kind, cudaMemcpyDeviceToHost) ?:
	       copy(dst, src, size, kind, order);
}
