# SPDX-License-Identifier: GPL-2.0
"""A guest that writes its own commands for cuDNN, cuFFT, cuSOLVER and cuRAND."""

import struct

from byhand import ByHand
from specs import CALLS, MATH, MATH_CALLS, cuda

INVALID_VALUE, SIZE = cuda.CUDA_ERROR_INVALID_VALUE, 4096
dnn = MATH[0]
ROUTINES = {call["family"]: name for name, call in MATH_CALLS.items() if call["is_routine"]}
ROUTINES = {*ROUTINES.values(), *(name.removesuffix("_bufferSize") for name in ROUTINES.values())}


def tensor(rank=4, dims=(2, 2, 2, 2), strides=(8, 4, 2, 1)):
    return struct.pack("2i4i16x4i16x", 0, rank, *dims, *strides)


def sequences(steps=2, batch=2):
    return struct.pack("qQ5iI", steps, 0, 0, 0, 2, batch, 2, 0)


def transform(n=8):
    side = struct.pack("5qiI", 0, 0, 0, 1, 0, 4, 0)
    return struct.pack("4q", n, 0, 0, 1) + side * 2 + struct.pack("2i", 1, 4)


BLOCKS = {
    "struct cudnnTensorStruct": tensor(),
    "struct cudnnFilterStruct": struct.pack("7i16x", 0, 0, 4, 2, 2, 2, 2),
    "struct cudnnConvolutionStruct": struct.pack("100x4i", 1, 0, 0, 1),
    "struct cudnnSpatialTransformerStruct": struct.pack("7i16x", 0, 0, 4, 2, 2, 2, 2),
    "struct cudnnRNNDataStruct": sequences(),
    "struct proto_fft": transform(),
}
# All other scalars are 0, and all other sizes 2.
SCALARS = {"on_device": 1, "jobz": 1, "jobvl": 1, "jobvr": 1, "jobu": 65, "jobvt": 65, "k1": 1}


class Case(ByHand):
    def setUp(self):
        super().setUp()
        self.connect()
        self.context = self.first_result(CALLS["cuDevicePrimaryCtxRetain"]["number"], 0, 0)
        self.memory = self.first_result(CALLS["cuMemAlloc_v2"]["number"], 0, SIZE)
        (self.window_address,) = struct.unpack_from("Q", self.window, 32)
        self.ids = {"stream": 0}
        for kind, name in {
            "dnn": "cudnnCreate",
            "fft": "fft_create",
            "solver": "cusolverDnCreate",
            "solver_params": "cusolverDnCreateParams",
            "syevj": "cusolverDnCreateSyevjInfo",
            "gesvdj": "cusolverDnCreateGesvdjInfo",
            "generator": "curandCreateGenerator",
        }.items():
            self.ids[kind] = self.accepted(name, rng_type=161)

    def good_word(self, arg):
        if arg["role"] in ("USE", "DESTROY"):
            return self.ids[arg["kind"]["name"]]
        if arg["role"] == "DEVICE" or arg["where"]:
            return self.memory
        if arg["role"] in ("IN", "OUT"):
            return 1
        return SCALARS.get(arg["name"], 2 * ("SIZE" in arg["flags"] or arg["ctype"] == "size_t"))

    def good_block(self, arg):
        """Each array and each scale takes eight bytes."""
        is_struct = arg["element"].startswith("struct")
        return BLOCKS.get(
            arg["element"], bytes(arg["size"]) if is_struct else struct.pack("2i", 1, 1)
        )

    def outcome(self, name, /, **changes):
        """A change is a word, or a block's bytes."""
        words, blocks = [], []
        for arg in MATH_CALLS[name]["args"]:
            change = changes.get(arg["name"])
            if arg["word"] is not None:
                words.append(change % 2**64 if isinstance(change, int) else self.good_word(arg))
            if arg["role"] == "IN" or "UPDATED" in arg["flags"]:
                block = change if isinstance(change, bytes) else self.good_block(arg)
                blocks.append(block + bytes(-len(block) % 8))
        payload = struct.pack(f"{len(words[8:])}Q", *words[8:]) + b"".join(blocks)
        return self.call(MATH_CALLS[name]["number"], *words[:8], payload=payload)

    def accepted(self, name, /, **changes):
        """Returns its first result."""
        reply = self.outcome(name, **changes)
        self.assertEqual((reply.result, reply.out[0]), (0, 0), (name, changes))
        return reply.out[1]

    def refuses(self, name, /, **changes):
        self.assertEqual(self.outcome(name, **changes).result, INVALID_VALUE, (name, changes))


