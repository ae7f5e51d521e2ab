# SPDX-License-Identifier: GPL-2.0
"""A slice as a hypervisor holds it, and a channel as a worker does."""

import fcntl
import mmap
import os
import select
import struct

from rig import SLICES

SET_IOMMU, GROUP_GET_STATUS, GROUP_SET_CONTAINER = 0x3B66, 0x3B67, 0x3B68
GROUP_GET_DEVICE_FD, GET_INFO, GET_REGION_INFO, GET_IRQ_INFO = 0x3B6A, 0x3B6B, 0x3B6C, 0x3B6D
SET_IRQS, RESET, MAP_DMA = 0x3B6E, 0x3B6F, 0x3B71
BIND_IOMMUFD, ATTACH_IOMMUFD, IOAS_ALLOC = 0x3B76, 0x3B77, 0x3B81
TYPE1V2 = 3
CHANNEL_ATTACH, WORKER_ATTACH, OPEN_EXTENTS = 0xC0504DE0, 0x4DE2, 0x4DE3
EXTENTS_HOLD, EXTENTS_RELEASE = 0x40084DE5, 0x40084DE6
EXTENT = 2 << 20

REGS, WINDOW, PINNED, CONFIG = 0, 2, 4, 7
INTX, MSI, MSIX, ERR, REQ = range(5)
DATA_NONE, DATA_BOOL, DATA_EVENTFD, TRIGGER = 1, 2, 4, 32

MAGIC, ABI, STATUS, CHANNELS, CHANNEL_SIZE, SLICE, PROFILE = 0, 4, 0xC, 0x10, 0x14, 0x20, 0x30
FEATURES, EXTENTS, FREE_EXTENTS, GUEST_RESET = 0x8, 0x18, 0x1C, 0x100
PENDING, READY, FAILED, REVOKED = range(4)
FREE, OPEN, DRAINING = range(3)
PBA = 0x20000


def ioctl(fd, request, layout, *values):
    """For a struct that begins with its size. Returns the other members."""
    buffer = bytearray(struct.pack(f"=I{layout}", struct.calcsize(f"=I{layout}"), *values))
    fcntl.ioctl(fd, request, buffer)
    return struct.unpack(f"=I{layout}", buffer)[1:]


def signalled(fd, seconds=0):
    """Reads an eventfd, if it has been signalled."""
    return bool(select.select([fd], [], [], seconds)[0] and os.read(fd, 8))


def group_node(name):
    return f"/dev/vfio/{(SLICES / name / 'iommu_group').resolve(strict=True).name}"


class Closing:
    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.close()


