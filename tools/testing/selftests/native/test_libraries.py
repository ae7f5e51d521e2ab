# SPDX-License-Identifier: GPL-2.0
"""cuDNN, cuFFT, cuSOLVER, cuRAND and NCCL in a guest, on the simulator."""

import json
import re
import shutil
import unittest
from contextlib import closing

import simgpu
from common import BUILD, LIBDIR, run
from programs import PROGRAMS, PYTHON, passes
from scripts import script

MATH = """
    from math_libraries import *
    def status(function, *args):
        try:
            function(*args)
            print("ok", flush=True)
        except LibraryError as error:
            print(error, flush=True)
    start()
"""
CREATE_EACH = """
    print("ok" if not CDLL("libcublas.so.12").cublasCreate_v2(byref(WORD())) else "refused")
    status(dnn.Create, WORD), status(fft.Create, c_int), status(solver.Create, WORD)
    status(rand.CreateGenerator, WORD, PHILOX)
"""


class Case(unittest.TestCase):
    def setUp(self):
        self.routes = self.enterContext(closing(simgpu.Routes()))
        self.nodes = [] if simgpu.why_no_sandbox() else self.routes.nodes

    def prints(self, text, expected, *options, env=()):
        done = self.routes.forwarded(
            "env", *env, *script(MATH + text), local=[*self.nodes, *options]
        )
        self.assertEqual(done.stdout.split(), expected.split(), done.stderr)
        return done.stderr


class Work(Case):
    def test_the_numbers(self):
        passes(self.routes.forwarded(*PYTHON, PROGRAMS / "math_conformance.py", local=self.nodes))

    def test_a_plan_that_has_run_is_one_message_with_no_reply(self):
        text = """
    handle, shape = dnn.Create(WORD), (1, 1, 1, 1)
    plan = plan_for(handle, convolution_operation(*[shape] * 3))
    transform = fft.Plan1d(c_int, 1, C2C, 1)
    two, out, spectrum = put([2.0, 0.0]), room(8), room(8)
    for _ in range(2):
        pack = pack_for(plan, {1: two, 2: two, 3: out})
        print("begin", file=sys.stderr, flush=True)
        dnn.BackendExecute(handle, plan, pack), fft.ExecC2C(transform, out, spectrum, 1)
        print("end", file=sys.stderr, flush=True)
    print(*get(spectrum, 1))
"""
        said = self.prints(text, "4.0", env=["MIG_TRACE=2"])
        first, later = (
            re.findall(r"\] message (.*)", each) for each in re.findall("(?s)begin(.*?)end\n", said)
        )
        self.assertEqual(later, ["plan_execute", "fft_execute"])
        self.assertEqual(first, [f"{name} waits" for name in later])

    def test_a_size_is_asked_for_once(self):
        text = """
    handle, size = dnn.Create(WORD), WORD()
    for dims in (1, 2, 3, 4), (1, 2, 3, 5), (1, 2, 3, 4), (1, 2, 3, 5):
        size.value, shape = 7, tensor(*dims)
        dnn.GetBatchNormalizationTrainingExReserveSpaceSize(handle, 1, 0, 0, shape, byref(size))
        print(size.value)
"""
        said = self.prints(text, "0 0 0 0", env=["MIG_TRACE=2"])
        self.assertEqual(said.count("message cudnnGetBatchNormalization"), 2)

    def test_memory_that_is_too_small_or_not_the_devices(self):
        text = """
    handle, big, small = dnn.Create(WORD), room(4096), room(60)
    plan = plan_for(handle, convolution_operation((1, 1, 4, 4), (1, 1, 1, 1), (1, 1, 4, 4)))
    transform, solving = fft.Plan1d(c_int, 14, R2C, 1), solver.Create(WORD)
    shape = tensor(1, 1, 4, 4)
    generator, host = rand.CreateGenerator(WORD, PHILOX), create_string_buffer(4096)
    for place in small, address(host), big:
        status(dnn.BackendExecute, handle, plan, pack_for(plan, {1: big, 2: big, 3: place}))
        status(dnn.SoftmaxForward, handle, 1, 0, ONE, shape, big, ZERO, shape, place)
        status(fft.ExecR2C, transform, big, place)
        status(solver.Sgetrf, solving, 2, 2, big, 2, place, big + 64, big + 128)
        status(rand.GenerateUniform, generator, place, 16)
    cu.CtxSynchronize()
"""
        refused = "BAD_PARAM BAD_PARAM INVALID_VALUE INVALID_VALUE OUT_OF_RANGE "
        self.prints(text, refused * 2 + "ok " * 5)

    def test_a_plan_outlives_what_it_was_made_from(self):
        text = """
    made, create = [], dnn.BackendCreateDescriptor
    dnn.BackendCreateDescriptor = lambda *args: made.append(create(*args)) or made[-1]
    first, handle, out = dnn.Create(WORD), dnn.Create(WORD), room(4)
    plan = plan_for(first, convolution_operation(*[(1, 1, 1, 1)] * 3))
    dnn.Destroy(first)
    for each in made[:-1]:
        dnn.BackendDestroyDescriptor(each)
    for _ in range(50):
        backend_tensor(9, (7, 7))
    dnn.BackendExecute(handle, plan, pack_for(plan, {1: put([2.0]), 2: put([3.0]), 3: out}))
    print(*get(out, 1))
"""
        self.prints(text, "6.0")

    def test_attributes_that_could_carry_code_or_addresses(self):
        text = """
    plan, pack = (dnn.BackendCreateDescriptor(kind, WORD) for kind in (PLAN, PACK))
    status(set_attribute, plan, 405, 24, *b"{}")
    status(set_attribute, pack, 1011, POINTER, 4096)
    made = dnn.BackendCreateDescriptor(TENSOR, WORD)
    status(set_attribute, made, 906, POINTER, 4096)
    status(set_attribute, made, 913, DESCRIPTOR, made)
    status(set_attribute, plan, 400, HANDLE, made)
"""
        said = self.prints(text, "NOT_SUPPORTED NOT_SUPPORTED BAD_PARAM BAD_PARAM BAD_PARAM")
        self.assertIn("setting the attribute numbered 405 is not supported", said)


