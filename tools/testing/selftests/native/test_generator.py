# SPDX-License-Identifier: GPL-2.0
"""What the generator makes of a new entry, and what it refuses."""

import itertools
import os
import re
import shutil
import tempfile
import unittest
from pathlib import Path

import programs
import yaml
from common import TOP, run

SPECS = TOP / "tools/mig/forward/spec"
GENERATE = TOP / "tools/mig/forward/gen/generate.py"
# An entry that must not be generated, and part of the message.
REFUSED = {
    "cuCtxGetSharedMemConfig: {number: 900}": "pConfig: the pointer has no role",
    "cuStreamWriteValue32_v2: {number: 900}": "addr: the device pointer has no role",
    "cuArrayDestroy: {number: 900}": "hArray: the pointer has no role",
    "cuCoredumpRegisterStartCallback: {number: 900}": "callback: the callback has no role",
    "cuStreamSetAttribute: {number: 900, args: {value: in}}": "the union CUstreamAttrValue has",
    "cuGraphHostNodeSetParams: {number: 900, args: {nodeParams: in}}":
        "callback CUDA_HOST_NODE_PARAMS.fn",
    "cuMemcpy3DPeer: {number: 900, args: {pCopy: in}}": "pointer CUDA_MEMCPY3D_PEER.srcHost",
    "cuGraphMemsetNodeSetParams: {number: 900, args: {nodeParams: in}}":
        "device pointer CUDA_MEMSET_NODE_PARAMS.dst",
    "cuGraphKernelNodeGetParams_v2: {number: 900, args: {nodeParams: out}}":
        ".kernelParams has no role",
    "own: {number: 900, params: 'CUtensorMap *a', args: {a: in}, worker: w}": "more alignment",
    "own: {number: 900, params: 'int *a', args: {a: [in, realigned]}, worker: w}": "only for one",
    "cuCtxGetSharedMemConfig: {number: 900, args: {config: out}}": "config does not apply",
    "cuCtxGetSharedMemConfig: {number: 900, args: {pConfig: result}}": "cannot be result",
    "cuCtxGetSharedMemConfig: {number: 900, mode: async, args: {pConfig: out}}": "has no results",
    "cuCtxSetSharedMemConfig: {number: 900, args: {config: out}}": "out does not apply",
    "cuCtxSetSharedMemConfig: {number: 900, mode: quick}": "quick does not apply",
    "cuCtxSetSharedMemConfig: {number: 41}": "has that number",
    "cuCtxSetSharedMemConfig: {number: 5000}": "numbers go from 1 to 4095",
    "cuCtxSetSharedMemConfig: {}": "it needs a number",
    "cuCtxSetFlag: {number: 900}": "a call of our own needs params",
    "cuCtxSynchronize: {number: 900}": "cuCtxSynchronize is there twice",
    "cuGraphRemoveDependencies: {number: 900, args: {from: {in: to}, to: in}}":
        "cannot depend on to",
    "own: {number: 900, params: 'int *a, int b', args: {a: {in: b, of: b}}, worker: w}":
        "no handle b",
    "own: {number: 900, params: 'const int *a', args: {a: out}, worker: w}": "cannot be const",
    "own: {number: 900, params: 'void **a', args: {a: out}, worker: w}":
        "pointer void * has no role",
}  # fmt: skip
# They are added to this, which stays the same as more functions are forwarded.
BASE = f"""
library: cuda
soname: libcuda.so.1
facts: {{file: {TOP}/tools/mig/nvidia/cuda.json}}
objects:
  stream: {{type: CUstream, saved: calls}}
  graph: {{type: CUgraph, saved: calls}}
  node: {{type: CUgraphNode, saved: calls}}
  context: {{type: CUcontext, saved: calls}}
  function: {{type: CUfunction, saved: calls}}
  kernel: {{type: CUkernel, saved: calls}}
leaves: {{nothing: [cuCtxSynchronize]}}
functions:
  cuCtxSynchronize: {{number: 41}}
"""
# One entry each, for scalars, handles, arrays, plain structs and a device pointer.
ACCEPTED = """
  cuCtxGetSharedMemConfig: {number: 900, args: {pConfig: out}}
  cuGraphClone: {number: 901, args: {phGraphClone: new}}
  cuGraphRemoveDependencies:
    {number: 902, args: {from: {in: numDependencies}, to: {in: numDependencies}}}
  cuModuleEnumerateFunctions: {number: 903, args: {functions: {out: numFunctions, new: mod}}}
  cuDeviceGetProperties: {number: 904, mode: contextless, args: {prop: out}}
  cuStreamWriteValue64_v2: {number: 905, mode: async, args: {addr: {device: 8}}}
  cuIpcOpenEventHandle: {number: 906, args: {phEvent: new}}
"""


