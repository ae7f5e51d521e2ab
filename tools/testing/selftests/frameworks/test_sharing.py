# SPDX-License-Identifier: GPL-2.0
"""torch.multiprocessing, whose processes each have a confined worker."""

import tenant
from programs import PROGRAMS


class Sharing(tenant.Case):
    def shares_with(self, *env):
        done = self.route("env", *env, *tenant.python(), PROGRAMS / "torch_sharing.py")
        self.assertNotIn("(mig-mdev)", done.stderr)
        return done.stdout

    def test_tensors_and_an_event(self):
        self.assertEqual(self.shares_with(), "correct: plain\n")

    def test_expandable_segments(self):
        setting = "PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True"
        self.assertEqual(self.shares_with(setting), "correct: expandable\n")
