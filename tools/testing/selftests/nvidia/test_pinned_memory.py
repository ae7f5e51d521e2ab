# SPDX-License-Identifier: GPL-2.0
"""A slice's extents, with a confined worker on NVIDIA's libcuda."""

import re

import standin
from common import BUILD, LONG
from programs import PROGRAMS, PYTHON


def forwarded(size, *argv):
    return standin.run(*standin.RUN, "--forward", "--pinned-memory", size, "--", *argv)


class Extents(standin.Case):
    def passes(self, size, program):
        """Tests that need a kernel's result count as skipped, after making their calls."""
        said = forwarded(size, *PYTHON, PROGRAMS / program).stderr
        ran, skipped = re.search(r"Ran (\d+) .*\n\nOK \(skipped=(\d+)\)\n\Z", said).groups()
        self.assertLess(int(skipped), int(ran))
        self.assertNotIn("mig-worker: ", said)

    def test_allocation_copies_and_contexts(self):
        self.passes("64M", "extents.py")

    def test_every_byte_of_a_large_buffer_crosses(self):
        for way in ("upload", "download"):
            mib = 2048 if LONG else 64
            done = forwarded(mib, BUILD / "testing/copies", "pinned", way, "async", mib, 1)
            self.assertEqual(done.stderr, "")

    def test_the_other_programs(self):
        if not LONG:
            self.skipTest("this needs MIG_TEST_LONG")
        for program in ("conformance.py", "independence.py"):
            self.passes("1G", program)
