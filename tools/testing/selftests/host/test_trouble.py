# SPDX-License-Identifier: GPL-2.0
"""GPUs that need a reset, cannot carve or will not let go, and what migctl says of them."""

import json
import socket
import time
import unittest

import rig
from common import LONG, run, wait_for
from rig import PCI, HostTest, create, instances, listed, migctl, remove, sim, wait_slice
from vfio import Device

CREATE_GPU = "nvmlDeviceCreateGpuInstanceWithPlacement"
CREATE_COMPUTE = "nvmlGpuInstanceCreateComputeInstance"
DESTROY_GPU = "nvmlGpuInstanceDestroy"
DESTROY_COMPUTE = "nvmlComputeInstanceDestroy"
RECOVERY_ACTION = "nvmlDeviceGetFieldValues"

long_only = unittest.skipUnless(LONG, "this waits for 30 s; make test-long runs it")


def wait_health(health, gpu=0):
    wait_for(lambda: rig.get_gpu(gpu)["health"] == health, f"the GPU to be {health}")
    return rig.get_gpu(gpu)


def findings(*checks):
    lines = migctl("doctor", "--simulate", "--json", status=None).stdout.splitlines()
    return [(f["ok"], f["finding"]) for f in map(json.loads, lines) if f["check"] in checks]


class Resets(HostTest):
    def refused_uncordon(self, words, state="cordoned"):
        failure = json.loads(migctl("uncordon", "--json", PCI[0], status=1).stdout)
        self.assertEqual(failure["error"], "needs-reset")
        self.assertIn(words, failure["message"])
        self.assertEqual(
            [rig.get_gpu()[key] for key in ("state", "health")], [state, "needs-reset"]
        )

    def test_a_deadly_xid_ends_the_bill_until_a_reset(self):
        migd = self.migd("a30")
        used, spare = create("1g.6gb"), create("2g.12gb")
        start = wait_slice(used)["start"]
        with Device(used):
            sim(0, "xid", 95, start)
            for name in (used, spare):
                self.assertIn("Xid 95", wait_slice(name, "failed")["reason"])
            self.assertEqual({e["slice"] for e in rig.events("error")}, {used, spare})
            billed = rig.dump("lease-get")[0]["ready-ns"]
            self.refused_uncordon("Xid 95, and has had none")

            # As the first release's migctl uncordons.
            rig.do("gpu-set", pci=PCI[0], state="active", health="ok")
            wait_health("needs-reset")
            migd.kill()
            self.migd("a30")
        self.assertEqual(rig.events("checkin")[0]["ready-ns"], billed)

        migctl("drain", "--wait", PCI[0])
        self.refused_uncordon("has had none", "drained")
        self.assertEqual(rig.holders("nvidia0"), set())
        sim(0, "reset")
        (gpu,) = listed("uncordon", PCI[0])
        self.assertEqual((gpu["state"], gpu["health"], gpu["reason"]), ("active", "ok", None))
        wait_slice(used)
        wait_slice(spare)

    def test_each_kind_of_error_on_a_driver_that_cannot_show_a_reset(self):
        run("mig-sim", "plug", "a30")
        sim(0, "fail", RECOVERY_ACTION, "NOT_SUPPORTED")
        self.migd("a30")
        name = create("1g.6gb")
        deadly = [46, 62, 79, 95, 110, 119, 120, 140, 143, 158]
        for fault, state in [(["ecc"], "ready"), (["xid", 48], "ready")] + [
            (["xid", xid], "failed") for xid in deadly
        ]:
            wait_slice(name)
            sim(0, *fault)
            self.assertEqual(wait_health("needs-reset")["state"], "cordoned")
            self.refused_uncordon("cannot show")
            self.assertEqual(rig.get_slice(name)["state"], state, fault)
            self.assertIn(str(fault[-1]).upper(), rig.events("error")[-1]["reason"])
            migctl("uncordon", "--force", PCI[0])
        wait_slice(name)

    def test_an_xid_that_migd_missed_and_an_operator_who_knows_better(self):
        migd = self.migd("a30")
        name = wait_slice(create("1g.6gb"))["slice"]
        migd.kill()
        sim(0, "xid", 95)
        self.migd("a30")
        self.assertIn("driver's call for a reset", wait_slice(name, "failed")["reason"])
        migctl("uncordon", "--force", PCI[0])
        wait_slice(name)
        self.assertEqual(rig.get_gpu()["health"], "ok")

        # The carver hangs in NVML, and the slice fails all the same.
        sim(0, "delay", CREATE_GPU, 600000)
        create("2g.12gb")
        wait_for(lambda: len(rig.intents()) == 2, "the call to begin")
        sim(0, "xid", 119)
        self.assertIn("Xid 119", wait_slice(name, "failed")["reason"])

    def test_a_gpu_that_will_not_be_emptied_can_be_drained_for_its_reset(self):
        self.migd("a30")
        name = wait_slice(create("1g.6gb"))["slice"]
        sim(0, "fail", DESTROY_COMPUTE, "UNKNOWN")
        sim(0, "xid", 119)
        wait_slice(name, "failed")
        migctl("drain", "--timeout", 60, PCI[0])
        self.assertEqual(rig.holders("nvidia0"), set())
        sim(0, "reset")
        migctl("uncordon", PCI[0])
        wait_slice(name)

    def test_a_fault_outlasts_the_module(self):
        migd = self.migd("a30")
        sim(0, "fail", RECOVERY_ACTION, "NOT_SUPPORTED")
        sim(0, "xid", 95)
        wait_health("needs-reset")
        migd.stop()
        self.refused_uncordon("migd is not running")
        rig.reload_module()
        self.migd("a30")
        self.refused_uncordon("Xid 95")


