# SPDX-License-Identifier: GPL-2.0
"""Makes each of the 101 calls of protocol 1's first release. Run it with MIG_SYNC=1.

It prints JSON: what the guest's library wrote to the ring, and the device addresses that it got.
selftests/native/conversation-1.txt is a recording of it, so what it calls must not change.
"""

import json
from ctypes import c_char_p, c_float, c_int, create_string_buffer, string_at

from arguments import (
    DEVICE,
    HOST,
    HostFunction,
    StreamCallback,
    copy_3d,
    fill_node,
    kernel_node,
    launch_config,
    place,
)
from driver import WORD, cu, ints, launch, params, start, words

addresses = []
text = create_string_buffer(256)
IMAGE = b""".version 7.0\n.target sm_52\n.address_size 64\n.visible .global .u32 word;
.visible .entry add(.param .u64 p, .param .u32 n) { ret; }\n"""
GREETER = b"""
.extern .func (.param .b32 r) vprintf(.param .b64 f, .param .b64 v);
.global .b8 text[2] = { 10, 0 };
.visible .entry greet() { .reg .u64 %a; .param .b64 f; .param .b64 v; .param .b32 r;
cvta.global.u64 %a, text; st.param.b64 [f], %a; st.param.b64 [v], 0; call (r), vprintf, (f, v); }"""


def keep(address):
    addresses.append(address)
    return address


def devices():
    cu.DeviceGet(c_int, 0)
    cu.DeviceGetCount(c_int)
    cu.DeviceTotalMem(WORD, 0)
    cu.DeviceGetAttribute(c_int, 10, 0)
    cu.DeviceComputeCapability(c_int, c_int, 0)
    cu.DeviceGetName(text, 256, 0)
    cu.DeviceGetPCIBusId(text, 256, 0)
    cu.DeviceGetByPCIBusId(c_int, text)
    cu.DeviceCanAccessPeer(c_int, 0, 0)
    cu.DeviceGetUuid_(text, 0)
    cu.DeviceGetUuid(text, 0)


def contexts():
    context = cu.CtxCreate(WORD, 4, 0)
    cu.CtxGetDevice(c_int)
    cu.CtxGetFlags(c_int)
    cu.CtxGetId(context, WORD)
    cu.CtxGetApiVersion(0, c_int)
    cu.CtxSetLimit(1, 1 << 21)
    cu.CtxGetLimit(WORD, 1)
    cu.CtxSetCacheConfig(2)
    cu.CtxGetCacheConfig(c_int)
    cu.CtxGetStreamPriorityRange(c_int, 0)
    cu.CtxDestroy(context)
    cu.DevicePrimaryCtxSetFlags(0, 1)
    cu.DevicePrimaryCtxGetState(0, c_int, c_int)


def code():
    cu.ModuleGetLoadingMode(c_int)
    library = cu.LibraryLoadData(WORD, IMAGE, ints(7), words(3), 1, 0, 0, 0)
    kernel = cu.LibraryGetKernel(WORD, library, b"add")
    cu.LibraryGetModule(WORD, library)
    keep(cu.LibraryGetGlobal(WORD, 0, library, b"word"))
    cu.KernelSetAttribute(9, -1, kernel, 0)
    cu.KernelGetAttribute(c_int, 9, kernel, 0)
    cu.KernelGetParamInfo(kernel, 1, WORD, WORD)
    function = cu.KernelGetFunction(WORD, kernel)
    cu.FuncSetAttribute(function, 8, 512)
    cu.FuncGetAttribute(c_int, 8, function)
    cu.FuncSetCacheConfig(function, 1)
    cu.FuncGetModule(WORD, function)
    cu.FuncGetParamInfo(function, 1, WORD, WORD)
    cu.OccupancyMaxActiveBlocksPerMultiprocessor(c_int, function, 64, 8)
    cu.OccupancyMaxActiveBlocksPerMultiprocessorWithFlags(c_int, function, 128, 8, 1)
    cu.OccupancyMaxPotentialBlockSize(c_int, c_int, function, 0, 8, 256)
    cu.LibraryUnload(library)
    # More than a reply holds, and then more than a command does.
    link = cu.LinkCreate(0, 0, 0, WORD)
    cu.LinkAddData(link, 1, IMAGE + b" " * 1000, len(IMAGE) + 1001, b"name", 0, 0, 0)
    cu.LinkComplete(link, WORD, WORD)
    cu.LinkDestroy(link)
    module = cu.ModuleLoadData(WORD, IMAGE + b" " * 40_000)
    keep(cu.ModuleGetGlobal(WORD, 0, module, b"word"))
    cu.ModuleUnload(module)


