# SPDX-License-Identifier: GPL-2.0
"""What NVIDIA documents of memory and events that processes share."""

import os
import struct
import time
import unittest
from contextlib import closing
from ctypes import c_int, c_uint

from arguments import GRAIN, physical
from case import Case, noise, numbers
from driver import WORD, CudaError, cu, download, launch, upload
from peer import (
    BY_DESCRIPTOR,
    SHAREABLE_EVENT,
    Handle,
    Peer,
    export_memory,
    export_physical,
    import_physical,
    map_physical,
    open_event,
    open_memory,
    write,
)

CAN_BE_EXPORTED, HANDLE_TYPES, HAS_DESCRIPTORS, HAS_SHARED_EVENTS = 10, 14, 103, 125


class WithPeer(Case):
    @classmethod
    def setUpClass(cls):
        cls.peer = cls.enterClassContext(closing(Peer()))

    def new_peer(self):
        return self.enterContext(closing(Peer()))

    def descriptor(self, fd):
        self.addCleanup(os.close, fd)
        return fd


class Attributes(Case):
    def test_the_device_has_what_works_here(self):
        for attribute in HAS_DESCRIPTORS, HAS_SHARED_EVENTS:
            self.assertEqual(cu.DeviceGetAttribute(c_int, attribute, 0), 1)

    def test_only_a_plain_allocation_has_a_handle(self):
        self.assertEqual(cu.PointerGetAttribute(c_int, CAN_BE_EXPORTED, self.data), 1)
        self.assertEqual(export_memory(self.data), export_memory(self.data + 256))
        pooled = cu.MemAllocAsync(WORD, 4096, 0)
        self.addCleanup(cu.MemFree, pooled)
        for other in pooled, cu.MemAllocHost(WORD, 4096):
            self.assertEqual(cu.PointerGetAttribute(c_int, CAN_BE_EXPORTED, other), 0)
            self.fails("INVALID_VALUE", export_memory, other)

    def test_a_process_cannot_open_its_own_handles(self):
        event = cu.EventCreate(WORD, SHAREABLE_EVENT)
        self.fails("INVALID_CONTEXT", open_memory, export_memory(self.data))
        self.fails("INVALID_CONTEXT", open_event, cu.IpcGetEventHandle(Handle, event))
        self.fails("INVALID_VALUE", cu.IpcCloseMemHandle, self.data)


