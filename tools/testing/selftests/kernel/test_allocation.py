# SPDX-License-Identifier: GPL-2.0
"""Fails each allocation of an operation in turn, and insists that nothing is left of it."""

import functools
import itertools
import os
import re
from contextlib import suppress
from pathlib import Path

import rig
import vfio
from rig import PCI, HostTest, dump, needs_debug_kernel
from vfio import Device

DEBUG = Path("/sys/kernel/debug")


@functools.cache
def addresses(function):
    symbols = Path("/proc/kallsyms").read_text()
    return re.search(rf"(\w+) t {function}\n(\w+) ", symbols).groups()


@needs_debug_kernel
class Allocation(HostTest):
    def setUp(self):
        super().setUp()
        for allocator in ("failslab", "fail_page_alloc"):
            rig.write(DEBUG / allocator / "verbose", 0)
            rig.write(DEBUG / allocator / "ignore-gfp-wait", 0)
            # VFIO's own error path there warns, in vfio_group_release(), for any driver.
            for end, address in zip(("start", "end"), addresses("vfio_create_group"), strict=True):
                rig.write(DEBUG / allocator / f"reject-{end}", f"0x{address}")
        rig.write(DEBUG / "fail_page_alloc/min-order", 0)

    def fail_each(self, operation, check, least):
        """check() is told whether the operation succeeded, and undoes it."""
        control = os.open("/proc/thread-self/fail-nth", os.O_RDWR)
        self.addCleanup(os.close, control)
        failures = 0
        for nth in itertools.count(1):
            succeeded = False
            os.pwrite(control, b"%d" % nth, 0)
            with suppress(OSError):
                operation()
                succeeded = True
            left = int(os.pread(control, 16, 0))
            os.pwrite(control, b"0", 0)
            failures += not check(succeeded)
            if left:
                break
        self.assertTrue(succeeded)
        self.assertGreaterEqual(failures, least)

    def test_registration(self):
        message = rig.encode("gpu-new", rig.catalogue())

        def check(sent):
            with suppress(OSError):
                while True:
                    rig.take_answer()
            made = bool(dump("gpu-get"))
            parent = Path("/sys/bus/pci/devices", PCI[0], "mdev_supported_types")
            self.assertEqual(len(list(parent.glob("*/create"))), 2 * made)
            if made:
                rig.do("gpu-del", pci=PCI[0])
            self.assertFalse(parent.exists())
            return made

        self.fail_each(lambda: rig.netlink().sock.send(message), check, 20)

    def test_create(self):
        rig.register()
        name = "11111111-2222-4333-8444-555555555555"

        def check(created):
            self.assertEqual((rig.available("big"), (rig.SLICES / name).exists()),
                             (2 - created, created))  # fmt: skip
            if created:
                rig.remove(name)
            return created

        self.fail_each(lambda: rig.create("big", name=name), check, 20)

    def test_open(self):
        device = self.enterContext(Device(rig.ready_slice()))
        os.close(device.fds.pop())

        def check(opened):
            self.assertEqual(len(dump("lease-get")), opened)
            if opened:
                os.close(device.fds.pop())
            return opened

        self.fail_each(device.open_again, check, 6)
        self.assertEqual(len(rig.events("checkout")), len(rig.events("checkin")))

    def test_attach_and_interrupts(self):
        device = self.enterContext(Device(rig.ready_slice()))
        eventfd = device.keep(os.eventfd(0))
        device.open_channel(0)

        def use():
            device.set_irqs(vfio.MSIX, 0, [eventfd] * 5)
            vfio.Worker(1, 0).close()

        def check(used):
            (channel,) = dump("channel-get")
            self.assertEqual("generation" in channel, used)
            if used:
                rig.do("channel-release", lease=1, index=0, generation=channel["generation"])
                device.reset()
                device.open_channel(0)
            return used

        self.fail_each(use, check, 4)
