# SPDX-License-Identifier: MIT
"""Extracts the facts of each release of a library that is served wholly in the guest.

They are what extract.py takes from the headers, and the names that NVIDIA's library exports.

usage: extract_served.py [--check] INCLUDE-ROOT SPEC...
"""

import os
import subprocess
from pathlib import Path
from typing import Any

import yaml

import command
from extract import extract, one_fact_a_line


def exports(library: Path) -> dict[str, Any]:
    rows = subprocess.check_output(["nm", "-D", "--defined-only", library], text=True).splitlines()
    names = (name.partition("@")[0] for _, kind, name in map(str.split, rows) if kind in "TW")
    return dict.fromkeys(sorted(names), 1)


def text_of(source: dict[str, Any], root: Path) -> str:
    os.environ["CPATH"] = str(root / source.get("also_include", source["directory"]))
    facts = extract(source, root)
    if "exports" in source:
        facts["exports"] = exports(root / source["exports"])
    return one_fact_a_line(facts)


def files(spec: Path, root: Path) -> dict[Path, str]:
    # Without a header, the facts are those of another specification.
    return {
        spec.parent / source["file"]: text_of(source, root)
        for source in yaml.safe_load(spec.read_text())["releases"].values()
        if "header" in source
    }


if __name__ == "__main__":
    command.run_extractor(files, __doc__)
