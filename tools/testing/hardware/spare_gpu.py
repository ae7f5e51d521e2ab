# SPDX-License-Identifier: GPL-2.0
"""The hardware check's second stage: carves a slice, computes in a guest, and removes it.

usage: spare_gpu.py PCI|UUID [MIGD-OPTION...]
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "selftests"))

import programs
from common import BUILD, TOP, run, wait_for

GUEST = TOP / "tools/testing/vm/guest"
MIGCTL = BUILD / "bin/migctl"
PINNED_MIB = 256
# migd notes each instance here before it makes it, and erases the note once it is destroyed.
INTENTS = Path("/run/mig-mdev/gpus")


def listed(what):
    return [json.loads(line) for line in run(MIGCTL, what, "--json").stdout.splitlines()]


def step(name, function):
    start = time.monotonic()
    result = function()
    print(f"{name}: ok, {time.monotonic() - start:.1f} s", flush=True)
    return result


def exercise(wanted, migd):
    def registered():
        assert migd.poll() is None, "migd exited"
        return next((gpu for gpu in listed("gpus") if wanted in (gpu["pci"], gpu["gpu"])), None)

    def intents():
        return set((INTENTS / gpu["gpu"]).glob("*"))

    def compute():
        both = f"{BUILD}/testing/matmul && {BUILD}/testing/last-word {PINNED_MIB}"
        programs.correct(run(GUEST, name, "--", "sh", "-c", both, timeout=600), 2)

    def remove():
        wait_for(lambda: not run(MIGCTL, "remove", name, status=None).returncode, "the removal")
        wait_for(lambda: intents() == before, "the instance to be destroyed")

    def account():
        def records():
            return {event["type"]: event for event in listed("events") if event["slice"] == name}

        found = wait_for(lambda: "activity" in (seen := records()) and seen, "the lease's activity")
        assert found["checkin"]["ready_ns"] and found["activity"]["launches"], found

    gpu = step("register", lambda: wait_for(registered, f"migd to register {wanted}"))
    profile = min(gpu["profiles"], key=lambda p: (p["size"], len(p["profile"])))["profile"]
    print(f"{gpu['model']}, profile {profile}")
    before = intents()
    create = "create", "--profile", profile, "--pinned-memory", PINNED_MIB
    name = run(MIGCTL, *create, "--gpu", wanted).stdout.strip()
    try:
        step("carve", lambda: run(MIGCTL, *create, "--uuid", name, "--wait"))
        assert intents() != before, f"migd noted nothing in {INTENTS}"
        step("boot a guest and compute", compute)
        step("account", account)
    finally:
        step("remove", remove)


def main():
    if len(sys.argv) < 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    if os.geteuid() or not Path("/sys/module/mig_mdev").exists():
        sys.exit("the second stage needs root, and mig_mdev.ko loaded")
    if listed("slices"):
        sys.exit("this host has slices, so it is not spare: migctl slices lists them")
    wanted, failure = sys.argv[1], None
    with ExitStack() as stack:
        log = stack.enter_context(tempfile.TemporaryFile("w+"))
        argv = BUILD / "bin/migd", "--gpu", wanted, *sys.argv[2:]
        migd = stack.enter_context(subprocess.Popen(argv, stderr=log))
        try:
            exercise(wanted, migd)
        except (AssertionError, subprocess.TimeoutExpired) as error:
            failure = error
        finally:
            migd.terminate()
            migd.wait()
        log.seek(0)
        print(f"\n{log.read()}\nSecond stage: {f'FAILED: {failure}' if failure else 'passed'}")
    return bool(failure)


if __name__ == "__main__":
    sys.exit(main())