class Memory(WithPeer):
    def theirs(self, peer, text=b"theirs"):
        """Returns the handle of an allocation that the peer calls data."""
        return peer(f"export_memory(data := upload({text}.ljust(8192)))")

    def test_each_sees_what_the_other_writes(self):
        data = noise(5 << 20)
        mine = upload(data)
        self.peer(f"(data := open_memory({export_memory(mine)}))")
        self.assertEqual(self.peer(f"download(data + {len(data) - 99}, 99)"), data[-99:])
        self.peer("write(data + 7, b'from there')")
        self.assertEqual(download(mine, 20), data[:7] + b"from there" + data[17:20])
        write(mine + (4 << 20), b"from here")
        self.assertEqual(self.peer("download(data + (4 << 20), 9)"), b"from here")
        self.peer("cu.IpcCloseMemHandle(data)")

    def test_kernels_of_both_add_up(self):
        launch(self.add, self.data, 1, block=4)
        self.peer(f"(data := open_memory({export_memory(self.data)}))")
        self.peer("launch(add, data, 20, block=4) or cu.CtxSynchronize()")
        self.peer("cu.IpcCloseMemHandle(data)")
        launch(self.add, self.data, 300, block=4)
        self.computed(numbers(self.data, 5), [321] * 4 + [0])

    def test_work_that_is_queued_at_the_export_still_arrives(self):
        with self.held(self.stream):
            cu.MemsetD8Async(self.data, 7, 4, self.stream)
            self.peer(f"(data := open_memory({cu.IpcGetMemHandle(Handle, self.data)}))")
        self.assertEqual(self.peer("download(data, 5)"), b"\7\7\7\7\0")
        self.peer("cu.IpcCloseMemHandle(data)")

    def test_opens_are_counted(self):
        handle = self.theirs(self.peer)
        data = open_memory(handle)
        self.assertEqual(open_memory(handle), data)
        self.assertEqual(cu.MemGetAddressRange(WORD, WORD, data + 9), (data, 8192))
        cu.IpcCloseMemHandle(data)
        self.assertEqual(download(data, 6), b"theirs")
        cu.IpcCloseMemHandle(data)
        self.fails("INVALID_VALUE", download, data, 6)
        self.fails("INVALID_VALUE", cu.IpcCloseMemHandle, data)
        self.assertEqual(download(open_memory(handle), 6), b"theirs")

    def test_what_was_opened_can_only_be_closed(self):
        data = open_memory(self.theirs(self.peer))
        self.fails("INVALID_VALUE", export_memory, data)
        self.fails("INVALID_VALUE", cu.MemFree, data)
        self.fails("INVALID_VALUE", cu.IpcCloseMemHandle, data + 256)
        self.assertEqual(download(data, 6), b"theirs")

    def test_it_is_closed_with_its_context(self):
        handle, context = self.theirs(self.peer), cu.CtxCreate(WORD, 0, 0)
        data = open_memory(handle)
        cu.CtxDestroy(context)
        self.fails("INVALID_VALUE", download, data, 6)
        self.assertEqual(download(open_memory(handle), 6), b"theirs")

    def test_a_handle_ends_with_its_memory(self):
        handle = self.peer("export_memory(data := upload(bytes(4 << 20)))")
        self.peer("cu.MemFree(data)")
        self.fails("INVALID_HANDLE", open_memory, handle)

    def test_the_exporter_dies(self):
        exporter = self.new_peer()
        data = open_memory(self.theirs(exporter))
        unopened = exporter("export_memory(upload(bytes(4 << 20)))")
        exporter.kill()
        self.assertEqual(download(data, 6), b"theirs")
        cu.IpcCloseMemHandle(data)
        # A worker outlives its process for a moment.
        with self.assertRaisesRegex(CudaError, "INVALID_HANDLE"):
            for _ in range(2000):
                cu.IpcCloseMemHandle(open_memory(unopened))
                time.sleep(0.01)

    def test_the_importer_dies(self):
        importer, handle = self.new_peer(), export_memory(self.data)
        importer(f"write(open_memory({handle}), b'last words')")
        importer.kill()
        self.assertEqual(download(self.data, 10), b"last words")
        self.assertEqual(self.peer(f"download(data := open_memory({handle}), 4)"), b"last")
        self.peer("cu.IpcCloseMemHandle(data)")
        cu.MemFree(self.data)


