# SPDX-License-Identifier: GPL-2.0
"""Runs NVIDIA's tests of cuda-bindings, and sorts them into passed, unsupported and failed.

usage: cuda_bindings.py CHECKOUT [PYTEST-OPTION...]     CHECKOUT is of NVIDIA's cuda-python
"""

import ctypes
import importlib.metadata
import re
import sys
from collections import Counter, defaultdict
from pathlib import Path

import pytest

# They need a compiler, a display or GPUDirect Storage.
LEFT_OUT = "cython", "test_graphics_apis.py", "test_cufile.py"
# These tests never reach the driver, so they say nothing of ours.
LEFT_OUT += "test_nvrtc.py", "test_nvjitlink.py", "test_nvvm.py", "test_utils.py"
REFUSAL = re.compile("NOT_SUPPORTED|NotSupported")


def use_the_shared_runtime():
    """The wheel has NVIDIA's Runtime linked in. Its other modules call that through a table."""
    major = importlib.metadata.version("cuda-bindings").split(".")[0]
    runtime, api = ctypes.CDLL(f"libcudart.so.{major}"), ctypes.pythonapi
    api.PyCapsule_GetName.restype, api.PyCapsule_New.restype = ctypes.c_void_p, ctypes.py_object
    module = importlib.import_module("cuda.bindings._bindings.cyruntime")
    module.replaced = dict(module.__pyx_capi__)
    for name, capsule in module.replaced.items():
        if hasattr(runtime, name[1:]):
            signature = ctypes.c_void_p(api.PyCapsule_GetName(ctypes.py_object(capsule)))
            module.__pyx_capi__[name] = api.PyCapsule_New(runtime[name[1:]], signature, None)


class Sorter:
    def __init__(self):
        self.counts, self.names = defaultdict(Counter), defaultdict(list)

    def pytest_runtest_logreport(self, report):
        if report.passed and report.when != "call":
            return
        outcome = report.outcome
        if report.failed and REFUSAL.search(report.longreprtext):
            outcome = "unsupported"
        path, _, name = report.nodeid.partition("::")
        self.counts["nvml" if "nvml" in path else Path(path).stem][outcome] += 1
        self.names[outcome].append(name)

    def show(self):
        for outcome in "unsupported", "failed":
            print(f"{outcome}: {' '.join(self.names[outcome])}")
        total = sum(self.counts.values(), Counter())
        for name, counts in (self.counts | {"all": total}).items():
            outcomes = "passed", "unsupported", "failed", "skipped"
            print(f"{name}: {', '.join(f'{counts[each]} {each}' for each in outcomes)}")


def main(checkout=None, *options):
    tests, sorter = Path(checkout or "") / "cuda_bindings/tests", Sorter()
    if not checkout or not tests.is_dir():
        sys.exit(__doc__.splitlines()[-1])
    use_the_shared_runtime()
    quiet = "-q", "-p", "no:cacheprovider", "--no-showlocals", "--tb=line", "-rN"
    ignored = (f"--ignore={tests / name}" for name in LEFT_OUT)
    status = pytest.main([*quiet, *ignored, *options, str(tests)], [sorter])
    sorter.show()
    return status if status > 1 else bool(sorter.names["failed"])


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
