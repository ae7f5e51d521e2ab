# SPDX-License-Identifier: GPL-2.0
"""What NVIDIA documents of each type of node, of user objects and of the rarer calls."""

import re
import struct
import tempfile
import threading
import unittest
from ctypes import c_char_p, c_float, c_int, c_uint, create_string_buffer, string_at

import arguments as a
from arguments import DEVICE, HOST, RELAXED, any_node, fill_node, host_node, kernel_node, place
from case import Case, noise, numbers
from driver import WORD, address, cu, download, ints, launch, params, words

PATIENCE = 20


def attribute(value):
    return ints(value, *[0] * 15)


class OnGraph(Case):
    def setUp(self):
        super().setUp()
        self.graph, self.found = cu.GraphCreate(WORD, 0), create_string_buffer(256)
        self.kept = []
        self.addCleanup(lambda: self.graph and cu.GraphDestroy(self.graph))

    def adding(self, amount):
        self.kept.append(params(self.data, amount))
        return kernel_node(self.add, self.kept[-1])

    def adder(self, amount, *after, graph=None):
        graph = graph or self.graph
        return cu.GraphAddKernelNode(WORD, graph, words(*after), len(after), self.adding(amount))

    def calling(self, function, data=0):
        self.kept.append(a.HostFunction(function))
        return host_node(self.kept[-1], data)

    def instantiate(self, graph=None):
        return cu.GraphInstantiateWithFlags(WORD, graph or self.graph, 0)

    def result(self, runnable=None):
        """The first word of the data after one launch."""
        cu.GraphLaunch(runnable or self.instantiate(), self.stream)
        cu.StreamSynchronize(self.stream)
        return numbers(self.data)[0]


class OwnMemory(OnGraph):
    """Nodes that copy memory which the program has not had from CUDA."""

    def copy(self, dst, src, *after):
        kinds = [DEVICE if isinstance(end, int) else HOST for end in (dst, src)]
        ends = [end if isinstance(end, int) else address(end) for end in (dst, src)]
        self.given = a.copy_3d(*map(place, ends, kinds), 64)
        return cu.GraphAddMemcpyNode(
            WORD, self.graph, words(*after), len(after), self.given, self.context
        )

    def test_each_launch_reads_and_writes_it(self):
        source, middle, result = (create_string_buffer(64) for _ in range(3))
        cu.MemHostRegister(middle, 64, 0)
        self.addCleanup(cu.MemHostUnregister, middle)
        self.copy(result, middle, self.copy(middle, self.data, self.copy(self.data, source)))
        runnable = self.instantiate()
        cu.GraphDestroy(self.graph)
        self.graph = None
        for _ in range(2):
            source.raw = noise(64)
            self.result(runnable)
            self.assertEqual((download(self.data, 64), result.raw), (source.raw,) * 2)

    def test_the_node_is_a_copy_that_can_be_changed(self):
        sources = [create_string_buffer(noise(64), 64) for _ in range(3)]
        others = [a.copy_3d(place(self.data, DEVICE), place(address(s), HOST), 64) for s in sources]
        node = self.copy(self.data, sources[0])
        cu.GraphMemcpyNodeSetParams(node, others[1])
        clone = cu.GraphClone(WORD, self.graph)
        self.addCleanup(cu.GraphDestroy, clone)
        for each in node, cu.GraphNodeFindInClone(WORD, node, clone):
            cu.GraphMemcpyNodeGetParams(each, self.found)
            self.assertEqual(cu.GraphNodeGetType(each, c_int), a.COPY)
            self.assertEqual(struct.unpack_from("Q", self.found, 40), (address(sources[1]),))
        runnable = self.instantiate()
        self.result(runnable)
        self.assertEqual(download(self.data, 64), sources[1].raw)
        cu.GraphExecMemcpyNodeSetParams(runnable, node, others[2], self.context)
        self.result(runnable)
        self.assertEqual(download(self.data, 64), sources[2].raw)


