# SPDX-License-Identifier: GPL-2.0
"""Spare workers, as an operator sees them in /proc."""

from contextlib import suppress
from pathlib import Path

import rig
from common import wait_for


def of_slice(name):
    """The pid of the slice's spare if that has nothing left to prepare, or None."""
    instance = rig.get_slice(name).get("instance", "none")
    for pid in rig.processes("mig-spare"):
        with suppress(OSError):
            threads = [comm.read_text() for comm in Path(f"/proc/{pid}/task").glob("*/comm")]
            if "spare-ready\n" in threads and instance in Path(f"/proc/{pid}/cmdline").read_text():
                return pid
    return None


def wait(name, other_than=None):
    def look():
        return (pid := of_slice(name)) != other_than and pid

    return wait_for(look, f"the spare of {name}", timeout=180)
