# SPDX-License-Identifier: GPL-2.0
"""Several slices in one process."""

import tempfile
import textwrap
import unittest
from pathlib import Path

import simgpu
import test_released
import twoslices
from common import LIBDIR, LONG, run
from programs import LOCAL, PROGRAMS, PYTHON, passes, with_extents
from scripts import script

CONFORMANCE = *PYTHON, PROGRAMS / "slices_conformance.py"
HELPERS = """
import glob, signal, socket, threading, time
def folder(index):
    return os.path.dirname(os.environ["MIG_LOCAL_SOCKET"].split(":")[index])
def channels(count=2):
    def on(index):
        with socket.socket(socket.AF_UNIX) as listing:
            listing.connect(folder(index) + "/processes")
            return listing.recv(4096).count(b"\\n")
    return "".join(str(on(index)) for index in range(count))
def settled(expected):
    deadline = time.monotonic() + 20
    while channels() != expected and time.monotonic() < deadline:
        time.sleep(0.005)
    print(channels())
def use(device):
    cu.CtxSetCurrent(context := cu.DevicePrimaryCtxRetain(WORD, device))
    return context
def kill_second_worker():
    family = open(f"/proc/{os.getppid()}/task/{os.getppid()}/children").read().split()
    (worker,) = set(map(int, family)) - {os.getpid()}
    os.kill(worker, signal.SIGKILL)
"""


class Case(twoslices.Case):
    def prints(self, text, expected, route=None):
        done = run(*(route or self.two), *script(HELPERS + textwrap.dedent(text)), timeout=120)
        self.assertEqual(done.stdout.split(), expected.split(), done.stderr)
        return done.stderr

    def another(self, *options, **profile):
        return [
            LOCAL,
            "--another",
            "--instance",
            self.routes.gpu.add(**profile).uuid,
            *options,
            "--",
        ]


class Conformance(Case):
    def test_two_of_one_profile_with_the_same_addresses_to_choose_from(self):
        passes(run("setarch", "-R", *self.one, *self.another(), *CONFORMANCE))

    def test_three_of_different_profiles_with_extents(self):
        third = self.another("--pinned-memory", "8M", mib=19968, sms=42)
        passes(run(*with_extents(self.two, "8M"), *third, *CONFORMANCE))

    def test_with_either_worker_moved_at_random_moments(self):
        """Not both, since each mig-local would let the program go on during the other's move."""
        for turn in 1, -1:
            folder = self.enterContext(tempfile.TemporaryDirectory())
            moving = "--movable", "--move-every", "20", "--park-ms", "20", "--record", folder
            first, second = (moving, ["--movable"])[::turn]
            passes(run(*self.one[:-1], *first, "--", *self.another(*second), *CONFORMANCE))
            moves = Path(folder, "moves").read_text()
            self.assertIn("moved ", moves)
            self.assertNotIn("restore-failed", moves)

    def test_the_runtime_and_the_libraries(self):
        env = "env", f"CUDART={LIBDIR}/guest/libcudart.so.12"
        passes(run(*self.two, *self.another(), *env, *PYTHON, PROGRAMS / "slices_libraries.py"))

    @unittest.skipUnless(LONG, "this needs MIG_TEST_LONG")
    def test_the_second_is_as_good_a_device_as_the_only_one(self):
        """The other programs know only device 0, so this one changes what their 0 means."""
        text = """
            import unittest
            create = cu.CtxCreate
            cu.CtxCreate = lambda result, flags, device: create(result, flags, device or 1)
            unittest.main(None, argv=["", *sys.argv[1:]])
        """
        names = "conformance.Memory", "conformance.Streams", "texture_conformance"
        passes(run(*self.one, *self.another(), *script(text), *names))

    @unittest.skipUnless(LONG, "this needs MIG_TEST_LONG")
    def test_with_sanitizers(self):
        # mig-local could not load the sanitized simulator to learn a slice's facts.
        worker = simgpu.sanitized()[:2]
        route = *self.routes.local(*worker), *self.another(*worker)
        passes(run(*route, "env", *simgpu.sanitized_guest(), *CONFORMANCE))


