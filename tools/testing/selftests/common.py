# SPDX-License-Identifier: GPL-2.0
"""What the tests on this machine and those in the test host share."""

import glob
import os
import subprocess
import time
from pathlib import Path

TOP = Path(__file__).resolve().parents[3]
BUILD = TOP / "build"
LIBDIR = BUILD / "lib/mig-mdev"
# Set by make test-long: more rounds, more seeds.
LONG = bool(os.environ.get("MIG_TEST_LONG"))


def run(*argv, status=0, **options):
    """Runs a command, captures its text, and insists on its exit status unless that is None."""
    argv = [str(word) for word in argv]
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    done = subprocess.run(argv, capture_output=True, text=True, check=False, **options)
    if status is not None and done.returncode != status:
        raise AssertionError(
            f"{' '.join(argv)} exited with {done.returncode}:\n{done.stdout}{done.stderr}"
        )
    return done


def matching(top, pattern):
    """For a tree that changes meanwhile: Path.glob() fails if a directory goes under it."""
    names = glob.glob(pattern, root_dir=top, recursive=True, include_hidden=True)
    return [Path(top, name) for name in names]


def wait_for(condition, what, timeout=60, pause=0.02):
    """Returns the first true value of condition()."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"gave up waiting for {what}")
        time.sleep(pause)
    return value
