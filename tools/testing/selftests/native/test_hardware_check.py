# SPDX-License-Identifier: GPL-2.0
"""The hardware check's first stage, with the simulator in NVIDIA's place."""

import unittest

import programs
import simgpu
from common import LONG, TOP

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
        self.assertEqual("a synchronous call" in report, LONG)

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
