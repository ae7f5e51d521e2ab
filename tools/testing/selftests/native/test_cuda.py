# SPDX-License-Identifier: GPL-2.0
"""The guest's library and the worker together, over the memfd transport."""

import importlib.metadata
import json
import os
import re
import signal
from pathlib import Path

import programs
import simgpu
import specs
from common import LIBDIR, LONG, TOP, run, wait_for
from forwarded import Case, workers
from scripts import WAITING, script

GUEST = LIBDIR / "guest/libcuda.so.1"
INDEPENDENCE = programs.PROGRAMS / "independence.py"


def readme_rows():
    table = (TOP / "README.md").read_text().partition("## What runs")[2].partition("\n## ")[0]
    return re.findall(r"^\| (.*) \| (.*) \|$", table, re.M)[1:]


def release(package):
    return importlib.metadata.version(package).rpartition(".")[0]


class Conformance(Case):
    def test_simulator(self):
        programs.conformance(self.routes.direct)
        programs.wider_conformance(self.routes.direct)

    def test_forwarded_and_every_function_is_called(self):
        traced = "env", "MIG_TRACE=1", *programs.PYTHON
        trace = "".join(
            self.routes.forwarded(*traced, programs.PROGRAMS / name).stderr
            for name in ("conformance.py", *programs.WIDER_CONFORMANCE)
        )
        # The suite nvidia compares this table's results with those of NVIDIA's library.
        table = programs.PROGRAMS / "table.py", programs.PROGRAMS / "tables/cuda.table"
        trace += self.routes.forwarded(*traced, *table).stderr
        succeeded = set(re.findall(r"(cu\w+) = CUDA_SUCCESS", trace))
        # The simulator has no tensor maps, which the hardware check uses, and no planar formats.
        missing = {name for name in specs.traced(specs.cuda) - succeeded if "TensorMap" not in name}
        # These can only fail, since a MIG instance has no peers.
        peers = {"cuCtxEnablePeerAccess", "cuCtxDisablePeerAccess"}
        peers |= {"cuDeviceGetP2PAttribute", "cuDeviceGetP2PAtomicCapabilities"}
        self.assertEqual(missing, {"cuArrayGetPlane", *peers})

    def test_every_call_synchronous(self):
        programs.conformance(lambda *argv: self.routes.forwarded("env", "MIG_SYNC=1", *argv))

    def test_smallest_channel(self):
        programs.conformance(lambda *argv: self.routes.forwarded(*argv, local=["--channel-mib", 1]))

    def test_one_cpu(self):
        cpu = min(os.sched_getaffinity(0))
        programs.conformance(lambda *argv: run("taskset", "-c", cpu, *self.routes.local(), *argv))

    def test_sanitized(self):
        options, env = simgpu.sanitized(), ["env", *simgpu.sanitized_guest()]
        for check in programs.conformance, programs.wider_conformance:
            check(lambda *argv: self.routes.forwarded(*env, *argv, local=options))


# The start of each of the README's rows that is shown by a file of the suite frameworks.
IN_FRAMEWORKS = {
    "PyTorch from conda-forge": "test_pytorch.py",
    "PyTorch from PyPI": "test_standin.py",
    "torchvision's ResNet-18": "test_pytorch.py",
    "`expandable_segments`": "test_allocators.py",
    "`torch.multiprocessing`": "test_sharing.py",
    "PyTorch on two slices": "test_slices.py",
    **dict.fromkeys(
        "`torch.compile Triton vLLM JAX ONNX PyCUDA ffmpeg".split(), "test_programs.py"
    ),
    "llama.cpp": "test_llama_cpp.py",
    "`nvcc -cudart shared`": "test_nvcc.py",
    "pynvml, nvitop": "test_nvml.py",
    "PyTorch's operators": "test_pytorch.py",
    "PyTorch's RNNs": "test_nvidia_libraries.py",
    "NCCL": "test_pytorch.py",
    "Sparse products": "test_not_forwarded.py",
}


