# SPDX-License-Identifier: GPL-2.0
"""Another process that uses CUDA. It runs the lines of Python that it is sent."""

import ast
import os
import socket
import subprocess
import sys
import threading
from ctypes import Structure, c_int, c_ubyte

from arguments import GRAIN, NON_BLOCKING, PTX, HostFunction, access
from driver import WORD, CudaError, cu, download, kernel, launch, start, upload  # noqa: F401

LAZY_PEERS, BY_DESCRIPTOR, SHAREABLE_EVENT = 1, 1, 6


class Handle(Structure):
    """A CUipcMemHandle or a CUipcEventHandle, which is passed by value."""

    _fields_ = (("bytes", c_ubyte * 64),)

    @property
    def value(self):
        return bytes(self)


def open_memory(handle):
    return cu.IpcOpenMemHandle(WORD, Handle.from_buffer_copy(handle), LAZY_PEERS)


def open_event(handle):
    return cu.IpcOpenEventHandle(WORD, Handle.from_buffer_copy(handle))


def export_memory(pointer):
    cu.CtxSynchronize()
    return cu.IpcGetMemHandle(Handle, pointer)


def export_physical(memory):
    return cu.MemExportToShareableHandle(c_int, memory, BY_DESCRIPTOR, 0)


def import_physical(fd):
    return cu.MemImportFromShareableHandle(WORD, fd, BY_DESCRIPTOR)


def map_physical(memory):
    base = cu.MemAddressReserve(WORD, GRAIN, 0, 0, 0)
    cu.MemMap(base, GRAIN, 0, memory, 0)
    cu.MemSetAccess(base, GRAIN, access(), 1)
    return base


def write(pointer, data):
    cu.MemcpyHtoD(pointer, data, len(data))
    cu.CtxSynchronize()


class Gate:
    """A new stream, whose work waits until open() is called."""

    def __init__(self):
        self.stream, opened = cu.StreamCreate(WORD, NON_BLOCKING), threading.Event()
        self.open, self.function = opened.set, HostFunction(lambda data: opened.wait(60))
        cu.LaunchHostFunc(self.stream, self.function, 0)


class Peer:
    """prefix starts its command line. Close it afterwards."""

    def __init__(self, *prefix):
        self.socket, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        argv = *map(str, prefix), sys.executable, "-BS", __file__
        with theirs:
            self.process = subprocess.Popen(argv, stdin=theirs)

    def __call__(self, line, fd=None):
        """Gives an expression's value, or raises its CudaError. The peer has fd by that name."""
        socket.send_fds(self.socket, [line.encode()], [] if fd is None else [fd])
        reply, fds, _, _ = socket.recv_fds(self.socket, 1 << 16, 1)
        error, value = ast.literal_eval(reply.decode())
        if error:
            raise CudaError(error)
        return fds[0] if fds else value

    def kill(self):
        self.socket.send(b"os.kill(os.getpid(), 9)")
        self.process.wait()

    def close(self):
        self.socket.close()
        self.process.wait()


class Descriptor(int):
    """A value that goes back as a descriptor."""


def serve(connection):
    names = globals() | {"os": os, "context": start()}
    names["add"] = kernel(PTX, b"add")
    while (message := socket.recv_fds(connection, 1 << 16, 1))[0]:
        if message[1]:
            (names["fd"],) = message[1]
        try:
            error, value = None, eval(message[0], names)
        except CudaError as refusal:
            error, value = str(refusal), None
        fds = [value] if isinstance(value, Descriptor) else []
        socket.send_fds(connection, [repr((error, value)).encode()], fds)


if __name__ == "__main__":
    serve(socket.socket(fileno=0))
