# SPDX-License-Identifier: GPL-2.0
"""Each call of the specifications, with each of its arguments wrong in turn.

The commands are encoded here from the specification's description, not by the guest's library.
"""

import struct

import specs
from byhand import NO_SLOT
from echo import OnEcho
from specs import CALLS, cuda

INVALID_VALUE, NOT_SUPPORTED = cuda.CUDA_ERROR_INVALID_VALUE, cuda.CUDA_ERROR_NOT_SUPPORTED
CHOSEN, UNKNOWN_ID, LENGTH = 1 << 44, 0x7654320, 2
# The call that creates each kind.
CREATORS = {
    "context": "cuDevicePrimaryCtxRetain", "stream": "cuStreamCreate", "event": "cuEventCreate",
    "module": "module_load", "function": "cuModuleGetFunction", "library": "library_load",
    "kernel": "cuLibraryGetKernel", "linker": "link_create", "graph": "cuGraphCreate",
    "node": "cuGraphAddEmptyNode", "exec": "cuGraphInstantiateWithFlags",
    "pool": "cuMemPoolCreate", "array": "cuArray3DCreate_v2", "mipmap": "cuMipmappedArrayCreate",
    "texref": "cuTexRefCreate", "surfref": "cuModuleGetSurfRef", "partition": "partition_create",
    "green": "cuGreenCtxCreate",
    "sample_handle": "sampleCreate", "sample_plan": "samplePlanCreate",
}  # fmt: skip


def each(*roles):
    """Each argument of each call that has one of these roles."""
    found = [(n, arg) for n, call in CALLS.items() for arg in call["args"] if arg["role"] in roles]
    assert found
    return found


def is_sent(arg):
    return arg["role"] == "IN" or "UPDATED" in arg["flags"]


def invalid(kind):
    return getattr(cuda, kind["invalid"])


