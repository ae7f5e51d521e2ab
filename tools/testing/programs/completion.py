# SPDX-License-Identifier: GPL-2.0
"""Random work in several streams. No query or synchronisation may succeed before its work is done.

Each piece of work ends by marking a word of its own in pinned memory. A model of CUDA's ordering
rules says which words a success vouches for. Prints how many successes there were.

usage: completion.py SEED MOVES THREADS
"""

import random
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from ctypes import c_uint

from arguments import NON_BLOCKING, PTX, RELAXED, HostFunction
from driver import WORD, CudaError, address, cu, kernel, launch, start, upload

SEED, MOVES, THREADS = map(int, sys.argv[1:])
context = start()
add, spin, one = kernel(PTX, b"add"), kernel(PTX, b"spin"), upload(b"\1\0\0\0")


@HostFunction
def mark_slowly(word):
    time.sleep(0.0005)
    c_uint.from_address(word).value = 1


class Stream:
    def __init__(self, flags=None):
        self.handle = 0 if flags is None else cu.StreamCreate(WORD, flags)
        self.blocking, self.work = flags != NON_BLOCKING, set()


class Player:
    """Each has streams and events of its own, and knows only the work that it has given."""

    def __init__(self, seed):
        self.chance, self.successes = random.Random(seed), 0
        self.streams = [Stream(), Stream(0), Stream(0), Stream(NON_BLOCKING), Stream(NON_BLOCKING)]
        self.events = {cu.EventCreate(WORD, flags): set() for flags in (0, 0, 1, 2)}
        self.destroyed = []
        self.free = cu.MemHostAlloc(WORD, 8 * MOVES, 0)
        cu.MemsetD8(self.free, 0, 8 * MOVES)
        # The worker cannot see this, so a copy to it is a fence.
        self.unseen = (c_uint * MOVES)()
        cu.MemHostRegister(self.unseen, 4 * MOVES, 0)
        self.next_unseen = iter(range(MOVES))

    def word(self):
        self.free += 4
        return self.free - 4

    def blocking_work(self):
        return set().union(*(s.work for s in self.streams + self.destroyed if s.blocking))

    def order(self, stream):
        """New work comes after this."""
        if stream.blocking:
            stream.work |= self.streams[0].work if stream.handle else self.blocking_work()

    def give(self, stream, word):
        self.order(stream)
        stream.work.add(word)
        return word

    def move_kernel(self, stream, _):
        launch(add, self.give(stream, self.word()), 1, stream=stream.handle)

    def move_slow_kernel(self, stream, event):
        gate = c_uint.from_address(word := self.word())
        threading.Timer(self.chance.random() / 300, setattr, (gate, "value", 1)).start()
        launch(spin, word, stream=stream.handle)
        self.move_kernel(stream, event)

    def move_copy(self, stream, _):
        cu.MemcpyDtoHAsync(self.give(stream, self.word()), one, 4, stream.handle)

    def move_fenced_copy(self, stream, _):
        word = address(self.unseen) + 4 * next(self.next_unseen)
        cu.MemcpyDtoHAsync(self.give(stream, word), one, 4, stream.handle)

    def move_host_function(self, stream, _):
        cu.LaunchHostFunc(stream.handle, mark_slowly, self.give(stream, self.word()))

    def move_graph(self, stream, _):
        if THREADS > 1:
            return
        cu.StreamBeginCapture(source := self.streams[-1].handle, RELAXED)
        launch(add, word := self.word(), 1, stream=source)
        graph = cu.StreamEndCapture(source, WORD)
        cu.GraphLaunch(cu.GraphInstantiateWithFlags(WORD, graph, 0), stream.handle)
        self.give(stream, word)

    def move_record(self, stream, event):
        cu.EventRecord(event, stream.handle)
        self.order(stream)
        self.events[event] = set(stream.work)

    def move_wait_event(self, stream, event):
        cu.StreamWaitEvent(stream.handle, event, 0)
        stream.work |= self.events[event]

    def move_replace_stream(self, stream, _):
        if stream.handle:
            cu.StreamDestroy(stream.handle)
            self.destroyed.append(stream)
            self.streams[self.streams.index(stream)] = Stream(
                0 if stream.blocking else NON_BLOCKING
            )

    def move_pause(self, *_):
        time.sleep(self.chance.choice((0, 0.0001, 0.002)))

    def observe(self, call, work, *handle):
        try:
            getattr(cu, call)(*handle)
        except CudaError as error:
            assert call.endswith("Query") and str(error) == "NOT_READY", f"{call}: {error}"
            return
        early = [word for word in work if not c_uint.from_address(word).value]
        assert not early, f"{call} succeeded with {len(early)} pieces of work to do"
        self.successes += 1
        work.clear()

    def move_observe_stream(self, stream, _):
        call = self.chance.choice(("StreamQuery", "StreamQuery", "StreamSynchronize"))
        self.observe(call, stream.work if stream.handle else self.blocking_work(), stream.handle)

    def move_observe_event(self, _, event):
        call = self.chance.choice(("EventQuery", "EventQuery", "EventSynchronize"))
        self.observe(call, self.events[event], event)

    def move_observe_context(self, *_):
        streams = self.streams + self.destroyed
        self.observe("CtxSynchronize", set().union(*(stream.work for stream in streams)))
        self.destroyed = []
        for stream in streams:
            stream.work.clear()

    def play(self):
        cu.CtxSetCurrent(context)
        moves = [getattr(self, name) for name in dir(self) if name.startswith("move_")]
        moves += [self.move_observe_stream, self.move_observe_event] * 3 + [self.move_record]
        for _ in range(MOVES):
            stream, event = self.chance.choice(self.streams), self.chance.choice(list(self.events))
            self.chance.choice(moves)(stream, event)
        self.move_observe_context()
        return self.successes


with ThreadPoolExecutor(THREADS) as pool:
    print(sum(pool.map(Player.play, [Player(f"{SEED}.{n}") for n in range(THREADS)])))
