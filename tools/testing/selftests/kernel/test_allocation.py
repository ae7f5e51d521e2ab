# SPDX-License-Identifier: GPL-2.0
"""Fails each allocation of an operation in turn, and insists that nothing is left of it."""

import bisect
import errno
import fcntl
import itertools
import os
import re
from contextlib import suppress
from pathlib import Path
from threading import Event

import rig
import saving
import vfio
from kernel import test_migration
from rig import PCI, HostTest, dump, needs_debug_kernel
from vfio import Device

ALLOCATORS = [Path("/sys/kernel/debug", name) for name in ("failslab", "fail_page_alloc")]
ANYWHERE = ("0", "f" * 16)


def set_filter(kind, addresses):
    for allocator in ALLOCATORS:
        for end, address in zip(("start", "end"), addresses, strict=True):
            rig.write(allocator / f"{kind}-{end}", f"0x{address}")


@needs_debug_kernel
class Failures:
    def setUp(self):
        super().setUp()
        self.symbols = Path("/proc/kallsyms").read_text()
        self.starts = sorted(line[:16] for line in self.symbols.splitlines())
        self.control = os.open("/proc/thread-self/fail-nth", os.O_RDWR)
        self.addCleanup(os.close, self.control)
        for allocator in ALLOCATORS:
            rig.write(allocator / "verbose", 0)
            rig.write(allocator / "ignore-gfp-wait", 0)
        rig.write(ALLOCATORS[1] / "min-order", 0)
        # VFIO's own error path there warns, in vfio_group_release(), for any driver.
        set_filter("reject", self.addresses("vfio_create_group"))

    def addresses(self, function):
        name = re.search(rf" [tT] {function}\s", self.symbols)
        self.assertIsNotNone(name, f"the kernel has no {function}()")
        start = self.symbols[name.start() - 16 : name.start()]
        return start, self.starts[bisect.bisect(self.starts, start)]

    def fail_nth(self, nth, operation):
        """Returns whether the operation succeeded, and whether it got as far as that."""
        succeeded = False
        os.pwrite(self.control, b"%d" % nth, 0)
        with suppress(OSError):
            operation()
            succeeded = True
        left = int(os.pread(self.control, 16, 0))
        os.pwrite(self.control, b"0", 0)
        return succeeded, not left

    def fail_each(self, operation, check, *functions):
        """check() is told whether the operation succeeded, and undoes it.

        The allocators' own allocations shift the count from one try to the next, so a
        walk can step over one. It cannot step over its first, so each of the functions
        gets a walk that counts only the allocations under it.
        """
        for function in (*functions, None):
            set_filter("require", self.addresses(function) if function else ANYWHERE)
            results = []
            for nth in itertools.count(1):
                succeeded, reached = self.fail_nth(nth, operation)
                results.append(check(succeeded))
                if not reached:
                    break
            self.assertTrue(results[-1], function)
            self.assertFalse(all(results), function)


class Allocation(Failures, HostTest):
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

        # The totals come first: once made, they stay.
        self.fail_each(lambda: rig.netlink().sock.send(message), check,
                       "mig_total_get", "mdev_register_parent", "mig_gpu_register",
                       "gpu_new")  # fmt: skip

    def test_create(self):
        rig.register()
        name = "11111111-2222-4333-8444-555555555555"

        def check(created):
            self.assertEqual((rig.available("big"), (rig.SLICES / name).exists()),
                             (2 - created, created))  # fmt: skip
            if created:
                rig.remove(name)
            return created

        self.fail_each(lambda: rig.create("big", name=name), check,
                       "mig_probe", "vfio_register_emulated_iommu_dev")  # fmt: skip

    def test_open(self):
        rig.register(**{"pinned-mib": 8})
        device = self.enterContext(Device(rig.ready_slice()))
        os.close(device.fds.pop())

        def check(opened):
            self.assertEqual(len(dump("lease-get")), opened)
            if opened:
                os.close(device.fds.pop())
            return opened

        self.fail_each(device.open_again, check, "mig_lease_alloc", "mig_channels_init",
                       "mig_irqs_init", "mig_window_create", "mig_extents_init",
                       "mig_window_create_huge")  # fmt: skip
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

        self.fail_each(use, check, "memdup_user", "mig_irqs_set", "control_ioctl",
                       "anon_inode_getfile")  # fmt: skip

    def test_a_workers_extents(self):
        rig.register(**{"pinned-mib": 8})
        self.enterContext(Device(rig.ready_slice())).open_channel(0)
        worker = self.enterContext(vfio.Worker(1, 0))

        def use():
            vfio.Extents(worker).close()

        def check(used):
            use()
            return used

        self.fail_each(use, check, "mig_extent_file_open", "anon_inode_getfile")

    def test_a_listener_learns_of_a_notification_that_could_not_be_made(self):
        name = rig.ready_slice()
        listener = self.enterContext(rig.listen("events"))
        set_filter("require", self.addresses("mig_notify_event"))
        self.assertEqual(self.fail_nth(1, lambda: Device(name).close()), (True, True))
        with self.refused(errno.ENOBUFS):
            listener.recv(4096)
        self.assertEqual(len(rig.events("checkout", "checkin")), 2)


