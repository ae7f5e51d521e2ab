# SPDX-License-Identifier: GPL-2.0
"""Our Runtime on the simulator. The suite nvidia compares its statuses with NVIDIA's."""

import re
import tempfile
import textwrap
import unittest
from pathlib import Path

import forwarded
import programs
from common import LIBDIR, TOP, run
from programs import NVIDIA, PROGRAMS, PYTHON

GUEST = LIBDIR / "guest"
THEIRS = {12: NVIDIA / "cuda_runtime/lib", 13: NVIDIA / "cu13/lib"}
SPEC = TOP / "tools/mig/forward/spec/served/cudart.yaml"
PRELUDE = """
from runtime import *
from arguments import fill_node
image = Image()
def numbers(pointer, count=1):
    return struct.unpack(f"{count}I", download(pointer, 4 * count))
"""


def symbols(*arguments):
    return set(run("nm", "--defined-only", "--format=just-symbols", *arguments).stdout.split())


def library(major):
    return f"CUDART={GUEST}/libcudart.so.{major}"


class Files(unittest.TestCase):
    maxDiff = None

    def test_the_symbols_and_their_versions_are_nvidias(self):
        for major, folder in THEIRS.items():
            name = f"libcudart.so.{major}"
            self.assertIn(f"cudaMalloc@@{name}", symbols("-D", GUEST / name))
            self.assertEqual(symbols("-D", GUEST / name), symbols("-D", folder / name))

    def test_an_archive_has_the_api_and_no_other_name(self):
        api = {
            major: {
                n.split("@")[0] for n in symbols("-D", f"{GUEST}/libcudart.so.{major}") if "@" in n
            }
            for major in THEIRS
        }
        for folder, names in {
            "cuda-12": api[12],
            "cuda-13": api[13],
            ".": api[12] | api[13],
        }.items():
            self.assertEqual(symbols("-g", GUEST / folder / "libcudart_static.a"), names)

    def test_registering_needs_no_driver(self):
        text = """
            from ctypes import *
            import os
            rt, wrapper = CDLL(os.environ["CUDART"]), c_uint64()
            rt["__cudaRegisterFatBinary"].restype = c_void_p
            handle = c_void_p(rt["__cudaRegisterFatBinary"](byref(wrapper)))
            for i in range(24000):
                rt["__cudaRegisterFunction"](handle, c_void_p(16 * i), b"k", b"k", -1)
            rt["__cudaUnregisterFatBinary"](handle)
            print(rt.cudaGetLastError(), "libcuda.so" in open("/proc/self/maps").read())
            version = c_int(1)
            print(rt.cudaDriverGetVersion(byref(version)), version.value, rt.cudaFree(None))
        """
        with tempfile.TemporaryDirectory() as directory:
            # The loader finds this first, and it is no library.
            Path(directory, "libcuda.so.1").touch()
            env = "env", library(13), f"LD_LIBRARY_PATH={directory}"
            done = run(*env, *PYTHON, "-c", textwrap.dedent(text))
        self.assertEqual(done.stdout.split(), ["0", "False", "0", "0", "35"])


class Specification(unittest.TestCase):
    def test_mistakes_are_named(self):
        mistakes = {
            (
                "cudaFree: cuMemFree_v2",
                "cudaFree: cuMemAlloc_v2",
            ): "cudaFree: cuMemAlloc_v2 takes 2",
            ("cudaFree: cuMemFree_v2", "cudaFree: cuInit"): "cudaFree: devPtr cannot pass as",
            ("cudaFree:", "cudaFreeAll: cuInit\n      cudaFree:"): "no release has cudaFreeAll",
            ("cudaFree:", "cudaSetDevice:"): "cudaSetDevice is there twice",
            ('{params: "", do: cudaSuccess}', "cudaSuccess"): "cudaProfilerStart: it needs params",
            (": cudaGetExportTable\n", ": none\n"): "has no entry, and no reason for being absent",
        }
        text = SPEC.read_text().replace("../../../nvidia", str(TOP / "tools/mig/nvidia"))
        directory = Path(self.enterContext(tempfile.TemporaryDirectory()))
        generator = *PYTHON, TOP / "tools/mig/forward/gen/write_served.py"
        for (right, wrong), message in mistakes.items():
            (directory / "spec.yaml").write_text(text.replace(right, wrong))
            done = run(*generator, directory / "spec.yaml", directory, status=1)
            self.assertIn(message, done.stderr)


