# SPDX-License-Identifier: GPL-2.0
"""How make bench judges and lists its goals."""

import io
import itertools
import sys
import tempfile
import unittest
from contextlib import redirect_stdout
from pathlib import Path

from common import TOP, run

BENCH = TOP / "tools/testing/bench"
sys.path.append(str(BENCH))

import pairs  # noqa: E402


class Goals(unittest.TestCase):
    def decide(self, goal, values):
        with redirect_stdout(io.StringIO()) as said:
            [met] = pairs.decide([goal], 6, 40, ours=values.__next__, theirs=lambda: 2)
        return met, said.getvalue()

    def test_a_clear_result_takes_the_fewest_rounds(self):
        cases = {pairs.AtMost: "++-", pairs.Under: "+--", pairs.AtLeast: "-++"}
        for kind, signs in cases.items():
            for value, sign in zip((1, 2, 3), signs, strict=True):
                met, said = self.decide(kind("x", 1, "ours", "theirs"), itertools.repeat(value))
                self.assertEqual(met, sign == "+", said)
                self.assertIn("in 6 rounds, goal", said)

    def test_more_rounds_decide(self):
        values = itertools.chain([0, 9, 9], itertools.repeat(1))
        met, said = self.decide(pairs.AtMost("x", 2, "ours"), values)
        self.assertTrue(met)
        self.assertIn("in 12 rounds, goal", said)

    def test_an_interval_that_straddles_to_the_end_is_a_miss(self):
        for kind in pairs.AtMost, pairs.AtLeast:
            met, said = self.decide(kind("x", 1, "ours", "theirs"), itertools.cycle([1, 3]))
            self.assertFalse(met)
            self.assertIn("in 40 rounds, undecided", said)

    def test_the_table_has_every_goal_and_every_crash(self):
        scripts = {
            "good": "goal('a', True)",
            "bad": "goal('b', False); goal('c', True); exit(1)",
            "broken": "goal('d', False); 1 / 0",
        }
        with tempfile.TemporaryDirectory() as folder:
            paths = [Path(folder, name) for name in scripts]
            start = f"#!{sys.executable} -B\nimport sys; sys.path[:0] = [{str(BENCH)!r}]\n"
            for path in paths:
                path.write_text(f"{start}from pairs import goal\n{scripts[path.name]}")
                path.chmod(0o755)
            summary = sys.executable, "-B", BENCH / "summary.py"
            self.assertIn("1 met, 0 missed", run(*summary, paths[0]).stdout)
            table = run(*summary, *paths, status=1).stdout.split("Goal\n")[1]
        self.assertEqual(
            [" ".join(line.split()) for line in table.splitlines()],
            ["met good a", "met bad c", "MISSED bad b", "MISSED broken d",
             "MISSED broken it did not finish: exit status 1", "2 met, 3 missed"],
        )  # fmt: skip
