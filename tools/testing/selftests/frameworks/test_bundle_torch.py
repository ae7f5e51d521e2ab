# SPDX-License-Identifier: GPL-2.0
"""The hardware bundle's stage for PyTorch, on a small model, and its stage for other programs."""

import json
import shutil
import sys
import tempfile
from pathlib import Path

import tenant
from common import BUILD, LIBDIR, TOP, run
from programs import make

sys.path.append(str(TOP / "tools/testing/hardware"))
from machine_torch import judge

DECODING = [("decoding, eager", "forwarded", "passed"), ("decoding, graph", "forwarded", "passed")]
EDITS = (
    ("frameworks/decode.py", '16, "width": 2048, "tokens": 64', '2, "width": 64, "tokens": 8'),
    ("hardware/machine_torch.py", "PAIRS = 90, 2", "PAIRS = 200, 1"),
    # To report that, torch looks up functions that the simulator itself lacks.
    ("frameworks/eager.py", "def test_running_out_of_memory", "def running_out_of_memory"),
)


class Stage(tenant.Case):
    def setUp(self):
        super().setUp()
        self.home = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.home.chmod(0o755)

    def check(self, prefix, python):
        """Returns the report's facts about torch, and the stage's tests. The others are emptied."""
        make("hardware-bundle")
        bundle = shutil.copytree(BUILD / "hardware-check", self.home / "bundle")
        testing = bundle / "tools/testing"
        for name in ("conformance.py", "effects.py", "independence.py", "tables/cuda.table"):
            (testing / "programs" / name).write_text("")
        for name, old, new in EDITS:
            self.assertIn(old, text := (testing / name).read_text())
            (testing / name).write_text(text.replace(old, new))
        argv = bundle / "run", "--out", self.home, "--python", python, "--only", "pytorch"
        # It fails for want of NVML.
        run(*prefix, *argv, status=1)
        report = json.loads((self.home / "report.json").read_text())
        tests = [test for test in report["tests"] if test["stage"] == "pytorch"]
        rows = [(test["name"], test["route"], test["result"]) for test in tests]
        self.assertEqual(rows[1:3], DECODING, tests)
        self.assertRegex(tests[2]["output"], r"tokens/s, \d\.\d+x direct .* aim 0.99x")
        return report["torch"], tests

    def test_on_the_simulator(self):
        # NVIDIA's Runtime and cuBLAS cannot use the simulator, so a direct run gets others.
        others = f"{LIBDIR}/guest/libcudart.so.12 {LIBDIR}/sim/libcublas.so.12"
        python = self.home / "python"
        python.write_text(
            f'#!/bin/sh\n[ "$MIG_LOCAL_SOCKET" ] || export LD_PRELOAD="{others}"\n'
            f'exec {tenant.python()[0]} "$@"\n'
        )
        python.chmod(0o755)
        settings = [f"{name}={value}" for name, value in self.route.instance.env.items()]
        _, tests = self.check(["env", *settings, f"LD_LIBRARY_PATH={LIBDIR}/sim"], python)
        others = [test["name"] for test in tests if test["result"] != "passed"]
        self.assertEqual((len(tests), others), (11, ["machine_code.py"] * 2), tests)

    def test_the_worker_gets_the_wheels_cublas(self):
        standin = TOP / "tools/testing/nvidia/run", "--driver", "595", "--"
        facts, _ = self.check(standin, tenant.python("torch-pypi")[0])
        self.assertIn("site-packages/nvidia/", facts["cublas"])

    def test_the_programs_that_a_machine_has(self):
        make("hardware-bundle")
        bundle = shutil.copytree(BUILD / "hardware-check", self.home / "bundle")
        programs = bundle / "tools/testing/frameworks"
        for name in "compile ffmpeg jax numba triton vllm".split():
            (programs / f"with_{name}.py").unlink()
        (programs / "with_wrong.py").write_text("assert 1 == 2")
        standin = TOP / "tools/testing/nvidia/run", "--driver", "595", "--"
        options = "--out", self.home, "--python", tenant.python("programs")[0], "--only", "programs"
        older = f"PYTHONPATH={tenant.fetched('onnxruntime-ptx')}"
        run("env", older, *standin, bundle / "run", *options, status=1)
        tests = json.loads((self.home / "report.json").read_text())["tests"]
        rows = [(test["name"], test["route"], test["result"]) for test in tests]
        expected = [
            ("with_onnxruntime.py", "forwarded", "passed"),
            ("with_pycuda.py", "forwarded", "skipped"),
            ("with_taichi.py", "forwarded", "passed"),
            ("with_wrong.py", "forwarded", "failed"),
            ("with_wrong.py", "direct", "failed"),
        ]
        self.assertEqual(rows[-5:], expected, tests)
        self.assertIn("No module named 'pycuda'", tests[-4]["output"])

    def test_other_tokens_are_a_failure_and_slowness_is_none(self):
        def runs(tokens, speed):
            return [{"eager": {"tokens": tokens, "speed": speed}}]

        self.assertEqual(judge("eager", runs([1, 2], 10), runs([1, 3], 10)).result, "failed")
        slow = judge("eager", runs([1, 2], 10), runs([1, 2], 9))
        self.assertEqual(slow.result, "passed")
        self.assertIn("0.900x direct (10.0), aim 0.95x or more: NOT MET", slow.stdout)
