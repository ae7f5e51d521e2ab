# SPDX-License-Identifier: GPL-2.0
"""What each hypervisor does to a slice in a VM's life, with the guest computing."""

import os
import signal
import subprocess
import threading
import time
from contextlib import suppress
from pathlib import Path

import hypervisors
import manual
import rig
from common import BUILD, run, wait_for
from console import Console
from rig import HostTest, create, needs_cloud_hypervisor, needs_iommufd
from vfio import group_node

FOREVER = "matmul --rounds 1000000"


class Life:
    def setUp(self):
        super().setUp()
        self.migd("a100-40gb,a100-40gb")
        self.name = create("1g.5gb")

    def boot(self, *slices, **options):
        vm = self.enterContext(self.kind(self.dir, slices, **options))
        self.assertEqual(len(vm.booted()), len(slices))
        return vm

    def compute(self, vm, prefix="", sms=14):
        self.assertRegex(vm.sh(f"{prefix} matmul"), f" {sms} SMs\ncorrect")

    def wait_checkins(self, count):
        wait_for(lambda: len(rig.events("checkin")) == count, f"checkin {count}")

    def test_a_template_is_restored_twice_at_once(self):
        self.kind = self.kind.but(migratable=True)
        vm = self.boot(self.name)
        saved = vm.save()
        vm.kill()
        slices = create("1g.5gb"), create("1g.5gb", 1)
        for copy in [self.enterContext(self.kind.restore(saved, [name])) for name in slices]:
            self.compute(copy)
            self.assertIn(self.name, copy.sh("cat /sys/class/misc/mig-guest0/slice"))
        links = [(event["slice"], event["from-slice"]) for event in rig.events("restored")]
        self.assertEqual(links, [(name, self.name) for name in slices])

    def test_a_job_is_restored_twice_at_once_and_the_copies_go_their_own_ways(self):
        def add(vm, amount):
            return int(vm.sh(f"echo {amount} >/in; head -n 1 /out").split()[-1])

        self.kind = self.kind.but(migratable=True)
        first, *others = (rig.movable("1g.5gb", gpu) for gpu in (0, 0, 1))
        vm = self.boot(first)
        vm.sh("mkfifo /in /out; tally <>/in 1<>/out & true")
        self.assertEqual(add(vm, 40), 40)
        saved = vm.save()
        vm.kill()
        left, right = (self.enterContext(self.kind.restore(saved, [name])) for name in others)
        self.assertEqual([add(left, 1), add(right, 500), add(left, 1)], [41, 540, 42])
        left.kill()
        self.assertEqual(add(right, 1), 541)

    def plug(self, vm):
        vm.plug(self.name)
        vm.sh("until [ -c /dev/mig-guest0 ]; do sleep 0.1; done")

    def test_hotplug_and_unplug(self):
        vm = self.boot()
        self.assertIn("CUDA_ERROR_NO_DEVICE", vm.sh("matmul", status=1))
        self.plug(vm)
        self.compute(vm)
        vm.unplug()
        self.wait_checkins(1)

        self.plug(vm)
        vm.send(FOREVER)
        vm.expect("round 3")
        vm.unplug()
        self.assertIn("failed: CUDA_ERROR", vm.finish(status=1))
        self.wait_checkins(2)
        self.plug(vm)
        self.compute(vm)

    def test_reboot_kill_and_start_again(self):
        vm = self.boot(self.name)
        vm.send(f"{FOREVER} & sleep 3; reboot -f")
        vm.expect("round 1")
        self.assertEqual(len(vm.booted()), 1)
        self.compute(vm)
        self.assertEqual(len(rig.events("checkout")), self.leases_with_a_reboot)

        vm.send(FOREVER)
        vm.expect("round 3")
        vm.kill()
        self.wait_checkins(self.leases_with_a_reboot)
        wait_for(lambda: not rig.processes("mig-worker"), "the workers to go")
        self.compute(self.boot(self.name))

    def test_the_vm_outlives_a_lost_gpu(self):
        vm = self.boot(self.name)
        vm.send(FOREVER)
        vm.expect("round 3")
        rig.sim(0, "lose")
        self.assertIn("failed: CUDA_ERROR", vm.finish(status=1))
        self.assertIn("failed", vm.sh("cat /sys/class/misc/mig-guest0/status"))
        vm.unplug()
        self.wait_checkins(1)
        self.name = create("1g.5gb", gpu=1)
        self.plug(vm)
        self.compute(vm)

    def test_the_manuals_command(self):
        arguments = manual.named(self.kind.name).split(maxsplit=1)[1]
        for path in (hypervisors.KERNEL, hypervisors.INITRAMFS):
            (self.dir / path.name).symlink_to(path)
        script = ["sh", "-c", f'UUID={self.name}; exec "$@" {arguments}', "sh", *self.kind.program]
        vm = self.enterContext(Console(script, cwd=self.dir))
        vm.finish()
        self.compute(vm)

    def test_two_slices_in_one_vm(self):
        other = create("3g.20gb")
        vm = self.boot(self.name, other)
        self.compute(vm, f"CUDA_VISIBLE_DEVICES={self.name}")
        self.compute(vm, f"CUDA_VISIBLE_DEVICES={other}", 42)

    def open_the_way(self, *paths):
        """Lets everyone reach the paths, by an overlay that only this VM sees."""
        for path in paths:
            for closed in [p for p in reversed(path.parents) if not p.stat().st_mode & 1][:1]:
                stubs = self.dir / f"stubs{len(list(self.dir.iterdir()))}"
                (stubs / path.relative_to(closed)).parent.mkdir(parents=True)
                run("mount", "-t", "overlay", "-o", f"lowerdir={stubs}:{closed}", "none", closed)
                self.addCleanup(run, "umount", "-l", closed)

    def test_no_root_in_the_hypervisor_or_the_guest(self):
        self.dir.chmod(0o755)
        self.open_the_way(rig.CACHE / "qemu", BUILD / "vm", Path(rig.CLOUD_HYPERVISOR or "/"))
        for node in ("/dev/kvm", *self.nodes()):
            os.chown(node, 65534, 65534)
        vm = self.boot(self.name, cwd="/", **rig.NOBODY)
        self.compute(vm, "su tenant -c")
        self.assertEqual(rig.events("checkout")[0]["uid"], 65534)

    def nodes(self):
        return [group_node(self.name)]


