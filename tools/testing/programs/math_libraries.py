# SPDX-License-Identifier: GPL-2.0
"""Whichever cuDNN, cuFFT, cuSOLVER and cuRAND the loader finds, through ctypes.

Each is loaded at its first call: dnn.Create(WORD) calls cudnnCreate. MIG_TEST_CUDA is the major
version of the CUDA that they came with, 13 by default.
"""

import ctypes
import functools
import math
import os
import struct
from ctypes import byref, c_float, c_int64

from binding import WORD, Binding, ints, words
from driver import download, upload

MAJOR = int(os.environ.get("MIG_TEST_CUDA", "13")) - 1
load = functools.cache(ctypes.CDLL)


class LibraryError(Exception):
    """Its text is the status's name, without the library's."""


def binding(soname, prefix, names):
    def check(status):
        if status:
            raise LibraryError(names.get(status, str(status)))

    return Binding(lambda name: load(soname)[prefix + name], check)


def numbered(text, first=1):
    return dict(enumerate(text.split(), first))


# cuDNN's statuses have subclasses, which differ between its versions.
DNN_STATUSES = {
    status: name
    for first, name in {1001: "NOT_INITIALIZED", 2000: "BAD_PARAM", 3000: "NOT_SUPPORTED"}.items()
    for status in range(first, first + (1 if first == 1001 else 100))
}
FFT_STATUSES = numbered("INVALID_PLAN ALLOC_FAILED INVALID_TYPE INVALID_VALUE INTERNAL_ERROR")
FFT_STATUSES |= numbered("EXEC_FAILED SETUP_FAILED INVALID_SIZE", 6) | {16: "NOT_SUPPORTED"}
SOLVER_STATUSES = numbered("NOT_INITIALIZED ALLOC_FAILED INVALID_VALUE") | {9: "NOT_SUPPORTED"}
RAND_STATUSES = numbered("NOT_INITIALIZED ALLOCATION_FAILED TYPE_ERROR OUT_OF_RANGE", 101)
RAND_STATUSES |= {105: "LENGTH_NOT_MULTIPLE", 203: "INITIALIZATION_FAILED"}

dnn = binding("libcudnn.so.9", "cudnn", DNN_STATUSES)
fft = binding(f"libcufft.so.{MAJOR}", "cufft", FFT_STATUSES)
solver = binding(f"libcusolver.so.{MAJOR}", "cusolverDn", SOLVER_STATUSES)
rand = binding("libcurand.so.10", "curand", RAND_STATUSES)

ONE, ZERO = byref(c_float(1)), byref(c_float(0))
FLOAT, DOUBLE, NCHW, NHWC, CORRELATION, SPATIAL = 0, 1, 0, 1, 1, 1
R2C, C2R, C2C, Z2Z = 0x2A, 0x2C, 0x29, 0x69
XORWOW, PHILOX, SOBOL = 101, 161, 201


def put(values, letter="f"):
    """Complex numbers are pairs of floats."""
    if any(isinstance(value, complex) for value in values):
        values = [part for value in values for part in (value.real, value.imag)]
    return upload(struct.pack(f"{len(values)}{letter}", *values))


def get(pointer, count, letter="f"):
    layout = struct.Struct(f"{count}{letter}")
    return list(layout.unpack(download(pointer, layout.size)))


def room(size):
    return upload(bytes(max(size, 1)))


def tensor(*dims, layout=NCHW):
    made = dnn.CreateTensorDescriptor(WORD)
    dnn.SetTensor4dDescriptor(made, layout, FLOAT, *dims)
    return made


def kernel_of(*dims):
    made = dnn.CreateFilterDescriptor(WORD)
    dnn.SetFilter4dDescriptor(made, FLOAT, NCHW, *dims)
    return made


def convolution(pad=0, stride=1, dilation=1):
    made = dnn.CreateConvolutionDescriptor(WORD)
    dnn.SetConvolution2dDescriptor(
        made, pad, pad, stride, stride, dilation, dilation, CORRELATION, FLOAT
    )
    return made


def dimensions(descriptor):
    dims, strides = ints(*[0] * 8), ints(*[0] * 8)
    kind, rank = dnn.GetTensorNdDescriptor(descriptor, 8, ctypes.c_int, ctypes.c_int, dims, strides)
    return kind, dims[:rank], strides[:rank]


