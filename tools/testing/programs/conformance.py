# SPDX-License-Identifier: GPL-2.0
"""What NVIDIA documents of the Driver API, for any libcuda.so.1: forwarded, simulated or real."""

import ctypes
import itertools
import random
import struct
import tempfile
import threading
import time
import unittest
from concurrent.futures import ThreadPoolExecutor
from ctypes import c_char_p, c_float, c_int, c_uint, create_string_buffer, memmove, string_at

from arguments import (
    DEVICE,
    HOST,
    NON_BLOCKING,
    PER_THREAD,
    PTX,
    PTX_FILE,
    HostFunction,
    StreamCallback,
    copy_2d,
    copy_3d,
    fatbin,
    fill_node,
    kernel_node,
    launch_config,
    place,
)
from case import KERNELS_RUN, Case, noise, numbers
from driver import (
    WORD,
    address,
    cu,
    download,
    ints,
    kernel,
    launch,
    params,
    start,
    upload,
    words,
)

ERROR_LOG, ERROR_LOG_SIZE, INPUT_PTX = 5, 6, 1
MAX_THREADS, MAX_DYNAMIC_SHARED = 0, 8
# On each side of a reply slot, a command, a staging buffer and a whole channel.
SIZES = (1, 960, 961, 32 << 10, (32 << 10) + 1, (512 << 10) + 3, (9 << 20) + 5)


class Devices(Case):
    def test_identity(self):
        name, bus = create_string_buffer(100), create_string_buffer(20)
        self.assertGreaterEqual(cu.DriverGetVersion(c_int), 12040)
        self.assertGreaterEqual(cu.DeviceGetCount(c_int), 1)
        self.assertEqual(cu.DeviceGet(c_int, 0), 0)
        self.fails("INVALID_DEVICE", cu.DeviceGet, c_int, 99)
        cu.DeviceGetName(name, len(name), 0)
        self.assertRegex(name.value, rb"^\w+ .*\w")
        cu.DeviceGetPCIBusId(bus, len(bus), 0)
        self.assertEqual(cu.DeviceGetByPCIBusId(c_int, bus), 0)
        for get in (cu.DeviceGetUuid, cu.DeviceGetUuid_):
            uuid = create_string_buffer(16)
            get(uuid, 0)
            self.assertNotEqual(uuid.raw, bytes(16))

    def test_attributes(self):
        warp, major, minor = (cu.DeviceGetAttribute(c_int, a, 0) for a in (10, 75, 76))
        self.assertEqual(warp, 32)
        self.assertEqual(cu.DeviceComputeCapability(c_int, c_int, 0), (major, minor))
        self.assertEqual(cu.DeviceCanAccessPeer(c_int, 0, 0), 0)
        self.fails("INVALID_VALUE", cu.DeviceGetAttribute, c_int, 9999, 0)
        self.fails("INVALID_VALUE", cu.DeviceGetAttribute, 0, 10, 0)

    def test_error_names(self):
        self.assertEqual(cu.GetErrorName(700, c_char_p), b"CUDA_ERROR_ILLEGAL_ADDRESS")
        self.assertEqual(cu.GetErrorString(2, c_char_p), b"out of memory")
        self.fails("INVALID_VALUE", cu.GetErrorName, 12345, c_char_p)


