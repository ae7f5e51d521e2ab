# SPDX-License-Identifier: MIT
"""How each of the driver's functions finds its slice, in a process that has several."""

import re
from collections.abc import Iterator

from model import Arg, Function

# Each slice has its own twin of these. A CUfunction may be a kernel.
TWINNED = "library", "kernel", "function"
# Results that identify a context, a stream or a capture in the whole process.
SERIALS = "ctxId", "greenCtxId", "streamId", "id_out"


def is_twinned(arg: Arg) -> bool:
    return bool(arg.kind and arg.kind.name in TWINNED)


def from_signature(function: Function) -> str:
    """Its stream decides, or else its device, its first handle or its first device pointer."""
    handles = function.with_role("USE", "DESTROY")
    twins = [f"route_twin((void **)&{arg.name})" for arg in handles if is_twinned(arg)]
    needs_context = function.number and "contextless" not in function.mode
    by_device = "route_into" if needs_context else "route_device"
    choices = [
        *(f"ROUTE_HANDLE({arg.name})" for arg in handles if arg.kind and arg.kind.is_stream),
        *(f"{by_device}(&{arg.name})" for arg in function.args if arg.ctype == "CUdevice"),
        *(f"ROUTE_{'CODE' if is_twinned(arg) else 'HANDLE'}({arg.name})" for arg in handles),
        *(f"route_address({arg.name})" for arg in function.args if arg.ctype == "CUdeviceptr"),
    ]
    return " ?: ".join(choices[:1] + twins) or "CUDA_SUCCESS"


def route(function: Function, exceptions: dict[str, str]) -> str:
    """A C expression. guest/cuda/route.h has what it calls."""
    found = (text for pattern, text in exceptions.items() if re.fullmatch(pattern, function.name))
    return next(found, "") or from_signature(function)


def renamed_results(function: Function) -> Iterator[str]:
    """C expressions that turn a slice's results into the process's."""
    for arg in function.args:
        if arg.ctype == "CUdevice *":
            yield f"route_name_device({arg.name})"
        elif arg.name in SERIALS:
            yield f"route_name_serial((uint64_t *){arg.name})"
