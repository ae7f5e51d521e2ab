# SPDX-License-Identifier: GPL-2.0
"""Writes the first inputs of the bridge, commands, grpc, image and ptx targets.

usage: PYTHONPATH=build/gen seed.py DIRECTORY
"""

import itertools
import re
import struct
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import cublas_spec
import cublaslt_spec
import cuda_spec
import cudnn_spec
import cufft_spec
import curand_spec
import cusolver_spec
import sample_spec

TOP = Path(__file__).resolve().parents[3]
PTX = (TOP / "tools/testing/programs/kernels.ptx").read_bytes()
SPECS = cuda_spec, sample_spec, cublas_spec, cublaslt_spec
SPECS += cudnn_spec, cufft_spec, cusolver_spec, curand_spec
CALLS = {name: call for spec in SPECS for name, call in spec.FUNCTIONS.items() if call["number"]}
SMALL = b""".version 7.0\n.target sm_52\n.address_size 64\n.global .u32 k0;
.entry k(.param .u64 p) { .reg .u64 %a; ld.param.u64 %a, [p]; red.add.u32 [%a], 1; }\0"""
JIT = struct.pack("4I40I40Q", 2, 0, 0, 0, 5, 6, *[0] * 38, 1, 64, *[0] * 38)
LAYOUT = struct.pack("5q4iQ", 4, 4, 4, 16, 0, 0, 0, 2, 0, 1)
OPERATION = struct.pack("48x18i", 68, 0, 0, 0, 0, 0, 2, 4, 0, -1, -1, *[0] * 7)
TENSOR = struct.pack("6i16x4i16x", 0, 4, 2, 2, 2, 2, 8, 4, 2, 1)
FFT = struct.pack("4q40xi4x40xi4x2i", 8, 0, 0, 1, 4, 4, 1, 4)
ARRAY = struct.pack("3Q4I", 4, 4, 0, 3, 1, 2, 0)
ONE_BLOCK = struct.pack("8I", 1, 1, 1, 2, 1, 1, 0, 0)
WINDOW, INLINE = (1, 384 << 10, 16, 2), (2, 0, 16, 2)


class Guest:
    """Writes commands for commands.c. A handle that is not given is the latest of its kind."""

    def __init__(self):
        self.ring, self.count, self.latest = b"", 0, {}

    def reference(self, kind, or_kind=None):
        names = [each["name"] for each in (kind, or_kind) if each] or ["allocation"]
        return max(self.latest.get(name, 0) for name in names)

    def word(self, arg, values):
        if arg["role"] in ("USE", "DESTROY", "DEVICE"):
            return self.reference(arg["kind"], arg["or_kind"])
        if arg["where"]:
            return self.reference(None) * values["on_device"]
        if arg["role"] in ("IN", "OUT") and arg["name"] not in values:
            return int(arg["passed"] != "" or arg["name"] in ("lengths", "values"))
        if arg["name"] == "algo" and arg["size"] == 8:
            return self.latest.get("algo", 0)
        if "SIZE" in arg["flags"]:
            return 2
        if "CHOSEN" in arg["flags"]:
            return (1 << 44) + 16 * self.count
        return values.get(arg["name"], 0)

    def block(self, arg, values, blocks):
        element = bytearray(blocks.get(arg["element"], bytes(arg["size"])))
        for each in arg["references"]:
            struct.pack_into("Q", element, each["offset"], self.reference(each["kind"]))
        block = element * (1 if arg["amount"] == "1" else values.get(arg["amount"], 0))
        # cuDNN's scales and lengths.
        if re.match(r"scale\(|element\(|\w*batch|labels_in", arg["amount"]):
            block = struct.pack("2i", 1, 1)
        return block + bytes(-len(block) % 8)

    def call(self, name, values, blocks, rest):
        """Takes scalars by their names, and structs by their types."""
        args, result = CALLS[name]["args"], 0xD0D0 << 48 | self.count << 32
        words = [self.word(arg, values) for arg in args if arg["word"] is not None]
        payload = b"".join(self.block(arg, values, blocks) for arg in args if arg["role"] == "IN")
        body = struct.pack(f"{len(words)}Q", *words) + payload + rest
        count, reply = min(len(words), 8), name != "upload"
        header = CALLS[name]["number"], 0 if reply else 255, count, len(body) - 8 * count, 1, 0
        self.ring += struct.pack("HBBIIIQ", *header, self.latest.get("context", 0))
        self.ring += body + bytes(-len(body) % 8)
        self.latest |= {arg["kind"]["name"]: result for arg in args if arg["role"] == "NEW"}
        self.latest |= {"algo": result} if name == "lt_algo_init" else {}
        self.count += reply
        return result


