# SPDX-License-Identifier: GPL-2.0
"""Two slices in one process, each with a confined worker on NVIDIA's libcuda."""

import re

import standin
from common import LONG
from programs import PROGRAMS, PYTHON


class TwoSlices(standin.Case):
    def test_the_workers_keep_their_addresses_apart(self):
        """Without randomisation, both drivers would choose the very same ones."""
        route = "setarch", "-R", *standin.RUN, "--forward", "--slices", "2", "--"
        some = () if LONG else ("Allocators", "Events")
        said = standin.run(*route, *PYTHON, PROGRAMS / "slices_conformance.py", *some).stderr
        ran, skipped = re.search(r"Ran (\d+) .*\n\nOK \(skipped=(\d+)\)\n\Z", said).groups()
        self.assertLess(int(skipped), int(ran) / 3)
        self.assertNotIn("mig-worker: ", said)