class Contexts(Case):
    def test_stack_is_the_threads_own(self):
        other = cu.CtxCreate_v3(WORD, 0, 0, 0, 0)
        self.assertEqual(cu.CtxGetCurrent(WORD), other)
        self.assertNotEqual(cu.CtxGetId(other, WORD), cu.CtxGetId(self.context, WORD))
        with ThreadPoolExecutor(1) as pool:
            self.assertEqual(pool.submit(cu.CtxGetCurrent, WORD).result(), 0)
            self.fails("INVALID_CONTEXT", pool.submit(cu.MemAlloc, WORD, 4).result)
        self.assertEqual(cu.CtxPopCurrent(WORD), other)
        self.assertEqual(cu.CtxGetCurrent(WORD), self.context)
        cu.CtxPushCurrent(other)
        cu.CtxDetach(other)
        self.assertEqual(cu.CtxGetCurrent(WORD), self.context)

    def test_primary(self):
        cu.DevicePrimaryCtxSetFlags(0, 4)
        self.assertEqual(cu.DevicePrimaryCtxGetState(0, c_uint, c_int), (4, 0))
        cu.CtxPushCurrent(self.context)
        self.addCleanup(cu.CtxPopCurrent, WORD)
        primary = start()
        self.assertEqual(cu.DevicePrimaryCtxRetain(WORD, 0), primary)
        cu.DevicePrimaryCtxRelease(0)
        self.assertEqual(download(upload(b"kept"), 4), b"kept")
        cu.DevicePrimaryCtxRelease(0)
        self.assertEqual(cu.DevicePrimaryCtxGetState(0, c_uint, c_int)[1], 0)
        start()
        cu.DevicePrimaryCtxReset(0)
        self.assertEqual(cu.DevicePrimaryCtxGetState(0, c_uint, c_int)[1], 0)
        cu.DevicePrimaryCtxRelease(0)

    def test_settings(self):
        if cu.DriverGetVersion(c_int) >= 12050:
            self.addCleanup(cu.CtxDestroy, cu.CtxCreate_v4(WORD, words(0, 0, 0), 4, 0))
            self.assertEqual(cu.CtxGetFlags(c_uint) & 7, 4)
        for flags in (2, 0):
            cu.CtxSetFlags(flags)
            self.assertEqual(download(upload(b"short"), 5), b"short")
            self.assertEqual(cu.CtxGetFlags(c_uint) & 7, flags)
        self.assertEqual(cu.CtxGetDevice_(c_int), 0)
        self.assertGreaterEqual(cu.CtxGetApiVersion(0, c_uint), 3020)
        cu.CtxSetLimit(0, 4096)
        self.assertEqual(cu.CtxGetLimit(WORD, 0), 4096)
        cu.CtxSetCacheConfig(1)
        self.assertEqual(cu.CtxGetCacheConfig(c_int), 1)

    def test_a_context_outlives_the_first(self):
        first = cu.CtxCreate(WORD, 0, 0)
        cu.CtxPopCurrent(WORD)
        second = cu.CtxCreate(WORD, 0, 0)
        self.addCleanup(cu.CtxDestroy, second)
        data = noise(1 << 20)
        pointer = upload(data)
        cu.CtxDestroy(first)
        self.assertEqual(download(pointer, len(data)), data)


class Modules(Case):
    def check_code(self, function):
        before = numbers(self.data)[0]
        launch(function, self.data, 5)
        self.computed(numbers(self.data), [before + 5])

    def check_module(self, module):
        self.check_code(cu.ModuleGetFunction(WORD, module, b"add"))
        cu.ModuleUnload(module)

    def test_sources(self):
        self.assertIn(cu.ModuleGetLoadingMode(c_int), (1, 2))
        self.check_module(cu.ModuleLoad(WORD, bytes(PTX_FILE)))
        self.check_module(cu.ModuleLoadData(WORD, PTX + b"// long\n" * 100_000))
        self.fails("FILE_NOT_FOUND", cu.ModuleLoad, WORD, bytes(PTX_FILE) + b".gone")
        self.fails("NOT_FOUND", cu.ModuleGetFunction, WORD, self.module, b"absent")

    def test_fatbin(self):
        image = create_string_buffer(fatbin(PTX))
        self.check_module(cu.ModuleLoadFatBinary(WORD, image))
        wrapper = words(0x1466243B1, address(image), 0)
        library = cu.LibraryLoadData(WORD, wrapper, 0, 0, 0, 0, 0, 0)
        self.check_code(cu.LibraryGetKernel(WORD, library, b"add"))
        cu.LibraryUnload(library)

    def test_compiler_log(self):
        log = create_string_buffer(1000)
        values = words(address(log), len(log))
        bad, options = PTX.replace(b"red.global", b"blue.global"), ints(ERROR_LOG, ERROR_LOG_SIZE)
        self.fails("INVALID_PTX", cu.ModuleLoadDataEx, WORD, bad, 2, options, values)
        self.assertIn(b"blue", log.value)
        self.assertAlmostEqual(values[1], len(log.value), delta=1)
        self.check_module(cu.ModuleLoadDataEx(WORD, PTX, 2, options, words(address(log), len(log))))

    def test_linker_gives_a_cubin(self):
        head = b".version 7.0\n.target sm_52\n.address_size 64\n"
        other = head + b".visible .global .u32 extra = 9;\n\0"
        link = cu.LinkCreate(0, 0, 0, WORD)
        cu.LinkAddFile(link, INPUT_PTX, bytes(PTX_FILE), 0, 0, 0)
        cu.LinkAddData(link, INPUT_PTX, other, len(other), b"other", 0, 0, 0)
        cubin = string_at(*cu.LinkComplete(link, WORD, WORD))
        cu.LinkDestroy(link)
        self.assertEqual(cubin[:4], b"\x7fELF")
        module = cu.ModuleLoadData(WORD, cubin)
        self.assertEqual(numbers(cu.ModuleGetGlobal(WORD, 0, module, b"extra")), [9])
        self.check_module(module)
        with tempfile.NamedTemporaryFile(buffering=0) as file:
            file.write(cubin)
            self.check_module(cu.ModuleLoad(WORD, file.name.encode()))

    def test_globals(self):
        counter, size = cu.ModuleGetGlobal(WORD, WORD, self.module, b"counter")
        self.assertEqual((numbers(counter), size), ([7], 4))
        cu.MemcpyHtoD(counter, ints(100), 4)
        launch(cu.ModuleGetFunction(WORD, self.module, b"count"), grid=3, block=33)
        self.computed(numbers(counter), [199])

    def test_libraries(self):
        for load, source in ((cu.LibraryLoadData, PTX), (cu.LibraryLoadFromFile, bytes(PTX_FILE))):
            library = load(WORD, source, 0, 0, 0, 0, 0, 0)
            add = cu.LibraryGetKernel(WORD, library, b"add")
            self.assertEqual(cu.KernelGetName(c_char_p, add), b"add")
            self.assertEqual(cu.KernelGetParamInfo(add, 1, WORD, WORD), (8, 4))
            cu.KernelSetAttribute(MAX_DYNAMIC_SHARED, 1024, add, 0)
            self.assertEqual(cu.KernelGetAttribute(c_int, MAX_DYNAMIC_SHARED, add, 0), 1024)
            self.check_code(add)
            function = cu.KernelGetFunction(WORD, add)
            self.check_code(function)
            self.assertEqual(cu.FuncGetModule(WORD, function), cu.LibraryGetModule(WORD, library))
            self.assertEqual(numbers(cu.LibraryGetGlobal(WORD, 0, library, b"counter")), [7])
            cu.LibraryUnload(library)


