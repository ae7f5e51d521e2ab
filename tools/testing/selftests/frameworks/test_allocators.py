# SPDX-License-Identifier: GPL-2.0
"""PyTorch on the allocators that rest on mapped memory and on pools."""

import tenant
from programs import PROGRAMS


class Allocators(tenant.Case):
    def trains_on(self, setting):
        env = "env", f"PYTORCH_CUDA_ALLOC_CONF={setting}"
        done = self.route(*env, *tenant.python(), PROGRAMS / "torch_allocators.py", 24)
        self.assertNotIn("(mig-mdev)", done.stderr)
        return done.stdout

    def test_expandable_segments(self):
        self.assertEqual(self.trains_on("expandable_segments:True"), "correct: expandable\n")

    def test_stream_ordered_allocation(self):
        self.assertEqual(self.trains_on("backend:cudaMallocAsync"), "correct: cudaMallocAsync\n")
