# SPDX-License-Identifier: GPL-2.0
"""The Runtime that $CUDART names and the other libraries, in a process with several devices."""

import math
import unittest
from ctypes import c_int, create_string_buffer, memmove, string_at

import blas_lt
import math_libraries as m
import runtime
from blas import blas, lt
from case import Case, noise, numbers
from driver import WORD, ints, words
from math_libraries import ONE, ZERO, dnn, fft, get, put, rand, room, solver
from runtime import ANY_WAY, TO_DEVICE, rt

nccl = m.binding("libnccl.so.2", "nccl", m.numbered("CUDA SYSTEM INTERNAL ARGUMENT USAGE"))
# struct's letters for NCCL's types.
TYPES, SUM = "bBiIqQefd", 0


class Several(Case):
    def setUp(self):
        self.devices = range(rt.GetDeviceCount(c_int))
        self.assertGreater(len(self.devices), 1, "this needs two devices")

    def on_each(self, function):
        return [rt.SetDevice(device) or function() for device in self.devices]


class Runtime(Several):
    def test_the_current_device(self):
        self.assertEqual(self.on_each(lambda: rt.GetDevice(c_int)), list(self.devices))
        self.fails("InvalidDevice", rt.SetDevice, len(self.devices))
        for device, pointer in enumerate(self.on_each(lambda: rt.Malloc(WORD, 4))):
            rt.PointerGetAttributes(attributes := ints(*[0] * 32), pointer)
            self.assertEqual(attributes[:2], [2, device])
            rt.Free(pointer)

    def test_kernels_and_variables_are_on_each(self):
        image = runtime.Image()
        for _ in range(2):
            for device in self.devices:
                rt.SetDevice(device)
                runtime.launch(image.count, block=device + 1)
        found = self.on_each(lambda: numbers(rt.GetSymbolAddress(WORD, image.counter))[0])
        self.computed(found, [9 + 2 * device for device in self.devices])
        image.unregister()

    def test_copies_and_events(self):
        blocks = self.on_each(lambda: rt.Malloc(WORD, 64))
        streams = self.on_each(lambda: rt.StreamCreate(WORD))
        events = self.on_each(lambda: rt.EventCreate(WORD))
        pinned = rt.MallocHost(WORD, 128)
        memmove(pinned, data := noise(64), 64)
        rt.MemcpyAsync(blocks[0], pinned, 64, TO_DEVICE, streams[0])
        for one in self.devices[:-1]:
            rt.MemcpyPeerAsync(blocks[one + 1], one + 1, blocks[one], one, 64, streams[one])
            rt.EventRecord(events[one], streams[one])
            rt.StreamWaitEvent(streams[one + 1], events[one], 0)
        rt.MemcpyAsync(pinned + 64, blocks[-1], 64, ANY_WAY, streams[-1])
        rt.StreamSynchronize(streams[-1])
        self.assertEqual(string_at(pinned + 64, 64), data)

    def test_a_reset_ends_only_the_current_device(self):
        blocks = self.on_each(lambda: runtime.upload(b"kept"))
        rt.DeviceReset()
        self.assertEqual(runtime.download(blocks[0], 4), b"kept")
        self.fails("InvalidValue", rt.Memcpy, create_string_buffer(4), blocks[-1], 4, 2)
        self.assertEqual(rt.GetDevice(c_int), self.devices[-1])
        self.assertEqual(runtime.download(runtime.upload(b"anew"), 4), b"anew")


class Libraries(Several):
    def works(self, prepare, expected):
        """prepare() gives a function that computes, and where. That runs under the next device."""
        for device, (compute, result) in enumerate(self.on_each(prepare)):
            rt.SetDevice((device + 1) % len(self.devices))
            compute()
            self.computed([round(value, 4) for value in get(result, len(expected))], expected)

    def test_cublas(self):
        def prepare():
            handle, a, c = blas.Create(WORD), put([1, 2, 3, 4]), room(16)
            return lambda: blas.Sgemm(handle, 0, 0, 2, 2, 2, ONE, a, 2, a, 2, ZERO, c, 2), c

        self.works(prepare, [7, 10, 15, 22])

    def test_cublaslt_with_each_devices_own_algorithm(self):
        def prepare():
            handle, how, square = lt.Create(WORD), blas_lt.operation("S"), blas_lt.layout("S", 2, 2)
            a, c = (put([1, 2, 3, 4]), square), (room(16), square)
            best = blas_lt.heuristics(handle, how, [square] * 4)[0]
            return lambda: lt.Matmul(handle, how, ONE, *a, *a, ZERO, *c, *c, best, 0, 0, 0), c[0]

        self.works(prepare, [7, 10, 15, 22])

    def test_cudnn(self):
        def prepare():
            handle, out, pair = dnn.Create(WORD), room(8), (1, 1, 1, 2)
            plan = m.plan_for(handle, m.convolution_operation(pair, (1,) * 4, pair))
            pack = m.pack_for(plan, {1: put([1, 2]), 2: put([3]), 3: out})
            return lambda: dnn.BackendExecute(handle, plan, pack), out

        self.works(prepare, [3, 6])

    def test_cufft(self):
        def prepare():
            plan, data = fft.Plan1d(c_int, 2, m.C2C, 1), put([3 + 0j, 1j])
            return lambda: fft.ExecC2C(plan, data, data, -1), data

        self.works(prepare, [3, 1, 3, -1])

    def test_cusolver(self):
        def prepare():
            handle, a = solver.Create(WORD), put([4, 2, 0, 10])
            size = solver.Spotrf_bufferSize(handle, 0, 2, a, 2, c_int)
            rest = room(4 * size), size, room(4)
            return lambda: solver.Spotrf(handle, 0, 2, a, 2, *rest), a

        self.works(prepare, [2, 1, 0, 3])

    def test_curand(self):
        def draw():
            generator, out = rand.CreateGenerator(WORD, m.PHILOX), room(32)
            rand.GenerateUniform(generator, out, 8)
            return tuple(get(out, 8))

        self.computed([len(set(values)) for values in set(self.on_each(draw))], [8])

    def test_another_devices_memory_is_refused_at_once(self):
        first, *_, last = self.on_each(lambda: put([1]))
        handle = blas.Create(WORD)
        blas.Sscal(handle, 1, ONE, last, 1)
        with self.assertRaisesRegex(Exception, "^INVALID_VALUE$"):
            blas.Sscal(handle, 1, ONE, first, 1)


