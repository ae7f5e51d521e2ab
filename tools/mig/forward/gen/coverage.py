# SPDX-License-Identifier: MIT
"""Writes the coverage table at the end of Documentation/cuda.rst from the tables of calls.

usage: coverage.py [--check]
"""

import re
import sys
import textwrap
from pathlib import Path

TOOLS = Path(__file__).resolve().parents[2]
PAGE = TOOLS.parents[1] / "Documentation/cuda.rst"
MARK = ".. The rest is written by tools/mig/forward/gen/coverage.py.\n"
# A function is in the first area whose pattern its name matches.
AREAS = {
    "Arrays, textures and interop": "Array|Mipmap|Tex|Surf|Tensor|Graphics|External|toA|Ato[DH]",
    "Graphs": "Graph|Capture|Capturing|UserObject",
    "Modules and libraries": "Module|Library|Link",
    "Functions and launches": "Func|Kernel|Launch|Occupancy|Param",
    "Copies and memsets": "Memcpy|Memset",
    "Memory": "Mem|Pointer|Multicast|Ipc",
    "Streams and events": "Stream|Event",
    "Contexts": "Ctx",
    "Devices": "Device|Dev",
    "Other": "",
}


def names(path: str, macro: str) -> set[str]:
    return set(re.findall(rf"\b{macro}\((cu[A-Za-z0-9]+)", (TOOLS / path).read_text()))


def area_of(name: str) -> str:
    return next(area for area, pattern in AREAS.items() if re.search(pattern, name))


def cell(start: str, functions: set[str], area: str) -> str:
    text = ", ".join(sorted(name for name in functions if area_of(name) == area))
    return textwrap.fill(text or "none", 100, initial_indent=start, subsequent_indent=" " * 7)


def table() -> str:
    # This one is declared, and only ever refuses.
    supported = names("nvidia/cuda_api.h", "X") - {"cuGetExportTable"}
    missing = names("forward/guest/cuda/symbols.def", "MISSING") - supported | {"cuGetExportTable"}
    lines = [
        f"\n{len(supported)} functions work and {len(missing)} do not.\n",
        ".. list-table::\n   :header-rows: 1\n",
        "   * - Area\n     - Works\n     - ``CUDA_ERROR_NOT_SUPPORTED``",
    ]
    for area in sorted(AREAS, key=lambda area: (area == "Other", area)):
        lines += [f"   * - {area}", *(cell("     - ", side, area) for side in (supported, missing))]
    return "\n".join(lines) + "\n"


def main() -> None:
    old = PAGE.read_text()
    new = old[: old.index(MARK)] + MARK + table()
    if not sys.argv[1:]:
        PAGE.write_text(new)
    elif sys.argv[1:] != ["--check"]:
        sys.exit(__doc__)
    elif new != old:
        sys.exit(f"{PAGE} is out of date: run python3 {sys.argv[0]}")


main()
