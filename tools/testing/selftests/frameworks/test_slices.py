# SPDX-License-Identifier: GPL-2.0
"""PyTorch in a process with two slices."""

import json

import tenant
from common import run
from programs import LOCAL, PROGRAMS, passes

LARGER = tenant.RTX_PRO_6000 | {"mib": 48512, "sms": 94}
LARGER["name"] = LARGER["name"].replace("1g.24gb", "2g.48gb")
ONLY_THE_SECOND = """
import pynvml, torch
assert torch.ones(4).to("cuda:1").cpu().sum().item() == 4
pynvml.nvmlInit()
devices = map(pynvml.nvmlDeviceGetHandleByIndex, range(torch.cuda.device_count()))
print(*(len(pynvml.nvmlDeviceGetComputeRunningProcesses(device)) for device in devices))
"""


class TwoSlices(tenant.Case):
    def on_both(self, *argv):
        """Both workers are confined. The last two lines say what each has done."""
        other, prefix = self.route.gpu.add(**LARGER), self.route.prefix("--activity")
        nodes = (f"--device={node}" for node in other.devices)
        inner = LOCAL, "--another", "--activity", "--instance", other.uuid, *nodes, "--"
        at = prefix.index("--") + 1
        return run(*prefix[:at], *inner, *prefix[at:], *argv)

    def agrees_with_the_cpu(self, *argv, env=()):
        done = self.on_both("env", *env, *tenant.python(), PROGRAMS / "torch_slices.py", *argv)
        passes(done)
        self.assertNotIn("(mig-mdev)", done.stderr)
        launches = [json.loads(line)["launches"] for line in done.stdout.splitlines()]
        self.assertEqual([count > 10 for count in launches], [True, True])

    def test_tensors_streams_and_a_split_model(self):
        self.agrees_with_the_cpu(env=["CUDA_VISIBLE_DEVICES=0,1"])

    def test_the_other_allocators(self):
        for setting in "expandable_segments:True", "backend:cudaMallocAsync":
            self.agrees_with_the_cpu("-k", "split", env=[f"PYTORCH_CUDA_ALLOC_CONF={setting}"])

    def test_it_has_no_channel_on_a_slice_that_it_does_not_use(self):
        done = self.on_both(*tenant.python("torch-pypi"), "-c", ONLY_THE_SECOND)
        self.assertEqual(done.stdout.splitlines()[0], "0 1")
