# SPDX-License-Identifier: GPL-2.0
"""Makes every call through the guest's libraries, and compares what the echoes get and give.

selftests/native/test_marshalling.py runs it.
"""

import ctypes
import os
import struct
import unittest
from ctypes import byref, c_double, c_float, c_int, c_longlong, c_uint64, create_string_buffer

from arguments import (
    DEVICE,
    GRAIN,
    OF_ARRAY,
    StreamCallback,
    access,
    copy_3d,
    fill_node,
    kernel_node,
    launch_config,
    physical,
    place,
    resource,
    sampling,
    shape,
)
from binding import WORD, ints, words
from driver import cu, launch, library, params
from echo import ECHO, Log
from peer import Handle, export_memory, export_physical, open_event, open_memory
from specs import CALLS

sample = ctypes.CDLL(str(ECHO / "libsample-guest.so"))
log = Log(os.environ["MIG_ECHO"])
LENGTH = 3
# For a result, and some bytes after it that must not change.
ROOM = 160
# From each id that the guest has to the pointer that the echo gave.
real = {0: 0}


def number(text):
    return int.from_bytes(bytes.fromhex(text), "little")


def heard(name):
    """The last call of that name that has reached an echo."""
    # This waits for all that was sent before it.
    if name != "cuCtxSynchronize":
        library.cuCtxSynchronize()
    calls = log.take()
    # The worker looks at its work with a query, and then synchronises.
    looks = {after + 1 for after, call in enumerate(calls) if call[""].endswith("Query")}
    if name.endswith("Synchronize"):
        calls = [call for at, call in enumerate(calls) if at not in looks]
    return [call for call in calls if call[""] == name][-1]


def sample_create(name, *args):
    made = c_uint64()
    assert not sample[name](*(byref(made) if arg is WORD else arg for arg in args))
    return made.value


# For each kind, the host's function that creates one, and how the guest asks for that.
CREATORS = {
    "context": ("cuCtxCreate_v2", lambda o: cu.CtxCreate(WORD, 0, 0)),
    "stream": ("cuStreamCreate", lambda o: cu.StreamCreate(WORD, 1)),
    "event": ("cuEventCreate", lambda o: cu.EventCreate(WORD, 0)),
    "module": ("cuModuleLoadDataEx", lambda o: cu.ModuleLoadData(WORD, b"PTX")),
    "function": ("cuModuleGetFunction", lambda o: cu.ModuleGetFunction(WORD, o["module"], b"f")),
    "library": ("cuLibraryLoadData", lambda o: cu.LibraryLoadData(WORD, b"PTX", *[0] * 6)),
    "kernel": ("cuLibraryGetKernel", lambda o: cu.LibraryGetKernel(WORD, o["library"], b"k")),
    "linker": ("cuLinkCreate_v2", lambda o: cu.LinkCreate(0, 0, 0, WORD)),
    "graph": ("cuGraphCreate", lambda o: cu.GraphCreate(WORD, 0)),
    "node": ("cuGraphAddEmptyNode", lambda o: cu.GraphAddEmptyNode(WORD, o["graph"], 0, 0)),
    "exec": (
        "cuGraphInstantiateWithFlags",
        lambda o: cu.GraphInstantiateWithFlags(WORD, o["graph"], 0),
    ),
    "memory": ("cuMemAlloc_v2", lambda o: cu.MemAlloc(WORD, 1 << 20)),
    "pool": ("cuMemPoolCreate", lambda o: cu.MemPoolCreate(WORD, bytes(88))),
    "array": ("cuArray3DCreate_v2", lambda o: cu.Array3DCreate(WORD, shape(4))),
    "mipmap": ("cuMipmappedArrayCreate", lambda o: cu.MipmappedArrayCreate(WORD, shape(4), 2)),
    "texref": ("cuTexRefCreate", lambda o: cu.TexRefCreate(WORD)),
    "surfref": ("cuModuleGetSurfRef", lambda o: cu.ModuleGetSurfRef(WORD, o["module"], b"s")),
    "partition": (
        "cuDevResourceGenerateDesc",
        lambda o: cu.DevResourceGenerateDesc(WORD, ints(1000, *[0] * 35), 1),
    ),
    "green": ("cuGreenCtxCreate", lambda o: cu.GreenCtxCreate(WORD, o["partition"], 0, 1)),
    "sample_handle": ("sampleCreate", lambda o: sample_create("sampleCreate", WORD, 0)),
    "sample_plan": (
        "samplePlanCreate",
        lambda o: sample_create("samplePlanCreate", WORD(o["sample_handle"]), b"", None, 0, WORD),
    ),
}


