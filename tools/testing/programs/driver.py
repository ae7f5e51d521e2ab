# SPDX-License-Identifier: GPL-2.0
"""Whichever libcuda.so.1 the loader finds, through ctypes: cu.Init(0) calls cuInit."""

import ctypes
from ctypes import byref, c_char_p, c_void_p

from binding import WORD, Binding, address, ints, words  # noqa: F401

library = ctypes.CDLL("libcuda.so.1")
# CUDA 13 has added a _v2 of these, which takes other arguments.
CHANGED_IN_13 = {"cuCtxGetDevice", "cuCtxSynchronize", "cuLaunchHostFunc"}


class CudaError(Exception):
    """Its text is the result's name without CUDA_ERROR_."""


def check(result):
    if result:
        name = c_char_p()
        library.cuGetErrorName(result, byref(name))
        raise CudaError((name.value or b"%d" % result).decode().removeprefix("CUDA_ERROR_"))


def find(name):
    """Prefers the _v2 symbol, as CUDA 12 does. A trailing _ asks for the name as it is."""
    symbol = "cu" + name.removesuffix("_")
    newer = not name.endswith("_") and hasattr(library, symbol + "_v2")
    return library[symbol + "_v2" * (newer and symbol not in CHANGED_IN_13)]


cu = Binding(find, check)


def params(*values):
    """A kernelParams array. It keeps its values alive."""
    stored = words(*values)
    pointers = (c_void_p * len(values))(*(address(stored) + 8 * i for i in range(len(values))))
    pointers.stored = stored
    return pointers


def start():
    """Makes the primary context current, and returns it."""
    cu.Init(0)
    context = cu.DevicePrimaryCtxRetain(WORD, 0)
    cu.CtxSetCurrent(context)
    return context


def launch(function, *values, grid=1, block=1, shared=0, stream=0):
    cu.LaunchKernel(function, grid, 1, 1, block, 1, 1, shared, stream, params(*values), 0)


def upload(data):
    pointer = cu.MemAlloc(WORD, len(data))
    cu.MemcpyHtoD(pointer, bytes(data), len(data))
    return pointer


def download(pointer, size):
    buffer = ctypes.create_string_buffer(size)
    cu.MemcpyDtoH(buffer, pointer, size)
    return buffer.raw


def kernel(ptx, name):
    return cu.ModuleGetFunction(WORD, cu.ModuleLoadData(WORD, ptx), name)
