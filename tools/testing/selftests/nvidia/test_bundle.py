# SPDX-License-Identifier: GPL-2.0
"""The hardware bundle, away from this tree, with no network and no program but Python."""

import itertools
import json
import re
import shutil
import tempfile
import unittest
from pathlib import Path

import standin
from common import BUILD, LONG, run
from programs import WIDER_CONFORMANCE, make

STAGES = "nvml start pytorch libraries table conformance objects pinning kernels".split()
STAGES += ["independence", "moves", *["benchmarks"] * LONG, "programs"]


class Bundle(standin.Case):
    @classmethod
    def setUpClass(cls):
        make("hardware-bundle")

    def setUp(self):
        self.home = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.home.chmod(0o755)
        self.bundle = shutil.copytree(BUILD / "hardware-check", self.home / "bundle")
        bench = self.bundle / "tools/testing/bench/movable.py"
        bench.write_text(bench.read_text().replace("MIB = 1024", "MIB = 16"))
        (self.home / "python3").write_text('#!/bin/sh\nexec /usr/bin/python3 -S "$@"\n')
        (self.home / "python3").chmod(0o755)

    def check(self, prefix, status, *options):
        argv = self.bundle / "run", "--out", self.home / "out", "--python", "python3", *options
        # The benchmarks wait thousands of times, too often for the naps of the stand-in's thread.
        at_once = [] if "--no-benchmarks" in options else ["MIG_STANDIN_AT_ONCE=1"]
        run(*prefix, "env", f"PATH={self.home}", *at_once, *argv, status=status)
        report = json.loads((self.home / "out/report.json").read_text())
        self.assertTrue(report["complete"])
        return report

    def test_it_is_small_and_needs_only_glibc(self):
        files = [path for path in self.bundle.rglob("*") if path.is_file()]
        self.assertLess(sum(path.stat().st_size for path in files), 40 << 20)
        tables = run("readelf", "-dV", *(p for p in files if p.read_bytes()[:4] == b"\x7fELF"))
        needed = set(re.findall(r"NEEDED.*\[(lib.*)\]", tables.stdout))
        glibc = {"libc.so.6", "libm.so.6", "libdl.so.2", "libpthread.so.0"}
        self.assertEqual(needed - glibc - {path.name for path in files}, set())
        self.assertLessEqual(max(map(int, re.findall(r"GLIBC_2\.(\d+)", tables.stdout))), 34)

    def test_on_the_stand_in(self):
        has_nvml, options = standin.DRIVER == "550", [] if LONG else ["--no-benchmarks"]
        # This suite runs them by themselves too.
        for name in () if LONG else WIDER_CONFORMANCE[1:]:
            (self.bundle / "tools/testing/programs" / name).write_text("")
        report = self.check([*standin.RUN, "--", "unshare", "--net"], int(not has_nvml), *options)
        tests = report["tests"]
        stages = [stage for stage, _ in itertools.groupby(test["stage"] for test in tests)]
        self.assertEqual(stages, STAGES)
        self.assertEqual({test["route"] for test in tests}, {"direct", "forwarded"})
        self.assertEqual([t for t in tests[1:] if t["result"] not in ("passed", "skipped")], [])
        self.assertIn("MIG 7g.40gb: id 0" if has_nvml else "libnvidia-ml.so.1", tests[0]["output"])
        (torch,) = (test for test in tests if test["stage"] == "pytorch")
        self.assertEqual(torch["result"], "skipped")
        self.assertIn("has no torch; --python names another", torch["output"])
        self.assertIn("A100", report["device"]["name"])

    @unittest.skipUnless(LONG, "this takes a minute: see make test-long")
    @standin.only_550
    def test_with_no_right_to_make_a_sandbox(self):
        table = self.bundle / "tools/testing/programs/tables/cuda.table"
        table.write_text(table.read_text().partition("[entry-points]")[0])
        for path in *table.parents[1].glob("*conformance.py"), table.parents[1] / "independence.py":
            path.write_text("")
        drop = "setpriv", "--bounding-set=-sys_admin"
        tests = self.check([*standin.RUN, "--", *drop], 0)["tests"]
        self.assertEqual([test["result"] for test in tests[2:5]], ["skipped", "skipped", "passed"])
        benchmarks = {test["name"]: test for test in tests if test["stage"] == "benchmarks"}
        self.assertEqual(benchmarks["idle"]["route"], "with no sandbox")
        self.assertIn("an idle program", benchmarks["idle"]["output"])
        self.assertIn("a movable worker's rate", benchmarks["movable-launch"]["output"])

    def test_no_device(self):
        if Path("/proc/driver/nvidia").exists():
            self.skipTest("this machine has a GPU")
        self.assertEqual(self.check([], 3)["counts"], {"failed": 2})
