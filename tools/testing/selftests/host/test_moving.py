# SPDX-License-Identifier: GPL-2.0
"""Real guests that are saved on one slice and go on with another."""

import unittest

import rig
from common import LONG, run, wait_for
from fleet import METER, query
from rig import GUEST, MATMUL, HostTest, create, needs_cloud_hypervisor

needs_time = unittest.skipUnless(LONG, "this is part of make test-long")
UUID = "cat /sys/class/misc/mig-guest0/slice"


@needs_time
class Moving(HostTest):
    def setUp(self):
        super().setUp()
        self.migd("a100-40gb,a100-40gb")
        self.here, self.there = create("1g.5gb"), create("1g.5gb", 1)

    def start(self, script, *options, vmm="qemu"):
        options = "--move-to", self.there, *options
        return self.guest(self.here, "sh", "-ec", script, vmm=vmm, options=options)

    def moves(self, vmm="qemu"):
        script = f"{MATMUL}; sleep 1; echo move me; cat; {MATMUL}; {UUID}"
        guest = self.start(script, vmm=vmm)
        self.assertIn(f"moved to {self.there}", guest.expect("guest: "))
        self.assertRegex(guest.finish(), f"(?s)moved to.*correct.*{self.here}\n$")
        wait_for(lambda: len(rig.events("activity")) == 2, "both leases' activity")
        self.assertEqual([event["launches"] for event in rig.events("activity")], [1, 1])

        run(METER, "--ledger", ledger := self.dir / "ledger.db", "--once")
        billed = "start_ns + ready_after_ns"
        old, new = query(ledger, f"SELECT from_slice, {billed}, {billed} + ready_ns FROM leases")
        self.assertEqual((old[0], new[0]), ("", self.here))
        self.assertGreater(new[1], old[2] - 5e7)

    def test_qemu(self):
        self.moves()

    @needs_cloud_hypervisor
    def test_cloud_hypervisor(self):
        self.moves(vmm="cloud-hypervisor")

    def computes_there(self):
        return any(row["slice"] == self.there and row["launches"] for row in rig.listed("top"))

    def job_moves(self, *options, vmm="qemu"):
        """While it computes without a pause."""
        self.here, self.there = rig.movable("1g.5gb"), rig.movable("1g.5gb", 1)
        turns = "sed -u '5s/.*/move me/; /^round/d'"
        guest = self.start(f"{MATMUL} --until-eof | {turns}", *options, vmm=vmm)
        if options:
            guest.expect("device: ")
            rig.migctl("drain", rig.PCI[0])
        self.assertIn(f"moved to {self.there}", guest.expect("guest: "))
        if options:
            wait_for(lambda: rig.get_gpu()["state"] == "drained", "the GPU to be drained")
        wait_for(self.computes_there, "a launch on the second slice")
        self.assertIn("correct: ", guest.finish())
        wait_for(lambda: len(rig.events("activity")) == 2, "both leases' activity")
        self.assertTrue(all(event["launches"] for event in rig.events("activity")))

    def test_a_job_under_qemu(self):
        self.job_moves()

    @needs_cloud_hypervisor
    def test_a_job_under_cloud_hypervisor(self):
        self.job_moves(vmm="cloud-hypervisor")

    def test_a_job_migrates_live_off_a_draining_gpu(self):
        self.job_moves("--live")

    def test_a_job_on_a_slice_that_is_not_movable_stays_and_carries_on(self):
        script = f"{MATMUL} --rounds 1000000 | (grep -m1 round; echo move me; cat >/dev/null) &"
        guest = self.start(f"{script} cat; sleep 2; cat /sys/class/misc/mig-guest0/processes")
        self.assertIn("the move failed", guest.expect("guest: "))
        self.assertIn("not movable", rig.events("save-failed")[0]["reason"])
        self.assertEqual([channel["state"] for channel in rig.dump("channel-get")], ["open"])
        self.assertRegex(guest.finish(status=125), r"(?m)^\d+ \d+$")

    def test_bad_options(self):
        for options, message in (
            (("--live",), "as many slices"),
            (("--move-to", "nowhere"), "there is no slice nowhere"),
            (("--move-to", self.there, "--vmm", "firecracker"), "is for qemu and"),
        ):
            result = run(GUEST, *options, self.here, "--", "true", status=125)
            self.assertIn(message, result.stderr)
