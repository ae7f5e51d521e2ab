# SPDX-License-Identifier: GPL-2.0
"""Which of a guest's warnings make the boot benchmark repeat a round."""

import sys
import unittest
from types import SimpleNamespace
from unittest import mock

from common import TOP
from console import Console

sys.path.append(str(TOP / "tools/testing/bench"))

import boot

STRAY = "WARNING: CPU: 0 PID: 1 at lib/timerqueue.c:55 timerqueue_del+0x3f/0x50"
OTHER = "WARNING: CPU: 0 PID: 1 at drivers/misc/mig_guest/main.c:9 mig_guest_probe+0x1/0x2"


class Rounds(unittest.TestCase):
    def take(self, *outputs):
        """Each start of the guest prints the next output, or is the next command."""
        left = iter(outputs)

        def scripted(directory, slices):
            output = next(left)
            return Console(output if type(output) is list else ["echo", f"{output}\n@@ up none @@"])

        boot.repeats.clear()
        return boot.repeating(boot.start_vm)(SimpleNamespace(dir=None), scripted, [])

    def test_the_emulators_fault_is_counted_and_repeated(self):
        self.assertGreater(self.take(STRAY, STRAY, ""), 0)
        self.assertEqual(boot.repeats, {"scripted with no device warned in timerqueue_del": 2})

    def test_so_is_a_guest_that_hangs(self):
        with mock.patch.object(boot, "BOOT_SECONDS", 1):
            self.take(["sleep", "600"], "")
        self.assertEqual(boot.repeats, {"scripted with no device hung after ''": 1})

    def test_but_not_for_ever(self):
        with self.assertRaises(boot.Upset):
            self.take(*[STRAY] * 9, "")

    def test_any_other_warning_ends_the_run(self):
        for output in (OTHER, f"{OTHER}\n{STRAY}"):
            with self.assertRaisesRegex(AssertionError, "mig_guest_probe"):
                self.take(output, "")

    def test_so_does_a_hypervisor_that_fails(self):
        with self.assertRaisesRegex(AssertionError, "no such slice"):
            self.take(["sh", "-c", "echo no such slice; exit 1"], "")
