# SPDX-License-Identifier: GPL-2.0
"""Which calls wait for the worker, and which wait for the GPU's work."""

import textwrap

from forwarded import Case

# commands(work) gives the calls that work() sent, as pairs of a number and whether it waited.
RING = """
    import struct
    from arguments import *
    context = start()
    window = cu.MemHostAlloc(WORD, 1, 0) >> 30 << 30
    def commands(work):
        at, found = c_uint.from_address(window + 128).value, []
        work()
        ring = string_at(window + (65 << 10), 256 << 10) * 2
        while at < c_uint.from_address(window + 128).value:
            number, slot, words, size = struct.unpack_from("HBBI", ring, at % (256 << 10))
            found.append((number, slot != 255))
            at += 24 + 8 * words + size + -size % 8
        return found
    def waits(work):
        return sum(waited for _, waited in commands(work))
    module, data = cu.ModuleLoadData(WORD, PTX), upload(bytes(1 << 20))
    add, count, spin = (cu.ModuleGetFunction(WORD, module, n) for n in (b"add", b"count", b"spin"))
    stream, other = cu.StreamCreate(WORD, 1), cu.StreamCreate(WORD, 1)
    LIMIT, CARVEOUT = 8, 9
"""


class Ring(Case):
    def shows(self, text, expected, **options):
        return self.prints(textwrap.dedent(RING) + textwrap.dedent(text), expected, **options)


class Attributes(Ring):
    def test_setting_the_same_value_before_each_launch(self):
        text = """
            library = cu.LibraryLoadData(WORD, PTX, 0, 0, 0, 0, 0, 0)
            kernel = cu.LibraryGetKernel(WORD, library, b"add")
            def work():
                cu.FuncSetAttribute(add, LIMIT, 60_000)
                cu.KernelSetAttribute(LIMIT, 70_000, kernel, 0)
                launch(add, data, 1, shared=60_000)
                launch(kernel, data, 1, shared=70_000)
                launch(count)
            work()
            print(waits(lambda: [work() for _ in range(100)]))
        """
        self.shows(text, "0")

    def test_a_new_value_makes_no_launch_wait_that_it_cannot_spoil(self):
        text = """
            def work(limit):
                cu.FuncSetAttribute(add, LIMIT, limit)
                cu.FuncSetAttribute(add, CARVEOUT, limit % 100)
                launch(add, data, 1, shared=1000)
                launch(count)
            work(1000)
            print(commands(lambda: [work(limit) for limit in range(1001, 1050)]).count((94, True)))
        """
        self.shows(text, "0")

    def test_a_launch_that_a_new_value_spoils_still_fails_at_once(self):
        text = """
            library = cu.LibraryLoadData(WORD, PTX, 0, 0, 0, 0, 0, 0)
            kernel = cu.LibraryGetKernel(WORD, library, b"add")
            function = cu.KernelGetFunction(WORD, kernel)
            of_kernel = lambda limit: cu.KernelSetAttribute(LIMIT, limit, kernel, 0)
            for set_limit, code in (
                (lambda limit: cu.FuncSetAttribute(add, LIMIT, limit), add),
                (of_kernel, kernel),
                (of_kernel, function),
                (lambda limit: cu.FuncSetAttribute(function, LIMIT, limit), kernel),
            ):
                for limit in (60_000, 60_000, 100, 1 << 30, 60_000):
                    attempt(set_limit, limit) if limit >> 30 else set_limit(limit)
                    attempt(launch, code, data, 1, shared=60_000)
            attempt(cu.CtxSynchronize)
        """
        self.shows(text, ("ok ok " + "INVALID_VALUE " * 3 + "ok ") * 4 + "ok")


class Questions(Ring):
    def test_those_that_frameworks_repeat_send_nothing(self):
        text = """
            def ask():
                cu.CtxGetDevice(c_int), cu.CtxGetId(0, WORD), cu.StreamIsCapturing(stream, c_int)
                cu.DevicePrimaryCtxGetState(0, c_int, c_int), cu.FuncGetAttribute(c_int, 0, add)
                cu.StreamGetCaptureInfo_(0, c_int, WORD), cu.CtxGetStreamPriorityRange(c_int, 0)
                cu.OccupancyMaxActiveBlocksPerMultiprocessor(c_int, add, 64, 0)
                cu.OccupancyMaxPotentialBlockSize(c_int, c_int, add, 0, 0, 0)
            print(len(commands(ask)) > 0, len(commands(ask)))
        """
        self.shows(text, "True 0")

    def test_an_answer_does_not_outlive_what_it_rests_on(self):
        text = """
            limit = lambda: cu.FuncGetAttribute(c_int, LIMIT, add)
            state = lambda: (cu.CtxGetId(0, WORD), *cu.DevicePrimaryCtxGetState(0, c_int, c_int))
            before, old = limit(), state()
            cu.FuncSetAttribute(add, LIMIT, 1234)
            print(limit(), before != 1234)
            cu.ModuleUnload(module)
            attempt(limit)
            cu.DevicePrimaryCtxReset(0)
            print(old[2], cu.DevicePrimaryCtxGetState(0, c_int, c_int)[1])
            cu.DevicePrimaryCtxRetain(WORD, 0)
            print(state()[0] != old[0])
        """
        self.shows(text, "1234 True INVALID_HANDLE 1 0 True")

    def test_after_a_fault_launches_report_it_at_once(self):
        text = """
            launch(add, data, 1), cu.CtxSynchronize(), launch(add, 8, 1)
            attempt(cu.CtxSynchronize)
            attempt(launch, add, data, 1)
            cu.DevicePrimaryCtxReset(0), cu.DevicePrimaryCtxRetain(WORD, 0)
            add, data = kernel(PTX, b"add"), upload(bytes(4))
            launch(add, data, 1)
            print(waits(lambda: launch(add, data, 1)))
        """
        self.shows(text, "ILLEGAL_ADDRESS ILLEGAL_ADDRESS 0")


