# SPDX-License-Identifier: GPL-2.0
"""Stock PyTorch in a real guest. This runs in the test host, which needs 6 GiB for it."""

import os
from unittest import mock

import rig
from bridge import needs_firecracker
from common import TOP, run, wait_for

HUGE_PAGES = "/sys/kernel/mm/transparent_hugepage/shmem_enabled"


class InAGuest(rig.HostTest):
    # Nested emulation makes Python very slow: see Documentation/frameworks.rst.
    timeout = 7200

    @rig.needs_cloud_hypervisor
    def test_torch_trains_under_cloud_hypervisor(self):
        # With small pages, the guest's first touch of each is an emulated VM exit.
        rig.write(HUGE_PAGES, "always")
        self.addCleanup(rig.write, HUGE_PAGES, "never")
        self.train("--vmm", "cloud-hypervisor")

    @needs_firecracker
    def test_torch_trains_under_firecracker(self):
        self.train("--vmm", "firecracker", "--kernel", "microvm")

    @rig.needs_cloud_hypervisor
    def test_torch_is_moved_to_another_gpu_under_cloud_hypervisor(self):
        self.move("cloud-hypervisor")

    def test_torch_is_moved_to_another_gpu_under_qemu(self):
        self.move("qemu")

    def move(self, vmm):
        self.migd("rtx-pro-6000,rtx-pro-6000", "--movable", "--state-dir", self.dir / "states")
        here, there = rig.create("1g.24gb"), rig.create("1g.24gb", 1)
        program = rig.CACHE / "torch/bin/python", "-B", TOP / "tools/testing/frameworks/moved.py"
        argv = "env", "-u", "LD_LIBRARY_PATH", "mig-run", *program
        with mock.patch.dict(os.environ, MIG_VM_GUEST_MEMORY="1500M"):
            guest = self.guest(here, *argv, vmm=vmm, options=("--move-to", there))
        self.assertIn(f"moved to {there}", guest.expect("guest: "))
        self.assertIn("correct: in both runs", guest.finish())
        wait_for(lambda: len(rig.events("activity")) == 2, "both leases' activity")
        self.assertGreater(min(event["launches"] for event in rig.events("activity")), 50)

    def train(self, *options):
        self.migd("rtx-pro-6000")
        guest = rig.GUEST, *options, rig.create("1g.24gb"), "--"
        program = rig.CACHE / "torch/bin/python", "-B", TOP / "tools/testing/frameworks/train.py"
        env = os.environ | {"MIG_VM_GUEST_MEMORY": "3G"}
        done = run(*guest, "env", "-u", "LD_LIBRARY_PATH", "mig-run", *program, env=env)
        print(*(f"# {line}" for line in done.stdout.splitlines()), sep="\n")
        self.assertRegex(done.stdout, "correct: on .* MIG 1g.24gb")
        self.assertNotIn("(mig-mdev)", done.stderr)

        wait_for(lambda: rig.events("activity"), "the lease's activity")
        ledger = "--ledger", self.dir / "ledger.db"
        run("mig-meter", "--once", "--host-id", "test", *ledger)
        (usage,) = rig.listed("usage", *ledger)
        self.assertGreater(usage["launches"], 100)
