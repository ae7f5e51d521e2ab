# SPDX-License-Identifier: GPL-2.0
"""The libraries' specifications and constants, as the generator writes them for Python."""

import importlib
import sys

from common import BUILD

sys.path.append(str(BUILD / "gen"))
cuda, nvml, sample, cublas, cublaslt = (
    importlib.import_module(f"{name}_spec")
    for name in ("cuda", "nvml", "sample", "cublas", "cublaslt")
)
MATH = [importlib.import_module(f"cu{name}_spec") for name in ("dnn", "fft", "solver", "rand")]
MATH_CALLS = {name: f for each in MATH for name, f in each.FUNCTIONS.items() if f["number"]}
# Everything that crosses a channel, by name.
BLAS_CALLS = {name: f for name, f in (cublas.FUNCTIONS | cublaslt.FUNCTIONS).items() if f["number"]}
CALLS = {name: f for name, f in (cuda.FUNCTIONS | sample.FUNCTIONS).items() if f["number"]}


def declared(library):
    return {name for name, function in library.FUNCTIONS.items() if function["public"]}


def traced(library):
    """The functions that work, and that MIG_TRACE shows."""
    functions = library.FUNCTIONS
    return {
        n for n in declared(library) if not (functions[n]["untraced"] or functions[n]["absent"])
    }


def saved_kinds():
    """The number of each kind of object that a restore must bring back, by name."""
    kinds = (kind for each in (cuda, cublas, cublaslt, *MATH) for kind in each.KINDS.values())
    return {k["name"]: k["number"] for k in kinds if k["saved"] not in ("transient", "in_guest")}
