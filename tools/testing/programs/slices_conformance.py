# SPDX-License-Identifier: GPL-2.0
"""What NVIDIA documents of a process with several devices that are not peers."""

import threading
import time
import unittest
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from ctypes import c_char_p, c_int, create_string_buffer, memmove, string_at
from itertools import permutations

from arguments import (
    ARRAY,
    DEVICE,
    GRAIN,
    HOST,
    NON_BLOCKING,
    PER_THREAD,
    PTX,
    RELAXED,
    HostFunction,
    access,
    copy_3d,
    kernel_node,
    physical,
    place,
    pool_properties,
    shape,
)
from case import Case, noise, numbers
from driver import WORD, address, cu, download, ints, launch, params, upload, words

CONTEXT, ORDINAL, PORTABLE, THREADS, SHARED_LIMIT = 1, 9, 1, 0, 8


class Device:
    """Its context is the current one within a with statement."""

    def __init__(self, number):
        self.number = number
        self.context = cu.DevicePrimaryCtxRetain(WORD, number)
        with self:
            self.add = cu.ModuleGetFunction(WORD, cu.ModuleLoadData(WORD, PTX), b"add")
            self.stream = cu.StreamCreate(WORD, NON_BLOCKING)
            self.event = cu.EventCreate(WORD, 0)
            self.data = upload(bytes(4096))
            launch(self.add, self.data, 0)
            cu.CtxSynchronize()

    def __enter__(self):
        cu.CtxPushCurrent(self.context)

    def __exit__(self, *error):
        cu.CtxPopCurrent(WORD)

    def upload(self, data):
        with self:
            return upload(data)


class Several(Case):
    def setUp(self):
        cu.Init(0)
        self.devices = [Device(number) for number in range(cu.DeviceGetCount(c_int))]
        for device in self.devices:
            self.addCleanup(cu.DevicePrimaryCtxRelease, device.number)
        self.pairs = list(permutations(self.devices, 2))
        self.first, self.last = self.devices[0], self.devices[-1]
        self.assertTrue(self.pairs, "this needs two devices")
        cu.CtxSetCurrent(self.first.context)

    def waits(self, stream):
        time.sleep(0.02)
        self.fails("NOT_READY", cu.StreamQuery, stream)

    @contextmanager
    def capturing(self, device):
        """Gives a list that has the graph afterwards."""
        made = []
        cu.StreamBeginCapture(device.stream, RELAXED)
        yield made
        made.append(cu.StreamEndCapture(device.stream, WORD))


