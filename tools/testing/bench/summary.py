# SPDX-License-Identifier: GPL-2.0
"""Runs benchmarks, and ends with one table of their goals. Fails if any is missed.

usage: summary.py BENCHMARK...
"""

import subprocess
import sys
from pathlib import Path

from pairs import MET, MISSED


def goals_of(benchmark):
    """Passes its output on. Goals are read from there, because some are judged inside a VM."""
    rows, crashed, pipes = [], False, {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen([benchmark], errors="replace", **pipes) as process:
        for line in map(str.rstrip, process.stdout):
            print(line, flush=True)
            rows += [(end == MET, line[: -len(end)]) for end in (MET, MISSED) if line.endswith(end)]
            # An exception has the same exit status as a missed goal.
            crashed |= line.startswith("Traceback ")
    if crashed or not rows or process.returncode != any(not met for met, _ in rows):
        rows.append((False, f"it did not finish: exit status {process.returncode}"))
    return rows


def main(benchmarks):
    rows = [(met, Path(path).stem, text) for path in benchmarks for met, text in goals_of(path)]
    missed, width = sum(not met for met, _, _ in rows), max(len(name) for _, name, _ in rows)
    print(f"\n{'Result':8}{'Benchmark':{max(width, 9)}}  Goal")
    for met, name, text in sorted(rows, key=lambda row: not row[0]):
        print(f"{'met' if met else 'MISSED':8}{name:{max(width, 9)}}  {text}")
    print(f"{len(rows) - missed} met, {missed} missed")
    return bool(missed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]) if sys.argv[1:] else __doc__)
