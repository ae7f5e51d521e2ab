# SPDX-License-Identifier: GPL-2.0
"""What NVIDIA documents of green contexts, a whole context's events, batches and the log."""

import tempfile
import time
import unittest
from ctypes import c_uint, create_string_buffer, memmove

import arguments as a
from arguments import NON_BLOCKING, DeviceResource, batch_op, copy_attributes, device_resource
from case import Case, noise, numbers
from driver import WORD, address, cu, download, ints, kernel, launch, start, upload, words

# Each block sets the word of the SM that it runs on.
MARK_SM = b"""
.version 7.0
.target sm_52
.address_size 64
.visible .entry mark_sm(.param .u64 words)
{
    .reg .u64 %a;
    .reg .u32 %sm;
    ld.param.u64 %a, [words];
    mov.u32 %sm, %smid;
    mad.wide.u32 %a, %sm, 4, %a;
    st.u32 [%a], 1;
    ret;
}
"""
SYNC_MEMOPS, IN_THE_CALL = 6, 2
# Long enough for work that is not held up to get done.
A_WHILE = 0.05


class Green(Case):
    def setUp(self):
        self.context = start()
        self.addCleanup(cu.DevicePrimaryCtxRelease, 0)
        self.whole, part = device_resource(cu.DeviceGetDevResource, 0), (DeviceResource * 1)()
        cu.DevSmResourceSplitByCount(part, ints(1), self.whole, 0, 0, 4)
        self.sms = part[0].sms
        self.green = cu.GreenCtxCreate(WORD, cu.DevResourceGenerateDesc(WORD, part, 1), 0, 1)
        self.addCleanup(lambda: self.green and cu.GreenCtxDestroy(self.green))
        self.inside = cu.CtxFromGreenCtx(WORD, self.green)

    def own_stream(self):
        cu.CtxPushCurrent(self.inside)
        stream = cu.StreamCreate(WORD, NON_BLOCKING)
        cu.CtxPopCurrent(0)
        return stream

    def test_its_kernels_run_only_on_its_sms(self):
        mark, stream = kernel(MARK_SM, b"mark_sm"), self.own_stream()

        def sms_used(stream):
            marks = upload(bytes(4096))
            cu.CtxSynchronize()
            launch(mark, marks, grid=2000, block=32, stream=stream)
            cu.StreamSynchronize(stream)
            return sum(numbers(marks, 1024))

        self.assertLess(self.sms, self.whole[0].sms)
        self.computed((sms_used(stream), sms_used(0) > self.sms), (self.sms, True))
        cu.CtxPushCurrent(self.inside)
        self.computed(sms_used(0), self.sms)
        cu.CtxPopCurrent(0)
        cu.StreamDestroy(stream)

    def test_its_memory_is_the_primary_contexts(self):
        data = noise(64)
        cu.CtxPushCurrent(self.inside)
        pointer = upload(data)
        cu.CtxPopCurrent(0)
        cu.GreenCtxDestroy(self.green)
        self.green = None
        self.assertEqual(download(pointer, 64), data)

    def test_its_event_is_for_its_own_streams(self):
        stream, outside = self.own_stream(), cu.StreamCreate(WORD, NON_BLOCKING)
        event = cu.EventCreate(WORD, 0)
        with self.held(stream):
            cu.GreenCtxRecordEvent(self.green, event)
            time.sleep(A_WHILE)
            self.fails("NOT_READY", cu.EventQuery, event)
        with self.held(outside):
            cu.GreenCtxRecordEvent(self.green, event)
            cu.EventSynchronize(event)
        cu.StreamDestroy(stream)