class Devices(Several):
    def test_each_has_its_own_identity(self):
        text, seen = create_string_buffer(32), set()
        for number in range(len(self.devices)):
            self.assertEqual(cu.DeviceGet(c_int, number), number)
            cu.DeviceGetPCIBusId(text, 32, number)
            self.assertEqual(cu.DeviceGetByPCIBusId(c_int, text), number)
            cu.DeviceGetUuid(text, number)
            seen.add(text.raw[:16])
        self.assertEqual(len(seen), len(self.devices))

    def test_a_device_that_is_not_there(self):
        for number in (-1, len(self.devices), 1000):
            self.fails("INVALID_DEVICE", cu.DeviceGet, c_int, number)
            self.fails("INVALID_DEVICE", cu.DeviceGetAttribute, c_int, 16, number)
            self.fails("INVALID_DEVICE", cu.DevicePrimaryCtxRetain, WORD, number)
            self.fails("INVALID_DEVICE", cu.DeviceCanAccessPeer, c_int, 0, number)

    def test_none_is_a_peer(self):
        for one, other in self.pairs:
            self.assertEqual(cu.DeviceCanAccessPeer(c_int, one.number, other.number), 0)

    def test_handles_and_pointers_know_their_device(self):
        for device in self.devices:
            with device:
                self.assertEqual(cu.CtxGetDevice(c_int), device.number)
            self.assertEqual(cu.StreamGetCtx_(device.stream, WORD), device.context)
            self.assertEqual(cu.StreamGetDevice(device.stream, c_int), device.number)
            self.assertEqual(cu.PointerGetAttribute(c_int, ORDINAL, device.data), device.number)
            self.assertEqual(cu.PointerGetAttribute(WORD, CONTEXT, device.data), device.context)
            self.assertEqual(cu.MemGetAddressRange(WORD, WORD, device.data + 9)[0], device.data)
        self.assertEqual(cu.CtxGetCurrent(WORD), self.first.context)
        self.assertEqual(
            len({cu.CtxGetId(d.context, WORD) for d in self.devices}), len(self.devices)
        )

    def test_memory_is_counted_and_freed_on_its_own_device(self):
        def free():
            found = []
            for device in self.devices:
                with device:
                    found.append(cu.MemGetInfo(WORD, WORD)[0])
            return found

        before = free()
        with self.last:
            block = cu.MemAlloc(WORD, 64 << 20)
        self.assertGreaterEqual(before[-1] - free()[-1], 64 << 20)
        self.computed(free()[:-1], before[:-1])
        cu.MemFree(block)
        self.assertEqual(free(), before)

    def test_a_context_of_the_programs_own(self):
        context = cu.CtxCreate(WORD, 0, self.last.number)
        self.assertEqual(
            (cu.CtxGetCurrent(WORD), cu.CtxGetDevice(c_int)), (context, self.last.number)
        )
        block = upload(b"made")
        cu.CtxPopCurrent(WORD)
        self.assertEqual(download(block, 4), b"made")
        cu.CtxDestroy(context)
        self.fails("INVALID_VALUE", download, block, 4)
        self.assertEqual(cu.CtxGetCurrent(WORD), self.first.context)

    def test_a_reset_leaves_the_others_alone(self):
        kept = self.first.upload(b"kept")
        cu.DevicePrimaryCtxReset(self.last.number)
        self.fails("INVALID_VALUE", download, self.last.data, 4)
        self.assertEqual(download(kept, 4), b"kept")
        active = [cu.DevicePrimaryCtxGetState(d.number, c_int, c_int)[1] for d in self.devices]
        self.assertEqual(active, [1] * (len(self.devices) - 1) + [0])

    def test_one_devices_objects_are_refused_on_another(self):
        for one, other in self.pairs:
            self.fails("INVALID_HANDLE", launch, one.add, other.data, 1, stream=other.stream)
            self.fails("INVALID_HANDLE", cu.EventRecord, one.event, other.stream)
            self.fails("INVALID_VALUE", cu.MemsetD8Async, one.data, 1, 4, other.stream)
            cu.StreamSynchronize(other.stream)

    def test_threads_compute_side_by_side(self):
        def work(device):
            cu.CtxSetCurrent(device.context)
            for _ in range(200):
                launch(device.add, device.data, device.number + 1, stream=PER_THREAD)
            cu.StreamSynchronize(PER_THREAD)
            return numbers(device.data)[0]

        with ThreadPoolExecutor(len(self.devices)) as pool:
            found = list(pool.map(work, self.devices))
        self.computed(found, [200 * (device.number + 1) for device in self.devices])

    def test_a_graph_on_each(self):
        for device in self.devices:
            with self.capturing(device) as made:
                launch(device.add, device.data, 3, stream=device.stream)
            cu.GraphLaunch(cu.GraphInstantiateWithFlags(WORD, *made, 0), device.stream)
            cu.StreamSynchronize(device.stream)
            self.computed(numbers(device.data), [3])