def steps_before(name):
    """What makes a call succeed."""
    steps = ["cuStreamCreate", "cuEventCreate"]
    if re.search("[Ll]ibrary|Kernel", name):
        steps += ["library_load", "cuLibraryGetKernel", "cuKernelGetFunction"]
    else:
        steps += ["module_load", "cuModuleGetFunction"]
    for pattern, more in {
        "[Ll]ink": ["link_create", "link_add"],
        "[Gg]raph|node|Unload": [
            "cuGraphCreate", "add_copy_node", "add_kernel_node", "cuGraphInstantiateWithFlags",
        ],
        "[Cc]apture|quiesce|WaitEvent": ["capture_begin", "launch", "cuEventRecord"],
        "WaitEvent": ["cuStreamCreate"],
        "fence": ["fence_place", "launch", "cuEventRecord", "fence_await", "fence_copy"],
        "^cublas|^lt_": ["cublasCreate_v2"],
        "^cublasLt|^lt_": ["cublasLtCreate", "lt_algo_init"],
        "^cudnn|^dropout|^plan_": ["cudnnCreate"],
        "^backend_|^plan_": ["backend_create"],
        "^fft_": ["fft_create", "fft_plan"],
        "^cusolverDn": [
            "cusolverDnCreate", "cusolverDnCreateParams", "cusolverDnCreateSyevjInfo",
            "cusolverDnCreateGesvdjInfo",
        ],
        "^curand": ["curandCreateGeneratorHost"],
        "^curand.*[em]$": ["curandCreateGenerator"],
        "RNNForward|fft_execute": ["fence_place"],
        # These two are then parked, or captured.
        "Sgemm|lt_matmul": ["fence_place"],
        "Dgemm|lt_transform": ["capture_begin"],
        "Ref": ["cuArray3DCreate_v2", "cuMipmappedArrayCreate", "cuTexRefCreate"],
        "TexRefGet|TexRefDestroy": ["cuTexRefSetArray"],
        "sample": ["sampleCreate", "samplePlanCreate"],
    }.items():  # fmt: skip
        steps += more * bool(re.search(pattern, name))
    return steps