class HostsLibraries(Case):
    def doctor(self):
        argv = BUILD / "bin/migctl", "doctor", "--simulate", "--json"
        findings = map(json.loads, run(*self.routes.env, *argv, status=None).stdout.splitlines())
        return {each["check"]: (each["ok"], each["finding"]) for each in findings}

    def test_each_can_be_turned_off(self):
        self.assertEqual(self.prints(CREATE_EACH, "ok " * 5), "")
        some = "ok NOT_SUPPORTED ok NOT_SUPPORTED ok"
        said = self.prints(CREATE_EACH, some, "--libraries", "cuFFT,curand,cublas")
        self.assertEqual(
            re.findall(r"turned (\w+) off: .*migd --libraries", said), ["cuDNN", "cuSOLVER"]
        )
        none = "refused" + " NOT_SUPPORTED" * 3 + " INITIALIZATION_FAILED"
        self.assertEqual(self.prints(CREATE_EACH, none, "--libraries", "none").count(" off: "), 5)

    def test_migd_refuses_a_wrong_list(self):
        for text, word in ("cudnn,nccl", "nccl"), ("", ""), ("cufft,", ""), ("all,cufft", "all"):
            said = run(BUILD / "bin/migd", "--libraries", text, status=2).stderr
            self.assertIn(
                f'"{word}" is not a library: use all, none, or some of cublas,cudnn', said
            )

    def test_the_operators_folder_comes_first(self):
        self.assertEqual(self.doctor()["cudnn"], (True, f"{LIBDIR}/sim/libcudnn.so.9 loads"))
        broken = self.routes.gpu.dir / "libcufft.so.11"
        shutil.copy(__file__, broken)
        self.routes.env.append(f"MIG_LIBRARY_PATH=/absent:{broken.parent}")
        said = self.prints(CREATE_EACH, "ok ok NOT_SUPPORTED ok ok").splitlines()
        self.assertRegex(said[0], f"mig-worker: cannot load cuFFT: {broken}")
        self.assertRegex(said[1], "^libcufft .* the host's cuFFT does not load: [^/]*$")
        self.assertRegex(str(self.doctor()["cufft"]), "False.*invalid ELF header")


class OneRank(Case):
    START = """
    class Id(Structure):
        _fields_ = [("bytes", c_char * 128)]
    nccl = binding("libnccl.so.2", "nccl", numbered("CUDA SYSTEM INTERNAL ARGUMENT USAGE"))
    name, values, out = Id(), put([1.0, 2.0]), room(8)
    nccl.GetUniqueId(byref(name))
    comm = nccl.CommInitRank(WORD, 1, name, 0)
"""

    def test_collectives_copy(self):
        text = """
    print(nccl.CommCount(comm, c_int), nccl.CommUserRank(comm, c_int))
    nccl.AllReduce(values, out, 1, 7, 0, comm, 0), print(*get(out, 2))
    nccl.GroupStart()
    nccl.Recv(out, 1, 7, 0, comm, 0), nccl.Recv(out + 4, 1, 7, 0, comm, 0)
    nccl.Send(values + 4, 1, 7, 0, comm, 0), nccl.Send(values, 1, 7, 0, comm, 0)
    nccl.GroupEnd(), print(*get(out, 2))
    nccl.AllGather(values, out, 8, 0, nccl.CommSplit(comm, 0, 0, WORD, 0), 0), print(*get(out, 2))
"""
        self.assertEqual(self.prints(self.START + text, "1 0 1.0 0.0 2.0 1.0 1.0 2.0"), "")

    def test_what_needs_another_rank_is_refused(self):
        text = """
    status(nccl.CommInitRank, WORD, 2, name, 0)
    status(nccl.Broadcast, values, out, 1, 7, 1, comm, 0)
    status(nccl.AllReduce, values, out, 1, 99, 0, comm, 0)
    nccl.GroupStart(), nccl.Send(values, 1, 7, 0, comm, 0), status(nccl.GroupEnd)
    status(nccl.AllReduce, values, out, 3, 7, 0, comm, 0)
"""
        said = self.prints(self.START + text, "USAGE ARGUMENT ARGUMENT USAGE CUDA")
        self.assertIn("a guest's NCCL cannot join processes: use", said)
