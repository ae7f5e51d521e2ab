# SPDX-License-Identifier: GPL-2.0
"""The hardware check, with the simulator in NVIDIA's place."""

import json
import sys
import tempfile
import unittest
from pathlib import Path

import programs
import simgpu
from common import BUILD, LONG, TOP, run

sys.path.append(str(TOP / "tools/testing/hardware"))
from report import Report

CHECK = (*programs.PYTHON, TOP / "tools/testing/hardware/any_gpu.py")


@unittest.skipIf(simgpu.why_no_sandbox(), simgpu.why_no_sandbox())
class FirstStage(unittest.TestCase):
    def setUp(self):
        self.routes = simgpu.Routes()
        self.addCleanup(self.routes.close)

    def test_report(self):
        report = self.routes.direct(*CHECK, *([] if LONG else ["--no-benchmarks"])).stdout
        self.assertIn("MIG 1g.5gb, compute capability 8.0\n", report)
        self.assertEqual(report.count(" direct ok, forwarded ok\n"), len(programs.ALL), report)
        for row in ("a TCP round trip", "pinned upload of 256 MiB"):
            self.assertEqual(row in report, LONG)

    def test_a_failure_is_traced_to_the_sandbox(self):
        # Through a link, the nodes are not where a confined worker looks for them.
        link = self.routes.gpu.dir / "link"
        link.symlink_to(".")
        report = self.routes.direct("env", f"MIG_SIM_DIR={link}", *CHECK, status=1).stdout
        self.assertRegex(report, "matmul: +direct ok, forwarded FAILED, .* with no sandbox ok\n")
        self.assertIn("cuInit in ", report)

    def test_no_device(self):
        self.routes.instance.destroy()
        self.assertIn("NO_DEVICE; see nvidia-smi", self.routes.direct(*CHECK, status=3).stdout)


class Bundle(unittest.TestCase):
    """The suite nvidia runs it too, but only here do its kernels execute."""

    def setUp(self):
        self.out = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def read(self):
        return json.loads((self.out / "report.json").read_text())

    @unittest.skipUnless(LONG, "this takes a minute: see make test-long")
    def test_it_goes_on_without_nvml_and_a_sandbox(self):
        programs.make("hardware-bundle")
        routes = simgpu.Routes()
        self.addCleanup(routes.close)
        # Through a link, the nodes are not where a confined worker looks for them.
        (routes.gpu.dir / "link").symlink_to(".")
        argv = BUILD / "hardware-check/run", "--out", self.out, "--only", "pytorch", "libraries"
        argv += "table", "conformance", "objects", "pinning", "kernels", "independence"
        routes.direct("env", f"MIG_SIM_DIR={routes.gpu.dir}/link", *argv, status=1)
        tests = self.read()["tests"]
        failed = [t for t in tests if t["result"] != "passed" and t["stage"] != "libraries"]
        self.assertEqual(
            [(test["stage"], test["route"]) for test in failed if test["stage"] != "pytorch"],
            [("nvml", "direct"), ("start", "forwarded"), ("start", "with the filter only logging")],
        )
        self.assertEqual(
            (tests[-1]["stage"], tests[-1]["route"]), ("independence", "with no sandbox")
        )

    def test_a_test_that_hangs_is_ended_with_all_its_processes(self):
        report = Report(self.out / "report.json", 60)
        lock = self.out / "lock"
        hang = report.run(["sh", "-c", 'flock "$0" sh -c "echo began; sleep 600" & wait', lock], 2)
        report.add("stage", "hang", "direct", hang)
        (test,) = self.read()["tests"]
        self.assertEqual((test["result"], test["output"]), ("timed out", "began\n"))
        self.assertFalse(self.read()["complete"])
        run("flock", "--timeout", 30, lock, "true")
        self.assertEqual(report.run(["true"], 60).result, "not run")
