# SPDX-License-Identifier: GPL-2.0
"""migd against simulated GPUs that are slow, fail, and have other users."""

import os
import random
import signal
import time
from pathlib import Path

import rig
import vfio
from common import BUILD, LONG, run, wait_for
from rig import PCI, HostTest, available, create, instances, intents, remove, sim, wait_slice
from vfio import Device

CREATE_GPU = "nvmlDeviceCreateGpuInstanceWithPlacement"
CREATE_COMPUTE = "nvmlGpuInstanceCreateComputeInstance"
DESTROY_GPU = "nvmlGpuInstanceDestroy"
DESTROY_COMPUTE = "nvmlComputeInstanceDestroy"


def converged(foreign=()):
    """Waits until GPU 0 has a whole instance for each slice, the foreign ones, and no other."""

    def look():
        slices = [found for found in rig.dump("slice-get") if found["pci"] == PCI[0]]
        made = [i for i in sim(0, "show")["instances"] if (i["start"], i["profile"]) not in foreign]
        return sorted(
            (s.get("start"), s["profile"], s.get("instance"), True) for s in slices
        ) == sorted((i["start"], i["profile"], i["uuid"], i["sms"] > 0) for i in made)

    wait_for(look, "the instances to match the slices")
    assert set(foreign) <= set(instances())


class Carving(HostTest):
    def test_3g_then_4g(self):
        self.migd()
        wait_slice(create("3g.20gb"))
        create("4g.20gb")
        converged()
        self.assertEqual(instances(), [(0, "4g.20gb"), (4, "3g.20gb")])

    def test_the_whole_gpu_comes_and_goes(self):
        self.migd()
        name = create("7g.40gb")
        converged()
        self.assertEqual(sim(0, "show")["instances"][0]["sms"], 98)
        remove(name)
        converged()
        wait_for(lambda: not intents(), "the intent to go")

    def test_each_gpu_uses_its_own_profile_ids(self):
        self.migd("a100-40gb,h100-80gb")
        slices = [wait_slice(create("1g.10gb", gpu)) for gpu in (0, 1)]
        self.assertEqual([(s["profile-id"], s["size"]) for s in slices], [(15, 2), (19, 1)])
        self.assertEqual([instances(gpu)[0][1] for gpu in (0, 1)], ["1g.10gb"] * 2)

    def test_the_compute_instance_fills_the_gpu_instance(self):
        self.migd("h100-80gb")
        wait_slice(create("1g.20gb"))
        self.assertEqual(sim(0, "show")["instances"][0]["sms"], 26)

    def test_a_failed_compute_instance_is_rolled_back(self):
        self.migd()
        sim(0, "fail", CREATE_COMPUTE, "INSUFFICIENT_RESOURCES", 1)
        wait_slice(create("2g.10gb"), "failed")
        self.assertEqual((instances(), sim(0, "show")["made"], intents()), ([], 1, []))
        reason = "cannot create the compute instance: Insufficient Resources"
        self.assertIn(f"failed: {reason}", rig.migctl("slices").stdout)
        self.assertEqual([event["reason"] for event in rig.events("failed")], [reason])

    def test_a_slice_waits_for_an_instance_that_is_in_use(self):
        self.migd()
        old = create("7g.40gb")
        wait_slice(old)
        sim(0, "delay", DESTROY_GPU, 500)
        sim(0, "fail", DESTROY_GPU, "IN_USE")
        remove(old)
        new = create("1g.5gb")
        self.enterContext(Device(new))
        wait_for(lambda: not available("1g.5gb"), "the slots to be blocked")
        (found,) = rig.listed("slices")
        self.assertEqual((found["state"], instances()), ("pending", [(0, "7g.40gb")]))
        self.assertIn("7g.40gb instance cannot be destroyed: In use", found["reason"])
        sim(0, "clear")
        converged()
        self.assertEqual(rig.events("failed"), [])

    def test_a_slice_waits_for_the_engines_of_a_dying_instance(self):
        self.migd("a30")
        other, old = create("1g.6gb"), create("1g.6gb+me")
        converged()
        sim(0, "fail", DESTROY_GPU, "IN_USE")
        remove(old)
        new = create("2g.12gb+me")
        wait_for(lambda: "In use" in rig.get_slice(new).get("reason", ""), "the reason")
        self.assertEqual([rig.get_slice(n)["state"] for n in (other, new)], ["ready", "pending"])
        sim(0, "clear")
        converged()

    def test_an_instance_that_cannot_be_destroyed_fails_its_successor(self):
        self.migd()
        old = create("7g.40gb")
        wait_slice(old)
        sim(0, "delay", DESTROY_COMPUTE, 500)
        sim(0, "fail", DESTROY_COMPUTE, "UNKNOWN")
        remove(old)
        self.assertIn("Unknown Error", wait_slice(create("1g.5gb"), "failed")["reason"])

    def test_remove_then_create_on_a_full_gpu(self):
        self.migd()
        names = [create("3g.20gb"), create("4g.20gb")]
        converged()
        sim(0, "delay", DESTROY_GPU, 1000)
        remove(names[1])
        create("2g.10gb")
        create("2g.10gb")
        converged()

    def test_only_what_differs_is_changed(self):
        migd = self.migd()
        _, old = create("3g.20gb"), create("4g.20gb")
        converged()
        migd.stop()
        remove(old)
        create("4g.20gb")
        self.migd()
        converged()
        self.assertEqual(sim(0, "show")["made"], 2)

    def test_a_slice_that_is_opened_while_it_moves(self):
        self.migd("a30")
        names = {wait_slice(name)["start"]: name for name in [create("1g.6gb") for _ in range(4)]}
        remove(names[1])
        remove(names[3])
        converged()
        sim(0, "delay", CREATE_GPU, 2000)
        create("2g.12gb")
        (moved,) = rig.events("moved")
        self.enterContext(Device(moved["slice"]))
        converged()

        ready = [e for e in rig.events("ready") if e["slice"] == moved["slice"]]
        self.assertEqual([e["start"] for e in ready if e["seq"] > moved["seq"]], [moved["start"]])
        (pid,) = wait_for(lambda: rig.processes("mig-worker"), "the worker")
        nodes = Path(f"/proc/{pid}/root/run/mig-mdev/sim/dev/nvidia-caps")
        wait_for(lambda: "Uid:\t0" not in Path(f"/proc/{pid}/status").read_text(), "the sandbox")
        seen = [text.split()[0] for node in nodes.iterdir() if (text := node.read_text())]
        self.assertEqual(seen, [rig.get_slice(moved["slice"])["instance"]])

    def test_a_slow_gpu_delays_no_other(self):
        self.migd("a30,a30")
        sim(0, "delay", CREATE_GPU, 600000)
        slow = create("1g.6gb", 0)
        wait_for(intents, "the slow GPU to begin")
        wait_slice(create("1g.6gb", 1))
        self.assertEqual(rig.get_slice(slow)["state"], "pending")


