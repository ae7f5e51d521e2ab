# SPDX-License-Identifier: GPL-2.0
"""The worker against guests that are not today's library: newer and hostile ones."""

import json
import os
import select
import struct
import subprocess
import time
import unittest
from pathlib import Path

import programs
import simgpu
from byhand import (
    ALLOCATE,
    COPY,
    DATA,
    IN_DEVICE,
    IN_WINDOW,
    INLINE,
    NO_SLOT,
    POSTED,
    PRIMARY_RETAIN,
    RETURNED,
    RING,
    SIZE,
    TAIL,
    ByHand,
)
from common import BUILD, LONG, run, wait_for

DEVICE_COUNT, ADD_CALLBACK = 11, 128
INVALID_VALUE, NOT_SUPPORTED = 1, 801
# A worker of the future, which shares no version with today's library.
FUTURE_WORKER = f"""#!{programs.PYTHON[0]}
import mmap, os, struct, sys
bell, memory = (int(sys.argv[sys.argv.index(f"--{{n}}-fd") + 1]) for n in ("channel", "memory"))
os.read(bell, 8)
struct.pack_into("3I16xI", mmap.mmap(memory, 0), 12, 0, 90, 99, 1)
os.write(bell, bytes(8))
os.read(bell, 8)
"""


class Protocol(ByHand):
    def allocate(self):
        """Returns 4096 bytes in a context that stays current."""
        self.connect()
        self.context = self.first_result(PRIMARY_RETAIN, 0, 0)
        return self.first_result(ALLOCATE, 0, 4096)

    def test_a_newer_guest_gets_the_shared_version(self):
        self.assertEqual(self.connect(1, 99), 1)
        self.assertEqual(self.call(9999).result, NOT_SUPPORTED)
        self.assertEqual(self.first_result(DEVICE_COUNT, 0), 1)

    def test_a_guest_with_no_shared_version_is_told(self):
        self.assertEqual(self.connect(90, 99), 0)
        self.assertEqual((self.word(16), self.word(20)), (1, 1))

    def test_the_library_says_which_side_to_upgrade(self):
        worker = self.routes.gpu.node("worker", FUTURE_WORKER)
        worker.chmod(0o755)
        done = self.routes.forwarded(BUILD / "testing/matmul", local=["--worker", worker], status=1)
        self.assertIn("SYSTEM_DRIVER_MISMATCH", done.stdout)
        self.assertIn("the host 90 to 99: upgrade the guest", done.stderr)

    def test_copies_stay_within_the_window_and_allocations(self):
        device = self.allocate()
        (mapped,) = struct.unpack_from("Q", self.window, 32)

        def copy(dst, src, width, pitch=0, height=1, data=b""):
            wire = struct.pack("11Q", *dst, pitch, 0, *src, pitch, 0, width, height, 1)
            return self.call(COPY, 0, 0, payload=wire + data).result

        self.assertEqual(copy((IN_DEVICE, device), (INLINE, 0), 8, data=b"8 bytes."), 0)
        self.assertEqual(copy((IN_WINDOW, SIZE - 8), (IN_DEVICE, device), 8), 0)
        self.assertEqual(self.window[-8:], b"8 bytes.")
        for what, args in {
            "past the window": ((IN_WINDOW, SIZE - 7), (IN_DEVICE, device), 8),
            "into the ring": ((IN_WINDOW, DATA - 8), (IN_DEVICE, device), 8),
            "past the allocation": ((IN_WINDOW, DATA), (IN_DEVICE, device + 1), 4096),
            "the worker's own address": ((IN_WINDOW, DATA), (IN_DEVICE, mapped + DATA), 8),
            "more than was sent": ((IN_DEVICE, device), (INLINE, 0), 8),
            "more than a slot holds": ((INLINE, 0), (IN_DEVICE, device), 961),
            "rows that wrap round": ((IN_WINDOW, DATA), (IN_DEVICE, device), 8, 1 << 63, 3),
        }.items():
            self.assertEqual(copy(*args), INVALID_VALUE, what)

    def test_a_command_that_was_taken_cannot_be_changed(self):
        device = self.allocate()
        ends = (IN_DEVICE, device, 0, 0), (INLINE, 0, 0, 0)
        up, down = (struct.pack("11Q", *a, *b, 8, 1, 1) for a, b in (ends, ends[::-1]))
        # The copy waits behind a callback, which has no answer until the ring is overwritten.
        self.first_result(ADD_CALLBACK, 0, 1, 0)
        self.send(COPY, 0, 0, payload=up + b"original")
        wait_for(lambda: self.word(TAIL) == self.head and self.word(POSTED), "the copy to start")
        self.window[RING : RING + self.head] = b"\xff" * self.head
        self.window[RETURNED] = 1
        self.bell.send(bytes(8))
        self.assertEqual(self.reply().result, 0)
        self.assertEqual(self.call(COPY, 0, 0, payload=down).data, b"original")

    def test_a_malformed_command_ends_the_channel(self):
        for what, header in {
            "too many arguments": (DEVICE_COUNT, 0, 9, 0),
            "a payload past the head": (DEVICE_COUNT, 0, 1, 4096),
            "no such slot": (DEVICE_COUNT, 64, 1, 0),
            "a result with nowhere to go": (DEVICE_COUNT, NO_SLOT, 1, 0),
        }.items():
            self.connect()
            self.publish(struct.pack("HBBI", *header).ljust(96, b"\0"))
            self.assertIn("broke the protocol", self.worker.communicate(timeout=60)[1], what)

    def test_a_doorbell_flood_is_mostly_not_heard(self):
        def reads():
            return int(Path(f"/proc/{self.worker.pid}/io").read_text().split()[5])

        self.connect()
        before, start = reads(), time.monotonic()
        while time.monotonic() < start + 0.5:
            if select.select([], [self.bell], [], 0)[1]:
                self.bell.send(bytes(8))
        self.assertLess(reads() - before, 30 + 100 * (time.monotonic() - start))
        self.assertEqual(self.first_result(DEVICE_COUNT, 0), 1)


class Rewritten(ByHand):
    @unittest.skipIf(len(os.sched_getaffinity(0)) < 2, "a race needs two CPUs")
    def test_while_the_worker_reads_it(self):
        # Small, so that no bad size or grid takes long.
        instance = self.routes.gpu.add(mib=16)
        local = self.routes.local("--instance", instance.uuid, *simgpu.sanitized())
        neighbour = subprocess.Popen(
            ["nice", *self.routes.local(), BUILD / "testing/matmul", "--until-eof"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True,
        )  # fmt: skip
        with neighbour:
            argv = BUILD / "testing/rewrite-ring", 1, 120 if LONG else 8
            done = run("env", "MIG_SIM_KERNEL_TIMEOUT_MS=5", *local, *argv)
            self.assertIn("correct: ", neighbour.communicate()[0])
        self.assertEqual(
            {line for line in done.stderr.splitlines() if "broke the" not in line}, set()
        )
        self.assertTrue(all(json.loads(done.stdout).values()), done.stdout)