class Launches(Case):
    def test_function_attributes(self):
        self.assertEqual(cu.FuncGetName(c_char_p, self.add), b"add")
        self.assertEqual(cu.FuncGetModule(WORD, self.add), self.module)
        self.assertEqual(cu.FuncGetParamInfo(self.add, 1, WORD, WORD), (8, 4))
        self.fails("INVALID_VALUE", cu.FuncGetParamInfo, self.add, 2, WORD, WORD)
        self.assertEqual(cu.FuncGetAttribute(c_int, MAX_THREADS, self.add), 1024)
        cu.FuncSetCacheConfig(self.add, 1)

    def test_occupancy(self):
        blocks = cu.OccupancyMaxActiveBlocksPerMultiprocessor
        flagged = cu.OccupancyMaxActiveBlocksPerMultiprocessorWithFlags
        self.assertGreater(blocks(c_int, self.add, 64, 0), blocks(c_int, self.add, 64, 40000))
        self.assertEqual(flagged(c_int, self.add, 64, 0, 0), blocks(c_int, self.add, 64, 0))
        best = cu.OccupancyMaxPotentialBlockSize(c_int, c_int, self.add, 0, 0, 256)
        self.assertEqual(best[1], 256)
        shared = ctypes.CFUNCTYPE(WORD, c_int)(lambda size: 48000 * (size > 128))
        search = cu.OccupancyMaxPotentialBlockSizeWithFlags
        self.assertEqual(search(c_int, c_int, self.add, shared, 0, 256, 0)[1], 128)

    def test_every_form(self):
        launch(self.add, self.data, 1, grid=4, block=64)
        packed, size = words(self.data, 20), words(12)
        extra = words(1, address(packed), 2, address(size), 0)
        cu.LaunchKernel(self.add, 2, 1, 1, 64, 1, 1, 0, 0, 0, extra)
        priority = create_string_buffer(struct.pack("I68x", 8))
        cu.LaunchKernelEx(launch_config(64, priority), self.add, params(self.data, 300), 0)
        self.computed(numbers(self.data, 257), [321] * 64 + [21] * 64 + [1] * 128 + [0])

    def test_bad_configuration_is_reported_at_once(self):
        for _ in range(3):
            launch(self.add, self.data, 1, shared=2048)
            for shape in ({"block": 1025}, {"grid": 0}, {"grid": 1 << 31}, {"shared": 1 << 20}):
                self.fails("INVALID_VALUE", launch, self.add, 0, 1, **{"shared": 2048} | shape)
        cu.FuncSetAttribute(self.add, MAX_DYNAMIC_SHARED, 1024)
        self.fails("INVALID_VALUE", launch, self.add, self.data, 1, shared=2048)
        self.computed(numbers(self.data), [3])

    def test_more_launches_than_the_ring_holds(self):
        arguments = params(self.data, 1)
        for _ in range(10_000):
            cu.LaunchKernel(self.add, 1, 1, 1, 1, 1, 1, 0, 0, arguments, 0)
        self.computed(numbers(self.data), [10_000])

    def test_large_parameters(self):
        ptx = b""".version 7.0\n.target sm_52\n.address_size 64
            .visible .entry last(.param .u64 out, .param .align 4 .b8 table[4000]) {
                .reg .u64 %a; .reg .u32 %r;
                ld.param.u64 %a, [out]; ld.param.u32 %r, [table+3996]; st.u32 [%a], %r; ret;
            }"""
        out, table = words(self.data), ints(*range(1000))
        arguments = words(address(out), address(table))
        cu.LaunchKernel(kernel(ptx, b"last"), 1, 1, 1, 1, 1, 1, 0, 0, arguments, 0)
        self.computed(numbers(self.data), [999])