def command_seeds():
    """For each call, what makes it succeed, the call, and then work that it may have spoilt."""
    for name, call in CALLS.items():
        guest = Guest()
        guest.call(
            "cuCtxCreate_v2" if call["number"] % 2 else "cuDevicePrimaryCtxRetain", {}, {}, b""
        )
        memory = guest.latest["allocation"] = guest.call(
            "cuMemAlloc_v2", {"bytesize": 4096}, {}, b""
        )
        device = (0, memory, 16, 2)
        values = {"type": 1, "name_size": 8, "WidthInBytes": 8, "Height": 8, "ElementSizeBytes": 4}
        values |= {"count": 2, "plans": 1, "rank": 2, "numDependencies": 1, "dptr": memory}
        values |= {"on_device": call["number"] // 2 % 2, "wanted": 2, "size": 4}
        values |= {
            "numMipmapLevels": 1,
            "bytes": 64,
            "Pitch": 32,
            "aim": 1,
            "in_size": 64,
            "out_size": 64,
        }
        rests = {
            "cublas": bytes(256), "lt_": bytes(32),
            "load": SMALL, "link_add": SMALL, "Global": b"k0", "Get": b"k", "copy": bytes(8),
            "launch": struct.pack("Q", memory), "kernel_node": struct.pack("Q", memory),
        }  # fmt: skip
        for step in (*steps_before(name), name, "launch", "cuGraphLaunch", "cuCtxSynchronize"):
            ends = (*device, *INLINE, 8, 1, 1) if step == "copy" else (*WINDOW, *device, 8, 2, 2)
            blocks = {
                "CUDA_ARRAY3D_DESCRIPTOR": ARRAY,
                "CUDA_ARRAY_DESCRIPTOR": struct.pack("2Q2I", 4, 4, 3, 1),
                "struct proto_jit": JIT,
                "struct cudnnTensorStruct": TENSOR,
                "struct cudnnRNNDataStruct": struct.pack("qQ6i", 2, 0, 0, 0, 2, 2, 2, 0),
                "struct proto_fft": FFT,
                "struct proto_matmul": OPERATION + LAYOUT * 4,
                "struct proto_transform": bytes(16) + LAYOUT * 3,
                "struct proto_launch": ONE_BLOCK,
                "struct proto_copy": struct.pack("11Q", *ends),
                "struct proto_fill": struct.pack("6Q2I", *device, 2, 2, 4, 7),
            }
            rest = next((data for key, data in rests.items() if key in step), b"")
            guest.call(step, values, blocks, rest)
        yield guest.ring
    yield from slab_seeds()
    yield from backend_seeds()
    yield from sharing_seeds()
    yield from reference_seeds()
    yield from green_seeds()
    yield from condition_seeds()


def reference_seeds():
    """A module's kernel uses a reference, after its array or its module has gone."""
    code = (TOP / "tools/testing/programs/references.ptx").read_bytes() + b"\0"
    blocks = {"CUDA_ARRAY3D_DESCRIPTOR": ARRAY, "struct proto_launch": ONE_BLOCK}
    for kind, ending in itertools.product(("Tex", "Surf"), ("cuArrayDestroy", "cuModuleUnload")):
        guest = Guest()
        guest.call("cuCtxCreate_v2", {}, {}, b"")
        memory = struct.pack("Q", guest.call("cuMemAlloc_v2", {"bytesize": 4096}, {}, b""))
        name, kernel, params = (
            (b"picture", b"fetch", memory) if kind == "Tex" else (b"canvas", b"paint", b"")
        )
        rests = {"module_load": code, f"cuModuleGet{kind}Ref": name, "cuModuleGetFunction": kernel}
        first = *rests, "cuArray3DCreate_v2", f"cu{kind}RefSetArray", "launch"
        for step in (*first, ending, "launch", f"cu{kind}RefGetArray", "cuCtxSynchronize"):
            guest.call(step, {}, blocks, (rests | {"launch": params}).get(step, b""))
        yield guest.ring


def green_seeds():
    """Some SMs become a green context, which ends before its stream or with its primary one."""
    for ending in "cuGreenCtxDestroy", "cuDevicePrimaryCtxReset_v2", "fence_place":
        guest = Guest()
        guest.call("cuDevicePrimaryCtxRetain", {}, {}, b"")
        whole = guest.call("resource_get", {"type": 1}, {}, b"")
        values = {"whole": whole, "keep": 1, "count": 1, "flags": 1, "least": 2, "type": 1}
        blocks = {"struct proto_device_resource": struct.pack("2Q16x", whole, 1)}
        first = "resource_split", "partition_create", "cuGreenCtxCreate", "cuEventCreate"
        first += "context_record", "cuGreenCtxStreamCreate", "context_wait", "resource_get"
        for step in (*first, ending, "cuStreamGetGreenCtx", "cuStreamDestroy_v2"):
            guest.call(step, values, blocks, b"")
        yield guest.ring


def condition_seeds():
    """A conditional node is added and read, and then goes, or its graph does."""
    for kind, ending in itertools.product(range(3), ("cuGraphDestroyNode", "cuGraphDestroy")):
        guest = Guest()
        for step in "cuCtxCreate_v2", "cuStreamCreate", "cuGraphCreate":
            guest.call(step, {}, {}, b"")
        condition = guest.call("cuGraphConditionalHandleCreate", {"flags": 1}, {}, b"")
        blocks = {"struct proto_node": struct.pack("3Q2I168x", 13, 0, condition, kind, 1)}
        first = "node_add", "node_get", "cuGraphInstantiateWithFlags"
        for step in (*first, ending, "cuGraphLaunch", "node_add", "cuCtxSynchronize"):
            guest.call(step, {}, blocks, b"")
        yield guest.ring


def backend_seeds():
    """A plan of cuDNN's is made, read and run, and then the last thing that was made goes."""
    for before in [], ["fence_place"], ["capture_begin"]:
        guest = Guest()

        def call(step, rest=b"", blocks=None, guest=guest, **values):
            return guest.call(step, values, blocks or {}, rest)

        def described(kind, *attributes):
            made = call("backend_create", type=kind)
            for name, attribute_type, value in attributes:
                values = {"name": name, "type": attribute_type, "count": 1}
                call("backend_set", struct.pack("Q", value), **values)
            call("backend_finalize")
            return made

        call("cuCtxCreate_v2")
        guest.latest["allocation"] = call("cuMemAlloc_v2", bytesize=4096)
        handle = call("cudnnCreate")
        x = described(17, (902, 3, 16), (903, 3, 1), (906, 3, 1))
        scalar = described(17, (902, 3, 1), (903, 3, 1), (906, 3, 2), (908, 2, 1))
        operation = described(13, (751, 15, x), (752, 15, scalar))
        graph = described(15, (800, 0, handle), (801, 15, operation))
        config = call("backend_create", type=3)
        described(4, (201, 15, graph))
        call("backend_get", struct.pack("Q", config), name=202, type=15, wanted=1)
        described(5, (401, 15, config))
        for step in "plan_operands", "cuStreamCreate", *before:
            call(step, wanted=2)
        for uid in 1, 2:
            call("plan_execute", count=1, blocks={"struct proto_binding": struct.pack("q24x", uid)})
        call("backend_destroy")
        call("cuCtxSynchronize")
        yield guest.ring


def sharing_seeds():
    """Each kind is exported and imported, before and after its end. A worker can ask itself."""
    blocks = dict.fromkeys(("CUipcMemHandle", "CUipcEventHandle"), b"~" * 64)
    blocks |= {"CUmemAllocationProp": struct.pack("3I20x", 1, 1, 1)}
    for create, export, take, end in (
        ("cuMemAlloc_v2", "cuIpcGetMemHandle", "memory_import", "cuMemFree_v2"),
        ("cuEventCreate", "cuIpcGetEventHandle", "event_import", "cuEventDestroy_v2"),
        ("cuMemCreate", "physical_export", "physical_import", "cuMemRelease"),
    ):
        guest, values = Guest(), {"bytesize": 4096, "size": 2 << 20, "Flags": 6}
        guest.call("cuCtxCreate_v2", {}, {}, b"")
        made = guest.call(create, values, blocks, b"")
        values = dict.fromkeys(("dptr", "physical", "handle"), made) | {"flags": 1}
        for step in export, take, "cuIpcCloseMemHandle", "cuEventRecord", export, end, take:
            guest.call(step, values, blocks, b"")
        yield guest.ring


def slab_seeds():
    """Pinned memory is used, and then goes while a parked copy, a graph or its context has it."""
    for before, ending in itertools.product(
        ([], ["fence_place"], ["cuGraphCreate", "add_copy_node", "cuGraphInstantiateWithFlags"]),
        ("slab_unmap", "cuCtxDestroy_v2", "slab_map"),
    ):
        guest = Guest()
        guest.call("cuCtxCreate_v2", {}, {}, b"")
        device = 0, guest.call("cuMemAlloc_v2", {"bytesize": 4096}, {}, b""), 16, 2
        arena = guest.call("slab_arena", {}, {}, b"")
        values, slab = {"address": arena, "nr_runs": 1, "order": 1}, (3, arena, 16, 2)
        blocks = {
            "struct proto_run": struct.pack("2I", 1, 2),
            "struct proto_copy": struct.pack("11Q", *slab, *device, 8, 2, 2),
            "struct proto_fill": struct.pack("6Q2I", *slab, 2, 2, 4, 7),
        }
        first = "cuStreamCreate", "slab_map", *before, "copy", "fill"
        for step in (*first, ending, "cuGraphLaunch", "copy", "cuCtxSynchronize"):
            guest.call(step, values, blocks, b"")
        yield guest.ring


def grpc_seeds():
    """For each method, a message alone and a whole call. See grpc.c for the first byte."""
    claim = b"\x0a\x0c\x0a\x01a\x12\x02u1\x1a\x03a.b"
    registration = b"/pluginregistration.Registration/"
    plugin = b"/k8s.io.kubelet.pkg.apis.dra.v1.DRAPlugin/"
    methods = {
        registration + b"GetInfo": b"",
        registration + b"NotifyRegistrationStatus": b"\x08\x01\x12\x02no",
        plugin + b"NodePrepareResources": claim * 2,
        plugin + b"NodeUnprepareResources": claim,
    }
    for index, (path, message) in enumerate(methods.items()):
        headers = b"\x83\x86\x44%c%b\x5f\x10application/grpc" % (len(path), path)
        body = struct.pack(">BI", 0, len(message)) + message
        # HEADERS and DATA for a call that ends, then for one that RST_STREAM cancels.
        frames = (1, 4, 1, headers), (0, 1, 1, body), (1, 4, 3, headers), (0, 0, 3, body)
        yield bytes([index]) + message
        yield bytes([252 | index]) + b"".join(
            struct.pack(">IBI", len(payload) << 8 | kind, flags, stream) + payload
            for kind, flags, stream, payload in (*frames, (3, 0, 3, bytes(4)))
        )


def bridge_seeds():
    """A channel's life, with each way to end it. See bridge.c for the steps."""
    connect, close, send, hello, access, _, _, interrupt, end = range(9)
    for first, channel in itertools.product(range(2), range(5)):
        control, ring = 16 * channel + 4, [send, 2, 1, 0, interrupt, channel]
        start = [first, connect, 0, hello, 0, 0, 0, 0, connect, 1, hello, 1, 0, 0, 1]
        start += [access, 0, 3, control, connect, 2, hello, 2, 0, 0, 2 + channel, *ring]
        for ending in (
            [access, 0, 5, control],
            [access, 0, 11, 0, 1, 0, 0],
            [close, 0],
            [end, channel],
        ):
            yield bytes(start + ending + ring)


def image_seeds():
    entry = struct.pack("HHIQ12xI32x", 1, 257, 64, len(SMALL), 52) + SMALL
    yield struct.pack("IHHQ", 0xBA55ED50, 1, 16, len(entry)) + entry
    header = struct.pack("2HI3QI6H", 2, 190, 1, 0, 0, 64, 0, 64, 0, 0, 64, 2, 0)
    sections = bytes(64) + struct.pack("2I4Q24x", 0, 1, 0, 0, 192, len(SMALL))
    yield b"\x7fELF\2\1\1\xff".ljust(16, b"\0") + header + sections + SMALL
    yield SMALL


def ptx_seeds():
    """One kernel for each line of statements.ptx."""
    yield PTX
    head, *lines = Path(__file__).with_name("statements.ptx").read_bytes().split(b"// Lines\n")
    for line in lines[0].splitlines():
        yield head + line + b"\n}\n"


def state_seeds():
    """What the conformance programs' workers save, as if on the fuzzers' small GPU."""
    testing = Path(__file__).resolve().parents[1]
    sys.path += [str(testing / "selftests"), str(testing / "selftests/native")]
    import simgpu
    import states

    with closing(simgpu.Routes()) as routes, tempfile.TemporaryDirectory() as folder:
        local = "--movable", "--park-ms", 20, "--record", folder
        for name in "move", "graph", "condition", "texture", "memory", "context":
            program = sys.executable, "-B", testing / f"programs/{name}_conformance.py"
            chance = "MIG_MOVE_ODDS=60", "MIG_MOVE_SEED=1"
            routes.forwarded("env", *chance, *program, local=local, status=None)
        for path in sorted(Path(folder).glob("*.state")):
            if states.LOG < path.stat().st_size < states.PIECE:
                state = states.unseal(path.read_bytes())[states.DEVICE :]
                yield b"GPU, 1 SMs".ljust(80, b"\0") + state[80:]


TARGETS = {
    "bridge": bridge_seeds,
    "commands": command_seeds,
    "grpc": grpc_seeds,
    "image": image_seeds,
    "ptx": ptx_seeds,
    "state": state_seeds,
}
for target, seeds in TARGETS.items():
    Path(sys.argv[1], target).mkdir(parents=True, exist_ok=True)
    for index, seed in enumerate(seeds()):
        Path(sys.argv[1], target, f"seed-{index}").write_bytes(seed)
