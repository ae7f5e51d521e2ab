# SPDX-License-Identifier: GPL-2.0
"""Routes to NVIDIA's libraries on the stand-in, for tests that run outside the test host."""

import os
import sys
import unittest

from common import TOP, run

sys.path += [str(TOP / "tools/testing" / name) for name in ("selftests/native", "programs")]

import simgpu  # noqa: E402
import table  # noqa: E402, F401
from scripts import WAITING, script  # noqa: E402, F401

DRIVER = os.environ.get("MIG_NVIDIA_DRIVER", "550")
RUN = (TOP / "tools/testing/nvidia/run", "--driver", DRIVER)
only_550 = unittest.skipIf(DRIVER != "550", "this needs driver 550")


def direct(*argv, **options):
    return run(*RUN, "--", *argv, **options)


def forwarded(*argv, **options):
    return run(*RUN, "--forward", "--", *argv, **options)


@unittest.skipIf(simgpu.why_no_sandbox(), simgpu.why_no_sandbox())
class Case(unittest.TestCase):
    def prints(self, text, expected):
        done = forwarded(*script(text))
        self.assertEqual(done.stdout.split(), expected.split(), done.stderr)
        return done.stderr
