# SPDX-License-Identifier: GPL-2.0
"""The bundle's stage for each program of frameworks/with_*.py whose packages the machine has."""

import os
import re
import shutil

from common import BUILD
from machine_libraries import folders
from machine_torch import PROGRAMS, SECONDS, describe
from report import Outcome

STAGE = "programs"


def attempt(report, start, python, program):
    # JAX would take most of the memory of a GPU that is only borrowed.
    argv = [*start, "/usr/bin/env", "XLA_PYTHON_CLIENT_PREALLOCATE=false", python, "-B", program]
    outcome = report.run(argv, SECONDS * (2 if program.name == "with_vllm.py" else 1))
    missing = re.search(r"^ModuleNotFoundError: (.*)\nexit status 1\n\Z", outcome.stderr, re.M)
    return Outcome("skipped", f"{python}: {missing[1]}") if missing else outcome


def check(report, python, label, prefix):
    """A program is run directly only to show whether its failure comes from forwarding."""
    if "MIG_SIM_DIR" in os.environ:
        why = Outcome("skipped", "the simulator runs no machine code")
        return report.add(STAGE, "a product", "direct", why)
    facts = describe(report, python, STAGE)
    # Without PyTorch's, the worker has the libraries that the loader finds.
    path = [f"MIG_LIBRARY_PATH={':'.join(map(str, folders(facts)))}"] if facts else []
    forwarded = ["/usr/bin/env", *path, *prefix, BUILD / "bin/mig-run"]
    for program in sorted(PROGRAMS.glob("with_*.py")):
        if program.name == "with_ffmpeg.py" and not shutil.which("ffmpeg"):
            outcome = Outcome("skipped", "there is no ffmpeg")
        else:
            outcome = attempt(report, forwarded, python, program)
        report.add(STAGE, program.name, label, outcome)
        if outcome.result == "failed":
            report.add(STAGE, program.name, "direct", attempt(report, [], python, program))
    return None