class Carving(HostTest):
    def test_slices_go_around_instances_that_are_in_the_way(self):
        run("mig-sim", "plug", "a100-40gb")
        sim(0, "create", "1g.5gb", 0)
        migd = self.migd()
        old = wait_slice(create("3g.20gb"))
        sim(0, "fail", DESTROY_GPU, "IN_USE")
        remove(old["slice"])
        new = [create("1g.5gb") for _ in range(3)]
        self.assertEqual(sorted(wait_slice(name)["start"] for name in new), [1, 2, 3])
        wait_for(lambda: not rig.available("1g.5gb"), "the slots to be blocked")

        migd.kill()
        self.migd()
        (gpu,) = listed("gpus")
        foreign, ours = sorted(gpu["blocked"], key=lambda blocker: blocker["start"])
        self.assertEqual((gpu["map"], foreign["foreign"], ours["foreign"]), ("#abc####", 1, 0))
        self.assertIn("someone else's 1g.5gb", foreign["reason"])
        self.assertIn("3g.20gb instance cannot be destroyed: In use", ours["reason"])
        self.assertIn(f"slots 4-7: {ours['reason']}", migctl("gpus").stdout)
        self.assertEqual(
            dict(findings("slots")),
            {False: f"{PCI[0]}: 4-7: {ours['reason']}", True: f"{PCI[0]}: 0: {foreign['reason']}"},
        )
        sim(0, "clear")
        wait_for(lambda: rig.available("3g.20gb"), "the slots to be free")
        self.assertEqual(rig.events("failed"), [])

    def test_work_that_nvml_denies_having_done_counts(self):
        self.migd("a30")
        for call in (CREATE_GPU, CREATE_COMPUTE, DESTROY_COMPUTE, DESTROY_GPU):
            sim(0, "lie", call, "TIMEOUT")
        remove(wait_slice(create("4g.24gb"))["slice"])
        wait_for(lambda: not instances(), "the instance to go")
        self.assertEqual((rig.events("failed"), sim(0, "show")["made"]), ([], 1))

    def test_work_that_nvml_only_claims_does_not(self):
        self.migd("a30")
        for call in (CREATE_GPU, CREATE_COMPUTE):
            sim(0, "lie", call, "SUCCESS", 1)
            failed = wait_slice(create("4g.24gb"), "failed")
            self.assertIn("reports success, but does nothing", failed["reason"])
            remove(failed["slice"])
            name = wait_slice(create("1g.6gb"))["slice"]
            remove(name)
        name = wait_slice(create("4g.24gb"))["slice"]
        sim(0, "lie", DESTROY_GPU, "SUCCESS")
        remove(name)
        wait_for(lambda: not rig.available("1g.6gb"), "the slots to be blocked")
        sim(0, "clear")
        wait_for(lambda: rig.available("4g.24gb") and not instances(), "the instance to go")

    def test_a_gpu_that_cannot_carve_takes_no_slices_until_it_can(self):
        self.migd("a30,a30", "--rescan", "1")
        kept = wait_slice(create("1g.6gb"))["slice"]
        sim(0, "fail", CREATE_GPU, "UNKNOWN")
        first = wait_slice(create("1g.6gb"), "failed")
        self.assertEqual(listed("create", "--profile", "1g.6gb")[0]["pci"], PCI[1])
        self.assertIn("Unknown Error", wait_health("failing")["reason"])
        self.assertEqual((rig.available("1g.6gb"), rig.get_slice(kept)["state"]), (0, "ready"))
        sim(0, "clear")
        wait_slice(first["slice"])
        self.assertEqual(len(rig.events("failed")), 1)

    def test_a_gpu_that_cannot_be_scanned_takes_no_slices(self):
        self.migd("a30", "--rescan", "1")
        sim(0, "fail", "nvmlDeviceGetGpuInstances", "UNKNOWN")
        self.assertIn("cannot list its instances", wait_health("failing")["reason"])
        sim(0, "clear")
        wait_health("ok")
        wait_for(lambda: sim(0, "show")["made"] == 1 and not instances(), "the trial to end")

    @long_only
    def test_a_gpu_that_hangs_takes_no_slices(self):
        self.migd("a30", "--rescan", "1")
        sim(0, "delay", CREATE_GPU, 600000)
        name = create("1g.6gb")
        wait_health("failing")
        reason = "its GPU is failing: a call to NVML does not return"
        self.assertEqual(findings("slice"), [(False, f"{name} on {PCI[0]} is pending: {reason}")])

    def test_a_pending_slice_says_why(self):
        rig.register()
        name, reason = create("small"), "migd is not running"
        self.assertEqual(listed("gpus")[0]["pending"], [{"slice": name, "reason": reason}])
        self.assertEqual(findings("slice"), [(False, f"{name} on {PCI[0]} is pending: {reason}")])
        for state in ("draining", "drained"):
            rig.do("gpu-set", pci=PCI[0], state=state, reason="fan")
        (found,) = listed("slices")
        self.assertEqual((found["reason"], found["stranded"]), ("its GPU is drained: fan", True))


