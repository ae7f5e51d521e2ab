#!/usr/bin/python3 -B
# SPDX-License-Identifier: GPL-2.0
"""The goals of the data path, over the memfd transport.

The device is the simulator, whose memory is the CPU's: the ratios measure the transport only.
With arguments, it measures one goal on the libcuda that the loader finds.

usage: datapath.py [GOAL PAIRS START-OF-A-FORWARDED-COMMAND...]
"""

import json
import os
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from statistics import median

SELFTESTS = Path(__file__).resolve().parents[1] / "selftests"
sys.path[:0] = [str(SELFTESTS), str(SELFTESTS / "native")]

import simgpu  # noqa: E402
from common import BUILD, run  # noqa: E402
from pairs import goal  # noqa: E402
from programs import PROGRAMS, PYTHON  # noqa: E402

DATAPATH = BUILD / "testing/datapath"
PAIRS = 9
LAUNCHES = 1_000_000
IDLE_SECONDS = 2
IDLER = """
import sys; from driver import *
start(); launch(kernel(open("kernels.ptx", "rb").read(), b"count")); cu.CtxSynchronize()
print(flush=True); sys.stdin.read()
"""


def compare(*sides):
    """Takes turns. Returns the median seconds of two sides and of their ratio, and the bytes."""
    pairs = [
        [json.loads(route(DATAPATH, name, count).stdout) for route, name, count in sides]
        for _ in range(PAIRS)
    ]
    seconds = [(first["seconds"], second["seconds"]) for first, second in pairs]
    medians = [median(side) for side in zip(*seconds, strict=True)]
    return *medians, median(first / second for first, second in seconds), pairs[0][0]["bytes"]


def system_calls(route, prefix=()):
    """For each launch, in every process, less those of starting and ending."""

    def total(count):
        perf = ("perf", "stat", "-x,", "-e", "raw_syscalls:sys_enter")
        done = route(*perf, *prefix, DATAPATH, "launch", count)
        return int(done.stderr.splitlines()[-1].split(",")[0])

    return median((total(LAUNCHES + 1) - total(1)) / LAUNCHES for _ in range(3))


def launches(direct, forwarded, prefix):
    ours, theirs, _, _ = compare(*((r, "launch", LAUNCHES // 10) for r in (forwarded, direct)))
    text = f"an asynchronous launch: {ours * 1e6:.2f} us, direct {theirs * 1e6:.2f} us"
    try:
        ours, theirs = system_calls(run, prefix), system_calls(direct)
    except (AssertionError, FileNotFoundError, ValueError):
        return goal(f"{text}; counting system calls needs perf and root", False)
    return goal(
        f"{text}; {ours:.4f} system calls each, direct {theirs:.4f}, goal under 0.01", ours < 0.01
    )


def calls(direct, forwarded):
    ours, tcp, ratio, _ = compare((forwarded, "call", 100_000), (direct, "tcp", 10_000))
    return goal(
        f"a synchronous call: {ours * 1e6:.2f} us, {ratio:.2f}x a TCP round trip of "
        f"{tcp * 1e6:.1f} us, goal 0.2x or less",
        ratio <= 0.2,
    )


def copies(direct, forwarded, name, count, least):
    theirs, ours, ratio, size = compare((direct, name, count), (forwarded, name, count))
    return goal(
        f"{name.replace('-', ' ')} of {size >> 20} MiB: {size / ours / 2**30:.1f} GiB/s, "
        f"{ratio:.2f}x direct ({size / theirs / 2**30:.1f} GiB/s), goal {least}x or more",
        ratio >= least,
    )


def alignment(forwarded):
    _, _, ratio, _ = compare((forwarded, "download", 4), (forwarded, "malloc-download", 4))
    return goal(
        f"download into malloc()'s memory: {ratio:.2f}x one into whole pages, goal 0.7x or more",
        ratio >= 0.7,
    )


def cpu_ns(pid):
    """Of a process's descendants."""
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    stats = [stat for child in children for stat in Path(f"/proc/{child}/task").glob("*/schedstat")]
    return sum(int(stat.read_text().split()[0]) for stat in stats)


def idle(prefix):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*prefix, *PYTHON, "-c", IDLER], cwd=PROGRAMS, **pipes) as local:
        local.stdout.readline()
        time.sleep(0.5)
        before = cpu_ns(local.pid)
        time.sleep(IDLE_SECONDS)
        used = cpu_ns(local.pid) - before
    return goal(
        f"an idle program and its worker: {used} ns of CPU in {IDLE_SECONDS} s, goal 0",
        before > 0 and used == 0 and local.returncode == 0,
    )


# Each takes the direct route, the forwarded one, and the start of a forwarded command line.
GOALS = {
    "launch": launches,
    "call": lambda direct, forwarded, _: calls(direct, forwarded),
    "upload": lambda *ways: copies(*ways[:2], "upload", 4, 0.7),
    "download": lambda *ways: copies(*ways[:2], "download", 4, 0.7),
    "alignment": lambda _, forwarded, __: alignment(forwarded),
    "pinned-upload": lambda *ways: copies(*ways[:2], "pinned-upload", 500, 0.95),
    "pinned-download": lambda *ways: copies(*ways[:2], "pinned-download", 500, 0.95),
    "idle": lambda _, __, prefix: idle(prefix),
}


def measure(direct, prefix, names=GOALS):
    """prefix starts the command line of a forwarded program. Returns whether all goals are met."""
    met = [GOALS[name](direct, lambda *argv: run(*prefix, *argv), prefix) for name in names]
    return all(met)


def main():
    print(f"data path, on {os.cpu_count()} CPUs; against the simulator this is the transport only")
    with closing(simgpu.Routes()) as routes:
        nodes = () if simgpu.why_no_sandbox() else routes.nodes
        return not measure(routes.direct, routes.local(*nodes))


if __name__ == "__main__":
    if len(sys.argv) == 1:
        sys.exit(main())
    PAIRS = int(sys.argv[2])
    measure(run, sys.argv[3:], [sys.argv[1]])
