# SPDX-License-Identifier: GPL-2.0
"""Today's library and worker against those of the first release."""

import functools
import struct
import unittest
from contextlib import closing
from pathlib import Path

import programs
import recording
import simgpu
from byhand import DATA, NO_SLOT, RETURNED, ByHand
from common import BUILD, LIBDIR, TOP, run

RELEASE = "a102663"
FETCH, READ_OUTPUT = 2, 3
RECORDED = [
    line
    for line in Path(__file__).with_name("conversation-1.txt").read_text().splitlines()
    if line.startswith(("> ", "! ", "< "))
]


def number_of(line):
    return int(line.split()[1])


class Conversation(ByHand):
    maxDiff = None

    def test_the_library_sends_the_recorded_commands(self):
        recorded = [line for line in RECORDED if line[0] != "<"]
        numbers = set(map(number_of, recorded))
        self.assertEqual(len(numbers), 101)
        # A library may add calls of its own, and read a long reply in another way. It reads
        # a kernel's output whenever that has come.
        sent, expected = (
            sorted(
                (line for line in lines if number_of(line) in numbers - {FETCH}),
                key=lambda line: number_of(line) == READ_OUTPUT,
            )
            for lines in (recording.commands(self.routes.forwarded)[1], recorded)
        )
        self.assertEqual(sent, expected)

    def replay(self, line):
        number, context, words, size, payload = line[1:].split("|")
        (self.context,), words, payload = (
            [self.names[word] if "#" in word else int(word, 16) for word in recording.expand(part)]
            for part in (context, words, payload)
        )
        payload = struct.pack(f"{len(payload)}Q", *payload)[: int(size)]
        self.send(int(number), *words, payload=payload, slot=NO_SLOT * (line[0] == "!"))

    def compare(self, line, command):
        reply = self.reply()
        data = reply.data + bytes(-len(reply.data) % 8)
        found = (
            reply.result,
            reply.data_size,
            *reply.owners,
            *reply.out,
            *memoryview(data).cast("Q"),
        )
        for word, value in zip(recording.expand(line[1:].replace("|", " ")), found, strict=True):
            if "#" in word:
                self.assertTrue(value, command)
                self.assertEqual(self.names.setdefault(word, value), value, command)
            elif word != "?":
                self.assertEqual(int(word, 16), value, command)

    def test_the_worker_gives_the_recorded_replies(self):
        self.connect()
        self.assertGreater(len(RECORDED), 200)
        self.names = {"#pinned": DATA}
        # Host functions are answered before they are asked for.
        self.window[RETURNED] = 100
        for before, line in zip(["", *RECORDED], RECORDED, strict=False):
            self.compare(line, before) if line[0] == "<" else self.replay(line)


def released_source():
    tree = BUILD / "released"
    if not tree.exists():
        tree.mkdir()
        run("sh", "-c", f'git -C "$1" archive {RELEASE} | tar -xC "$2"', "-", TOP, tree)
    return tree


@functools.cache
def released_tree():
    tree = released_source()
    names = "guest/libcuda.so.1", "mig-worker"
    programs.make("-C", tree, *(f"build/lib/mig-mdev/{name}" for name in names))
    return tree


# The attributes of mappings, pools, memory operations and sharing, and a call of each.
NEWER_CALLS = """
from ctypes import c_int
from driver import *
start()
data, size = WORD(cu.MemAlloc(WORD, 8)), WORD(2 << 20)
print(*(cu.DeviceGetAttribute(c_int, number, 0) for number in (102, 115, 122, 103, 125)),
      cu.PointerGetAttribute(c_int, 10, data),
      library.cuIpcGetMemHandle(words(*[0] * 8), data),
      library.cuMemAddressReserve(words(0), size, None, None, None),
      library.cuMemAllocAsync(words(0), size, None),
      library.cuStreamWriteValue64_v2(None, data, None, 0))
"""
needs_history = unittest.skipIf(
    run("git", "-C", TOP, "cat-file", "-e", f"{RELEASE}:Makefile", status=None).returncode,
    f"this copy of the source has no git history with commit {RELEASE}",
)


@needs_history
class Builds(unittest.TestCase):
    def conforms(self, guest, worker, change="pass"):
        """The release's own tests, with a guest library and a worker from these directories."""
        routes = simgpu.Routes()
        self.addCleanup(routes.close)
        script = f"import conformance, unittest; {change}; unittest.main(conformance)"
        argv = "env", f"LD_LIBRARY_PATH={guest}/guest", *programs.PYTHON, "-c", script
        options = {"local": ["--worker", worker / "mig-worker"]}
        cwd = released_tree() / "tools/testing/programs"
        programs.passes(routes.forwarded(*argv, cwd=cwd, **options))

    def test_the_released_library_on_todays_worker(self):
        self.conforms(released_tree() / "build/lib/mig-mdev", LIBDIR)

    def test_todays_library_on_the_released_worker(self):
        # That worker has no fences, so a copy of memory outside the channel waits for its stream.
        change = "del conformance.Memory.test_pinned_copies_keep_stream_order"
        # Those tests call any _v2 that they find. These are CUDA 13's, and take other arguments.
        for name in ("CtxGetDevice", "CtxSynchronize", "LaunchHostFunc"):
            change += f"; conformance.cu.{name} = conformance.cu.{name}_"
        self.conforms(LIBDIR, released_tree() / "build/lib/mig-mdev", change)

    def test_what_the_released_worker_lacks_is_not_claimed(self):
        routes = self.enterContext(closing(simgpu.Routes()))
        old = ["--worker", released_tree() / "build/lib/mig-mdev/mig-worker"]
        for local, expected in ([], "1 " * 6 + "0 0 0 0"), (old, "0 " * 6 + "801 801 801 801"):
            argv = *programs.PYTHON, "-c", NEWER_CALLS
            done = routes.forwarded(*argv, cwd=programs.PROGRAMS, local=local)
            self.assertEqual(done.stdout.strip(), expected)

    def test_every_released_symbol_is_still_exported(self):
        released, current = (
            set(run("nm", "-D", "--defined-only", "-j", path / "guest/libcuda.so.1").stdout.split())
            for path in (released_tree() / "build/lib/mig-mdev", LIBDIR)
        )
        self.assertGreater(len(released), 600)
        self.assertEqual(released - current, set())
