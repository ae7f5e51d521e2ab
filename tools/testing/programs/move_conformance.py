# SPDX-License-Identifier: GPL-2.0
"""What a program finds after its worker is saved and restored. It needs mig-local --movable."""

import struct
import threading
import time
import unittest
from ctypes import c_float, c_int, c_uint

from arguments import (
    GRAIN,
    NON_BLOCKING,
    OF_MEMORY,
    PTX,
    WORDS,
    access,
    fatbin,
    physical,
    resource,
    sampling,
)
from case import KERNELS_RUN, Case, noise, numbers
from driver import WORD, cu, download, launch, upload, words
from moves import move
from peer import Handle

HEAD = b".version 7.0\n.target sm_80\n.address_size 64\n"
# The program never asks for `total`, and the loader fills in `where`.
PRIVATE = HEAD + b"""
.global .align 4 .u32 first, total = 40; // .global .u32 in_a_comment;
.global .align 8 .u64 where = total;
.visible .entry bump(.param .u64 .ptr .global .align 4 out)
{
    .reg .u64 a, b; .reg .u32 r;
    ld.param.u64 a, [out]; ld.global.u64 b, [where];
    ld.global.u32 r, [b]; add.u32 r, r, 1; st.global.u32 [b], r; st.global.u32 [a], r;
    ret;
}
"""  # fmt: skip
ALLOCATES = HEAD + b"""
.extern .func (.param .b64 result) malloc(.param .b64 size);
.visible .entry take()
{
    .param .b64 size; .param .b64 got;
    st.param.b64 [size], 16; call (got), malloc, (size);
    ret;
}
"""  # fmt: skip
THRESHOLD, USED_NOW, STACK_SIZE, MOST_SHARED = 4, 7, 0, 8


class Moving(Case):
    def move(self):
        self.assertEqual(move(), "moved")

    def refused(self, reason):
        self.assertRegex(move(), f"^save-failed .*{reason}")


