#!/usr/bin/python3 -B
# SPDX-License-Identifier: GPL-2.0
"""The goals of copies and of pinned memory.

Copies are timed over the memfd transport. The device is the simulator, whose memory is the CPU's:
the ratios measure the transport only. With a command, it measures one goal on the libcuda that
the loader finds.

usage: pinned.py [GOAL|guest]... | GOAL PAIRS START-OF-A-FORWARDED-COMMAND...
"""

import json
import os
import subprocess
import sys
from contextlib import closing
from pathlib import Path

SELFTESTS = Path(__file__).resolve().parents[1] / "selftests"
sys.path[:0] = [str(SELFTESTS), str(SELFTESTS / "native")]

import simgpu  # noqa: E402
from common import BUILD, TOP, run  # noqa: E402
from pairs import AtLeast, Under, decide, goal, interleave  # noqa: E402
from programs import with_extents  # noqa: E402

COPIES = BUILD / "testing/copies"
# The fewest and the most pairs of processes.
ROUNDS = 12, 192
IN_A_GUEST = """
    migd --simulate a100-40gb 2>/dev/null &
    until slice=$(migctl create --profile 1g.5gb --pinned-memory 2G 2>/dev/null); do
        kill -0 $! || exit
        sleep 0.2
    done
    tools/testing/vm/guest "$slice" -- build/testing/last-word 2048
"""


def timer(route, *argv):
    return lambda: json.loads(route(COPIES, *argv).stdout)["seconds"]


def through(prefix):
    return lambda *argv: run(*prefix, *argv)


def beside_direct(text, least, direct, prefix, *argv):
    wanted = AtLeast(f"{text}, its speed beside direct", least, "direct", "ours")
    return decide(
        [wanted], *ROUNDS, direct=timer(direct, *argv), ours=timer(through(prefix), *argv)
    )


def pageable(way):
    argv = "pages", way, "blocking", 256, 4
    return lambda *routes: beside_direct(f"pageable {way} of 256 MiB", 0.85, *routes, *argv)


def in_the_window(way):
    argv = "pinned", way, "blocking", 4, 500
    text = f"pinned {way} of 4 MiB, with no extents"
    return lambda *routes: beside_direct(text, 0.95, *routes, *argv)


def in_extents(way):
    """An Async call and the wait for its stream."""
    argv = "pinned", way, "async", 256, 8
    speed = AtLeast(f"pinned {way} of 256 MiB, its speed beside direct", 0.98, "direct", "ours")
    call = Under(f"pinned {way} of 256 MiB, its Async call beside the copy", 0.01, "call", "ours")

    def measure(direct, prefix):
        calls = []

        def ours():
            times = json.loads(run(*with_extents(prefix, "256M"), COPIES, *argv).stdout)
            calls.append(times["call_seconds"])
            return times["seconds"]

        got = interleave(ROUNDS[0], [speed], ROUNDS[1], direct=timer(direct, *argv), ours=ours)
        return [each.judge(got | {"call": calls[1:]}) for each in (speed, call)]

    return measure


def alignment(direct, prefix):
    text = "download into malloc()'s memory, its speed beside one into whole pages"
    arms = {
        memory: timer(through(prefix), memory, "download", "blocking", 256, 4)
        for memory in ("pages", "malloc")
    }
    return decide([AtLeast(text, 0.7, "pages", "malloc")], *ROUNDS, **arms)


# Each takes the direct route and the start of a forwarded command line.
GOALS = {
    "upload": pageable("upload"),
    "download": pageable("download"),
    "alignment": alignment,
    "window-upload": in_the_window("upload"),
    "window-download": in_the_window("download"),
    "pinned-upload": in_extents("upload"),
    "pinned-download": in_extents("download"),
}


def measure(direct, prefix, names=GOALS):
    """Returns whether all goals are met."""
    met = [each for name in names for each in GOALS[name](direct, prefix)]
    return all(met)


def last_word():
    argv = TOP / "tools/testing/vm/host", "--kernel", "6.12", "--", "sh", "-c", IN_A_GUEST
    done = run(*argv, cwd=TOP, stdin=subprocess.DEVNULL, status=None, timeout=1200)
    met = not done.returncode and done.stdout.startswith("correct: ")
    if not met:
        print(done.stdout + done.stderr)
    return goal("a kernel writes the last word of 2 GiB of pinned memory in a guest", met)


def main(names):
    if not set(names) <= {*GOALS, "guest"}:
        return f"{__doc__}goals: {' '.join(GOALS)}"
    print(f"copies, on {os.cpu_count()} CPUs; against the simulator this is the transport only")
    with closing(simgpu.Routes()) as routes:
        nodes = () if simgpu.why_no_sandbox() else routes.nodes
        met = measure(routes.direct, routes.local(*nodes), [n for n in names if n in GOALS])
    return not all([met, "guest" not in names or last_word()])


if __name__ == "__main__":
    if len(sys.argv) < 4 or not sys.argv[2].isdigit():
        sys.exit(main(sys.argv[1:] or [*GOALS, "guest"]))
    ROUNDS = (int(sys.argv[2]),) * 2
    measure(run, sys.argv[3:], [sys.argv[1]])