class Starting(HostTest):
    def start(self, models, *options):
        """Starts migd as systemd does. Returns it, and the socket on which it says it is ready."""
        systemd = self.enterContext(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
        systemd.bind(str(self.dir / "notify"))
        systemd.settimeout(60)
        variable = f"NOTIFY_SOCKET={self.dir}/notify"
        return self.daemon("env", variable, "migd", "--simulate", models, *options), systemd

    def test_systemd_is_told_once_each_gpu_is_registered_or_of_no_use(self):
        models = "a30,a30,a30"
        run("mig-sim", "plug", models)
        sim(0, "mode", "off")
        sim(0, "delay", "nvmlDeviceGetName", 500)
        sim(1, "mode", "none")
        sim(2, "mode", "pending")
        _, systemd = self.start(models, "--enable-mig")
        self.assertEqual(systemd.recv(4096), b"READY=1")
        self.assertEqual([gpu["pci"] for gpu in rig.dump("gpu-get")], PCI[:1])

    def test_without_a_gpu_it_fails_and_is_never_ready(self):
        migd, systemd = self.start("a30", "--gpu", "GPU-none")
        self.assertEqual(migd.process.wait(60), 1)
        systemd.setblocking(False)
        self.assertRaises(BlockingIOError, systemd.recv, 4096)

    @long_only
    def test_a_gpu_that_is_stuck_does_not_hold_up_the_boot(self):
        run("mig-sim", "plug", "a30,a30")
        sim(0, "delay", "nvmlDeviceGetName", 600000)
        began = time.monotonic()
        migd, systemd = self.start("a30,a30")
        self.assertEqual(systemd.recv(4096), b"READY=1")
        self.assertGreaterEqual(time.monotonic() - began, 30)
        self.assertEqual([gpu["pci"] for gpu in rig.dump("gpu-get")], PCI[1:2])
        self.assertIn(f"{PCI[0]} has not answered", migd.log())
