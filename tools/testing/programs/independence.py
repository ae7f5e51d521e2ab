# SPDX-License-Identifier: GPL-2.0
"""What waits on one stream never holds up another stream or thread.

This is for the guest's library. NVIDIA's, used directly, stalls in the tests with many copies.
"""

import time
import unittest
from ctypes import create_string_buffer, memmove, string_at

from arguments import NON_BLOCKING, PTX, HostFunction
from case import KERNELS_RUN, Case, noise, numbers
from driver import WORD, address, cu, download, launch, upload

# More than a channel holds, so that it goes in many pieces.
LARGE = 16 << 20
# More than the driver's queue, the worker's backlog and the ring hold together.
FLOOD = 12_000
INPUT_PTX = 1


class Independence(Case):
    def setUp(self):
        super().setUp()
        self.other, self.event = cu.StreamCreate(WORD, NON_BLOCKING), cu.EventCreate(WORD, 0)
        self.spare, self.pinned = cu.MemAlloc(WORD, LARGE), cu.MemHostAlloc(WORD, LARGE, 0)
        # The first launch loads the kernel, which waits for every stream.
        launch(self.add, self.data, 0)
        cu.CtxSynchronize()

    def use_the_other_stream(self):
        cu.StreamQuery(self.other)
        launch(self.add, self.spare, 0, stream=self.other)
        pageable = create_string_buffer(LARGE)
        for host in (address(pageable), self.pinned):
            data = noise(LARGE)
            memmove(host, data, LARGE)
            cu.MemcpyHtoDAsync(self.spare, host, LARGE, self.other)
            cu.StreamSynchronize(self.other)
            memmove(host, bytes(LARGE), LARGE)
            cu.MemcpyDtoHAsync(host, self.spare, LARGE, self.other)
            cu.EventRecord(self.event, self.other)
            cu.EventSynchronize(self.event)
            self.assertTrue(string_at(host, LARGE) == data)

    def behind_a_host_function(self, work, threads=1):
        """Each thread calls work(its number) while a host function holds the stream."""
        with self.pool(threads) as pool:
            with self.held(self.stream):
                results = pool.map(work, range(threads))
                time.sleep(0.3)
                self.use_the_other_stream()
                self.fails("NOT_READY", cu.StreamQuery, self.stream)
            list(results)
        cu.StreamSynchronize(self.stream)

    def round_trips(self, allocate, size, threads):
        data = [noise(size) for _ in range(threads)]
        ends = [(upload(each), allocate(), cu.MemAlloc(WORD, size)) for each in data]
        cu.CtxSynchronize()

        def work(number):
            first, host, second = ends[number]
            cu.MemcpyDtoHAsync(host, first, size, self.stream)
            cu.MemcpyHtoDAsync(second, host, size, self.stream)

        self.behind_a_host_function(work, threads)
        self.assertTrue([download(second, size) for _, _, second in ends] == data)

    def test_many_threads_link(self):
        """The worker then serves the calls of one link on different threads of its own."""

        def link_often(_):
            for _ in range(8):
                cu.LinkDestroy(cu.LinkCreate(0, 0, 0, WORD))
                link = cu.LinkCreate(0, 0, 0, WORD)
                cu.LinkAddData(link, INPUT_PTX, PTX, len(PTX) + 1, b"kernels", 0, 0, 0)
                self.assertEqual(string_at(*cu.LinkComplete(link, WORD, WORD))[:4], b"\x7fELF")
                cu.LinkDestroy(link)

        with self.pool(4) as pool:
            list(pool.map(link_often, range(4)))

    def test_a_large_pinned_copy(self):
        self.round_trips(lambda: cu.MemHostAlloc(WORD, LARGE, 0), LARGE, 1)

    def test_many_threads_copy_pinned_memory(self):
        self.round_trips(lambda: cu.MemHostAlloc(WORD, 600_000, 0), 600_000, 70)

    def test_more_threads_wait_than_there_are_reply_slots(self):
        self.behind_a_host_function(lambda number: cu.StreamSynchronize(self.stream), 100)

    def test_a_flood_of_launches(self):
        def work(number):
            for _ in range(FLOOD):
                launch(self.add, self.data, 1, stream=self.stream)

        self.behind_a_host_function(work)
        self.computed(numbers(self.data), [FLOOD])

    def test_flags_are_set_during_a_flood(self):
        """NVIDIA's library makes those calls wait for a launch that is stuck."""

        def work(number):
            if not number:
                return [launch(self.add, self.data, 0, stream=self.stream) for _ in range(FLOOD)]
            time.sleep(0.2)
            return cu.CtxSetFlags(0) if number == 1 else cu.DevicePrimaryCtxSetFlags(0, 0)

        self.behind_a_host_function(work, 3)

    def test_a_flood_of_host_functions(self):
        calls = []
        function = HostFunction(calls.append)
        self.behind_a_host_function(
            lambda number: [cu.LaunchHostFunc(self.stream, function, i) for i in range(1500)]
        )
        self.assertEqual(calls, list(range(1500)))

    def test_an_event_is_recorded_again_elsewhere(self):
        def work(number):
            cu.MemcpyDtoHAsync(host, source, LARGE, self.stream)
            cu.EventRecord(self.event, self.stream)

        host, source = cu.MemHostAlloc(WORD, LARGE, 0), cu.MemAlloc(WORD, LARGE)
        self.behind_a_host_function(work)

    def test_many_threads_copy_pageable_memory(self):
        self.round_trips(lambda: create_string_buffer(1 << 20), 1 << 20, 70)