class Memory(Case):
    def host_buffers(self, size):
        """Pageable, pinned and registered."""
        pageable = create_string_buffer(size)
        yield address(pageable)
        pinned = cu.MemAllocHost(WORD, size)
        yield pinned
        cu.MemFreeHost(pinned)
        cu.MemHostRegister(pageable, size, 0)
        yield address(pageable)
        cu.MemHostUnregister(pageable)

    def test_allocation(self):
        free, total = cu.MemGetInfo(WORD, WORD)
        self.assertEqual(total, cu.DeviceTotalMem(WORD, 0))
        pointer = cu.MemAlloc(WORD, 64 << 20)
        self.assertLessEqual(cu.MemGetInfo(WORD, WORD)[0], free - (64 << 20))
        self.assertEqual(cu.MemGetAddressRange(WORD, WORD, pointer + 99), (pointer, 64 << 20))
        self.fails("OUT_OF_MEMORY", cu.MemAlloc, WORD, total + 1)
        self.fails("INVALID_VALUE", cu.MemFree, pointer + 512)
        self.fails("INVALID_VALUE", cu.MemcpyHtoD, pointer + (64 << 20) - 1, b"xx", 2)
        cu.MemFree(pointer)
        self.fails("INVALID_VALUE", cu.MemFree, pointer)

    def test_copies_of_every_size_and_kind(self):
        self.unchecked = not KERNELS_RUN
        for size in SIZES:
            first, second, data = cu.MemAlloc(WORD, size), cu.MemAlloc(WORD, size), noise(size + 9)
            ways = [
                (cu.MemcpyHtoD, cu.MemcpyDtoD, cu.MemcpyDtoH, ()),
                (cu.MemcpyHtoDAsync, cu.MemcpyDtoDAsync, cu.MemcpyDtoHAsync, (self.stream,)),
                (cu.Memcpy, cu.Memcpy, cu.Memcpy, ()),
                (cu.MemcpyAsync, cu.MemcpyAsync, cu.MemcpyAsync, (self.stream,)),
            ]
            for host in self.host_buffers(2 * size):
                for shift, (up, across, down, stream) in enumerate(ways):
                    memmove(host, data[shift:], size)
                    up(first, host, size, *stream)
                    across(second, first, size, *stream)
                    # NVIDIA's library can use a kernel for a copy within the device.
                    down(host + size, second if KERNELS_RUN else first, size, *stream)
                    cu.CtxSynchronize()
                    self.assertTrue(string_at(host + size, size) == data[shift:][:size], size)

    def test_pinned_copies_keep_stream_order(self):
        for size in (4, 4096, 9 << 20):
            first, second = upload(noise(size)), cu.MemAlloc(WORD, size)
            host, back = (cu.MemHostAlloc(WORD, 9 << 20, 0) for _ in range(2))
            expected = download(first, size)
            with self.held(self.stream):
                cu.MemcpyDtoHAsync(host, first, size, self.stream)
                cu.MemcpyHtoDAsync(second, host, size, self.stream)
                cu.MemcpyDtoHAsync(back, second, size, self.stream)
                self.assertNotEqual(string_at(back, size), expected)
            self.assertTrue(string_at(back, size) == expected, size)

    def test_2d_and_3d(self):
        shapes = ((5, 3, 1), (3000, 400, 1), (600_000, 2, 1), (7, 5, 3), (2000, 300, 2))
        for (width, height, depth), queued in itertools.product(shapes, (False, True)):
            pitch, rows = width + 11, height + 2
            size = pitch * rows * (depth + 1)
            data, expected = noise(size), bytearray(size)
            for z, y in itertools.product(range(depth), range(height)):
                at = ((z + (depth > 1)) * rows + y + 1) * pitch + 3
                expected[at : at + width] = data[at : at + width]
            pointer, device_pitch = cu.MemAllocPitch(WORD, WORD, width, height * depth, 4)
            device = place(pointer, DEVICE, device_pitch, height)
            for host in self.host_buffers(size):
                guest = place(host, HOST, pitch, rows, 3, 1, int(depth > 1))
                for ends, fill in (((device, guest), data), ((guest, device), bytes(size))):
                    memmove(host, fill, size)
                    if depth > 1:
                        copy = cu.Memcpy3DAsync if queued else cu.Memcpy3D
                        copy(copy_3d(*ends, width, height, depth), self.stream)
                    else:
                        plain = cu.Memcpy2D if ends[0] is device else cu.Memcpy2DUnaligned
                        copy = cu.Memcpy2DAsync if queued else plain
                        copy(copy_2d(*ends, width, height), self.stream)
                    cu.CtxSynchronize()
                self.assertTrue(string_at(host, size) == expected, (width, height, depth))
        self.fails("INVALID_VALUE", cu.Memcpy2D, copy_2d(device, guest, pitch + 1, 2))

    def test_memsets(self):
        for size, suffix in itertools.product((1, 2, 4), ("", "Async")):
            value = noise(size)
            number = int.from_bytes(value, "little")
            cu.MemsetD8(self.data, 0, 4096)
            getattr(cu, f"MemsetD{8 * size}{suffix}")(self.data, number, 3, 0)
            getattr(cu, f"MemsetD2D{8 * size}{suffix}")(self.data + 512, 512, number, 5, 2, 0)
            rows = (value * 3, value * 5, value * 5, b"")
            self.computed(download(self.data, 2048), b"".join(r.ljust(512, b"\0") for r in rows))
        self.fails("INVALID_VALUE", cu.MemsetD32, self.data + 1, 0, 1)

    def test_kernels_use_pinned_memory(self):
        host = cu.MemHostAlloc(WORD, 64, 2)
        self.assertTrue(cu.MemHostGetFlags(c_uint, host) & 2)
        self.assertEqual(cu.MemHostGetDevicePointer(WORD, host, 0), host)
        cu.MemsetD32(host, 40, 16)
        launch(self.add, host, 2, block=16)
        cu.CtxSynchronize()
        self.computed(string_at(host, 64), bytes(ints(*[42] * 16)))

    def test_a_gibibyte_of_pinned_memory(self):
        host = cu.MemHostAlloc(WORD, 1 << 30, 0)
        cu.MemsetD8(self.data, 9, 4096)
        cu.MemcpyDtoH(host + (1 << 30) - 4096, self.data, 4096)
        self.assertEqual(string_at(host + (1 << 30) - 4096, 4096), b"\x09" * 4096)
        cu.MemFreeHost(host)

    def test_pointer_attributes(self):
        context, memory_type, range_start, range_size = 1, 2, 11, 12
        host, pageable = cu.MemHostAlloc(WORD, 64, 0), create_string_buffer(8)
        self.assertEqual(cu.PointerGetAttribute(c_int, memory_type, self.data), DEVICE)
        self.assertEqual(cu.PointerGetAttribute(c_int, memory_type, host + 1), HOST)
        self.fails("INVALID_VALUE", cu.PointerGetAttribute, c_int, memory_type, pageable)
        results = params(0, 0, 0)
        cu.PointerGetAttributes(3, ints(context, range_start, range_size), results, self.data + 9)
        self.assertEqual(list(results.stored), [self.context, self.data, 4096])


