# SPDX-License-Identifier: GPL-2.0
"""Pinned memory, for a process that has a slice with 64 MiB of extents to itself."""

import os
import random
import unittest
from ctypes import c_int, c_uint, memmove, memset, string_at

from arguments import DEVICE, HOST, RELAXED, copy_2d, place
from case import KERNELS_RUN, Case, noise
from driver import WORD, cu, download, launch, upload

MIB = 1 << 20
ALL, EXTENT = 64 * MIB, 2 * MIB
PORTABLE, MAPPED = 1, 2
MEMORY_TYPE, DEVICE_POINTER, HOST_POINTER = 2, 3, 4


def mapped(size, flags=0):
    return cu.MemHostAlloc(WORD, size, MAPPED | flags)


class Extents(Case):
    def tearDown(self):
        """A test frees nothing that the end of its context does not have to."""
        self.doCleanups()
        context = cu.CtxCreate(WORD, 0, 0)
        mapped(ALL)
        cu.CtxDestroy(context)
        super().tearDown()

    def kernel_reaches(self, pointer):
        c_int.from_address(pointer).value = 40
        launch(self.add, pointer, 2)
        cu.CtxSynchronize()
        self.computed(c_int.from_address(pointer).value, 42)

    def round_trip(self, host, size):
        device, data = cu.MemAlloc(WORD, size), noise(size)
        memmove(host, data, size)
        cu.MemcpyHtoD(device, host, size)
        memset(host, 0, size)
        cu.MemcpyDtoH(host, device, size)
        self.assertTrue(string_at(host, size) == data)

    def test_a_kernel_writes_the_last_word_with_or_without_the_flag(self):
        for allocate in (mapped, lambda size: cu.MemAllocHost(WORD, size)):
            host = allocate(ALL)
            self.assertEqual(cu.MemHostGetDevicePointer(WORD, host + 8, 0), host + 8)
            self.assertEqual(cu.MemHostGetFlags(c_uint, host), MAPPED)
            self.kernel_reaches(host + ALL - 4)
            cu.MemFreeHost(host)

    def test_what_a_pointer_is(self):
        for size in (100, 3 * MIB):
            host = mapped(size)
            last = host + size - 1
            self.assertEqual(cu.PointerGetAttribute(c_int, MEMORY_TYPE, last), HOST)
            for attribute in (DEVICE_POINTER, HOST_POINTER):
                self.assertEqual(cu.PointerGetAttribute(WORD, attribute, last), last)
            self.assertEqual(cu.MemGetAddressRange(WORD, WORD, last), (host, size))
            self.fails("INVALID_VALUE", cu.MemcpyDtoH, last, self.data, 2)
            self.fails("INVALID_VALUE", cu.MemFree, host)
            self.fails("INVALID_VALUE", cu.MemFreeHost, last)
            cu.MemFreeHost(host)
            self.fails("INVALID_VALUE", cu.MemFreeHost, host)

    def test_copies_are_queued_and_keep_their_order(self):
        size = 9 * MIB
        there, back, device = mapped(size), mapped(size), cu.MemAlloc(WORD, size)
        with self.held(self.stream):
            cu.MemcpyHtoDAsync(device, there, size, self.stream)
            cu.MemcpyDtoHAsync(back, device, size, self.stream)
            memmove(there, later := noise(size), size)
            self.assertTrue(string_at(back, size) == bytes(size))
        self.assertTrue(string_at(back, size) == later)

    def test_rows_fills_and_copies_between_allocations(self):
        host, other, device = mapped(3 * MIB), mapped(64), upload(b"abcdefgh")
        cu.Memcpy2D(copy_2d(place(host, HOST, 2 * MIB), place(device, DEVICE, 4), 4, 2))
        self.assertEqual(string_at(host, 4) + string_at(host + 2 * MIB, 4), b"abcdefgh")
        cu.Memcpy(other, host + 2 * MIB, 4)
        self.assertEqual(string_at(other, 4), b"efgh")
        cu.MemsetD8(other, ord("x"), 3)
        self.computed(string_at(other, 4), b"xxxh")

    def test_a_graph_copies_it(self):
        host = mapped(16 * MIB) + 15 * MIB
        cu.StreamBeginCapture(self.stream, RELAXED)
        cu.MemcpyHtoDAsync(self.data, host, 4096, self.stream)
        graph = cu.GraphInstantiateWithFlags(WORD, cu.StreamEndCapture(self.stream, WORD), 0)
        for data in (noise(4096), noise(4096)):
            memmove(host, data, 4096)
            cu.GraphLaunch(graph, self.stream)
            cu.StreamSynchronize(self.stream)
            self.assertTrue(download(self.data, 4096) == data)

    def test_small_allocations_share_an_extent(self):
        mapped(ALL - EXTENT)
        small = sorted(mapped(100) for _ in range(EXTENT // 512))
        self.assertEqual(small, list(range(small[0], small[0] + EXTENT, 512)))
        self.kernel_reaches(small[-1])

    def test_a_large_one_is_made_of_what_is_free(self):
        singles = [mapped(EXTENT) for _ in range(ALL // EXTENT)]
        for host in singles:
            memset(host, 7, EXTENT)
        for host in singles[::2]:
            cu.MemFreeHost(host)
        large = mapped(ALL // 2)
        self.assertTrue(string_at(large, ALL // 2) == bytes(ALL // 2))
        self.round_trip(large, ALL // 2)
        self.kernel_reaches(large + ALL // 2 - 4)
        for host in singles[1::2]:
            self.assertTrue(string_at(host, EXTENT) == b"\7" * EXTENT)

    def test_allocations_of_any_sizes_never_overlap_and_all_come_back(self):
        def churn(seed):
            chance, live = random.Random(seed), []
            for _ in range(150):
                size = chance.randrange(1, 2 << chance.randrange(21))
                live.append((host := mapped(size), size, mark := chance.randrange(256)))
                self.assertEqual(host % (4096 if size >= 4096 else 512), 0)
                memset(host, mark, size)
                if len(live) > 6:
                    host, size, mark = live.pop(chance.randrange(len(live)))
                    self.assertTrue(string_at(host, size) == bytes([mark]) * size)
                    cu.MemFreeHost(host)
            for host, _, _ in live:
                cu.MemFreeHost(host)

        with self.pool(3) as pool:
            list(pool.map(churn, range(3)))
        mapped(ALL)

    def test_with_no_room_only_copies_can_have_more(self):
        first = mapped(ALL - EXTENT)
        for size in (16 * MIB, ALL + 1, 1 << 62, (1 << 64) - 1):
            self.fails("OUT_OF_MEMORY", mapped, size)
        self.round_trip(cu.MemAllocHost(WORD, 16 * MIB), 16 * MIB)
        # The last extent was not lost, and the channel has some room too.
        last = mapped(EXTENT)
        self.kernel_reaches(mapped(4 * MIB))
        cu.MemFreeHost(first)
        cu.MemFreeHost(last)

    def test_it_outlives_other_contexts_and_serves_them(self):
        sizes = 4096, 8 * MIB
        second = cu.CtxCreate(WORD, 0, 0)
        theirs = [mapped(size, PORTABLE) for size in sizes]
        cu.CtxSetCurrent(self.context)
        ours = [mapped(size, PORTABLE) for size in sizes]
        for host, size in zip(theirs, sizes, strict=True):
            self.round_trip(host, size)
        cu.CtxSetCurrent(second)
        self.doCleanups()
        for host, size in zip(theirs, sizes, strict=True):
            self.round_trip(host, size)
        for host in ours:
            self.fails("INVALID_VALUE", cu.MemFreeHost, host)
        cu.CtxDestroy(second)

    def test_a_reset_frees_it_even_during_a_copy(self):
        for _ in range(2):
            cu.CtxSetCurrent(cu.DevicePrimaryCtxRetain(WORD, 0))
            host = mapped(ALL)
            cu.MemcpyDtoHAsync(host, cu.MemAlloc(WORD, ALL), ALL, 0)
            cu.DevicePrimaryCtxReset(0)
            cu.DevicePrimaryCtxRelease(0)
            self.fails("INVALID_VALUE", cu.MemFreeHost, host)

    def test_a_child_keeps_none_of_it(self):
        host = mapped(EXTENT)
        if not (child := os.fork()):
            with open("/proc/self/maps") as maps:
                os._exit(f"{host:x}-" in maps.read())
        self.assertEqual(os.waitpid(child, 0)[1], 0)

    @unittest.skipUnless(KERNELS_RUN, "kernels do not execute here")
    def test_a_kernel_sees_a_write_while_it_runs(self):
        flag = mapped(16 * MIB) + 16 * MIB - 4
        launch(cu.ModuleGetFunction(WORD, self.module, b"spin"), flag, stream=self.stream)
        self.fails("NOT_READY", cu.StreamQuery, self.stream)
        c_int.from_address(flag).value = 1
        cu.StreamSynchronize(self.stream)


if __name__ == "__main__":
    unittest.main()
