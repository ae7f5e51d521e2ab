# SPDX-License-Identifier: GPL-2.0
"""Fills device memory, and times either a move or a plain copy of it each way. It prints JSON.

usage: timed_move.py move|copy MIB
"""

import json
import mmap
import os
import sys
import time
from ctypes import addressof, c_char
from subprocess import PIPE, Popen

from driver import WORD, cu, download, start
from moves import timed_move

PATTERN = 0x01020304
# It has a process of its own, since mig-local stops this one for the move.
WATCHER = """
parent=$1 most=0
until read -rt 0.005; [[ $? == 1 ]]; do
    for pid in $(</proc/$parent/task/$parent/children); do
        [[ $(</proc/$pid/status) =~ mig-worker.*RssAnon:[^0-9]*([0-9]+) ]] || continue
        ((BASH_REMATCH[1] > most)) && most=${BASH_REMATCH[1]}
    done 2>/dev/null
done
echo $most
"""


def seconds(function, *args):
    began = time.monotonic()
    function(*args)
    cu.CtxSynchronize()
    return time.monotonic() - began


def copy(pointer, size):
    """Out to host memory that is new, as a file's is, and back into new device memory."""
    pages = mmap.mmap(-1, size, mmap.MAP_PRIVATE)
    host = addressof(c_char.from_buffer(pages))
    save = seconds(cu.MemcpyDtoH, host, pointer, size)
    cu.MemFree(pointer)
    return {"save": save, "restore": seconds(cu.MemcpyHtoD, cu.MemAlloc(WORD, size), host, size)}


def move(pointer, size):
    watcher = Popen(["bash", "-c", WATCHER, "-", str(os.getppid())], stdin=PIPE, stdout=PIPE)
    outcome, *milliseconds = timed_move().split()
    assert outcome == "moved", milliseconds
    assert download(pointer + size - 4, 4) == PATTERN.to_bytes(4, "little")
    save, restore = (float(each) / 1e3 for each in milliseconds)
    return {"save": save, "restore": restore, "mib": int(watcher.communicate()[0]) / 1024}


def main(action, mib):
    start()
    size = int(mib) << 20
    cu.MemsetD32(pointer := cu.MemAlloc(WORD, size), PATTERN, size // 4)
    cu.CtxSynchronize()
    print(json.dumps({"move": move, "copy": copy}[action](pointer, size)))


main(*sys.argv[1:])
