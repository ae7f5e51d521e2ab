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


class Saving(standin.Case):
    timeout = 1800

    def passes(self, program, *env):
        """Gives what became of each move."""
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        options = "--forward", "--movable", "--park-ms", 100 if env else 3000, "--record", folder
        said = run(*standin.RUN, *options, "--", "env", *env, *PYTHON, PROGRAMS / program).stderr
        ran, skipped = re.search(r"Ran (\d+) .*\n\nOK(?: \(skipped=(\d+)\))?\n", said).groups(0)
        print(f"# {program}: {skipped} of {ran} tests were skipped, or checked no kernel's result")
        self.assertLess(int(skipped), int(ran))
        self.assertNotIn("mig-worker: ", said)
        return (folder / "moves").read_text().splitlines()

    def test_what_a_move_keeps_and_what_it_refuses(self):
        self.passes("move_conformance.py")

    def test_moves_after_random_calls(self):
        for program, odds in CHANCES.items():
            with self.subTest(program, seed=SEED):
                moves = self.passes(program, f"MIG_MOVE_ODDS={odds}", f"MIG_MOVE_SEED={SEED}")
                self.assertEqual([each for each in moves if each.startswith("restore")], [])
                self.assertGreater(sum(each.startswith("moved") for each in moves), len(moves) / 2)
