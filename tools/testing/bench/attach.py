#!/usr/bin/python3 -B
# SPDX-License-Identifier: GPL-2.0
"""What it costs to create and attach slices. Documentation/performance.rst gives the method.

usage: attach.py [attach] [scale]
"""

import re
import statistics
import subprocess
import sys
import time
import uuid
from contextlib import contextmanager
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "selftests"))

from common import BUILD, run, wait_for
from pairs import AtMost, decide, goal
from testhost import MDPY, main, new_mdpy, rig, settle

ATTACH = BUILD / "testing/attach"


@contextmanager
def held(names, ram=256):
    """Gives the seconds that each attach took, and the KiB locked."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([ATTACH, "hold", str(ram), *names], **pipes) as holder:
        *times, locked = map(int, holder.stdout.readline().split())
        yield [ns / 1e9 for ns in times], locked


def attach(host):
    host.migd()
    ours, theirs, locked = rig.create("1g.5gb"), new_mdpy(host), set()
    settle()

    def once(name, ram):
        with held([name], ram) as (times, kib):
            locked.add(kib)
        settle()
        return times[0]

    def cycle(directory):
        seconds = int(run(ATTACH, "cycle", directory, uuid.uuid4()).stdout) / 1e9
        time.sleep(0.1)
        return seconds

    goals = [
        AtMost("attach beside mdpy", 1.0, "ours", "theirs"),
        AtMost("attach with 8 GiB beside 256 MiB", 1.05, "large", "ours"),
    ]
    met = decide(goals, 100, 800, ours=lambda: once(ours, 256), theirs=lambda: once(theirs, 256),
                 large=lambda: once(ours, 8192))  # fmt: skip
    met.append(goal(f"guest RAM locked or pinned: {max(locked)} KiB, goal 0", locked == {0}))
    return met + decide(
        [AtMost("create and remove beside mdpy", 1.2, "ours", "mdpy")], 100, 800,
        ours=lambda: cycle(rig.type_dir("1g.5gb")), mdpy=lambda: cycle(MDPY),
    )  # fmt: skip


def kernel_kib():
    run("sh", "-c", "echo 3 >/proc/sys/vm/drop_caches; sleep 2")
    text = Path("/proc/meminfo").read_text()
    fields = ("SUnreclaim", "SReclaimable", "PageTables", "VmallocUsed", "Percpu", "Shmem")
    return sum(int(re.search(rf"\n{field}: +(\d+)", text)[1]) for field in fields)


def cpu_ns(name):
    tasks = (t for pid in rig.processes(name) for t in Path(f"/proc/{pid}/task").iterdir())
    return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks)


def idle_ns(seconds=10):
    names = ("migd", "mig-worker", "mig-spare")
    before = [cpu_ns(name) for name in names]
    time.sleep(seconds)
    return [(cpu_ns(name) - start) / seconds for name, start in zip(names, before, strict=True)]


def scale(host):
    models = ",".join(["a100-40gb"] * 8)
    host.migd(models).stop()
    with held([first := rig.create("1g.5gb")]):
        before = kernel_kib()
    rig.remove(first)
    names = [rig.create("1g.5gb", gpu) for gpu in range(8) for _ in range(7)]
    with held(names):
        kib = (kernel_kib() - before) / (len(names) - 1)

    def nth(count):
        # The first attach of a process also pays for its page faults, so both arms skip it.
        with held(names[: count + 1]) as (times, _):
            return statistics.mean(times[1:])

    met = decide([AtMost("attaching each of 56 slices beside one", 1.2, "all", "one")], 20, 160,
                 one=lambda: nth(1), all=lambda: nth(len(names) - 1))  # fmt: skip
    migd = host.migd(models, "--rescan", "86400")
    with held(names):
        wait_for(lambda: len(rig.processes("mig-worker")) == len(names), "56 workers", 300)
        wait_for(lambda: not any(idle_ns(2)), "the workers to finish starting", 300)
        idle = idle_ns()
    settle()
    idle += idle_ns()
    with held(names):
        migd.stop()
        host.migd(models)
        time.sleep(5)
        rescans = idle_ns(30)[0]
    print(f"migd's rescans of 8 GPUs, every 10 s by default: {rescans / 1e7:.2f}% of a CPU")
    return [
        *met,
        goal(f"kernel memory: {kib:.0f} KiB for each attached slice, goal 64", kib <= 64),
        goal(f"idle CPU of migd and 56 workers, or 56 spares, between rescans: "
             f"{sum(idle):.0f} ns/s, goal 0", not any(idle)),
    ]  # fmt: skip


if __name__ == "__main__":
    sys.exit(main(__doc__, timed=(attach, scale)))