class Channels(Case):
    def test_none_is_taken_to_count_and_find_the_devices(self):
        text = """
            text = create_string_buffer(32)
            print(cu.DriverGetVersion(c_int))
            cu.Init(0)
            for n in range(cu.DeviceGetCount(c_int)):
                cu.DeviceGetUuid(text, cu.DeviceGet(c_int, n)), cu.DeviceGetPCIBusId(text, 32, n)
                print(cu.DeviceGetAttribute(c_int, 75, n))
                print(*cu.DevicePrimaryCtxGetState(n, c_int, c_int))
                cu.DevicePrimaryCtxReset(n)
            attempt(cu.MemAlloc, WORD, 4), attempt(cu.StreamSynchronize, 2)
            attempt(cu.MemcpyHtoD, 4096, b"x", 1), attempt(cu.DevicePrimaryCtxRelease, 1)
            attempt(cu.LaunchHostFunc, 0, CFUNCTYPE(None, WORD)(print), 0)
            print(channels())
            use(1), cu.MemFree(upload(b"x")), cu.MemFree(0)
            print(channels())
        """
        self.prints(text, f"13020 8 0 0 12 0 0 {'INVALID_CONTEXT ' * 5} 00 01")

    def test_one_that_has_only_answered_questions_is_given_back(self):
        text = """
            cu.Init(0)
            print(*(cu.DeviceGetAttribute(c_int, 16, n) for n in (0, 1)), channels())
            use(1), settled("01")
            print(cu.DeviceTotalMem(WORD, 0) >> 20, cu.DeviceGetAttribute(c_int, 1, 0), channels())
            print(*cu.DeviceComputeCapability(c_int, c_int, 0)), settled("01")
            use(0), print(download(upload(b"again"), 5).decode(), channels())
        """
        self.prints(text, "14 94 11 01 4864 1024 01 8 0 01 again 11")

    def test_one_of_the_same_profile_answers_in_its_place(self):
        """Their workers cannot start, and they are not needed."""
        text = """
            cu.Init(0), {}
            for n in range(3):
                print(*(cu.DeviceGetAttribute(c_int, what, n) for what in (16, 34)))
            print(cu.DeviceTotalMem(WORD, 2) >> 20, channels(3))
        """
        route = *self.one, *(word for _ in "12" for word in self.another("--worker", "/bin/false"))
        for first in "None", "use(0)":
            self.prints(text.format(first), "14 5 14 6 14 7 4864 100", route)

    def test_a_green_context_on_a_slice_that_was_not_in_use(self):
        text = """
            cu.Init(0), use(0)
            cu.DeviceGetDevResource(1, whole := create_string_buffer(4096), 1)
            green = cu.GreenCtxCreate(WORD, cu.DevResourceGenerateDesc(WORD, whole, 1), 1, 1)
            cu.CtxSetCurrent(cu.CtxFromGreenCtx(WORD, green))
            print(cu.CtxGetDevice(c_int), download(upload(b"green"), 5).decode())
        """
        self.prints(text, "1 green")

    def test_threads_may_ask_and_start_at_once(self):
        text = """
            from concurrent.futures import ThreadPoolExecutor
            cu.Init(0)
            def work(n):
                major, _ = cu.DeviceComputeCapability(c_int, c_int, n % 2)
                return n < 12 and major or use(n % 2) and len(download(upload(bytes(n)), n))
            print(*ThreadPoolExecutor(16).map(work, range(16)))
        """
        self.prints(text, "8 12 " * 6 + "12 13 14 15")

    def test_a_full_slice_does_not_stop_the_other_and_can_be_tried_again(self):
        text = """
            import subprocess
            holder = subprocess.Popen(
                [sys.executable, "-Bc", "import driver; driver.start(); input(chr(10))"],
                env=os.environ | {"CUDA_VISIBLE_DEVICES": "1"}, stdin=-1, stdout=-1)
            holder.stdout.readline()
            cu.Init(0), attempt(use, 1), attempt(use, 0)
            holder.communicate(b"\\n"), settled("10"), attempt(use, 1)
        """
        route = *self.one, *self.another("--channels", "1")
        said = self.prints(text, "DEVICE_UNAVAILABLE ok 10 ok", route)
        self.assertIn("every channel is in use", said)

    def test_a_child_keeps_none(self):
        text = """
            cu.Init(0), use(0), use(1)
            ready, done = os.pipe()
            if os.fork():
                os.read(ready, 1), os._exit(0)
            attempt(cu.DeviceGetCount, c_int), attempt(cu.Init, 0)
            links = [os.path.realpath(path) for path in glob.glob("/proc/self/fd/*")]
            print(sum("socket:" in link for link in links), flush=True)
            os.write(done, b"x")
        """
        self.prints(text, "NOT_INITIALIZED NOT_INITIALIZED 0")

    def test_memory_is_listed_on_its_own_slice(self):
        text = """
            import json, subprocess
            cu.Init(0), use(0)
            gone = cu.MemAlloc(WORD, 8 << 20)
            cu.MemAlloc(WORD, 2 << 20), use(1), cu.MemAlloc(WORD, 4 << 20), cu.MemFree(gone)
            for line in subprocess.check_output([SMI, "--json"]).splitlines():
                print(json.loads(line)["memory_used_bytes"] >> 20)
        """
        self.prints(text.replace("SMI", repr(str(LOCAL.parents[1] / "bin/mig-smi"))), "2 4")

    def test_memory_is_shared_with_a_process_that_numbers_them_otherwise(self):
        text = """
            class Handle(Structure):
                _fields_ = [("words", WORD * 8)]
            (from_parent, to_child), handle = os.pipe(), Handle()
            if not os.fork():
                os.environ["CUDA_VISIBLE_DEVICES"] = "1,0"
                start(), os.readv(from_parent, [handle])
                cu.MemcpyHtoD(cu.IpcOpenMemHandle(WORD, handle, 1), b"ours", 4), os._exit(0)
            cu.Init(0), use(1), (data := upload(b"mine")), use(0)
            cu.IpcGetMemHandle(byref(handle), data), os.write(to_child, handle), os.wait()
            print(download(data, 4).decode())
        """
        self.prints(text, "ours")

    def test_past_sixteen_the_rest_are_left_out(self):
        text = """
            os.environ["MIG_LOCAL_SOCKET"] = ":".join([os.environ["MIG_LOCAL_SOCKET"]] * 17)
            cu.Init(0), use(15)
            print(cu.DeviceGetCount(c_int), download(upload(b"last"), 4).decode())
        """
        self.assertIn("the first 16 of these 17", self.prints(text, "16 last", self.one))


