# SPDX-License-Identifier: GPL-2.0
"""What a scheduler and an operator do with migctl."""

import json
import os
import shutil
import subprocess
import uuid
from pathlib import Path

import rig
from common import LIBDIR, LONG, run, wait_for
from rig import PCI, HostTest, available, create, instances, listed, migctl, sim, wait_slice
from vfio import Device

DRIVER = Path("/sys/bus/pci/drivers/pci-stub")


def error_of(*argv):
    """The code of a failure, which must be one object with the message that stderr has."""
    done = migctl(*argv, "--json", status=1)
    failure = json.loads(done.stdout)
    assert failure["message"][:16] in done.stderr, done
    return failure["error"]


class Scheduling(HostTest):
    def test_gpus(self):
        self.migd()
        used = create("3g.20gb")
        create("1g.5gb")
        self.enterContext(Device(used))
        (gpu,) = listed("gpus")
        self.assertEqual(gpu["available"], {p: available(p) for p in rig.profiles("a100-40gb")})
        self.assertEqual((gpu["gpu"], gpu["health"]), (sim(0, "show")["uuid"], "ok"))
        self.assertIsNone(gpu["numa_node"])
        self.assertRegex(migctl("gpus").stdout, r"A100.* active +ok +\[\.*a\.*BBBB\] +1g.5gb:3 ")

    def test_create_packs_tightly(self):
        self.migd("a30,a30,a30")
        create("1g.6gb", 1)
        made = [listed("create", "--profile", p)[0] for p in ("2g.12gb", "2g.12gb", "1g.6gb")]
        self.assertEqual([found["pci"] for found in made], [PCI[1], PCI[0], PCI[1]])
        for name in (PCI[2][5:], "0000" + PCI[2], sim(2, "show")["uuid"].upper()):
            self.assertEqual(listed("create", "--profile=1g.6gb", "--gpu", name)[0]["pci"], PCI[2])

    def test_create_is_safe_to_retry(self):
        self.migd("a30,a30")
        name = str(uuid.uuid4())
        command = ["create", "--profile", "4g.24gb", "--uuid", name.upper(), "--tenant", "acme"]
        racers = [subprocess.Popen(["migctl", *command], stdout=subprocess.PIPE) for _ in range(3)]
        for racer in racers:
            self.assertEqual((racer.communicate()[0].decode(), racer.wait()), (name + "\n", 0))
        self.assertEqual(listed(*command, "--wait")[0]["state"], "ready")
        self.assertIn("exists", migctl(*command, "--profile", "1g.6gb", status=1).stderr)
        self.assertIn("exists", migctl(*command, "--tenant", "other", status=1).stderr)
        self.assertEqual([(s["slice"], s["tenant"]) for s in listed("slices")], [(name, "acme")])

    def test_pinned_memory(self):
        rig.register()
        (plain,) = listed("create", "--profile=small")
        self.assertEqual((plain["pinned_mib"], listed("gpus")[0]["pinned_mib"]), (0, 0))
        self.assertNotIn("PINNED", migctl("slices").stdout + migctl("gpus").stdout)
        rig.do("gpu-set", pci=PCI[0], pinned_mib=64)
        self.assertRegex(migctl("gpus").stdout, r"PINNED  AVAILABLE\n.*\] +64 MiB  small:3")
        self.assertEqual(listed("gpus")[0]["pinned_mib"], 64)

        command = ["create", "--profile=small", "--uuid", uuid.uuid4(), "--tenant=acme"]
        for size in ("--pinned-memory=4G", "--pinned-memory=4096M", "--tenant=acme"):
            (made,) = listed(*command, size)
            self.assertEqual((made["pinned_mib"], made["tenant"]), (4096, "acme"))
        self.assertRegex(migctl("slices").stdout, r"4096 MiB .* acme ")
        for size in ("2G", "0"):
            self.assertEqual(error_of(*command, "--pinned-memory", size), "conflict")
        for size in ("3M", "257G", "-2", "lots", ""):
            done = migctl("create", "--profile=small", "--pinned-memory", size, status=2)
            self.assertIn("--pinned-memory takes", done.stderr)
        made = [listed("create", "--profile=small", *o)[0] for o in ([], ["--pinned-memory=0"])]
        self.assertEqual([(s["pinned_mib"], s["tenant"]) for s in made], [(64, None), (0, None)])

    def test_a_slice_never_lacks_its_label_however_many_create_it_at_once(self):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        rig.register()
        for _ in range(3):
            self.daemon("sh", "-c", "while :; do :; done")
        for _ in range(20 if LONG else 2):
            name = str(uuid.uuid4())
            command = ["migctl", "create", "--json", "--profile=big", "--uuid", name, "--tenant"]
            other = create("big")
            racers = {
                subprocess.Popen([*command, tenant], **pipes): tenant
                for tenant in ("acme", "acme", "acme", "zed")
            }
            answers = [(json.loads(r.communicate()[0]), racers[r]) for r in racers]
            (created,) = (e for e in rig.events("created") if e["slice"] == name)
            for answer, tenant in answers:
                wanted = (None, tenant) if tenant == created["tenant"] else ("conflict", None)
                self.assertEqual((answer.get("error"), answer.get("tenant")), wanted, answer)
            rig.remove(name)
            rig.remove(other)

    def test_create_by_model(self):
        rig.register(0, model="NVIDIA A100-SXM4-80GB")
        rig.register(1, model="NVIDIA H100 80GB HBM3")
        (made,) = listed("create", "--profile=small", "--model", "h100")
        self.assertEqual((made["pci"], made["model"]), (PCI[1], "NVIDIA H100 80GB HBM3"))
        again = ["create", "--profile=small", "--uuid", made["slice"], "--model"]
        self.assertEqual(error_of(*again, "A100-80gb"), "conflict")
        self.assertEqual(error_of("create", "--profile=small", "--model=a10"), "unknown-model")

    def test_each_failure_has_a_code(self):
        self.assertEqual(error_of("create", "--profile=big"), "unavailable")
        used, idle, missing = rig.ready_slice("big"), create("big"), uuid.uuid4()
        self.enterContext(Device(used))
        retry = ["create", "--profile=big", "--uuid", idle]
        for code, *argv in [
            ("unknown-profile", "create", "--profile=huge"),
            ("unknown-gpu", "cordon", PCI[1]),
            ("full", "create", "--profile=small"),
            ("conflict", "create", "--profile=small", "--uuid", idle),
            ("timeout", *retry, "--timeout=0"),
            ("in-use", "remove", "--missing-ok", used),
            ("gone", "remove", missing),
            ("gone", "revoke", 99),
            ("timeout", "drain", "--timeout=0", PCI[0]),
            ("stranded", *retry, "--wait"),
            ("unavailable", "create", "--profile=small"),
        ]:
            self.assertEqual(error_of(*argv), code, argv)
        self.assertEqual(listed("uncordon", PCI[0])[0]["state"], "active")
        rig.report(idle, "failed", reason="why")
        self.assertEqual(error_of(*retry, "--wait"), "slice-failed")
        self.assertEqual(listed("revoke", used), [{"lease": 1, "revoked": True}])
        self.assertEqual(
            listed("remove", "--missing-ok", missing, idle),
            [{"slice": str(missing), "removed": False}, {"slice": idle, "removed": True}],
        )

    def test_create_explains_each_failure(self):
        migd = self.migd("a30")
        for argv, status, words in [
            ([], 2, "--profile is missing"),
            (["--profile", "9g"], 1, "no GPU has the profile 9g"),
            (["--profile", "1g.6gb", "--gpu", "ff:00.0"], 1, "no such GPU"),
            (["--profile", "1g.6gb", "--uuid", "17"], 2, "not a UUID"),
            (["--profile", "1g.6gb", "--tenant", "a\tb"], 2, "--tenant takes"),
        ]:
            self.assertIn(words, migctl("create", *argv, status=status).stderr)
        self.assertEqual(listed("slices"), [])

        sim(0, "fail", "nvmlDeviceCreateGpuInstanceWithPlacement", "NO_PERMISSION")
        failed = migctl("create", "--profile", "2g.12gb", "--wait", status=1)
        self.assertRegex(failed.stderr, f"{failed.stdout.strip()} is failed: .* Permissions")
        migd.stop()
        late = migctl("create", "--profile", "2g.12gb", "--timeout", 1, status=1)
        self.assertIn("is pending: migd is not running", late.stderr)
        self.assertIn("room for", migctl("create", "--profile", "1g.6gb", status=1).stderr)

    def test_remove_names_the_holder_and_does_not_hang(self):
        name, idle = rig.ready_slice(), rig.ready_slice()
        with Device(name):
            holder = f"{name} is held by python3, process {os.getpid()}"
            self.assertIn(holder, migctl("remove", name, idle, status=1).stderr)
            self.assertEqual([found["slice"] for found in listed("slices")], [name])
            for _ in range(2):
                done = migctl("remove", "--unplug", "--timeout", 1, name, status=1)
                self.assertIn(holder, done.stderr)
        wait_for(lambda: not listed("slices"), "the pending removal")
        self.assertIn("no slice", migctl("remove", name, status=1).stderr)

    def test_without_privilege_or_module(self):
        program = shutil.copy(shutil.which("migctl"), self.dir)
        self.dir.chmod(0o755)
        denied = run(program, "events", status=1, cwd="/", **rig.NOBODY)
        self.assertEqual((denied.stdout, "as root" in denied.stderr), ("", True))
        denied = run(program, "slices", "--json", status=1, cwd="/", **rig.NOBODY)
        self.assertEqual(json.loads(denied.stdout)["error"], "permission")
        rig.unload_module()
        self.assertIn("modprobe mig_mdev", migctl("gpus", status=1).stderr)
        self.assertEqual(error_of("gpus"), "no-module")


