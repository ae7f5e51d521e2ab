# SPDX-License-Identifier: GPL-2.0
"""Seeded abuse. The rig fails the run if the kernel warns."""

import fcntl
import os
import random
import re
import struct
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import rig
import vfio
from common import LONG, wait_for
from rig import MATMUL, HostTest, create
from vfio import CONFIG, PINNED, REGS, WINDOW, Device

ROUNDS = 10000 if LONG else 3000
SEED = int(os.environ.get("MIG_TEST_SEED", "1"))
MIB = 1 << 20
EDGES = [0, 1, 2, 3, 4, 7, 8, 9, 32, 33, 255, 4096, 2**31 - 1, 2**31, 2**32 - 1]


class Abuser:
    """Does whatever a hypervisor that its guest has taken over could do."""

    def __init__(self, device):
        self.device, self.chance = device, random.Random(SEED)
        self.eventfd = device.keep(os.eventfd(0))
        self.outcomes = Counter()

    def step(self):
        action = self.chance.choice([self.access, self.control, self.ioctl, self.map, self.ring])
        try:
            action()
            self.outcomes[action.__name__] += 1
        except OSError:
            self.outcomes["refused"] += 1

    def offset(self, region):
        size = {REGS: 0x40000, WINDOW: 4 * MIB, PINNED: 8 * MIB, CONFIG: 256}.get(region, 1)
        near = self.chance.choice([0, size, 0x100, 0x1000, 0x8000, 0x10000, 0x20000, 1 << 40])
        return abs(
            self.chance.choice([near + self.chance.randint(-9, 99), self.chance.randrange(size)])
        )

    def access(self):
        region = self.chance.choice([REGS, REGS, WINDOW, PINNED, CONFIG, CONFIG, 1, 8, 9, 2**22])
        size = self.chance.choice([0, 1, 2, 3, 4, 4, 8, 256, 5000])
        if self.chance.random() < 0.5:
            self.device.read(region, self.offset(region), size)
        else:
            self.device.write(region, self.offset(region), self.chance.randbytes(size))

    def control(self):
        register = 0x1000 + 4 * self.chance.randrange(24)
        self.device.put(REGS, register, self.chance.choice([1, 1, 1, 2, 2**32 - 1]))

    def ring(self):
        channel = self.chance.randrange(4)
        place = channel * MIB + self.chance.randrange(self.chance.choice([256, 65536]))
        self.device.write(WINDOW, place, self.chance.randbytes(64))
        self.device.ring(channel)

    def ioctl(self):
        words = [self.chance.choice([*EDGES, 20, 36, self.eventfd]) for _ in range(40)]
        request = self.chance.choice([*range(0x3B6B, 0x3B76), vfio.SET_IRQS, vfio.SET_IRQS])
        if self.chance.random() < 0.5:
            flags = vfio.TRIGGER | self.chance.choice([1, 2, 4])
            words[:5] = [160, flags, *(self.chance.randrange(6) for _ in range(3))]
        if request != vfio.RESET or self.chance.random() < 0.1:
            fcntl.ioctl(self.device.fd, request, bytearray(struct.pack("40I", *words)))

    def map(self):
        offset = self.offset(WINDOW) & ~4095
        with self.device.map(offset, self.chance.choice([1, 4096, MIB, 2**33])) as memory:
            memory[0] = memory[-1] ^ 1


