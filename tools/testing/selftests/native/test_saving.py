# SPDX-License-Identifier: GPL-2.0
"""Programs whose workers are saved and restored under them, with no VM."""

import collections
import os
import stat
import tempfile
import textwrap
from pathlib import Path

import simgpu
import specs
import states
from common import LONG
from forwarded import Case
from programs import PROGRAMS, PYTHON, WIDER_CONFORMANCE, passes
from scripts import script

SEED = os.environ.get("MIG_MOVE_SEED", "1")
# Each program, and after one in how many calls it is moved.
CHANCES = {
    "conformance.py": 150,
    **dict.fromkeys(WIDER_CONFORMANCE, 4),
    "memory_conformance.py": 12,
    "blas_conformance.py": 10,
    "math_conformance.py": 10,
}
HELPERS = "from arguments import *\nfrom moves import move\n"


class Saving(Case):
    def setUp(self):
        super().setUp()
        self.dir = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def movable(self, *argv, local=(), park_ms=20_000):
        confined = () if simgpu.why_no_sandbox() else self.routes.nodes
        options = "--movable", "--park-ms", park_ms, "--record", self.dir, *confined, *local
        return self.routes.forwarded(*argv, local=options)

    def says(self, text, **options):
        return self.movable(*script(HELPERS + textwrap.dedent(text)), **options).stdout.splitlines()

    def outcomes(self):
        lines = (self.dir / "moves").read_text().splitlines()
        return collections.Counter("moved" if line.startswith("moved") else line for line in lines)

    def sizes(self):
        return [path.stat().st_size for path in sorted(self.dir.glob("*.state"))]


class Conformance(Saving):
    timeout = 1800 if LONG else 300

    def test_what_a_move_keeps_and_what_it_refuses(self):
        passes(self.movable(*PYTHON, PROGRAMS / "move_conformance.py", park_ms=1500))

    def test_moves_after_random_calls_which_restore_every_kind_of_object(self):
        kinds = set()
        for name, odds in CHANCES.items():
            env = f"MIG_MOVE_ODDS={max(odds // 4, 1) if LONG else odds}", f"MIG_MOVE_SEED={SEED}"
            local = ("--pinned-memory", "64M") * (name == "memory_conformance.py")
            with self.subTest(name, seed=SEED):
                passes(self.movable("env", *env, *PYTHON, PROGRAMS / name, local=local, park_ms=20))
        self.assertEqual(self.says(RARE_KINDS), ["moved"])
        for path in self.dir.glob("*.state"):
            # The channel is copied only for a restore.
            if path.with_suffix(".window").stat().st_size:
                state = states.unseal(path.read_bytes())
                kinds.update(kind for each in states.commands(state) for kind in each.kinds)
        outcomes = self.outcomes()
        self.assertEqual([each for each in outcomes if each.startswith("restore")], [])
        self.assertGreater(outcomes["moved"], outcomes.total() / 2, outcomes)
        missing = {name for name, number in specs.saved_kinds().items() if number not in kinds}
        # It prevents a save, as a test of move_conformance.py shows of its other end.
        self.assertEqual(missing, {"imported"})

    def test_moves_at_random_moments(self):
        for name in "conformance.py", *(["independence.py", "extents.py"] if LONG else []):
            local = "--move-every", 15, *("--pinned-memory", "64M") * (name == "extents.py")
            passes(self.movable(*PYTHON, PROGRAMS / name, local=local, park_ms=20))
        self.assertGreater(self.outcomes()["moved"], 10)
        self.assertEqual([each for each in self.outcomes() if each.startswith("restore")], [])

    def test_under_the_sanitizers(self):
        env = "env", "MIG_MOVE_ODDS=10", *simgpu.sanitized_guest()
        local = *simgpu.sanitized(), "--movable", "--park-ms", 50
        for name in "graph_conformance.py", "texture_conformance.py":
            passes(self.routes.forwarded(*env, *PYTHON, PROGRAMS / name, local=local))


# What the conformance programs have too briefly to be sure of a move.
RARE_KINDS = """
    from blas import lt
    from math_libraries import solver
    start()
    lt.Create(WORD), solver.CreateParams(WORD)
    solver.CreateSyevjInfo(WORD), solver.CreateGesvdjInfo(WORD)
    cu.LinkCreate(0, 0, 0, WORD)
    module = cu.ModuleLoadData(WORD, REFERENCES_PTX)
    cu.ModuleGetSurfRef(WORD, module, b"canvas")
    cu.ModuleGetGlobal(WORD, 0, cu.ModuleLoadData(WORD, PTX), b"counter")
    cu.LibraryGetKernel(WORD, cu.LibraryLoadData(WORD, PTX, 0, 0, 0, 0, 0, 0), b"add")
    cu.MipmappedArrayCreate(WORD, shape(4, 4), 2)
    cu.GraphAddMemAllocNode(WORD, cu.GraphCreate(WORD, 0), 0, 0, allocation_node(64))
    print(move())
"""