class Maintenance(HostTest):
    def reboot(self, migd):
        migd.stop()
        rig.reload_module()
        shutil.rmtree("/run/mig-mdev/gpus")
        sim(0, "reboot")
        return self.migd("a30,a30")

    def test_a_cordon_outlasts_a_reboot(self):
        migd = self.migd("a30,a30")
        name = create("1g.6gb")
        migctl("cordon", "--reason", "fan", PCI[0])
        wait_slice(name)
        self.assertEqual((available("1g.6gb", 0), available("1g.6gb", 1)), (0, 4))
        self.assertEqual(listed("create", "--profile", "1g.6gb")[0]["pci"], PCI[1])

        migd = self.reboot(migd)
        gpu = listed("gpus")[0]
        self.assertEqual((gpu["state"], gpu["reason"], available("1g.6gb")), ("cordoned", "fan", 0))
        migd.stop()
        migctl("uncordon", PCI[0])
        self.reboot(migd)
        self.assertEqual(available("1g.6gb"), 4)

    def test_a_drain_waits_for_leases_then_lets_go(self):
        self.migd("a30,a30")
        used, idle = create("1g.6gb"), create("2g.12gb")
        wait_slice(used)
        wait_slice(idle)
        with Device(used):
            self.assertIn("still", migctl("drain", "--timeout", 1, PCI[0], status=1).stderr)
            wait_for(lambda: len(instances()) == 1, "the idle instance to go")
            self.assertEqual(rig.get_slice(used)["state"], "ready")
            self.assertTrue(rig.holders("nvidia0"))
        migctl("drain", "--wait", PCI[0])
        self.assertEqual((instances(), rig.holders("nvidia0")), ([], set()))
        self.assertTrue(rig.holders("nvidia1"))
        wait_slice(create("1g.6gb", 1))
        self.assertEqual(rig.holders("nvidia0"), set())
        migctl("uncordon", PCI[0])
        wait_slice(used)
        wait_slice(idle)

    def test_a_new_driver_that_renames_the_profiles(self):
        self.migd("a30", "--rescan", "1")
        wait_slice(create("1g.6gb"))
        migctl("drain", "--wait", PCI[0])
        rig.write(DRIVER / "unbind", PCI[0])
        try:
            wait_for(lambda: not rig.get_gpu(), "the GPU to be unregistered")
            sim(0, "rename")
        finally:
            rig.write(DRIVER / "bind", PCI[0])
        wait_for(lambda: rig.get_gpu().get("state") == "drained", "it to come back drained")
        migctl("uncordon", PCI[0])
        wait_slice(create("1g.7gb"))

    def test_new_names_wait_for_the_old_slices(self):
        def names():
            return [profile["name"] for profile in rig.get_gpu().get("profile", [])]

        self.migd("a30")
        name = create("1g.6gb")
        migctl("drain", "--wait", PCI[0])
        sim(0, "rename")
        migctl("uncordon", PCI[0])
        wait_slice(name)
        rig.remove(name)
        wait_for(lambda: "4g.25gb" in names(), "the new names")
        wait_slice(create("4g.25gb"))


