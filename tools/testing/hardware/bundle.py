# SPDX-License-Identifier: GPL-2.0
"""Tests mig-mdev on this machine's GPU, within 8 minutes. It changes no setting."""

import argparse
import ast
import json
import os
import platform
import shutil
import socket
import sys
from pathlib import Path

TESTING = Path(__file__).resolve().parents[1]
sys.path[:0] = [
    str(TESTING / name) for name in ("selftests", "selftests/native", "bench", "programs")
]

import datapath  # noqa: E402
import machine_libraries  # noqa: E402
import machine_moves  # noqa: E402
import machine_programs  # noqa: E402
import machine_torch  # noqa: E402
import movable  # noqa: E402
import pinned  # noqa: E402
import table  # noqa: E402
from common import BUILD, TOP  # noqa: E402
from device import DESCRIBE, NO_DEVICE, forwarded_routes, library, nodes  # noqa: E402
from programs import PROGRAMS, PYTHON, WIDER_CONFORMANCE, with_extents  # noqa: E402
from report import Outcome, Report  # noqa: E402

# A benchmark starts CUDA twice for each pair of measurements.
TEST_SECONDS, PAIR_SECONDS, LONGEST_BENCHMARK = 15, 10, 60
ALL_SECONDS = 470
# These follow the stages nvml and start, which always run.
STAGES = "pytorch", "libraries", "table", "conformance", "objects", "pinning", "kernels"
STAGES += "independence", "moves", "benchmarks", "programs"
# CLONE_NEWNS and CLONE_NEWNET.
UNSHARE = "import ctypes; assert not ctypes.CDLL(None).unshare(0x40020000)"
ROUND_TRIP = "from driver import *; start(); assert download(upload(b'there'), 5) == b'there'"


def tests_in(program):
    """Importing the program would load libcuda, which only a test's own process may do."""
    for case in ast.parse((PROGRAMS / program).read_text()).body:
        for method in case.body if isinstance(case, ast.ClassDef) else ():
            if isinstance(method, ast.FunctionDef) and method.name.startswith("test"):
                yield f"{case.name}.{method.name}"


def has_loopback():
    try:
        with socket.create_server(("127.0.0.1", 0)) as server:
            socket.create_connection(server.getsockname(), 1).close()
    except OSError:
        return False
    return True