class Programs(Case):
    def route(self):
        return self.routes.forwarded if simgpu.why_no_sandbox() else self.routes.confined

    def readme_says(self, start, verdict):
        self.assertEqual([runs for row, runs in readme_rows() if row.startswith(start)], [verdict])

    def test_each_row_of_the_readme_has_a_test(self):
        for name in IN_FRAMEWORKS.values():
            self.assertTrue((TOP / "tools/testing/selftests/frameworks" / name).exists(), name)
        here = [row for row, _ in readme_rows() if not row.startswith(tuple(IN_FRAMEWORKS))]
        self.assertEqual(len(here), sum(name.startswith("test_row") for name in dir(self)))

    def test_row_driver_api(self):
        programs.conformance(self.route())
        self.readme_says("The CUDA Driver API", "checked, also on a GPU")

    def test_row_tinygrad(self):
        programs.tinygrad(self.route())
        self.readme_says(f"tinygrad {release('tinygrad')} ", "checked")

    def test_row_cuda_bindings(self):
        programs.bindings(self.route())
        self.readme_says(
            f"NVIDIA's `cuda-bindings` {release('cuda-bindings')} ",
            "checked, but `cuda.bindings.runtime` does not run: "
            "see [NVIDIA's tests](Documentation/bindings.rst)",
        )

    def test_row_openmp(self):
        programs.openmp(self.route())
        self.readme_says("OpenMP", "checked")

    def test_row_cuda_runtime(self):
        runtime = programs.NVIDIA / "cuda_runtime/lib/libcudart.so.12"
        said = self.prints(f"print(CDLL('{runtime}').cudaFree(None))", "801")
        self.assertRegex(said, r"\A.*CUDA Runtime.*start the program with mig-run.*\n\Z")
        self.readme_says("Warp and CuPy", "do not run: NVIDIA's Runtime is linked in statically")

    def test_row_absent_features(self):
        text = """
            start()
            for name in ("GraphicsMapResources", "MulticastCreate", "LibraryGetManaged"):
                attempt(getattr(cu, name))
            print(*(cu.DeviceGetAttribute(c_int, number, 0) for number in (132, 89, 19)))
        """
        trace = self.prints(text, "NOT_SUPPORTED " * 3 + "0 0 1", env=["MIG_TRACE=1"])
        self.assertIn("cuMulticastCreate = CUDA_ERROR_NOT_SUPPORTED\n", trace)
        self.readme_says("Graphics interop", "do not run: they are not forwarded")


