# SPDX-License-Identifier: GPL-2.0
"""A conversation on a channel as text, in which ids and device addresses have names.

Bytes are written as 64-bit words in hex, and WORD*N is N of them. "#N" is the Nth id or address
to appear, and "#pinned" is the place in the window that the guest chose for pinned memory.
"""

import json
import struct
from itertools import groupby

from byhand import HEADER, NO_SLOT
from programs import PROGRAMS, PYTHON

# The first ids that a worker makes up, after the primary context's.
IDS = range(0x1010, 0x2000, 16)


class Names(dict):
    """From each id or address to its name."""

    def __init__(self, addresses=()):
        self.addresses = addresses

    def write(self, data):
        words = struct.unpack(f"{(len(data) + 7) // 8}Q", data + bytes(-len(data) % 8))
        for word in words:
            if word in IDS or word in self.addresses:
                self.setdefault(word, f"#{len(self)}")
        runs = [(w, len(list(r))) for w, r in groupby(self.get(w, f"{w:x}") for w in words)]
        return " ".join(word + f"*{count}" * (count > 1) for word, count in runs)


def expand(text):
    for run in text.split():
        word, _, count = run.partition("*")
        yield from [word] * int(count or 1)


def commands(route):
    """Runs conversation.py. Returns its Names, and a line for each command."""
    done = route("env", "MIG_SYNC=1", *PYTHON, PROGRAMS / "conversation.py")
    printed = json.loads(done.stdout)
    ring, names, lines = bytes.fromhex(printed["ring"]), Names(printed["addresses"]), []
    names[printed["pinned"]] = "#pinned"
    while ring:
        number, slot, count, size, _, _, _ = HEADER.unpack_from(ring)
        end = HEADER.size + 8 * count + size
        parts = ring[16:24], ring[24 : 24 + 8 * count], ring[24 + 8 * count : end]
        context, words, payload = map(names.write, parts)
        mark = "!" if slot == NO_SLOT else ">"
        lines.append(f"{mark} {number} | {context} | {words} | {size} | {payload}".rstrip())
        ring = ring[end + -end % 8 :]
    return names, lines
