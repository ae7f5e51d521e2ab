# SPDX-License-Identifier: GPL-2.0
"""What NVIDIA documents of conditional nodes. Only a kernel can end such a graph's launch."""

import unittest
from ctypes import c_int

from arguments import IF, RELAXED, SWITCH, WHILE, bodies_of, conditional_node, kernel_node
from case import KERNELS_RUN
from driver import WORD, cu, kernel, launch, params, upload, words
from graph_conformance import OnGraph

# It takes 1 from a word that is not 0, and sets a condition to what the word was.
COUNT_DOWN = b"""
.version 8.3
.target sm_80
.address_size 64
.extern .func cudaGraphSetConditional(.param .b64 handle, .param .b32 value);
.visible .entry count_down(.param .u64 condition, .param .u64 word)
{
    .reg .u64 %c, %a;
    .reg .u32 %old, %new;
    ld.param.u64 %c, [condition];
    ld.param.u64 %a, [word];
    ld.u32 %old, [%a];
    max.u32 %new, %old, 1;
    sub.u32 %new, %new, 1;
    st.u32 [%a], %new;
    {
    .param .b64 handle;
    .param .b32 value;
    st.param.b64 [handle], %c;
    st.param.b32 [value], %old;
    call.uni cudaGraphSetConditional, (handle, value);
    }
    ret;
}
"""


class Conditions(OnGraph):
    def setUp(self):
        super().setUp()
        self.count_down, self.left = kernel(COUNT_DOWN, b"count_down"), upload(bytes(4))

    def condition(self, initial=0, graph=None):
        return cu.GraphConditionalHandleCreate(WORD, graph or self.graph, self.context, initial, 1)

    def setter(self, condition, graph):
        self.kept.append(params(condition, self.left))
        return cu.GraphAddKernelNode(WORD, graph, 0, 0, kernel_node(self.count_down, self.kept[-1]))

    def conditional(self, condition, kind, size=1, *after, graph=None):
        given = conditional_node(condition, kind, size, self.context)
        self.node = cu.GraphAddNode_(WORD, graph or self.graph, words(*after), len(after), given)
        return bodies_of(given)

    def totals(self, starts, expected):
        """Launches the graph once for each value of the word that is counted down."""
        runnable, found = self.instantiate(), []
        for start in starts if KERNELS_RUN else ():
            cu.MemsetD32Async(self.left, start, 1, self.stream)
            found.append(self.result(runnable))
        self.computed(found, expected)

    def test_a_body_is_a_graph_of_its_own(self):
        (body,) = self.conditional(self.condition(), IF)
        inside, found = self.adder(1, graph=body), words(0)
        for graph, expected in (body, inside), (self.graph, self.node):
            count = words(1)
            cu.GraphGetNodes(graph, found, count)
            self.assertEqual((found[0], count[0]), (expected, 1))

    def test_if(self):
        condition = self.condition()
        (body,) = self.conditional(condition, IF, 1, self.setter(condition, self.graph))
        self.adder(1, graph=body)
        self.adder(10, self.node)
        self.totals((0, 5, 0), [10, 21, 31])

    def test_else(self):
        self.needs(12080)
        condition = self.condition()
        bodies = self.conditional(condition, IF, 2, self.setter(condition, self.graph))
        for amount, body in zip((1, 10), bodies, strict=True):
            self.adder(amount, graph=body)
        self.totals((0, 2), [10, 11])

    def test_switch(self):
        self.needs(12080)
        condition = self.condition()
        bodies = self.conditional(condition, SWITCH, 3, self.setter(condition, self.graph))
        for amount, body in zip((1, 10, 100), bodies, strict=True):
            self.adder(amount, graph=body)
        self.totals((2, 0, 3, 1), [100, 101, 101, 111])

    def test_a_loop_starts_afresh_at_each_launch(self):
        condition = self.condition(1)
        (body,) = self.conditional(condition, WHILE)
        self.adder(1, self.setter(condition, body), graph=body)
        self.totals((4, 0), [5, 6])

    def test_one_inside_another(self):
        outer, inner = self.condition(1), self.condition(1)
        (body,) = self.conditional(outer, WHILE)
        (innermost,) = self.conditional(inner, IF, 1, self.setter(outer, body), graph=body)
        self.adder(2, graph=innermost)
        self.totals((2,), [6])

    def test_a_body_is_captured_during_the_capture_of_its_graph(self):
        other, after = cu.StreamCreate(WORD, 1), words(0)
        cu.StreamBeginCapture(self.stream, RELAXED)
        _, captured = cu.StreamGetCaptureInfo(self.stream, c_int, 0, WORD, 0, 0)
        condition = self.condition(1, captured)
        (body,) = self.conditional(condition, WHILE, graph=captured)
        after[0] = self.node
        cu.StreamUpdateCaptureDependencies_(self.stream, after, 1, 1)

        cu.StreamBeginCaptureToGraph(other, body, 0, 0, 0, RELAXED)
        launch(self.count_down, condition, self.left, stream=other)
        launch(self.add, self.data, 1, stream=other)
        self.assertEqual(cu.StreamEndCapture(other, WORD), body)
        launch(self.add, self.data, 100, stream=self.stream)
        cu.GraphDestroy(self.graph)
        self.graph = cu.StreamEndCapture(self.stream, WORD)
        self.totals((2, 1), [103, 205])


if __name__ == "__main__":
    unittest.main()
