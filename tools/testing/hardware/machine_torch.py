# SPDX-License-Identifier: GPL-2.0
"""The bundle's stage for the machine's own PyTorch and its cuBLAS, direct and forwarded."""

import json
import os
from pathlib import Path
from statistics import median

from common import BUILD, TOP
from programs import PYTHON
from report import Outcome

PROGRAMS = TOP / "tools/testing/frameworks"
SECONDS, PAIRS = 90, 2
AIMS = {"eager": 0.95, "graph": 0.99}
DESCRIBE = """
import json, re, sys
try:
    import torch
except ModuleNotFoundError:
    print(json.dumps({"lacks": f"{sys.executable} has no torch; --python names another"}))
    sys.exit()
if int((torch.version.cuda or "0").split(".")[0]) < 12 or not torch.cuda.is_available():
    print(json.dumps({"lacks": f"torch {torch.__version__} sees no GPU through CUDA 12 or 13"}))
    sys.exit()
ones = torch.ones(8, 8, device="cuda")
(ones @ ones).cpu()
cublas = re.search(r"/.*/libcublas[.]so[.].*", open("/proc/self/maps").read())
facts = {"version": torch.__version__, "cuda": torch.version.cuda, "cublas": cublas and cublas[0]}
cudnn = re.search(r"/.*/libcudnn[.]so[.].*", open("/proc/self/maps").read())
facts["cudnn"] = cudnn and cudnn[0]
print(json.dumps(facts if cublas else {"lacks": "this torch loads no libcublas.so"}))
"""


def last_line(outcome):
    return json.loads(outcome.stdout.splitlines()[-1])


def judge(way, direct, forwarded):
    """Both run the same kernels on the same weights. An aim that is missed is no failure."""
    direct, forwarded = ([run[way] for run in runs] for runs in (direct, forwarded))
    ratio = median(a["speed"] / b["speed"] for a, b in zip(forwarded, direct, strict=True))
    ours, theirs = (median(run["speed"] for run in runs) for runs in (forwarded, direct))
    text = (
        f"{ours:.1f} tokens/s, {ratio:.3f}x direct ({theirs:.1f}), aim {AIMS[way]}x or more: "
        f"{'met' if ratio >= AIMS[way] else 'NOT MET'}\n"
    )
    expected = [run["tokens"] for run in direct]
    wrong = [run["tokens"] for run in forwarded if run["tokens"] not in expected]
    if wrong:
        return Outcome("failed", f"{text}the tokens are {wrong[0]}, but directly {expected[0]}\n")
    return Outcome("passed", text)


def decoding(report, python, routes):
    runs = {label: [] for label in routes}
    for label in list(routes) * PAIRS:
        outcome = report.run([*routes[label], python, "-B", PROGRAMS / "decode.py"], SECONDS)
        if outcome.result != "passed":
            report.add("pytorch", "decoding", label, outcome)
            return
        runs[label].append(last_line(outcome))
    for way in AIMS:
        report.add("pytorch", f"decoding, {way}", label, judge(way, *runs.values()))


def compute(report, routes, stage, name, *argv):
    for label, start in routes.items():
        if "MIG_KERNELS_DO_NOT_RUN" in os.environ:
            outcome = Outcome("skipped", "it checks what kernels compute, and none runs here")
        elif name == "machine_code.py" and "MIG_SIM_DIR" in os.environ:
            outcome = Outcome("skipped", "the simulator runs no machine code")
        else:
            outcome = report.run([*start, *argv], SECONDS)
        report.add(stage, name, label, outcome)


def describe(report, python, stage):
    """The facts about a torch that works here, or None."""
    outcome = report.run([python, "-B", "-c", DESCRIBE], SECONDS)
    facts = last_line(outcome) if outcome.result == "passed" else None
    if facts and "lacks" in facts:
        outcome = Outcome("skipped", facts["lacks"])
    report.add(stage, "a product", "direct", outcome)
    return facts if outcome.result == "passed" else None


def check(report, python, label, prefix):
    """prefix starts the command line of a forwarded program, on the route that label names."""
    if not (facts := describe(report, python, "pytorch")):
        return
    report.note(torch=facts)

    # A host often has no cuBLAS but the one that came with torch.
    cublas = f"MIG_CUBLAS_PATH={Path(facts['cublas']).parent}"
    forwarded = ["/usr/bin/env", cublas, *prefix, BUILD / "bin/mig-run"]
    routes = {"direct": [], label: forwarded}
    decoding(report, python, routes)
    for program in ("eager.py", "machine_code.py"):
        compute(report, routes, "pytorch", program, python, "-B", PROGRAMS / program)

    folder, major = Path(facts["cublas"]).parent, facts["cuda"].partition(".")[0]
    path = ":".join(filter(None, (str(folder), os.environ.get("LD_LIBRARY_PATH"))))
    routes["direct"] = ["/usr/bin/env", f"LD_LIBRARY_PATH={path}"]
    for program in ("blas_numbers.py", "blas_conformance.py"):
        argv = *PYTHON, PROGRAMS.with_name("programs") / program
        argv = "/usr/bin/env", f"MIG_TEST_CUBLAS={major}", *argv
        compute(report, routes, "pytorch", program, *argv)