class Strangers(HostTest):
    def test_an_instance_that_was_there_first(self):
        run("mig-sim", "plug", "a100-40gb")
        sim(0, "create", "3g.20gb", 4)
        self.migd()
        self.assertEqual((available("3g.20gb"), available("1g.5gb")), (1, 4))
        name = create("3g.20gb")
        converged([(4, "3g.20gb")])
        self.assertEqual(rig.listed("gpus")[0]["map"], "aaaa####")
        remove(name)
        converged([(4, "3g.20gb")])

    def test_one_that_comes_and_goes_later(self):
        self.migd("a100-40gb", "--rescan", "1")
        sim(0, "create", "4g.20gb", 0)
        wait_for(lambda: available("1g.5gb") == 3, "the slots to be blocked")
        sim(0, "destroy", 0)
        wait_for(lambda: available("1g.5gb") == 7, "the slots to be free")

    def test_one_that_takes_the_place_we_are_about_to(self):
        self.migd("a100-40gb", "--rescan", "3600")
        sim(0, "delay", CREATE_GPU, 8000)
        start = rig.get_slice(create("3g.20gb"))["start"]
        wait_for(intents, "migd to begin")
        sim(0, "create", "3g.20gb", start)
        sim(0, "clear")
        converged([(start, "3g.20gb")])

    def test_an_id_that_is_used_again_after_a_stranger_destroyed_its_instance(self):
        self.migd("a100-40gb", "--rescan", "3600", "--no-spares")
        old = wait_slice(create("1g.5gb"))
        sim(0, "destroy", old["start"])
        remove(old["slice"])
        self.assertNotEqual(wait_slice(create("3g.20gb"))["instance"], old["instance"])
        converged()

    def test_one_that_leaves_a_slice_no_place(self):
        self.migd().stop()
        name = create("7g.40gb")
        sim(0, "create", "1g.5gb", 3)
        self.migd("a100-40gb", "--rescan", "1")
        self.assertIn("someone else", wait_slice(name, "failed")["reason"])
        sim(0, "destroy", 3)
        converged()


