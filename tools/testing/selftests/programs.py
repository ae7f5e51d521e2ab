# SPDX-License-Identifier: GPL-2.0
"""Runs tools/testing/programs and checks what they print, on any route to a device.

A route is a function that takes a command and run()'s options, and returns what run() does.
"""

import json
import os
import sys
import sysconfig
from pathlib import Path

from common import BUILD, TOP, run

PROGRAMS = TOP / "tools/testing/programs"
NVIDIA = Path(sysconfig.get_path("purelib")) / "nvidia"
NVRTC = NVIDIA / "cuda_nvrtc/lib/libnvrtc.so.12"
PYTHON = (sys.executable, "-B")
LOCAL = BUILD / "testing/mig-local"
# These run only where that is quick.
WIDER_CONFORMANCE = "memory_conformance.py", "texture_conformance.py", "graph_conformance.py"
WIDER_CONFORMANCE += "condition_conformance.py", "context_conformance.py", "ipc_conformance.py"


def make(*targets):
    run(
        "flock", BUILD, "env", "-u", "MAKEFLAGS", "make", "-C", TOP, f"-j{os.cpu_count()}", *targets
    )


def with_extents(prefix, size):
    """prefix starts the command line of a program under mig-local."""
    return [*prefix[:-1], "--pinned-memory", size, prefix[-1]]


def expect(condition, output):
    if not condition:
        raise AssertionError(f"unexpected output:\n{output}")


def correct(done, times=1):
    expect(done.stdout.count("correct: ") == times, done.stdout)
    expect("libcuda (mig-mdev)" not in done.stderr, done.stderr)


def matmul(route):
    correct(route(BUILD / "testing/matmul"))


def runtime_gemm(route):
    done = route(BUILD / "bin/mig-run", BUILD / "testing/runtime_gemm")
    expect(done.stdout.startswith("correct: ") and "(mig-mdev)" not in done.stderr, done)


def passes(done):
    expect(done.stderr.endswith("\nOK\n"), done.stderr)


def conformance(route):
    passes(route(*PYTHON, PROGRAMS / "conformance.py"))


def wider_conformance(route):
    for program in WIDER_CONFORMANCE:
        passes(route(*PYTHON, PROGRAMS / program))


def compiled(route):
    passes(route(*PYTHON, PROGRAMS / "compiled.py"))


def bindings(route):
    # Left to themselves they take the newest NVRTC, whose PTX is too new for a CUDA 12 driver.
    correct(route("env", f"LD_PRELOAD={NVRTC}", *PYTHON, PROGRAMS / "bindings.py"), 2)


def openmp(route):
    correct(route("env", "OMP_TARGET_OFFLOAD=MANDATORY", BUILD / "testing/openmp"))


def losses(route, device, steps):
    settings = (f"DEV={device}", "CACHELEVEL=0", "PARALLEL=0", f"NVRTC_PATH={NVRTC}")
    done = route("env", *settings, *PYTHON, PROGRAMS / "train.py", steps)
    result = json.loads(done.stdout)
    expect(result["device"] == device.split(":")[0], done)
    expect("libcuda (mig-mdev)" not in done.stderr, done)
    return result["losses"]


def tinygrad(route, steps=30):
    # Left to itself, clang takes the emulated CPU for a 32-bit Athlon.
    cpu = "CPU::x86_64,x86-64" if "MIG_VM_KERNEL" in os.environ else "CPU"
    got, expected = losses(route, "CUDA", steps), losses(run, cpu, steps)
    alike = all(abs(a - b) < 1e-3 * b for a, b in zip(got, expected, strict=True))
    expect(alike and got[-1] < got[0] / 3, f"{got}\non the CPU: {expected}")


ALL = matmul, conformance, compiled, bindings, openmp, tinygrad
