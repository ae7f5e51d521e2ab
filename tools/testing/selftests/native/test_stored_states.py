# SPDX-License-Identifier: GPL-2.0
"""The worker's state as a stored format. The test gives the orders that the kernel would."""

import base64
import json
import lzma
import random
import socket
import struct
import tempfile
from pathlib import Path

import specs
import states
from byhand import (
    ALLOCATE,
    COPY,
    IN_DEVICE,
    INLINE,
    NO_SLOT,
    POSTED,
    PRIMARY_RETAIN,
    RETURNED,
    SLOTS,
    TAIL,
    ByHand,
)
from common import wait_for
from scripts import script

PARK, SAVE, RESTORE, RUN, DATA, DONE, REFUSE = range(1, 8)
WANTS_PROGRESS, PENDING = 56, 321 << 10
FIXTURE = Path(__file__).with_name("worker-state-1.json")
CALLS = {name: call["number"] for name, call in specs.CALLS.items()}
# What made the fixture. Never make it again: add another for a new format.
JOB = """
    import json
    from arguments import *
    from moves import move
    context, stream = start(), cu.StreamCreate(WORD, 1)
    module, data = cu.ModuleLoadData(WORD, PTX), upload(b"stored!!")
    counter = cu.ModuleGetGlobal(WORD, 0, module, b"counter")
    cu.MemsetD32(counter, 40, 1)
    pooled = cu.MemAllocAsync(WORD, 8, stream)
    cu.MemsetD8Async(pooled, 80, 8, stream)
    cu.EventRecord(cu.EventCreate(WORD, 0), stream)
    cu.TexObjectCreate(WORD, resource(OF_MEMORY, data, WORDS, 1, 8), sampling(), 0)
    cu.MipmappedArrayCreate(WORD, shape(4, 4), 2)
    cu.MemMap(mapped := cu.MemAddressReserve(WORD, GRAIN, 0, 0, 0), GRAIN, 0,
              cu.MemCreate(WORD, GRAIN, physical(), 0), 0)
    cu.MemSetAccess(mapped, GRAIN, access(), 1)
    cu.MemsetD8(mapped, 77, 8)
    cu.StreamBeginCapture(stream, 0)
    launch(cu.ModuleGetFunction(WORD, module, b"count"), stream=stream)
    graph = cu.GraphInstantiateWithFlags(WORD, cu.StreamEndCapture(stream, WORD), 0)
    assert move() == "moved"
    names = "context", "data", "counter", "pooled", "mapped", "graph"
    print(json.dumps({name: globals()[name] for name in names}))
"""


class Case(ByHand):
    def start(self, window=b"", size=1 << 20):
        self.link, theirs = map(self.enterContext, socket.socketpair(type=socket.SOCK_SEQPACKET))
        self.link.settimeout(60)
        self.spawn("--movable", "--park-ms=300", descriptors={"state": theirs.fileno()}, size=size)
        self.window[: len(window)], self.serial = window, 0
        theirs.close()

    def tell(self, kind, data=b""):
        self.serial += kind <= RUN
        self.link.send(struct.pack("II", kind, self.serial) + data)

    def answer(self):
        """The data, or as text the reason for a refusal."""
        data = b""
        while (message := self.link.recv(1 << 17))[:1] == bytes([DATA]):
            data += message[8:]
        self.assertTrue(message, "the worker has ended")
        return data if message[0] == DONE else message[8:].decode()

    def save(self):
        """Gives the stream and the window, and ends the worker."""
        self.tell(PARK)
        self.assertEqual(self.answer(), b"")
        self.tell(SAVE)
        saved = self.answer(), self.window[:], len(self.window)
        self.worker.kill()
        return saved

    def restore(self, stream, window, size):
        """Gives the reason for a refusal, or None."""
        self.start(window, size)
        self.tell(RESTORE)
        for piece in states.pieces(stream):
            self.tell(DATA, piece)
        self.tell(DONE)
        if refusal := self.answer():
            self.worker.kill()
            return refusal
        self.resume()
        # The guest may run before the worker does, and must not find its work done.
        self.shows_work = any(self.window[PENDING : PENDING + 32768])
        self.tell(RUN)
        return None

    def record(self):
        """Runs JOB, and gives what a fixture holds."""
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        local = "--movable", "--record", folder, "--channel-mib", 1
        names = json.loads(self.routes.forwarded(*script(JOB), local=local).stdout)
        return names, *(next(folder.glob(f"*.{end}")).read_bytes() for end in ("state", "window"))