class Streams(Case):
    def test_an_id_is_never_used_twice(self):
        stream = cu.StreamCreate(WORD, 0)
        ids = [cu.StreamGetId(which, WORD) for which in (stream, 0)]
        self.assertEqual(cu.StreamGetId(stream, WORD), ids[0])
        cu.StreamDestroy(stream)
        stream = cu.StreamCreate(WORD, 0)
        self.assertEqual(len({*ids, cu.StreamGetId(stream, WORD)}), 3)
        cu.StreamDestroy(stream)

    def test_properties(self):
        greatest = cu.CtxGetStreamPriorityRange(c_int, c_int)[1]
        stream = cu.StreamCreateWithPriority(WORD, NON_BLOCKING, greatest)
        self.assertEqual(cu.StreamGetPriority(stream, c_int), greatest)
        self.assertEqual(cu.StreamGetFlags(stream, c_uint), NON_BLOCKING)
        self.assertEqual(cu.StreamGetCtx_(stream, WORD), self.context)
        if cu.DriverGetVersion(c_int) >= 12050:
            self.assertEqual(cu.StreamGetCtx(stream, WORD, WORD), (self.context, 0))
        cu.StreamDestroy(stream)

    def test_events(self):
        before, after, other = *(cu.EventCreate(WORD, 0) for _ in "12"), cu.StreamCreate(WORD, 1)
        launch(self.add, self.data, 0)
        cu.EventRecord(before, self.stream)
        cu.EventSynchronize(before)
        with self.held(self.stream):
            cu.MemsetD32Async(self.data, 10, 1, self.stream)
            cu.EventRecordWithFlags(after, self.stream, 0)
            cu.StreamWaitEvent(other, after, 0)
            launch(self.add, self.data, 1, stream=other)
            time.sleep(0.02)
            self.fails("NOT_READY", cu.EventQuery, after)
            self.fails("NOT_READY", cu.StreamQuery, other)
        cu.StreamSynchronize(other)
        cu.StreamQuery(other)
        cu.EventQuery(after)
        self.computed(numbers(self.data), [11])
        self.assertGreater(cu.EventElapsedTime_(c_float, before, after), 19)
        if cu.DriverGetVersion(c_int) >= 12080:
            self.assertGreater(cu.EventElapsedTime(c_float, before, after), 19)
        cu.EventDestroy(after)

    def test_callbacks_run_in_order_on_another_thread(self):
        host, seen = cu.MemHostAlloc(WORD, 4, 2), []
        cu.MemsetD32(host, 0, 1)

        def note(data, *status):
            seen.append((data, c_int.from_address(host).value, *status))
            seen.append(threading.get_ident() != main)

        main, plain = threading.get_ident(), HostFunction(note)
        with_status = StreamCallback(lambda stream, status, data: note(data, stream, status))
        launch(self.add, host, 1, stream=self.stream)
        cu.LaunchHostFunc(self.stream, plain, 71)
        launch(self.add, host, 1, stream=self.stream)
        cu.StreamAddCallback(self.stream, with_status, 72, 0)
        cu.StreamSynchronize(self.stream)
        self.assertEqual([seen[0][0], seen[1], seen[2][0], seen[3]], [71, True, 72, True])
        self.computed(seen[::2], [(71, 1), (72, 2, self.stream, 0)])

    def test_one_threads_wait_does_not_hold_up_another(self):
        launch(self.add, self.data, 1)
        with self.pool(8) as pool:
            with self.held(self.stream):
                waits = [pool.submit(cu.StreamSynchronize, self.stream) for _ in range(8)]
                time.sleep(0.05)
                launch(self.add, self.data, 1)
                self.computed(numbers(self.data), [2])
                self.assertFalse(any(wait.done() for wait in waits))
            self.assertEqual([wait.result() for wait in waits], [()] * 8)

    def test_many_threads(self):
        def work(seed):
            size = 4 * random.Random(seed).choice((1, 300, 9000, 200_000))
            stream, data = cu.StreamCreate(WORD, 0) if seed % 2 else PER_THREAD, noise(size)
            pointer, host = cu.MemAlloc(WORD, size), cu.MemHostAlloc(WORD, size, 0)
            cu.MemcpyHtoDAsync(pointer, bytes(4) + data[4:], size, stream)
            for _ in range(10):
                launch(self.add, pointer, seed, stream=stream)
            cu.MemcpyDtoHAsync(host, pointer, size, stream)
            cu.StreamSynchronize(stream)
            right = string_at(host, size) == bytes(ints(10 * seed)) + data[4:]
            cu.MemFreeHost(host)
            cu.MemFree(pointer)
            return right

        with self.pool(80) as pool:
            self.computed(list(pool.map(work, range(400))), [True] * 400)


