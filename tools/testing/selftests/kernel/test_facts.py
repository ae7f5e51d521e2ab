# SPDX-License-Identifier: GPL-2.0
"""What a guest is told of its slice: from netlink to the registers."""

import errno
import struct

import rig
import vfio
from rig import PCI, HostTest, catalogue, create, do, register
from vfio import REGS

FEATURES, FACTS, END = 0x08, 0x50, 0x100
VERSIONS = {
    "compute-major": 12, "compute-minor": 1, "cuda-version": 13020, "driver-version": "595.45.04",
}  # fmt: skip


def facts(device):
    *numbers, driver, model = struct.unpack("<4I32s128s", device.read(REGS, FACTS, END - FACTS))
    return *numbers, driver.rstrip(b"\0").decode(), model.rstrip(b"\0").decode()


def versions():
    return {key: value for key, value in rig.get_gpu().items() if key in VERSIONS}


class Facts(HostTest):
    def lease(self, **changes):
        small, big = catalogue()["profile"]
        register(profile=[small, big | {"memory-mib": 9856, "sms": 28}], **changes)
        return self.enterContext(vfio.Device(create("big")))

    def test_a_slice_that_is_still_pending_has_them(self):
        device = self.lease(model="m" * 127, **VERSIONS)
        self.assertEqual((device.get(REGS, FEATURES) & 1, device.get(REGS, vfio.STATUS)), (1, 0))
        self.assertEqual(facts(device), (9856, 28, 0xC0001, 13020, "595.45.04", "m" * 127))
        self.assertEqual(versions(), VERSIONS)

    def test_an_older_migd_gives_no_versions_and_a_newer_one_reaches_open_leases(self):
        device = self.lease()
        self.assertEqual((facts(device), versions()), ((9856, 28, 0, 0, "", "Test"), {}))
        do("gpu-set", pci=PCI[0], **VERSIONS)
        self.assertEqual(facts(device)[2:5], (0xC0001, 13020, "595.45.04"))
        do("gpu-set", pci=PCI[0], driver_version="6.1")
        do("gpu-set", pci=PCI[0], state="cordoned")
        device.reset()
        self.assertEqual(facts(device)[2:5], (0xC0001, 13020, "6.1"))

    def test_other_versions_are_not_another_catalogue(self):
        register(**VERSIONS)
        register()
        register(**VERSIONS | {"cuda-version": 14000})
        self.assertEqual(versions(), VERSIONS)

    def test_they_cannot_be_written_and_can_be_read_in_pieces(self):
        device = self.lease(**VERSIONS)
        before = device.read(REGS, 0, 0x200)
        device.write(REGS, 0, b"\xff" * 0x200)
        self.assertEqual(b"".join(device.read(REGS, at, 1) for at in range(0x200)), before)
        self.assertEqual(before[END:], bytes(0x100))

    def test_nothing_names_the_gpu_or_its_place(self):
        everything = self.lease(uuid="GPU-secret", **VERSIONS).read(REGS, 0, 0x2000)
        self.assertIn(b"595.45.04", everything)
        self.assertNotIn(b"secret", everything)
        self.assertNotIn(PCI[0][5:].encode(), everything)

    def test_a_bad_version_is_named_and_changes_nothing(self):
        device = self.lease(**VERSIONS)
        before = facts(device)
        for name, value in [
            ("compute-major", 1 << 16),
            ("compute-minor", 1 << 16),
            ("driver-version", "5" * 32),
            ("driver-version", "5\n"),
        ]:
            with self.subTest(value), self.refused(errno.EINVAL, name):
                do("gpu-set", pci=PCI[0], cuda_version=1, **{name: value})
        self.assertEqual((facts(device), versions()), (before, VERSIONS))