class Copies(Several):
    def test_every_call_between_every_two(self):
        for one, other in self.pairs:
            contexts = other.context, one.context
            for copy in (
                cu.Memcpy,
                cu.MemcpyDtoD,
                lambda to, fro, size, c=contexts: cu.MemcpyPeer(to, c[0], fro, c[1], size),
                *(lambda *a, d=d: cu.MemcpyAsync(*a, d.stream) for d in self.devices),
            ):
                data = noise(3000)
                cu.MemcpyHtoD(one.data, data, len(data))
                copy(other.data + 5, one.data, len(data))
                for device in self.devices:
                    cu.StreamSynchronize(device.stream)
                self.assertEqual(download(other.data + 5, len(data)), data)

    def test_a_large_one(self):
        data = noise((9 << 20) + 3)
        source, target = self.last.upload(data), cu.MemAlloc(WORD, len(data))
        cu.MemcpyAsync(target, source, len(data), self.last.stream)
        cu.StreamSynchronize(self.last.stream)
        self.assertEqual(download(target, len(data)), data)
        self.fails("INVALID_VALUE", cu.Memcpy, target + 1, source, len(data))

    def test_within_another_device(self):
        source = self.last.upload(b"within")
        cu.MemcpyDtoDAsync(self.last.data, source, 6, self.first.stream)
        cu.StreamSynchronize(self.first.stream)
        self.computed(download(self.last.data, 6), b"within")

    def test_rows_layers_and_arrays(self):
        data, back = noise(16 * 4 * 3), create_string_buffer(8 * 2 * 3)
        source = self.first.upload(data)
        with self.last:
            array = cu.Array3DCreate(WORD, shape(8, 2, 3))
        for middle in (place(self.last.data, DEVICE, 32, 5), place(array, ARRAY)):
            cu.Memcpy3D(copy_3d(middle, place(source, DEVICE, 16, 4, x=3, y=1), 8, 2, 3))
            cu.Memcpy3D(copy_3d(place(address(back), HOST, 8, 2), middle, 8, 2, 3))
            rows = (data[64 * z + 16 * y + 3 :][:8] for z in range(3) for y in (1, 2))
            self.computed(back.raw, b"".join(rows))
            back[:] = bytes(len(back))

    def test_it_keeps_its_streams_order_and_does_not_hold_up_the_caller(self):
        for one, other in self.pairs:
            cu.MemsetD8(one.data, 0, 4)
            cu.MemsetD8(other.data, 0, 4)
            download(one.data, 4), download(other.data, 4)
            with self.held(one.stream):
                cu.MemsetD8Async(one.data, 1, 4, one.stream)
                cu.MemcpyAsync(other.data, one.data, 4, one.stream)
                cu.MemsetD8Async(one.data, 2, 4, one.stream)
                self.assertEqual(download(other.data, 4), bytes(4))
            self.assertEqual(download(other.data, 4), b"\1" * 4)

    def test_pinned_memory_serves_every_device(self):
        for one, other in self.pairs:
            with one:
                pinned = cu.MemHostAlloc(WORD, 8192, PORTABLE)
            with self.held(other.stream):
                cu.MemcpyHtoDAsync(other.data, pinned, 4096, other.stream)
                cu.MemcpyDtoHAsync(pinned + 4096, other.data, 4096, other.stream)
                cu.MemcpyHtoDAsync(one.data, pinned + 4096, 4096, other.stream)
                memmove(pinned, data := noise(4096), 4096)
            self.assertEqual(
                (string_at(pinned + 4096, 4096), download(one.data, 4096)), (data,) * 2
            )
            with other:
                cu.MemFreeHost(pinned)

    def test_freeing_waits_for_another_devices_copy(self):
        with self.last:
            pinned = cu.MemAllocHost(WORD, 4)
        memmove(pinned, b"host", 4)
        nap = HostFunction(lambda data: time.sleep(0.05))
        for source, free, expected in (
            (self.last.upload(b"near"), cu.MemFree, b"near"),
            (pinned, cu.MemFreeHost, b"host"),
        ):
            cu.LaunchHostFunc(self.first.stream, nap, 0)
            cu.MemcpyAsync(self.first.data, source, 4, self.first.stream)
            free(source)
            cu.StreamSynchronize(self.first.stream)
            self.assertEqual(download(self.first.data, 4), expected)

    def test_freeing_does_not_wait_for_another_devices_other_work(self):
        block = self.last.upload(b"idle")
        with self.held(self.first.stream):
            cu.MemFree(block)

    def test_a_graph_cannot_span_two(self):
        one, other = self.first, self.last
        cu.EventRecord(other.event, other.stream)
        with self.capturing(one):
            refused = "STREAM_CAPTURE_UNSUPPORTED"
            self.fails(refused, cu.MemcpyAsync, other.data, one.data, 4, one.stream)
            self.fails(refused, cu.StreamWaitEvent, one.stream, other.event, 0)
        graph, host = cu.GraphCreate(WORD, 0), create_string_buffer(4)
        for near in place(one.data, DEVICE), place(address(host), HOST):
            copy = copy_3d(near, place(other.data, DEVICE), 4)
            self.fails("NOT_SUPPORTED", cu.GraphAddMemcpyNode, WORD, graph, 0, 0, copy, one.context)