class PerThreadDefaultStream(Case):
    def test_another_threads_does_not_wait_for_it(self):
        def copy():
            data, back = noise(4096), create_string_buffer(4096)
            cu.MemcpyHtoD_v2_ptds(self.data, data, 4096)
            cu.MemcpyDtoH_v2_ptds(back, self.data, 4096)
            cu.StreamSynchronize_ptsz(0)
            return back.raw == data

        with self.pool(1) as pool:
            pool.submit(cu.StreamSynchronize_ptsz, 0).result()
            with self.held(PER_THREAD):
                self.fails("NOT_READY", cu.StreamQuery_ptsz, 0)
                self.assertTrue(pool.submit(copy).result())


class Cuda13(Case):
    def test_calls_that_name_their_context_or_count_parameters(self):
        if cu.DriverGetVersion(c_int) < 13020:
            self.skipTest("the driver is older than CUDA 13.2")
        library, calls = cu.LibraryLoadData(WORD, PTX, 0, 0, 0, 0, 0, 0), []
        self.assertEqual(cu.FuncGetParamCount(self.add, WORD), 2)
        self.assertEqual(
            cu.KernelGetParamCount(cu.LibraryGetKernel(WORD, library, b"count"), WORD), 0
        )
        function = HostFunction(lambda data: time.sleep(0.1) or calls.append(data))
        cu.LaunchHostFunc_v2(self.stream, function, 5, 0)
        cu.CtxPopCurrent(WORD)
        self.assertEqual(cu.CtxGetDevice_v2(c_int, self.context), 0)
        self.assertEqual(cu.StreamGetDevice(self.stream, c_int), 0)
        cu.CtxSynchronize_v2(self.context)
        self.assertEqual(calls, [5])
        cu.LogsUnregisterCallback(cu.LogsRegisterCallback(function, 0, WORD))


