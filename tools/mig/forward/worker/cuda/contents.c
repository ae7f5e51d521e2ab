// SPDX-License-Identifier: MIT
/* A piece is a bit for each of its pages, and then the pages whose bits are set. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "contents.h"
#include "forward/worker/core/history.h"
#include "nvidia/arrays.h"

#define PAGE	4096UL
#define PIECE	(2UL << 20)

struct moved {
	uint64_t was, size, is;
	char name[48];
};

/*
 * Three pieces of pinned memory. The GPU copies one of the first two while the other, @piece, is
 * saved or restored. The third is for what a variable holds before it is restored.
 */
static char *pinned, *piece;
static struct buffer moves;
/* No variable that has moved lay outside these. */
static uint64_t lowest, highest;

void contents_begin(struct transfer *transfer)
{
	transfer_check(transfer, driver.cuMemHostAlloc((void **)&pinned, 3 * PIECE,
						       CU_MEMHOSTALLOC_PORTABLE),
		       "pin a buffer");
	piece = pinned;
	lowest = UINT64_MAX;
	highest = 0;
}

void contents_end(struct transfer *transfer)
{
	if (pinned)
		driver.cuMemFreeHost(pinned);
	pinned = NULL;
	buffer_clear(&moves);
}

void contents_note_moved(uint64_t was, uint64_t size, uint64_t is, const char *name)
{
	struct moved move = { was, size, is, "" };

	copy_string(move.name, name, sizeof(move.name));
	must_have_memory(buffer_append(&moves, &move, sizeof(move)));
	lowest = MIN(lowest, was);
	highest = MAX(highest, was + size);
}

static const struct moved *find_moved(uint64_t address)
{
	for_each_in(const struct moved, each, &moves) {
		if (address - each->was < each->size)
			return each;
	}
	return NULL;
}

/* @fresh may be NULL. */
static void check_pointers(struct transfer *transfer, size_t size, const uint64_t *fresh)
{
	uint64_t *words = (uint64_t *)piece;

	for (size_t i = 0; moves.size && i < size / sizeof(*words); i++) {
		const struct moved *move = words[i] - lowest < highest - lowest ?
					   find_moved(words[i]) : NULL;

		if (move && fresh && fresh[i] == words[i] - move->was + move->is)
			words[i] = fresh[i];
		else if (move)
			transfer_require(transfer, false, "the global %s has moved, and %s",
					 move->name, "device memory points to it");
	}
}

static bool is_zero(const char *bytes, size_t size)
{
	return !*bytes && !memcmp(bytes, bytes + 1, size - 1);
}

/* Returns whether it has any page. If not, a restore leaves the buffer as it was. */
static bool transfer_piece(struct transfer *transfer, size_t size)
{
	uint8_t present[PIECE / PAGE / NBBY] = {};
	size_t nr_pages = howmany(size, PAGE);

	for (size_t i = 0; !transfer->restoring && i < nr_pages; i++) {
		if (!is_zero(piece + i * PAGE, MIN(PAGE, size - i * PAGE)))
			setbit(present, i);
	}
	transfer_bytes(transfer, present, howmany(nr_pages, NBBY));
	if (is_zero((char *)present, sizeof(present)))
		return false;
	for (size_t i = 0; i < nr_pages; i++) {
		if (isset(present, i))
			transfer_bytes(transfer, piece + i * PAGE, MIN(PAGE, size - i * PAGE));
		else if (transfer->restoring)
			memset(piece + i * PAGE, 0, MIN(PAGE, size - i * PAGE));
	}
	return true;
}

static char *other_piece(void)
{
	return piece == pinned ? pinned + PIECE : pinned;
}

static CUresult fetch(uint64_t address, uint64_t left)
{
	return driver.cuMemcpyDtoHAsync_v2(other_piece(), address, MIN(PIECE, left), NULL);
}

/* @left is the size of the rest of the range. Unless this piece is the first, it is on its way. */
static CUresult save_piece(struct transfer *transfer, uint64_t address, uint64_t left,
			   bool is_first)
{
	CUresult ret = is_first ? fetch(address, left) : CUDA_SUCCESS;

	ret = ret ?: driver.cuStreamSynchronize(NULL);
	piece = other_piece();
	if (!ret && left > PIECE)
		ret = fetch(address + PIECE, left - PIECE);
	if (!ret)
		transfer_piece(transfer, MIN(PIECE, left));
	return ret;
}

