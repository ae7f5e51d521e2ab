#!/usr/bin/python3 -B
# SPDX-License-Identifier: GPL-2.0
"""The goals of movable workers, with no VM. Documentation/performance.rst gives the method.

With a command, it measures one goal on the libcuda that the loader finds.

usage: movable.py [GOAL]... | GOAL PAIRS START-OF-A-FORWARDED-COMMAND...
"""

import json
import sys
import tempfile
from contextlib import closing
from pathlib import Path

SELFTESTS = Path(__file__).resolve().parents[1] / "selftests"
sys.path[:0] = [str(SELFTESTS), str(SELFTESTS / "native")]

import simgpu  # noqa: E402
from common import run  # noqa: E402
from datapath import STAND_IN, through, timer  # noqa: E402
from pairs import AtLeast, AtMost, Ratio, Under, decide  # noqa: E402
from programs import PROGRAMS, PYTHON  # noqa: E402

# The fewest and the most rounds.
ROUNDS = 6, 48
MIB = 1024
ALLOWED_SECONDS = 0.05


def movable(prefix, *options):
    return [*prefix[:-1], "--movable", *options, prefix[-1]]


def timed_move(route, action, mib=MIB):
    return json.loads(route(*PYTHON, PROGRAMS / "timed_move.py", action, mib).stdout)


def moved(prefix, mib=MIB):
    """The state goes to a file in memory, so that no disk's speed is measured."""
    with tempfile.TemporaryDirectory(dir="/dev/shm") as kept:
        return timed_move(through(movable(prefix, "--state-dir", kept)), "move", mib)


class OneWay(AtMost):
    """Each round has timed both ways, and the arm names one."""

    def interval(self, samples):
        ours = [each[self.arm] - ALLOWED_SECONDS for each in samples["ours"]]
        return Ratio(ours, [each[self.arm] for each in samples[self.beside]])


def transfer(direct, prefix):
    arms = {"ours": lambda: moved(prefix), "plain": lambda: timed_move(direct, "copy")}
    goals = [
        OneWay(f"a {way} of {MIB} MiB less 50 ms, beside one plain copy", 1.5, way, "plain")
        for way in ("save", "restore")
    ]
    return decide(goals, *ROUNDS, **arms)


def memory(direct, prefix):
    sizes = MIB // 4, 2 * MIB
    goals = [Under(f"a worker's MiB while it moves {mib} MiB", 256, str(mib)) for mib in sizes]
    arms = {str(mib): lambda mib=mib: moved(prefix, mib)["mib"] for mib in sizes}
    return decide(goals, 1, 1, **arms)


def rate(text, bound, *argv):
    def compare(direct, prefix):
        arms = {"plain": prefix, "movable": movable(prefix)}
        wanted = AtLeast(f"a movable worker's rate of {text}, beside a plain one's", bound, *arms)
        timers = {name: timer(through(start), *argv) for name, start in arms.items()}
        return decide([wanted], 2 * ROUNDS[0], 2 * ROUNDS[1], **timers)

    return compare


RATES = {
    "movable-launch": rate("launches", 0.98, "launch", 100_000),
    "movable-small": rate("allocating 4 KiB", 0.9, "allocate-small", 2000),
    "movable-large": rate("allocating 8 MiB", 0.9, "allocate-large", 500),
}
# Each takes the direct route and the start of a forwarded command line.
GOALS = {"transfer": transfer, "memory": memory, **RATES}


def main(names):
    """The rates are those of NVIDIA's libcuda on the stand-in, and the rest the simulator's."""
    if not set(names) <= set(GOALS):
        return f"{__doc__}goals: {' '.join(GOALS)}"
    if why := simgpu.why_no_sandbox():
        return why
    stand_in = "env", "MIG_STANDIN_AT_ONCE=1", STAND_IN, "--forward", "--"
    with closing(simgpu.Routes()) as routes:
        simulated = routes.local(*routes.nodes)
        met = [
            GOALS[each](routes.direct, stand_in if each in RATES else simulated) for each in names
        ]
    return not all(map(all, met))


if __name__ == "__main__":
    if len(sys.argv) < 3 or not sys.argv[2].isdigit():
        sys.exit(main(sys.argv[1:] or list(GOALS)))
    ROUNDS = (int(sys.argv[2]),) * 2
    GOALS[sys.argv[1]](run, sys.argv[3:])
