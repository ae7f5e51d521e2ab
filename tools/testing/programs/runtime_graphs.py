# SPDX-License-Identifier: GPL-2.0
"""Graphs and green contexts that run kernels, on the Runtime that $CUDART names."""

import struct
import unittest
from ctypes import create_string_buffer

import arguments as a
from binding import WORD, ints, words
from condition_conformance import COUNT_DOWN
from driver import params
from runtime import (
    MAJOR,
    RELAXED,
    TO_DEVICE,
    TO_HOST,
    Image,
    download,
    kernel_node,
    launch,
    rt,
    upload,
)

IMAGE, LOOP = Image(), Image(COUNT_DOWN, "count_down", "")


class Graphs(unittest.TestCase):
    def setUp(self):
        self.data, self.graph, self.kept = rt.Malloc(WORD, 8), rt.GraphCreate(WORD, 0), []
        self.stream = rt.StreamCreate(WORD)
        rt.Memset(self.data, 0, 8)

    def running(self, kernel, *values):
        self.kept.append(params(*values))
        return kernel_node(kernel, self.kept[-1])

    def adding(self, amount):
        return self.running(IMAGE.add, self.data, amount)

    def adder(self, amount, *after, graph=None):
        graph = graph or self.graph
        return rt.GraphAddKernelNode(WORD, graph, words(*after), len(after), self.adding(amount))

    def add_any(self, given, *after):
        edges = [0] * (MAJOR == 13)
        return rt.GraphAddNode(WORD, self.graph, words(*after), *edges, len(after), given)

    def instantiate(self, graph=None):
        return rt.GraphInstantiate(WORD, graph or self.graph, 0)

    def result(self, runnable=None):
        rt.GraphLaunch(runnable or self.instantiate(), self.stream)
        rt.StreamSynchronize(self.stream)
        return struct.unpack("I", download(self.data, 4))[0]

    def test_a_pipeline_from_and_to_the_programs_own_memory(self):
        source, found, seen = ints(0), ints(0), []
        note = a.HostFunction(lambda data: seen.append(found[0]))
        up = rt.GraphAddMemcpyNode1D(WORD, self.graph, 0, 0, self.data, source, 4, TO_DEVICE)
        after = words(self.adder(2, up))
        down = rt.GraphAddMemcpyNode1D(WORD, self.graph, after, 1, found, self.data, 4, TO_HOST)
        rt.GraphAddHostNode(WORD, self.graph, words(down), 1, a.host_node(note))
        runnable = self.instantiate()
        for source[0] in 10, 20:
            self.result(runnable)
        self.assertEqual(seen, [12, 22])

    def test_variables(self):
        source, found = ints(41), ints(0)
        counter = rt.GetSymbolAddress(WORD, IMAGE.counter)
        up = rt.GraphAddMemcpyNodeToSymbol(
            WORD, self.graph, 0, 0, IMAGE.counter, source, 4, 0, TO_DEVICE
        )
        adding = self.running(IMAGE.add, counter, 1)
        after = words(rt.GraphAddKernelNode(WORD, self.graph, words(up), 1, adding))
        rt.GraphAddMemcpyNodeFromSymbol(
            WORD, self.graph, after, 1, found, IMAGE.counter, 4, 0, TO_HOST
        )
        self.result()
        self.assertEqual(found[0], 42)

    def test_edits_before_and_after_instantiation(self):
        fill = rt.GraphAddMemsetNode(WORD, self.graph, 0, 0, a.fill_node(self.data, 100, 4, 1))
        node = self.add_any(a.any_node(a.KERNEL, self.adding(1)), fill)
        rt.GraphKernelNodeSetParams(node, self.adding(2))
        runnable = self.instantiate()
        self.assertEqual(self.result(runnable), 102)
        rt.GraphExecKernelNodeSetParams(runnable, node, self.adding(3))
        rt.GraphExecMemsetNodeSetParams(runnable, fill, a.fill_node(self.data, 200, 4, 1))
        self.assertEqual(self.result(runnable), 203)
        rt.GraphNodeSetEnabled(runnable, fill, 0)
        self.assertEqual(self.result(runnable), 206)

    def test_parameters_that_are_read_can_be_given_to_another_node(self):
        found = create_string_buffer(256)
        first = self.adder(7)
        rt.GraphKernelNodeGetParams(first, found)
        self.assertEqual(struct.unpack_from("Q", found), (IMAGE.add,))
        rt.GraphAddKernelNode(WORD, self.graph, words(first), 1, found)
        self.assertEqual(self.result(), 14)

    def test_a_capture_updates_an_instance_and_becomes_a_child(self):
        def captured(amount):
            rt.StreamBeginCapture(self.stream, RELAXED)
            launch(IMAGE.add, self.data, amount, stream=self.stream)
            return rt.StreamEndCapture(self.stream, WORD)

        runnable = self.instantiate(captured(1))
        rt.GraphExecUpdate(runnable, captured(5), words(0, 0, 0))
        self.assertEqual(self.result(runnable), 5)
        self.adder(100, rt.GraphAddChildGraphNode(WORD, self.graph, 0, 0, captured(20)))
        self.assertEqual(self.result(self.instantiate(rt.GraphClone(WORD, self.graph))), 125)

    def test_a_loop(self):
        condition = rt.GraphConditionalHandleCreate(WORD, self.graph, 1, 1)
        given = a.conditional_node(condition, a.WHILE, 1, 0)
        self.add_any(given)
        (body,) = a.bodies_of(given)
        counting = self.running(LOOP.count_down, condition, self.data + 4)
        self.adder(3, rt.GraphAddKernelNode(WORD, body, 0, 0, counting), graph=body)
        rt.Memcpy(self.data + 4, ints(4), 4, TO_DEVICE)
        self.assertEqual(self.result(), 15)


@unittest.skipIf(MAJOR < 13, "CUDA 12's Runtime has no execution contexts")
class Green(unittest.TestCase):
    def test_a_kernel_in_its_stream(self):
        data = upload(bytes(4))
        whole, part = a.device_resource(rt.DeviceGetDevResource, 0), (a.DeviceResource * 1)()
        rt.DevSmResourceSplitByCount(part, ints(1), whole, 0, 0, 4)
        green = rt.GreenCtxCreate(WORD, rt.DevResourceGenerateDesc(WORD, part, 1), 0, 0)
        stream = rt.ExecutionCtxStreamCreate(WORD, green, 0, 0)
        self.assertEqual(a.device_resource(rt.StreamGetDevResource, stream)[0].sms, part[0].sms)
        rt.DeviceSynchronize()
        launch(IMAGE.add, data, 9, stream=stream)
        rt.ExecutionCtxSynchronize(green)
        self.assertEqual(download(data, 4), bytes(ints(9)))
        rt.StreamDestroy(stream)
        rt.ExecutionCtxDestroy(green)


if __name__ == "__main__":
    unittest.main()