class Library(Case):
    def test_a_log_callback_hears_why_a_call_is_refused(self):
        text = """
            hear = CFUNCTYPE(None, WORD, c_int, c_char_p)(lambda *args: print(args[2].decode()))
            handle = cu.LogsRegisterCallback(hear, 0, WORD)
            start()
            attempt(cu.MulticastAddDevice, 0, 0)
            cu.LogsUnregisterCallback(handle)
            attempt(cu.MulticastAddDevice, 0, 0)
        """
        why = "cuMulticastAddDevice is not supported: a MIG instance has no multicast"
        self.prints(text, f"{why} NOT_SUPPORTED NOT_SUPPORTED")

    def test_needs_only_libc(self):
        needed = re.findall(r"NEEDED.*\[(lib.*)\]", run("readelf", "-d", GUEST).stdout)
        self.assertEqual(needed, ["libc.so.6", "libpthread.so.0", "libdl.so.2"])

    def test_no_slice(self):
        if list(Path("/dev").glob("mig-guest*")):
            self.skipTest("this machine has a slice")
        text = "attempt(cu.MemAlloc, WORD, 1); attempt(cu.Init, 0)"
        done = run("env", f"LD_LIBRARY_PATH={GUEST.parent}", *script(text))
        self.assertEqual(done.stdout.split(), ["NOT_INITIALIZED", "NO_DEVICE"])
        self.assertIn("load mig_guest", done.stderr)

    def test_host_driver_does_not_start(self):
        text, options = "attempt(cu.Init, 0)", ["--cuda", "libabsent.so"]
        said = self.prints(text, "SHARED_OBJECT_INIT_FAILED", local=options)
        self.assertIn("see the host's log", said)

    def test_fork(self):
        text = """
            start()
            data = upload(b"parent")
            if not os.fork():
                attempt(cu.Init, 0)
                attempt(cu.MemFree, data)
                os._exit(0)
            print(os.wait()[1], download(data, 6).decode())
        """
        said = self.prints(text, "NOT_INITIALIZED NOT_INITIALIZED 0 parent")
        self.assertEqual(said.count("after fork()"), 1)

    def test_asking_for_the_version_leaves_a_child_free_to_start(self):
        text = """
            version = cu.DriverGetVersion(c_int)
            if not os.fork():
                attempt(start)
                os._exit(cu.DriverGetVersion(c_int) != version)
            print(os.wait()[1])
            attempt(start)
        """
        self.prints(text, "ok 0 ok")

    def test_nvccs_wrapper_is_a_module_too(self):
        text = """
            from arguments import fatbin
            start()
            image = create_string_buffer(fatbin(PTX))
            data = upload(bytes(4))
            launch(kernel(words(0x1466243B1, address(image), 0), b"add"), data, 5)
            print(download(data, 1)[0])
        """
        self.prints(text, "5")

    def test_stale_handles(self):
        text = """
            start()
            module, stream = cu.ModuleLoadData(WORD, PTX), cu.StreamCreate(WORD, 0)
            count = cu.ModuleGetFunction(WORD, module, b"count")
            attempt(launch, count, stream=stream)
            cu.StreamDestroy(stream)
            attempt(launch, count, stream=stream)
            attempt(launch, count, stream=module)
            cu.ModuleUnload(module)
            attempt(launch, count)
            other = cu.CtxCreate(WORD, 0, 0)
            cu.CtxPushCurrent(other)
            cu.CtxDestroy(other)
            attempt(cu.MemAlloc, WORD, 1)
        """
        self.prints(text, "ok " + "INVALID_HANDLE " * 3 + "CONTEXT_IS_DESTROYED")

    def test_memory_beyond_the_window_is_not_for_kernels(self):
        text = """
            start()
            attempt(cu.MemHostGetDevicePointer, WORD, cu.MemHostAlloc(WORD, 16 << 20, 0), 0)
        """
        self.assertIn("raise --pinned-memory", self.prints(text, "NOT_SUPPORTED"))

    def test_a_cookie_is_never_used_twice(self):
        """Or a graph's late request for a callback that has gone would run another."""
        text = """
            start()
            cookie = WORD.from_address((cu.MemHostAlloc(WORD, 1, 0) >> 30 << 30) + 400)
            seen = set()
            function = CFUNCTYPE(None, WORD)(lambda data: seen.add(cookie.value))
            for _ in range(100):
                cu.LaunchHostFunc(0, function, 0)
                cu.CtxSynchronize()
            print(len(seen))
        """
        self.prints(text, "100")

    def test_a_callback_cannot_call_cuda(self):
        text = """
            start()
            function = CFUNCTYPE(None, WORD)(lambda data: attempt(cu.CtxSynchronize))
            cu.LaunchHostFunc(0, function, 0)
            attempt(cu.CtxSynchronize)
        """
        self.prints(text, "NOT_PERMITTED ok")

    def test_a_fault_comes_later_unless_launches_block(self):
        text = """
            start()
            attempt(launch, kernel(PTX, b"add"), 8, 1)
            attempt(cu.CtxSynchronize)
            attempt(cu.MemAlloc, WORD, 1)
        """
        self.assertIn("kernel add", self.prints(text, "ok ILLEGAL_ADDRESS ILLEGAL_ADDRESS"))
        self.prints(text, "ILLEGAL_ADDRESS " * 3, env=["CUDA_LAUNCH_BLOCKING=1"])

    def test_printf_reaches_the_guest_only(self):
        text = "start(); launch(kernel(PTX, b'greet'), block=2); cu.CtxSynchronize()"
        done = self.routes.forwarded("sh", "-c", '"$@" | tr a-z A-Z', "-", *script(text))
        self.assertEqual(done.stdout + done.stderr, "HELLO\nHELLO\n")


class Independence(Case):
    def test_streams_and_threads(self):
        programs.passes(self.routes.forwarded(*programs.PYTHON, INDEPENDENCE))

    def test_sanitized(self):
        argv = "env", *simgpu.sanitized_guest(), *programs.PYTHON, INDEPENDENCE
        programs.passes(self.routes.forwarded(*argv, local=simgpu.sanitized()))

    def test_a_wait_takes_no_cpu(self):
        self.prints(WAITING, "True " * 4)


# A value of MIG_SIM_REFUSE, and the command that it hits.
REFUSED = {
    "launch:2": "launch(add, data, 1)",
    "copy:1": "cu.MemcpyDtoDAsync(data, data + 8, 4, 0)",
    "fill:1": "cu.MemsetD8Async(data, 1, 4, 0)",
    "host:1": "cu.LaunchHostFunc(0, nothing, 0)",
}


