# SPDX-License-Identifier: GPL-2.0
"""The worker's checks that the guest's library never sets off, because it makes them too."""

import struct

from byhand import NO_SLOT, ByHand
from echo import OnEcho
from programs import PROGRAMS

PTX = (PROGRAMS / "kernels.ptx").read_bytes() + b"\0"
PRIMARY_RETAIN, PRIMARY_FLAGS, CONTEXT_CREATE, SYNCHRONIZE = 30, 33, 35, 41
MODULE_LOAD, GET_FUNCTION, LIBRARY_LOAD, LINK_CREATE, LINK_ADD = 60, 62, 65, 70, 71
LAUNCH, ALLOCATE = 94, 101
GRAPH_CREATE, EMPTY_NODE, KERNEL_NODE, DEPENDENCIES = 153, 155, 156, 159
INVALID_VALUE, INVALID_IMAGE, INVALID_HANDLE, NOT_SUPPORTED = 1, 200, 400, 801


def jit(*options):
    padding = [0] * (40 - len(options))
    return struct.pack("4I40I320x", len(options), 0, 0, 0, *options, *padding)


def shape(*attributes):
    listed = b"".join(struct.pack("I68x", number) for number in attributes)
    return struct.pack("8I", 1, 1, 1, 1, 1, 1, 0, len(attributes)) + listed


def start(test):
    """Returns a function."""
    test.connect()
    test.context = test.first_result(PRIMARY_RETAIN, 0, 0)
    module = test.first_result(MODULE_LOAD, 0, payload=jit() + PTX)
    return test.first_result(GET_FUNCTION, 0, module, 0, payload=b"add")


class Parameters(ByHand):
    def test_of_another_size_than_the_kernels(self):
        add, graph = start(self), self.first_result(GRAPH_CREATE, 0, 0)
        good = struct.pack("QI", self.first_result(ALLOCATE, 0, 64), 1)
        for words in ((LAUNCH, add, 0), (KERNEL_NODE, 0, graph, 0, add)):
            self.first_result(*words, payload=shape() + good)
            for params in (b"", good[:-1], good + b"\0"):
                self.assertEqual(self.call(*words, payload=shape() + params).result, INVALID_VALUE)


class Guards(OnEcho):
    """An echo accepts anything, so only the worker can have refused."""

    def setUp(self):
        super().setUp()
        self.add = start(self)

    def test_the_failure_of_a_command_with_no_reply_is_returned_once(self):
        self.send(LAUNCH, self.add + 16, 0, payload=shape(), slot=NO_SLOT)
        self.assertEqual(self.call(SYNCHRONIZE).result, INVALID_HANDLE)
        self.first_result(SYNCHRONIZE)

    def test_launch_attributes_that_hold_pointers_or_handles(self):
        self.first_result(LAUNCH, self.add, 0, payload=shape(8))
        for number in (1, 7, 12, 13, 99):
            self.refused(NOT_SUPPORTED, LAUNCH, self.add, 0, payload=shape(8, number))

    def test_compiler_options_that_hold_pointers(self):
        self.first_result(MODULE_LOAD, 0, payload=jit(0) + PTX)
        for option in (17, 18, 19, 25, 26, 27, 28, 99):
            for number in (MODULE_LOAD, LIBRARY_LOAD, LINK_CREATE):
                self.refused(INVALID_VALUE, number, 0, payload=jit(0, option) + PTX)

    def test_parameters_that_the_kernel_does_not_have(self):
        self.refused(INVALID_VALUE, LAUNCH, self.add, 0, payload=shape() + b"\0")

    def test_an_image_that_claims_more_than_was_sent(self):
        entry = struct.pack("HHIQ12xI32x", 1, 257, 64, len(PTX), 52) + PTX
        fatbin = struct.pack("IHHQ", 0xBA55ED50, 1, 16, len(entry)) + entry
        link = self.first_result(LINK_CREATE, 0, payload=jit())
        self.first_result(MODULE_LOAD, 0, payload=jit() + fatbin)
        for number in (MODULE_LOAD, LIBRARY_LOAD):
            self.refused(INVALID_IMAGE, number, 0, payload=jit() + fatbin[:-1])
        self.refused(INVALID_IMAGE, LINK_ADD, link, 2, 8, payload=jit() + bytes(8) + fatbin[:-1])

    def test_flags_that_ask_for_core_dumps(self):
        for flag in (0x20, 0x40):
            self.refused(NOT_SUPPORTED, CONTEXT_CREATE, 0, flag, 0)
            self.refused(NOT_SUPPORTED, PRIMARY_FLAGS, 0, flag)

    def test_a_node_of_another_graph(self):
        ours, theirs = (self.first_result(GRAPH_CREATE, 0, 0) for _ in range(2))
        own, foreign = (
            struct.pack("Q", self.first_result(EMPTY_NODE, 0, graph, 0)) for graph in (ours, theirs)
        )
        self.first_result(EMPTY_NODE, 0, ours, 1, payload=own)
        self.refused(INVALID_VALUE, EMPTY_NODE, 0, ours, 1, payload=foreign)
        for edge in (own + foreign, foreign + own):
            self.refused(INVALID_VALUE, DEPENDENCIES, ours, 1, payload=edge)
