# SPDX-License-Identifier: GPL-2.0
"""Runs the KUnit suites that are beside the module's source."""

import re
import unittest
from pathlib import Path

from common import run
from rig import MODULES, needs_debug_kernel


@needs_debug_kernel
class KUnit(unittest.TestCase):
    def run_suite(self, module):
        run("insmod", MODULES / f"{module}.ko")
        self.addCleanup(run, "rmmod", module)
        (results,) = Path("/sys/kernel/debug/kunit").glob("*/results")
        text = results.read_text()
        self.assertNotIn("not ok", text, text)
        self.assertRegex(text, re.compile(r"^ +ok 1 .*^ok 1 ", re.M | re.S))

    def test_channel(self):
        self.run_suite("channel_test")

    def test_config(self):
        self.run_suite("config_test")

    def test_extent(self):
        self.run_suite("extent_test")

    def test_irq(self):
        self.run_suite("irq_test")

    def test_journal(self):
        self.run_suite("journal_test")

    def test_placement(self):
        self.run_suite("placement_test")

    def test_regs(self):
        self.run_suite("regs_test")

    def test_slice(self):
        self.run_suite("slice_test")

    def test_stream(self):
        self.run_suite("stream_test")
