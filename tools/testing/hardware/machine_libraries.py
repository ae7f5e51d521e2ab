# SPDX-License-Identifier: GPL-2.0
"""The bundle's stage for the cuDNN, cuFFT, cuSOLVER and cuRAND that the machine's PyTorch has."""

import os
import re
from pathlib import Path

import table
from common import BUILD
from machine_torch import PROGRAMS, SECONDS, compute, describe
from programs import PYTHON
from report import Outcome

STAGE = "libraries"
TABLE = table.TABLES / "math.table"


def folders(facts):
    """Where torch has found two of them. Each wheel has a folder, beside the others'."""
    found = [Path(facts[name]).parent for name in ("cublas", "cudnn") if facts[name]]
    return found + sorted(found[0].parents[1].glob("*/lib")) * ("nvidia" in found[0].parts)


def compare_statuses(report, routes):
    steps = [step for sequence in table.read(TABLE)[1].values() for step in sequence]
    reference = None
    for label, start in routes.items():
        outcome = report.run([*start, *PYTHON, table.__file__, TABLE], SECONDS)
        if outcome.result == "passed":
            lines = re.findall(r'\[\d+, ".*"\]$', outcome.stdout, re.M)
            found = table.outcomes("\n".join(lines))
            reference = reference or found
            problems = table.compare(steps, reference, found, "real forwarded")[0]
            outcome = Outcome("failed" if problems else "passed", "\n".join(problems))
        report.add(STAGE, TABLE.name, label, outcome)
        if not reference:
            return


def check(report, python, label, prefix):
    """prefix starts the command line of a forwarded program, on the route that label names."""
    if "MIG_SIM_DIR" in os.environ:
        why = Outcome("skipped", "the simulated libraries serve only a worker")
        return report.add(STAGE, "a product", "direct", why)
    if not (facts := describe(report, python, STAGE)):
        return None
    path = ":".join(map(str, folders(facts)))
    start = "/usr/bin/env", f"MIG_TEST_CUDA={facts['cuda'].partition('.')[0]}"
    searched = ":".join(filter(None, (path, os.environ.get("LD_LIBRARY_PATH"))))
    forwarded = [*start, f"MIG_LIBRARY_PATH={path}", *prefix, BUILD / "bin/mig-run"]
    routes = {"direct": [*start, f"LD_LIBRARY_PATH={searched}"], label: forwarded}

    compute(report, routes, STAGE, "libraries.py", python, "-B", PROGRAMS / "libraries.py")
    compute(
        report, {label: forwarded}, STAGE, "one_rank.py", python, "-B", PROGRAMS / "one_rank.py"
    )
    # Some builds of PyTorch come without cuRAND, which the other two programs need.
    if not any(any(folder.glob("libcurand.so.10")) for folder in folders(facts)):
        why = Outcome("skipped", "this torch has no cuRAND: pip install nvidia-curand")
        return report.add(STAGE, "math_conformance.py", "direct", why)
    program = PROGRAMS.with_name("programs") / "math_conformance.py"
    compute(report, routes, STAGE, program.name, *PYTHON, program)
    return compare_statuses(report, routes)
