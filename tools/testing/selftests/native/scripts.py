# SPDX-License-Identifier: GPL-2.0
"""Short programs on the Driver API, which a test gives as text."""

import textwrap

import programs

PRELUDE = """
import os, sys
from ctypes import *
from driver import *
PTX = open("kernels.ptx", "rb").read()
def attempt(function, *args, **options):
    try:
        function(*args, **options)
        print("ok", flush=True)
    except CudaError as error:
        print(error, flush=True)
def pause():
    print("paused", flush=True)
    sys.stdin.readline()
"""


def script(text):
    return "env", "-C", programs.PROGRAMS, *programs.PYTHON, "-c", PRELUDE + textwrap.dedent(text)


# Prints whether the worker slept while a thread waited for a second. mig-local is its parent.
WAITING = """
    import pathlib, time
    def worker_seconds():
        family = pathlib.Path(f"/proc/{os.getppid()}/task/{os.getppid()}/children").read_text()
        (worker,) = set(family.split()) - {str(os.getpid())}
        ticks = pathlib.Path(f"/proc/{worker}/stat").read_text().split()[13:15]
        return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")
    start()
    nap, event = CFUNCTYPE(None, WORD)(lambda data: time.sleep(1)), cu.EventCreate(WORD, 0)
    data, stream = upload(bytes(4)), cu.StreamCreate(WORD, 0)
    for wait in (
        cu.CtxSynchronize,
        lambda: cu.StreamSynchronize(stream),
        lambda: cu.EventRecord(event, stream) or cu.EventSynchronize(event),
        lambda: download(data, 4),
    ):
        before = worker_seconds()
        cu.LaunchHostFunc(stream, nap, 0)
        wait()
        print(worker_seconds() - before < 0.3)
"""