class Events(Several):
    def test_a_stream_waits_for_another_devices_event(self):
        for one, other in self.pairs:
            cu.MemsetD8(one.data, 0, 4)
            download(one.data, 4)
            with self.held(one.stream):
                cu.MemsetD8Async(one.data, 7, 4, one.stream)
                cu.EventRecord(one.event, one.stream)
                cu.StreamWaitEvent(other.stream, one.event, 0)
                cu.MemcpyAsync(other.data, one.data, 4, other.stream)
                self.waits(other.stream)
            cu.StreamSynchronize(other.stream)
            self.assertEqual(download(other.data, 4), b"\7" * 4)

    def test_it_waits_for_the_record_that_came_before(self):
        one, other = self.last, self.first
        with one:
            idle = cu.StreamCreate(WORD, NON_BLOCKING)
        with self.held(one.stream):
            cu.EventRecord(one.event, one.stream)
            cu.StreamWaitEvent(other.stream, one.event, 0)
            cu.EventRecord(one.event, idle)
            cu.EventSynchronize(one.event)
            cu.EventDestroy(one.event)
            self.waits(other.stream)
        cu.StreamSynchronize(other.stream)

    def test_a_whole_context_waits_for_one(self):
        one, nap = self.last, HostFunction(lambda data: time.sleep(0.05))
        cu.LaunchHostFunc(one.stream, nap, 0)
        cu.EventRecord(one.event, one.stream)
        cu.CtxWaitEvent(self.first.context, one.event)
        cu.EventRecord(self.first.event, self.first.stream)
        cu.EventSynchronize(self.first.event)
        cu.EventQuery(one.event)

    def test_one_that_was_never_recorded_holds_up_nothing(self):
        cu.StreamWaitEvent(self.first.stream, self.last.event, 0)
        cu.StreamSynchronize(self.first.stream)
        cu.EventDestroy(self.last.event)
        self.fails("INVALID_HANDLE", cu.StreamWaitEvent, self.first.stream, self.last.event, 0)

    def test_a_word_goes_round_and_round(self):
        ring = list(zip(self.devices, self.devices[1:] + self.devices[:1], strict=True)) * 20
        with self.held(self.first.stream):
            for one, other in ring:
                launch(one.add, one.data, 1, stream=one.stream)
                cu.MemcpyAsync(other.data, one.data, 4, one.stream)
                cu.EventRecord(one.event, one.stream)
                cu.StreamWaitEvent(other.stream, one.event, 0)
        self.computed(numbers(self.first.data), [len(ring)])

    def test_host_functions_run_on_each(self):
        called = threading.Semaphore(0)
        function = HostFunction(lambda data: called.release())
        for device in self.devices:
            cu.LaunchHostFunc(device.stream, function, 0)
            self.assertTrue(called.acquire(timeout=60))
            cu.StreamSynchronize(device.stream)


class Libraries(Several):
    def setUp(self):
        super().setUp()
        image = create_string_buffer(PTX)
        with self.last:
            self.library = cu.LibraryLoadData(WORD, image, 0, 0, 0, 0, 0, 0)
        image[:] = bytes(len(image))
        self.kernel = cu.LibraryGetKernel(WORD, self.library, b"add")

    def test_one_kernel_runs_on_all(self):
        for device in self.devices:
            launch(self.kernel, device.data, 1, stream=device.stream)
            cu.StreamSynchronize(device.stream)
            with device:
                self.assertEqual(cu.LibraryGetKernel(WORD, self.library, b"add"), self.kernel)
                self.assertEqual(cu.KernelGetName(c_char_p, self.kernel), b"add")
                launch(cu.KernelGetFunction(WORD, self.kernel), device.data, 2)
                graph, arguments = cu.GraphCreate(WORD, 0), params(device.data, 4)
                node = bytearray(kernel_node(0, arguments))
                node[-16:-8] = bytes(words(self.kernel))
                cu.GraphAddKernelNode(WORD, graph, 0, 0, bytes(node))
                cu.GraphLaunch(cu.GraphInstantiateWithFlags(WORD, graph, 0), 0)
            self.computed(numbers(device.data), [7])
        self.assertEqual(cu.KernelGetLibrary(WORD, self.kernel), self.library)

    def test_its_kernels_are_the_same_everywhere(self):
        lists = set()
        for device in self.devices:
            with device:
                kernels = words(*[0] * cu.LibraryGetKernelCount(c_int, self.library))
                cu.LibraryEnumerateKernels(kernels, len(kernels), self.library)
            lists.add(frozenset(kernels))
        self.assertEqual([self.kernel in kernels for kernels in lists], [True])

    def test_each_has_its_own_variables_and_attributes(self):
        for device in self.devices:
            with device:
                counter = cu.LibraryGetGlobal(WORD, 0, self.library, b"counter")
            self.assertEqual(cu.PointerGetAttribute(c_int, ORDINAL, counter), device.number)
            self.assertEqual(numbers(counter), [7])
            cu.MemcpyHtoD(counter, ints(0), 4)
            cu.KernelSetAttribute(SHARED_LIMIT, 1024 + device.number, self.kernel, device.number)
        for number in range(len(self.devices)):
            found = cu.KernelGetAttribute(c_int, SHARED_LIMIT, self.kernel, number)
            self.assertEqual(found, 1024 + number)

    def test_it_is_unloaded_from_all(self):
        functions = []
        for device in self.devices:
            with device:
                functions.append(cu.KernelGetFunction(WORD, self.kernel))
        cu.LibraryUnload(self.library)
        for function in functions:
            self.fails("INVALID_HANDLE", cu.FuncGetAttribute, c_int, THREADS, function)


