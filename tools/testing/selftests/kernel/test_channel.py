# SPDX-License-Identifier: GPL-2.0
"""Channels, with the test as both the hypervisor and the worker."""

import ctypes
import errno
import mmap
import os
import select

import rig
import vfio
from rig import HostTest, do, dump
from vfio import DRAINING, FREE, MSIX, OPEN, WINDOW, Device, Worker, signalled

MIB = 1 << 20
libc = ctypes.CDLL(None, use_errno=True)


def release(lease, index, **activity):
    (channel,) = (c for c in dump("channel-get") if (c["lease"], c["index"]) == (lease, index))
    do("channel-release", lease=lease, index=index, generation=channel["generation"], **activity)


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
