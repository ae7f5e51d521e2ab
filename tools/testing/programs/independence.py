# SPDX-License-Identifier: GPL-2.0
"""What waits on one stream never holds up another stream or thread.

This is for the guest's library. NVIDIA's, used directly, stalls in the tests with many copies.
"""

import time
import unittest
from ctypes import create_string_buffer, memmove, string_at

from arguments import NON_BLOCKING, HostFunction
from case import Case, noise, numbers
from driver import WORD, address, cu, download, launch, upload

# More than a channel holds, so that it goes in many pieces.
LARGE = 16 << 20
# More than the driver's queue, the worker's backlog and the ring hold together.
FLOOD = 12_000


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


if __name__ == "__main__":
    unittest.main()