class Qemu(Life, HostTest):
    kind, leases_with_a_reboot = hypervisors.Qemu, 1

    def test_the_error_interrupt_ends_the_vm_for_good(self):
        rig.write("/sys/module/mig_mdev/parameters/error_interrupt", 1)
        vm = self.boot(self.name)
        self.compute(vm)
        rig.sim(0, "lose")
        vm.expect("Unrecoverable error")
        wait_for(lambda: vm.api("query-status")["status"] == "internal-error", "QEMU to stop it")
        self.assertRaisesRegex(AssertionError, "Resetting the Virtual Machine", vm.api, "cont")

    def test_remove_makes_the_guest_unplug(self):
        vm = self.boot(self.name)
        vm.send(FOREVER)
        vm.expect("round 3")
        rig.migctl("remove", "--unplug", "--timeout", 120, self.name)
        self.assertIn("failed: CUDA_ERROR", vm.finish(status=1))
        vm.sh("[ ! -e /dev/mig-guest0 ]")


@needs_iommufd
class QemuWithIommufd(Qemu):
    kind = hypervisors.QemuWithIommufd

    def nodes(self):
        node = next((rig.SLICES / self.name / "vfio-dev").iterdir()).name
        return ["/dev/iommu", f"/dev/vfio/devices/{node}"]


@needs_cloud_hypervisor
class CloudHypervisor(Life, HostTest):
    kind, leases_with_a_reboot = hypervisors.CloudHypervisor, 2

    def test_pause_and_resume(self):
        vm = self.boot(self.name)
        vm.send("matmul --until-eof")
        vm.expect("round 3")
        vm.api("vm.pause")
        vm.api("vm.resume")
        vm.expect("round 30")
        os.write(vm.line, b"\x04")
        self.assertIn("correct", vm.finish())

    def test_landlock(self):
        rule = f"path={group_node(self.name)},access=rw"
        self.compute(self.boot(self.name, options=["--landlock", "--landlock-rules", rule]))

    def let_go_with_a_remove_pending(self, let_go):
        vm = self.boot(self.name)
        remover = threading.Thread(target=rig.remove, args=[self.name])
        remover.start()
        wait_for(lambda: not (rig.SLICES / self.name / "remove").exists(), "the removal to begin")
        self.compute(vm)
        self.assertIn("held by cloud-hyperviso", rig.migctl("remove", self.name, status=1).stderr)
        let_go(vm)
        remover.join()
        self.assertEqual((len(rig.events("checkin")), rig.dump("slice-get")), (1, []))
        # Version 54 panics now: see Documentation/hypervisors.rst.
        with suppress(subprocess.TimeoutExpired):
            print(f"# Cloud Hypervisor's exit status: {vm.process.wait(10)}")

    def test_a_remove_that_is_pending_as_it_exits(self):
        self.let_go_with_a_remove_pending(lambda vm: vm.send("poweroff -f"))

    def test_a_remove_that_is_pending_as_it_unplugs(self):
        self.let_go_with_a_remove_pending(lambda vm: vm.unplug())

    def test_snapshot_and_restore(self):
        self.snapshot_and_restore(stall=False)

    def test_restoring_a_process_that_waits_for_its_worker(self):
        self.snapshot_and_restore(stall=True)

    def snapshot_and_restore(self, stall):
        vm = self.boot(self.name)
        vm.send(FOREVER)
        vm.expect("round 3")
        if stall:
            (channel,) = rig.dump("channel-get")
            os.kill(channel["pid"], signal.SIGSTOP)
            time.sleep(5)
        vm.api("vm.pause")
        vm.api("vm.snapshot", destination_url=f"file://{vm.dir}")
        vm.kill()
        self.wait_checkins(1)

        restored = self.enterContext(hypervisors.RestoredCloudHypervisor(self.dir))
        restored.api("vm.restore", source_url=f"file://{vm.dir}")
        restored.api("vm.resume")
        self.assertIn("failed: CUDA_ERROR", restored.finish(status=1, timeout=60))
        self.compute(restored)
