# SPDX-License-Identifier: GPL-2.0
"""Channels, with the test as both the hypervisor and the worker."""

import ctypes
import errno
import fcntl
import mmap
import os
import select
import struct
import subprocess
import threading
from pathlib import Path

import rig
import vfio
from common import wait_for
from rig import HostTest, dump, release
from vfio import DRAINING, FREE, MSIX, OPEN, WINDOW, Device, Worker, signalled

MIB = 1 << 20
BY_PID, ON_INSTANCE = 1, 2
POLL = "7"
libc = ctypes.CDLL(None, use_errno=True)


class Channels(HostTest):
    def setUp(self):
        super().setUp()
        self.name = rig.ready_slice()
        self.device = self.enterContext(Device(self.name))

    def connect(self, index, lease=1):
        self.device.open_channel(index)
        return self.enterContext(Worker(lease, index))

    def test_doorbells_go_both_ways(self):
        worker, interrupt = self.connect(2), self.device.eventfd(MSIX, 3)
        self.assertEqual(worker.instance, f"MIG-{self.name}")
        self.assertEqual(worker.poll(), 0)
        self.device.ring(2)
        self.assertEqual(worker.poll(), select.POLLIN)
        os.read(worker.fd, 8)
        self.assertEqual(worker.poll(), 0)
        os.write(worker.fd, bytes(8))
        self.assertTrue(signalled(interrupt))

    def test_the_first_worker_starts_before_the_guest(self):
        (wanted,) = dump("channel-get")
        self.assertEqual((wanted["index"], wanted["wants-worker"]), (0, True))
        worker = self.enterContext(Worker(1, 0))
        with self.refused(errno.EAGAIN):
            worker.map()
        self.device.reset()
        self.assertEqual(worker.poll(), 0)
        self.device.open_channel(0)
        worker.map().close()

    def test_a_doorbell_does_not_wake_a_thread_that_waits_for_the_hang_up(self):
        worker, poll = self.connect(0), select.poll()
        poll.register(worker.fd, 0)
        thread = threading.Thread(target=poll.poll)
        thread.start()
        self.addCleanup(thread.join)
        self.addCleanup(self.device.close_channel, 0)
        task = Path(f"/proc/self/task/{thread.native_id}")

        def sleeps():
            wait_for(lambda: (task / "syscall").read_text().split()[0] == POLL, "its poll()")
            return (task / "status").read_text().split("\nvoluntary_ctxt_switches:")[1].split()[0]

        before = sleeps()
        for _ in range(100):
            self.device.ring(0)
            os.read(worker.fd, 8)
        self.assertEqual(sleeps(), before)

    def test_a_reset_brings_back_the_warm_worker(self):
        for reset in (self.device.reset, lambda: self.device.put(vfio.REGS, vfio.GUEST_RESET, 1)):
            worker = self.connect(0)
            reset()
            self.assertTrue(worker.poll() & select.POLLHUP)
            worker.close()
            release(1, 0)
            (wanted,) = dump("channel-get")
            self.assertEqual((wanted["state"], wanted["wants-worker"]), ("free", True))

    def attach(self, flags=0, pid=0, instance="", size=104, extra=b""):
        """MIG_WORKER_ATTACH on channel 0. Returns its results."""
        layout = "=IIQIi64sQQ"
        argument = struct.pack(layout, size, flags, 1, 0, pid, instance.encode(), 0, 0)
        argument = bytearray(argument + extra)
        with open("/dev/mig-mdev", "rb") as control:
            self.device.keep(fcntl.ioctl(control, vfio.WORKER_ATTACH, argument))
        instance, *sizes = struct.unpack_from(layout, argument)[5:]
        return instance.rstrip(b"\0").decode(), *sizes

    def test_another_process_can_be_made_the_worker(self):
        with subprocess.Popen("true") as gone:
            pass
        spare = self.enterContext(subprocess.Popen("cat", stdin=subprocess.PIPE))
        for pid in (gone.pid, 0, -1):
            with self.refused(errno.ESRCH):
                self.attach(BY_PID, pid)
        with self.refused(errno.ESTALE):
            self.attach(BY_PID | ON_INSTANCE, spare.pid, "MIG-other")
        self.attach(BY_PID | ON_INSTANCE, spare.pid, f"MIG-{self.name}")
        self.assertEqual(dump("channel-get")[0]["pid"], spare.pid)

    def test_the_argument_of_an_attach_can_grow(self):
        for error, options in [
            (errno.EINVAL, {"size": 96}), (errno.EINVAL, {"flags": 4}),
            (errno.E2BIG, {"size": 105, "extra": b"x"}), (errno.E2BIG, {"size": 2**32 - 1}),
        ]:  # fmt: skip
            with self.refused(error):
                self.attach(**options)
        self.assertEqual(self.attach(size=112, extra=bytes(8)), (f"MIG-{self.name}", 4 * MIB, 0))
        self.assertEqual(dump("channel-get")[0]["pid"], os.getpid())

    def test_only_a_channel_that_wants_a_worker_gets_one(self):
        self.connect(0)
        for lease, index, error in [(1, 0, errno.EBUSY), (1, 1, errno.EBUSY),
                                    (1, 4, errno.ENOENT), (2, 0, errno.ENOENT)]:  # fmt: skip
            with self.refused(error):
                Worker(lease, index)

    def test_a_range_is_emptied_only_after_its_worker_is_gone(self):
        worker = self.connect(1)
        memory = worker.map()
        memory[:6] = b"secret"
        self.assertEqual(self.device.state(1), OPEN)
        self.device.close_channel(1)
        self.device.reset()
        self.device.open_channel(1)
        self.assertTrue(worker.poll() & select.POLLHUP)
        self.assertEqual((self.device.state(1), memory[:6]), (DRAINING, b"secret"))
        worker.close()
        with self.refused(errno.EBUSY, "mapped"):
            release(1, 1)
        memory.close()
        release(1, 1)
        self.assertEqual((self.device.state(1), self.device.read(WINDOW, MIB, 6)), (FREE, bytes(6)))

    def test_a_worker_that_dies_hangs_up_its_channel_alone(self):
        status = self.device.eventfd(MSIX)
        first, second = self.connect(0), self.connect(1)
        signalled(status)
        first.close()
        self.assertTrue(signalled(status))
        self.assertEqual([self.device.state(0), self.device.state(1)], [DRAINING, OPEN])
        self.assertEqual(second.poll(), 0)

    def test_a_worker_cannot_map_its_neighbours(self):
        worker = self.connect(1)
        for index in (0, 2):
            self.device.write(WINDOW, index * MIB, b"other")
        for offset, size in [(MIB, 4096), (0, MIB + 4096), (2**62, 4096)]:
            with self.refused(errno.EINVAL):
                worker.map(offset, size)
        with worker.map() as memory:
            address = ctypes.c_void_p(ctypes.addressof(ctypes.c_char.from_buffer(memory)))
            size = ctypes.c_size_t
            self.assertEqual(libc.mremap(address, size(MIB), size(2 * MIB), 1), -1)
            page = size(MIB // mmap.PAGESIZE)
            self.assertEqual(libc.remap_file_pages(address, size(4096), 0, page, 0), -1)
        with worker.map() as memory:
            self.assertEqual(memory.find(b"other"), -1)

    def test_a_stuck_worker_sees_nothing_of_the_next_lease(self):
        stuck = self.connect(0)
        memory = stuck.map()
        memory[:3] = b"old"
        self.device.close()
        device = self.enterContext(Device(self.name))
        interrupt = device.eventfd(MSIX, 1)
        device.open_channel(0)
        self.assertEqual(device.read(WINDOW, 0, 3), bytes(3))
        device.write(WINDOW, 0, b"new")
        self.assertEqual(memory[:3], b"old")
        with self.refused(errno.EPIPE):
            os.write(stuck.fd, bytes(8))
        self.assertFalse(signalled(interrupt))
        with self.refused(errno.EBUSY):
            Worker(2, 0)

        memory.close()
        stuck.close()
        release(1, 0, launches=5, copied_bytes=6, peak_memory_bytes=7)
        Worker(2, 0).close()
        (activity,) = rig.events("activity")
        fields = ("lease", "launches", "copied-bytes", "peak-memory-bytes")
        self.assertEqual([activity[field] for field in fields], [1, 5, 6, 7])

    def test_revoking_ends_every_channel_for_good(self):
        worker = self.connect(0)
        rig.migctl("revoke", self.name)
        self.assertTrue(worker.poll() & select.POLLHUP)
        self.device.reset()
        self.device.open_channel(1)
        self.assertEqual(self.device.get(vfio.REGS, vfio.STATUS), vfio.REVOKED)
        self.assertEqual(self.device.state(1), FREE)