class DeferredErrors(Case):
    """The host's driver refuses a command whose call has already returned to the guest."""

    WAITS = (
        "cu.CtxSynchronize()",
        "cu.StreamSynchronize(0)",
        "cu.StreamQuery(0)",
        "cu.EventRecord(event, 0) or cu.EventSynchronize(event)",
        "download(data, 4)",
        "download(data, 1 << 20)",
        "cu.MemcpyDtoH(host, data, 4)",
        "cu.Memcpy(host, data, 4)",
        "cu.MemcpyHtoD(data, host, 4)",
        "cu.MemcpyDtoHAsync(bytes(4), data, 4, 0)",
        "cu.Memcpy2D(copy_2d(place(host, HOST, 8), place(data, DEVICE, 8), 4, 2))",
    )

    def check(self, refused, wait):
        text = f"""
            from arguments import *
            start()
            add, event = kernel(PTX, b"add"), cu.EventCreate(WORD, 0)
            data, host = cu.MemAlloc(WORD, 1 << 20), cu.MemHostAlloc(WORD, 64, 0)
            nothing = HostFunction(lambda data: None)
            launch(add, data, 1)
            attempt(lambda: {REFUSED[refused]})
            attempt(lambda: {wait})
            attempt(cu.CtxSynchronize)
        """
        with self.subTest(refused=refused, wait=wait):
            done = run("env", f"MIG_SIM_REFUSE={refused}", *self.routes.local(), *script(text))
            self.assertEqual(done.stdout.split(), ["ok", "LAUNCH_OUT_OF_RESOURCES", "ok"])

    def test_every_call_that_waits_reports_it_once(self):
        for wait in self.WAITS:
            self.check("launch:2", wait)

    def test_every_kind_of_command(self):
        for refused in REFUSED:
            self.check(refused, "download(data, 4)")


