# SPDX-License-Identifier: GPL-2.0
"""A guest that writes its channel by hand.

The offsets and numbers here are Documentation/protocol.rst's, and must never change.
"""

import mmap
import os
import socket
import struct
import subprocess
import time
import unittest
from typing import NamedTuple

import simgpu
from common import LIBDIR

MAGIC, SIZE = 0x4344494D, 1 << 20
ANSWERED, HEAD, TAIL, POSTED, RETURNED = 40, 128, 256, 384, 392
SLOTS, RING, DATA = 1 << 10, 65 << 10, 384 << 10
RING_SIZE, SLOT_DATA, NO_SLOT = 256 << 10, 960, 255
PRIMARY_RETAIN, ALLOCATE, COPY = 30, 101, 105
IN_DEVICE, IN_WINDOW, INLINE = range(3)
HEADER = struct.Struct("HBBIIIQ")


class Reply(NamedTuple):
    result: int
    owners: tuple
    out: tuple
    # As much as the slot holds.
    data: bytes
    data_size: int


class ByHand(unittest.TestCase):
    worker_path, cuda, env = LIBDIR / "mig-worker", simgpu.LIBCUDA, ()

    def setUp(self):
        self.routes = simgpu.Routes()
        self.addCleanup(self.routes.close)

    def connect(self, oldest=1, newest=1, extents=None):
        """Starts a worker, perhaps with a table's socket. Returns the version that it chose."""
        self.spawn(descriptors={} if extents is None else {"extents": extents})
        return self.greet(oldest, newest)

    def spawn(self, *options, descriptors, size=SIZE):
        """Each of the descriptors is passed in the option --NAME-fd."""
        self.bell, theirs = map(self.enterContext, socket.socketpair())
        memory = os.memfd_create("channel")
        self.addCleanup(os.close, memory)
        os.ftruncate(memory, size)
        self.window = mmap.mmap(memory, size)
        passed = {"channel": theirs.fileno(), "memory": memory, **descriptors}
        self.worker = self.enterContext(subprocess.Popen([
            *self.routes.env, *self.env, self.worker_path, "--instance", self.routes.instance.uuid,
            "--cuda", self.cuda, *options, *(f"--{name}-fd={fd}" for name, fd in passed.items()),
        ], pass_fds=passed.values(), stderr=subprocess.PIPE, text=True))  # fmt: skip
        self.addCleanup(self.worker.kill)

    def greet(self, oldest=1, newest=1):
        self.head = self.tag = self.context = 0
        struct.pack_into("3I", self.window, 0, MAGIC, oldest, newest)
        self.ring()
        self.wait_until(ANSWERED, 1)
        return self.word(12)

    def resume(self):
        """Goes on with a window that has been restored."""
        self.head, self.tag = self.word(HEAD), self.word(SLOTS)

    def ring(self):
        self.bell.send(bytes(8))

    def check_worker(self):
        if self.worker.poll() is not None:
            self.fail(f"the worker ended: {self.worker.stderr.read()}")

    def word(self, offset):
        return struct.unpack_from("I", self.window, offset)[0]

    def wait_until(self, offset, value):
        deadline = time.monotonic() + 60
        while self.word(offset) != value:
            self.check_worker()
            self.assertLess(time.monotonic(), deadline, f"the word at {offset} is not {value}")
            time.sleep(0.0002)

    def publish(self, data):
        start = self.head % RING_SIZE
        first, rest = data[: RING_SIZE - start], data[RING_SIZE - start :]
        self.window[RING + start : RING + start + len(first)] = first
        self.window[RING : RING + len(rest)] = rest
        self.head += len(data)
        memoryview(self.window).cast("I")[HEAD // 4] = self.head
        self.ring()

    def send(self, number, *words, payload=b"", slot=0):
        self.tag += slot != NO_SLOT
        header = HEADER.pack(number, slot, len(words), len(payload), self.tag, 0, self.context)
        body = struct.pack(f"{len(words)}Q", *words) + payload
        self.publish(header + body + bytes(-len(body) % 8))

    def reply(self):
        self.wait_until(SLOTS, self.tag)
        result, size, *words = struct.unpack_from("2I6Q", self.window, SLOTS + 8)
        data = self.window[SLOTS + 64 : SLOTS + 64 + min(size, SLOT_DATA)]
        return Reply(result, tuple(words[:2]), tuple(words[2:]), data, size)

    def call(self, *words, **options):
        self.send(*words, **options)
        return self.reply()

    def first_result(self, *words, **options):
        """Of a call that must succeed."""
        reply = self.call(*words, **options)
        self.assertEqual(reply.result, 0, words)
        return reply.out[0]

    def copy(self, dst, src, size, data=b""):
        wire = struct.pack("11Q", *dst, 0, 0, *src, 0, 0, size, 1, 1)
        reply = self.call(COPY, 0, 0, payload=wire + data)
        self.assertEqual(reply.result, 0)
        return reply.data

    def upload(self, pointer, data):
        self.window[DATA : DATA + len(data)] = data
        self.copy((IN_DEVICE, pointer), (IN_WINDOW, DATA), len(data))

    def download(self, pointer, size):
        self.window[DATA : DATA + size] = bytes(size)
        self.copy((IN_WINDOW, DATA), (IN_DEVICE, pointer), size)
        return self.window[DATA : DATA + size]