class PinnedMemory(Case):
    """Memory that is pinned, but does not fit in the channel."""

    def places(self):
        registered = create_string_buffer(1 << 16)
        cu.MemHostRegister(registered, len(registered), 0)
        yield address(registered)
        cu.MemHostUnregister(registered)
        yield cu.MemHostAlloc(WORD, LARGE, 0)

    def test_a_small_upload_is_read_in_stream_order(self):
        for host in self.places():
            for size in (4, 4096):
                with self.held(self.stream):
                    memmove(host, bytes(size), size)
                    cu.MemcpyHtoDAsync(self.data, host, size, self.stream)
                    memmove(host, later := noise(size), size)
                self.assertEqual(download(self.data, size), later)

    @unittest.skipUnless(KERNELS_RUN, "kernels do not execute here")
    def test_even_behind_a_kernel(self):
        spin, flag = cu.ModuleGetFunction(WORD, self.module, b"spin"), cu.MemHostAlloc(WORD, 4, 2)
        for host in self.places():
            memmove(flag, bytes(4), 4)
            launch(spin, flag, stream=self.stream)
            cu.MemcpyHtoDAsync(self.data, host, 4, self.stream)
            memmove(host, later := noise(4), 4)
            memmove(flag, b"\1", 1)
            cu.StreamSynchronize(self.stream)
            self.assertEqual(download(self.data, 4), later)

    def free_during_a_capture(self, size, copying, capturing, then=lambda stream: None):
        host, done = cu.MemHostAlloc(WORD, size, 0), []
        memmove(host, expected := noise(4096), 4096)
        slow = HostFunction(lambda data: done.append(time.sleep(0.2)))
        cu.LaunchHostFunc(copying, slow, 0)
        cu.MemcpyHtoDAsync(self.data, host, 4096, copying)
        then(copying)
        cu.StreamBeginCapture(capturing, 2)
        cu.MemFreeHost(host)
        self.assertEqual(len(done), 1)
        memmove(cu.MemHostAlloc(WORD, size, 0), bytes(4096), 4096)
        cu.GraphDestroy(cu.StreamEndCapture(capturing, WORD))
        cu.CtxSynchronize()
        self.assertTrue(download(self.data, 4096) == expected)

    def test_freeing_waits_for_a_copy_even_during_a_capture(self):
        for size in (4096, LARGE):
            other, blocking = cu.StreamCreate(WORD, NON_BLOCKING), cu.StreamCreate(WORD, 0)
            for streams in ((other, self.stream), (other, other), (0, self.stream), (0, blocking)):
                with self.subTest(size=size, streams=streams):
                    self.free_during_a_capture(size, *streams)
            with self.subTest("on a stream that has been destroyed", size=size):
                self.free_during_a_capture(size, other, self.stream, cu.StreamDestroy)


if __name__ == "__main__":
    unittest.main()
