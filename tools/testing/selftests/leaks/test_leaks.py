# SPDX-License-Identifier: GPL-2.0
"""Needs the debug kernel, booted with kmemleak=on."""

import os
import time
from pathlib import Path

import rig
import vfio
from kernel import test_allocation, test_migration
from rig import HostTest
from vfio import Device

KMEMLEAK = Path("/sys/kernel/debug/kmemleak")


class Leaks:
    timeout = 3600

    def setUp(self):
        super().setUp()
        rig.write(KMEMLEAK, "clear")

    def tearDown(self):
        self.doCleanups()
        rig.unload_module()
        # It reports only objects that are 5 s old and unchanged since the last scan.
        for pause in (6, 1):
            time.sleep(pause)
            rig.write(KMEMLEAK, "scan")
        self.assertEqual(KMEMLEAK.read_text(), "")


class Cycles(Leaks, HostTest):
    def test_10000_cycles(self):
        eventfd = os.eventfd(0)
        self.addCleanup(os.close, eventfd)
        for cycle in range(10000):
            if cycle % 100 == 0:
                rig.register()
            name = rig.create("small")
            rig.do("slice-set", slice=name, generation=cycle + 1, state="ready", instance="MIG-0")
            with Device(name) as device:
                device.set_irqs(vfio.MSIX, 0, [eventfd, eventfd])
                device.open_channel(0)
                device.write(vfio.WINDOW, 0, b"x")
                vfio.Worker(cycle + 1, 0).close()
            rig.do("channel-release", lease=cycle + 1, index=0, generation=cycle + 1)
            rig.remove(name)
            if cycle % 100 == 99:
                rig.do("gpu-del", pci=rig.PCI[0])
            if cycle % 1000 == 999:
                print(f"# {cycle + 1} cycles", flush=True)
        self.assertEqual(rig.listed("totals")[0]["leases"], 10000)


class Allocation(Leaks, test_allocation.Allocation):
    pass


class MovesThatLackMemory(Leaks, test_allocation.Moves):
    pass


class MovesThatAreKilled(Leaks, test_migration.Kills):
    pass
