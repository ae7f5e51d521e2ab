# SPDX-License-Identifier: GPL-2.0
"""The PCI function, against what Documentation/device.rst promises to hypervisors."""

import ctypes
import errno
import fcntl
import mmap
import os
import re
import threading
import uuid
from pathlib import Path

import rig
import vfio
from common import wait_for
from rig import HostTest, needs_iommufd, ready_slice
from vfio import CONFIG, ERR, MSIX, REGS, REQ, WINDOW, Device, ioctl, signalled

MIB = 1 << 20
READ_WRITE, MMAP = 3, 4


def memory(field):
    return int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1])


class Function(HostTest):
    iommufd = False

    def setUp(self):
        super().setUp()
        self.name = ready_slice()
        self.device = self.open()

    def open(self):
        return self.enterContext(Device(self.name, self.iommufd))

    def test_regions_and_interrupts(self):
        device = self.device
        self.assertEqual(ioctl(device.fd, vfio.GET_INFO, "III", 0, 0, 0), (3, 9, 5))
        expected = {REGS: (READ_WRITE, 0x40000), WINDOW: (READ_WRITE | MMAP, 4 * MIB),
                    CONFIG: (READ_WRITE, 256)}  # fmt: skip
        for index in range(9):
            self.assertEqual(device.region(index)[:2], expected.get(index, (0, 0)))
        self.assertEqual([device.irq_count(i) for i in range(5)], [0, 0, 5, 1, 1])
        with self.refused(errno.EINVAL):
            device.region(9)
        with self.refused(errno.EINVAL):
            device.irq_count(5)
        with self.refused(errno.ENOTTY):
            fcntl.ioctl(device.fd, 0x3B7F)

    def test_the_window_is_new_for_each_lease(self):
        with self.device.map() as old:
            old[:] = b"\xaa" * len(old)
            self.device.close()
            self.assertEqual(len(rig.events("checkin")), 1)
            with self.open().map() as new:
                self.assertEqual(new[:], bytes(len(new)))
                new[:4] = b"next"
                self.assertNotEqual(old[:4], b"next")
                old[4:8] = b"last"
                self.assertEqual(new[4:8], bytes(4))

    def test_remove_asks_the_hypervisor_and_waits_for_it(self):
        request = self.device.eventfd(REQ)
        remover = threading.Thread(target=rig.remove, args=[self.name])
        remover.start()
        self.assertTrue(signalled(request, 60))
        self.assertTrue(remover.is_alive())
        self.device.close()
        remover.join()
        self.assertEqual([e["type"] for e in rig.events()][-2:], ["checkin", "removed"])


@needs_iommufd
class FunctionWithIommufd(Function):
    iommufd = True


