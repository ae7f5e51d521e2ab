# SPDX-License-Identifier: GPL-2.0
"""nvitop and PyTorch on the guest's NVML."""

import json

import tenant
from common import run
from programs import LOCAL

SECOND = "3fe19876-dddd-4eee-8fff-ba9876543210"
# The command's own PID has 200 MiB.
HOLDING = """
import ctypes, os, subprocess, sys
cuda, word = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
assert not (cuda.cuInit(0) or cuda.cuCtxCreate_v2(ctypes.byref(word), 0, 0))
assert not cuda.cuMemAlloc_v2(ctypes.byref(word), ctypes.c_size_t(200 << 20))
print(os.getpid(), flush=True)
sys.exit(subprocess.call(sys.argv[1:]))
"""
# Each choice is made in a child, which starts CUDA if it counts a device.
COUNTING = """
import json, os, sys, torch
for choice in json.loads(sys.argv[1]):
    if os.fork():
        assert not os.wait()[1]
        continue
    if choice is not None:
        os.environ["CUDA_VISIBLE_DEVICES"] = choice
    found = [torch.cuda.device_count()]
    if found[0]:
        found.append(str(torch.cuda.get_device_properties(0).uuid))
    print(json.dumps(found), flush=True)
    os._exit(0)
"""
MEMORY = """
import os, torch
assert torch.cuda.device_count() == 1 and not torch.cuda.is_initialized()
import pynvml
pynvml.nvmlInit()
assert not pynvml.nvmlDeviceGetComputeRunningProcesses(pynvml.nvmlDeviceGetHandleByIndex(0))
kept = torch.empty(64 << 20, dtype=torch.uint8, device="cuda")
print(torch.cuda.device_memory_used() >> 20, os.getpid())
print(torch.cuda.list_gpu_processes())
"""


class Nvml(tenant.Case):
    python = property(lambda self: tenant.python("torch-pypi"))

    def test_nvitop(self):
        nvitop = *self.python, "-m", "nvitop", "--once", "--ascii"
        done = self.route("env", "COLUMNS=160", *self.python, "-c", HOLDING, *nvitop)
        pid, _, screen = done.stdout.partition("\n")
        self.assertRegex(screen, r"Driver Version: 595.45.04 +CUDA Driver Version: 13.2")
        self.assertRegex(screen, r"200\.?0*MiB / (24192MiB|23.62GiB)")
        self.assertRegex(screen, rf"\| +0 +{pid} C .* 200\.?0*MiB ")
        self.assertEqual(done.stderr, "")

    def test_torch_counts_without_a_channel_and_sees_its_memory(self):
        used, pid, *listed = self.route(*self.python, "-c", MEMORY).stdout.split()
        self.assertEqual(used, "64")
        self.assertEqual(" ".join(listed), f"GPU:0 process {pid} uses 64.000 MB GPU memory")

    def test_torch_counts_what_cuda_will_give_it(self):
        first = self.route.instance.uuid[4:]
        other = self.route.gpu.add(**tenant.RTX_PRO_6000)
        prefix = self.route.prefix()
        inner = LOCAL, "--another", "--instance", other.uuid, "--slice", SECOND, "--"
        at = prefix.index("--") + 1
        expected = dict.fromkeys(("0", f"GPU-{first}"), (1, first))
        expected |= {None: (2, first), "0,1": (2, first), "1,0": (2, SECOND)}
        forms = "1", f"GPU-{SECOND}", "GPU-3fe1987", f"MIG-{SECOND}", f"GPU-{SECOND.upper()}"
        expected |= dict.fromkeys((*forms, SECOND), (1, SECOND))
        expected |= dict.fromkeys(("", "-1", "2", "GPU-nothing"), (0,))
        argv = *self.python, "-c", COUNTING, json.dumps(list(expected))
        found = map(json.loads, run(*prefix[:at], *inner, *prefix[at:], *argv).stdout.splitlines())
        self.assertEqual(dict(zip(expected, map(tuple, found), strict=True)), expected)
