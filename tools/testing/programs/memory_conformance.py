# SPDX-License-Identifier: GPL-2.0
"""What NVIDIA documents of mapped, pooled and managed memory, and of streams that watch memory."""

import time
import unittest
from ctypes import c_int, c_uint, create_string_buffer, memmove, string_at

from arguments import (
    AT_LEAST,
    DEVICE,
    EQUAL,
    GRAIN,
    HOST,
    NON_BLOCKING,
    ON_HOST,
    READ,
    READ_WRITE,
    WAIT_64,
    WRITE_32,
    access,
    copy_2d,
    launch_config,
    memory_op,
    physical,
    place,
    pool_properties,
)
from case import Case, noise, numbers
from driver import WORD, cu, download, ints, launch, params, words
from moves import no_moves

THRESHOLD, RESERVED_NOW, USED_NOW, AUTO_FREE = 4, 5, 7, 1
GRAPHS_NOW, GRAPHS_AT_MOST = 0, 1


class Virtual(Case):
    def reserve(self, count, at=0):
        base = cu.MemAddressReserve(WORD, count * GRAIN, 0, at, 0)
        self.addCleanup(cu.MemAddressFree, base, count * GRAIN)
        self.addCleanup(cu.MemUnmap, base, count * GRAIN)
        return base

    def back(self, base, count=1):
        """As PyTorch does: many small mappings, whose handles are released at once."""
        for at in range(base, base + count * GRAIN, GRAIN):
            memory = cu.MemCreate(WORD, GRAIN, physical(), 0)
            cu.MemMap(at, GRAIN, 0, memory, 0)
            cu.MemRelease(memory)
        cu.MemSetAccess(base, count * GRAIN, access(), 1)

    def test_copies_and_fills_pass_from_one_mapping_to_the_next(self):
        base, data = self.reserve(8), noise(2 * GRAIN + 100)
        self.back(base, 4)
        cu.MemcpyHtoD(base + GRAIN - 50, data, len(data))
        self.assertEqual(download(base + GRAIN - 50, len(data)), data)
        cu.MemsetD8(base + 2 * GRAIN - 2, 7, 4)
        self.assertEqual(download(base + 2 * GRAIN - 2, 4), b"\7" * 4)
        rows = cu.MemAllocHost(WORD, 8)
        cu.Memcpy2D(copy_2d(place(rows, HOST, 4), place(base + GRAIN, DEVICE, 2 * GRAIN), 4, 2))
        self.assertEqual(string_at(rows, 8), data[50:54] + data[2 * GRAIN + 50 :][:4])
        self.fails("INVALID_VALUE", cu.MemcpyHtoD, base + 4 * GRAIN - 2, b"past", 4)

    def test_a_kernel_sees_one_array(self):
        base = self.reserve(2)
        self.back(base, 2)
        cu.MemsetD8(base, 0, 2 * GRAIN)
        launch(self.add, base + GRAIN - 8, 5, block=4)
        self.computed(numbers(base + GRAIN - 8, 4), [5] * 4)

    def test_memory_keeps_its_bytes_at_another_address(self):
        base, memory = self.reserve(4), cu.MemCreate(WORD, GRAIN, physical(), 0)
        for at in base, base + 2 * GRAIN:
            cu.MemMap(at, GRAIN, 0, memory, 0)
            cu.MemSetAccess(at, GRAIN, access(), 1)
        cu.MemRelease(memory)
        cu.MemcpyHtoD(base + 9, b"twice", 5)
        cu.CtxSynchronize()
        cu.MemUnmap(base, GRAIN)
        self.assertEqual(download(base + 2 * GRAIN + 9, 5), b"twice")
        self.fails("INVALID_VALUE", download, base + 9, 5)

    def test_memory_is_given_back_with_its_last_mapping(self):
        base, total = self.reserve(64), cu.MemGetInfo(WORD, WORD)[1]
        for _ in range(min(total // (64 * GRAIN) + 2, 50)):
            memory = cu.MemCreate(WORD, 64 * GRAIN, physical(), 0)
            cu.MemMap(base, 64 * GRAIN, 0, memory, 0)
            cu.MemRelease(memory)
            self.assertEqual(cu.MemRetainAllocationHandle(WORD, base + GRAIN), memory)
            cu.MemRelease(memory)
            cu.MemUnmap(base, 64 * GRAIN)

    def test_it_says_what_it_was_given(self):
        self.assertEqual(GRAIN % cu.MemGetAllocationGranularity(WORD, physical(), 0), 0)
        base, memory = self.reserve(1), cu.MemCreate(WORD, GRAIN, physical(), 0)
        cu.MemGetAllocationPropertiesFromHandle(found := create_string_buffer(32), memory)
        self.assertEqual(found[:16], physical()[:16])
        cu.MemMap(base, GRAIN, 0, memory, 0)
        cu.MemRelease(memory)
        for flags in READ, READ_WRITE, 0:
            cu.MemSetAccess(base, GRAIN, access(flags), 1)
            self.assertEqual(cu.MemGetAccess(WORD, access(), base), flags)

    def test_it_outlives_its_context(self):
        base, other = self.reserve(1), cu.CtxCreate(WORD, 0, 0)
        self.back(base)
        cu.MemcpyHtoD(base, b"kept", 4)
        cu.CtxSynchronize()
        cu.CtxDestroy(other)
        self.assertEqual(download(base, 4), b"kept")


class Pools(Case):
    def test_memory_is_used_again_in_the_order_of_its_stream(self):
        results = cu.MemAllocHost(WORD, 4 * 50)
        with self.held(self.stream):
            for i in range(50):
                taken = cu.MemAllocAsync(WORD, 1 << 20, self.stream)
                cu.MemsetD32Async(taken, i, 1, self.stream)
                cu.MemcpyDtoHAsync(results + 4 * i, taken, 4, self.stream)
                cu.MemFreeAsync(taken, self.stream)
        self.assertEqual(list((c_uint * 50).from_address(results)), list(range(50)))

    def test_a_stream_does_not_get_what_another_still_uses(self):
        other, result = cu.StreamCreate(WORD, NON_BLOCKING), cu.MemAllocHost(WORD, 4)
        pool = cu.MemPoolCreate(WORD, pool_properties())
        first = cu.MemAllocFromPoolAsync(WORD, 4096, pool, self.stream)
        cu.MemsetD32Async(first, 1, 1, self.stream)
        cu.StreamSynchronize(self.stream)
        with self.held(self.stream):
            cu.MemcpyDtoHAsync(result, first, 4, self.stream)
            cu.MemFreeAsync(first, self.stream)
            second = cu.MemAllocFromPoolAsync(WORD, 4096, pool, other)
            cu.MemsetD32Async(second, 2, 1, other)
            cu.StreamSynchronize(other)
        self.assertEqual(string_at(result, 1), b"\1")
        cu.MemFreeAsync(second, other)
        cu.CtxSynchronize()
        self.assertEqual(cu.MemPoolGetAttribute(pool, USED_NOW, WORD), 0)
        cu.MemPoolDestroy(pool)

    def test_more_than_the_device_has_passes_through_a_pool(self):
        total = cu.MemGetInfo(WORD, WORD)[1]
        for _ in range(12):
            cu.MemFreeAsync(cu.MemAllocAsync(WORD, min(total // 8, 1 << 30), 0), 0)
        cu.CtxSynchronize()
        pool = cu.DeviceGetMemPool(WORD, 0)
        self.assertEqual(cu.MemPoolGetAttribute(pool, USED_NOW, WORD), 0)

    def test_a_pool_keeps_memory_until_it_is_trimmed(self):
        pool, default = cu.MemPoolCreate(WORD, pool_properties()), cu.DeviceGetMemPool(WORD, 0)
        cu.MemPoolSetAttribute(pool, THRESHOLD, words(1 << 40))
        cu.MemPoolSetAccess(pool, access(), 1)
        self.assertEqual(cu.MemPoolGetAccess(c_int, pool, access()), READ_WRITE)
        cu.DeviceSetMemPool(0, pool)
        # A save gives a pool's unused memory back.
        with no_moves():
            cu.MemFreeAsync(cu.MemAllocAsync(WORD, 4096, 0), 0)
            cu.CtxSynchronize()
            self.assertGreaterEqual(cu.MemPoolGetAttribute(pool, RESERVED_NOW, WORD), 4096)
        cu.MemPoolTrimTo(pool, 0)
        self.assertEqual(cu.MemPoolGetAttribute(pool, RESERVED_NOW, WORD), 0)
        if cu.DriverGetVersion(c_int) >= 13000:
            self.assertEqual(cu.MemGetMemPool(WORD, access(), 1), pool)
            cu.MemSetMemPool(access(), 1, cu.MemGetDefaultMemPool(WORD, access(), 1))
            self.assertEqual(cu.DeviceGetMemPool(WORD, 0), default)
        cu.MemPoolDestroy(pool)
        self.assertEqual(cu.DeviceGetMemPool(WORD, 0), cu.DeviceGetDefaultMemPool(WORD, 0))

    def test_a_graph_allocates_and_frees(self):
        cu.StreamBeginCapture(self.stream, 0)
        for size in 4096, 64:
            scratch = cu.MemAllocAsync(WORD, size, self.stream)
            cu.MemcpyDtoDAsync(scratch, self.data, size, self.stream)
            launch(self.add, scratch, 3, stream=self.stream)
            cu.MemcpyDtoDAsync(self.data, scratch, size, self.stream)
            cu.MemFreeAsync(scratch, self.stream)
        graph = cu.GraphInstantiateWithFlags(WORD, cu.StreamEndCapture(self.stream, WORD), 0)
        for _ in range(3):
            cu.GraphLaunch(graph, self.stream)
        cu.StreamSynchronize(self.stream)
        self.computed(numbers(self.data), [18])

    def test_a_graph_leaves_its_result_allocated(self):
        cu.StreamBeginCapture(self.stream, 0)
        result = cu.MemAllocAsync(WORD, 4096, self.stream)
        cu.MemsetD32Async(result, 6, 1024, self.stream)
        graph = cu.StreamEndCapture(self.stream, WORD)
        again = cu.GraphInstantiateWithFlags(WORD, graph, AUTO_FREE)
        for _ in range(2):
            cu.GraphLaunch(again, self.stream)
        cu.StreamSynchronize(self.stream)
        cu.GraphExecDestroy(again)
        cu.GraphDestroy(graph)
        self.computed(numbers(result + 4092), [6])
        self.assertGreaterEqual(cu.DeviceGetGraphMemAttribute(0, GRAPHS_NOW, WORD), 4096)
        cu.MemFree(result)
        cu.DeviceGraphMemTrim(0)
        cu.DeviceSetGraphMemAttribute(0, GRAPHS_AT_MOST, words(0))
        self.assertEqual(cu.DeviceGetGraphMemAttribute(0, GRAPHS_AT_MOST, WORD), 0)


class Managed(Case):
    def test_both_sides_use_one_pointer(self):
        managed = cu.MemAllocManaged(WORD, 4096, 1)
        array = (c_uint * 4).from_address(managed)
        array[:] = 1, 2, 3, 4
        launch(self.add, managed, 10, block=4, stream=self.stream)
        cu.StreamSynchronize(self.stream)
        self.computed(list(array), [11, 12, 13, 14])
        cu.MemFree(managed)

    def test_advice_changes_no_byte(self):
        managed, found = cu.MemAllocManaged(WORD, 4096, 1), params(9)
        memmove(managed, b"same", 4)
        cu.MemAdvise_(managed, 4096, 5, 0)
        cu.MemAdvise(managed, 4096, 3, ON_HOST)
        cu.MemPrefetchAsync_(managed, 4096, -1, self.stream)
        cu.MemPrefetchAsync(managed, 4096, ON_HOST, 0, self.stream)
        cu.StreamAttachMemAsync(self.stream, managed, 0, 4)
        cu.StreamSynchronize(self.stream)
        self.assertEqual(string_at(managed, 4), b"same")
        self.assertEqual(cu.MemRangeGetAttribute(c_int, 4, 1, managed, 4096), 0)
        cu.MemRangeGetAttributes(found, words(4), ints(1), 1, managed, 4096)
        self.assertEqual(found.stored[0], 0)

    def test_copies_and_fills(self):
        managed, data = cu.MemAllocManaged(WORD, 8192, 1), noise(4096)
        cu.MemcpyHtoD(managed, data, 4096)
        cu.Memcpy(managed + 4096, managed, 4096)
        cu.MemcpyDtoD(self.data, managed + 4096, 4096)
        cu.CtxSynchronize()
        self.computed(download(self.data, 4096), data)
        cu.MemsetD8(managed, 7, 2)
        cu.CtxSynchronize()
        self.computed(string_at(managed, 4), b"\7\7" + data[2:4])
        cu.MemFree(managed)


class MemoryOperations(Case):
    def test_a_stream_waits_for_the_host(self):
        flags = cu.MemAllocHost(WORD, 8)
        memmove(flags, bytes(8), 8)
        cu.StreamWaitValue32(self.stream, flags, 2, AT_LEAST)
        cu.StreamWriteValue32(self.stream, flags + 4, 9, 0)
        for value in 1, 3:
            time.sleep(0.02)
            self.fails("NOT_READY", cu.StreamQuery, self.stream)
            c_uint.from_address(flags).value = value
        cu.StreamSynchronize(self.stream)
        self.assertEqual(c_uint.from_address(flags + 4).value, 9)

    def test_a_stream_waits_for_another(self):
        self.needs_plain_memory_on_550()
        other = cu.StreamCreate(WORD, NON_BLOCKING)
        batch = memory_op(WAIT_64, self.data, 5 << 32, EQUAL) + memory_op(
            WRITE_32, self.data + 8, 4
        )
        cu.StreamBatchMemOp(self.stream, 2, batch, 0)
        cu.StreamWriteValue32(other, self.data, 0, 0)
        cu.StreamSynchronize(other)
        self.fails("NOT_READY", cu.StreamQuery, self.stream)
        cu.StreamWriteValue64(other, self.data, 5 << 32, 0)
        cu.StreamWaitValue64(other, self.data + 8, 4, EQUAL)
        cu.StreamSynchronize(other)
        cu.StreamSynchronize(self.stream)
        self.assertEqual(numbers(self.data, 3), [0, 5, 4])

    def test_a_graph_writes(self):
        self.needs_plain_memory_on_550()
        cu.StreamBeginCapture(self.stream, 0)
        cu.StreamWriteValue32(self.stream, self.data, 8, 0)
        graph = cu.GraphInstantiateWithFlags(WORD, cu.StreamEndCapture(self.stream, WORD), 0)
        self.assertEqual(numbers(self.data), [0])
        cu.GraphLaunch(graph, self.stream)
        cu.StreamSynchronize(self.stream)
        self.assertEqual(numbers(self.data), [8])


class Cooperative(Case):
    def test_each_block_waits_for_all_the_others(self):
        meet = cu.ModuleGetFunction(WORD, self.module, b"meet")
        blocks = min(cu.DeviceGetAttribute(c_int, 16, 0), 8)
        cu.LaunchCooperativeKernel(meet, blocks, 1, 1, 1, 1, 1, 0, 0, params(self.data))
        self.computed(numbers(self.data, blocks + 1), [blocks] * (blocks + 1))

    def test_what_fits_on_a_multiprocessor(self):
        blocks = cu.OccupancyMaxActiveBlocksPerMultiprocessor(c_int, self.add, 1024, 0)
        too_many = blocks * cu.DeviceGetAttribute(c_int, 16, 0) + 1
        launch_them = cu.LaunchCooperativeKernel, self.add, too_many, 1, 1, 1024, 1, 1, 0, 0
        self.fails("COOPERATIVE_LAUNCH_TOO_LARGE", *launch_them, params(self.data, 1))
        room = [cu.OccupancyAvailableDynamicSMemPerBlock(WORD, self.add, n, 32) for n in (2, 16)]
        self.assertGreater(*room)
        has_clusters = cu.DeviceGetAttribute(c_int, 120, 0)
        of_one_block = ints(4, 0, 1, 1, 1, *[0] * 13)
        config = launch_config(32, of_one_block if has_clusters else None)
        for ask in cu.OccupancyMaxActiveClusters, cu.OccupancyMaxPotentialClusterSize:
            self.assertEqual(ask(c_int, self.add, config) > 0, has_clusters)


if __name__ == "__main__":
    unittest.main()