class Generator(unittest.TestCase):
    def setUp(self):
        self.dir = Path(self.enterContext(tempfile.TemporaryDirectory()))
        shutil.copy(SPECS / "cuda.lock", self.dir)
        self.text = (SPECS / "cuda.yaml").read_text().replace("../../", f"{SPECS}/../../")

    def generate(self, old, new):
        self.assertIn(old, self.text)
        return self.generate_from(self.text.replace(old, new, 1))

    def generate_from(self, text, status=1):
        (self.dir / "cuda.yaml").write_text(text)
        return run(
            *programs.PYTHON, GENERATE, self.dir / "cuda.yaml", self.dir, status=status
        ).stderr

    def test_entries_that_leave_something_unchecked(self):
        for entry, message in REFUSED.items():
            with self.subTest(entry):
                said = self.generate_from(f"{BASE}  {entry}\n")
                self.assertIn(message, said)
                self.assertEqual(said.count("\n"), 1, said)

    def test_a_function_with_no_entry_and_no_reason(self):
        self.assertIn("no reason for being absent", self.generate(": cuMulticast.*", ": none"))

    def test_nothing_can_be_left_out_of_a_save(self):
        said = self.generate("    cuFuncGetParamInfo: func\n", "")
        self.assertIn("cuFuncGetParamInfo: say under `leaves` what a restore must", said)
        self.assertIn("say under `saved` how", self.generate(", saved: calls", ""))
        self.assertIn("no call is named like", self.generate("cuOccupancy.*: func", "none: func"))

    def test_changes_to_the_wire_format(self):
        for old, new in (
            ("PROTO_WINDOW: 1, PROTO_INLINE: 2", "PROTO_WINDOW: 2, PROTO_INLINE: 1"),
            ("PROTO_QUEUED: 1, PROTO_FINISHED: 2", "PROTO_QUEUED: 2, PROTO_FINISHED: 1"),
            ("uint64_t pitch, uint64_t rows", "uint64_t rows, uint64_t pitch"),
            ("number: 45,", "number: 900,"),
            ("number: 45,", "number: 45, mode: async,"),
            ("CUstream stream, uint64_t cookie, bool", "uint64_t cookie, CUstream stream, bool"),
            ("cuCtxSetCacheConfig: {number: 45,", "cuCtxSetCacheConfig: {guest: set_here,"),
        ):
            with self.subTest(new):
                self.assertIn("would break released guests or hosts", self.generate(old, new))

    def test_one_entry_is_all_that_both_ends_need(self):
        # Some of them take the place of an entry that is there, and so change the wire format.
        spec = yaml.safe_load(self.text)
        spec["functions"] |= yaml.safe_load(ACCEPTED)
        spec["leaves"]["nothing"] += yaml.safe_load(ACCEPTED)
        (self.dir / "cuda.lock").unlink()
        self.generate_from(yaml.safe_dump(spec, sort_keys=False), status=0)
        includes = (
            f"-I{path}" for path in (self.dir, TOP / "tools/mig", TOP / "tools/testing/echo")
        )
        warnings = "-Wall", "-Wmissing-prototypes", "-Werror"
        run("gcc", "-fsyntax-only", "-D_GNU_SOURCE", *warnings, *includes, *self.dir.glob("*.c"))


class Routines(unittest.TestCase):
    def generate(self, entry, status=1):
        """With that one routine. Returns what the generator has said, and the lock's calls."""
        directory = Path(self.enterContext(tempfile.TemporaryDirectory()))
        text = (SPECS / "cublas.yaml").read_text().replace("file: ../", f"file: {SPECS}/../")
        text = re.sub(r"\nlist: .*", "", text.partition("\nroutines:")[0])
        (directory / "a.yaml").write_text(f"{text}\nroutines:\n  {entry}\nabsent: {{why: .*}}\n")
        done = run(*programs.PYTHON, GENERATE, directory / "a.yaml", "--update", status=status)
        lock = "" if status else (directory / "a.lock").read_text()
        return done.stderr, re.findall(r"^call (\d+) async .*# (\w+)", lock, re.M)

    def test_a_family_is_numbered_in_a_shells_order(self):
        calls = self.generate("cublas{S,D}copy_v2{,_64}: {number: 5000}", status=0)[1]
        names = "Scopy_v2", "Scopy_v2_64", "Dcopy_v2", "Dcopy_v2_64"
        self.assertEqual(calls, [(str(n), "cublas" + name) for n, name in enumerate(names, 5000)])

    def test_entries_that_leave_something_unchecked(self):
        for entry, message in {
            "cublasSsyr_v2: {number: 5000}": "cublasSsyr_v2: A: the pointer has no role",
            "cublasSdot_v2: {number: 5000, result: out}": "a routine's result needs a where",
            "cublasScopy_v2: {number: 5000, x: 'vector(n, *y)'}": "cannot depend on y",
            "cublasSaxpy_v2: {number: 5000, alpha: {in: 1, where: '*x'}}": "cannot depend on x",
            "cublasSaxpy_v2: {number: 5000, alpha: {updated: 1}}": "cannot be const",
            "cublasScopy_v2: {number: 5000, n: {passed: 1}}": "n: only a task's argument is passed",
            "cublasScopy_v2: {number: 5000, carries: int more}": "more: what an entry carries",
            "cublasScopy_v2: {number: 5000, z: in}": "z does not apply",
            "cublas{S,Q}copy_v2: {number: 5000}": "cublasQcopy_v2: a routine is in the headers",
            "cublas{S,D}copy_v2: {number: 8191}": "cublasDcopy_v2: numbers go from 4097 to 8191",
        }.items():
            with self.subTest(entry):
                self.assertIn(message, self.generate(entry)[0])


class Make(unittest.TestCase):
    def test_an_object_is_rebuilt_when_its_flags_change(self):
        out = Path(self.enterContext(tempfile.TemporaryDirectory()))
        target, times = out / "obj/tools/mig/lib/util.o", []
        for flags in ("-O1", "-O1", "-O1 -DNAME='\"a b\"'", "-O1 -DNAME='\"a b\"'", "-O1"):
            programs.make(f"O={out}", f"CFLAGS={flags}", target)
            times.append(os.stat(target).st_mtime_ns)
        self.assertEqual([a != b for a, b in itertools.pairwise(times)], [False, True] * 2)
