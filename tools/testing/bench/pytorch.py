#!/usr/bin/python3 -B
# SPDX-License-Identifier: GPL-2.0
"""The goals for PyTorch: the messages and waits of a forward pass, and the cost of importing it."""

import sys
import time
from contextlib import closing
from pathlib import Path
from statistics import median

sys.path.append(str(Path(__file__).resolve().parents[1] / "selftests/frameworks"))

import tenant
from common import run
from pairs import Under, decide, goal

import counts
import simgpu

ROUNDS, MOST_ROUNDS = 15, 60
IMPORT = "import torch; print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"


def forward(route):
    _, _, warm = counts.generate(route)
    print(f"a warm forward pass of distilgpt2: {warm}")
    waits, each = warm.waits.total(), warm.messages_each
    return [
        goal(
            f"its waits: {waits} {dict(warm.waits)}, goal {counts.MOST_WAITS} or fewer",
            waits <= counts.MOST_WAITS,
        ),
        goal(
            f"messages for each launch or GEMM: {each:.3f}, goal {counts.MOST_MESSAGES} or fewer",
            each <= counts.MOST_MESSAGES,
        ),
    ]


def importing(route, name):
    """Beside NVIDIA's own libraries, which is what PyTorch loads without mig-run."""
    our_mib, their_mib = [], []

    def arm(way, mib):
        began = time.monotonic()
        mib.append(int(way(*tenant.python(name), "-c", IMPORT).stdout) / 1024)
        return time.monotonic() - began

    met = decide([Under(f"import torch ({name})", 1.05, "ours", "theirs")], ROUNDS, MOST_ROUNDS,
                 ours=lambda: arm(route, our_mib), theirs=lambda: arm(run, their_mib))  # fmt: skip
    added = median(our_mib) - median(their_mib)
    return [
        *met,
        goal(
            f"its peak memory: {added:+.1f} MiB beside {median(their_mib):.0f}, goal under +20",
            added < 20,
        ),
    ]


def main():
    with closing(tenant.Route(confined=not simgpu.why_no_sandbox())) as route:
        return not all(forward(route) + importing(route, "torch") + importing(route, "torch-pypi"))


if __name__ == "__main__":
    sys.exit(main())
