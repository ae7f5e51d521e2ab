# SPDX-License-Identifier: GPL-2.0
"""While one lease's memory is being freed, however long that takes, nothing else waits."""

import os
import re
import threading
from pathlib import Path

import rig
from rig import HostTest
from vfio import WINDOW, Device, Worker

SIZE = 256 << 20


def shared_bytes():
    return int(re.search(r"Shmem: +(\d+)", Path("/proc/meminfo").read_text())[1]) << 10


class Neighbours(HostTest):
    def setUp(self):
        super().setUp()
        rig.reload_module(lease_rate=0)
        rig.register(**{"channels": 1, "channel-size": SIZE})
        self.device = self.enterContext(Device(rig.ready_slice()))
        self.device.open_channel(0)
        self.neighbour = self.enterContext(Device(rig.ready_slice()))

    def check(self, free, also=lambda: None):
        """The neighbour gets a new lease between two sights of a window that is partly freed."""
        empty, overlaps = shared_bytes(), 0
        for offset in range(0, SIZE, 1 << 20):
            self.device.write(WINDOW, offset, bytes(1 << 20))
        thread = threading.Thread(target=free)
        thread.start()
        while thread.is_alive():
            before = shared_bytes() - empty
            os.close(self.neighbour.fds.pop())
            self.neighbour.open_again()
            also()
            overlaps += before < 0.95 * SIZE and shared_bytes() - empty > 0.05 * SIZE
        self.assertLess(shared_bytes() - empty, 0.05 * SIZE)
        self.assertGreater(overlaps, 0)

    def test_at_the_end_of_a_lease(self):
        self.check(self.device.close, lambda: rig.dump("channel-get"))

    def test_at_a_reset(self):
        self.check(self.device.reset, lambda: rig.dump("channel-get"))

    def test_when_a_worker_is_released(self):
        Worker(1, 0).close()
        self.device.close_channel(0)
        self.check(lambda: rig.release(1, 0), lambda: self.device.state(0))
