# SPDX-License-Identifier: GPL-2.0
"""What kernels do besides computing. A fault ends CUDA in its process, so run one test at a time.

usage: effects.py CLASS.TEST
"""

import ctypes
import mmap
import os
import tempfile
import unittest

from case import KERNELS_RUN, Case, noise
from driver import WORD, address, cu, download, launch

PORTABLE_AND_MAPPED = 3


class Pinning(Case):
    def test_shared_memory_is_registered(self):
        """As a worker does with its window."""
        size = 4 << 20
        window = (ctypes.c_char * size).from_buffer(mmap.mmap(-1, size, mmap.MAP_SHARED))
        window.raw, pointer = noise(size), cu.MemAlloc(WORD, size)
        cu.MemHostRegister(window, size, PORTABLE_AND_MAPPED)
        cu.MemcpyHtoDAsync(pointer, address(window), size, self.stream)
        cu.StreamSynchronize(self.stream)
        self.assertTrue(download(pointer, size) == window.raw)
        cu.MemHostUnregister(window)

    def test_a_kernel_writes_the_window(self):
        host = cu.MemHostAlloc(WORD, 4, PORTABLE_AND_MAPPED)
        word = ctypes.c_int.from_address(host)
        word.value = 40
        launch(self.add, cu.MemHostGetDevicePointer(WORD, host, 0), 2)
        cu.CtxSynchronize()
        self.computed(word.value, 42)


class Extents(Case):
    """Forwarded, this needs a slice with pinned memory."""

    def test_a_kernel_writes_the_last_word_of_a_large_buffer(self):
        size = 256 << 20
        host = cu.MemHostAlloc(WORD, size, PORTABLE_AND_MAPPED)
        word = ctypes.c_int.from_address(host + size - 4)
        word.value = 40
        launch(self.add, address(word), 2)
        cu.CtxSynchronize()
        self.computed(word.value, 42)
        cu.MemFreeHost(host)


@unittest.skipUnless(KERNELS_RUN, "kernels do not execute here")
class Kernels(Case):
    def captured(self, function, *values):
        cu.StreamBeginCapture(self.stream, 0)
        launch(function, *values, stream=self.stream)
        return cu.GraphInstantiateWithFlags(WORD, cu.StreamEndCapture(self.stream, WORD), 0)

    def printed(self, work):
        with tempfile.TemporaryFile() as file:
            saved = os.dup(1)
            os.dup2(file.fileno(), 1)
            work()
            cu.CtxSynchronize()
            ctypes.CDLL(None).fflush(None)
            os.dup2(saved, 1)
            file.seek(0)
            return file.read()

    def faults(self, work):
        self.faulted = True
        self.fails("ILLEGAL_ADDRESS", lambda: (work(), cu.StreamSynchronize(self.stream)))
        self.fails("ILLEGAL_ADDRESS", download, self.data, 4)

    def test_a_fault(self):
        self.faults(lambda: launch(self.add, 8, 1, stream=self.stream))

    def test_printf(self):
        greet = cu.ModuleGetFunction(WORD, self.module, b"greet")
        self.assertEqual(self.printed(lambda: launch(greet, block=2)), b"hello\n" * 2)

    def test_a_fault_in_a_graph(self):
        self.faults(lambda: cu.GraphLaunch(self.captured(self.add, 8, 1), self.stream))

    def test_printf_in_a_graph(self):
        graph = self.captured(cu.ModuleGetFunction(WORD, self.module, b"greet"))
        output = self.printed(lambda: [cu.GraphLaunch(graph, self.stream) for _ in range(3)])
        self.assertEqual(output, b"hello\n" * 3)


if __name__ == "__main__":
    unittest.main()