class Loss(Case):
    def test_the_other_goes_on(self):
        text = """
            cu.Init(0)
            lost = use(1)
            library = cu.LibraryLoadData(WORD, PTX, 0, 0, 0, 0, 0, 0)
            add, far = cu.LibraryGetKernel(WORD, library, b"add"), upload(bytes(4))
            first = use(0)
            near, pinned = upload(bytes(4)), cu.MemAllocHost(WORD, 4)
            cu.CtxSetCurrent(lost), kill_second_worker()
            attempt(download, far, 4), attempt(cu.Init, 0), attempt(cu.CtxSetCurrent, first)
            attempt(cu.Memcpy, near, far, 4), attempt(cu.MemcpyAsync, far, near, 4, 0)
            launch(add, near, 5), print(download(near, 4)[0])
            attempt(cu.MemFreeHost, pinned), attempt(cu.LibraryUnload, library)
        """
        lost = "DEVICE_UNAVAILABLE"
        said = self.prints(text, f"{lost} ok ok {lost} {lost} 5 ok ok")
        self.assertEqual(said.count("its worker died"), 1)

    def test_a_stream_that_waits_for_it_is_told_once_and_goes_on(self):
        for work in "cu.StreamWaitEvent(own, event, 0)", "cu.MemcpyAsync(near, far, 4, own)":
            text = f"""
                cu.Init(0), use(1)
                far, event = upload(bytes(4)), cu.EventCreate(WORD, 0)
                gate = threading.Event()
                hold = CFUNCTYPE(None, WORD)(lambda data: gate.wait(60))
                cu.LaunchHostFunc(0, hold, 0), cu.EventRecord(event, 0), use(0)
                near, own = upload(bytes(4)), cu.StreamCreate(WORD, 1)
                cu.LaunchHostFunc(own, hold, 0), {work}
                cu.MemsetD8Async(near, 3, 4, own), kill_second_worker()
                attempt(download, far, 4), gate.set()
                attempt(cu.StreamSynchronize, own), attempt(cu.StreamSynchronize, own)
                print(download(near, 4)[0])
            """
            self.prints(text, "DEVICE_UNAVAILABLE DEVICE_UNAVAILABLE ok 3")

    def test_the_runtime_can_turn_to_the_other(self):
        text = """
            os.environ["CUDART"] = "libcudart.so.12"
            import runtime
            from runtime import rt
            image = runtime.Image()
            rt.SetDevice(1), runtime.launch(image.count), rt.DeviceSynchronize()
            kill_second_worker(), attempt(rt.Malloc, WORD, 4), rt.SetDevice(0)
            runtime.launch(image.add, data := runtime.upload(bytes(4)), 6)
            print(runtime.download(data, 4)[0])
        """
        self.prints(text, "DevicesUnavailable 6")

    def test_a_worker_that_died_before_it_was_used_is_replaced(self):
        text = """
            cu.Init(0), cu.DeviceTotalMem(WORD, 1), kill_second_worker(), settled("00")
            use(1), print(download(upload(b"new"), 3).decode())
        """
        self.prints(text, "00 new")

    def test_a_kernels_fault_stays_on_its_slice(self):
        text = """
            cu.Init(0), use(0)
            near = upload(b"kept")
            use(1), launch(kernel(PTX, b"add"), near, 1), attempt(cu.CtxSynchronize)
            use(0), attempt(cu.CtxSynchronize), print(download(near, 4).decode())
        """
        self.prints(text, "ILLEGAL_ADDRESS ok kept")

    def test_kernels_are_not_given_another_slices_pinned_memory(self):
        text = """
            cu.Init(0), use(0)
            pinned = cu.MemHostAlloc(WORD, 4, 3)
            for device in (1, 0):
                use(device), attempt(cu.MemHostGetDevicePointer, WORD, pinned, 0)
        """
        self.assertIn("their own slice's", self.prints(text, "NOT_SUPPORTED ok"))


