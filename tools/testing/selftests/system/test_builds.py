# SPDX-License-Identifier: GPL-2.0
"""One source builds without a warning for each kernel, and for arm64 with 64 KiB pages."""

import re
import shutil
import unittest

from common import BUILD, TOP, run

MODULES = ("drivers/vfio/mig/mig_mdev.ko", "drivers/misc/mig_guest/mig_guest.ko")


class Builds(unittest.TestCase):
    def build(self, kernel, *options, machine=62):
        source = BUILD / "vm" / kernel / "src"
        shutil.rmtree(source, ignore_errors=True)
        run(TOP / "tools/testing/vm/fetch", kernel)
        done = run(TOP / "tools/testing/vm/modules", kernel, "W=1", *options)
        for module in MODULES:
            self.assertEqual((source / module).read_bytes()[18], machine)
        return (done.stdout + done.stderr).splitlines()

    def test_x86(self):
        for kernel in ("6.1", "6.12", "latest"):
            self.assertEqual(self.build(kernel), [], kernel)

    def test_arm64(self):
        # That kernel is only prepared, so modpost knows none of its symbols.
        lines = self.build("arm64", "ARCH=arm64", "CROSS_COMPILE=aarch64-linux-gnu-",
                           "KBUILD_MODPOST_WARN=1", machine=183)  # fmt: skip
        self.assertEqual([line for line in lines if re.search(r"\.[ch]:\d+", line)], [])
