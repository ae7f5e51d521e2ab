# SPDX-License-Identifier: GPL-2.0
"""Other programs that tenants run, unmodified, on the simulator and on NVIDIA's libraries.

On the simulator each compares its results with the CPU's. The stand-in executes no kernel, so there
a program shows that its own machine code loads and launches, and that no call is refused.
"""

import json
import os
import re
import tempfile
from pathlib import Path

import tenant
from common import TOP, run
from tenant import NVRTC_GIVES_PTX, STAND_INS, fetched, python

# Some would report home, or listen on every address.
OFFLINE = "unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "-"
COMPLAINT = r"(?:\(mig-mdev\): (?!\[\d+\] )|simulated libcuda|an earlier \w+ failed).*"


class Programs:
    """What is the same on both. A subclass has compiler_settings(), prefix() and VERDICT."""

    def setUp(self):
        super().setUp()
        self.home = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def check(self, name, results, *start, argv=(), **where):
        """start has settings and then a Python. Returns what the program printed."""
        caches = f"HOME={self.home}", f"TORCHINDUCTOR_CACHE_DIR={self.home}"
        program = *start, tenant.PROGRAMS / f"with_{name}.py", *argv
        done = run(*OFFLINE, *self.prefix(**where), "env", *caches, *program)
        self.assertEqual(len(re.findall(f"^{self.VERDICT}: ", done.stdout, re.M)), results)
        self.assertEqual(re.findall(COMPLAINT, done.stderr), [])
        self.launched(done)
        return done

    def with_triton(self):
        """This Triton looks for cuda.h, which its package lacks."""
        return *self.compiler_settings(), f"CPATH={fetched('nvcc-12')}/targets/x86_64-linux/include"

    def test_taichi(self):
        self.check("taichi", 3, *python("programs"))

    def test_triton(self):
        self.check("triton", 4, *self.with_triton(), *python())

    def test_ffmpeg(self):
        top = fetched("ffmpeg") / "usr"
        folders = ":".join(f"{top}/lib/x86_64-linux-gnu/{name}" for name in ("", "pulseaudio"))
        settings = f"PATH={top}/bin:{os.defpath}", f"LD_LIBRARY_PATH={folders}"
        self.check("ffmpeg", 3, *settings, *python())


class Simulator(Programs, tenant.Case):
    VERDICT = "correct"

    def prefix(self):
        return self.route.prefix("--activity")

    def launched(self, done):
        self.assertGreater(json.loads(done.stdout.splitlines()[-1])["launches"], 0)

    def compiler_settings(self):
        return *NVRTC_GIVES_PTX, *tenant.ptxas_gives_ptx(fetched("nvcc-12") / "bin/ptxas")

    def test_pycuda(self):
        settings = f"PATH={STAND_INS}:{os.defpath}", f"REAL_NVCC={fetched('nvcc-12')}/bin/nvcc"
        self.check("pycuda", 5, *settings, *python("pycuda"))

    def test_numba(self):
        """This Python has no nvJitLink to make machine code, so numba gives the driver its PTX."""
        settings = f"CUDA_HOME={fetched('nvcc-12')}", f"PYTHONUSERBASE={fetched('programs')}"
        self.check("numba", 4, *settings, *python("pycuda"))

    def test_onnxruntime(self):
        older = f"PYTHONPATH={fetched('onnxruntime-ptx')}"
        self.check("onnxruntime", 1, older, *python("programs"))

    def test_torch_compile_with_graphs(self):
        done = self.check("compile", 2, *self.with_triton(), "MIG_TRACE=2", *python())
        self.assertGreaterEqual(done.stderr.count("] message cuGraphLaunch"), 9)

    def test_jax(self):
        for folder in "bin", "dev":
            (self.home / folder).mkdir()
        (self.home / "bin/ptxas").symlink_to(STAND_INS / "ptxas")
        (self.home / "nvvm").symlink_to(fetched("nvcc-12") / "nvvm")
        flags = f"cuda_data_dir={self.home}", "autotune_level=0", "enable_pdl=false"
        flags += "enable_libnvptxcompiler=false", "enable_libnvjitlink=false"
        settings = *self.compiler_settings(), f"XLA_FLAGS=--xla_gpu_{' --xla_gpu_'.join(flags)}"
        as_in_a_guest = STAND_INS / "with-nvidiactl", self.home / "dev"
        self.check("jax", 4, *settings, *as_in_a_guest, *python("programs"))

    def test_vllm_compiled_and_with_graphs(self):
        start = *self.with_triton(), *python("vllm")
        self.check("vllm", 1, *start, argv=['{"attention_backend": "TRITON_ATTN"}'])

    def test_warp_is_told_why_it_cannot_run(self):
        program = *python("programs"), "-c", "import warp; warp.zeros(1, device='cuda')"
        done = run(*OFFLINE, *self.prefix(), "env", f"HOME={self.home}", *program, status=1)
        self.assertRegex(done.stderr, r"warp\.so has NVIDIA's CUDA Runtime linked in statically")


class StandIn(Programs, tenant.Case):
    VERDICT = "launched"

    def prefix(self, libraries=None):
        host = f"MIG_LIBRARY_PATH={libraries or fetched('torch') / 'lib'}"
        standin = TOP / "tools/testing/nvidia/run", "--driver", "595", "--forward", "--"
        return "env", host, *standin, "env", "-u", "LD_LIBRARY_PATH", "MIG_TRACE=2", tenant.MIG_RUN

    def launched(self, done):
        self.assertRegex(done.stderr, r"\] message launch")

    def compiler_settings(self):
        return (f"TRITON_PTXAS_PATH={fetched('nvcc-12')}/bin/ptxas",)

    def test_pycuda(self):
        self.check("pycuda", 5, f"PATH={fetched('nvcc-12')}/bin:{os.defpath}", *python("pycuda"))

    def test_numba(self):
        self.check("numba", 4, f"CUDA_HOME={fetched('nvcc-12')}", *python("programs"))

    def test_onnxruntime(self):
        top = fetched("nvidia-libraries")
        libraries = f"{top}/cudnn/lib:{top}/cu13/lib"
        self.check("onnxruntime", 1, *python("programs"), libraries=libraries)

    def test_jax(self):
        self.check("jax", 4, f"CUDA_ROOT={fetched('nvcc-12')}", *python("programs"))

    def test_vllm_with_its_own_kernels(self):
        self.check("vllm", 1, *self.with_triton(), *python("vllm"))