class Older(Case):
    def test_on_an_older_host_a_process_gets_the_first_and_is_told_once(self):
        text = """
            channels()
            for index in (0, 1):
                os.unlink(folder(index) + "/cuda_version")
            os.environ["CUDA_VISIBLE_DEVICES"] = "1,0"
            cu.DriverGetVersion(c_int), start(), start()
            print(cu.DeviceGetCount(c_int), cu.DeviceGetAttribute(c_int, 16, 0))
            print(CDLL("libnvidia-ml.so.1").nvmlInit())
        """
        self.assertEqual(self.prints(text, "1 94 3").count("so it gets slice 1"), 1)

    @test_released.needs_history
    def test_a_released_worker_can_be_only_the_first(self):
        old = "--worker", test_released.released_tree() / "build/lib/mig-mdev/mig-worker"
        text = """
            cu.Init(0), print(cu.DeviceGetAttribute(c_int, 16, 2)), attempt(use, 2), use(0)
            source, event = upload(b"moved"), cu.EventCreate(WORD, 0)
            cu.EventRecord(event, 0), use(1)
            middle, back = upload(bytes(5)), cu.EventCreate(WORD, 0)
            cu.StreamWaitEvent(0, event, 0), cu.MemcpyAsync(middle, source, 5, 0)
            cu.EventRecord(back, 0), use(0), cu.StreamWaitEvent(0, back, 0)
            cu.MemcpyAsync(target := upload(bytes(5)), middle, 5, 0)
            print(download(target, 5).decode())
        """
        route = *self.routes.local(*old), *self.another(), *self.another(*old, sms=28)
        said = self.prints(text, "28 DEVICE_UNAVAILABLE moved", route)
        self.assertIn("too old to be device 2", said)
