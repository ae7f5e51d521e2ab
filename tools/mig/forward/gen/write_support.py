# SPDX-License-Identifier: MIT
"""The manual's page of the functions that work, and of why the others do not."""

import re
import textwrap
from collections.abc import Iterable

from model import Library

HEAD = """.. SPDX-License-Identifier: MIT
.. Written by scripts/spec-regen from tools/mig/forward/spec. Do not edit.

===================
Supported functions
===================

{works} functions of the CUDA Driver API work and {absent} do not. A name here stands for its
current forms, not those with 32-bit pointers.

{share}

Every symbol of ``cuda.h`` exists, and ``cuGetProcAddress`` finds it by version. One that does not
work returns ``CUDA_ERROR_NOT_SUPPORTED``, and the first time says why on standard error. To add
one, see :ref:`adding-a-call`.
"""
# A function is in the first area whose pattern its name matches.
AREAS = {
    "Graphs": "Graph|Capture|Capturing",
    "Modules and libraries": "Module|Library|Link",
    "Functions and launches": "Func|Kernel|Launch|Occupancy",
    "Copies and memsets": "Memcpy|Memset",
    "Memory": "Mem|Pointer",
    "Streams and events": "Stream|Event",
    "Contexts": "Ctx",
    "Devices": "Device",
    "Other": "",
}


def stem(symbol: str) -> str:
    return symbol.partition("_")[0]


def section(title: str, groups: dict[str, str], order: Iterable[str]) -> list[str]:
    """@groups gives each function's heading."""
    parts = [f"{title}\n{'=' * len(title)}\n"]
    for heading in order:
        if names := ", ".join(sorted(name for name in groups if groups[name] == heading)):
            listed = textwrap.fill(names, 100, initial_indent="    ", subsequent_indent="    ")
            parts.append(f"{heading[0].upper()}{heading[1:]}\n{listed}\n")
    return parts


def share(works: int, reasons: Iterable[str], uncounted: list[str]) -> str:
    """@reasons has one for each absent function."""
    counted = works + sum(reason not in uncounted for reason in reasons)
    return textwrap.fill(
        f"Leaving out graphics interop, multicast and private tables, that is {works} of {counted},"
        f" or {1000 * works // counted / 10}%.",
        100,
    )


def page(library: Library) -> str:
    works = {
        stem(function.name): next(a for a, p in AREAS.items() if re.search(p, function.name))
        for function in library.public
        if not function.absent
    }
    reasons = library.absent | {f.name: f.absent for f in library.public if f.absent}
    absent = {stem(name): reasons[name] for name in sorted(reasons) if stem(name) not in works}
    return "\n".join(
        [
            HEAD.format(
                works=len(works),
                absent=len(absent),
                share=share(len(works), absent.values(), library.uncounted),
            ),
            *section("What works", works, sorted(AREAS, key=lambda area: (area == "Other", area))),
            *section("What does not, and why", absent, sorted(set(absent.values()), key=str.lower)),
        ]
    )