class Objects(dict):
    """One of each kind, created when it is first needed."""

    def __missing__(self, kind):
        host, create = CREATORS[kind]
        self[kind] = create(self)
        (real[self[kind]],) = (number(v) for k, v in heard(host).items() if k.startswith("*"))
        return self[kind]


class Scale(ctypes.Structure):
    _fields_ = (("values", c_float * 3),)


class Case(unittest.TestCase):
    maxDiff = None

    def fresh_context(self):
        cu.Init(0)
        self.objects = Objects()
        self.addCleanup(cu.CtxDestroy, self.objects["context"])
        # It holds the primary context. The test may have destroyed it already.
        self.addCleanup(lambda: library.cuGreenCtxDestroy(WORD(self.objects.get("green", 0))))


class Described(Case):
    """The calls that have no hook in the worker. Their descriptions say what to pass and expect."""

    def scalar(self, call, arg, index):
        lengths = {other["amount"].split()[0] for other in call["args"] if other["amount"]}
        if arg["format"] == "FLOAT":
            return (c_float if arg["size"] == 4 else c_double)(-1.25 - index)
        # The echo's allocations are 4 GiB apart, and a pitch is as large as an address.
        if arg["name"] in lengths or arg["name"] in ("bytesize", "Height"):
            return c_uint64(LENGTH if arg["name"] != "Height" else 1)
        if arg["format"] == "BOOL":
            return c_int(1)
        top = 1 << 8 * arg["size"] - 1
        return c_longlong(index - top) if arg["format"] == "SIGNED" else c_uint64(top + index)

    def block(self, arg):
        """What the guest passes, and what the host should get."""
        length, _, less = arg["amount"].partition(" - ")
        count = int(length) if length.isdigit() else LENGTH - int(less or 0)
        filler = bytes(range(1, arg["size"] + 1)) if not arg["conditions"] else bytes(arg["size"])
        ours, theirs = bytearray(filler), bytearray(filler)
        for each in arg["references"]:
            value = self.objects[each["kind"]["name"] if each["kind"] else "memory"]
            struct.pack_into("Q", ours, each["offset"], value)
            struct.pack_into("Q", theirs, each["offset"], real[value])
        return bytes(ours) * count, bytes(theirs) * count

    def argument(self, call, arg, index):
        """What to pass, and the bytes that the echo should record, if any."""
        if arg["role"] == "SCALAR":
            value = self.scalar(call, arg, index)
            return value, bytes(value)[: arg["size"]]
        if arg["role"] in ("USE", "DESTROY"):
            value = self.objects[arg["kind"]["name"]]
            return c_uint64(value), bytes(c_uint64(real[value]))
        if arg["role"] == "DEVICE":
            value = c_uint64(self.objects["memory"] + index)
            return value, bytes(value)
        if arg["role"] == "TEXT":
            return (b'caf\xc3\xa9 "\n',) * 2
        if arg["role"] == "IN":
            ours, theirs = self.block(arg)
            return Scale.from_buffer_copy(ours) if "BY_VALUE" in arg["flags"] else ours, theirs
        buffer = create_string_buffer(b"\xee" * ROOM)
        if "UPDATED" in arg["flags"]:
            return buffer, buffer[: arg["size"]]
        if "INOUT" in arg["flags"]:
            buffer[: arg["size"]] = LENGTH.to_bytes(arg["size"], "little")
            return buffer, buffer[: arg["size"]]
        return buffer, None

    def check_result(self, arg, buffer, given):
        size = len(given)
        self.assertEqual(buffer.raw[size:ROOM], b"\xee" * (ROOM - size), "it wrote past the result")
        if not arg["kind"] and not arg["references"]:
            self.assertEqual(buffer.raw[:size], given)
            return
        ids = memoryview(buffer.raw[:size]).cast("Q").tolist()
        self.assertFalse(set(ids) & set(memoryview(given).cast("Q")), "the host's pointer")
        # A handle that is not new, and that the worker has never seen, becomes NULL.
        self.assertEqual(len(set(ids) - {0}), size // 8 * (arg["role"] != "RESULT"))

    def check(self, name, call):
        self.fresh_context()
        made = [self.argument(call, arg, index) for index, arg in enumerate(call["args"], 1)]
        function = (sample if name.startswith("sample") else library)[name]
        # During a capture, the guest does not answer these from the window.
        if name.endswith(("Query", "Synchronize")):
            cu.StreamBeginCapture(cu.StreamCreate(WORD, 1), 2)
        result = function(*(value for value, _ in made))
        recorded = heard(name)
        # The echo is told to fail these two, for the sake of launches.
        self.assertEqual(result, "GetParamInfo" in name)
        for arg, (value, expected) in zip(call["args"], made, strict=True):
            if expected is not None:
                self.assertEqual(recorded[arg["name"]], expected.hex(), arg["name"])
            if arg["role"] in ("RESULT", "NEW", "OUT") and not result:
                self.check_result(arg, value, bytes.fromhex(recorded["*" + arg["name"]]))

    def test_each(self):
        for name, call in CALLS.items():
            if name not in HOOKED and name not in WITHOUT_A_HOST_FUNCTION:
                with self.subTest(name):
                    self.check(name, call)
                self.doCleanups()

    def test_optional_arguments_may_be_null(self):
        self.fresh_context()
        handle, count = WORD(self.objects["sample_handle"]), ctypes.c_ubyte(9)
        self.assertEqual(sample.samplePlanList(handle, None, byref(count)), 0)
        self.assertEqual(heard("samplePlanList")["*plans"], None)
        self.assertEqual(sample.sampleDescribe(handle, None, 0, None, bytes(12), None, 0), 0)
        self.assertEqual(heard("sampleDescribe")["order"], None)
        self.assertEqual(sample.sampleDescribe(handle, None, 1, None, bytes(12), None, 0), 7)
        self.assertEqual(sample.samplePlanList(handle, None, None), 7)


text, told = create_string_buffer(300), StreamCallback(max)


def to_device(o):
    return copy_3d(
        place(o["memory"], DEVICE, 64, 8), place(o["memory"] + 4096, DEVICE, 32, 4), 5, 3, 2
    )


def captured(o, question=None, *results):
    # An echo never says that the capture has ended, and a strict one would forbid later calls.
    cu.StreamBeginCapture(o["stream"], 2)
    if question:
        question(o["stream"], *results)
    library.cuStreamEndCapture(WORD(o["stream"]), None)


def fenced(o):
    cu.MemcpyHtoDAsync(o["memory"], bytes(50_000), 50_000, o["stream"])


def placed(o):
    cu.MemcpyDtoHAsync(cu.MemHostAlloc(WORD, 64 << 20, 0), o["memory"], 77, o["stream"])
    cu.StreamSynchronize(o["stream"])


def retained(then):
    return lambda o: (cu.DevicePrimaryCtxRetain(WORD, 0), then(0))


def kernel_params(o):
    return kernel_node(o["function"], params(), 7)


def reserved(o):
    return o.setdefault("base", cu.MemAddressReserve(WORD, GRAIN, 0, 0, 0))


def mapped(then=lambda base, memory: None):
    def action(o):
        base, memory = reserved(o), cu.MemCreate(WORD, GRAIN, physical(), 0)
        cu.MemMap(base, GRAIN, 0, memory, 0)
        then(base, memory)
        cu.MemUnmap(base, GRAIN)
        cu.MemRelease(memory)

    return action


def reopened(o):
    """An echo does not mind that the handle is the process's own."""
    o["opened"] = open_memory(export_memory(o["memory"] + 8))
    cu.IpcCloseMemHandle(o["opened"])


def reopened_event(o):
    open_event(cu.IpcGetEventHandle(Handle, o["event"]))


def textured(o):
    cu.TexObjectDestroy(cu.TexObjectCreate(WORD, resource(OF_ARRAY, o["array"]), sampling(3), 0))


# For each call whose hook decides what the host gets: how to make it, the function that this
# leads to, and some of that one's arguments. Text stands for the host's pointer of that kind.
HOOKED = {
    "device_name": (lambda o: cu.DeviceGetName(text, 9, 5), "cuDeviceGetName", {"dev": 5}),
    "cuDeviceGetAttribute": (
        lambda o: cu.DeviceGetAttribute(c_int, 10, 4),
        "cuDeviceGetAttribute", {"attrib": 10, "dev": 4},
    ),
    "device_bus_id": (
        lambda o: cu.DeviceGetPCIBusId(text, 99, 6),
        "cuDeviceGetPCIBusId", {"dev": 6},
    ),
    "device_uuid": (lambda o: cu.DeviceGetUuid(text, 7), "cuDeviceGetUuid_v2", {"dev": 7}),
    "cuDevicePrimaryCtxRetain": (
        retained(cu.DevicePrimaryCtxRelease),
        "cuDevicePrimaryCtxRetain", {"dev": 0},
    ),
    "primary_release": (
        retained(cu.DevicePrimaryCtxRelease),
        "cuDevicePrimaryCtxRelease_v2", {"dev": 0},
    ),
    "cuDevicePrimaryCtxReset_v2": (
        lambda o: cu.DevicePrimaryCtxReset(0),
        "cuDevicePrimaryCtxReset_v2", {"dev": 0},
    ),
    "cuDevicePrimaryCtxSetFlags_v2": (
        lambda o: cu.DevicePrimaryCtxSetFlags(3, 0x12),
        "cuDevicePrimaryCtxSetFlags_v2", {"dev": 3, "flags": 0x12},
    ),
    "cuCtxSetFlags": (lambda o: cu.CtxSetFlags(0x10), "cuCtxSetFlags", {"flags": 0x14}),
    "cuCtxCreate_v2": (
        lambda o: cu.CtxDestroy(cu.CtxCreate(WORD, 0x10, 0)),
        "cuCtxCreate_v2", {"flags": 0x14},
    ),
    "cuCtxDestroy_v2": (
        lambda o: cu.CtxDestroy(o.setdefault("other", Objects()["context"])),
        "cuCtxDestroy_v2", {"ctx": "other"},
    ),
    "module_load": (
        lambda o: cu.ModuleLoadDataEx(WORD, b"PTX", 2, ints(0, 7), words(9, 3)),
        "cuModuleLoadDataEx", {"numOptions": 2},
    ),
    "library_load": (
        lambda o: cu.LibraryLoadData(WORD, b"PTX", ints(7), words(3), 1, 0, 0, 0),
        "cuLibraryLoadData", {"numJitOptions": 1},
    ),
    "link_create": (
        lambda o: cu.LinkCreate(1, ints(7), words(3), WORD),
        "cuLinkCreate_v2", {"numOptions": 1},
    ),
    "link_add": (
        lambda o: cu.LinkAddData(o["linker"], 1, b"PTX", 4, b"n", 0, 0, 0),
        "cuLinkAddData_v2", {"state": "linker", "type": 1, "size": 4, "name": ord("n")},
    ),
    "link_complete": (
        lambda o: library.cuLinkComplete(WORD(o["linker"]), text, None),
        "cuLinkComplete", {"state": "linker"},
    ),
    "cuFuncGetModule": (
        lambda o: cu.FuncGetModule(WORD, o["function"]),
        "cuFuncGetModule", {"hfunc": "function"},
    ),
    "function_name": (
        lambda o: library.cuKernelGetName(text, WORD(o["kernel"])),
        "cuKernelGetName", {"hfunc": "kernel"},
    ),
    "function_params": (
        lambda o: launch(o["kernel"]),
        "cuKernelGetParamInfo", {"kernel": "kernel"},
    ),
    "best_block_size": (
        lambda o: cu.OccupancyMaxPotentialBlockSizeWithFlags(c_int, c_int, o["kernel"], 0, 5, 6, 7),
        "cuOccupancyMaxPotentialBlockSizeWithFlags", {"func": "kernel", "dynamicSMemSize": 5,
            "blockSizeLimit": 6, "flags": 7},
    ),
    "launch": (
        lambda o: cu.LaunchKernel(o["function"], 2, 3, 4, 5, 6, 7, 8, o["stream"], 0, 0),
        "cuLaunchKernel", {"f": "function", "gridDimX": 2, "gridDimY": 3, "gridDimZ": 4,
            "blockDimX": 5, "blockDimY": 6, "blockDimZ": 7, "sharedMemBytes": 8,
            "hStream": "stream"},
    ),
    "cuMemAlloc_v2": (lambda o: cu.MemAlloc(WORD, 9), "cuMemAlloc_v2", {"bytesize": 9}),
    "cuMemAllocPitch_v2": (
        lambda o: cu.MemAllocPitch(WORD, WORD, 9, 1, 4),
        "cuMemAllocPitch_v2", {"WidthInBytes": 9, "Height": 1, "ElementSizeBytes": 4},
    ),
    "cuMemFree_v2": (lambda o: cu.MemFree(o["memory"]), "cuMemFree_v2", {"dptr": "memory"}),
    "window_address": (
        lambda o: cu.MemHostGetDevicePointer(WORD, o.setdefault("host", cu.MemHostAlloc(WORD, 8,
            0)), 0),
        "cuMemHostGetDevicePointer_v2", {"p": "host"},
    ),
    "quiesce": (lambda o: cu.MemFreeHost(cu.MemHostAlloc(WORD, 8, 0)), "cuCtxSynchronize", {}),
    "copy": (
        lambda o: cu.MemcpyHtoDAsync(o["memory"], b"bytes", 5, o["stream"]),
        "cuMemcpyHtoDAsync_v2", {"dstDevice": "memory", "ByteCount": 5, "hStream": "stream"},
    ),
    "fill": (
        lambda o: cu.MemsetD2D16Async(o["memory"], 64, 9, 3, 2, o["stream"]),
        "cuMemsetD2D16Async", {"dstDevice": "memory", "dstPitch": 64, "us": 9, "Width": 3,
            "Height": 2, "hStream": "stream"},
    ),
    "add_callback": (
        lambda o: cu.StreamAddCallback(o["stream"], told, 0, 0),
        "cuStreamAddCallback", {"hStream": "stream"},
    ),
    "cuEventCreate": (lambda o: cu.EventCreate(WORD, 6), "cuEventCreate", {"Flags": 7}),
    "event_create": (lambda o: cu.EventCreate(WORD, 2), "cuEventCreate", {"Flags": 3}),
    "capture_begin": (captured, "cuStreamBeginCapture_v2", {"hStream": "stream", "mode": 2}),
    "cuStreamEndCapture": (captured, "cuStreamEndCapture", {"hStream": "stream"}),
    "add_kernel_node": (
        lambda o: cu.GraphAddKernelNode(WORD, o["graph"], words(o["node"]), 1, kernel_params(o)),
        "cuGraphAddKernelNode_v2", {"hGraph": "graph", "numDependencies": 1, "nodeParams": lambda
            o: struct.pack("Q7I", real[o["function"]], 1, 1, 1, 7, 1, 1, 0)},
    ),
    "add_copy_node": (
        lambda o: cu.GraphAddMemcpyNode(WORD, o["graph"], 0, 0, to_device(o), 0),
        "cuGraphAddMemcpyNode", {"hGraph": "graph", "ctx": "context", "copyParams": to_device},
    ),
    "add_fill_node": (
        lambda o: cu.GraphAddMemsetNode(WORD, o["graph"], 0, 0, fill_node(o["memory"], 3, 2, 5), 0),
        "cuGraphAddMemsetNode", {"hGraph": "graph", "memsetParams": lambda o: fill_node(o["memory"],
            3, 2, 5)},
    ),
    "graph_nodes": (
        lambda o: cu.GraphGetNodes(o["graph"], 0, WORD),
        "cuGraphGetNodes", {"hGraph": "graph"},
    ),
    "graph_roots": (
        lambda o: cu.GraphGetRootNodes(o["graph"], 0, WORD),
        "cuGraphGetRootNodes", {"hGraph": "graph"},
    ),
    "graph_edges": (
        lambda o: cu.GraphGetEdges_(o["graph"], 0, 0, WORD),
        "cuGraphGetEdges_v2", {"hGraph": "graph"},
    ),
    "node_edges": (
        lambda o: cu.GraphNodeGetDependentNodes_(o["node"], 0, WORD),
        "cuGraphNodeGetDependentNodes_v2", {"hNode": "node"},
    ),
    "graph_update": (
        lambda o: cu.GraphExecUpdate(o["exec"], o["graph"], text),
        "cuGraphExecUpdate_v2", {"hGraphExec": "exec", "hGraph": "graph"},
    ),
    "capture_info": (
        lambda o: captured(o, cu.StreamGetCaptureInfo_, c_int, WORD),
        "cuStreamGetCaptureInfo_v3", {"hStream": "stream"},
    ),
    "cuStreamIsCapturing": (
        lambda o: captured(o, cu.StreamIsCapturing, c_int),
        "cuStreamIsCapturing", {"hStream": "stream"},
    ),
    "cuGraphInstantiateWithFlags": (
        lambda o: cu.GraphInstantiateWithFlags(WORD, o["graph"], 1 << 40),
        "cuGraphInstantiateWithFlags", {"hGraph": "graph", "flags": 1 << 40},
    ),
    "set_kernel_node": (
        lambda o: cu.GraphExecKernelNodeSetParams(o["exec"], o["node"], kernel_params(o)),
        "cuGraphExecKernelNodeSetParams_v2", {"hGraphExec": "exec", "hNode": "node"},
    ),
    "set_copy_node": (
        lambda o: cu.GraphExecMemcpyNodeSetParams(o["exec"], o["node"], to_device(o), 0),
        "cuGraphExecMemcpyNodeSetParams", {"hGraphExec": "exec", "hNode": "node",
            "copyParams": to_device},
    ),
    "cluster_occupancy": (
        lambda o: cu.OccupancyMaxActiveClusters(c_int, o["function"], launch_config(7)),
        "cuOccupancyMaxActiveClusters", {"func": "function", "config": lambda o:
            launch_config(7)[:28]},
    ),
    "memory_ops": (
        lambda o: cu.StreamWriteValue64(o["stream"], o["memory"], 9, 0),
        "cuStreamBatchMemOp_v2", {"stream": "stream", "count": 1},
    ),
    "cuMemAddressReserve": (
        lambda o: cu.MemAddressReserve(WORD, 5, 6, 7, 8),
        "cuMemAddressReserve", {"size": 5, "alignment": 6, "addr": 7, "flags": 8},
    ),
    "cuMemAddressFree": (
        lambda o: cu.MemAddressFree(reserved(o), GRAIN),
        "cuMemAddressFree", {"ptr": "base", "size": GRAIN},
    ),
    "cuMemCreate": (mapped(), "cuMemCreate", {"size": GRAIN, "prop": lambda o: physical()}),
    "cuMemRelease": (mapped(), "cuMemRelease", {}),
    "mapping_add": (mapped(), "cuMemMap", {"ptr": "base", "size": GRAIN}),
    "cuMemUnmap": (mapped(), "cuMemUnmap", {"ptr": "base", "size": GRAIN}),
    "cuMemSetAccess": (
        mapped(lambda base, memory: cu.MemSetAccess(base, GRAIN, access(), 1)),
        "cuMemSetAccess", {"ptr": "base", "size": GRAIN, "desc": lambda o: access()},
    ),
    "mapping_access": (
        lambda o: cu.MemGetAccess(WORD, access(), o["memory"]),
        "cuMemGetAccess", {"ptr": "memory", "location": lambda o: access()[:8]},
    ),
    "pool_access": (
        lambda o: cu.MemPoolGetAccess(c_int, o["pool"], access()),
        "cuMemPoolGetAccess", {"memPool": "pool"},
    ),
    "pool_get": (
        lambda o: cu.MemPoolGetAttribute(o["pool"], 4, WORD),
        "cuMemPoolGetAttribute", {"pool": "pool", "attr": 4},
    ),
    "pool_set": (
        lambda o: cu.MemPoolSetAttribute(o["pool"], 4, words(9)),
        "cuMemPoolSetAttribute", {"pool": "pool", "attr": 4},
    ),
    "pool_allocate": (
        lambda o: cu.MemAllocFromPoolAsync(WORD, 9, o["pool"], o["stream"]),
        "cuMemAllocFromPoolAsync", {"bytesize": 9, "pool": "pool", "hStream": "stream"},
    ),
    "cuMemFreeAsync": (
        lambda o: cu.MemFreeAsync(o["memory"], o["stream"]),
        "cuMemFreeAsync", {"dptr": "memory", "hStream": "stream"},
    ),
    "graph_memory_get": (
        lambda o: cu.DeviceGetGraphMemAttribute(5, 2, WORD),
        "cuDeviceGetGraphMemAttribute", {"device": 5, "attr": 2},
    ),
    "graph_memory_set": (
        lambda o: cu.DeviceSetGraphMemAttribute(5, 3, words(0)),
        "cuDeviceSetGraphMemAttribute", {"device": 5, "attr": 3},
    ),
    "cuArray3DCreate_v2": (
        lambda o: cu.Array3DCreate(WORD, shape(5, 6, 7)),
        "cuArray3DCreate_v2", {"pAllocateArray": lambda o: shape(5, 6, 7)},
    ),
    "cuMipmappedArrayCreate": (
        lambda o: cu.MipmappedArrayCreate(WORD, shape(5, 6), 3),
        "cuMipmappedArrayCreate", {"numMipmapLevels": 3},
    ),
    "array_layout": (
        lambda o: library.cuMemcpyAtoH_v2(text, WORD(o["array"]), WORD(0), WORD(0)),
        "cuArray3DGetDescriptor_v2", {"hArray": "array"},
    ),
    "texture_create": (textured, "cuTexObjectCreate", {"pTexDesc": lambda o: sampling(3),
        "pResDesc": lambda o: resource(OF_ARRAY, real[o["array"]])}),
    "texture_destroy": (textured, "cuTexObjectDestroy", {}),
    "capture_begin_in": (
        lambda o: (cu.StreamBeginCaptureToGraph(o["stream"], o["graph"], 0, 0, 0, 2),
                   library.cuStreamEndCapture(WORD(o["stream"]), words(0))),
        "cuStreamBeginCaptureToGraph", {"hStream": "stream", "hGraph": "graph"},
    ),
    "cuGraphClone": (
        lambda o: cu.GraphClone(WORD, o["graph"]), "cuGraphClone", {"originalGraph": "graph"},
    ),
    "node_add": (
        lambda o: cu.GraphAddEventRecordNode(WORD, o["graph"], 0, 0, o["event"]),
        "cuGraphAddNode_v2", {"hGraph": "graph", "numDependencies": 0},
    ),
    "node_set": (
        lambda o: cu.GraphMemsetNodeSetParams(o["node"], fill_node(o["memory"], 3, 2, 5)),
        "cuGraphNodeSetParams", {"hNode": "node"},
    ),
    "node_get": (
        lambda o: library.cuGraphHostNodeGetParams(WORD(o["node"]), words(0, 0)),
        "cuGraphNodeGetType", {"hNode": "node"},
    ),
    "cuGraphDestroyNode": (
        lambda o: cu.GraphDestroyNode(o["node"]), "cuGraphDestroyNode", {"hNode": "node"},
    ),
    "cuGraphNodeSetEnabled": (
        lambda o: cu.GraphNodeSetEnabled(o["exec"], o["node"], 1),
        "cuGraphNodeSetEnabled", {"hGraphExec": "exec", "hNode": "node", "isEnabled": 1},
    ),
    "attribute_get": (
        lambda o: cu.StreamGetAttribute(o["stream"], 8, text),
        "cuStreamGetAttribute", {"hStream": "stream", "attr": 8},
    ),
    "attribute_set": (
        lambda o: cu.GraphKernelNodeSetAttribute(o["node"], 8, words(3)),
        "cuGraphKernelNodeSetAttribute", {"hNode": "node", "attr": 8},
    ),
    "attributes_copy": (
        lambda o: cu.StreamCopyAttributes(0, o["stream"]),
        "cuStreamCopyAttributes", {"src": "stream"},
    ),
    "cuIpcGetMemHandle": (reopened, "cuIpcGetMemHandle", {"dptr": "memory"}),
    "memory_import": (reopened, "cuIpcOpenMemHandle_v2", {"Flags": 1}),
    "cuIpcCloseMemHandle": (reopened, "cuIpcCloseMemHandle", {"dptr": "opened"}),
    "cuIpcGetEventHandle": (reopened_event, "cuIpcGetEventHandle", {"event": "event"}),
    "event_import": (reopened_event, "cuIpcOpenEventHandle", {}),
    "physical_export": (
        mapped(lambda base, memory: export_physical(memory)),
        "cuMemExportToShareableHandle", {"handleType": 1, "flags": 0},
    ),
    "context_sms": (lambda o: cu.CtxGetExecAffinity(WORD, 5), "cuCtxGetExecAffinity", {"type": 5}),
    "context_record": (
        lambda o: cu.CtxRecordEvent(o["context"], o["event"]),
        "cuCtxRecordEvent", {"hCtx": "context", "hEvent": "event"},
    ),
    "context_wait": (
        lambda o: cu.CtxWaitEvent(o["context"], o["event"]),
        "cuCtxWaitEvent", {"hCtx": "context", "hEvent": "event"},
    ),
    "resource_get": (
        lambda o: cu.CtxGetDevResource(o["context"], text, 1000),
        "cuCtxGetDevResource", {"hCtx": "context", "type": 1000},
    ),
    "partition_create": (
        lambda o: cu.DevResourceGenerateDesc(WORD, ints(1000, *[0] * 35), 1),
        "cuDevResourceGenerateDesc", {"nbResources": 1},
    ),
    "cuGreenCtxCreate": (
        lambda o: cu.GreenCtxDestroy(cu.GreenCtxCreate(WORD, o["partition"], 0, 5)),
        "cuGreenCtxCreate", {"desc": "partition", "flags": 5},
    ),
    "cuGreenCtxStreamCreate": (
        lambda o: cu.GreenCtxStreamCreate(WORD, o["green"], 1, 3),
        "cuStreamCreateWithPriority", {"flags": 1, "priority": 3},
    ),
    "cuGraphConditionalHandleCreate": (
        lambda o: cu.GraphConditionalHandleCreate(WORD, o["graph"], o["context"], 7, 1),
        "cuGraphConditionalHandleCreate", {"hGraph": "graph", "defaultLaunchValue": 7, "flags": 1},
    ),
    "cuTexRefSetAddress_v2": (
        lambda o: cu.TexRefSetAddress(WORD, o["texref"], o["memory"], 9),
        "cuTexRefSetAddress_v2", {"hTexRef": "texref", "dptr": "memory", "bytes": 9},
    ),
    "cuTexRefSetAddress2D_v3": (
        lambda o: cu.TexRefSetAddress2D_v3(o["texref"], words(5, 6, 1 << 32 | 1), o["memory"], 32),
        "cuTexRefSetAddress2D_v3", {"hTexRef": "texref", "dptr": "memory", "Pitch": 32},
    ),
    "fence_enter": (fenced, "cuStreamSynchronize", {"hStream": "stream"}),
    "fence_copy": (fenced, "cuMemcpyHtoDAsync_v2", {"dstDevice": "memory", "ByteCount": 50_000}),
    "fence_place": (placed, "cuMemcpyDtoHAsync_v2", {"srcDevice": "memory", "ByteCount": 77}),
}  # fmt: skip
# The worker answers these itself.
WITHOUT_A_HOST_FUNCTION = {
    "upload", "fetch", "read_output", "features", "fetch_to_window", "count_objects",
    "cuDevicePrimaryCtxGetState", "fence_await", "fence_lift", "stream_has_room",
    "cuDeviceGetByPCIBusId", "cuMemRetainAllocationHandle", "texture_describe",
    # An echo exports no real descriptor: ipc_conformance.py covers this.
    "physical_import",
    # An echo has no SMs to split: cuda.table covers it.
    "resource_split",
    # An echo has no pinned memory: test_pinned.py covers these.
    "slab_arena", "slab_map", "slab_unmap",
}  # fmt: skip


class Hooked(Case):
    def test_no_call_is_left_out(self):
        hooked = {name for name, call in CALLS.items() if call["worker"] or not call["public"]}
        # Outside a capture the guest answers this one itself.
        hooked.add("cuStreamIsCapturing")
        self.assertEqual(hooked, {*HOOKED, *WITHOUT_A_HOST_FUNCTION})

    def check(self, action, host, expected):
        self.fresh_context()
        for kind in ("stream", "memory", "function", "kernel", "linker", "node", "exec"):
            self.assertTrue(self.objects[kind])
        action(self.objects)
        recorded = heard(host)
        for name, value in expected.items():
            if callable(value):
                self.assertRegex(recorded[name], "^" + bytes(value(self.objects)).hex(), name)
                continue
            if isinstance(value, str):
                value = real.get(self.objects[value], self.objects[value])
            self.assertEqual(number(recorded[name]), value, name)

    def test_each(self):
        for name, row in HOOKED.items():
            with self.subTest(name):
                self.check(*row)
            self.doCleanups()


if __name__ == "__main__":
    unittest.main()
