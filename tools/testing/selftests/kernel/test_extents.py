# SPDX-License-Identifier: GPL-2.0
"""Pinned memory, with the test as both the hypervisor and the worker."""

import ctypes
import errno
import mmap
import os
import random
import threading
import time
import unittest
import uuid
from contextlib import suppress
from pathlib import Path

import rig
import vfio
from common import LONG, wait_for
from rig import PCI, HostTest, do, release
from vfio import CONFIG, EXTENT, FREE_EXTENTS, PINNED, REGS, Device, Extents, Worker

HAS_EXTENTS = 2
libc = ctypes.CDLL(None)


def address_of(memory):
    return ctypes.addressof(ctypes.c_char.from_buffer(memory))


def peek(memory, offset=0):
    """Eight bytes of a mapping, or None where touching them would give SIGBUS."""
    reader, writer = os.pipe()
    try:
        os.write(writer, memoryview(memory)[offset : offset + 8])
        return os.read(reader, 8)
    except OSError as error:
        assert error.errno == errno.EFAULT, error
        return None
    finally:
        os.close(reader)
        os.close(writer)


class Sizes(HostTest):
    def layout(self, name):
        with Device(name) as device:
            device.put(CONFIG, 0x20, 2**64 - 1, 8)
            size = device.region(PINNED)[1]
            self.assertEqual(device.get(CONFIG, 0x20, 8), size and 2**64 - size | 0xC)
            extents = device.get(REGS, vfio.EXTENTS)
            self.assertEqual(bool(device.get(REGS, vfio.FEATURES) & HAS_EXTENTS), bool(extents))
            self.assertEqual(rig.get_slice(name).get("pinned-mib", 0), 2 * extents)
            return extents, size >> 20

    def test_a_slice_keeps_what_it_was_created_with(self):
        rig.register()
        names = [rig.create("small")]
        do("gpu-set", pci=PCI[0], pinned_mib=6)
        self.assertEqual(rig.get_gpu()["pinned-mib"], 6)
        names.append(rig.create("small"))
        for mib in (0, 262144):
            names.append(str(uuid.uuid4()))
            do("slice-prepare", slice=names[-1], pinned_mib=mib)
            rig.create("small", name=names[-1])
        do("gpu-set", pci=PCI[0], pinned_mib=2)
        self.assertEqual([*map(self.layout, names)], [(0, 0), (3, 8), (0, 0), (131072, 262144)])

    def test_other_sizes_are_refused(self):
        rig.register()
        for mib in (1, 262146, 2**32 - 1):
            with self.refused(errno.EINVAL, "pinned-mib"):
                do("gpu-set", pci=PCI[0], pinned_mib=mib)
            with self.refused(errno.EINVAL, "pinned-mib"):
                do("slice-prepare", slice=str(uuid.uuid4()), pinned_mib=mib)
        self.assertNotIn("pinned-mib", rig.get_gpu())

    def test_a_slice_without_any(self):
        device = self.enterContext(Device(rig.ready_slice()))
        device.open_channel(0)
        self.assertEqual(device.alloc(0, 1), (0, 0))
        with Worker(1, 0) as worker, self.refused(errno.EOPNOTSUPP):
            Extents(worker)
        with self.refused(errno.EINVAL):
            device.map(0, 4096, PINNED)