class Stored(Case):
    def assert_whole(self, names, stream, window):
        self.assertIsNone(self.restore(stream, window, 1 << 20))
        self.context = names["context"]
        self.first_result(CALLS["cuGraphLaunch"], names["graph"], 0)
        found = [self.download(names[each], 8) for each in ("data", "pooled", "mapped")]
        self.assertEqual(found, [b"stored!!", b"P" * 8, b"M" * 8])
        self.assertEqual(self.download(names["counter"], 4), struct.pack("I", 41))

    def test_format_1(self):
        names = json.loads(FIXTURE.read_text())
        parts = (lzma.decompress(base64.b64decode("".join(names[n]))) for n in ("state", "window"))
        self.assert_whole(names, *parts)

    def test_todays(self):
        self.assert_whole(*self.record())

    def test_a_global_that_has_moved(self):
        _, stream, window = self.record()
        state = states.unseal(stream)
        for command in states.commands(state):
            for at in command.reserved[::16]:
                state[at : at + 8] = bytes(8)
        refusal = self.restore(states.seal(state), window, 1 << 20)
        self.assertEqual(refusal, "the global counter has moved, and the guest knows its address")


class Damaged(Case):
    def setUp(self):
        super().setUp()
        self.start()
        self.greet()
        self.context = self.first_result(PRIMARY_RETAIN, 0, 0)
        self.upload(self.first_result(ALLOCATE, 0, 100_000), random.randbytes(100_000))
        self.stream, *self.channel = self.save()

    def refusal(self, stream):
        return self.restore(stream, *self.channel)

    def test_any_cut_or_flipped_bit(self):
        size = len(self.stream)
        for at in 0, 1, 16, 17, 400, 65535, 65536, 65537, size - 16, size - 1:
            self.assertIn("cut short", self.refusal(self.stream[:at]))
            flipped = bytearray(self.stream)
            flipped[at] ^= 4
            self.assertIn("corrupt", self.refusal(flipped))
        self.assertIn("corrupt", self.refusal(self.stream[65536:]))
        self.assertIn("after its end", self.refusal(states.seal(states.unseal(self.stream) + b"x")))
        self.assertIsNone(self.refusal(self.stream))

    def test_what_is_not_this_format(self):
        for at, value, reason in (
            (0, b"?", "not a worker's state"),
            (states.VERSION, b"\2", "has format 2, and this host reads only 1: upgrade it"),
            (states.STAGE, b"\7", "contradicts itself"),
            (states.LOG + 8, b"\xff\x7f", "lacks call 32767: upgrade it"),
        ):
            state = states.unseal(self.stream)
            state[at : at + len(value)] = value
            self.assertIn(reason, self.refusal(states.seal(state)))

    def test_another_model_or_profile(self):
        for unlike in {"name": "NVIDIA H100 80GB HBM3 MIG 1g.10gb"}, {"sms": 28}:
            self.routes.instance = self.routes.gpu.add(**unlike)
            self.assertRegex(self.refusal(self.stream), "another model or profile: .*1g.5gb, 14")


class Moments(Case):
    def test_before_the_guest_has_greeted(self):
        self.start()
        self.assertIsNone(self.restore(*self.save()))
        self.assertEqual(self.greet(), 1)

    def test_a_call_that_waits_behind_a_callback_which_the_guest_has_not_run(self):
        self.start()
        self.greet()
        self.context = self.first_result(PRIMARY_RETAIN, 0, 0)
        pointer = self.first_result(ALLOCATE, 0, 8)
        self.first_result(CALLS["add_callback"], 0, 1, 0)
        self.send(CALLS["cuCtxSynchronize"])
        wait_for(lambda: self.word(TAIL) == self.head and self.word(POSTED), "the wait")
        self.tell(PARK)
        self.assertIn("host function has not finished in 300 ms", self.answer())
        self.tell(RUN)
        self.window[RETURNED] = 1
        self.ring()
        self.assertEqual(self.reply().result, 0)
        self.assertEqual(len(self.download(pointer, 8)), 8)

    def test_a_fence_that_is_open_with_work_behind_it_and_a_call_that_waits_for_that(self):
        self.start()
        self.window[WANTS_PROGRESS] = 1
        self.greet()
        self.context = self.first_result(PRIMARY_RETAIN, 0, 0)
        self.upload(pointer := self.first_result(ALLOCATE, 0, 4), b"....")
        self.send(CALLS["fence_place"], 0, 1, slot=NO_SLOT)
        wire = struct.pack("11Q", IN_DEVICE, pointer, 0, 0, INLINE, 0, 0, 0, 4, 1, 1)
        self.send(COPY, 0, 0, payload=wire + b"AAAA", slot=NO_SLOT)
        self.assertEqual(self.first_result(CALLS["fence_await"], 0), 1)
        self.send(CALLS["cuCtxSynchronize"])
        wait_for(lambda: self.word(TAIL) == self.head, "the wait")
        waiting = self.tag
        for _ in range(2):
            self.assertIsNone(self.restore(*self.save()))
            self.assertTrue(self.shows_work)
        self.assertNotEqual(self.word(SLOTS), waiting)
        self.tag = waiting
        self.send(CALLS["fence_lift"], 1, slot=NO_SLOT)
        self.assertEqual(self.reply().result, 0)
        self.assertEqual(self.download(pointer, 4), b"AAAA")