class Drawing(OnGraph):
    def test_nodes_edges_and_child_graphs(self):
        self.needs_plain_memory_on_550()
        child = cu.GraphCreate(WORD, 0)
        self.addCleanup(cu.GraphDestroy, child)
        cu.GraphAddMemsetNode(WORD, child, 0, 0, fill_node(self.data, 1, 4, 1), self.context)
        cu.GraphAddChildGraphNode(WORD, self.graph, words(self.adder(1)), 1, child)
        with tempfile.NamedTemporaryFile("r") as file:
            cu.GraphDebugDotPrint(self.graph, file.name.encode(), 1)
            drawn = file.read()
        self.assertRegex(drawn, r"(?s)\Adigraph dot \{.*\}\s*\Z")
        self.assertRegex(drawn, r"\badd\b")
        self.assertIn("MEMSET", drawn)
        ((start, end),) = re.findall(r'(".*") -> (".*?")', drawn)
        self.assertRegex(drawn, rf"(?s){start} ?\[.*{end} ?\[")


class Nodes(OnGraph):
    def test_kernel(self):
        node = cu.GraphAddNode_(WORD, self.graph, 0, 0, any_node(a.KERNEL, self.adding(3)))
        for get in cu.GraphKernelNodeGetParams, cu.GraphKernelNodeGetParams_:
            get(node, self.found)
            function, *shape, pointers = struct.unpack_from("Q7IQ", self.found)
            first, second = struct.unpack("QQ", string_at(pointers, 16))
            self.assertEqual((function, shape), (self.add, [1] * 6 + [0]))
            self.assertEqual(
                string_at(first, 8) + string_at(second, 4), struct.pack("QI", self.data, 3)
            )
        cu.GraphKernelNodeSetParams_(node, self.adding(4))
        cu.GraphKernelNodeSetParams(node, self.adding(5))
        self.computed(self.result(), 5)

    def test_fill_and_copy(self):
        self.needs_plain_memory_on_550()
        host = cu.MemAllocHost(WORD, 8)
        down = [a.copy_3d(place(host + at, HOST), place(self.data, DEVICE), 4) for at in (0, 4)]
        filling = any_node(a.FILL, fill_node(self.data, 1, 4, 1) + bytes(words(self.context)))
        fill = cu.GraphAddNode_v2(WORD, self.graph, 0, 0, 0, filling)
        copy = cu.GraphAddMemcpyNode(WORD, self.graph, words(fill), 1, down[0], self.context)
        cu.GraphMemsetNodeSetParams(fill, fill_node(self.data, 2, 4, 1))
        cu.GraphMemcpyNodeSetParams(copy, down[1])
        cu.GraphMemsetNodeGetParams(fill, self.found)
        self.assertEqual(struct.unpack_from("Q8xIIQQ", self.found), (self.data, 2, 4, 1, 1))
        cu.GraphMemcpyNodeGetParams(copy, self.found)
        self.assertEqual(struct.unpack_from("48xQ72xQ", self.found), (self.data, host + 4))
        runnable = self.instantiate()
        cu.GraphExecMemsetNodeSetParams(runnable, fill, fill_node(self.data, 7, 4, 1), self.context)
        self.computed((self.result(runnable), string_at(host + 4, 4)), (7, b"\7\0\0\0"))

    def test_host_function(self):
        calls = []
        node = cu.GraphAddHostNode(WORD, self.graph, 0, 0, self.calling(calls.append, 1))
        cu.GraphHostNodeSetParams(node, self.calling(calls.append, 2))
        second = self.calling(calls.append, 3)
        cu.GraphNodeSetParams(node, any_node(a.HOST_CALL, second))
        cu.GraphHostNodeGetParams(node, self.found)
        self.assertEqual(self.found.raw[:16], bytes(second))
        runnable = self.instantiate()
        self.result(runnable)
        cu.GraphExecHostNodeSetParams(runnable, node, self.calling(calls.append, 4))
        self.result(runnable)
        cu.GraphExecNodeSetParams(
            runnable, node, any_node(a.HOST_CALL, self.calling(calls.append, 5))
        )
        self.graph = cu.GraphDestroy(self.graph)
        self.result(runnable)
        self.assertEqual(calls, [3, 4, 5])

    def test_a_graph_in_a_node_is_a_copy(self):
        calls, inner = [], cu.GraphCreate(WORD, 0)
        inner_node = self.adder(1, graph=inner)
        cu.GraphAddHostNode(WORD, inner, 0, 0, self.calling(calls.append))
        node = cu.GraphAddChildGraphNode(WORD, self.graph, 0, 0, inner)
        cu.GraphKernelNodeSetParams(inner_node, self.adding(10))
        runnable = self.instantiate()
        self.computed(self.result(runnable), 1)
        cu.GraphExecChildGraphNodeSetParams(runnable, node, inner)
        cu.GraphDestroy(inner)
        self.computed(self.result(runnable), 11)
        own = cu.GraphChildGraphNodeGetGraph(node, WORD)
        self.assertEqual(cu.GraphChildGraphNodeGetGraph(node, WORD), own)
        listed = words(0, 0)
        cu.GraphGetNodes(own, listed, words(2))
        self.adder(100, *listed, graph=own)
        self.computed(self.result(), 112)
        self.assertEqual(calls, [0] * 3)

    def test_an_event_that_a_graph_records_is_pending_until_then(self):
        first, second = (cu.EventCreate(WORD, 0) for _ in range(2))
        node = cu.GraphAddEventRecordNode(WORD, self.graph, 0, 0, second)
        cu.GraphEventRecordNodeSetEvent(node, first)
        self.assertEqual(cu.GraphEventRecordNodeGetEvent(node, WORD), first)
        runnable = self.instantiate()
        for event in first, second, second:
            cu.GraphExecEventRecordNodeSetEvent(runnable, node, event)
            cu.EventRecord(event, self.stream)
            cu.EventSynchronize(event)
            with self.held(self.stream):
                cu.GraphLaunch(runnable, self.stream)
                self.fails("NOT_READY", cu.EventQuery, event)
            cu.EventQuery(event)

    def test_a_graph_waits_for_an_event(self):
        self.needs_plain_memory_on_550()
        other = cu.StreamCreate(WORD, a.NON_BLOCKING)
        first, second = (cu.EventCreate(WORD, 0) for _ in range(2))
        node = cu.GraphAddEventWaitNode(WORD, self.graph, 0, 0, second)
        cu.GraphEventWaitNodeSetEvent(node, first)
        self.assertEqual(cu.GraphEventWaitNodeGetEvent(node, WORD), first)
        fill = fill_node(self.data, 9, 4, 1)
        cu.GraphAddMemsetNode(WORD, self.graph, words(node), 1, fill, self.context)
        runnable = self.instantiate()
        cu.GraphExecEventWaitNodeSetEvent(runnable, node, second)
        cu.GraphUpload(runnable, self.stream)
        cu.StreamSynchronize(self.stream)
        with self.held(other):
            cu.EventRecord(second, other)
            cu.GraphLaunch(runnable, self.stream)
            self.fails("NOT_READY", cu.StreamQuery, self.stream)
        cu.StreamSynchronize(self.stream)
        self.computed(numbers(self.data), [9])

    def test_memory_operations(self):
        self.needs_plain_memory_on_550()
        writes = [create_string_buffer(a.memory_op(a.WRITE_32, self.data, n)) for n in (1, 2, 3)]
        batches = [words(self.context, 1, address(each), 0) for each in writes]
        node = cu.GraphAddBatchMemOpNode(WORD, self.graph, 0, 0, batches[0])
        cu.GraphBatchMemOpNodeSetParams(node, batches[1])
        cu.GraphBatchMemOpNodeGetParams(node, self.found)
        count, listed = struct.unpack_from("8xIQ", self.found)
        self.assertEqual((count, string_at(listed + 8, 12)), (1, writes[1].raw[8:20]))
        runnable = self.instantiate()
        self.computed(self.result(runnable), 2)
        cu.GraphExecBatchMemOpNodeSetParams(runnable, node, batches[2])
        self.computed(self.result(runnable), 3)

    def test_memory_that_a_graph_allocates(self):
        wanted = a.allocation_node(4096)
        node = cu.GraphAddMemAllocNode(WORD, self.graph, 0, 0, wanted)
        memory = wanted[14]
        cu.GraphMemAllocNodeGetParams(node, self.found)
        self.assertEqual(struct.unpack_from("QQ", self.found, 104), (4096, memory))
        fill, copy = (
            fill_node(memory, 6, 4, 1),
            a.copy_3d(place(self.data, DEVICE), place(memory, DEVICE), 4),
        )
        node = cu.GraphAddMemsetNode(WORD, self.graph, words(node), 1, fill, self.context)
        node = cu.GraphAddMemcpyNode(WORD, self.graph, words(node), 1, copy, self.context)
        node = cu.GraphAddMemFreeNode(WORD, self.graph, words(node), 1, memory)
        self.assertEqual(cu.GraphMemFreeNodeGetParams(node, WORD), memory)
        runnable = self.instantiate()
        self.computed([self.result(runnable), self.result(runnable)], [6, 6])

    def test_a_node_can_be_switched_off(self):
        node = self.adder(10, self.adder(1))
        runnable = self.instantiate()
        for enabled, total in (0, 1), (1, 12):
            cu.GraphNodeSetEnabled(runnable, node, enabled)
            self.assertEqual(cu.GraphNodeGetEnabled(runnable, node, c_uint), enabled)
            self.computed(self.result(runnable), total)

    def test_attributes(self):
        first, second = self.adder(1), self.adder(2)
        cu.GraphKernelNodeSetAttribute(first, a.PRIORITY, attribute(-1))
        cu.GraphKernelNodeCopyAttributes(second, first)
        cu.GraphKernelNodeGetAttribute(second, a.PRIORITY, self.found)
        self.assertEqual(struct.unpack_from("i", self.found), (-1,))

    def test_ids(self):
        self.needs(13020)
        nodes = [self.adder(1), self.adder(2)]
        number = cu.GraphGetId(self.graph, c_uint)
        self.assertNotEqual(cu.GraphExecGetId(self.instantiate(), c_uint), number)
        self.assertEqual([cu.GraphNodeGetLocalId(node, c_uint) for node in nodes], [0, 1])
        self.assertNotEqual(*(cu.GraphNodeGetToolsId(node, WORD) for node in nodes))
        self.assertEqual(cu.GraphNodeGetContainingGraph(nodes[1], WORD), self.graph)
        cu.GraphNodeGetParams(nodes[0], self.found)
        self.assertEqual(struct.unpack_from("I12xQ", self.found), (a.KERNEL, self.add))