class Refusals(OnEcho):
    maxDiff = None

    def setUp(self):
        super().setUp()
        self.start()

    def start(self):
        self.connect()
        self.ids, self.chosen = {}, CHOSEN
        for kind, name in CREATORS.items():
            words, payload = self.encode(name, numDependencies=0, count=0)
            self.ids[kind] = self.call(*words, payload=payload).out[name.startswith("sample")]
            self.context = self.ids["context"]
        self.assertTrue(all(self.ids.values()), self.ids)
        self.memory = self.first_result(CALLS["cuMemAlloc_v2"]["number"], 0, 4096)

    def good_word(self, call, arg):
        if arg["role"] in ("USE", "DESTROY"):
            return self.ids[arg["kind"]["name"]]
        if "CHOSEN" in arg["flags"]:
            self.chosen += 16
            return self.chosen
        lengths = {other["amount"].lstrip("*") for other in call["args"] if other["role"] != "NEW"}
        if arg["name"] in lengths:
            return LENGTH
        return self.memory if arg["role"] == "DEVICE" else int(arg["role"] in ("IN", "OUT"))

    def good_block(self, arg, values):
        element = bytearray(arg["size"])
        for reference in arg["references"]:
            kind = reference["kind"]
            value = self.ids.get(kind["name"], 0) if kind else self.memory
            struct.pack_into("Q", element, reference["offset"], value)
        amount, _, less = arg["amount"].partition(" - ")
        count = int(amount) if amount.isdigit() else values.get(amount, 0)
        return bytes(element) * (count - int(less or 0))

    def encode(self, name, /, **changes):
        """Returns the call's number and words, and its payload. Bytes replace a whole block."""
        call = CALLS[name]
        worded = [arg for arg in call["args"] if arg["word"] is not None]
        values = {arg["name"]: self.good_word(call, arg) for arg in worded}
        values |= {key: value for key, value in changes.items() if isinstance(value, int)}
        words = [values[arg["name"]] for arg in worded]
        payload = struct.pack(f"{len(words[8:])}Q", *words[8:])
        for arg in call["args"]:
            if is_sent(arg):
                block = changes.get(arg["name"])
                block = self.good_block(arg, values) if block is None else block
                payload += block + bytes(-len(block) % 8)
        if any(arg["role"] in ("TEXT", "REST") for arg in call["args"]):
            payload += b"text"
        return (call["number"], *words[:8]), payload

    def refuses(self, result, name, /, **changes):
        with self.subTest(name, **changes):
            words, payload = self.encode(name, **changes)
            self.refused(result, *words, payload=payload)

    def test_the_good_commands_that_the_others_spoil_are_accepted(self):
        self.assertEqual(
            {k for k, kind in cuda.KINDS.items() if kind["type"]} - set(CREATORS), set()
        )
        for name, call in CALLS.items():
            if not call["worker"] and not any(a["role"] == "DESTROY" for a in call["args"]):
                # The echo's sizes are huge, so one range of memory would be in the next one's way.
                if call["after"]:
                    self.start()
                words, payload = self.encode(name, bytesize=1, Height=1)
                self.log.take()
                result = self.call(*words, payload=payload).result
                self.assertEqual(result, "GetParamInfo" in name, name)
                self.assertTrue(self.log.take(), name)

    def only_the_good_one_passes(self, host, good, bad):
        """Each is a call's name and its arguments. The driver's function `host` does the work."""
        for name, changes in (good, *bad):
            with self.subTest(name, **changes):
                words, payload = self.encode(name, **changes)
                self.log.take()
                result = self.call(*words, payload=payload.removesuffix(b"text")).result
                reached = host in {call[""] for call in self.log.take()}
                self.assertEqual((result == 0, reached), ((name, changes) == good,) * 2)

    def test_nodes_name_only_what_is_the_guests(self):
        def node(kind, named=0, value=0, copy=(0,) * 11, fill=(0,) * 7):
            wire = struct.pack("3Q32x11Q7Q", kind, named, value, *copy, *fill)
            return "node_add", {"wire": wire, "nr_deps": 0}

        def copy(dst, space=0):
            return node(1, copy=(space, dst, 0, 0, 0, self.memory, 0, 0, 8, 1, 1))

        def fill(dst):
            return node(2, fill=(0, dst, 0, 0, 8, 1, 1))

        past, event, graph = self.memory + 4090, self.ids["event"], self.ids["graph"]
        wrong = [copy(past), copy(0, space=1), copy(0, space=2), node(11, value=self.memory)]
        wrong += [node(0, event), node(4, event), node(6, graph), node(7, UNKNOWN_ID), fill(past)]
        # External semaphores, a condition that was never made, and a type that is a known one in
        # its low half.
        wrong += [node(8), node(9), node(13), node(1 << 32 | 5)]
        self.only_the_good_one_passes("cuGraphAddNode_v2", copy(self.memory + 8), wrong)
        self.only_the_good_one_passes("cuGraphAddNode_v2", fill(self.memory), [])

    def test_a_stream_writes_only_the_guests_words(self):
        def write(address, space=0, operation=5):
            ops = struct.pack("5Q2I", space, address, 0, 0, 1, operation, 0)
            return "memory_ops", {"count": 1, "ops": ops}

        wrong = write(self.memory + 4092), write(0, 1), write(0, 2), write(self.memory, 0, 8)
        self.only_the_good_one_passes("cuStreamBatchMemOp_v2", write(self.memory + 4088), wrong)

    def test_a_texture_shows_only_the_guests_memory(self):
        def texture(kind, *span):
            resource = struct.pack("4I4Q", kind, 0, 1, 1, *span)
            return "texture_create", {"array": 0, "resource": resource}

        wrong = [texture(2, self.memory, 4097, 0, 0), texture(2, 4096, 1, 0, 0)]
        wrong += [texture(3, self.memory, 64, 65, 64), texture(3, self.memory, 1, 3, 1 << 63)]
        wrong += [texture(kind, self.memory, 1, 1, 1) for kind in (0, 1, 4)]
        self.only_the_good_one_passes(
            "cuTexObjectCreate", texture(3, self.memory, 64, 64, 64), wrong
        )

    def test_a_reference_shows_only_the_guests_memory(self):
        def linear(address, size):
            return "cuTexRefSetAddress_v2", {"dptr": address, "bytes": size}

        def rows(height, pitch):
            shape = struct.pack("2Q2I", 64, height, 1, 1)
            return "cuTexRefSetAddress2D_v3", {"desc": shape, "dptr": self.memory, "Pitch": pitch}

        wrong = linear(self.memory, 4097), linear(4096, 1), linear(0, 1)
        self.only_the_good_one_passes("cuTexRefSetAddress_v2", linear(self.memory, 4096), wrong)
        wrong = rows(65, 64), rows(3, 1 << 63), rows(0, 64)
        self.only_the_good_one_passes("cuTexRefSetAddress2D_v3", rows(64, 64), wrong)

    def test_the_driver_gets_only_the_resources_that_it_gave(self):
        def partition(named, kind):
            resource = struct.pack("2Q4I", named, kind, 4, 0, 0, 0)
            return "partition_create", {"count": 1, "resources": resource}

        wrong = partition(0, 1), partition(self.ids["event"], 1), partition(0, 10000)
        self.only_the_good_one_passes("cuDevResourceGenerateDesc", partition(0, 1000), wrong)

    def test_physical_memory_and_pools_are_the_devices(self):
        for name, block, size in ("cuMemCreate", "prop", 32), ("cuMemPoolCreate", "poolProps", 88):
            good, *wrong = (
                (name, {block: struct.pack("3I", 1, 0, where).ljust(size, b"\0")})
                for where in (1, 2, 3, 4)
            )
            self.only_the_good_one_passes(name, good, wrong)

    def test_another_number_of_words(self):
        for name in CALLS:
            words, payload = self.encode(name)
            for wrong in (words[:-1], (*words, 0)):
                if 0 < len(wrong) <= 9:
                    self.refused(NOT_SUPPORTED, *wrong, payload=payload)

    def test_handles_that_are_unknown_or_of_another_kind(self):
        for name, arg in each("USE", "DESTROY"):
            good = {kind["name"] for kind in (arg["kind"], arg["or_kind"]) if kind}
            for wrong in (
                UNKNOWN_ID,
                1 << 63 | 1,
                *(self.ids[k] for k in self.ids if k not in good),
            ):
                self.refuses(invalid(arg["kind"]), name, **{arg["name"]: wrong})

    def test_handles_that_have_been_destroyed(self):
        for name, arg in reversed(each("DESTROY")):
            words, _ = self.encode(name)
            self.first_result(*words)
            self.refused(invalid(arg["kind"]), *words)

    def test_handles_and_device_pointers_within_arrays_and_structs(self):
        for name, arg in each("IN"):
            for reference in arg["references"]:
                block = bytearray(self.good_block(arg, {arg["amount"]: LENGTH}))
                struct.pack_into("Q", block, reference["offset"] - arg["size"], UNKNOWN_ID)
                result = invalid(reference["kind"]) if reference["kind"] else INVALID_VALUE
                self.refuses(result, name, **{arg["name"]: bytes(block)})

    def test_device_pointers_outside_the_guests_memory(self):
        (window,) = struct.unpack_from("Q", self.window, 32)
        for name, arg in each("DEVICE"):
            for wrong in (
                8,
                self.memory - 1,
                self.memory + 4096,
                window,
                window + len(self.window),
            ):
                self.refuses(INVALID_VALUE, name, **{arg["name"]: wrong})
        for rows in (1025, 2**64 - 1):
            self.refuses(INVALID_VALUE, "sampleMultiply", m=rows)
        self.refuses(INVALID_VALUE, "sampleMultiply", c=0)

    def test_a_payload_that_is_cut_short(self):
        for name in {name for name, _ in each("IN")}:
            words, payload = self.encode(name)
            self.refused(INVALID_VALUE, *words, payload=payload.removesuffix(b"text")[:-1])
        self.refused(INVALID_VALUE, *self.encode("sampleMultiply")[0])

    def test_lengths_that_are_too_great_or_negative(self):
        for name, arg in each("IN", "OUT"):
            if arg["amount"].isidentifier():
                for length in (2**31 - 1, 2**64 - 1):
                    same = (a for a in CALLS[name]["args"] if arg["amount"] in a["amount"].split())
                    changes = {a["name"]: bytes(64) for a in same if is_sent(a)}
                    self.refuses(INVALID_VALUE, name, **changes, **{arg["amount"]: length})
        self.refuses(INVALID_VALUE, "sampleDescribe", count=specs.sample.SAMPLE_MAX_SHAPES + 1)

    def test_structs_that_hold_what_cannot_be_checked(self):
        def shapes(rank=0, reserved=0):
            return struct.pack("i4Q", rank, 0, self.memory, 8, reserved) * LENGTH

        words, payload = self.encode("sampleDescribe", shapes=shapes())
        self.first_result(*words, payload=payload)
        self.refuses(NOT_SUPPORTED, "sampleDescribe", shapes=shapes(rank=2))
        self.refuses(NOT_SUPPORTED, "sampleDescribe", shapes=shapes(reserved=1 << 56))

    def test_chosen_ids_that_are_in_use_or_the_workers(self):
        for name, arg in each("NEW"):
            for wrong in (
                0,
                0x5000,
                CHOSEN - 16,
                2 * CHOSEN,
                1 << 63 | 1,
                self.ids["sample_handle"],
            ):
                if "CHOSEN" in arg["flags"]:
                    self.refuses(INVALID_VALUE, name, **{arg["name"]: wrong})

    def test_only_an_async_call_may_go_without_a_reply(self):
        commands = [
            self.encode(name) for name, call in CALLS.items() if "async" not in call["mode"]
        ]
        for words, payload in commands:
            self.connect()
            self.send(*words, payload=payload, slot=NO_SLOT)
            self.assertIn("broke the protocol", self.worker.communicate(timeout=60)[1], words)

    def test_the_features_are_the_specifications_calls(self):
        reply = self.call(CALLS["features"]["number"])
        data = reply.data
        while len(data) < reply.data_size:
            data += self.call(CALLS["fetch"]["number"], len(data)).data
        known = CALLS | specs.BLAS_CALLS | specs.MATH_CALLS
        numbers = sorted(call["number"] for call in known.values())
        self.assertEqual(memoryview(data).cast("H").tolist(), numbers)

    def test_a_failure_leaves_none_of_the_hosts_pointers_in_the_reply(self):
        self.env += ("MIG_ECHO_samplePlanList=13",)
        self.connect()
        self.context = self.first_result(*self.encode(CREATORS["context"])[0])
        self.ids["sample_handle"] = self.call(*self.encode("sampleCreate")[0]).out[1]
        reply = self.call(*self.encode("samplePlanList")[0])
        self.assertEqual(
            (reply.result, reply.out, reply.data), (0, (13, 0, 0, 0), bytes(8 * LENGTH))
        )
