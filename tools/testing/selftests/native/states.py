# SPDX-License-Identifier: GPL-2.0
"""A worker's saved state, read and sealed by hand as Documentation/saving.rst describes it."""

import ctypes
import struct
from typing import NamedTuple

PIECE, DIGEST = 65536, 16
# Where things are in a state that is not in a file.
VERSION, STAGE, DEVICE, LOG = 8, 96, 104, 304
ENDED = 1


class Digest(ctypes.Structure):
    _fields_ = ("low", ctypes.c_uint64), ("high", ctypes.c_uint64)


xxh3 = ctypes.CDLL("libxxhash.so.0").XXH3_128bits
xxh3.restype, xxh3.argtypes = Digest, (ctypes.c_char_p, ctypes.c_size_t)


def pieces(data, size=PIECE):
    return [data[at : at + size] for at in range(0, len(data), size)]


def unseal(stream):
    return bytearray().join(piece[:-DIGEST] for piece in pieces(stream))


def seal(state):
    stream, last = b"", bytes(DIGEST)
    for piece in pieces(bytes(state), PIECE - DIGEST):
        digest = xxh3(piece + last, len(piece) + DIGEST)
        last = struct.pack(">2Q", digest.high, digest.low)
        stream += piece + last
    return stream


class Command(NamedTuple):
    call: int
    # Of the objects that it makes.
    kinds: list
    # Where in the state its list of addresses from mmap() is.
    reserved: range


def commands(state):
    at = LOG

    def take(size):
        nonlocal at
        at += size
        return range(at - size, at)

    def number():
        return struct.unpack_from("Q", state, take(8).start)[0]

    while entry := number():
        if entry == ENDED:
            number()
            continue
        call, _, nr_words = struct.unpack_from("HBB", state, take(24).start)
        take(8 * nr_words)
        take(number() + 40)
        kinds = [struct.unpack_from("5Q", state, each)[3] for each in take(number())[::40]]
        yield Command(call, kinds, take(number()))