class Editing(OnGraph):
    def test_a_clone_is_a_graph_of_its_own(self):
        calls, first = [], self.adder(1)
        second = self.adder(10, first)
        third = cu.GraphAddHostNode(WORD, self.graph, words(second), 1, self.calling(calls.append))
        clone = cu.GraphClone(WORD, self.graph)
        cu.GraphKernelNodeSetParams(cu.GraphNodeFindInClone(WORD, second, clone), self.adding(100))
        cu.GraphRemoveDependencies_(self.graph, words(first), words(second), 1)
        cu.GraphRemoveDependencies(self.graph, words(second), words(third), 0, 1)
        self.assertEqual([cu.GraphGetEdges_(g, 0, 0, WORD) for g in (self.graph, clone)], [0, 2])
        cu.GraphDestroyNode(first)
        self.computed(self.result(), 10)
        cu.GraphDestroy(self.graph)
        self.graph = clone
        self.computed(self.result(), 111)
        self.assertEqual(calls, [0, 0])

    def test_a_capture_adds_to_a_graph(self):
        event, first = cu.EventCreate(WORD, 0), self.adder(1)
        cu.StreamBeginCaptureToGraph(self.stream, self.graph, words(first), 0, 1, RELAXED)
        launch(self.add, self.data, 10, stream=self.stream)
        cu.EventRecordWithFlags(event, self.stream, 1)
        self.assertEqual(cu.StreamEndCapture(self.stream, WORD), self.graph)
        self.assertEqual(cu.GraphGetEdges_(self.graph, 0, 0, WORD), 2)
        cu.GraphLaunch(self.instantiate(), self.stream)
        cu.EventSynchronize(event)
        self.computed(numbers(self.data), [11])

    def test_a_captured_copy_reads_pageable_memory_at_each_launch(self):
        source, target = create_string_buffer(4000), create_string_buffer(4000)
        cu.StreamBeginCapture(self.stream, RELAXED)
        cu.MemcpyHtoDAsync(self.data, source, 4000, self.stream)
        cu.MemcpyDtoHAsync(target, self.data, 4000, self.stream)
        runnable = self.instantiate(cu.StreamEndCapture(self.stream, WORD))
        for _ in range(2):
            source.raw = noise(4000)
            self.result(runnable)
            self.computed(target.raw, source.raw)

    def test_a_user_object_lasts_as_long_as_any_graph_or_launch_has_it(self):
        ended = threading.Event()
        self.kept.append(a.HostFunction(lambda data: data == 7 and ended.set()))
        thing = cu.UserObjectCreate(WORD, 7, self.kept[-1], 1, 1)
        cu.UserObjectRetain(thing, 2)
        cu.GraphRetainUserObject(self.graph, thing, 2, 1)
        cu.GraphReleaseUserObject(self.graph, thing, 1)
        cu.UserObjectRelease(thing, 1)
        self.adder(1)
        runnable = self.instantiate()
        self.result(runnable)
        self.graph = cu.GraphDestroy(self.graph)
        with self.held(self.stream):
            cu.GraphLaunch(runnable, self.stream)
            self.assertFalse(ended.wait(0.05))
        cu.GraphExecDestroy(runnable)
        cu.CtxSynchronize()
        self.assertTrue(ended.wait(PATIENCE))


