# SPDX-License-Identifier: GPL-2.0
"""Stand-in device nodes (tools/mig/sim/nodes.h), made without migd and NVML."""

import functools
import os
import shutil
import tempfile
import uuid
from dataclasses import dataclass
from pathlib import Path

import common
from programs import LOCAL, make

LIBCUDA = common.LIBDIR / "sim/libcuda.so.1"


@dataclass
class Instance:
    uuid: str
    # Control, UVM, GPU, GPU instance, compute instance.
    devices: list[Path]
    # What the simulated libcuda needs to find this instance.
    env: dict[str, str]

    def destroy(self):
        for node in reversed(self.devices[3:]):
            os.truncate(node, 0)
            node.unlink()


class SimGpu:
    """A simulated GPU in a temporary directory. Use it in a with statement, or close it."""

    def __init__(self):
        self.dir = Path(tempfile.mkdtemp(prefix="mig-sim-"))
        self.dir.chmod(0o755)
        (self.dir / "dev/nvidia-caps").mkdir(parents=True)
        self.minor = 0
        self.shared = [self.node("nvidiactl"), self.node("nvidia-uvm"), self.node("nvidia0", "1")]

    def node(self, name, text=""):
        path = self.dir / "dev" / name
        path.write_text(text)
        path.chmod(0o444 if "/" in name else 0o666)
        return path

    def add(self, mib=4864, sms=14, capability="8.0", name="NVIDIA A100-SXM4-40GB MIG 1g.5gb"):
        """Makes an instance."""
        self.minor += 9
        mig = f"MIG-{uuid.uuid4()}"
        line = f"{mig} 0 {self.minor} {mib} {sms} {capability} {name}\n"
        nodes = [
            self.node(f"nvidia-caps/nvidia-cap{self.minor}"),
            self.node(f"nvidia-caps/nvidia-cap{self.minor + 1}", line),
        ]
        env = {"MIG_SIM_DIR": str(self.dir), "CUDA_VISIBLE_DEVICES": mig}
        return Instance(mig, self.shared + nodes, env)

    def lose(self):
        with self.shared[2].open("r+") as node:
            node.write("0")

    def close(self):
        shutil.rmtree(self.dir)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.close()


class Routes:
    """The ways to run a command on a simulated instance of its own. Close it afterwards."""

    def __init__(self):
        self.gpu = SimGpu()
        self.instance = self.gpu.add()
        self.env = ["env", *(f"{name}={value}" for name, value in self.instance.env.items())]
        self.nodes = [word for node in self.instance.devices for word in ("--device", node)]

    def local(self, *options):
        """The start of a command line."""
        return [*self.env, LOCAL, *options, "--"]

    def direct(self, *argv, **options):
        return common.run(*self.env, f"LD_LIBRARY_PATH={LIBCUDA.parent}", *argv, **options)

    def forwarded(self, *argv, local=(), **options):
        return common.run(*self.local(*local), *argv, **options)

    def confined(self, *argv, **options):
        return self.forwarded(*argv, local=self.nodes, **options)

    def close(self):
        self.gpu.close()


@functools.cache
def why_no_sandbox():
    """None if this process can confine a worker."""
    done = common.run("unshare", "--mount", "--net", "true", status=None)
    return f"confining a worker needs root: {done.stderr.strip()}" if done.returncode else None


@functools.cache
def sanitized_build():
    """With AddressSanitizer and UBSan."""
    flags = "CFLAGS=-O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all"
    libdir = Path("build/asan/lib/mig-mdev")
    names = "mig-worker", "sim/libcuda.so.1", "guest/libcuda.so.1"
    make("O=build/asan", flags, *(libdir / name for name in names))
    return common.TOP / libdir


def sanitized():
    """mig-local's options for such a worker and simulator."""
    libdir = sanitized_build()
    return "--worker", libdir / "mig-worker", "--cuda", libdir / "sim/libcuda.so.1", "--with-shm"


def sanitized_guest():
    """The environment in which a program gets such a guest library."""
    runtime = common.run("gcc", "-print-file-name=libasan.so").stdout.strip()
    library = f"LD_LIBRARY_PATH={sanitized_build()}/guest"
    return library, f"LD_PRELOAD={runtime}", "ASAN_OPTIONS=detect_leaks=0"