class Device(Closing):
    def __init__(self, name, iommufd=False):
        self.name = name
        self.fds = []
        try:
            self.fd = self.open_cdev() if iommufd else self.open_in_group()
        except OSError:
            self.close()
            raise

    def keep(self, fd):
        self.fds.append(fd)
        return fd

    def open_in_group(self):
        self.container = self.keep(os.open("/dev/vfio/vfio", os.O_RDWR))
        self.group = self.keep(os.open(group_node(self.name), os.O_RDWR))
        fcntl.ioctl(self.group, GROUP_SET_CONTAINER, struct.pack("i", self.container))
        fcntl.ioctl(self.container, SET_IOMMU, TYPE1V2)
        return self.open_again()

    def open_again(self):
        name = bytearray(self.name.encode() + b"\0")
        return self.keep(fcntl.ioctl(self.group, GROUP_GET_DEVICE_FD, name))

    def open_cdev(self):
        iommu = self.keep(os.open("/dev/iommu", os.O_RDWR))
        node = os.listdir(SLICES / self.name / "vfio-dev")[0]
        fd = self.keep(os.open(f"/dev/vfio/devices/{node}", os.O_RDWR))
        ioctl(fd, BIND_IOMMUFD, "IiI", 0, iommu, 0)
        ioctl(fd, ATTACH_IOMMUFD, "II", 0, ioctl(iommu, IOAS_ALLOC, "II", 0, 0)[1])
        return fd

    def close(self):
        while self.fds:
            os.close(self.fds.pop())

    def region(self, index):
        """Returns its flags, size and offset."""
        flags, _, _, size, offset = ioctl(self.fd, GET_REGION_INFO, "IIIQQ", 0, index, 0, 0, 0)
        return flags, size, offset

    def irq_count(self, index):
        return ioctl(self.fd, GET_IRQ_INFO, "III", 0, index, 0)[2]

    def read(self, region, offset, size=4):
        return os.pread(self.fd, size, (region << 40) + offset)

    def write(self, region, offset, data):
        assert os.pwrite(self.fd, data, (region << 40) + offset) == len(data)

    def get(self, region, offset, size=4):
        return int.from_bytes(self.read(region, offset, size), "little")

    def put(self, region, offset, value, size=4):
        self.write(region, offset, value.to_bytes(size, "little"))

    def map(self, offset=0, size=None, region=WINDOW):
        """The mapping holds no descriptor."""
        size = size or self.region(region)[1] - offset
        return map_without_descriptor(self.fd, size, (region << 40) + offset)

    def set_irqs(self, index, start, fds):
        layout = f"IIII{len(fds)}i"
        ioctl(self.fd, SET_IRQS, layout, DATA_EVENTFD | TRIGGER, index, start, len(fds), *fds)

    def disable_irqs(self, index):
        ioctl(self.fd, SET_IRQS, "IIII", DATA_NONE | TRIGGER, index, 0, 0)

    def eventfd(self, index, start=0):
        fd = self.keep(os.eventfd(0))
        self.set_irqs(index, start, [fd])
        return fd

    def reset(self):
        fcntl.ioctl(self.fd, RESET)

    def state(self, channel):
        return self.get(REGS, 0x1000 + 16 * channel)

    def open_channel(self, channel):
        self.put(REGS, 0x1004 + 16 * channel, 1)

    def close_channel(self, channel):
        self.put(REGS, 0x1004 + 16 * channel, 2)

    def ring(self, channel):
        self.put(REGS, 0x1008 + 16 * channel, 1)

    def alloc(self, channel, count):
        """Returns the first extent that it got, and how many."""
        self.write(REGS, 0x8000 + 16 * channel, struct.pack("<3I", 0, count, 1))
        return struct.unpack("<2I", self.read(REGS, 0x8000 + 16 * channel, 8))

    def release(self, channel, first, count):
        self.write(REGS, 0x8000 + 16 * channel, struct.pack("<3I", first, count, 2))


def map_without_descriptor(fd, size, offset):
    """Python's mmap keeps a duplicate of the descriptor, at the lowest free number."""
    duplicate = os.open("/dev/null", os.O_RDONLY)
    null = os.dup(duplicate)
    os.close(duplicate)
    try:
        mapping = mmap.mmap(fd, size, offset=offset)
        os.dup2(null, duplicate, inheritable=False)
        return mapping
    finally:
        os.close(null)


class Worker(Closing):
    def __init__(self, lease, index):
        argument = bytearray(struct.pack("=QII64s", lease, index, 0, b""))
        with open("/dev/mig-mdev", "rb") as control:
            self.fd = fcntl.ioctl(control, CHANNEL_ATTACH, argument)
        self.instance = argument[16:].rstrip(b"\0").decode()

    def map(self, offset=0, size=None):
        return map_without_descriptor(self.fd, size or os.lseek(self.fd, 0, os.SEEK_END), offset)

    def poll(self):
        poll = select.poll()
        poll.register(self.fd, select.POLLIN)
        return dict(poll.poll(0)).get(self.fd, 0)

    def close(self):
        if self.fd >= 0:
            os.close(self.fd)
        self.fd = -1


class Extents(Closing):
    """A worker's descriptor for pinned memory."""

    def __init__(self, worker):
        self.fd = fcntl.ioctl(worker.fd, OPEN_EXTENTS)

    def hold(self, first, count=1):
        fcntl.ioctl(self.fd, EXTENTS_HOLD, struct.pack("=2I", first, count))

    def release(self, first, count=1):
        fcntl.ioctl(self.fd, EXTENTS_RELEASE, struct.pack("=2I", first, count))

    def map(self, first, count=1):
        return map_without_descriptor(self.fd, count * EXTENT, first * EXTENT)

    close = Worker.close
