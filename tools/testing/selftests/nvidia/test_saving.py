# SPDX-License-Identifier: GPL-2.0
"""Workers that are saved and restored on NVIDIA's libcuda."""

import os
import re
import tempfile
from pathlib import Path

import standin
from common import LONG, run
from programs import PROGRAMS, PYTHON

SEED = os.environ.get("MIG_MOVE_SEED", "1")
# Each program, and after one in how many calls it is moved.
CHANCES = {"memory_conformance.py": 80, "texture_conformance.py": 40, "graph_conformance.py": 60}
if LONG:
    CHANCES = dict.fromkeys([*CHANCES, "condition_conformance.py", "context_conformance.py"], 10)
    CHANCES["conformance.py"] = 300
# Driver 550 refuses these operations on mapped memory, which is all that a movable worker has.
NOT_ON_550 = r"cu\.(Graph\w*MemsetNode\w*|Stream(Write|Wait)Value\w*|StreamBatchMemOp)"


class Saving(standin.Case):
    timeout = 1800

    def movable(self, program, *env):
        """Gives the tests that failed, each with its traceback, and what became of each move."""
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        options = "--forward", "--movable", "--park-ms", 100 if env else 3000, "--record", folder
        argv = "env", *env, *PYTHON, PROGRAMS / program
        said = run(*standin.RUN, *options, "--", *argv, status=None).stderr
        self.assertRegex(said, r"\nRan \d+ tests")
        self.assertNotIn("mig-worker: ", said)
        return said.split("=" * 70)[1:], (folder / "moves").read_text().splitlines()

    def test_what_a_move_keeps_and_what_it_refuses(self):
        self.assertEqual(self.movable("move_conformance.py")[0], [])

    def test_moves_after_random_calls(self):
        for program, odds in CHANCES.items():
            with self.subTest(program, seed=SEED):
                env = f"MIG_MOVE_ODDS={odds}", f"MIG_MOVE_SEED={SEED}"
                failures, moves = self.movable(program, *env)
                if standin.DRIVER == "550":
                    failures = [each for each in failures if not re.search(NOT_ON_550, each)]
                self.assertEqual(failures, [])
                self.assertEqual([each for each in moves if each.startswith("restore")], [])
                self.assertGreater(sum(each.startswith("moved") for each in moves), len(moves) / 2)
