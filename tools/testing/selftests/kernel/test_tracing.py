# SPDX-License-Identifier: GPL-2.0
"""The tracepoints, read through tracefs."""

import os
import re
from pathlib import Path

import rig
from common import run
from rig import HostTest, release
from vfio import Device, Worker


class Tracing(HostTest):
    def test_a_slices_whole_life(self):
        run("mount", "-t", "tracefs", "none", self.dir)
        self.addCleanup(run, "umount", self.dir)
        instance = Path(self.dir, "instances/test")
        instance.mkdir()
        self.addCleanup(instance.rmdir)
        rig.write(instance / "events/mig_mdev/enable", 1)

        name = rig.ready_slice()
        with Device(name) as device, Worker(1, 0):
            device.open_channel(0)
            rig.do("lease-set", lease=1, revoked=True)
        release(1, 0)
        rig.report(name, "failed", reason="100%s broken")
        rig.remove(name)

        trace = (instance / "trace").read_text().replace(name, "S")
        me = os.getpid()
        self.assertEqual(re.findall(r" mig_(\w+_state: .*)", trace), [
            "slice_state: slice=S state=pending slots=0x1 text=",
            "slice_state: slice=S state=ready slots=0x1 text=MIG-S",
            "lease_state: lease=1 slice=S state=open",
            f"channel_state: lease=1 index=0 state=free worker={me}",
            f"channel_state: lease=1 index=0 state=open worker={me}",
            "lease_state: lease=1 slice=S state=revoked",
            f"channel_state: lease=1 index=0 state=draining worker={me}",
            "lease_state: lease=1 slice=S state=ended",
            "channel_state: lease=1 index=0 state=free worker=0",
            "lease_state: lease=1 slice=S state=retired",
            "slice_state: slice=S state=failed slots=0x1 text=100%s broken",
            "slice_state: slice=S state=removed slots=0x1 text=",
        ])  # fmt: skip
