# SPDX-License-Identifier: GPL-2.0
"""Runs commands within time limits, and keeps a report that is whole after each of them."""

import json
import os
import signal
import subprocess
import tempfile
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass

KEPT_CHARACTERS = 4000


@dataclass
class Outcome:
    # passed, failed, timed out, skipped, or not run.
    result: str
    stdout: str = ""
    stderr: str = ""
    seconds: float = 0


class Report:
    def __init__(self, path, seconds, **facts):
        self.path, self.deadline = path, time.monotonic() + seconds
        self.contents = {"complete": False, **facts, "tests": []}
        self.note()

    def note(self, **facts):
        self.contents |= facts
        draft = self.path.with_suffix(".new")
        draft.write_text(json.dumps(self.contents, indent=1) + "\n")
        draft.replace(self.path)

    def run(self, argv, limit, **options):
        """The output goes to files, since a process stuck in a driver would keep a pipe open."""
        start = time.monotonic()
        if start + limit > self.deadline:
            return Outcome("not run", stderr="the check's time is up")
        with (
            tempfile.TemporaryFile("w+", errors="replace") as out,
            tempfile.TemporaryFile("w+", errors="replace") as err,
        ):
            streams = {"stdin": subprocess.DEVNULL, "stdout": out, "stderr": err}
            process = subprocess.Popen(argv, start_new_session=True, **streams, **options)
            try:
                result = "failed" if process.wait(limit) else "passed"
            except subprocess.TimeoutExpired:
                result = "timed out"
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
            if result == "failed":
                print(f"exit status {process.returncode}", file=err)
            out.seek(0)
            err.seek(0)
            return Outcome(result, out.read(), err.read(), time.monotonic() - start)

    def add(self, stage, name, route, outcome):
        self.contents["tests"].append({
            "stage": stage, "name": name, "route": route, "result": outcome.result,
            "seconds": round(outcome.seconds, 2),
            "output": (outcome.stdout + outcome.stderr)[-KEPT_CHARACTERS:],
        })  # fmt: skip
        self.note()
        print(f"{outcome.result:10}{stage}: {name}, {route}", flush=True)

    def finish(self):
        """Returns whether all is well."""
        counts = Counter(test["result"] for test in self.contents["tests"])
        self.note(complete=True, counts=counts)
        print(", ".join(f"{count} {result}" for result, count in counts.items()))
        print(f"The report is {self.path}")
        return counts.keys() <= {"passed", "skipped"}
