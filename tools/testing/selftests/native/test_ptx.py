# SPDX-License-Identifier: GPL-2.0
"""The simulator's PTX interpreter: right answers, and a named error where it has none."""

import textwrap
import unittest

import programs
import simgpu
from common import BUILD, run

HEAD = ".version 7.0\n.target sm_52\n.address_size 64\n"
RUNNER = """
import sys
from driver import *
start()
try:
    launch(kernel(sys.stdin.buffer.read(), b"k"), upload(bytes(64)), block=64)
    cu.CtxSynchronize()
except CudaError as error:
    print(error)
"""

# loads() prints what kernel k of an image writes, or why it cannot.
IMAGES = """
import ctypes, struct
from driver import *
start()
LZ4, ZSTD, SUFFIX_A, SUFFIX_F = 0x2000, 0x8000, 0x100000, 0x200000
def text(body, target="sm_52", name="k"):
    return f'''.version 8.8 .target {target} .address_size 64
        .visible .entry {name}(.param .u64 data) {{ .reg .u64 %a; ld.param.u64 %a, [data];
        {body} }}'''.encode()
def writes(value, target="sm_52"):
    return text(f"st.u8 [%a], {value};", target)
def entry(ptx, arch=52, flags=0, lost=0):
    ptx += bytes(1)
    packed, size = ctypes.create_string_buffer(ptx, 1000), len(ptx)
    if flags & LZ4:
        size = ctypes.CDLL("liblz4.so.1").LZ4_compress_default(ptx, packed, size, 1000)
    if flags & ZSTD:
        size = ctypes.CDLL("libzstd.so.1").ZSTD_compress(packed, 1000, ptx, size, 3)
    head = 1, 257, 64, 1000, size - lost, 0, 8, 8, arch, 0, 0, 17 | flags, 0, len(ptx)
    return struct.pack("HHIQIIHHIIIQQQ", *head) + packed.raw
def fatbin(*entries):
    body = b"".join(entries)
    return ctypes.create_string_buffer(struct.pack("IHHQ", 0xBA55ED50, 1, 16, len(body)) + body)
def loads(image, name=b"k"):
    try:
        data = upload(bytes(1))
        launch(kernel(image, name), data)
        print(download(data, 1)[0])
    except CudaError as error:
        print(error)
"""


def kernel(body):
    return f"""{HEAD}.visible .entry k(.param .u64 data) {{
        .reg .u32 %r; .reg .u64 %a; .reg .pred %p; .shared .align 4 .b8 tile[16];
        ld.param.u64 %a, [data]; mov.u32 %r, %tid.x; setp.lt.u32 %p, %r, 32;
        {body}
        ret; }}"""


class Interpreter(unittest.TestCase):
    def setUp(self):
        self.routes = simgpu.Routes()
        self.addCleanup(self.routes.close)

    def outcome(self, ptx, *env):
        argv = "env", *env, *programs.PYTHON, "-c", RUNNER
        done = self.routes.direct(*argv, input=ptx, cwd=programs.PROGRAMS)
        return f"{done.stdout.strip()} {done.stderr.strip()}".strip()

    def test_what_nvrtc_emits(self):
        programs.compiled(self.routes.direct)

    def test_quick_forms_agree_with_the_general(self):
        run(BUILD / "testing/quick-test")

    def test_the_unknown_is_refused_by_name(self):
        self.assertEqual(self.outcome(kernel("st.u32 [%a+60], %r;")), "")
        for line, name in {
            "mma.sync.aligned.m8n8k4.row.col.f16.f16.f16.f16 %a, %a, %a, %a;": "mma.sync",
            "tex.cube.v4.u32.s32 {%r, %r, %r, %r}, [%a, {%r}];": "tex.cube",
            "add.rn.u32 %r, %r, 1;": "add.rn.u32",
            "ld.global.novel.u32 %r, [%a];": "ld.global.novel",
            "mov.u32 %r, %clusterid.x;": "%clusterid",
            "bra nowhere;": "nowhere",
        }.items():
            self.assertRegex(self.outcome(kernel(line)), f"^INVALID_PTX .*{name}")

    def test_code_for_a_later_gpu(self):
        self.assertRegex(self.outcome(kernel("").replace("sm_52", "sm_90")), "^[A-Z_]+ .*sm_90")

    def test_faults(self):
        for line, error in {
            "st.u32 [%a+64], %r;": "ILLEGAL_ADDRESS",
            "st.u32 [%a+2], %r;": "MISALIGNED_ADDRESS",
            "ld.shared.u32 %r, [tile+16];": "ILLEGAL_ADDRESS",
            "@%p ld.u32 %r, [%a+62];": "MISALIGNED_ADDRESS",
            "mad.wide.u32 %a, %r, 4, %a; ld.u32 %r, [%a];": "ILLEGAL_ADDRESS",
            "st.param.u32 [data], %r;": "ILLEGAL_ADDRESS",
            "cp.async.ca.shared.global [tile], [%a+64], 4;": "ILLEGAL_ADDRESS",
            "cp.async.ca.shared.global [tile], [%a], 4, 5;": "ILLEGAL_INSTRUCTION",
            "ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%r}, [tile+16];": "ILLEGAL_ADDRESS",
            "mbarrier.init.shared.b64 [tile], 0;": "ILLEGAL_INSTRUCTION",
            "shfl.sync.idx.b32 %r, %r, 0, 31, 1;": "ILLEGAL_INSTRUCTION",
            "trap;": "LAUNCH_FAILED|ILLEGAL_INSTRUCTION",
            "@%p bar.sync 1; bar.sync 2;": "LAUNCH_TIMEOUT",
        }.items():
            self.assertRegex(self.outcome(kernel(line)), f"^({error}) .*kernel k, PTX line 7")

    def test_watchdog(self):
        endless = kernel("again: bra again;")
        self.assertEqual(self.outcome(endless, "MIG_SIM_KERNEL_TIMEOUT_MS=10"), "LAUNCH_TIMEOUT")


