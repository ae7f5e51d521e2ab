# SPDX-License-Identifier: GPL-2.0
"""The bundle's stage in which workers are saved and restored under their programs."""

import os

from common import BUILD
from machine_libraries import folders
from machine_torch import PROGRAMS as FRAMEWORKS
from machine_torch import SECONDS, compute, describe
from programs import PROGRAMS, PYTHON

STAGE = "moves"
# A move makes each context again, which takes a GPU some tenths of a second.
ODDS = {"memory_conformance.py": 100, "texture_conformance.py": 40, "graph_conformance.py": 40}


def check(report, python, label, prefix):
    """prefix starts the command line of a forwarded program, on the route that label names."""
    movable = [*prefix[:-1], "--movable", "--park-ms", "1500", "--pinned-memory", "256M", "--"]
    outcome = report.run([*movable, *PYTHON, PROGRAMS / "move_conformance.py", "-v"], SECONDS)
    report.add(STAGE, "move_conformance.py", label, outcome)
    for program, odds in ODDS.items():
        chance = "/usr/bin/env", f"MIG_MOVE_ODDS={odds}", "MIG_MOVE_SEED=1"
        outcome = report.run([*movable, *chance, *PYTHON, PROGRAMS / program, "-v"], SECONDS)
        report.add(STAGE, program, label, outcome)

    if "MIG_SIM_DIR" in os.environ or not (facts := describe(report, python, STAGE)):
        return
    path = f"MIG_LIBRARY_PATH={':'.join(map(str, folders(facts)))}"
    routes = {label: ["/usr/bin/env", path, *movable, BUILD / "bin/mig-run"]}
    for options in [], ["--wide", "--graph"]:
        argv = python, "-B", FRAMEWORKS / "moved.py", *options
        compute(report, routes, STAGE, " ".join(["moved.py", *options]), *argv)