class Restarts(HostTest):
    def test_killed_at_any_point(self):
        chance = random.Random(1)
        migd = self.migd()
        sim(0, "create", "1g.5gb", 6)
        for call in (CREATE_GPU, CREATE_COMPUTE, DESTROY_COMPUTE, DESTROY_GPU):
            sim(0, "delay", call, 200)
        wait_for(lambda: available("1g.5gb") == 6, "the stranger to be seen")
        names = []
        for _ in range(60 if LONG else 10):
            for _ in range(2):
                if offered := [p for p in rig.profiles("a100-40gb") if available(p)]:
                    names.append(create(chance.choice(offered)))
                if chance.random() < 0.7:
                    remove(names.pop(chance.randrange(len(names))))
            time.sleep(chance.random() * 1.5)
            migd.kill()
            migd = self.migd()
        converged([(6, "1g.5gb")])
        for name in names:
            remove(name)
        converged([(6, "1g.5gb")])
        self.assertEqual(rig.events("failed"), [])

    def test_a_half_made_instance_is_finished_or_rolled_back(self):
        for wanted in (True, False):
            migd = self.migd()
            sim(0, "delay", CREATE_COMPUTE, 600000)
            name = create("3g.20gb")
            wait_for(instances, "the GPU instance")
            migd.kill()
            sim(0, "clear")
            if not wanted:
                remove(name)
            made = sim(0, "show")["made"]
            migd = self.migd()
            converged()
            self.assertEqual(sim(0, "show")["made"], made)
            if wanted:
                remove(name)
                converged()
            migd.stop()

    def test_the_next_migd_kills_and_releases_an_old_worker(self):
        migd = self.migd()
        name = create("1g.5gb")
        device = self.enterContext(Device(name))
        (pid,) = wait_for(lambda: rig.processes("mig-worker"), "the worker")
        cgroup = Path("/run/mig-mdev/leases/1.cgroup").resolve()
        self.assertEqual((cgroup / "cgroup.procs").read_text(), f"{pid}\n")
        os.kill(pid, signal.SIGSTOP)
        migd.kill()
        device.close()
        self.migd()
        wait_for(lambda: rig.events("activity"), "the worker's release")
        self.assertEqual(rig.processes("mig-worker"), [])
        wait_for(lambda: not cgroup.exists(), "the cgroup to go")

    def test_a_lease_has_a_cpu_limit(self):
        for options, quota in ([], "200000"), (["0.25"], "25000"), (["none"], "max"):
            migd = self.migd("a100-40gb", *(f"--lease-cpu={value}" for value in options))
            with Device(name := create("1g.5gb")):
                wait_for(lambda: rig.processes("mig-worker"), "the worker")
                cgroup = Path(f"/run/mig-mdev/leases/{rig.get_slice(name)['lease']}.cgroup")
                self.assertEqual((cgroup / "cpu.max").read_text(), f"{quota} 100000\n")
            wait_for(lambda: not rig.processes("mig-worker"), "the worker to end")
            migd.stop()
        for bad in ("0", "", "-1", "nan", "2x", "1e9"):
            self.assertIn("--lease-cpu takes", run("migd", "--lease-cpu", bad, status=2).stderr)
        run("migd", "--lease-cpu", 1, "--cgroup", "none", status=2)

    def test_only_one_migd_runs(self):
        self.migd()
        self.assertIn("another migd", run("migd", "--simulate", "a100-40gb", status=1).stderr)