class Doctor(HostTest):
    def faults(self, *options):
        done = migctl("doctor", "--json", "--ledger", self.dir / "db", *options, status=None)
        faults = [found for found in map(json.loads, done.stdout.splitlines()) if not found["ok"]]
        self.assertEqual(done.returncode, bool(faults))
        self.assertTrue(all(fault["mend"] for fault in faults))
        return " | ".join(f"{fault['check']}: {fault['finding']}" for fault in faults)

    def test_it_finds_each_fault_until_all_is_well(self):
        rig.unload_module()
        self.assertRegex(self.faults(), "^module: .* libcuda: .* nvml: .* migd is not .* ledger: ")
        rig.reload_module()
        run("mig-sim", "plug", "a30")
        sim(0, "mode", "off")
        self.assertRegex(self.faults("--simulate"), f"^gpu: {PCI[0]}: MIG mode is off")
        self.migd("a30", "--enable-mig")
        self.daemon("mig-meter", "--ledger", self.dir / "db")
        wait_for(lambda: "ledger" not in self.faults("--simulate"), "the ledger")
        self.assertEqual(self.faults("--simulate"), "")
        guests = LIBDIR / "guest/libcuda.so.1"
        self.assertIn("guest's library", self.faults("--simulate", "--cuda", guests))