class Graphs(Case):
    def run_graph(self, graph_exec, times=1):
        for _ in range(times):
            cu.GraphLaunch(graph_exec, self.stream)
        cu.StreamSynchronize(self.stream)

    def test_built_by_hand_and_updated(self):
        self.needs_plain_memory_on_550()
        host, graph = cu.MemHostAlloc(WORD, 8, 0), cu.GraphCreate(WORD, 0)
        source, one, ten = place(self.data, DEVICE), params(self.data, 1), params(self.data, 10)
        fill = fill_node(self.data, 100, 4, 1)
        copies = [copy_3d(place(to, HOST), source, 4) for to in (host, host + 4)]
        copy = cu.GraphAddMemcpyNode(WORD, graph, 0, 0, copies[0], self.context)
        nodes = [cu.GraphAddMemsetNode(WORD, graph, 0, 0, fill, self.context)]
        for add in (cu.GraphAddKernelNode, cu.GraphAddKernelNode_):
            nodes.append(add(WORD, graph, words(nodes[-1]), 1, kernel_node(self.add, one)))
        nodes.append(cu.GraphAddEmptyNode(WORD, graph, words(nodes[-1]), 1))
        cu.GraphAddDependencies_(graph, words(nodes[-1]), words(copy), 1)
        cu.GraphAddDependencies(graph, words(nodes[0]), words(copy), words(0), 1)
        listed = words(*[0] * 5)
        cu.GraphGetNodes(graph, listed, words(5))
        self.assertCountEqual(listed, [copy, *nodes])

        graph_exec = cu.GraphInstantiate(WORD, graph, 0, 0, 0)
        cu.GraphUpload(graph_exec, self.stream)
        self.run_graph(graph_exec)
        cu.GraphExecKernelNodeSetParams(graph_exec, nodes[1], kernel_node(self.add, ten))
        cu.GraphExecKernelNodeSetParams_(graph_exec, nodes[2], kernel_node(self.add, ten))
        cu.GraphExecMemcpyNodeSetParams(graph_exec, copy, copies[1], self.context)
        cu.GraphDestroy(graph)
        self.run_graph(graph_exec)
        self.computed(string_at(host, 8), bytes(ints(102, 120)))
        cu.GraphExecDestroy(graph_exec)

    def test_capture(self):
        calls = []
        function = HostFunction(calls.append)
        cu.StreamBeginCapture(self.stream, 0)
        self.assertEqual(cu.StreamIsCapturing(self.stream, c_int), 1)
        launch(self.add, self.data, 2, stream=self.stream)
        cu.MemcpyDtoDAsync(self.data + 4, self.data, 4, self.stream)
        cu.LaunchHostFunc(self.stream, function, 5)
        graph = cu.StreamEndCapture(self.stream, WORD)
        self.computed(numbers(self.data, 2), [0, 0])
        self.run_graph(cu.GraphInstantiateWithFlags(WORD, graph, 0), 3)
        self.assertEqual(calls, [5] * 3)
        self.computed(numbers(self.data, 2), [6, 6])

    def captured(self, *amounts):
        cu.StreamBeginCapture(self.stream, 0)
        for amount in amounts:
            launch(self.add, self.data, amount, stream=self.stream)
        return cu.StreamEndCapture(self.stream, WORD)

    def test_updated_from_another_capture(self):
        upload_it = words(2, self.stream, 0, 0)
        graph_exec = cu.GraphInstantiateWithParams(WORD, self.captured(1, 2), upload_it)
        self.assertEqual(cu.GraphExecGetFlags(graph_exec, WORD) & 1, 0)
        cu.GraphLaunch(graph_exec, self.stream)
        cu.GraphExecUpdate(graph_exec, self.captured(10, 20), words(0, 0, 0))
        self.run_graph(graph_exec)
        cu.GraphExecUpdate_(graph_exec, newest := self.captured(100, 200), WORD, c_int)
        cu.GraphDestroy(newest)
        shorter, info = self.captured(1000), words(0, 0, 0)
        self.fails("GRAPH_EXEC_UPDATE_FAILURE", cu.GraphExecUpdate, graph_exec, shorter, info)
        self.run_graph(graph_exec)
        self.computed(numbers(self.data), [333])

    def test_a_node_put_into_a_capture(self):
        self.needs_plain_memory_on_550()
        self.assertEqual(cu.StreamGetCaptureInfo_(self.stream, c_int, 0), 0)
        cu.StreamBeginCapture(self.stream, 0)
        launch(self.add, self.data, 1, stream=self.stream)
        _, graph, last, count = cu.StreamGetCaptureInfo(self.stream, c_int, 0, WORD, WORD, WORD)
        first = WORD.from_address(last).value
        fill = fill_node(self.data, 50, 4, 1)
        second = cu.GraphAddMemsetNode(WORD, graph, last, count, fill, self.context)
        cu.StreamUpdateCaptureDependencies_(self.stream, 0, 0, 1)
        cu.StreamUpdateCaptureDependencies(self.stream, words(second), 0, 1, 0)
        self.assertEqual(cu.StreamGetCaptureInfo_v3(self.stream, c_int, 0, 0, 0, 0, WORD), (1, 1))
        launch(self.add, self.data, 2, stream=self.stream)
        self.assertEqual(cu.StreamEndCapture(self.stream, WORD), graph)

        found, ends = words(0), words(0, 0)
        cu.GraphGetRootNodes(graph, found, words(1))
        self.assertEqual((found[0], cu.GraphNodeGetType(second, c_int)), (first, 2))
        cu.GraphNodeGetDependentNodes(first, found, 0, words(1))
        self.assertEqual(found[0], second)
        cu.GraphNodeGetDependencies(second, found, words(0), words(1))
        self.assertEqual(found[0], first)
        self.assertEqual(cu.GraphNodeGetDependencies_(first, 0, WORD), 0)
        self.assertEqual(cu.GraphNodeGetDependentNodes_(second, 0, WORD), 1)
        self.assertEqual(cu.GraphGetEdges_(graph, 0, 0, WORD), 2)
        cu.GraphGetEdges(graph, ends, words(0, 0), 0, words(2))
        self.assertCountEqual(ends, [first, second])
        self.run_graph(cu.GraphInstantiateWithFlags(WORD, graph, 0))
        self.computed(numbers(self.data), [52])

    def test_a_thread_can_relax_its_own_mode(self):
        mode = ints(2)
        cu.StreamBeginCapture(self.stream, 0)
        cu.ThreadExchangeStreamCaptureMode(mode)
        cu.MemFree(cu.MemAlloc(WORD, 1))
        cu.ThreadExchangeStreamCaptureMode(mode)
        self.fails("STREAM_CAPTURE_UNSUPPORTED", cu.MemAlloc, WORD, 1)
        self.fails("STREAM_CAPTURE_INVALIDATED", cu.StreamEndCapture, self.stream, WORD)

    def test_spoiled_capture(self):
        cu.StreamBeginCapture(self.stream, 0)
        self.fails("STREAM_CAPTURE_UNSUPPORTED", cu.StreamSynchronize, self.stream)
        self.fails("STREAM_CAPTURE_INVALIDATED", cu.StreamEndCapture, self.stream, WORD)
        launch(self.add, self.data, 2, stream=self.stream)
        cu.StreamSynchronize(self.stream)
        self.computed(numbers(self.data), [2])


if __name__ == "__main__":
    unittest.main()
