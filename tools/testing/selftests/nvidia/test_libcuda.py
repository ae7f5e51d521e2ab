# SPDX-License-Identifier: GPL-2.0
"""The guest's library and a confined worker, on NVIDIA's libcuda."""

import re
import struct
import tempfile
from pathlib import Path

import standin
from cuda.bindings import nvrtc
from programs import PROGRAMS, PYTHON, WIDER_CONFORMANCE
from standin import DRIVER, WAITING, direct, forwarded, only_550

TOO_NEW = r"\Alibcuda .*: this program's {} is newer than the host's driver: .* CUDA {} .*\n\Z"
VERSION = {"550": "12.4", "595": "13.2"}[DRIVER]
LOAD = """
    start()
    image = open({path!r}, "rb").read()
    attempt(cu.ModuleLoadData, WORD, image)
    attempt(lambda: cu.KernelGetFunction(WORD, cu.LibraryGetKernel(
        WORD, cu.LibraryLoadData(WORD, image, 0, 0, 0, 0, 0, 0), b"k")))
    print(download(upload(b"alive"), 5).decode())
"""


def cubin(architecture):
    """NVRTC 12.9 writes format 7 for an A100, and format 8 for Blackwell."""
    program = nvrtc.nvrtcCreateProgram(b'extern "C" __global__ void k() {}', b"k.cu", 0, [], [])[1]
    assert not nvrtc.nvrtcCompileProgram(program, 1, [b"-arch=sm_%d" % architecture])[0]
    image = bytearray(nvrtc.nvrtcGetCUBINSize(program)[1])
    nvrtc.nvrtcGetCUBIN(program, image)
    return bytes(image + bytes(-len(image) % 8))


def fatbin(*cubins):
    """Takes pairs of an image and the architecture that it claims."""
    body = b"".join(
        struct.pack("HHIQ8xHHI8xQ16x", 2, 257, 64, len(image), image[8], 1, claimed, 17) + image
        for image, claimed in cubins
    )
    return struct.pack("IHHQ", 0xBA55ED50, 1, 16, len(body)) + body


class Programs(standin.Case):
    def passes(self, route, program):
        """Tests that need a kernel's result count as skipped there, after making their calls."""
        said = route(*PYTHON, PROGRAMS / program).stderr
        ran, skipped = re.search(r"Ran (\d+) .*\n\nOK \(skipped=(\d+)\)\n\Z", said).groups()
        print(f"# {program}: {skipped} of {ran} tests could not check a kernel's result")
        self.assertLess(int(skipped), int(ran))
        self.assertNotIn("mig-worker: ", said)

    def test_conformance_direct(self):
        self.passes(direct, "conformance.py")

    def test_conformance_forwarded(self):
        self.passes(forwarded, "conformance.py")

    def test_wider_conformance(self):
        for program in WIDER_CONFORMANCE:
            self.passes(direct, program)
            self.passes(forwarded, program)

    def test_independence(self):
        self.passes(forwarded, "independence.py")

    def test_a_wait_takes_no_cpu(self):
        self.prints(WAITING, "True " * 4)

    def test_the_version_is_the_same_before_and_after_cuinit(self):
        text = "print(cu.DriverGetVersion(c_int)); start(); print(cu.DriverGetVersion(c_int))"
        self.prints(text, {"550": "12040 ", "595": "13020 "}[DRIVER] * 2)

    def test_the_newer_elapsed_time(self):
        text = """
            start()
            event = cu.EventCreate(WORD, 0)
            cu.EventRecord(event, 0)
            cu.EventSynchronize(event)
            print(cu.EventElapsedTime_v2(c_float, event, event))
        """
        self.prints(text, "0.0")

    def test_a_refused_callback_leaves_the_stream_usable(self):
        """A wait moves the worker's commands to another thread, which driver 595 would block."""
        text = """
            import threading, time
            from arguments import *
            context = start()
            stream, other = cu.StreamCreate(WORD, 1), cu.StreamCreate(WORD, 1)
            cu.StreamBeginCapture(stream, 2)
            attempt(cu.StreamAddCallback, stream, StreamCallback(print), 0, 0)
            attempt(cu.StreamEndCapture, stream, WORD)
            nap = HostFunction(lambda data: time.sleep(0.5))
            cu.LaunchHostFunc(other, nap, 0)
            threading.Thread(target=cu.StreamSynchronize, args=[other]).start()
            time.sleep(0.1)
            attempt(cu.StreamBeginCapture, stream, 2)
        """
        self.prints(text, "STREAM_CAPTURE_UNSUPPORTED STREAM_CAPTURE_INVALIDATED ok")


class NewerImages(standin.Case):
    def loads(self, image, result, text=LOAD, times=2):
        path = Path(self.enterContext(tempfile.TemporaryDirectory()), "image")
        path.write_bytes(image)
        return self.prints(text.format(path=str(path)), f"{result} " * times + "alive")

    def test_ptx(self):
        ptx = b".version 99.0\n.target sm_80\n.address_size 64\n.visible .entry k() { ret; }"
        said = self.loads(ptx, "UNSUPPORTED_PTX_VERSION")
        self.assertRegex(said, TOO_NEW.format("PTX", VERSION))

    @only_550
    def test_machine_code_that_would_crash_the_driver(self):
        new = cubin(100)
        for image in (new, fatbin((new, 80)), fatbin((cubin(75), 75), (new, 80))):
            said = self.loads(image, "INVALID_IMAGE")
            self.assertRegex(said, TOO_NEW.format("machine code", VERSION))

    def test_a_format_of_the_future(self):
        image = bytearray(cubin(100))
        image[8] += 1
        link = """
    attempt(cu.LinkAddData, cu.LinkCreate(0, 0, 0, WORD), 0, image, len(image), b"", 0, 0, 0)
    print("""
        said = self.loads(image, "INVALID_IMAGE", LOAD.replace("\n    print(", link), 3)
        self.assertRegex(said, TOO_NEW.format("machine code", VERSION))

    def test_newer_code_for_another_gpu_does_no_harm(self):
        self.assertEqual(self.loads(fatbin((cubin(80), 80), (cubin(100), 100)), "ok"), "")