class Check:
    def __init__(self, report):
        self.report = report
        self.routes = {"direct": []}

    def python(self, prefix, *argv):
        return self.report.run([*prefix, *PYTHON, *argv], TEST_SECONDS, cwd=PROGRAMS)

    def nvml(self):
        outcome = self.report.run([BUILD / "testing/nvml-probe"], TEST_SECONDS)
        self.report.add("nvml", "start-up", "direct", outcome)

    def describe(self):
        outcome = self.python([], "-c", DESCRIBE)
        device = json.loads(outcome.stdout) if outcome.result == "passed" else None
        outcome.stdout = ""
        self.report.add("start", "a context", "direct", outcome)
        if device:
            facts = {key: device[key] for key in ("name", "version", "capability")}
            self.report.note(device=facts | {"library": library(device), "nodes": nodes(device)})
        return device

    def choose_route(self, device):
        """Takes the strictest one that works. Without root, or in gVisor, it has no sandbox."""
        allowed = self.python([], "-c", UNSHARE).result == "passed"
        for label, prefix in forwarded_routes(device).items():
            if "--device" in prefix and not allowed:
                why = Outcome(
                    "skipped", "the sandbox needs namespaces, which this user cannot make"
                )
                self.report.add("start", "a round trip", label, why)
                continue
            outcome = self.python(prefix, "-c", ROUND_TRIP)
            self.report.add("start", "a round trip", label, outcome)
            if outcome.result == "passed":
                self.routes[label] = prefix
                return label
        return None

    def tables(self, version):
        path = table.TABLES / "cuda.table"
        way = f"real forwarded {595 if version >= 13000 else 550}"
        for name, steps in table.read(path)[1].items():
            reference = None
            for label, prefix in self.routes.items():
                outcome = self.python(prefix, "table.py", path, name)
                if outcome.result == "passed" and not prefix:
                    reference = table.outcomes(outcome.stdout)
                elif outcome.result == "passed" and reference:
                    found = table.outcomes(outcome.stdout)
                    problems = table.compare(steps, reference, found, way)[0]
                    outcome.stdout = "".join(f"{line}\n" for line in problems)
                    outcome.result = "failed" if problems else "passed"
                elif outcome.result == "passed":
                    outcome = Outcome("skipped", "there is no direct run to compare it with")
                self.report.add("table", name, label, outcome)

    def unit_tests(self, stage, program, case="", direct=True, extents=None):
        for name in (name for name in tests_in(program) if name.startswith(case)):
            for label, prefix in self.routes.items():
                if not (prefix or direct):
                    continue
                start = with_extents(prefix, extents) if prefix and extents else prefix
                outcome = self.python(start, program, "-v", name)
                if outcome.result == "passed" and "OK (skipped=" in outcome.stderr:
                    outcome.result = "skipped"
                if stage == "pinning" and "cannot pin the window" in outcome.stderr:
                    outcome.result = "failed"
                self.report.add(stage, name, label, outcome)

    def objects(self):
        """A process for each program, and not for each test, leaves time for the later stages."""
        for program in WIDER_CONFORMANCE:
            for label, prefix in self.routes.items():
                argv = [*(prefix and with_extents(prefix, "256M")), *PYTHON, program, "-v"]
                outcome = self.report.run(argv, machine_torch.SECONDS, cwd=PROGRAMS)
                self.report.add("objects", program, label, outcome)

    def benchmarks(self, label, pairs):
        """A goal that is missed shows in the output, and is no failure."""
        benches = pinned, datapath, movable
        for bench, name in ((each, name) for each in benches for name in each.GOALS):
            argv = [*PYTHON, bench.__file__, name, str(pairs), *self.routes[label]]
            if name == "call" and not has_loopback():
                outcome = Outcome("skipped", "its yardstick is TCP, and 127.0.0.1 is down")
            elif name == "launch" and not shutil.which("perf"):
                outcome = Outcome("skipped", "it counts system calls with perf, which is missing")
            elif name in ("transfer", "memory") and shutil.disk_usage("/dev/shm").free < 3 << 30:
                outcome = Outcome("skipped", "it saves to /dev/shm, which has under 3 GiB free")
            else:
                outcome = self.report.run(argv, min(PAIR_SECONDS * pairs, LONGEST_BENCHMARK))
            self.report.add("benchmarks", name, label, outcome)

    def stage(self, name, forwarded, device, args):
        """forwarded names the route that works, if one does."""
        match name:
            case "pytorch" if forwarded:
                machine_torch.check(self.report, args.python, forwarded, self.routes[forwarded])
            case "libraries" if forwarded:
                machine_libraries.check(self.report, args.python, forwarded, self.routes[forwarded])
            case "programs" if forwarded:
                machine_programs.check(self.report, args.python, forwarded, self.routes[forwarded])
            case "moves" if forwarded:
                machine_moves.check(self.report, args.python, forwarded, self.routes[forwarded])
            case "objects":
                self.objects()
            case "table":
                self.tables(device["version"])
            case "conformance":
                self.unit_tests(name, "conformance.py")
            case "pinning":
                self.unit_tests(name, "effects.py", "Pinning")
                self.unit_tests(name, "effects.py", "Extents", extents="256M")
            case "kernels":
                self.unit_tests(name, "effects.py", "Kernels")
            case "independence":
                self.unit_tests(name, "independence.py", direct=False)
            case "benchmarks" if forwarded and not args.no_benchmarks:
                self.benchmarks(forwarded, args.pairs)


def open_report(directory):
    directory.mkdir(parents=True, exist_ok=True)
    machine = {
        "system": platform.platform(),
        "cpus": os.cpu_count(),
        "python": platform.python_version(),
        "root": os.geteuid() == 0,
    }
    commit = (TOP / "commit").read_text().strip()
    return Report(directory / "report.json", ALL_SECONDS, commit=commit, machine=machine)


def main():
    parser = argparse.ArgumentParser("run", description=__doc__)
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="for report.json")
    parser.add_argument("--no-benchmarks", action="store_true")
    parser.add_argument("--pairs", type=int, choices=range(3, 25), default=3, metavar="3..24")
    parser.add_argument("--only", nargs="+", choices=STAGES, default=STAGES, metavar="STAGE")
    parser.add_argument("--python", default=sys.executable, help="one that has PyTorch")
    args = parser.parse_args()
    if not shutil.which(args.python):
        parser.error(f"--python: {args.python} is not a program")
    try:
        report = open_report(args.out)
    except OSError as error:
        parser.error(str(error))

    # A guest sees one device, so the direct runs that it is compared with must too.
    os.environ["CUDA_VISIBLE_DEVICES"] = os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0]
    check = Check(report)
    check.nvml()
    if not (device := check.describe()):
        report.finish()
        return NO_DEVICE
    forwarded = check.choose_route(device)
    for stage in args.only:
        check.stage(stage, forwarded, device, args)
    return not report.finish()


if __name__ == "__main__":
    sys.exit(main())