static CUresult restore_piece(struct transfer *transfer, uint64_t address, size_t size,
			      bool is_variable)
{
	uint64_t *fresh = is_variable && moves.size ? (uint64_t *)(pinned + 2 * PIECE) : NULL;
	CUresult ret = fresh ? driver.cuMemcpyDtoH_v2(fresh, address, size) : CUDA_SUCCESS;

	if (ret || !transfer_piece(transfer, size))
		return ret ?: driver.cuMemsetD8_v2(address, 0, size);
	check_pointers(transfer, size, fresh);
	ret = driver.cuStreamSynchronize(NULL) ?:
	      driver.cuMemcpyHtoDAsync_v2(address, piece, size, NULL);
	piece = other_piece();
	return ret;
}

static void transfer_range(struct transfer *transfer, uint64_t address, uint64_t size,
			   bool is_variable)
{
	CUresult ret = CUDA_SUCCESS;

	if (!transfer_expect(transfer, transfer_number(transfer, size) == size))
		return;
	for (uint64_t at = 0; !ret && at < size && transfer_is_good(transfer); at += PIECE) {
		if (transfer->restoring)
			ret = restore_piece(transfer, address + at, MIN(PIECE, size - at),
					    is_variable);
		else
			ret = save_piece(transfer, address + at, size - at, !at);
	}
	transfer_check(transfer, driver.cuStreamSynchronize(NULL) ?: ret, "copy device memory");
}

void contents_of_range(struct transfer *transfer, uint64_t address, uint64_t size)
{
	transfer_range(transfer, address, size, false);
}

void contents_of_variable(struct transfer *transfer, uint64_t address, uint64_t size)
{
	transfer_range(transfer, address, size, true);
}

CUresult map_for_use(uint64_t address, uint64_t size, CUmemGenericAllocationHandle physical)
{
	const CUmemAccessDesc access = {
		{ .type = CU_MEM_LOCATION_TYPE_DEVICE }, CU_MEM_ACCESS_FLAGS_PROT_READWRITE,
	};
	CUresult ret = driver.cuMemMap(address, size, 0, physical, 0);

	if (ret)
		return ret;
	ret = driver.cuMemSetAccess(address, size, &access, 1);
	if (ret)
		driver.cuMemUnmap(address, size);
	return ret;
}

void contents_of_physical(struct transfer *transfer, CUmemGenericAllocationHandle physical,
			  uint64_t size)
{
	CUdeviceptr address;

	if (!transfer_check(transfer, driver.cuMemAddressReserve(&address, size, 0, 0, 0),
			    "reserve addresses"))
		return;
	if (transfer_check(transfer, map_for_use(address, size, physical), "map memory")) {
		contents_of_range(transfer, address, size);
		driver.cuCtxSynchronize();
		driver.cuMemUnmap(address, size);
	}
	driver.cuMemAddressFree(address, size);
}

static void transfer_rows(struct transfer *transfer, CUarray array, size_t pitch, size_t y,
			  size_t z, size_t nr_rows)
{
	CUDA_MEMCPY3D in = {
		.srcMemoryType = CU_MEMORYTYPE_HOST, .srcHost = piece, .srcPitch = pitch,
		.dstMemoryType = CU_MEMORYTYPE_ARRAY, .dstArray = array, .dstY = y, .dstZ = z,
		.WidthInBytes = pitch, .Height = nr_rows, .Depth = 1, .srcHeight = nr_rows,
	};
	CUDA_MEMCPY3D out = {
		.srcMemoryType = CU_MEMORYTYPE_ARRAY, .srcArray = array, .srcY = y, .srcZ = z,
		.dstMemoryType = CU_MEMORYTYPE_HOST, .dstHost = piece, .dstPitch = pitch,
		.WidthInBytes = pitch, .Height = nr_rows, .Depth = 1, .dstHeight = nr_rows,
	};

	if (!transfer->restoring)
		transfer_check(transfer, driver.cuMemcpy3D_v2(&out), "copy an array");
	if (!transfer_piece(transfer, pitch * nr_rows))
		memset(piece, 0, pitch * nr_rows);
	if (transfer->restoring)
		transfer_check(transfer, driver.cuMemcpy3D_v2(&in), "copy an array");
}

void contents_of_array(struct transfer *transfer, CUarray array)
{
	CUDA_ARRAY3D_DESCRIPTOR shape = {};
	size_t pitch, height;

	transfer_check(transfer, driver.cuArray3DGetDescriptor_v2(&shape, array), "read an array");
	pitch = shape.Width * element_size(shape.Format, shape.NumChannels);
	height = shape.Height ?: 1;
	if (!pitch || pitch > PIECE) {
		transfer_require(transfer, false, "an array of format %#x cannot be saved",
				 shape.Format);
		return;
	}
	for (size_t z = 0; z < (shape.Depth ?: 1); z++) {
		for (size_t y = 0; y < height && transfer_is_good(transfer); y += PIECE / pitch)
			transfer_rows(transfer, array, pitch, y, z, MIN(PIECE / pitch, height - y));
	}
}
