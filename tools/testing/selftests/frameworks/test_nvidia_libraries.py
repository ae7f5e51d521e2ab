# SPDX-License-Identifier: GPL-2.0
"""NVIDIA's cuDNN, cuFFT, cuSOLVER and cuRAND on the stand-in, as the judge of ours."""

import sys

import tenant
from common import LIBDIR, TOP, run
from programs import PROGRAMS, PYTHON

sys.path.append(str(PROGRAMS))
import table

STANDIN = TOP / "tools/testing/nvidia/run", "--driver", "595"
TABLE = table.TABLES / "math.table"


def on_standin(variable, *options):
    top = tenant.fetched("nvidia-libraries")
    start = "env", f"{variable}={top}/cudnn/lib:{top}/cu13/lib", *STANDIN, *options, "--"
    return lambda *argv: run(*start, *argv)


def exported(path):
    return {name.partition("@")[0] for name in run("nm", "-DUj", path).stdout.split()}


class StandIn(tenant.Case):
    maxDiff = None
    forwarded = staticmethod(lambda *argv: on_standin("MIG_LIBRARY_PATH", "--forward")(*argv))

    def test_the_facts_are_those_of_the_headers(self):
        run(TOP / "scripts/spec-regen", "--check", "--all")

    def test_statuses(self):
        def outcomes(route):
            return table.outcomes(route(*PYTHON, table.__file__, TABLE).stdout)

        steps = [step for sequence in table.read(TABLE)[1].values() for step in sequence]
        expected = outcomes(on_standin("LD_LIBRARY_PATH"))
        # Agreement would mean little if NVIDIA's libraries had not started.
        self.assertGreater(list(expected.values()).count("ok"), 60)
        for way, route in {"real": self.forwarded, "simulated": self.route}.items():
            problems, needed = table.compare(steps, expected, outcomes(route), f"{way} forwarded")
            self.assertEqual(problems, [])
            self.assertEqual(len(needed), sum(len(step.exceptions) for step in steps))

    def test_they_accept_the_calls_that_check_numbers(self):
        done = self.forwarded(*PYTHON, PROGRAMS / "math_conformance.py")
        self.assertRegex(done.stderr, r"\As+\n-+\nRan (\d+) .*\n\nOK \(skipped=\1\)\n\Z")

    def test_they_accept_what_pytorch_asks(self):
        guest = "env", "-u", "LD_LIBRARY_PATH", tenant.MIG_RUN, *tenant.python("torch-pypi")
        # The solvers would read results that no kernel has written.
        cases = "ResNet", "Convolution", "Attention", "Sequences", "Fourier"
        done = self.forwarded(*guest, tenant.PROGRAMS / "libraries.py", *cases)
        self.assertRegex(done.stderr, r"\nOK \(skipped=\d+\)\n\Z")
        self.assertNotIn("(mig-mdev)", done.stderr)
        # This PyTorch makes its communicator with the group.
        done = self.forwarded(*guest, tenant.PROGRAMS / "one_rank.py", "group", "work")
        self.assertEqual(done.stdout.split(), ["group", "work"])

    def test_every_function_that_pytorch_imports_exists(self):
        ours = set().union(*map(exported, (LIBDIR / "guest").glob("lib*.so.*")))
        paths = [
            *tenant.fetched("torch").glob("lib/libtorch_cuda*.so"),
            *tenant.fetched("torch-pypi").glob("lib/*/*/torch/lib/libtorch_cuda*.so"),
        ]
        names = {name.partition("@")[0] for name in run("nm", "-Duj", *paths).stdout.split()}
        wanted = {name for name in names if name.startswith(("cudnn", "cufft", "cusolver", "nccl"))}
        self.assertGreater(len(wanted), 250)
        self.assertEqual(wanted - ours, set())