class Owners(HostTest):
    def setUp(self):
        super().setUp()
        rig.register(**{"pinned-mib": 12})
        self.name = rig.ready_slice()
        self.device = self.enterContext(Device(self.name))
        self.guest = self.enterContext(self.device.map(region=PINNED))

    def connect(self, index):
        self.device.open_channel(index)
        worker = self.enterContext(Worker(1, index))
        return worker, self.enterContext(Extents(worker))

    def free(self):
        return self.device.get(REGS, FREE_EXTENTS)

    def test_an_extent_is_free_and_empty_once_both_ends_have_let_go(self):
        _, extents = self.connect(1)
        ends = [lambda: extents.release(0, 2), lambda: self.device.release(1, 0, 2)]
        for first, second in (ends, ends[::-1]):
            self.assertEqual(self.device.alloc(1, 2), (0, 2))
            extents.hold(0, 2)
            with extents.map(0, 2) as memory:
                memory[EXTENT : EXTENT + 6] = b"secret"
                first()
                self.assertEqual((self.free(), self.guest[EXTENT : EXTENT + 6]), (4, b"secret"))
                self.assertEqual(peek(memory) is None, first is ends[0])
                second()
                self.assertEqual((self.free(), self.guest.find(b"secret")), (6, -1))
                self.assertIsNone(peek(memory))

    def test_a_worker_reaches_only_what_it_holds(self):
        worker, extents = self.connect(0)
        self.device.open_channel(1)
        self.assertEqual([self.device.alloc(n, 2) for n in (0, 1)], [(0, 2), (2, 2)])
        for first, count in [(1, 2), (2, 1), (4, 1), (6, 1), (1, 2**32 - 1), (2**32 - 1, 2)]:
            for act in (extents.hold, extents.release):
                with self.refused(errno.EACCES):
                    act(first, count)
        extents.hold(0)
        for error, act in [
            (errno.EEXIST, lambda: extents.hold(0, 2)), (errno.EINVAL, lambda: extents.hold(0, 0)),
            (errno.EACCES, lambda: extents.map(0, 2)), (errno.EACCES, lambda: extents.map(2)),
            (errno.EINVAL, lambda: extents.map(6)), (errno.EINVAL, lambda: extents.map(2**32)),
            (errno.EINVAL, lambda: mmap.mmap(extents.fd, 4096, mmap.MAP_PRIVATE)),
            (errno.EBUSY, lambda: Extents(worker)),
        ]:  # fmt: skip
            with self.refused(error):
                act()
        with extents.map(0) as memory:
            address, size = ctypes.c_void_p(address_of(memory)), ctypes.c_size_t
            self.assertEqual(libc.mremap(address, size(EXTENT), size(3 * EXTENT), 1), -1)
            page = size(2 * EXTENT // mmap.PAGESIZE)
            self.assertEqual(libc.remap_file_pages(address, size(4096), 0, page, 0), -1)

    def test_a_stuck_worker_keeps_its_extents_and_its_channel(self):
        worker, extents = self.connect(0)
        extents.hold(*self.device.alloc(0, 2))
        self.device.alloc(0, 1)
        memory = extents.map(0, 2)
        memory[:3] = b"old"
        self.device.reset()
        with self.refused(errno.EPIPE):
            extents.hold(2)
        worker.close()
        extents.close()
        with self.refused(errno.EBUSY, "mapped"):
            release(1, 0)
        self.assertEqual((self.free(), memory[:3]), (4, b"old"))
        memory.close()
        release(1, 0)
        self.assertEqual((self.free(), self.guest[:3]), (6, bytes(3)))

    def test_a_guest_keeps_its_extents_when_its_worker_dies(self):
        worker, extents = self.connect(0)
        extents.hold(*self.device.alloc(0, 1))
        self.guest[:4] = b"mine"
        extents.close()
        worker.close()
        release(1, 0)
        self.assertEqual((self.device.alloc(0, 1)[1], self.free(), self.guest[:4]), (0, 5, b"mine"))
        self.device.close_channel(0)
        self.assertEqual(self.free(), 6)

    def test_nothing_outlasts_a_reset_or_a_lease(self):
        self.guest[:4] = b"free"
        self.device.reset()
        self.assertEqual((self.free(), self.guest[:4]), (6, bytes(4)))
        self.device.close()
        self.guest[:3] = b"old"
        with Device(self.name) as device:
            self.assertEqual(device.read(PINNED, 0, 3), bytes(3))

    @unittest.skipUnless(
        Path("/sys/kernel/mm/transparent_hugepage").exists(), "this kernel has no huge pages"
    )
    def test_an_extent_is_one_huge_page_that_its_worker_pays_for(self):
        def charged():
            return dict(map(str.split, (cgroup / "memory.stat").read_text().splitlines()))

        _, extents = self.connect(0)
        extents.hold(*self.device.alloc(0, 2))
        rig.write("/sys/fs/cgroup/cgroup.subtree_control", "+memory")
        rig.write("/proc/sys/vm/compact_memory", 1)
        cgroup = Path("/sys/fs/cgroup/test-worker")
        cgroup.mkdir()
        self.addCleanup(cgroup.rmdir)
        if not (child := os.fork()):
            try:
                rig.write(cgroup / "cgroup.procs", 0)
                extents.map(0, 2)[::EXTENT] = b"ab"
            finally:
                os._exit(0)
        os.waitpid(child, 0)
        self.assertEqual(self.guest[: 2 * EXTENT : EXTENT], b"ab")
        wait_for(lambda: int(charged()["shmem"]) == 2 * EXTENT, "two whole pages' charge")

    def test_a_worker_that_races_its_release_never_sees_the_next_owner(self):
        _, extents = self.connect(0)
        self.device.open_channel(1)
        extents.hold(*self.device.alloc(0, 1))
        memory, seen, done = self.enterContext(extents.map(0)), set(), threading.Event()

        def spy():
            while not done.is_set():
                seen.add(peek(memory, random.randrange(8) * 4096))
                with suppress(OSError):
                    memory.madvise(mmap.MADV_DONTNEED)

        thread = threading.Thread(target=spy)
        thread.start()
        self.addCleanup(thread.join)
        self.addCleanup(done.set)
        wait_for(lambda: bytes(8) in seen, "the worker to read its own extent")
        for _ in range(2000 if LONG else 100):
            time.sleep(0.001)
            self.device.release(0, 0, 1)
            extents.release(0)
            self.assertEqual(self.device.alloc(1, 1), (0, 1))
            self.device.write(PINNED, 0, b"another!" * 4096)
            self.device.release(1, 0, 1)
            extents.hold(*self.device.alloc(0, 1))
        extents.release(0)
        wait_for(lambda: None in seen, "the worker to be refused")
        self.assertEqual(seen, {None, bytes(8)})