# The backend's types of attribute, and how ctypes has each.
HANDLE, DATA_TYPE, BOOLEAN, INT64, REAL, POINTER = 0, 1, 2, 3, 4, 6
CONVOLUTION_MODE, HEURISTIC_MODE, POINTWISE_MODE, DESCRIPTOR = 7, 8, 14, 15
CTYPES = {BOOLEAN: ctypes.c_bool, REAL: c_float}
CTYPES |= dict.fromkeys((HANDLE, INT64, POINTER, DESCRIPTOR), c_int64)
# Its types of descriptor.
ENGINE_CONFIG, HEURISTICS, PLAN, FORWARD, GRAPH, PACK, TENSOR = 3, 4, 5, 10, 15, 16, 17


def set_attribute(descriptor, name, kind, *values):
    array = (CTYPES.get(kind, ctypes.c_int) * len(values))(*values)
    return dnn.BackendSetAttribute(descriptor, name, kind, len(values), array)


def get_attribute(descriptor, name, kind, most=1):
    array = (CTYPES.get(kind, ctypes.c_int) * most)()
    return array[: dnn.BackendGetAttribute(descriptor, name, kind, most, c_int64, array)]


def described(kind, attributes):
    """A final descriptor. Each attribute is its type and then its values."""
    made = dnn.BackendCreateDescriptor(kind, WORD)
    for name, values in attributes.items():
        set_attribute(made, name, *values)
    dnn.BackendFinalize(made)
    return made


def backend_tensor(uid, dims, strides=None, *, by_value=False, virtual=False):
    strides = strides or [math.prod(dims[i + 1 :]) for i in range(len(dims))]
    attributes = {900: (INT64, 16), 901: (DATA_TYPE, FLOAT), 902: (INT64, *dims)}
    attributes |= {903: (INT64, *strides), 906: (INT64, uid), 907: (BOOLEAN, virtual)}
    return described(TENSOR, attributes | {908: (BOOLEAN, by_value)})


def convolution_operation(x, w, y, pad=0):
    """Its tensors' ids are 1, 2 and 3."""
    attributes = {100: (DATA_TYPE, FLOAT), 101: (CONVOLUTION_MODE, CORRELATION), 106: (INT64, 2)}
    attributes |= {102: (INT64, 1, 1), 103: (INT64, 1, 1)}
    how = described(1, attributes | dict.fromkeys((104, 105), (INT64, pad, pad)))
    parts = how, backend_tensor(2, w), backend_tensor(1, x), backend_tensor(3, y)
    named = {name: (DESCRIPTOR, part) for name, part in enumerate(parts, 702)}
    return described(FORWARD, {700: (REAL, 1), 701: (REAL, 0)} | named)


def plan_for(handle, *operations):
    """The first that the heuristics offer and that the library can make."""
    graph = described(GRAPH, {800: (HANDLE, handle), 801: (DESCRIPTOR, *operations)})
    heuristics = described(HEURISTICS, {200: (HEURISTIC_MODE, 0), 201: (DESCRIPTOR, graph)})
    configs = words(*(dnn.BackendCreateDescriptor(ENGINE_CONFIG, WORD) for _ in range(8)))
    for config in configs[: dnn.BackendGetAttribute(heuristics, 202, DESCRIPTOR, 8, WORD, configs)]:
        try:
            return described(PLAN, {400: (HANDLE, handle), 401: (DESCRIPTOR, config)})
        except LibraryError:
            continue
    raise LibraryError("NOT_SUPPORTED")


def pack_for(plan, pointers):
    """@pointers maps each tensor's id to its memory."""
    workspace = room(*get_attribute(plan, 402, INT64))
    attributes = {1000: (INT64, *pointers), 1001: (POINTER, *pointers.values())}
    return described(PACK, attributes | {1003: (POINTER, workspace)})


def with_workspaces(name, *arguments, after):
    """Calls one of cuSOLVER's routines that take a workspace on each side."""
    on_device, on_host = getattr(solver, name + "_bufferSize")(*arguments, WORD, WORD)
    host = ctypes.create_string_buffer(on_host)
    return getattr(solver, name)(*arguments, room(on_device), on_device, host, on_host, *after)
