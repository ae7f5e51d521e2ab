# SPDX-License-Identifier: GPL-2.0
"""What the tests of the Driver API have in common."""

import os
import random
import struct
import threading
import unittest
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from ctypes import c_int

from arguments import NON_BLOCKING, PTX, HostFunction
from driver import WORD, CudaError, cu, download, upload

KERNELS_RUN = "MIG_KERNELS_DO_NOT_RUN" not in os.environ
noise = random.Random(1).randbytes


def numbers(pointer, count=1):
    return list(struct.unpack(f"{count}I", download(pointer, 4 * count)))


class Case(unittest.TestCase):
    """Each test has a context of its own."""

    unchecked = faulted = False

    def setUp(self):
        cu.Init(0)
        self.context = cu.CtxCreate(WORD, 0, 0)
        # After a fault, even destroying the context may fail.
        self.addCleanup(lambda: self.faulted or cu.CtxDestroy(self.context))
        self.module = cu.ModuleLoadData(WORD, PTX)
        self.add = cu.ModuleGetFunction(WORD, self.module, b"add")
        self.stream = cu.StreamCreate(WORD, NON_BLOCKING)
        self.data = upload(bytes(4096))
        cu.CtxSynchronize()

    def tearDown(self):
        if self.unchecked:
            self.skipTest("its calls succeeded, but kernels do not execute here")

    def fails(self, name, function, *args, **options):
        with self.assertRaisesRegex(CudaError, f"^({name})$"):
            function(*args, **options)

    def computed(self, found, expected):
        """Where kernels do not execute, the test goes on, and counts as skipped in the end."""
        self.unchecked = not KERNELS_RUN
        if KERNELS_RUN:
            self.assertEqual(found, expected)

    def needs(self, version):
        if cu.DriverGetVersion(c_int) < version:
            self.skipTest("this driver is older than these calls")

    def needs_plain_memory_on_550(self):
        """For stream memory operations, and for memset nodes that are added by hand."""
        if "MIG_LOCAL_MOVE" in os.environ and cu.DriverGetVersion(c_int) <= 12040:
            self.skipTest("driver 550 refuses this on a movable worker's memory")

    @contextmanager
    def held(self, stream):
        """Nothing that is queued on the stream runs before the block ends."""
        gate, opened = threading.Event(), []
        function = HostFunction(lambda data: opened.append(gate.wait(60)))
        cu.LaunchHostFunc(stream, function, 0)
        try:
            yield
        finally:
            gate.set()
            cu.StreamSynchronize(stream)
        self.assertEqual(opened, [True], "a call waited for the stream")

    def pool(self, count):
        return ThreadPoolExecutor(count, initializer=cu.CtxSetCurrent, initargs=(self.context,))
