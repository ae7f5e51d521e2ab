# SPDX-License-Identifier: GPL-2.0
"""The test host itself, where a fault of its own would pass for the module's."""

import os
import unittest
from pathlib import Path
from subprocess import PIPE, Popen

import rig


class OneCpu(unittest.TestCase):
    def test_the_others_go_and_come_back_with_their_tasks(self):
        online = Path("/sys/devices/system/cpu/online")
        other = self.enterContext(Popen("cat", stdin=PIPE, stdout=PIPE, bufsize=0))

        def state():
            # A task is moved off a CPU that has gone only when it wakes.
            other.stdin.write(b"x")
            other.stdout.read(1)
            return online.read_text(), os.sched_getaffinity(0), os.sched_getaffinity(other.pid)

        before = state()
        with rig.one_cpu():
            self.assertEqual(state(), ("0\n", {0}, {0}))
        self.assertEqual(state(), before)