class Faults(HostTest):
    def leased(self, *options):
        self.migd("a100-40gb", "--rescan", "1", *options)
        names = create("1g.5gb"), create("2g.10gb")
        converged()
        device = self.enterContext(Device(names[0]))
        return *names, device

    def test_a_lost_gpu(self):
        used, unused, device = self.leased()
        sim(0, "lose")
        wait_for(lambda: device.get(vfio.REGS, vfio.STATUS) == vfio.FAILED, "the guest to be told")
        for name in (used, unused):
            self.assertIn("GPU is lost", wait_slice(name, "failed")["reason"])
        self.assertEqual((rig.listed("gpus")[0]["health"], available("1g.5gb")), ("lost", 0))
        device.close()
        sim(0, "reset")
        wait_for(lambda: rig.get_gpu()["health"] != "lost", "the GPU to be back")
        rig.migctl("uncordon", PCI[0])
        converged()

    def test_a_reset_gpu(self):
        used, unused, device = self.leased()
        sim(0, "reset")
        wait_for(lambda: device.get(vfio.REGS, vfio.STATUS) == vfio.FAILED, "the guest to be told")
        wait_for(lambda: instances() == [(rig.get_slice(unused)["start"], "2g.10gb")], "the other")
        self.assertEqual({event["slice"] for event in rig.events("failed")}, {used, unused})
        self.assertIn("reset", rig.get_slice(used)["reason"])
        device.close()
        converged()

    def test_errors_are_heard_after_the_watcher_has_died(self):
        migd = self.migd()

        def watchers():
            return rig.children(*rig.children(migd.process.pid))

        (first,) = wait_for(watchers, "the watcher")
        os.kill(first, signal.SIGKILL)
        migd.wait_log("watches for errors has died")
        wait_slice(create("1g.5gb"))
        sim(0, "xid", 31)
        wait_for(lambda: rig.events("error"), "the event")

    def test_an_xid_names_its_slice(self):
        used, *_ = self.leased()
        sim(0, "xid", 31, rig.get_slice(used)["start"])
        (event,) = wait_for(lambda: rig.events("error"), "the event")
        self.assertEqual((event["slice"], event["xid"], event["reason"]), (used, 31, "Xid 31"))
        self.assertEqual(rig.get_gpu()["state"], "active")

    def test_unusable_gpus_get_one_line_each(self):
        models = "a30,a30,a30,a30"
        run("mig-sim", "plug", models)
        for gpu, mode in enumerate(("off", "pending", "none")):
            sim(gpu, "mode", mode)
        migd = self.migd(models, "--rescan", "1", gpus=[3])
        wait_slice(create("1g.6gb", 3))
        time.sleep(3)
        lines = sorted(migd.log().splitlines())
        self.assertEqual(len(lines), 4, lines)
        for line, words in zip(lines, ("mode is off", "is pending", "has no MIG"), strict=False):
            self.assertIn(words, line)
        self.assertFalse(sim(0, "show")["mig"])

    def test_enable_mig_after_a_reboot(self):
        run("mig-sim", "plug", "a100-40gb,h100-80gb")
        for gpu in (0, 1):
            sim(gpu, "reboot")
        self.assertEqual([sim(gpu, "show")["mig"] for gpu in (0, 1)], [True, False])
        self.migd("a100-40gb,h100-80gb", "--enable-mig")
        wait_slice(create("1g.10gb", 1))

    def test_one_line_for_a_bad_library_or_model(self):
        for options, words in [
            ([], "install NVIDIA's driver"),
            (["--simulate", "a30", "--nvml", BUILD / "testing/old-nvml.so"], "too old"),
            (["--simulate", "a30", "--gpu", "GPU-none"], "names no GPU"),
        ]:
            self.assertRegex(run("migd", *options, status=1).stderr, f"^migd: .*{words}.*\n$")
        self.assertIn("choose from a30", run("migd", "--simulate", "a31", status=1).stderr)
        self.assertIn("power of two", run("migd", "--channels", 3, status=2).stderr)

    def test_choosing_gpus(self):
        self.migd("a30,a30,a30").stop()
        kept = create("1g.6gb", 1)
        self.migd("a30,a30,a30", "--gpu", sim(2, "show")["uuid"])
        wait_slice(kept)
        wait_for(lambda: not rig.get_gpu(0), "the first GPU to go")
        remove(kept)
        wait_for(lambda: [gpu["pci"] for gpu in rig.dump("gpu-get")] == [PCI[2]], "the second")
        self.assertEqual(instances(1), [])
