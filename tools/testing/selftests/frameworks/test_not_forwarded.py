# SPDX-License-Identifier: GPL-2.0
"""nvcc's default output and NVIDIA's other libraries each get one line, and the compilers none."""

import tempfile

import tenant
from common import run

# Calls a function twice. An argument "h" is room for a handle.
CALL = """if True:
    import ctypes, sys
    function = ctypes.CDLL(sys.argv[1])[sys.argv[2]]
    room = ctypes.create_string_buffer(65536)
    for _ in range(2):
        print(function(*(room if word == "h" else int(word) for word in sys.argv[3:])))"""
LIBRARIES = {
    "cuSPARSE": "libcusparse.so.12 cusparseCreate h",
    "CUPTI": "libcupti.so.?? cuptiActivityEnable 10",
}
COMPILE_AND_LINK = """if True:
    import sys
    from ctypes import *
    nvrtc, linker, program, link = CDLL(sys.argv[1]), CDLL(sys.argv[2]), c_void_p(), c_void_p()
    ptx, options = create_string_buffer(65536), (c_char_p * 1)(b"-arch=sm_80")
    print(
        nvrtc.nvrtcCreateProgram(byref(program), b"__global__ void k() {}", b"k", 0, None, None),
        nvrtc.nvrtcCompileProgram(program, 1, options),
        nvrtc.nvrtcGetPTX(program, ptx),
        linker.nvJitLinkCreate(byref(link), 1, options),
        linker.nvJitLinkAddData(link, 2, ptx, c_size_t(len(ptx.value)), b"k"),
        linker.nvJitLinkComplete(link),
    )"""
KERNEL = (
    "__global__ void k() {} int main() { k<<<1, 1>>>(); return cudaDeviceSynchronize() ? 3 : 0; }"
)


def ours(done):
    return [line for line in done.stderr.splitlines() if "(mig-mdev)" in line]


class NotForwarded(tenant.Case):
    def find(self, torch, pattern):
        folders = "lib", "lib/python*/site-packages/nvidia/*/lib"
        return next(
            path for at in folders for path in tenant.fetched(torch).glob(f"{at}/{pattern}")
        )

    def test_nvccs_default(self):
        top = self.enterContext(tempfile.TemporaryDirectory())
        for nvcc in "nvcc-12", "nvcc-13":
            run(
                tenant.fetched(nvcc) / "bin/nvcc",
                "-x",
                "cu",
                "-",
                "-o",
                f"{top}/a.out",
                input=KERNEL,
            )
            said = self.route(f"{top}/a.out", status=3).stderr
            self.assertRegex(said, r"\A.*a.out has .* linked in statically.*-cudart shared.*\n\Z")

    def test_each_library_is_named(self):
        for torch in "torch", "torch-pypi":
            for name, call in LIBRARIES.items():
                with self.subTest(torch=torch, library=name):
                    pattern, *arguments = call.split()
                    path = self.find(torch, pattern)
                    # CUPTI 13 asks again and again, until its stack overflows.
                    status = None if path.name == "libcupti.so.13" else 0
                    argv = *tenant.python(torch), "-c", CALL, path, *arguments
                    done = self.route(*argv, status=status)
                    self.assertNotIn("0", done.stdout.splitlines())
                    (line,) = ours(done)
                    self.assertRegex(line, rf": {name} \(.*\) is not forwarded")

    def test_the_compilers_work_in_silence(self):
        for torch in "torch", "torch-pypi":
            paths = self.find(torch, "libnvrtc.so.??"), self.find(torch, "libnvJitLink.so.??")
            argv = *tenant.python(torch), "-c", COMPILE_AND_LINK, *paths
            done = self.route(*argv)
            self.assertEqual((done.stdout, done.stderr), ("0 0 0 0 0 0\n", ""))
            self.assertIn("cuGetExportTable", self.route("env", "MIG_TRACE=1", *argv).stderr)