class Captures(Ring):
    def test_neither_captured_work_nor_other_streams_wait(self):
        text = """
            event, nothing = cu.EventCreate(WORD, 0), HostFunction(lambda data: None)
            joined = cu.StreamCreate(WORD, 1)
            def work(on, to):
                launch(add, to, 1, stream=on)
                cu.MemsetD8Async(to + 64, 1, 4, on)
                cu.MemcpyDtoDAsync(to + 128, to, 4, on)
                cu.LaunchHostFunc(on, nothing, 0)
                cu.EventRecord(event, on)
            work(other, data + 4096)
            cu.StreamBeginCapture(stream, 0)
            print(waits(lambda: [work(on, data + 4096) for on in (other, 0)]))
            print(waits(lambda: [work(stream, data) for _ in range(50)]))
            cu.StreamWaitEvent(joined, event, 0)
            print(waits(lambda: work(joined, data)))
            cu.StreamWaitEvent(stream, event, 0)
            graph = cu.GraphInstantiateWithFlags(WORD, cu.StreamEndCapture(stream, WORD), 0)
            print(download(data, 1)[0])
            cu.GraphLaunch(graph, 0)
            print(download(data, 1)[0])
        """
        self.shows(text, "0 0 0 0 51")

    def test_what_a_capture_forbids_still_fails_at_once(self):
        text = """
            launch(count)
            blocking = cu.StreamCreate(WORD, 0)
            cu.StreamBeginCapture(blocking, 0)
            attempt(launch, count, stream=blocking)
            attempt(launch, count)
            attempt(launch, count, stream=blocking)
            attempt(cu.StreamEndCapture, blocking, WORD)
            print(waits(lambda: [launch(count, stream=on) for on in (0, blocking)]))
        """
        self.shows(text, "ok STREAM_CAPTURE_IMPLICIT " + "STREAM_CAPTURE_INVALIDATED " * 2 + "0")


class Others(Ring):
    def test_creating_an_event_needs_no_reply(self):
        text = """
            events = []
            print(waits(lambda: [events.append(cu.EventCreate(WORD, 0)) for _ in range(100)]))
            print(waits(lambda: [cu.EventRecord(event, stream) for event in events]))
            cu.EventSynchronize(events[-1])
            print(len(set(events)), cu.EventElapsedTime(c_float, events[0], events[-1]) >= 0)
        """
        self.shows(text, "0 0 100 True")

    def test_a_long_reply_takes_few_round_trips(self):
        text = """
            source = PTX + b"".join(b"// %d\\n" % line for line in range(200_000))
            link, found = cu.LinkCreate(0, 0, 0, WORD), []
            cu.LinkAddData(link, 1, source, len(source) + 1, b"", 0, 0, 0)
            trips = waits(lambda: found.extend(cu.LinkComplete(link, WORD, WORD)))
            print(trips < 10, source[len(PTX) :] in string_at(*found))
        """
        self.shows(text, "True True")

    def test_an_unsupported_call_is_named_once(self):
        text = """
            for _ in range(3):
                attempt(cu.MulticastCreate)
                attempt(cu.GraphicsMapResources)
                attempt(cu.MemHostRegister, data, 4, 4)
                attempt(cu.MemHostGetDevicePointer, WORD, cu.MemHostAlloc(WORD, 16 << 20, 0), 0)
        """
        said = self.shows(text, "NOT_SUPPORTED " * 12).splitlines()
        self.assertEqual(
            [line.removeprefix("libcuda (mig-mdev): ").partition(": allocate")[0] for line in said],
            [
                "cuMulticastCreate is not supported: a MIG instance has no multicast",
                "cuGraphicsMapResources is not supported: a guest has no graphics driver",
                "cuMemHostRegister_v2 is not supported with these arguments, or on this host",
                "kernels can use only the pinned memory that fits in the slice's",
            ],
        )

    def test_tracing_keeps_a_name_on_one_line(self):
        text = r"""attempt(cu.ModuleGetFunction, WORD, module, b'a\n"\xff%s')"""
        said = self.shows(text, "NOT_FOUND", env=["MIG_TRACE=1"])
        self.assertIn(r', name="a\x0a\x22\xff%s")', said)
        self.assertRegex(said, r"cuMemAlloc_v2 = CUDA_SUCCESS \(\*dptr=0x\w+, bytesize=1048576\)")
