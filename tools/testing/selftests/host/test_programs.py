# SPDX-License-Identifier: GPL-2.0
"""Other people's programs in a real guest, and what their workers are and leave behind."""

import json
import os
import unittest
from pathlib import Path

import programs
import rig
import vfio
from common import BUILD, LONG, TOP, run, wait_for

DATAPATH = BUILD / "testing/datapath"
slow = unittest.skipUnless(LONG, "this takes minutes in an emulated guest: see make test-long")


class InAGuest(rig.HostTest):
    timeout = 3600

    def setUp(self):
        super().setUp()
        self.migd("a100-40gb", "--lease-memory", "512", "--lease-tasks", "200")
        self.slice = rig.create("1g.5gb")

    def route(self, *argv):
        return run(
            rig.GUEST, self.slice, "--", *argv, env=os.environ | {"MIG_VM_GUEST_MEMORY": "2G"}
        )

    def test_openmp(self):
        programs.openmp(self.route)

    def test_the_runtime_and_cublas(self):
        programs.runtime_gemm(self.route)

    @slow
    def test_cuda_bindings(self):
        programs.bindings(self.route)

    @slow
    def test_tinygrad(self):
        programs.tinygrad(self.route, steps=6)

    @slow
    def test_conformance(self):
        programs.conformance(self.route)

    def test_launches_rarely_ring_and_are_all_accounted_for(self):
        script = f"""set -e
            CUDA_VISIBLE_DEVICES=1 {DATAPATH} launch 1 2>&1 | grep -q 'names none'
            CUDA_VISIBLE_DEVICES=MIG-{self.slice[:8]} {DATAPATH} paused-launch 10
            {DATAPATH} launch 20000"""
        paused, busy = map(json.loads, self.route("sh", "-c", script).stdout.splitlines())
        print(f"# {busy['writes']} doorbell exits for 20000 launches")
        self.assertGreaterEqual(paused["writes"], 5)
        self.assertLess(busy["writes"], 200)

        wait_for(lambda: rig.events("activity"), "the lease's activity")
        ledger = "--ledger", self.dir / "ledger.db"
        run("mig-meter", "--once", "--host-id", "test", *ledger)
        (usage,) = rig.listed("usage", *ledger)
        # Each run makes one launch more, to warm up, and reads back a word.
        self.assertEqual(
            [usage[key] for key in ("launches", "copied_bytes", "peak_memory_bytes")], [20012, 8, 4]
        )

    def test_each_lease_has_a_user_and_limits_of_its_own(self):
        for name in (self.slice, rig.create("1g.5gb")):
            self.enterContext(vfio.Device(name))

        def confined():
            found = [Path(f"/proc/{pid}") for pid in rig.processes("mig-worker")]
            ready = [proc for proc in found if "Seccomp:\t2" in (proc / "status").read_text()]
            return len(ready) == 2 and ready

        users, groups, nodes = set(), set(), set()
        for proc in wait_for(confined, "two workers"):
            users.add((proc / "status").read_text().split("Uid:")[1].split()[0])
            group = Path("/sys/fs/cgroup" + (proc / "cgroup").read_text().strip()[3:])
            groups.add(group)
            limits = [int((group / name).read_text()) for name in ("memory.max", "pids.max")]
            self.assertEqual(limits, [(512 + 32 * 8) << 20, 200])
            own = os.listdir(proc / "root/run/mig-mdev/sim/dev/nvidia-caps")
            self.assertEqual(len(own), 2)
            nodes.update(own)
        self.assertEqual((len(users - {"0"}), len(groups), len(nodes)), (2, 2, 4))


class HardwareCheck(rig.HostTest):
    @slow
    def test_second_stage(self):
        check = *programs.PYTHON, TOP / "tools/testing/hardware/spare_gpu.py", rig.PCI[0]
        self.assertIn("Second stage: passed", run(*check, "--simulate", "a100-40gb").stdout)
        self.assertEqual((rig.instances(), rig.processes("migd")), ([], []))
        rig.create("1g.5gb")
        self.assertIn("not spare", run(*check, status=1).stderr)
