# SPDX-License-Identifier: GPL-2.0
"""The simulator and the forwarding, each compared with NVIDIA's libraries."""

import re
import tempfile
from contextlib import closing

import standin
from common import BUILD, LIBDIR, run
from programs import PYTHON
from specs import cuda, declared, nvml, traced
from standin import DRIVER, only_550, simgpu, table

CUDA, NVML = (table.TABLES / f"{name}.table" for name in ("cuda", "nvml"))


class Tables(standin.Case):
    maxDiff = None

    def agree(self, path, reference, ways):
        def results(route):
            return table.outcomes(route(*PYTHON, table.__file__, path).stdout)

        steps = [step for sequence in table.read(path)[1].values() for step in sequence]
        expected, problems, needed = results(reference), [], set()
        for way, route in ways.items():
            # Where the two drivers differ, the simulator follows the older one.
            only_newer = DRIVER == "595" and "simulated" in way
            judged = [step for step in steps if step.text.startswith("newer(") or not only_newer]
            found = table.compare(judged, expected, results(route), f"{way} {DRIVER}")
            problems += found[0]
            needed |= found[1]
        problems += [
            f"line {step.line}: the exception {outcome} is not needed"
            for step in steps
            for i, (words, outcome) in enumerate(step.exceptions)
            if ("595" in words) == (DRIVER == "595") and (step.line, i) not in needed
        ]
        self.assertEqual(problems, [])

    def test_driver_api(self):
        ways = {"real forwarded": standin.forwarded}
        with closing(simgpu.Routes()) as routes:
            ways |= {"simulated direct": routes.direct, "simulated forwarded": routes.forwarded}
            self.agree(CUDA, standin.direct, ways)

    @only_550
    def test_nvml(self):
        directory = self.enterContext(tempfile.TemporaryDirectory())
        env = "env", f"MIG_SIM_DIR={directory}", "MIG_SIM_PCI=0000:00:10.0,0000:00:11.0"
        run(*env, BUILD / "bin/mig-sim", "plug", "a100-40gb,a100-40gb")
        self.agree(
            NVML,
            lambda *argv: run(*standin.RUN, "--empty", "--", *argv),
            {"simulated": lambda *argv: run(*env, f"LD_LIBRARY_PATH={LIBDIR}/sim", *argv)},
        )

    def test_every_function_is_in_a_table(self):
        with closing(simgpu.Routes()) as routes:
            trace = routes.forwarded("env", "MIG_TRACE=1", *PYTHON, table.__file__, CUDA).stderr
        called = set(re.findall(r"(cu\w+) = CUDA_", trace))
        self.assertEqual(traced(cuda) - called, set())
        for name in declared(cuda) - traced(cuda):
            self.assertIn(f"cu.{name[2:].removesuffix('_v2')}(", CUDA.read_text())

        text = NVML.read_text() + (table.TABLES.parent / "nvml.py").read_text()
        called = {f"nvml{name}" for name in re.findall(r"nvml\.?(\w+)", text)}
        self.assertLess(set(), declared(nvml))
        self.assertEqual(declared(nvml) - called, set())