class Workers(Case):
    def test_asynchronous_calls_need_no_answer(self):
        local = self.start("""
            start()
            add, data, event = kernel(PTX, b"add"), upload(bytes(4)), cu.EventCreate(WORD, 0)
            host = cu.MemHostAlloc(WORD, 4, 0)
            launch(add, data, 1)
            pause()
            cu.MemsetD32Async(data, 5, 1, 0)
            for _ in range(1000):
                launch(add, data, 1)
            cu.MemcpyDtoHAsync(host, data, 4, 0)
            cu.EventRecord(event, 0)
            cu.StreamWaitEvent(0, event, 0)
            pause()
            cu.EventSynchronize(event)
            print(c_int.from_address(host).value)
        """)
        (worker,) = workers(local)
        os.kill(worker, signal.SIGSTOP)
        wait_for(lambda: ") T" in Path(f"/proc/{worker}/stat").read_text(), "the worker to stop")
        self.assertEqual(self.resume(local), "paused")
        os.kill(worker, signal.SIGCONT)
        self.assertEqual(self.resume(local), "1005")

    def test_32_processes_and_no_more(self):
        text = """
            import time
            ready, go = os.pipe(), os.pipe()
            for number in range(32):
                if not os.fork():
                    os.close(go[1])
                    start()
                    data = upload(bytes(4))
                    launch(kernel(PTX, b"add"), data, number)
                    os.write(ready[1], b".")
                    os.read(go[0], 1)
                    os._exit(download(data, 4)[0])
                os.read(ready[0], 1)
            attempt(cu.Init, 0)
            os.close(go[1])
            print(sorted(os.wait()[1] >> 8 for _ in range(32)) == list(range(32)))
            while library.cuInit(0):
                time.sleep(0.05)
        """
        self.assertIn("every channel is in use", self.prints(text, "DEVICE_UNAVAILABLE True"))

    def test_processes_share_the_instances_memory(self):
        holder = self.start("start(); cu.MemAlloc(WORD, 3 << 30); pause()")
        text = "start(); attempt(cu.MemAlloc, WORD, 3 << 30)"
        self.prints(text, "OUT_OF_MEMORY")
        holder.communicate()
        self.prints(text, "ok")

    def test_a_crash_reaches_only_its_own_process(self):
        neighbour = self.start("start(); a = upload(b'7'); pause(); print(download(a, 1)[0])")
        victim = self.start("""
            start()
            flag = cu.MemHostAlloc(WORD, 4, 2)
            launch(kernel(PTX, b"spin"), flag)
            print("paused", flush=True)
            attempt(cu.CtxSynchronize)
            attempt(cu.MemAlloc, WORD, 1)
        """)
        os.kill(workers(victim)[0], signal.SIGKILL)
        out, said = victim.communicate()
        self.assertEqual(out.split(), ["DEVICE_UNAVAILABLE"] * 2)
        self.assertEqual(said.count("its worker died"), 1)
        self.assertEqual(self.resume(neighbour), "55")

    def test_ends_with_its_channel_even_in_an_endless_kernel(self):
        local = self.start("""
            if not os.fork():
                start()
                launch(kernel(PTX, b"spin"), cu.MemHostAlloc(WORD, 4, 2))
                if not os.fork():
                    print("paused", flush=True)
                    os.kill(os.getppid(), 9)
                    sys.stdin.read()
                    os._exit(0)
                cu.CtxSynchronize()
            sys.stdin.read()
        """)
        wait_for(lambda: not workers(local), "the worker to end")
        self.assertIsNone(local.poll())

    def test_threads_destroy_what_others_are_using(self):
        text = f"""
            import random, threading, time
            start()
            last = dict.fromkeys("context stream event module code data graph exec".split(), 0)
            def make(kind, function, *args):
                last[kind] = function(WORD, *args)
            def capture(stream):
                cu.StreamBeginCapture(stream, 2)
                try:
                    launch(last["code"], stream=stream)
                finally:
                    last["graph"] = cu.StreamEndCapture(stream, WORD)
            def new_context():
                make("context", cu.CtxCreate, 0, 0)
                cu.CtxPopCurrent(WORD)
            def replace_context(lock=threading.Lock()):
                with lock:
                    old = last["context"]
                    new_context()
                cu.CtxDestroy(old)
            nap = CFUNCTYPE(None, WORD)(lambda data: time.sleep(0.0005))
            moves = [
                lambda: random.random() < 0.1 and replace_context(),
                lambda: make("stream", cu.StreamCreate, 1),
                lambda: make("event", cu.EventCreate, 0),
                lambda: make("module", cu.ModuleLoadData, PTX),
                lambda: make("code", cu.ModuleGetFunction, last["module"], b"count"),
                lambda: make("data", cu.MemAlloc, 1 << 20),
                lambda: make("exec", cu.GraphInstantiateWithFlags, last["graph"], 0),
                lambda: capture(last["stream"]),
                lambda: launch(last["code"], grid=20, stream=last["stream"]),
                lambda: cu.GraphLaunch(last["exec"], last["stream"]),
                lambda: cu.LaunchHostFunc(last["stream"], nap, 0),
                lambda: cu.EventRecord(last["event"], last["stream"]),
                lambda: download(last["data"], 1 << 20),
                lambda: cu.EventSynchronize(last["event"]),
                lambda: cu.StreamSynchronize(last["stream"]),
                lambda: random.choice([
                    lambda: cu.StreamDestroy(last["stream"]),
                    lambda: cu.EventDestroy(last["event"]),
                    lambda: cu.ModuleUnload(last["module"]),
                    lambda: cu.MemFree(last["data"]),
                    lambda: cu.GraphDestroy(last["graph"]),
                    lambda: cu.GraphExecDestroy(last["exec"]),
                ])(),
            ]
            worked, end = set(), time.monotonic() + {60 if LONG else 5}
            def play():
                while time.monotonic() < end:
                    try:
                        cu.CtxSetCurrent(last["context"])
                        (move := random.choice(moves))()
                        worked.add(move)
                    except CudaError:
                        pass
            new_context()
            threads = [threading.Thread(target=play) for _ in range(8)]
            for method in ("start", "join"):
                [getattr(thread, method)() for thread in threads]
            new_context()
            cu.CtxSetCurrent(last["context"])
            print(len(worked) == len(moves), download(upload(b"alive"), 5).decode())
        """
        said = self.prints(
            text, "True alive", simgpu.sanitized_guest(), local=simgpu.sanitized()
        ).splitlines()
        self.assertEqual([line for line in said if "kernel count, PTX line" not in line], [])

    def test_activity(self):
        text = """
            start()
            add, stream = kernel(PTX, b"add"), cu.StreamCreate(WORD, 0)
            cu.MemFree(cu.MemAlloc(WORD, 5_000_000))
            data = upload(bytes(2_000_000))
            for _ in range(10):
                launch(add, data, 1)
            cu.StreamBeginCapture(stream, 0)
            launch(add, data, 1, stream=stream)
            cu.MemcpyDtoDAsync(data + 100, data, 100, stream)
            graph = cu.GraphInstantiateWithFlags(WORD, cu.StreamEndCapture(stream, WORD), 0)
            for _ in range(3):
                cu.GraphLaunch(graph, stream)
            download(data, 7)
        """
        done = self.routes.forwarded(*script(text), local=["--activity"])
        expected = {"launches": 13, "copied_bytes": 2_000_307, "peak_memory_bytes": 5_000_000}
        self.assertEqual(json.loads(done.stdout), expected)
