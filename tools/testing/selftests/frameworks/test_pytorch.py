# SPDX-License-Identifier: GPL-2.0
"""Stock PyTorch, unmodified. Each program compares its results with the CPU's."""

import json
import tempfile
from collections import Counter

import counts
import tenant
from programs import passes
from tenant import NVRTC_GIVES_PTX

# Each operator that raises, and part of its error. Documentation/frameworks.rst gives the causes.
RAISE = {
    **dict.fromkeys(
        """cholesky_inverse cholesky_solve lu lu_unpack linalg.lu linalg.lu_factor
        linalg.lu_factor_ex sparse.sampled_addmm""".split(),
        "cusparseCreate",
    ),
    "sparse.mm.reduce": "from the 'SparseCsrCUDA' backend",
    "_softmax_backward_data": "expected scalar type Float but found Half",
    "as_strided.partial_views": "setStorage",
}


class Case(tenant.Case):
    def program(self, name, *argv, python="torch", env=(), local=()):
        """Insists that kernels ran."""
        command = "env", *env, *tenant.python(python), tenant.PROGRAMS / name, *argv
        done = self.route(*command, local=["--activity", *local])
        *lines, activity = done.stdout.splitlines()
        self.assertGreater(json.loads(activity)["launches"], 0)
        done.stdout = "\n".join(lines)
        return done

    def correct(self, done, times=1):
        print(*(f"# {line}" for line in done.stdout.splitlines()), sep="\n")
        self.assertEqual(done.stdout.count("correct: "), times)
        self.assertNotIn("(mig-mdev)", done.stderr)


class Eager(Case):
    def test_streams_pinned_memory_graphs_and_adam(self):
        done = self.program("eager.py", env=NVRTC_GIVES_PTX)
        passes(done)
        self.assertNotIn("(mig-mdev)", done.stderr)

    def test_a_data_loader_in_the_slices_pinned_memory(self):
        tests = "-k", "data_loader", "-k", "pinned_memory"
        passes(self.program("eager.py", *tests, local=["--pinned-memory", "256M"]))

    def test_resnet_convolutions_transforms_and_solvers(self):
        env = *NVRTC_GIVES_PTX, f"PYTHONPATH={tenant.fetched('torchvision')}"
        done = self.program("libraries.py", "-v", env=(*env, "MIG_TEST_SIMULATED=1"))
        self.assertRegex(
            done.stderr, r"(?s)ResNet.test_a_training_step\) ... ok.*\nOK \(skipped=8\)"
        )
        self.assertNotIn("(mig-mdev)", done.stderr)

    def test_a_process_group_of_one_rank(self):
        done = self.program("one_rank.py")
        self.assertEqual(done.stdout.split(), ["group", "work", "all_reduce"])

    def test_distilgpt2_in_float32(self):
        self.correct(self.program("gpt2.py", tenant.fetched("distilgpt2"), "float32"), 2)

    def test_distilgpt2_in_float16(self):
        self.correct(self.program("gpt2.py", tenant.fetched("distilgpt2"), "float16"), 2)

    def test_a_llama_trains_in_bfloat16(self):
        self.correct(self.program("llama_training.py"))

    def test_a_warm_forward_pass_rarely_waits(self):
        text, _, warm = counts.generate(self.route)
        print(f"# {text!r}: {warm}")
        # Six layers of four, the head, and more if attention uses them.
        self.assertGreaterEqual(warm.gemms, 25)
        self.assertIn(warm.waits.total(), range(1, counts.MOST_WAITS + 1), warm.waits)
        self.assertLessEqual(warm.messages_each, counts.MOST_MESSAGES, warm.messages)


class FromPyPI(Case):
    def test_torch_compile(self):
        (real,) = tenant.fetched("torch-pypi").glob("lib/*/*/triton/*/nvidia/bin/ptxas-blackwell")
        cache = self.enterContext(tempfile.TemporaryDirectory())
        env = [
            *NVRTC_GIVES_PTX,
            *tenant.ptxas_gives_ptx(real),
            *(f"{name}_CACHE_DIR={cache}" for name in ("TRITON", "TORCHINDUCTOR")),
        ]
        model = tenant.fetched("distilgpt2")
        self.correct(self.program("gpt2.py", model, "compiled", python="torch-pypi", env=env))


class Operators(Case):
    timeout = 3600

    def test_all(self):
        done = self.program("opinfo.py", "--every=1", env=NVRTC_GIVES_PTX)
        operators = list(map(json.loads, done.stdout.splitlines()))
        results = Counter(op["result"] for op in operators)
        print(f"# of {len(operators)} operators: {dict(results)}")
        rest = {op["name"]: op for op in operators if op["result"] not in ("agrees", "runs")}
        self.assertEqual({name: op for name, op in rest.items() if name not in RAISE}, {})
        for name, cause in RAISE.items():
            self.assertEqual(rest[name]["result"], "raises", name)
            self.assertIn(cause, rest[name]["error"])
        self.assertGreaterEqual(results["agrees"], 595)
