#!/usr/bin/python3 -B
# SPDX-License-Identifier: GPL-2.0
"""Whether ten times the modules, allocations or graph nodes cost more than ten times as much.

The time and the memory are those of a guest process, its worker and the simulator together.

usage: scaling.py [JOB]...
"""

import json
import sys
from functools import partial
from pathlib import Path

SELFTESTS = Path(__file__).resolve().parents[1] / "selftests"
sys.path += [str(SELFTESTS), str(SELFTESTS / "native")]

import simgpu  # noqa: E402
from common import run  # noqa: E402
from pairs import AtMost, decide  # noqa: E402
from programs import LOCAL, PROGRAMS, PYTHON  # noqa: E402

# How many a large program has.
USUAL = {
    "modules": 300,
    "allocations": 2000,
    "pooled_allocations": 2000,
    "mappings": 1000,
    "captured_nodes": 5000,
    "added_nodes": 5000,
}
# A balanced tree takes 1.3 times the steps at ten times these sizes. A list takes 10 times.
BOUND = 13
# The fewest and the most pairs of processes.
ROUNDS = 9, 72


def cost(instance, job, count):
    env = (f"{name}={value}" for name, value in instance.env.items())
    program = *PYTHON, PROGRAMS / "many_objects.py", job, count
    return json.loads(run("env", *env, LOCAL, "--", *program).stdout)


def judge(instance, job):
    count = USUAL[job]
    text = f"{10 * count:,} {job.replace('_', ' ')} beside {count:,}"
    kib = {count: [], 10 * count: []}

    def seconds(size):
        spent = cost(instance, job, size)
        kib[size].append(spent["kib"])
        return spent["seconds"]

    arms = {"usual": partial(seconds, count), "more": partial(seconds, 10 * count)}
    met = decide([AtMost(f"{text}, time", BOUND, "more", "usual")], *ROUNDS, **arms)
    growth = [more / usual for usual, more in zip(*kib.values(), strict=True)]
    return [*met, AtMost(f"{text}, ratio of memory", BOUND, "growth").judge({"growth": growth})]


def main(jobs):
    if unknown := set(jobs) - set(USUAL):
        sys.exit(f"there is no job {min(unknown)}: choose from {', '.join(USUAL)}")
    with simgpu.SimGpu() as gpu:
        instance = gpu.add(mib=40192)
        met = [each for job in jobs or USUAL for each in judge(instance, job)]
    return not all(met)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