def memory():
    cu.MemGetInfo(WORD, WORD)
    pitched = keep(cu.MemAllocPitch(WORD, WORD, 40, 6, 4)[0])
    cu.MemHostGetDevicePointer(WORD, pinned, 0)
    cu.MemcpyHtoD(data, b"inline", 6)
    cu.MemcpyDtoH(text, data, 6)
    cu.MemcpyDtoHAsync(text, data, 3, stream)
    cu.MemcpyDtoHAsync(pinned, data, 6, stream)
    cu.MemcpyDtoDAsync(pitched, data, 6, 0)
    cu.Memcpy3D(copy_3d(place(pitched, DEVICE, 32, 4), place(pinned, HOST, 24, 3), 8, 2, 2))
    cu.MemsetD2D16Async(pitched, 32, 7, 3, 2, stream)
    cu.MemsetD8(pinned, 9, 5)
    cu.MemFree(pitched)


def streams():
    other = cu.StreamCreateWithPriority(WORD, 0, -2)
    cu.StreamGetFlags(stream, c_int)
    cu.StreamGetPriority(other, c_int)
    first, second = cu.EventCreate(WORD, 0), cu.EventCreate(WORD, 1)
    cu.EventRecord(first, stream)
    cu.StreamWaitEvent(other, first, 0)
    cu.EventRecordWithFlags(second, other, 0)
    cu.EventSynchronize(second)
    cu.EventQuery(first)
    cu.EventElapsedTime_(c_float, first, second)
    cu.EventElapsedTime(c_float, first, second)
    cu.EventDestroy(first)
    cu.LaunchHostFunc(other, nothing, 0)
    cu.StreamAddCallback(other, told, 0, 0)
    cu.StreamSynchronize(other)
    cu.StreamQuery(other)
    cu.StreamDestroy(other)
    launch(add, data, 5, grid=2, block=3, shared=8, stream=stream)
    cu.FuncGetName(c_char_p, add)
    cu.LaunchKernelEx(launch_config(2, priority), add, one, 0)
    launch(cu.ModuleGetFunction(WORD, module, b"greet"))
    cu.CtxSynchronize()


def graphs():
    cu.StreamBeginCapture(stream, 0)
    cu.StreamIsCapturing(stream, c_int)
    launch(add, data, 1, stream=stream)
    cu.GraphDestroy(cu.StreamEndCapture(stream, WORD))
    graph = cu.GraphCreate(WORD, 0)
    copy = copy_3d(place(pinned, HOST), place(data, DEVICE), 4)
    empty = cu.GraphAddEmptyNode(WORD, graph, 0, 0)
    kernel = cu.GraphAddKernelNode(WORD, graph, words(empty), 1, kernel_node(add, one))
    copied = cu.GraphAddMemcpyNode(WORD, graph, words(empty, kernel), 2, copy, context)
    filled = cu.GraphAddMemsetNode(WORD, graph, 0, 0, fill_node(data, 3, 4, 2), context)
    cu.GraphAddDependencies_(graph, words(filled), words(empty), 1)
    cu.GraphGetNodes(graph, 0, WORD)
    ready = cu.GraphInstantiateWithFlags(WORD, graph, 0)
    cu.GraphExecKernelNodeSetParams(ready, kernel, kernel_node(add, one, 2))
    cu.GraphExecMemcpyNodeSetParams(ready, copied, copy, context)
    cu.GraphUpload(ready, stream)
    cu.GraphLaunch(ready, stream)
    cu.CtxSynchronize()
    cu.GraphExecDestroy(ready)


cu.Init(0)
devices()
contexts()
context = start()
module, stream = cu.ModuleLoadData(WORD, IMAGE + GREETER), cu.StreamCreate(WORD, 1)
add, data = cu.ModuleGetFunction(WORD, module, b"add"), keep(cu.MemAlloc(WORD, 512))
pinned, one, priority = (
    cu.MemHostAlloc(WORD, 512, 0),
    params(data, 1),
    words(8, 2**32 - 1, *[0] * 7),
)
nothing, told = HostFunction(lambda data: None), StreamCallback(lambda *args: None)
for part in (code, memory, streams, graphs):
    part()
cu.MemFreeHost(pinned)
cu.DevicePrimaryCtxRelease(0)
cu.DevicePrimaryCtxReset(0)

# The window starts on a boundary far larger than a channel.
window = pinned >> 30 << 30
ring = string_at(window + (65 << 10), c_int.from_address(window + 128).value)
print(json.dumps({"ring": ring.hex(), "addresses": addresses, "pinned": pinned - window}))
