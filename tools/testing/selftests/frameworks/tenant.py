# SPDX-License-Identifier: GPL-2.0
"""A tenant's programs, and the route on which they run: mig-run, a confined worker, the simulator.

usage: tenant.py [MIG-LOCAL-OPTION... --] CMD...
"""

import functools
import subprocess
import sys
import unittest
from contextlib import closing
from pathlib import Path

SELFTESTS = Path(__file__).resolve().parents[1]
sys.path += [str(SELFTESTS), str(SELFTESTS / "native")]

import simgpu  # noqa: E402
from common import BUILD, LIBDIR, TOP, run  # noqa: E402
from programs import LOCAL  # noqa: E402

PROGRAMS = TOP / "tools/testing/frameworks"
MIG_RUN = BUILD / "bin/mig-run"
# The only PTX in PyTorch is for compute capability 12.0.
RTX_PRO_6000 = {
    "mib": 24192,
    "sms": 46,
    "capability": "12.0",
    "name": "NVIDIA RTX PRO 6000 Blackwell Server Edition MIG 1g.24gb",
}
# The simulator runs only PTX, so what compiles for it must stop there.
STAND_INS = PROGRAMS / "stand-ins"
# glibc 2.36 tells only the first audit library of a dlsym().
NVRTC_GIVES_PTX = (
    f"LD_AUDIT={BUILD}/testing/nvrtc-ptx.so:{LIBDIR}/guest/mig-audit.so",
    "USE_PYTORCH_KERNEL_CACHE=0",
)


def ptxas_gives_ptx(real):
    names = "PTXAS", "PTXAS_BLACKWELL"
    return f"REAL_PTXAS={real}", *(f"TRITON_{name}_PATH={STAND_INS}/ptxas" for name in names)


@functools.cache
def fetched(name):
    """The directory of one of the inputs in vm/frameworks.sh, which is installed if need be."""
    fetch = TOP / "tools/testing/vm/fetch", name
    return Path(subprocess.check_output(fetch, text=True).strip())


def python(name="torch"):
    return fetched(name) / "bin/python", "-B"


class Route:
    """Called like common.run(), it runs a command as a guest would. Close it afterwards."""

    def __init__(self, confined=True):
        self.gpu = simgpu.SimGpu()
        self.instance = self.gpu.add(**RTX_PRO_6000)
        self.nodes = [f"--device={node}" for node in self.instance.devices if confined]

    def prefix(self, *options):
        """The start of a command line. The options are mig-local's."""
        local = LOCAL, "--instance", self.instance.uuid, *self.nodes, *options
        # Only mig-run tells the command where our libraries are.
        guest = "env", "-u", "LD_LIBRARY_PATH", "-u", "MIG_SIM_DIR", MIG_RUN
        return ["env", f"MIG_SIM_DIR={self.gpu.dir}", *local, "--", *guest]

    def __call__(self, *argv, local=(), **options):
        return run(*self.prefix(*local), *argv, **options)

    def close(self):
        self.gpu.close()


@unittest.skipIf(simgpu.why_no_sandbox(), simgpu.why_no_sandbox())
class Case(unittest.TestCase):
    timeout = 1800

    def setUp(self):
        self.route = self.enterContext(closing(Route()))


def main(argv):
    split = argv.index("--") if argv and argv[0].startswith("-") and "--" in argv else -1
    options, command = argv[: max(split, 0)], argv[split + 1 :]
    if not command or command[0].startswith("-"):
        sys.exit("usage: run [MIG-LOCAL-OPTION... --] CMD...")
    if why := simgpu.why_no_sandbox():
        print(f"The worker has no sandbox, since {why}", file=sys.stderr)
    with closing(Route(confined=not why)) as route:
        status = subprocess.call([*route.prefix(*options), *command])
    return status if status >= 0 else 128 - status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