class Contract(HostTest):
    def setUp(self):
        super().setUp()
        self.name = ready_slice()
        self.device = self.enterContext(Device(self.name))

    def test_config_space(self):
        whole = self.device.read(CONFIG, 0, 256)
        self.assertEqual(whole[:4], bytes.fromhex("f41af010"))
        self.assertEqual((whole[0xA:0xC], whole[0x3D]), (b"\x00\x12", 0))
        for offset, size in [(1, 1), (3, 7), (0x33, 5), (255, 1), (100, 156)]:
            self.assertEqual(self.device.read(CONFIG, offset, size), whole[offset : offset + size])
        with self.refused(errno.EINVAL):
            self.device.read(CONFIG, 255, 2)

    def test_the_ids_can_be_overridden(self):
        self.device.close()
        rig.reload_module(vendor_id=0x1234, device_id=0x5678)
        with Device(ready_slice()) as device:
            self.assertEqual(device.get(CONFIG, 0), 0x56781234)

    def test_cloud_hypervisors_attach_sequence(self):
        """It resets, sizes each BAR and never restores it, walks the list, then maps."""
        device = self.device
        self.assertEqual(ioctl(device.group, vfio.GROUP_GET_STATUS, "I", 0), (3,))
        regions = [device.region(index) for index in range(8)]
        counts = [device.irq_count(index) for index in range(5)]
        device.reset()
        masks = []
        for offset in (*range(0x10, 0x28, 4), 0x30):
            device.put(CONFIG, offset, 0xFFFFFFFF)
            masks.append(device.get(CONFIG, offset))
        self.assertEqual(masks, [2**32 - 0x40000, 0, 2**32 - 4 * MIB | 0xC, 2**32 - 1, 0, 0, 0])

        self.assertTrue(device.get(CONFIG, 6, 2) & 0x10)
        capability = device.get(CONFIG, 0x34, 1)
        self.assertEqual(device.read(CONFIG, capability, 2), b"\x11\x00")
        self.assertEqual(device.get(CONFIG, capability + 2, 2) + 1, counts[MSIX])
        for field in (4, 8):
            place = device.get(CONFIG, capability + field)
            self.assertEqual((place & 7, place % 0x10000), (REGS, 0))
            self.assertLess(place, regions[REGS][1])
        self.assertEqual(device.get(CONFIG, 0x3D, 1), 0)

        ram = self.enterContext(mmap.mmap(-1, 64 * MIB))
        address = ctypes.addressof(ctypes.c_char.from_buffer(ram))
        ioctl(device.container, vfio.MAP_DMA, "IQQQ", READ_WRITE, address, 0, len(ram))
        window = self.enterContext(device.map())
        self.assertEqual((memory("VmLck"), memory("VmPin")), (0, 0))

        vectors = [device.keep(os.eventfd(0)) for _ in range(counts[MSIX])]
        device.set_irqs(MSIX, 0, vectors)
        device.put(CONFIG, capability + 2, 0x8000, 2)
        device.open_channel(1)
        with vfio.Worker(1, 1) as worker, worker.map() as channel:
            channel[:5] = b"hello"
            os.write(worker.fd, bytes(8))
            self.assertEqual([signalled(fd) for fd in vectors], [0, 0, 1, 0, 0])
            self.assertEqual(window[MIB : MIB + 5], b"hello")

    def test_registers(self):
        read = self.device.read
        self.assertEqual(read(REGS, vfio.MAGIC), b"MIGS")
        self.assertEqual(read(REGS, vfio.SLICE, 16), uuid.UUID(self.name).bytes)
        self.assertEqual(read(REGS, vfio.PROFILE, 32), b"small".ljust(32, b"\0"))
        self.assertEqual(read(REGS, vfio.PROFILE + 1, 3), b"mal")
        self.device.put(REGS, vfio.STATUS, 77)
        registers = (vfio.ABI, vfio.STATUS, vfio.CHANNELS, vfio.CHANNEL_SIZE, 0x3FFFC)
        self.assertEqual([self.device.get(REGS, r) for r in registers], [1, 1, 4, MIB, 0])

    def test_an_interrupt_waits_for_its_eventfd(self):
        device = self.device
        device.open_channel(0)
        worker = self.enterContext(vfio.Worker(1, 0))
        os.write(worker.fd, bytes(8))
        self.assertEqual(device.get(REGS, vfio.PBA) & 2, 2)
        first = device.eventfd(MSIX, 1)
        self.assertTrue(signalled(first))
        self.assertEqual(device.get(REGS, vfio.PBA) & 2, 0)

        second = device.eventfd(MSIX, 1)
        with self.refused(errno.EINVAL):
            device.set_irqs(MSIX, 1, [first, worker.fd])
        os.write(worker.fd, bytes(8))
        self.assertEqual((signalled(first), signalled(second)), (False, True))
        for mask in (lambda: device.set_irqs(MSIX, 1, [-1]), lambda: device.disable_irqs(MSIX)):
            mask()
            os.write(worker.fd, bytes(8))
            self.assertFalse(signalled(second))
            device.set_irqs(MSIX, 1, [second])
            self.assertTrue(signalled(second))
        with self.refused(errno.EINVAL):
            device.set_irqs(MSIX, 4, [first, second])

    def test_reset_empties_the_window_and_keeps_mappings(self):
        request = self.device.eventfd(REQ)
        window = self.enterContext(self.device.map())
        self.device.put(CONFIG, 4, 6, 2)
        window[3 * MIB] = 1
        for _ in range(2):
            self.device.reset()
        self.assertEqual((window[3 * MIB], self.device.get(CONFIG, 4, 2)), (0, 0))
        self.device.write(WINDOW, 4094, b"abcd")
        self.assertEqual(window[4094:4098], b"abcd")
        ioctl(self.device.fd, vfio.SET_IRQS, "IIII", vfio.DATA_NONE | vfio.TRIGGER, REQ, 0, 1)
        self.assertTrue(signalled(request))

    def test_the_window_has_bounds(self):
        with self.device.map(4 * MIB - 4096, 4096) as last:
            last[-1] = 7
        self.assertEqual(self.device.read(WINDOW, 4 * MIB - 1, 1), b"\7")
        for offset, size in [(4 * MIB, 4096), (4 * MIB - 4096, 8192), (2**40 - 4096, 8192),
                             (-(2**41), 4096)]:  # fmt: skip
            with self.refused(errno.EINVAL):
                self.device.map(offset, size)
        with self.refused(errno.EINVAL):
            self.device.read(WINDOW, 4 * MIB - 1, 2)
        with self.refused(errno.EINVAL):
            mmap.mmap(self.device.fd, 4096, mmap.MAP_PRIVATE, offset=WINDOW << 40)

    def test_two_opens_are_one_lease(self):
        os.close(self.device.fds.pop(self.device.fds.index(self.device.open_again()) - 1))
        self.assertEqual([len(rig.events(kind)) for kind in ("checkout", "checkin")], [1, 0])

    def test_by_default_a_failed_slice_tells_only_the_guest(self):
        error, status = self.device.eventfd(ERR), self.device.eventfd(MSIX)
        signalled(status)
        rig.report(self.name, "failed", reason="test")
        self.assertEqual((signalled(error), signalled(status)), (False, True))

    def test_on_request_a_failed_slice_raises_the_error_interrupt(self):
        rig.write("/sys/module/mig_mdev/parameters/error_interrupt", 1)
        error, status = self.device.eventfd(ERR), self.device.eventfd(MSIX)
        signalled(status)
        rig.report(self.name, "failed", reason="test")
        self.assertEqual((signalled(error), signalled(status)), (True, True))
        self.assertEqual(self.device.get(REGS, vfio.STATUS), vfio.FAILED)
        self.device.close()
        wait_for(lambda: rig.get_slice(self.name)["state"] == "pending", "another try")
