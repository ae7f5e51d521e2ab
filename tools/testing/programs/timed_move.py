# SPDX-License-Identifier: GPL-2.0
"""Fills device memory, and times either a move or a plain copy of it each way. It prints JSON.

usage: timed_move.py move|copy MIB
"""

import json
import mmap
import os
import re
import select
import sys
import time
from contextlib import suppress
from ctypes import addressof, c_char
from pathlib import Path
from subprocess import PIPE, Popen

from driver import WORD, cu, download, start
from moves import timed_move

NOISE = os.urandom(1 << 20)


def watch(parent):
    """Prints the most KiB that a worker has had, once standard input ends."""
    most = 0
    print(flush=True)
    while not select.select([0], [], [], 0.005)[0]:
        for pid in Path(f"/proc/{parent}/task/{parent}/children").read_text().split():
            with suppress(OSError):
                status = Path(f"/proc/{pid}/status").read_text()
                if found := re.match(r"Name:\tmig-worker.*RssAnon:\s*(\d+)", status, re.S):
                    most = max(most, int(found[1]))
    print(most)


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
    # It has a process of its own, since mig-local stops this one for the move.
    argv = sys.executable, "-B", __file__, "watch", str(os.getppid())
    watcher = Popen(argv, stdin=PIPE, stdout=PIPE)
    watcher.stdout.readline()
    outcome, *milliseconds = timed_move().split()
    assert outcome == "moved", milliseconds
    assert download(pointer + size - len(NOISE), len(NOISE)) == NOISE
    save, restore = (float(each) / 1e3 for each in milliseconds)
    return {"save": save, "restore": restore, "mib": int(watcher.communicate()[0]) / 1024}


def main(action, mib):
    start()
    size = int(mib) << 20
    pointer = cu.MemAlloc(WORD, size)
    for at in range(0, size, len(NOISE)):
        cu.MemcpyHtoD(pointer + at, NOISE, len(NOISE))
    cu.CtxSynchronize()
    print(json.dumps({"move": move, "copy": copy}[action](pointer, size)))


watch(sys.argv[2]) if sys.argv[1] == "watch" else main(*sys.argv[1:])
