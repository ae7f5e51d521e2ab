# SPDX-License-Identifier: GPL-2.0
"""Stand-in device nodes (tools/mig/sim/nodes.h), made without migd and NVML."""

import os
import shutil
import tempfile
import uuid
from dataclasses import dataclass
from pathlib import Path

import common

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
