# SPDX-License-Identifier: GPL-2.0
"""Runs a benchmark's parts in the test host."""

import os
import subprocess
import sys
import uuid
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "selftests"))

from common import TOP, run, wait_for

rig = hypervisors = spares = None
if INSIDE := "MIG_VM_KERNEL" in os.environ:
    import hypervisors  # noqa: F401
    import rig
    import spares

MDPY = Path("/sys/class/mdev_bus/mdpy/mdev_supported_types/mdpy-vga")


def new_mdpy(host):
    run("insmod", rig.CACHE / "mdpy/mdpy.ko")
    host.addCleanup(run, "rmmod", "mdpy")
    rig.write(MDPY / "create", name := str(uuid.uuid4()))
    return name


def settle():
    """Waits for the workers to go, and for each slice that has no lease to have its spare."""
    wait_for(lambda: not rig.dump("channel-get"), "the workers to go")
    for each in rig.dump("slice-get"):
        if not each.get("lease"):
            spares.wait(each["slice"])


def run_parts(parts):
    met = []
    for part in parts:
        host = rig.HostTest()
        host.setUp()
        try:
            met += part(host)
        finally:
            host.doCleanups()
    return all(met)


def boot_for(names, icount):
    argv = (TOP / "tools/testing/vm/host", "--kernel", "6.12", "--", sys.argv[0], *names)
    env = os.environ | {"MIG_VM_ICOUNT": icount}
    return not names or not subprocess.call(argv, env=env, stdin=subprocess.DEVNULL)


def main(usage, timed, counted=()):
    """The counted parts run on the instruction clock. Returns the exit status."""
    parts = {part.__name__.replace("_", "-"): part for part in (*counted, *timed)}
    names = sys.argv[1:] or list(parts)
    if not set(names) <= set(parts):
        return usage
    if INSIDE:
        return not run_parts(parts[name] for name in names)
    run(TOP / "tools/testing/vm/fetch", "mdpy")
    run(TOP / "tools/testing/vm/small-guest")
    return not all([
        boot_for([name for name in names if parts[name] in counted], "1"),
        boot_for([name for name in names if parts[name] in timed], ""),
    ])  # fmt: skip