class Allocators(Several):
    def test_pools(self):
        blocks = {}
        for device in self.devices:
            own = cu.MemPoolCreate(WORD, pool_properties(device=device.number))
            for pool in (own, cu.DeviceGetDefaultMemPool(WORD, device.number)):
                for size in (256, 40 << 20):
                    block = cu.MemAllocFromPoolAsync(WORD, size, pool, device.stream)
                    cu.MemsetD8Async(block, len(blocks), 4, device.stream)
                    blocks[block] = device
            cu.StreamSynchronize(device.stream)
        self.assertEqual(len(blocks), 4 * len(self.devices))
        for index, (block, device) in enumerate(blocks.items()):
            self.assertEqual(cu.PointerGetAttribute(c_int, ORDINAL, block), device.number)
            other = self.devices[device.number - 1]
            cu.Memcpy(other.data, block, 4)
            self.assertEqual(download(other.data, 4), bytes([index]) * 4)
            cu.MemFreeAsync(block, (device, other)[index % 2].stream)
            self.fails("INVALID_VALUE", download, block, 4)

    def test_graphs_memory(self):
        blocks = set()
        for device in self.devices:
            with self.capturing(device) as made:
                block = cu.MemAllocAsync(WORD, 4096, device.stream)
                cu.MemsetD8Async(block, 9, 4, device.stream)
                cu.MemcpyDtoDAsync(device.data, block, 4, device.stream)
                cu.MemFreeAsync(block, device.stream)
            cu.GraphLaunch(cu.GraphInstantiateWithFlags(WORD, *made, 0), device.stream)
            cu.StreamSynchronize(device.stream)
            self.computed(download(device.data, 4), b"\11" * 4)
            blocks.add(block)
        self.assertEqual(len(blocks), len(self.devices))

    def test_mappings(self):
        for one, other in self.pairs:
            with one:
                base = cu.MemAddressReserve(WORD, GRAIN, 0, 0, 0)
            with other:
                memory = cu.MemCreate(WORD, GRAIN, physical(device=one.number), 0)
                wrong = cu.MemCreate(WORD, GRAIN, physical(device=other.number), 0)
                self.fails("NOT_SUPPORTED", cu.MemMap, base, GRAIN, 0, wrong, 0)
                cu.MemRelease(wrong)
                cu.MemMap(base, GRAIN, 0, memory, 0)
                self.fails(
                    "INVALID_DEVICE", cu.MemSetAccess, base, GRAIN, access(device=other.number), 1
                )
                cu.MemSetAccess(base, GRAIN, access(device=one.number), 1)
                cu.MemcpyHtoD(base, data := noise(8), 8)
                cu.Memcpy(other.data, base, 8)
                self.assertEqual(download(other.data, 8), data)
                cu.MemGetAllocationPropertiesFromHandle(properties := ints(*[0] * 8), memory)
                self.assertEqual(properties[3], one.number)
                cu.MemUnmap(base, GRAIN)
                cu.MemRelease(memory)
                cu.MemAddressFree(base, GRAIN)


if __name__ == "__main__":
    unittest.main()