class Routines(Case):
    def each(self, test):
        found = [(n, a) for n in sorted(ROUTINES) for a in MATH_CALLS[n]["args"] if test(a)]
        self.assertGreater(len(found), 50)
        return found

    def test_the_commands_that_the_others_spoil_reach_the_library(self):
        for name in sorted(ROUTINES):
            self.assertEqual(self.outcome(name).result, 0, name)

    def test_device_pointers_outside_the_guests_memory(self):
        def is_counted(arg):
            return (arg["role"] == "DEVICE" or arg["where"]) and arg["amount"] != "0"

        for name, arg in self.each(is_counted):
            for wrong in self.window_address, self.memory + SIZE - 1:
                self.refuses(name, **{arg["name"]: wrong})

    def test_handles_that_are_not_the_guests_or_are_of_another_kind(self):
        for name, arg in self.each(lambda arg: arg["role"] == "USE"):
            for wrong in self.window_address, self.ids["fft"]:
                self.assertTrue(self.outcome(name, **{arg["name"]: wrong}).result, (name, arg))

    def test_tensors_that_make_no_sense(self):
        big = 2**31 - 1
        for wrong in (
            tensor(rank=9),
            tensor(rank=-1),
            tensor(dims=(2, 0, 2, 2)),
            tensor(strides=(8, -4, 2, 1)),
            tensor(dims=(big,) * 4, strides=(big,) * 4),
        ):
            self.refuses("cudnnSoftmaxForward", xDesc=wrong)
        # With no memory to check, the rank must still be one that the descriptor has room for.
        self.refuses("cudnnSoftmaxForward", xDesc=tensor(rank=9), x=0)

    def test_lengths_that_would_be_read_past_their_ends(self):
        self.refuses("cudnnCTCLoss", hostLabelLengths=struct.pack("2i", 1000, 1))
        self.refuses("cudnnCTCLoss", hostLabelLengths=struct.pack("2i", -1, 3))
        self.refuses("cudnnRNNForward", xDesc=sequences(batch=1000), x=0, devSeqLengths=0)

    def test_a_workspace_is_as_large_as_the_library_needs_whatever_the_guest_says(self):
        end = self.memory + SIZE - 16
        self.refuses("cusolverDnSgetrf", Workspace=end)
        self.refuses("cusolverDnSgeqrf", Workspace=end, Lwork=1)
        self.refuses("cusolverDnXpotrf", bufferOnDevice=end, workspaceInBytesOnDevice=1)
        self.accepted("cusolverDnXpotrf", bufferOnHost=8, workspaceInBytesOnHost=0)

    def test_a_generator_for_the_host_never_gets_an_address(self):
        on_host = self.accepted("curandCreateGeneratorHost", rng_type=161)
        self.refuses("curandGenerateUniform", generator=on_host)
        self.refuses("curandGenerateUniform", on_device=0, outputPtr=0)
        self.accepted("curandGenerateUniform", generator=on_host, on_device=0, outputPtr=8)


class Plans(Case):
    def test_a_transform_must_bring_the_sizes_of_its_plan(self):
        sizes = {"in_size": 64, "out_size": 64, "work_size": 512}
        self.refuses("fft_execute", **sizes)
        self.accepted("fft_plan", aim=1)
        for name in sizes:
            self.refuses("fft_execute", **sizes | {name: 8})
        self.accepted("fft_execute", **sizes)
        # The library would go on using the last work area, which may have been freed.
        self.refuses("fft_execute", **sizes, work=0)
        self.assertTrue(self.outcome("fft_plan", aim=1, shape=transform(1024)).out[0])

    def set(self, backend, name, kind, *values):
        values = struct.pack(f"{len(values)}q", *values)
        changes = {"backend": backend, "type": kind, "count": len(values) // 8, "values": values}
        return self.outcome("backend_set", name=name, **changes).out[0]

    def fill(self, source, name, filled):
        changes = {"name": name, "type": 15, "wanted": 1, "values": struct.pack("q", filled)}
        return self.outcome("backend_get", backend=source, **changes).out[0]

    def described(self, kind, *attributes):
        made = self.accepted("backend_create", type=kind)
        for each in attributes:
            self.assertEqual(self.set(made, *each), 0, each)
        self.accepted("backend_finalize", backend=made)
        return made

    def plan(self):
        """A ReLU from tensor 1 to tensor 2, of 64 bytes each. Returns its parts too."""
        x, y = (self.described(17, (902, 3, 16), (903, 3, 1), (906, 3, uid)) for uid in (1, 2))
        how = self.described(0, (0, 14, dnn.CUDNN_POINTWISE_RELU_FWD))
        graph = self.described(
            15, (801, 15, self.described(13, (750, 15, how), (751, 15, x), (753, 15, y)))
        )
        config = self.described(3, (300, 15, self.described(2, (1300, 15, graph))))
        return self.described(5, (401, 15, config)), config, x

    def test_a_plan_gets_only_the_guests_memory_for_its_own_tensors(self):
        def arguments(*second):
            bindings = struct.pack("qQ16xqQ16x", 1, self.memory, *second)
            return {"plan": plan, "workspace_size": 256, "count": 2, "bindings": bindings}

        plan, config, _ = self.plan()
        self.ids["backend"] = plan
        self.accepted("plan_execute", **arguments(2, self.memory + SIZE - 64))
        self.refuses("plan_execute", **arguments(2, self.memory + SIZE - 63))
        self.refuses("plan_execute", **arguments(2, self.window_address))
        self.refuses("plan_execute", **arguments(3, self.memory))
        self.refuses("plan_execute", **arguments(2, self.memory) | {"workspace_size": 1})
        self.refuses("plan_execute", **arguments(2, self.memory) | {"plan": config})

    def test_what_a_plan_was_made_from_cannot_change(self):
        plan, config, x = self.plan()
        self.assertTrue(self.set(x, 902, 3, 1))
        self.assertTrue(self.fill(plan, 401, config))
        self.assertEqual(self.fill(plan, 401, self.accepted("backend_create", type=3)), 0)
        # The library takes one that is not final, which it would let the guest change afterwards.
        loose, operation = (self.accepted("backend_create", type=kind) for kind in (17, 13))
        self.assertEqual(self.set(operation, 751, 15, loose), 0)
        self.assertTrue(self.set(loose, 902, 3, 1))

    def test_no_attribute_takes_a_pointer_or_a_made_up_descriptor(self):
        names = [value for name, value in vars(dnn).items() if name.startswith("CUDNN_ATTR_")]
        self.assertGreater(len(names), 300)
        for backend in (self.accepted("backend_create", type=kind) for kind in (13, 17)):
            for name in set(names) - {dnn.CUDNN_ATTR_TENSOR_CONSTANT_VALUE}:
                for kind in dnn.CUDNN_TYPE_VOID_PTR, dnn.CUDNN_TYPE_HANDLE, 15:
                    self.assertTrue(self.set(backend, name, kind, self.window_address), name)
