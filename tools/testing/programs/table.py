# SPDX-License-Identifier: GPL-2.0
"""Runs a table of API sequences on whichever library the loader finds, or compares two runs.

usage: table.py FILE [SEQUENCE...]

It prints a line of JSON for each step. Documentation/nvidia.rst describes the format of a table.
"""

import ast
import json
import os
import re
import signal
import sys
from dataclasses import dataclass, field
from pathlib import Path

TABLES = Path(__file__).with_name("tables")
STEP_SECONDS = 60
# The value of a step that the library is too old for. Nothing is compared with it.
TOO_OLD = "too old"


@dataclass
class Step:
    sequence: str
    line: int
    text: str
    # The words that describe a way, and what the step may give there instead.
    exceptions: list = field(default_factory=list)


def read(path):
    """Returns the preamble, and each sequence's steps."""
    preamble, sequences, name = "", {}, None
    for number, text in enumerate(Path(path).read_text().splitlines(), 1):
        if heading := re.fullmatch(r"\[([\w-]+)\]", text):
            name = heading[1]
            sequences[name] = []
        elif not name:
            preamble += text + "\n"
        elif text.startswith(" "):
            exception = re.fullmatch(r" +! ([\w ]+): (.+?) -- \w.*", text)
            assert exception, f"{path}:{number}: expected ! WAY: OUTCOME -- REASON"
            sequences[name][-1].exceptions.append((set(exception[1].split()), exception[2]))
        elif text and not text.startswith("#"):
            sequences[name].append(Step(name, number, text))
    return preamble, sequences


def outcome(text, names):
    """An assignment gives only its status, since handles and addresses differ between runs."""
    try:
        if isinstance(ast.parse(text).body[0], ast.Expr):
            value = eval(text, names)
            return "ok" if value == () else repr(value)
        exec(text, names)
        return "ok"
    except names["Error"] as error:
        return str(error)


def run_sequence(preamble, steps):
    names = {}
    exec(preamble, names)
    for step in steps:
        signal.alarm(STEP_SECONDS)
        print(json.dumps([step.line, outcome(step.text, names)]), flush=True)


def outcomes(output):
    return dict(json.loads(line) for line in output.splitlines())


def compare(steps, reference, found, way):
    """Returns a line for each disagreement, and the exceptions that were needed."""
    problems, needed = [], set()
    for step in steps:
        expected, got = reference[step.line], found[step.line]
        if expected == repr(TOO_OLD):
            continue
        listed = {
            (step.line, i)
            for i, (words, allowed) in enumerate(step.exceptions)
            if words <= {"any", *way.split()} and allowed == got
        }
        if got != expected and not listed:
            problems.append(f"line {step.line}, {way}: {step.text} gives {got}, not {expected}")
        elif got != expected:
            needed |= listed
    return problems, needed


def main(path, *wanted):
    preamble, sequences = read(path)
    for name in wanted or sequences:
        # Each starts from a library that has not been initialised.
        if not os.fork():
            run_sequence(preamble, sequences[name])
            sys.exit()
        if status := os.waitstatus_to_exitcode(os.wait()[1]):
            sys.exit(f"the sequence {name} ended with status {status}")


if __name__ == "__main__":
    main(*sys.argv[1:])