class Runtime(forwarded.Case):
    maxDiff = None

    def prints(self, text, expected, env=(), major=13):
        return super().prints(PRELUDE + textwrap.dedent(text), expected, (library(major), *env))

    def test_every_function_is_in_the_table(self):
        table = PROGRAMS / "table.py", PROGRAMS / "tables/runtime.table"
        page = (TOP / "Documentation/supported-runtime.rst").read_text()
        listed = page.split("What works")[1].split("What does not")[0]
        trace = "".join(
            self.routes.forwarded("env", "MIG_TRACE=1", library(major), *PYTHON, *table).stderr
            for major in THEIRS
        )
        called = set(
            re.findall(r"^libcudart \(mig-mdev\): \[\d+\] (cuda[^_ ]+)\w* = ", trace, re.M)
        )
        untraced = {"cudaGetErrorName", "cudaGetErrorString", "cudaCreateChannelDesc"}
        self.assertGreater(len(called), 100)
        self.assertEqual(set(re.findall(r"\bcuda\w+", listed)) - called, untraced)

    def test_a_program_with_a_gemm(self):
        programs.runtime_gemm(self.routes.forwarded)

    def test_graphs_that_run_kernels(self):
        for major in THEIRS:
            program = PROGRAMS / "runtime_graphs.py", "Graphs", *["Green"] * (major == 13)
            programs.passes(self.routes.forwarded("env", library(major), *PYTHON, *program))

    def test_copies_memsets_and_launches(self):
        text = """
            data = upload(bytes(256))
            rt.Memset3D(Pitched(data, 8, 8, 3), 1, Extent(1, 2, 2))
            rt.Memset3D(Pitched(data + 1, 8, 8, 3), 2, Extent(1, 3, 2))
            print(*(f"{word:x}" for word in numbers(data, 14)[::2]))
            launch(image.add, data, 5, grid=2, block=3)
            rt.Memcpy2D(data + 64, 4, data + 4, 8, 4, 4, ON_DEVICE)
            print(*numbers(data + 64, 4))
            rt.MemcpyToSymbol(image.counter, data + 4, 4, 0, ON_DEVICE)
            launch(image.count, block=4)
            print(rt.MemcpyFromSymbol(c_uint, image.counter, 4, 0, TO_HOST))
        """
        for major in THEIRS:
            self.prints(text, "201 201 200 201 201 200 0  5 5 5 0  9", major=major)

    def test_a_graph_of_each_kind_of_node(self):
        text = """
            data, host = upload(bytes(8)), rt.MallocHost(WORD, 8)
            graph, one, ten = rt.GraphCreate(WORD, 0), params(data, 1), params(data, 10)
            nodes = [rt.GraphAddMemsetNode(WORD, graph, 0, 0, fill_node(data, 100, 4, 1))]
            for add, *rest in (
                (rt.GraphAddKernelNode, kernel_node(image.add, one)),
                (rt.GraphAddMemcpyNodeToSymbol, image.counter, data, 4, 0, ON_DEVICE),
                (rt.GraphAddMemcpyNodeFromSymbol, host, image.counter, 4, 0, TO_HOST),
            ):
                nodes.append(add(WORD, graph, words(nodes[-1]), 1, *rest))
            made = rt.GraphInstantiate(WORD, graph, 0)
            for amount in one, ten:
                rt.GraphExecKernelNodeSetParams(made, nodes[1], kernel_node(image.add, amount))
                rt.GraphLaunch(made, 0)
                rt.DeviceSynchronize()
                print(c_uint.from_address(host).value)
        """
        self.prints(text, "101 110")

    def test_a_fault_lasts_until_a_reset(self):
        text = """
            launch(image.count)
            launch(image.add, 8, 1)
            for call in (rt.DeviceSynchronize, rt.GetLastError, lambda: launch(image.count),
                         rt.PeekAtLastError, lambda: rt.Malloc(WORD, 4), lambda: rt.Free(0),
                         lambda: rt.SetDevice(0), rt.DeviceReset, lambda: launch(image.count)):
                attempt(call)
            print(rt.MemcpyFromSymbol(c_uint, image.counter, 4, 0, TO_HOST))
        """
        self.prints(text, "IllegalAddress " * 6 + "ok ok ok 8")

    def test_threads_race_to_start_and_to_load(self):
        text = """
            import threading
            images, gate = [Image() for _ in range(4)], threading.Barrier(8)
            def work():
                gate.wait()
                for each in images * 5:
                    launch(each.count, by=rt.LaunchKernel_ptsz)
                rt.StreamSynchronize_ptsz(0)
            threads = [threading.Thread(target=work) for _ in range(8)]
            [thread.start() for thread in threads], [thread.join() for thread in threads]
            print(*(rt.MemcpyFromSymbol(c_uint, each.counter, 4, 0, TO_HOST) for each in images))
        """
        trace = self.prints(text, "47 47 47 47", ["MIG_TRACE=1"])
        self.assertEqual(trace.count("cuLibraryLoadData = "), 4)

    def test_each_of_many_contexts_has_its_own_variable(self):
        text = """
            cu.Init(0)
            contexts = [cu.CtxCreate(WORD, 0, 0) for _ in range(6)]
            for _ in range(2):
                for i, context in enumerate(contexts):
                    cu.CtxSetCurrent(context)
                    launch(image.count, block=i + 1)
                    print(rt.MemcpyFromSymbol(c_uint, image.counter, 4, 0, TO_HOST))
        """
        self.prints(text, "8 9 10 11 12 13  9 11 13 15 17 19")

    def test_a_kernel_outlasts_one_of_its_images(self):
        text = """
            other = Image(kernels="", variables="counter")
            register("RegisterFunction", other.handle, image.count, b"count", b"count", -1)
            launch(image.count)
            image.unregister()
            launch(image.count, block=2)
            print(rt.MemcpyFromSymbol(c_uint, other.counter, 4, 0, TO_HOST))
        """
        trace = self.prints(text, "9", ["MIG_TRACE=1"])
        self.assertEqual(trace.count("cuLibraryUnload = CUDA_SUCCESS"), 1)

    def test_warm_calls_send_only_the_launches(self):
        text = """
            data, stream = upload(bytes(4)), rt.StreamCreate(WORD)
            space = create_string_buffer(2048)
            for _ in range(2):
                print("round", file=sys.stderr, flush=True)
                rt.GetDevice(c_int), rt.SetDevice(0), rt.GetDeviceCount(c_int), rt.GetLastError()
                rt.GetDeviceProperties(space, 0), rt.DeviceGetAttribute(c_int, 16, 0)
                rt.FuncGetAttributes(space, image.add), rt.PointerGetAttributes(space, data)
                rt.OccupancyMaxActiveBlocksPerMultiprocessor(c_int, image.add, 32, 0)
                rt.StreamIsCapturing(stream, c_int), rt.GetSymbolAddress(WORD, image.counter)
                launch(image.add, data, 1, stream=stream)
        """
        warm = self.prints(text, "", ["MIG_TRACE=2"]).split("round")[2]
        self.assertEqual(re.findall("message (.*)", warm), ["launch"])

    def test_a_refusal_says_why_once(self):
        text = """
            for _ in range(2):
                attempt(rt.GraphicsMapResources, 0, 0, 0), attempt(rt.GetLastError)
                attempt(rt.DeviceFlushGPUDirectRDMAWrites, 0, 0)
        """
        lines = self.prints(text, "NotSupported " * 6).splitlines()
        self.assertEqual(len(lines), 2)
        self.assertRegex(
            lines[0], "^libcudart .*cudaGraphicsMapResources is not supported: a guest"
        )
        self.assertRegex(lines[1], "^libcuda .*is not supported: a guest's other devices")

    def test_values_that_need_no_device(self):
        text = """
            class Channel(Structure):
                _fields_ = [("values", c_int * 5)]
            library.cudaCreateChannelDesc.restype = Channel
            print(*library.cudaCreateChannelDesc(8, 7, 6, 5, 1).values)
            print(*(library.cudaGetErrorString(error).decode() for error in (214, 218, 906)))
        """
        self.prints(text, "8 7 6 5 1  ecc uncorrectable  invalid ptx  stream capture implicit")
