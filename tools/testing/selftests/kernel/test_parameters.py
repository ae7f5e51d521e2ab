# SPDX-License-Identifier: GPL-2.0
"""Both ends of each module parameter, and one step beyond. The rig fails the run on a warning."""

import os
from pathlib import Path

import rig
from common import run
from rig import HostTest
from vfio import CONFIG, Device

PARAMETERS = Path("/sys/module/mig_mdev/parameters")
MOST_RECORDS, RECORD_BYTES = 4194304, 1000
# The first two are accepted, and the rest are not.
LIMITS = {
    "journal_records": (1, 65536, 0, MOST_RECORDS + 1, 2**32, -1),
    "lease_rate": (0, 2**32 - 1, 2**32, -1),
    "park_timeout": (0, 2**32 - 1, 2**32, -1),
    "state_timeout": (0, 2**32 - 1, 2**32, -1),
    "error_interrupt": ("N", "Y", 2),
    "vendor_id": (1, 0xFFFE, 0, 0xFFFF, 0x10000),
    "device_id": (0, 0xFFFF, 0x10000, -1),
}


def insmod(name, value):
    rig.unload_module()
    return run("insmod", rig.stripped_module(), f"{name}={value}", status=None).returncode == 0


class Parameters(HostTest):
    def test_none_is_left_out(self):
        self.assertEqual({path.name for path in PARAMETERS.iterdir()}, set(LIMITS))

    def test_a_lease_works_at_both_ends(self):
        for end in (0, 1):
            values = {name: limits[end] for name, limits in LIMITS.items()}
            rig.reload_module(**values)
            for name, value in values.items():
                self.assertEqual((PARAMETERS / name).read_text(), f"{value}\n")
            with Device(rig.ready_slice()) as device:
                ids = device.get(CONFIG, 0)
            self.assertEqual(ids, values["device_id"] << 16 | values["vendor_id"])
            self.assertEqual(rig.events()[-1]["type"], "checkin")

    def test_values_beyond_them_are_refused(self):
        for name, limits in LIMITS.items():
            for value in limits[2:]:
                self.assertFalse(insmod(name, value), f"{name}={value}")

    def test_the_largest_journal_loads_or_says_that_it_is_too_large(self):
        memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE")
        loaded = insmod("journal_records", MOST_RECORDS)
        if memory < 1.8 * MOST_RECORDS * RECORD_BYTES:
            self.assertFalse(loaded)
            self.assertIn("more than half of the memory", run("dmesg").stdout)
        elif memory > 2.2 * MOST_RECORDS * RECORD_BYTES:
            self.assertTrue(loaded)
