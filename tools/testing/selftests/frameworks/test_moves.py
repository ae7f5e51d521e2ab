# SPDX-License-Identifier: GPL-2.0
"""Stock PyTorch, whose worker is saved and restored under it."""

import tempfile
from pathlib import Path

import tenant
from common import TOP, run
from programs import passes
from tenant import NVRTC_GIVES_PTX, PROGRAMS


class Moves(tenant.Case):
    def test_training_gives_the_same_losses(self):
        for options in [], ["--graph"]:
            argv = "env", *NVRTC_GIVES_PTX, *tenant.python(), PROGRAMS / "moved.py", *options
            self.assertIn("correct: in both runs", self.route(*argv, local=["--movable"]).stdout)

    def test_streams_pinned_memory_and_graphs_with_moves_at_random_moments(self):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        local = "--movable", "--move-every", 300, "--park-ms", 200, "--record", folder
        argv = "env", *NVRTC_GIVES_PTX, *tenant.python(), PROGRAMS / "eager.py"
        passes(self.route(*argv, local=local))
        moves = (folder / "moves").read_text()
        self.assertIn("moved ", moves)
        self.assertNotIn("restore-failed", moves)

    def test_the_wheel_on_nvidias_libcuda_cublas_and_cudnn(self):
        top = tenant.fetched("nvidia-libraries")
        host = "env", f"MIG_LIBRARY_PATH={top}/cudnn/lib:{top}/cu13/lib"
        host += TOP / "tools/testing/nvidia/run", "--driver", "595", "--forward", "--movable", "--"
        guest = "env", "-u", "LD_LIBRARY_PATH", tenant.MIG_RUN, *tenant.python("torch-pypi")
        done = run(*host, *guest, PROGRAMS / "moved.py", "--wide", "--graph")
        self.assertEqual(done.stdout, "launched: both runs\n")
