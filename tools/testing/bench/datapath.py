#!/usr/bin/python3 -B
# SPDX-License-Identifier: GPL-2.0
"""The goals of launches and calls, over the memfd transport.

Launches are timed beside NVIDIA's libcuda, with both on the stand-in for its kernel driver, which
needs root. With a command, it measures one goal on the libcuda that the loader finds.

usage: datapath.py [GOAL]... | GOAL PAIRS START-OF-A-FORWARDED-COMMAND...
"""

import json
import os
import subprocess
import sys
import time
from collections import Counter
from contextlib import closing
from pathlib import Path
from statistics import median

SELFTESTS = Path(__file__).resolve().parents[1] / "selftests"
sys.path[:0] = [str(SELFTESTS), str(SELFTESTS / "native")]

import simgpu  # noqa: E402
from common import BUILD, TOP, run  # noqa: E402
from pairs import AtMost, Ratio, Under, decide, duration, goal, interleave  # noqa: E402
from programs import PROGRAMS, PYTHON  # noqa: E402

DATAPATH = BUILD / "testing/datapath"
STAND_IN = TOP / "tools/testing/nvidia/run"
# The fewest and the most pairs of processes.
ROUNDS = 12, 96
LAUNCHES = 500_000
IDLE_SECONDS = 2
IDLER = """
import sys; from driver import *
start(); launch(kernel(open("kernels.ptx", "rb").read(), b"count")); cu.CtxSynchronize()
print(flush=True); sys.stdin.read()
"""


def timer(route, *argv):
    return lambda: json.loads(route(DATAPATH, *argv).stdout)["seconds"]


def through(prefix):
    return lambda *argv: run(*prefix, *argv)


def burst(direct, prefix):
    """With two CPUs, the worker has one and the stand-in's thread can take the caller's."""

    def arms(name):
        return {"ours": timer(through(prefix), name, 100), "direct": timer(direct, name, 100)}

    cpu = interleave(ROUNDS[0], **arms("burst-cpu"))
    print(f"the calling thread's CPU time for 500 launches: {Ratio(cpu['ours'], cpu['direct'])}")
    text = "the calling thread's time for 500 launches, beside direct"
    return decide([AtMost(text, 0.5, "ours", "direct")], *ROUNDS, **arms("burst"))


def launch_and_wait(direct, prefix):
    """Two CPUs can be near each other or far apart, which the worker can do nothing about."""
    argv = "launch-and-wait", 100_000
    arms = {"ours": timer(through(prefix), *argv), "direct": timer(direct, *argv)}
    wanted = AtMost("launch then synchronise, beside direct", 1.2, *arms)
    arms["cpus"] = timer(direct, "bounce", 100_000)
    got = interleave(ROUNDS[0], [wanted], ROUNDS[1], **arms)
    least, middle, most = (duration(pick(got["cpus"])) for pick in (min, median, max))
    print(f"a bare round trip between two CPUs: {middle}, from {least} to {most}")
    return [wanted.judge(got)]


def system_calls(direct, prefix):
    """In the program and its worker, less those of starting and ending.

    The stand-in's thread is left out. Whatever NVIDIA's library makes in the worker is counted.
    """
    event = "-e", "raw_syscalls:sys_enter", "--filter", 'comm != "stand-in"'

    def total(count):
        done = run("perf", "stat", "-x,", *event, *prefix, DATAPATH, "launch", count)
        return int(done.stderr.splitlines()[-1].split(",")[0])

    try:
        total(1)
    except (AssertionError, FileNotFoundError, ValueError):
        return [goal("system calls a launch: counting them needs perf and root", False)]
    wanted = Under("system calls a launch", 0.01, "ours")
    return decide([wanted], *ROUNDS, ours=lambda: (total(LAUNCHES + 1) - total(1)) / LAUNCHES)


def calls(direct, prefix):
    arms = {"ours": timer(through(prefix), "call", 100_000), "tcp": timer(direct, "tcp", 10_000)}
    wanted = AtMost("a call that the worker answers, beside a TCP round trip", 0.2, *arms)
    return decide([wanted], *ROUNDS, **arms)


def cpu_ns(pid):
    """Of a process's descendants: in our threads, and in those that NVIDIA's library starts."""
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    used = Counter()
    for task in (task for child in children for task in Path(f"/proc/{child}/task").iterdir()):
        owner = "nvidia" if (task / "comm").read_text().startswith("cuda") else "ours"
        used[owner] += int((task / "schedstat").read_text().split()[0])
    return used


def idle(direct, prefix):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*prefix, *PYTHON, "-c", IDLER], cwd=PROGRAMS, **pipes) as local:
        local.stdout.readline()
        time.sleep(0.5)
        before = cpu_ns(local.pid)
        time.sleep(IDLE_SECONDS)
        used = cpu_ns(local.pid) - before
    if used["nvidia"]:
        print(f"NVIDIA's own threads in an idle worker: {used['nvidia']} ns in {IDLE_SECONDS} s")
    text = f"an idle program and its worker: {used['ours']} ns of CPU in {IDLE_SECONDS} s, goal 0"
    return [goal(text, before["ours"] > 0 and not used["ours"] and local.returncode == 0)]


# Each takes the direct route and the start of a forwarded command line.
GOALS = {
    "burst": burst,
    "launch-and-wait": launch_and_wait,
    "launch": system_calls,
    "call": calls,
    "idle": idle,
}
# The stand-in's own work is done by its thread, which naps, or else at once by the thread that
# launches. That adds to a direct burst, and takes the naps out of a wait.
ON_THE_STAND_IN = {
    "burst": (),
    "launch-and-wait": ("MIG_STANDIN_AT_ONCE=1",),
    "launch": ("MIG_STANDIN_AT_ONCE=1",),
}


def measure(direct, prefix, names=GOALS):
    """Returns whether all goals are met."""
    met = [each for name in names for each in GOALS[name](direct, prefix)]
    return all(met)


def on_the_stand_in(name):
    if why := simgpu.why_no_sandbox():
        return goal(f"{name}: {why}", False)
    start = "env", *ON_THE_STAND_IN[name], STAND_IN
    return measure(through((*start, "--")), (*start, "--forward", "--"), [name])


def main(names):
    if not set(names) <= set(GOALS):
        return f"{__doc__}goals: {' '.join(GOALS)}"
    print(f"launches and calls, on {os.cpu_count()} CPUs")
    met = [on_the_stand_in(name) for name in names if name in ON_THE_STAND_IN]
    with closing(simgpu.Routes()) as routes:
        prefix = routes.local(*(() if simgpu.why_no_sandbox() else routes.nodes))
        met.append(measure(routes.direct, prefix, [n for n in names if n not in ON_THE_STAND_IN]))
    return not all(met)


if __name__ == "__main__":
    if len(sys.argv) < 3 or not sys.argv[2].isdigit():
        sys.exit(main(sys.argv[1:] or list(GOALS)))
    ROUNDS = (int(sys.argv[2]),) * 2
    measure(run, sys.argv[3:], [sys.argv[1]])