class Blackwell(unittest.TestCase):
    def setUp(self):
        self.routes = simgpu.Routes()
        self.addCleanup(self.routes.close)
        instance = self.routes.gpu.add(capability="12.0")
        self.routes.env += [f"CUDA_VISIBLE_DEVICES={instance.uuid}"]

    def prints(self, script, expected, route=None):
        argv = *programs.PYTHON, "-c", IMAGES + textwrap.dedent(script)
        done = (route or self.routes.direct)(*argv, cwd=programs.PROGRAMS)
        self.assertEqual(done.stdout.split(), expected.split(), done.stderr)
        return done.stderr

    def test_instructions(self):
        programs.passes(self.routes.direct(*programs.PYTHON, programs.PROGRAMS / "instructions.py"))

    def test_packed_fatbins(self):
        script = """
            for flags in LZ4, ZSTD:
                loads(fatbin(entry(writes(7), flags=flags)))
                loads(fatbin(entry(writes(7), flags=flags, lost=3)))
        """
        for route in self.routes.direct, self.routes.forwarded:
            self.prints(script, "7 INVALID_IMAGE " * 2, route)

    def test_the_best_ptx_that_fits_is_chosen(self):
        script = """
            targets = "80", "90a", "100f", "100", "121", "120", "120a", "120f"
            flags = {"a": SUFFIX_A, "f": SUFFIX_F}
            entries = [
                entry(writes(n, f"sm_{name}"), int(name.strip("af")), flags.get(name[-1], 0))
                for n, name in enumerate(targets)
            ]
            for chosen in entries[1:3], entries[:3], entries[:5], entries, entries[5::2]:
                loads(fatbin(*chosen))
            loads(writes(1, "sm_90a"))
        """
        self.prints(script, "NO_BINARY_FOR_GPU 0 3 6 7 INVALID_PTX")

    def test_one_kernel_is_refused_and_the_others_run(self):
        script = """
            both = writes(7) + text("wgmma.fence.sync.aligned;", name="other")
            loads(both, b"other")
            loads(both)
            loads(writes(7) + text("nonsense;", name="other"))
        """
        said = self.prints(script, "INVALID_PTX 7 INVALID_PTX")
        self.assertRegex(said, "'wgmma.fence.sync.aligned', in kernel other")

    def test_what_nvcc_has_linked(self):
        script = """
            head = b".version 8.8 .target sm_52 .address_size 64 "
            user = text(".reg .u32 %r; ld.global.u32 %r, [shared]; st.u8 [%a], %r;")
            user = user.replace(b".visible", b".extern .global .u32 shared; .visible")
            owner = head + b".visible .global .u32 shared = 9;"
            linked, *parts = fatbin(), fatbin(entry(user)), fatbin(entry(owner, flags=ZSTD))
            for count in 2, 1:
                listed = words(*map(address, parts[:count]), 0)
                loads(words(0x2466243B1, address(linked), address(listed)))
        """
        for route in self.routes.direct, self.routes.forwarded:
            self.prints(script, "9 INVALID_PTX", route)