class Moves(Failures, test_migration.Case):
    """Only the test's own thread has failures, so the worker runs on another."""

    def serve(self, device, over):
        """Stands in for migd and the worker of channel 1. Returns the state that it was given."""
        pieces = []
        while not rig.get_channel(device.lease, 1).get("wants-worker"):
            if over.wait(0.01):
                return pieces
        with suppress(OSError), saving.FakeWorker(device.lease, 1) as worker:
            for kind, data in iter(worker.receive, (None, b"")):
                if kind == saving.DATA:
                    pieces.append(data)
                # The order may have been called off meanwhile.
                with suppress(OSError):
                    if kind == saving.SAVE:
                        worker.send(saving.DATA, b"state")
                    if kind in (saving.PARK, saving.SAVE, saving.DONE):
                        worker.send(saving.DONE)
        return pieces

    def start_serving(self, device):
        """Returns a function that resets the device, and gives what serve() does."""
        over = Event()
        served = self.pool.submit(self.serve, device, over)

        def finish():
            device.reset()
            over.set()
            pieces = served.result()
            if "generation" in rig.get_channel(device.lease, 1):
                rig.release(device.lease, 1)
            return pieces

        return finish

    def test_a_save(self):
        device, streams = self.movable(), []
        device.open_channel(1)
        self.addCleanup(self.start_serving(device))

        def check(saved):
            if saved:
                self.assertIn(b"state", streams.pop())
            saving.set_state(device, saving.RUNNING)
            self.assertEqual(device.state(1), vfio.OPEN)
            return saved

        saving.save(device)
        self.fail_each(lambda: streams.append(saving.save(device)), check,
                       "mig_transfer_open", "anon_inode_getfile")  # fmt: skip

    def test_a_restore(self):
        stream, device = self.saved_job(), self.movable()
        finish = self.start_serving(device)
        self.addCleanup(lambda: finish())
        # The window's pages are of a kind that is exempt by default.
        rig.write(ALLOCATORS[1] / "ignore-gfp-highmem", 0)
        self.addCleanup(rig.write, ALLOCATORS[1] / "ignore-gfp-highmem", 1)

        def check(restored):
            nonlocal finish
            if restored:
                self.assertIn(b"commands", device.read(vfio.WINDOW, test_migration.MIB, 8192))
                self.assertEqual(device.read(vfio.PINNED, vfio.EXTENT + 7, 6), b"pinned")
            pieces = finish()
            finish = self.start_serving(device)
            if restored:
                self.assertEqual(pieces, test_migration.PIECES)
            self.assertEqual(device.state(1), vfio.FREE)
            self.assertEqual(device.get(vfio.REGS, vfio.FREE_EXTENTS), 4)
            return restored

        self.fail_each(lambda: saving.restore(device, stream), check,
                       "mig_transfer_open", "mig_window_fill", "give_piece")  # fmt: skip

    def test_a_workers_state_descriptor(self):
        device = self.movable()
        device.open_channel(1)
        worker = self.enterContext(vfio.Worker(device.lease, 1))

        def use():
            os.close(fcntl.ioctl(worker.fd, saving.OPEN_STATE))

        def check(used):
            use()
            return used

        self.fail_each(use, check, "mig_state_file_open", "anon_inode_getfd")