class Log(Saving):
    def test_it_does_not_grow_with_what_has_been_undone_or_replaced(self):
        text = """
            start()
            add, data, stream = kernel(PTX, b"add"), upload(bytes(4)), cu.StreamCreate(WORD, 1)
            def capture(amount):
                cu.StreamBeginCapture(stream, 0)
                launch(add, data, amount, stream=stream)
                return cu.StreamEndCapture(stream, WORD)
            runnable = cu.GraphInstantiateWithFlags(WORD, capture(0), 0)
            for count in 10, 3000:
                for i in range(count):
                    cu.MemFree(cu.MemAlloc(WORD, 100))
                    cu.MemFreeAsync(cu.MemAllocAsync(WORD, 100, stream), stream)
                    cu.EventDestroy(cu.EventCreate(WORD, 0))
                    cu.CtxSetLimit(0, 1024 + i % 2 * 1024)
                    cu.GraphExecUpdate(runnable, graph := capture(i), words(0, 0, 0))
                    cu.GraphDestroy(graph)
                print(move())
                cu.GraphLaunch(runnable, 0)
            print(int.from_bytes(download(data, 4), "little"))
        """
        self.assertEqual(self.says(text), ["moved", "moved", str(9 + 2999)])
        few, many = self.sizes()
        self.assertLess(many, few + 5000)

    def test_pages_of_zeros_are_left_out(self):
        text = "start(); cu.MemsetD8(cu.MemAlloc(WORD, 256 << 20) + 12345, 1, 8192); print(move())"
        self.assertEqual(self.says(text), ["moved"])
        self.assertLess(self.sizes()[0], 64 << 10)

    def test_a_generator_goes_on_where_it_was(self):
        text = """
            from math_libraries import PHILOX, get, rand, room
            start()
            for moves in True, False:
                generator, out = rand.CreateGenerator(WORD, PHILOX), room(400)
                rand.SetPseudoRandomGeneratorSeed(generator, 5)
                rand.GenerateUniform(generator, out, 100)
                cu.MemFree(out)
                assert not moves or move() == "moved"
                rand.GenerateUniform(generator, out := room(400), 100)
                print(get(out, 100))
        """
        moved, unmoved = self.says(text)
        self.assertEqual(moved, unmoved)

    def test_what_kernels_have_printed_is_not_lost(self):
        text = (
            'start(); launch(kernel(PTX, b"greet")); print(move(), flush=True); cu.CtxSynchronize()'
        )
        self.assertEqual(self.says(text), ["moved", "hello"])

    def test_a_fault_refuses_the_save_and_is_still_reported(self):
        text = """
            start()
            launch(kernel(PTX, b"add"), 8, 1)
            attempt(cu.CtxSynchronize)
            print(move())
            attempt(cu.MemAlloc, WORD, 4)
        """
        fault, outcome, later = self.says(text)
        self.assertEqual((fault, later), ("ILLEGAL_ADDRESS",) * 2)
        self.assertRegex(outcome, "^save-failed .*ILLEGAL_ADDRESS")


class Directory(Saving):
    JOB = "start(); data = upload(b'x' * (8 << 20)); print(move()); print(download(data + 99, 1))"

    def test_the_state_goes_to_a_file_that_only_its_owner_can_read(self):
        (kept := self.dir / "kept").mkdir()
        self.assertEqual(self.says(self.JOB, local=("--state-dir", kept)), ["moved", "b'x'"])
        (file,) = kept.iterdir()
        self.assertEqual(stat.S_IMODE(file.stat().st_mode), 0o600)
        self.assertGreater(file.stat().st_size, 8 << 20)
        self.assertEqual(file.suffix[1:], file.read_bytes()[-states.DIGEST :].hex())
        (sent,) = self.dir.glob("*.state")
        self.assertIn(file.name.encode(), sent.read_bytes())
        self.assertLess(sent.stat().st_size, 200)

    def test_a_refused_save_leaves_no_file(self):
        (kept := self.dir / "kept").mkdir()
        text = "start(); cu.ModuleLoadData(WORD, PTX + b'.extern .func malloc();'); print(move())"
        self.assertRegex(self.says(text, local=("--state-dir", kept))[0], "^save-failed .*malloc")
        self.assertEqual(list(kept.iterdir()), [])
