# SPDX-License-Identifier: GPL-2.0
"""What a real guest can learn of its slices, from migd through both modules."""

import errno
import json
import re
import unittest

import programs
import rig
from common import BUILD, LONG, wait_for
from rig import PCI, HostTest, create

SMI = BUILD / "bin/mig-smi"
ON_BOTH = BUILD / "testing/two-slices"
MIB = 1 << 20
slow = unittest.skipUnless(LONG, "this is slow in an emulated guest: see make test-long")
# It has the second slice's only channel, and prints one line.
HOLDER = f"""
import fcntl, json, os, struct, subprocess, uuid
from ctypes import *
from driver import *
def smi(*prefix):
    argv = [*prefix, "{SMI}", "--json", "--id", os.environ["CUDA_VISIBLE_DEVICES"]]
    return json.loads(subprocess.check_output(argv))
def refusal(function, *args):
    try:
        function(*args)
    except OSError as error:
        return error.errno
start()
text, nvml, device = create_string_buffer(96), CDLL("libnvidia-ml.so.1"), c_void_p()
found = {{"pid": os.getpid()}}
found["cuda"] = cu.DeviceGetUuid_(text, 0) or str(uuid.UUID(bytes=text.raw[:16]))
found["pci"] = cu.DeviceGetPCIBusId(text, 96, 0) or text.value.decode()
assert not nvml.nvmlInit_v2() and not nvml.nvmlDeviceGetHandleByPciBusId_v2(text, byref(device))
found["nvml"] = nvml.nvmlDeviceGetUUID(device, text, 96) or text.value.decode()
found["ids"] = nvml.nvmlDeviceGetPciInfo_v3(device, text) or struct.unpack_from("I", text, 28)[0]
cu.MemAlloc(WORD, 5 << 20)
cu.MemFree(cu.MemAlloc(WORD, 9 << 20))
found["busy"] = smi()
found["contained"] = smi("unshare", "--pid", "--fork")["processes"]
found["refusals"] = [refusal(os.open, f"/dev/mig-guest{{found['busy']['index']}}", os.O_RDWR)]
cu.DevicePrimaryCtxReset(0)
found["reset"] = smi()["memory_used_bytes"]
# As a library of the first release, which says nothing of its memory.
node = f"mig-guest{{1 - found['busy']['index']}}"
while (error := refusal(lambda: found.update(fd=os.open("/dev/" + node, os.O_RDWR)))) == 11:
    pass
found["silent"] = open(f"/sys/class/misc/{{node}}/processes").read()
for request, argument in (0x40084DE1, b"\\xff" * 8), (0x40084DE1, 0), (0x40084DE2, bytes(8)):
    found["refusals"].append(refusal(fcntl.ioctl, found["fd"], request, argument))
print("holder", json.dumps(found))
"""


class TwoSlices(HostTest):
    def in_a_guest(self, script, *argv):
        """Returns the slices' UUIDs, what mig-smi shows of each at first, and all the output."""
        self.migd("a100-40gb,rtx-pro-6000", "--channels", "1")
        small, large = create("1g.5gb"), create("2g.48gb", gpu=1)
        script = f"set -e; large={large.upper()}; {SMI} --json | sed 's/^/idle /'; {script}"
        output = self.guest(f"{small},{large}", "sh", "-c", script, "-", *argv).finish()
        for index in (0, 1):
            self.assertNotIn(rig.get_gpu(index)["uuid"][4:], output)
            self.assertNotIn(PCI[index], output)
        idle = {s["slice"]: s for s in map(json.loads, re.findall("^idle (.*)", output, re.M))}
        return small, large, idle, output

    def test_a_guest_knows_its_slices_and_not_its_host_and_computes_on_both(self):
        small, large, idle, output = self.in_a_guest(f"CUDA_VISIBLE_DEVICES=0,1 {ON_BOTH}")
        keys = "name", "state", "compute_capability", "sms", "memory_total_bytes", "processes"
        self.assertEqual([[idle[name][key] for key in keys] for name in (small, large)], [
            ["NVIDIA A100-SXM4-40GB MIG 1g.5gb", "ready", "8.0", 14, 4864 * MIB, []],
            ["NVIDIA RTX PRO 6000 Blackwell MIG 2g.48gb", "ready", "12.0", 94, 48512 * MIB, []],
        ])  # fmt: skip
        versions = idle[small]["driver_version"], idle[small]["cuda_version"]
        self.assertEqual(versions, ("595.45.04", "13.2"))
        self.assertIn("14 and 94 SMs give 133", output)
        self.assertNotIn("(mig-mdev)", output)

    @slow
    def test_cuda_and_nvml_agree_and_list_the_processes(self):
        script = f'CUDA_VISIBLE_DEVICES=GPU-$large env -C {programs.PROGRAMS} "$@"'
        _, large, idle, output = self.in_a_guest(script, *programs.PYTHON, "-c", HOLDER)
        found = json.loads(re.search("^holder (.*)", output, re.M)[1])
        self.assertEqual((found["cuda"], found["nvml"]), (large, f"GPU-{large}"))
        self.assertEqual((found["pci"], found["ids"]), (idle[large]["pci"], 0x10F01AF4))
        process = {"pid": found["pid"], "name": programs.PYTHON[0], "memory_used_bytes": 5 * MIB}
        self.assertEqual(found["busy"]["processes"], [process])
        self.assertEqual(found["contained"], [process | {"pid": None, "name": None}])
        self.assertEqual((found["reset"], found["silent"]), (0, f"{found['pid']} -\n"))
        self.assertEqual(found["refusals"], [errno.EBUSY, errno.ERANGE, errno.EFAULT, errno.ENOTTY])

    @slow
    def test_with_an_older_migd_and_a_slice_that_is_pending(self):
        small, big = rig.catalogue()["profile"]
        rig.register(profile=[small | {"memory-mib": 100}, big])
        shown = json.loads(self.guest(create("small"), SMI, "--json").finish())
        keys = "name", "state", "memory_total_bytes", "compute_capability", "driver_version"
        expected = ["Test MIG small", "pending", 100 * MIB, None, None]
        self.assertEqual([shown[key] for key in keys], expected)

    def test_migd_puts_the_versions_right(self):
        self.migd("h100-80gb")
        rig.do("gpu-set", pci=PCI[0], compute_major=1, driver_version="1.0")
        wait_for(lambda: rig.get_gpu()["driver-version"] == "595.45.04", "the driver's version")
        self.assertEqual(rig.get_gpu()["compute-major"], 9)