class Memory(Moving):
    def test_each_allocation_keeps_its_address_and_its_bytes(self):
        sizes = [1, 511, 4096, 700_000, GRAIN // 2 + 1, 3 * GRAIN + 5] * 3
        held = {upload(data): data for data in map(noise, sizes)}
        for pointer in list(held)[::2]:
            cu.MemFree(pointer)
            del held[pointer]
        for _ in range(2):
            self.move()
            held |= {upload(data): data for data in map(noise, sizes[:6])}
            for pointer, data in held.items():
                self.assertEqual(download(pointer, len(data)), data)

    def test_zeros_among_other_bytes(self):
        data = bytes(5000) + b"x" + bytes(3 * GRAIN) + b"y"
        pointer = upload(data)
        self.move()
        self.assertEqual(download(pointer, len(data)), data)

    def test_physical_memory_with_no_mapping_and_a_mapping_with_no_handle(self):
        start = cu.MemAddressReserve(WORD, 2 * GRAIN, 0, 0, 0)
        loose, mapped = (cu.MemCreate(WORD, GRAIN, physical(), 0) for _ in range(2))
        for pointer, each, text in (start, loose, b"loose"), (start + GRAIN, mapped, b"fixed"):
            cu.MemMap(pointer, GRAIN, 0, each, 0)
            cu.MemSetAccess(pointer, GRAIN, access(), 1)
            cu.MemcpyHtoD(pointer, text, 5)
        cu.MemUnmap(start, GRAIN)
        cu.MemRelease(mapped)
        self.move()
        cu.MemMap(start, GRAIN, 0, loose, 0)
        cu.MemSetAccess(start, GRAIN, access(), 1)
        self.assertEqual(download(start, 5) + download(start + GRAIN, 5), b"loosefixed")
        self.fails("INVALID_VALUE", cu.MemRelease, mapped)
        cu.MemUnmap(start, 2 * GRAIN)
        cu.MemRelease(loose)
        cu.MemAddressFree(start, 2 * GRAIN)

    def test_a_pools_memory_and_settings(self):
        pool = cu.DeviceGetMemPool(WORD, 0)
        cu.MemPoolSetAttribute(pool, THRESHOLD, words(12345))
        cu.MemFreeAsync(cu.MemAllocAsync(WORD, 4096, self.stream), self.stream)
        pointer = cu.MemAllocAsync(WORD, 8192, self.stream)
        cu.StreamSynchronize(self.stream)
        cu.MemcpyHtoD(pointer, b"pooled", 6)
        self.move()
        self.assertEqual(download(pointer, 6), b"pooled")
        found = [cu.MemPoolGetAttribute(pool, each, WORD) for each in (THRESHOLD, USED_NOW)]
        self.assertEqual(found, [12345, 8192])
        cu.MemFree(pointer)

    def test_a_pageable_copy_that_is_under_way(self):
        data, pointer = noise(32 << 20), cu.MemAlloc(WORD, 32 << 20)
        with self.pool(1) as pool:
            copied = pool.submit(lambda: [cu.MemcpyHtoD(pointer, data, len(data)) for _ in "12345"])
            for _ in range(8):
                time.sleep(0.003)
                self.move()
        copied.result()
        self.assertEqual(download(pointer, len(data)), data)


class Code(Moving):
    def test_a_global_that_the_program_knows(self):
        counter = cu.ModuleGetGlobal(WORD, 0, self.module, b"counter")
        cu.MemcpyHtoD(counter, struct.pack("I", 100), 4)
        self.move()
        self.assertEqual(cu.ModuleGetGlobal(WORD, 0, self.module, b"counter"), counter)
        self.assertEqual(numbers(counter), [100])
        launch(cu.ModuleGetFunction(WORD, self.module, b"count"))
        self.computed(numbers(counter), [101])

    def test_a_librarys_global_that_is_first_asked_for_after_a_move(self):
        library = cu.LibraryLoadData(WORD, PTX, 0, 0, 0, 0, 0, 0)
        self.addCleanup(cu.LibraryUnload, library)
        cu.LibraryGetKernel(WORD, library, b"add")
        self.move()
        counter = cu.LibraryGetGlobal(WORD, 0, library, b"counter")
        cu.MemcpyHtoD(counter, struct.pack("I", 100), 4)
        self.move()
        self.assertEqual(numbers(counter), [100])

    def test_a_librarys_global_that_is_first_asked_for_after_a_launch(self):
        library = cu.LibraryLoadData(WORD, PTX, 0, 0, 0, 0, 0, 0)
        self.addCleanup(cu.LibraryUnload, library)
        count = cu.LibraryGetKernel(WORD, library, b"count")
        cu.KernelGetAttribute(c_int, MOST_SHARED, count, 0)
        launch(count)
        counter = cu.LibraryGetGlobal(WORD, 0, library, b"counter")
        self.move()
        self.computed(numbers(counter), [8])

    def test_a_global_that_only_kernels_know(self):
        library = cu.LibraryLoadData(WORD, fatbin(PRIVATE), 0, 0, 0, 0, 0, 0)
        self.addCleanup(cu.LibraryUnload, library)
        module = cu.ModuleLoadData(WORD, PRIVATE)
        for bump in (
            cu.ModuleGetFunction(WORD, module, b"bump"),
            cu.LibraryGetKernel(WORD, library, b"bump"),
        ):
            for expected in 41, 42, 43:
                launch(bump, self.data)
                self.move()
                self.computed(numbers(self.data), [expected])

    def test_a_graph_outlives_all_that_it_was_made_from(self):
        stream, module = cu.StreamCreate(WORD, NON_BLOCKING), cu.ModuleLoadData(WORD, PTX)
        cu.StreamBeginCapture(stream, 0)
        launch(cu.ModuleGetFunction(WORD, module, b"add"), self.data, 5, stream=stream)
        graph = cu.StreamEndCapture(stream, WORD)
        runnable = cu.GraphInstantiateWithFlags(WORD, graph, 0)
        cu.GraphDestroy(graph)
        cu.StreamDestroy(stream)
        cu.ModuleUnload(module)
        for expected in 5, 10:
            self.move()
            cu.GraphLaunch(runnable, 0)
            self.computed(numbers(self.data), [expected])
        self.fails("INVALID_HANDLE", cu.ModuleGetFunction, WORD, module, b"add")

    def test_a_texture_keeps_its_number_though_earlier_ones_have_gone(self):
        shown = resource(OF_MEMORY, self.data, WORDS, 1, 4096)
        made = [cu.TexObjectCreate(WORD, shown, sampling(), 0) for _ in range(5)]
        for number in made[:-1]:
            cu.TexObjectDestroy(number)
        self.move()
        self.assertNotEqual(cu.TexObjectCreate(WORD, shown, sampling(), 0), made[-1])
        cu.TexObjectDestroy(made[-1])


class Handles(Moving):
    def test_settings_and_ids(self):
        for size in 100, 2048:
            cu.CtxSetLimit(STACK_SIZE, size)
            cu.FuncSetAttribute(self.add, MOST_SHARED, size)
        cu.StreamDestroy(cu.StreamCreate(WORD, 0))
        urgent = cu.StreamCreateWithPriority(WORD, NON_BLOCKING, -1)
        number = cu.StreamGetId(urgent, WORD)
        self.move()
        self.assertEqual(cu.CtxGetLimit(WORD, STACK_SIZE), 2048)
        self.assertEqual(cu.FuncGetAttribute(c_int, MOST_SHARED, self.add), 2048)
        self.assertEqual(cu.StreamGetPriority(urgent, c_int), -1)
        self.assertEqual(cu.StreamGetId(urgent, WORD), number)
        self.assertNotEqual(cu.StreamGetId(cu.StreamCreate(WORD, 0), WORD), number)

    def test_the_time_between_events(self):
        first, second, third, never = (cu.EventCreate(WORD, 0) for _ in range(4))
        for event in first, second:
            cu.EventRecord(event, 0)
            cu.EventSynchronize(event)
            time.sleep(0.05)
        before = cu.EventElapsedTime(c_float, first, second)
        self.move()
        self.move()
        cu.EventRecord(third, 0)
        cu.EventSynchronize(third)
        self.assertAlmostEqual(cu.EventElapsedTime(c_float, first, second), before, 2)
        self.assertGreater(cu.EventElapsedTime(c_float, first, third), before + 40)
        self.fails("INVALID_HANDLE", cu.EventElapsedTime, c_float, first, never)

    def test_the_primary_contexts_users(self):
        primary = [cu.DevicePrimaryCtxRetain(WORD, 0) for _ in range(2)]
        self.move()
        for still_active in 1, 0:
            cu.DevicePrimaryCtxRelease(0)
            self.assertEqual(cu.DevicePrimaryCtxGetState(0, c_uint, c_int)[1], still_active)
        self.assertEqual(primary[0], primary[1])


class Refusals(Moving):
    """Each time the program carries on, and can be moved once the cause has gone."""

    def tearDown(self):
        self.move()
        super().tearDown()

    @unittest.skipUnless(KERNELS_RUN, "kernels do not execute here")
    def test_a_kernel_that_does_not_end(self):
        flag = cu.MemAllocHost(WORD, 4)
        c_uint.from_address(flag).value = 0
        launch(cu.ModuleGetFunction(WORD, self.module, b"spin"), flag, stream=self.stream)
        launch(self.add, self.data, 3, stream=self.stream)
        waiting = threading.Thread(target=cu.StreamSynchronize, args=(self.stream,))
        waiting.start()
        self.refused("a kernel or a host function has not finished")
        c_uint.from_address(flag).value = 1
        waiting.join()
        self.assertEqual(numbers(self.data), [3])

    def test_a_host_function_that_does_not_end(self):
        with self.held(self.stream):
            cu.CtxGetLimit(WORD, STACK_SIZE)
            self.refused("host function has not finished")

    def test_a_capture_in_progress(self):
        cu.StreamBeginCapture(self.stream, 2)
        launch(self.add, self.data, 2, stream=self.stream)
        self.refused("being captured")
        runnable = cu.GraphInstantiateWithFlags(WORD, cu.StreamEndCapture(self.stream, WORD), 0)
        cu.GraphLaunch(runnable, 0)
        self.computed(numbers(self.data), [2])

    def test_malloc_on_the_device(self):
        module = cu.ModuleLoadData(WORD, ALLOCATES)
        self.refused(r"malloc\(\) on the device")
        cu.ModuleUnload(module)

    def test_memory_that_is_exported(self):
        pointer = upload(b"shared")
        cu.IpcGetMemHandle(Handle, pointer)
        self.refused("exported")
        self.assertEqual(download(pointer, 6), b"shared")
        cu.MemFree(pointer)


if __name__ == "__main__":
    unittest.main()