class RareCalls(Case):
    def test_the_launch_calls_of_cuda_2(self):
        cu.ProfilerStart()
        cu.FuncSetBlockShape(self.add, 2, 1, 1)
        cu.FuncSetSharedSize(self.add, 16)
        cu.ParamSetv(self.add, 0, words(self.data), 8)
        cu.ParamSeti(self.add, 8, 3)
        cu.ParamSetSize(self.add, 12)
        cu.Launch(self.add)
        cu.LaunchGrid(self.add, 2, 1)
        cu.ParamSetf(self.add, 8, c_float(2))
        cu.LaunchGridAsync(self.add, 3, 1, 0)
        cu.ProfilerStop()
        self.computed(numbers(self.data, 7), [(1 << 30) + n for n in (6, 6, 3, 3, 0, 0)] + [0])

    def test_copies_between_contexts(self):
        other = cu.CtxCreate(WORD, 0, 0)
        self.addCleanup(cu.CtxDestroy, other)
        source = cu.MemAlloc(WORD, 16)
        cu.MemcpyHtoD(source, b"0123456789abcdef", 16)
        cu.CtxSynchronize()
        cu.CtxPopCurrent(WORD)
        cu.MemcpyPeer(self.data, self.context, source, other, 4)
        cu.MemcpyPeerAsync(self.data + 4, self.context, source + 4, other, 4, 0)
        for at, copy in (8, cu.Memcpy3DPeer), (12, lambda what: cu.Memcpy3DPeerAsync(what, 0)):
            across = a.copy_3d(place(self.data + at, DEVICE), place(source + at, DEVICE), 4)
            across[8], across[19] = other, self.context
            copy(across)
        self.computed(download(self.data, 16), b"0123456789abcdef")

    def test_the_kernels_of_a_module_and_of_a_library_are_listed(self):
        library = cu.LibraryLoadData(WORD, a.PTX, 0, 0, 0, 0, 0, 0)
        self.addCleanup(cu.LibraryUnload, library)
        count = a.PTX.count(b".entry")
        self.assertEqual(cu.ModuleGetFunctionCount(c_uint, self.module), count)
        self.assertEqual(cu.LibraryGetKernelCount(c_uint, library), count)
        functions, kernels = words(*[0] * count), words(*[0] * count)
        cu.ModuleEnumerateFunctions(functions, count, self.module)
        cu.LibraryEnumerateKernels(kernels, count, library)
        self.assertIn(self.add, functions)
        self.assertCountEqual(
            [cu.FuncGetName(c_char_p, each) for each in functions],
            [cu.KernelGetName(c_char_p, each) for each in kernels],
        )
        cu.FuncLoad(functions[0])
        self.assertEqual(cu.FuncIsLoaded(c_int, functions[0]), 1)
        cu.KernelSetCacheConfig(kernels[0], 1, 0)
        if cu.DriverGetVersion(c_int) >= 12050:
            self.assertEqual(cu.KernelGetLibrary(WORD, kernels[0]), library)

    def test_attributes_of_streams(self):
        other, found = cu.StreamCreate(WORD, 0), attribute(0)
        cu.StreamSetAttribute(self.stream, a.POLICY, attribute(2))
        cu.StreamCopyAttributes(other, self.stream)
        cu.StreamGetAttribute(other, a.POLICY, found)
        self.assertEqual(found[0], 2)

    def test_old_settings_and_properties(self):
        found = attribute(0)
        cu.FuncSetSharedMemConfig(self.add, 1)
        cu.CtxSetSharedMemConfig(1)
        cu.CtxResetPersistingL2Cache()
        cu.DeviceGetProperties(found, 0)
        self.assertEqual((cu.CtxGetSharedMemConfig(c_int), found[0], found[9]), (1, 1024, 32))


if __name__ == "__main__":
    unittest.main()