class Nccl(Several):
    """Rank r is on the last device but r, and starts with 10 * r + 1, 10 * r + 2 and so on."""

    def setUp(self):
        super().setUp()
        self.count, self.comms = len(self.devices), words(*self.devices)
        nccl.CommInitAll(self.comms, self.count, ints(*reversed(self.devices)))
        self.sent = [[10 * rank + i + 1 for i in self.devices] for rank in self.devices]

    def call(self, name, count, *between, letter="f", sent=None):
        """Returns all that each rank has received."""
        received = []
        nccl.GroupStart()
        for comm, values in zip(self.comms, sent or self.sent, strict=True):
            rt.SetDevice(nccl.CommCuDevice(comm, c_int))
            received.append(room(8 * self.count))
            arguments = put(values, letter), received[-1], count, TYPES.index(letter), *between
            getattr(nccl, name)(*arguments, comm, 0)
        nccl.GroupEnd()
        return [[value for value in get(each, self.count, letter) if value] for each in received]

    def test_each_collective(self):
        everyone, root, columns = self.count, 1, list(map(list, zip(*self.sent, strict=True)))
        sums = list(map(sum, columns))

        def only_root(values):
            return [values if rank == root else [] for rank in self.devices]

        self.assertEqual(self.call("Broadcast", everyone, root), [self.sent[root]] * everyone)
        self.assertEqual(self.call("AllReduce", everyone, SUM), [sums] * everyone)
        self.assertEqual(self.call("Reduce", everyone, SUM, root), only_root(sums))
        self.assertEqual(self.call("ReduceScatter", 1, SUM), [[each] for each in sums])
        self.assertEqual(self.call("AllGather", 1), [columns[0]] * everyone)
        self.assertEqual(self.call("Gather", 1, root), only_root(columns[0]))
        self.assertEqual(self.call("Scatter", 1, root), [[each] for each in self.sent[root]])
        self.assertEqual(self.call("AlltoAll", 1), columns)

    def test_each_reduction_of_each_type(self):
        for letter in TYPES:
            values = [-2 if letter.islower() else 2, *range(5, 5 + 3 * (self.count - 1), 3)]
            mean = sum(values) / self.count
            mean = get(put([mean if letter in "efd" else int(mean)], letter), 1, letter)[0]
            results = sum(values), math.prod(values), max(values), min(values), mean
            for op, expected in enumerate(results):
                found = self.call("AllReduce", 1, op, letter=letter, sent=[[v] for v in values])
                self.assertEqual(found[-1], [expected], (letter, op))

    def test_halves_that_are_tiny_or_overflow(self):
        rest = [[0, 0]] * (self.count - 2)
        sent = [2**-24, 65504], [2**-23, 16], *rest
        found = self.call("AllReduce", 2, SUM, letter="e", sent=sent)[0]
        self.assertEqual(found, [3 * 2**-24, math.inf])

    def test_each_sends_to_the_next(self):
        buffers = self.on_each(lambda: put([rt.GetDevice(c_int), -1]))[::-1]
        nccl.GroupStart()
        for rank, comm in enumerate(self.comms):
            nccl.Send(buffers[rank], 1, 7, (rank + 1) % self.count, comm, 0)
            nccl.Recv(buffers[rank] + 4, 1, 7, (rank - 1) % self.count, comm, 0)
        nccl.GroupEnd()
        pairs = [get(each, 2) for each in buffers]
        self.assertEqual([got for _, got in pairs], [pairs[r - 1][0] for r in self.devices])

    def test_all_ranks_must_call_alike_in_one_group(self):
        data = room(64)
        with self.assertRaisesRegex(m.LibraryError, "USAGE"):
            nccl.Broadcast(data, data, 1, 7, 0, self.comms[0], 0)
        for counts in [1], range(1, self.count + 1):
            nccl.GroupStart()
            for comm, count in zip(self.comms, counts, strict=False):
                nccl.Broadcast(data, data, count, 7, 0, comm, 0)
            with self.assertRaisesRegex(m.LibraryError, "USAGE"):
                nccl.GroupEnd()


if __name__ == "__main__":
    unittest.main()