class Hostile(HostTest):
    timeout = 3600

    def test_workers_that_complain_without_failing_cannot_fill_the_log(self):
        migd = self.migd("a100-40gb")
        device, began = self.enterContext(Device(create("1g.5gb"))), time.monotonic()
        free = device.state(1)
        for _ in range(12):
            device.open_channel(1)
            device.ring(1)
            wait_for(lambda: any(device.read(WINDOW, 8 * MIB, 32)), "the refusal of no protocol")
            device.close_channel(1)
            wait_for(lambda: device.state(1) == free, "the channel to be free")
        lines = migd.log().count("speaks protocol")
        self.assertTrue(5 <= lines <= 5 + (time.monotonic() - began) / 60, migd.log())

    def test_a_neighbour_computes_through_abuse_and_floods(self):
        options = ("--channels", "4", "--channel-size", "1", "--lease-memory", "512")
        migd = self.migd("a100-40gb", *options, "--lease-tasks", "64")
        device = self.enterContext(Device(create("1g.5gb")))
        neighbour = self.guest(create("1g.5gb"), MATMUL, "--until-eof", "--size", 8)
        neighbour.expect("round")
        began, abuser, most, workers = time.monotonic(), Abuser(device), 0, set()

        def watch():
            nonlocal most
            channels = [c for c in rig.dump("channel-get") if c["lease"] == 1 and "pid" in c]
            workers.update(channel["generation"] for channel in channels)
            most = max(most, len(rig.processes("mig-worker")))

        for step in range(ROUNDS):
            abuser.step()
            if step % 100 == 0:
                watch()
        self.assertEqual(len(abuser.outcomes), 6, abuser.outcomes)
        for step in range(ROUNDS):
            for act in (device.open_channel, device.ring, device.ring):
                act(step % 4)
            device.close_channel((step + 1) % 4)
            if step % 100 == 0:
                watch()

        # The limits of Documentation/security.rst.
        seconds = time.monotonic() - began
        cgroup = Path("/run/mig-mdev/leases/1.cgroup").resolve()
        self.assertTrue(4 < max(workers) <= 2 + 64 + 10 * seconds, (workers, seconds))
        self.assertLessEqual(most, 4 + 1)
        self.assertEqual(int((cgroup / "memory.max").read_text()), (512 + 4) * MIB)
        self.assertEqual(int((cgroup / "pids.max").read_text()), 64)
        self.assertLess(len(migd.log().splitlines()), 3 * (5 + 4 + seconds / 60), migd.log())
        self.assertNotRegex(migd.log(), re.compile("Segmentation|Bus error|Aborted|system call"))
        self.assertIn("correct", neighbour.finish())
        device.close()
        wait_for(lambda: not rig.dump("channel-get") and not cgroup.exists(), "all to be cleared")

    def test_garbage_on_netlink(self):
        chance, family = random.Random(SEED), rig.netlink()
        name = rig.ready_slice()
        self.enterContext(Device(name))
        blocked = {"blocker": [{"start": 0, "size": 2, "profile-id": 3}]}
        requests = {
            "gpu-new": rig.catalogue(1, blocked=blocked, engines={"ofa": 1}),
            "gpu-del": {"pci": rig.PCI[1]},
            "gpu-set": {"pci": rig.PCI[1], "blocked": blocked, "state": "cordoned", "reason": "x"},
            "gpu-error": {"pci": rig.PCI[0], "slice": name, "reason": "x", "xid": 1},
            "slice-set": {"slice": name, "generation": 1, "state": "failed", "reason": "x"},
            "lease-set": {"lease": 1, "verdict": "denied"},
            "channel-release": {"lease": 1, "index": 0, "generation": 1},
        }
        messages = [rig.encode(operation, values) for operation, values in requests.items()]
        errors = Counter()
        for _ in range(ROUNDS):
            message = bytearray(chance.choice(messages))
            for _ in range(chance.randrange(4)):
                byte = chance.choice([0, 1, 4, 16, 255, chance.randrange(256)])
                message[chance.randrange(16, len(message))] = byte
            if chance.random() < 0.2:
                del message[chance.randrange(20, len(message)) :]
                struct.pack_into("I", message, 0, len(message))
            family.sock.send(message)
            errors[rig.take_answer()] += 1
            with suppress(OSError):
                create("small", 1)
                rig.remove(chance.choice([p.name for p in rig.SLICES.iterdir() if p.name != name]))
        self.assertGreater(len(errors), 4, errors)
        self.assertGreater(errors[0], 0)
        self.assertEqual(rig.get_slice(name)["lease"], 1)
