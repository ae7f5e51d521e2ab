# SPDX-License-Identifier: GPL-2.0
"""The hardware check's first stage: our programs and benchmarks, direct and forwarded.

It uses the libcuda.so.1 that the loader finds, and the device that CUDA_VISIBLE_DEVICES puts first.
"""

import argparse
import functools
import json
import os
import platform
import re
import shutil
import subprocess
import sys
from pathlib import Path

TESTING = Path(__file__).resolve().parents[1]
sys.path[:0] = [str(TESTING / name) for name in ("selftests", "selftests/native", "bench")]

import datapath  # noqa: E402
import pinned  # noqa: E402
import programs  # noqa: E402
import simgpu  # noqa: E402
from common import TOP, run  # noqa: E402
from device import DESCRIBE, NO_DEVICE, forwarded_routes, library, nodes  # noqa: E402

TIME_LIMIT = 600
BENCHMARK_PAIRS = 9


def lacks(program):
    """Why a program cannot be run here, or None."""
    if program is programs.openmp:
        try:
            programs.make("build/testing/openmp")
        except AssertionError:
            return "gcc cannot offload to nvptx"
    tool = {programs.compiled: "g++", programs.tinygrad: "clang"}.get(program)
    return f"there is no {tool}" if tool and not shutil.which(tool) else None


class Report:
    def __init__(self):
        self.notes = {}

    def attempt(self, program, label, prefix):
        def route(*argv):
            done = run(*prefix, *argv, timeout=TIME_LIMIT)
            self.notes |= dict.fromkeys(re.findall("mig-worker: .*", done.stderr))
            return done

        try:
            program(route)
        except (AssertionError, ValueError, subprocess.TimeoutExpired) as error:
            lines = [f"{program.__name__}, {label}:", *str(error).splitlines()[-60:]]
            self.notes["\n    ".join(lines)] = None
            return False
        return True

    def row(self, program, routes):
        """The routes after the first two are tried only to show where a failure comes from."""
        cells, results = [], []
        for label, prefix in routes.items():
            if len(results) >= 2 and (results[-1] or not results[0]):
                break
            results.append(self.attempt(program, label, prefix))
            cells.append(f"{label} {'ok' if results[-1] else 'FAILED'}")
        print(f"{program.__name__ + ':':13}{', '.join(cells)}", flush=True)
        return all(results)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-benchmarks", action="store_true")
    args = parser.parse_args()

    commit = run("git", "-C", TOP, "describe", "--always", "--dirty", status=None).stdout.strip()
    print(
        f"mig-mdev {commit}, Linux {platform.release()}, {os.cpu_count()} {platform.machine()} CPUs"
    )
    done = run(*programs.PYTHON, "-c", DESCRIBE, cwd=programs.PROGRAMS, status=None)
    if done.returncode:
        print(f"No CUDA device: {done.stderr.strip().rpartition(chr(10))[2]}; see nvidia-smi -L")
        return NO_DEVICE
    if simgpu.why_no_sandbox():
        sys.exit(simgpu.why_no_sandbox())
    device = json.loads(done.stdout)
    print("{name}, compute capability {capability[0]}.{capability[1]}".format_map(device))
    print(f"{library(device)}, CUDA {device['version'] // 1000}.{device['version'] % 1000 // 10}")
    print(f"nodes: {' '.join(nodes(device))}\n")

    routes = {"direct": []} | forwarded_routes(device)
    report, passed = Report(), True
    for program in programs.ALL:
        if why := lacks(program):
            print(f"{program.__name__ + ':':13}not run: {why}")
        else:
            passed &= report.row(program, routes)
    print(*report.notes, sep="\n")
    if not args.no_benchmarks:
        try:
            for bench in (datapath, pinned):
                bench.ROUNDS = BENCHMARK_PAIRS, BENCHMARK_PAIRS
                bench.measure(functools.partial(run, timeout=TIME_LIMIT), routes["forwarded"])
        except (AssertionError, subprocess.TimeoutExpired) as error:
            print(f"the benchmarks stopped: {error}")
            passed = False
    print(f"\nFirst stage: {'passed' if passed else 'FAILED'}")
    return not passed


if __name__ == "__main__":
    sys.exit(main())
