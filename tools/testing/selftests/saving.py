# SPDX-License-Identifier: GPL-2.0
"""Saving and restoring, as a hypervisor and as a worker do it, and the format of the stream."""

import fcntl
import os
import select
import struct
import zlib

from vfio import Closing, Worker, ioctl

FEATURE, GET, SET = 0x3B75, 1 << 16, 1 << 17
MIGRATION, DEVICE_STATE, LOGGING_START, LOGGING_STOP, LOGGING_REPORT, DATA_SIZE = 1, 2, 6, 7, 8, 9
ERROR, STOP, RUNNING, STOP_COPY, RESUMING, RUNNING_P2P = range(6)

OPEN_STATE, MAX_DATA = 0x4DE8, 65536
PARK, SAVE, RESTORE, RUN, DATA, DONE, REFUSE = range(1, 8)

HEAD, CHANNEL, EXTENTS, PAGES, STATE, END = range(1, 7)


def get_state(device):
    return ioctl(device.fd, FEATURE, "IIi", GET | DEVICE_STATE, 0, 0)[1]


def set_state(device, state):
    """Returns the data descriptor, if the state has one. The device closes it."""
    fd = ioctl(device.fd, FEATURE, "IIi", SET | DEVICE_STATE, state, -1)[2]
    return device.keep(fd) if fd >= 0 else None


def read_all(fd, size=1 << 20):
    return b"".join(iter(lambda: os.read(fd, size), b""))


def save(device, size=1 << 20):
    """Leaves the device stopped, as a hypervisor does."""
    try:
        return read_all(set_state(device, STOP_COPY), size)
    finally:
        set_state(device, STOP)


def restore(device, stream, size=1 << 20):
    fd = set_state(device, RESUMING)
    for start in range(0, len(stream), size):
        os.write(fd, stream[start : start + size])
    set_state(device, STOP)


def records(stream):
    """A list of types and bodies."""
    found, pos = [], 8
    while pos < len(stream):
        kind, size = struct.unpack_from("<II", stream, pos)
        found.append((kind, stream[pos + 8 : pos + 8 + size]))
        pos += 12 + size
    return found


def compose(parts, version=1):
    stream = b"MIGV" + struct.pack("<I", version)
    crc = zlib.crc32(stream)
    for kind, body in parts:
        record = struct.pack("<II", kind, len(body)) + body
        crc = zlib.crc32(record, crc)
        stream += record + struct.pack("<I", crc)
    return stream


class FakeWorker(Closing):
    """Its state is a list of pieces of bytes."""

    def __init__(self, lease, index):
        self.channel, self.serial = Worker(lease, index), 0
        self.fd = fcntl.ioctl(self.channel.fd, OPEN_STATE)

    def has_message(self, seconds=0):
        return bool(select.select([self.fd], [], [], seconds)[0])

    def receive(self):
        """Returns the type and the data. The type is None once the channel has ended."""
        assert self.has_message(60), "no message came"
        message = os.read(self.fd, 8 + MAX_DATA)
        kind, self.serial = struct.unpack_from("II", message) if message else (None, 0)
        return kind, message[8:]

    def send(self, kind, data=b""):
        os.write(self.fd, struct.pack("II", kind, self.serial) + data)

    def park_until(self, order):
        while (kind := self.receive()[0]) == PARK:
            self.send(DONE)
        assert kind == order, kind

    def save(self, pieces):
        self.park_until(SAVE)
        for piece in pieces:
            self.send(DATA, piece)
        self.send(DONE)

    def take_state(self):
        self.park_until(RESTORE)
        return [data for _, data in iter(self.receive, (DONE, b""))]

    def restore(self):
        pieces = self.take_state()
        self.send(DONE)
        return pieces

    def close(self):
        if self.fd >= 0:
            os.close(self.fd)
        self.fd = -1
        self.channel.close()
