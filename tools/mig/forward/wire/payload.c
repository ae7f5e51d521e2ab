// SPDX-License-Identifier: MIT
#include "payload.h"

bool place_span(const struct proto_place *place, const struct proto_extent *extent, uint64_t *span)
{
	uint64_t rows, end;

	if (!extent->width || !extent->height || !extent->depth)
		return false;
	if ((extent->height > 1 || extent->depth > 1) && place->pitch < extent->width)
		return false;
	if (extent->depth > 1 && place->rows < extent->height)
		return false;
	return !__builtin_mul_overflow(extent->depth - 1, place->rows, &rows) &&
	       !__builtin_add_overflow(rows, extent->height - 1, &rows) &&
	       !__builtin_mul_overflow(rows, place->pitch, span) &&
	       !__builtin_add_overflow(*span, extent->width, span) &&
	       !__builtin_add_overflow(*span, place->address, &end);
}

bool fill_span(const struct proto_fill *fill, uint64_t *span)
{
	struct proto_extent extent = { .height = fill->height, .depth = 1 };
	uint32_t size = fill->element_size;

	if (size != 1 && size != 2 && size != 4)
		return false;
	if (fill->dst.address % size || (fill->height > 1 && fill->dst.pitch % size))
		return false;
	return !__builtin_mul_overflow(fill->width, size, &extent.width) &&
	       place_span(&fill->dst, &extent, span);
}

bool jit_option_is_plain(uint32_t option)
{
	switch (option) {
	case CU_JIT_MAX_REGISTERS ... CU_JIT_WALL_TIME:
	case CU_JIT_OPTIMIZATION_LEVEL ... CU_JIT_FAST_COMPILE:
	case CU_JIT_LTO ... CU_JIT_FMA:
	case CU_JIT_OPTIMIZE_UNUSED_DEVICE_VARIABLES ... CU_JIT_OVERRIDE_DIRECTIVE_VALUES:
	case CU_JIT_SPLIT_COMPILE:
		return true;
	default:
		return false;
	}
}

bool launch_attribute_is_plain(uint32_t id)
{
	switch (id) {
	case CU_LAUNCH_ATTRIBUTE_IGNORE:
	case CU_LAUNCH_ATTRIBUTE_COOPERATIVE ... CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION:
	case CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE:
	case CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION:
	case CU_LAUNCH_ATTRIBUTE_PRIORITY ... CU_LAUNCH_ATTRIBUTE_PREFERRED_CLUSTER_DIMENSION:
	case CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT:
	case CU_LAUNCH_ATTRIBUTE_NVLINK_UTIL_CENTRIC_SCHEDULING:
	case CU_LAUNCH_ATTRIBUTE_PORTABLE_CLUSTER_SIZE_MODE:
	case CU_LAUNCH_ATTRIBUTE_SHARED_MEMORY_MODE:
		return true;
	default:
		return false;
	}
}

size_t launch_attribute_size(uint32_t id)
{
	if (id == CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP)
		return sizeof(CUlaunchMemSyncDomainMap);
	return id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION ||
	       id == CU_LAUNCH_ATTRIBUTE_PREFERRED_CLUSTER_DIMENSION ?
	       3 * sizeof(int) : sizeof(int);
}

/* One that is not valid is for the driver to refuse. */
bool location_is_plain(CUmemLocation location)
{
	return (uint32_t)location.type <= CU_MEM_LOCATION_TYPE_DEVICE;
}

/* Frameworks ask for a file descriptor in case they should ever share the memory. */
bool handle_types_are_plain(uint32_t types)
{
	return types <= CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;
}

unsigned int memory_op_size(uint32_t operation)
{
	switch (operation) {
	case CU_STREAM_MEM_OP_WAIT_VALUE_32:
	case CU_STREAM_MEM_OP_WRITE_VALUE_32:
		return sizeof(uint32_t);
	case CU_STREAM_MEM_OP_WAIT_VALUE_64:
	case CU_STREAM_MEM_OP_WRITE_VALUE_64:
		return sizeof(uint64_t);
	default:
		return 0;
	}
}

int jit_log_buffer(uint32_t option)
{
	if (option == CU_JIT_INFO_LOG_BUFFER)
		return 0;
	return option == CU_JIT_ERROR_LOG_BUFFER ? 1 : -1;
}

int jit_log_size(uint32_t option)
{
	if (option == CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES)
		return 0;
	return option == CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES ? 1 : -1;
}