class Events(WithPeer):
    def theirs(self, peer):
        """Opens an event that the peer calls event."""
        peer("(event := cu.EventCreate(WORD, SHAREABLE_EVENT))")
        return open_event(peer("cu.IpcGetEventHandle(Handle, event)"))

    def hold_back(self):
        self.peer("cu.EventRecord(event, (gate := Gate()).stream)")
        self.addCleanup(self.peer, "gate.open() or cu.StreamSynchronize(gate.stream)")

    def test_each_record_of_the_exporter_is_seen(self):
        event = self.theirs(self.peer)
        for _ in range(3):
            cu.EventQuery(event)
            self.hold_back()
            self.fails("NOT_READY", cu.EventQuery, event)
            self.peer("gate.open()")
            cu.EventSynchronize(event)
            self.peer("cu.StreamSynchronize(gate.stream)")

    def test_the_exporter_sees_the_importers_record(self):
        event = self.theirs(self.peer)
        self.peer("cu.EventRecord(event, 0) or cu.EventSynchronize(event)")
        with self.held(self.stream):
            cu.EventRecord(event, self.stream)
            self.fails("NOT_READY", self.peer, "cu.EventQuery(event)")
        self.peer("cu.EventQuery(event)")

    def test_a_record_from_before_the_export_counts(self):
        event = cu.EventCreate(WORD, SHAREABLE_EVENT)
        with self.held(self.stream):
            cu.EventRecord(event, self.stream)
            self.peer(f"(event := open_event({cu.IpcGetEventHandle(Handle, event)}))")
            self.fails("NOT_READY", self.peer, "cu.EventQuery(event)")
        self.peer("cu.EventSynchronize(event) or cu.EventDestroy(event)")

    def test_a_stream_waits_for_the_record_of_the_time(self):
        event, word = self.theirs(self.peer), cu.MemHostAlloc(WORD, 4, 2)
        c_uint.from_address(word).value = 0
        self.hold_back()
        cu.StreamWaitEvent(self.stream, event, 0)
        cu.StreamWriteValue32(self.stream, word, 5, 0)
        self.peer("bool(first := gate)")
        self.hold_back()
        time.sleep(0.05)
        self.assertEqual(c_uint.from_address(word).value, 0)
        self.peer("first.open() or cu.StreamSynchronize(first.stream)")
        cu.StreamSynchronize(self.stream)
        self.assertEqual(c_uint.from_address(word).value, 5)
        self.fails("NOT_READY", cu.EventQuery, event)

    def test_only_the_event_that_was_made_for_it_has_a_handle(self):
        for event in cu.EventCreate(WORD, 2), self.theirs(self.peer):
            self.fails("INVALID_HANDLE", cu.IpcGetEventHandle, Handle, event)

    def test_the_exporter_dies(self):
        exporter = self.new_peer()
        event = self.theirs(exporter)
        exporter("cu.EventRecord(event, 0) or cu.CtxSynchronize()")
        exporter.kill()
        cu.EventSynchronize(event)
        cu.EventDestroy(event)


@unittest.skipIf("MIG_STANDIN" in os.environ, "the stand-in cannot export to a descriptor")
class Physical(WithPeer):
    def create(self, handles=BY_DESCRIPTOR):
        memory = cu.MemCreate(WORD, GRAIN, physical(handles=handles), 0)
        self.addCleanup(cu.MemRelease, memory)
        return memory

    def mapped(self, memory):
        base = map_physical(memory)
        self.addCleanup(cu.MemAddressFree, base, GRAIN)
        self.addCleanup(cu.MemUnmap, base, GRAIN)
        return base

    def test_both_map_the_same_memory(self):
        base = self.mapped(memory := self.create())
        self.assertEqual(cu.PointerGetAttribute(WORD, HANDLE_TYPES, base), BY_DESCRIPTOR)
        write(base + GRAIN - 8, struct.pack("2I", 1, 2))
        fd = self.descriptor(export_physical(memory))
        self.peer("(base := map_physical(memory := import_physical(fd)))", fd)
        self.peer("os.close(fd) or cu.MemRelease(memory)")
        self.peer("launch(add, base + GRAIN - 8, 10, block=2) or cu.CtxSynchronize()")
        self.peer("cu.MemUnmap(base, GRAIN)")
        self.computed(numbers(base + GRAIN - 8, 2), [11, 12])

    def test_it_outlives_its_exporter(self):
        exporter = self.new_peer()
        exporter(f"(memory := cu.MemCreate(WORD, GRAIN, {physical(handles=BY_DESCRIPTOR)}, 0))")
        exporter("write(map_physical(memory), b'theirs')")
        fd = self.descriptor(exporter("Descriptor(export_physical(memory))"))
        first, second = import_physical(fd), import_physical(fd)
        self.addCleanup(cu.MemRelease, second)
        exporter.kill()
        cu.MemRelease(first)
        self.assertEqual(download(self.mapped(second), 6), b"theirs")

    def test_a_process_can_import_its_own(self):
        base = self.mapped(memory := self.create())
        again = import_physical(self.descriptor(export_physical(memory)))
        self.addCleanup(cu.MemRelease, again)
        write(self.mapped(again), b"twice")
        self.assertEqual(download(base, 5), b"twice")

    def test_refusals(self):
        self.fails("INVALID_VALUE", export_physical, self.create(handles=0))
        self.assertRaises(CudaError, import_physical, self.descriptor(os.open(os.devnull, 0)))


if __name__ == "__main__":
    unittest.main()