class WholeContext(Case):
    def test_an_event_waits_for_every_stream(self):
        self.needs(12050)
        event = cu.EventCreate(WORD, 0)
        with self.held(self.stream):
            cu.MemsetD32Async(self.data, 7, 1, self.stream)
            cu.CtxRecordEvent(self.context, event)
            time.sleep(A_WHILE)
            self.fails("NOT_READY", cu.EventQuery, event)
        cu.EventSynchronize(event)

    def test_old_and_new_streams_wait_for_an_event(self):
        self.needs(12050)
        cu.CtxCreate(WORD, 0, 0)
        source, event = cu.StreamCreate(WORD, NON_BLOCKING), cu.EventCreate(WORD, 0)
        self.addCleanup(cu.CtxDestroy, cu.CtxPopCurrent(WORD))
        with self.held(source):
            cu.EventRecord(event, source)
            cu.CtxWaitEvent(self.context, event)
            streams = self.stream, cu.StreamCreate(WORD, NON_BLOCKING)
            for i, stream in enumerate(streams):
                cu.MemsetD32Async(self.data + 4 * i, 7, 1, stream)
            time.sleep(A_WHILE)
            for stream in streams:
                self.fails("NOT_READY", cu.StreamQuery, stream)
        cu.CtxSynchronize()
        self.assertEqual(numbers(self.data, 2), [7, 7])

    def test_it_lives_until_its_last_detachment(self):
        made = cu.CtxCreate(WORD, 0, 0)
        self.assertEqual(cu.CtxAttach(WORD, 0), made)
        cu.CtxDetach(made)
        self.assertEqual(download(upload(b"alive"), 5), b"alive")
        cu.CtxDetach(made)
        self.assertEqual(cu.CtxGetCurrent(WORD), self.context)

    def test_memory_can_ask_that_copies_and_fills_be_synchronous(self):
        cu.PointerSetAttribute(ints(1), SYNC_MEMOPS, self.data)
        slow = a.HostFunction(lambda data: time.sleep(A_WHILE))
        for call in (
            lambda: cu.MemsetD32(self.data, 7, 1),
            lambda: cu.MemcpyDtoD(self.data + 64, self.data, 4),
        ):
            cu.LaunchHostFunc(0, slow, 0)
            call()
            cu.StreamQuery(0)


class Batches(Case):
    def setUp(self):
        super().setUp()
        self.needs(13000)

    def test_copies_in_each_direction(self):
        data, back = noise(64), create_string_buffer(64)
        source, other = create_string_buffer(data, 64), upload(data)
        cu.CtxSynchronize()
        to, whence = (self.data, self.data + 64, address(back)), (address(source), other, other)
        settings = copy_attributes(3) + copy_attributes(1)
        cu.MemcpyBatchAsync(
            words(*to), words(*whence), words(64, 32, 64), 3, settings, words(0, 1), 2, self.stream
        )
        cu.StreamSynchronize(self.stream)
        self.computed((download(self.data, 128), back.raw), (data + data[:32] + bytes(32), data))

    def test_a_source_can_be_reused_at_once_if_the_program_says_so(self):
        data, pinned = noise(64), cu.MemAllocHost(WORD, 64)
        memmove(pinned, data, 64)
        slow = a.HostFunction(lambda data: time.sleep(A_WHILE))
        cu.LaunchHostFunc(self.stream, slow, 0)
        one = words(self.data), words(pinned), words(64), 1, copy_attributes(IN_THE_CALL), words(0)
        cu.MemcpyBatchAsync(*one, 1, self.stream)
        memmove(pinned, bytes(64), 64)
        cu.StreamSynchronize(self.stream)
        self.assertEqual(download(self.data, 64), data)

    def test_an_array_makes_sizes_count_its_elements(self):
        data, array = noise(64), cu.Array3DCreate(WORD, a.shape(8, 4, form=a.WORDS))
        source = upload(data)
        cu.CtxSynchronize()
        into = batch_op((2, array, 2, 1), (1, source, 8), 4, 2)
        cu.Memcpy3DBatchAsync(1, into, 0, self.stream)
        cu.Memcpy3DBatchAsync(1, batch_op((1, self.data), (2, array, 3, 1), 3, 2), 0, self.stream)
        cu.StreamSynchronize(self.stream)
        self.computed(download(self.data, 24), data[4:16] + data[36:48])


class Log(Case):
    def test_a_failure_is_told_once_from_where_the_last_dump_ended(self):
        self.needs(12090)
        place, text, size = ints(cu.LogsCurrent(c_uint, 0)), create_string_buffer(4096), words(4096)
        again = ints(*place)
        self.fails("INVALID_VALUE", cu.LogsCurrent, 0, 0)
        cu.LogsDumpToMemory(place, text, size, 0)
        self.assertEqual(len(text.value), size[0])
        self.assertRegex(text.value, rb"(?s)cuLogsCurrent.*\n\Z")
        with tempfile.NamedTemporaryFile() as file:
            cu.LogsDumpToFile(again, file.name.encode(), 0)
            self.assertEqual(file.read(), text.value)
        cu.LogsDumpToMemory(place, text, size, 0)
        self.assertEqual(size[0], 0)


if __name__ == "__main__":
    unittest.main()
