# SPDX-License-Identifier: GPL-2.0
"""Runs unittest files and reports in KTAP.

usage: ktap.py [-k PATTERN]... FILE|DIRECTORY...
"""

import argparse
import signal
import sys
import time
import unittest
from pathlib import Path

DEFAULT_TIMEOUT = 600


def cases(suite):
    for item in suite:
        if isinstance(item, unittest.TestSuite):
            yield from cases(item)
        else:
            yield item


def expire(signum, frame):
    raise TimeoutError("the test ran past its time limit")


class Result(unittest.TestResult):
    """One line for each test, and for each class or module that cannot be set up."""

    def __init__(self):
        super().__init__()
        self.number = 0
        self.seen = (0, 0, 0)
        self.started = None

    def startTest(self, test):
        super().startTest(test)
        self.started = time.monotonic()
        signal.alarm(getattr(test, "timeout", DEFAULT_TIMEOUT))

    def stopTest(self, test):
        signal.alarm(0)
        print(f"# {test.id()}: {time.monotonic() - self.started:.1f} s")
        self.started = None
        self.report(test)

    def addError(self, test, err):
        super().addError(test, err)
        if self.started is None:
            self.report(test)

    def addSkip(self, test, reason):
        super().addSkip(test, reason)
        if self.started is None:
            self.report(test)

    def report(self, test):
        errors, failures, skips = self.seen
        self.seen = (len(self.errors), len(self.failures), len(self.skipped))
        faults = self.errors[errors:] + self.failures[failures:]
        for part, text in faults:
            print("".join(f"# {line}\n" for line in f"{part}\n{text}".splitlines()), end="")
        skip = f" # SKIP {self.skipped[skips][1]}" if self.skipped[skips:] and not faults else ""
        self.number += 1
        print(f"{'not ok' if faults else 'ok'} {self.number} {test.id()}{skip}", flush=True)


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("-k", action="append")
    parser.add_argument("paths", nargs="+", type=Path)
    args = parser.parse_args()

    tests, wanted = [], ["_FailedTest", *(args.k or [""])]
    for path in args.paths:
        where = (path, "test_*.py") if path.is_dir() else (path.parent, path.name)
        found = cases(unittest.TestLoader().discover(str(where[0]), where[1]))
        tests += [test for test in found if any(part in test.id() for part in wanted)]
    if not tests:
        sys.exit("ktap.py: no test matches")

    signal.signal(signal.SIGALRM, expire)
    print(f"KTAP version 1\n1..{len(tests)}", flush=True)
    result = Result()
    unittest.TestSuite(tests).run(result)
    return not result.wasSuccessful()


if __name__ == "__main__":
    sys.exit(main())
