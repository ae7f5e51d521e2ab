# SPDX-License-Identifier: GPL-2.0
"""migd, workers and guests on NVIDIA's libraries. In the test host, under nvidia/run --empty."""

import json
import os
import signal
import sys
from pathlib import Path

import rig
import spares
from common import TOP, matching, run, wait_for
from rig import PCI, HostTest, create, holders, migctl, needs_cloud_hypervisor, remove, wait_slice

PROGRAMS = TOP / "tools/testing/programs"
CAPABILITIES = Path("/proc/driver/nvidia/capabilities")
# Kernels do not execute on the stand-in, so the launch leaves the bytes as they are.
JOB = """
import random, sys
from driver import *
assert hasattr(library, "mig_guest_library")
start()
data = random.Random(1).randbytes(1 << 20)
pointer = upload(data)
launch(kernel(open("kernels.ptx", "rb").read(), b"add"), pointer, 0)
assert download(pointer, len(data)) == data
print("the bytes came back", flush=True)
sys.stdin.read()
"""
VISIBLE = """
from ctypes import create_string_buffer
from driver import *
start()
uuid = create_string_buffer(16)
cu.DeviceGetUuid(uuid, 0)
print(uuid.raw.hex())
"""


def instances(gpu=0):
    return sorted(path.parent.name for path in matching(CAPABILITIES, f"gpu{gpu}/mig/gi*/access"))


def python(*argv, **options):
    return run(sys.executable, "-B", *argv, cwd=PROGRAMS, **options).stdout


class RealNvml(HostTest):
    def setUp(self):
        super().setUp()
        self.addCleanup(self.destroy_instances)

    def destroy_instances(self):
        self.clean_host()
        for gpu in (0, 1):
            python("nvml.py", "clear", gpu)

    def start(self, *options):
        migd = self.daemon("migd", *options)
        for pci in PCI[:2]:
            migd.wait_log(f"{pci}: NVIDIA.*A100.* 7 profiles")
        return migd

    def main_job(self, vmm):
        migd = self.start()
        self.assertEqual([gpu["pci"] for gpu in rig.listed("gpus")], PCI[:2])
        name = create("2g.10gb", 1)
        spare = spares.wait(name)
        self.assertEqual((len(instances(0)), len(instances(1))), (0, 1))
        guest = self.guest(name, "env", "-C", PROGRAMS, sys.executable, "-Bc", JOB, vmm=vmm)
        guest.expect("the bytes came back")

        (channel,) = rig.dump("channel-get")
        self.assertEqual(channel["pid"], spare)
        worker = Path(f"/proc/{spare}")
        self.assertRegex((worker / "maps").read_text(), "nvidia-550/libcuda")
        self.assertRegex((worker / "status").read_text(), r"(?s)Uid:\t[1-9].*Seccomp:\t2")
        self.assertFalse((worker / "root/dev/nvidia0").exists())
        guest.finish()

        (activity,) = wait_for(lambda: rig.events("activity"), "the activity record")
        self.assertEqual((activity["launches"], activity["copied-bytes"]), (1, 2 << 20))
        self.assertEqual([e["slice"] for e in rig.events("checkout", "checkin")], [name, name])
        remove(name)
        wait_for(lambda: not instances(1), "the instance to go")
        self.assertEqual(len(migd.log().splitlines()), 2, migd.log())

    def test_qemu(self):
        self.main_job("qemu")

    @needs_cloud_hypervisor
    def test_cloud_hypervisor(self):
        self.main_job("cloud-hypervisor")

    def test_every_profile(self):
        self.start()
        self.assertEqual(rig.types().keys(), rig.profiles("a100-40gb").keys())
        for profile in rig.types():
            name = create(profile)
            self.assertRegex(wait_slice(name)["instance"], "^MIG-")
            remove(name)
        wait_for(lambda: not instances(), "the last instance to go")

    def test_a_drained_gpu_is_left_alone_while_the_other_works(self):
        migd = self.start()
        self.assertIn(spares.wait(create("1g.5gb")), holders("nvidia0"))
        migctl("drain", "--wait", PCI[0])
        self.assertEqual((instances(), holders("nvidia0")), ([], set()))
        wait_slice(create("3g.20gb", 1))
        self.assertEqual((holders("nvidia0"), bool(holders("nvidia1"))), (set(), True))

        # The stand-in logs each open, however brief.
        logging = os.environ | {"MIG_STANDIN_LOG": "1"}
        log = migctl("doctor", env=logging, status=None).stderr
        migd.stop()
        migd = self.daemon("env", "MIG_STANDIN_LOG=1", "migd")
        wait_slice(create("1g.5gb", 1))
        migd.process.send_signal(signal.SIGHUP)
        wait_slice(create("1g.5gb", 1))
        for text in (log, migd.log()):
            self.assertEqual([f"open /dev/nvidia{n} " in text for n in (0, 1)], [False, True])
        migctl("uncordon", PCI[0])
        wait_for(instances, "the idle slice's instance to come back")

    def test_libcuda_finds_the_uuid_of_an_id_that_is_used_again(self):
        self.start("--rescan", "3600", "--no-spares")
        old = wait_slice(create("1g.5gb"))
        ids = instances()
        python("nvml.py", "clear", 0)
        # This takes the graphics engine that the old instance had, and with it its UUID.
        python("nvml.py", "create", 0, "19", 0 if old["start"] else 1)
        remove(old["slice"])
        new = wait_slice(create("1g.5gb"))
        self.assertIn(ids[0], instances())
        self.assertNotEqual(new["instance"], old["instance"])
        found = python("-c", VISIBLE, env=os.environ | {"CUDA_VISIBLE_DEVICES": new["instance"]})
        self.assertEqual(found.strip(), new["instance"][4:].replace("-", ""))

    def test_doctor(self):
        def findings(*prefix):
            lines = run(*prefix, "migctl", "doctor", "--json", status=None).stdout.splitlines()
            return {f["check"]: (f["ok"], f["finding"]) for f in map(json.loads, lines)}

        self.start()
        found = findings()
        self.assertEqual([found[c][0] for c in ("libcuda", "hmm", "nvml", "gpu")], [True] * 4)
        self.assertIn("finds 2 GPUs", found["nvml"][1])

        setting = Path("/sys/module/nvidia_uvm/parameters/uvm_disable_hmm")
        self.addCleanup(setting.write_text, "Y\n")
        setting.write_text("N\n")
        self.assertFalse(findings()["hmm"][0])

        hide = 'for n in /dev/nvidia[01]; do mount -Bo nodev /dev/null $n; done; exec "$@"'
        self.assertFalse(findings("unshare", "--mount", "sh", "-c", hide, "sh")["nvml"][0])
