# SPDX-License-Identifier: GPL-2.0
"""The guest's driver on Debian's kernel: extents, where the BARs lie, unplug and kexec."""

import json
import os
import re
import unittest
from pathlib import Path

import rig
import stock
from common import LONG, run, wait_for
from hypervisors import CloudHypervisor, Qemu, RestoredCloudHypervisor
from rig import PCI, HostTest, create, needs_cloud_hypervisor

GIB = 1 << 30
SYSFS = "/sys/class/misc/mig-guest0"
DIRECT_IO = "echo 1 >/sys/module/mig_guest/parameters/direct_io"
slow = unittest.skipUnless(LONG, "this is slow in an emulated guest: see make test-long")
needs_released = unittest.skipUnless(
    stock.RELEASED.exists(), "make test-long builds the released modules, if there is git history"
)


def bare_slice(pinned_mib, gpu=0):
    """A ready slice that never gets a worker, as the driver alone needs none."""
    rig.register(gpu, **{"pinned-mib": pinned_mib, "channel-size": 8 << 20, "channels": 32})
    name = create("small", gpu)
    rig.report(name)
    return name


class GuestTest(HostTest):
    def boot(self, kind, *slices, options=(), **contents):
        vm = self.enterContext(stock.guest(kind, self.dir, **contents)(self.dir, slices, options))
        vm.booted()
        vm.sh(stock.LOAD)
        return vm

    @staticmethod
    def plug(vm, name):
        vm.plug(name)
        vm.sh("until [ -c /dev/mig-guest0 ]; do sleep 0.1; done")

    @staticmethod
    def unplugged(count):
        wait_for(lambda: len(rig.events("checkin")) == count, "the unplug")

    @staticmethod
    def hold(vm, what=""):
        """Starts a process that keeps 4 MiB until let_go()."""
        vm.sh(f"rm -f /go /said; mkfifo /go; try-driver outlive {what} <>/go >/said &")
        vm.sh("until grep -q holding /said; do kill -0 $! && sleep 0.1 || exit; done")

    @staticmethod
    def let_go(vm):
        """Returns why its channel ended."""
        return re.search(r"ended: (\w+)", vm.sh("echo >/go; wait $! && cat /said"))[1]

    @staticmethod
    def all_free(vm):
        vm.sh(f"until cmp -s {SYSFS}/pinned_mib {SYSFS}/pinned_free_mib; do sleep 0.1; done")

    @staticmethod
    def take(vm):
        return int(re.search(r"took (\d+) MiB", vm.sh("try-driver take"))[1])

    def assert_write_back(self, vm):
        """By QEMU's account of the page tables, and above the range that the MTRRs name."""
        self.assertRegex(vm.sh("cat /proc/mtrr"), r"base=0x0c0000000 .*1024MB.*uncachable")
        vm.send("try-driver spin")
        addresses = vm.expect(r"mapped (\w+) (\w+)\n").groups()

        def entries():
            table = vm.api("human-monitor-command", **{"command-line": "info tlb"})
            return re.findall(rf"^0*(?:{'|'.join(addresses)}): (\w+) (\S+)", table, re.M)

        found = wait_for(entries, "the process to be on the CPU")
        self.assertEqual(len(found), 2)
        for physical, flags in found:
            self.assertGreaterEqual(int(physical, 16), 4 * GIB)
            self.assertFalse(set(flags) & set("CT"), flags)
        vm.sh("")


class Extents(GuestTest):
    def disk(self, name, device):
        (self.dir / name).write_bytes(os.urandom(1 << 20))
        drive = f"file={self.dir / name},if=none,id={name},format=raw"
        return "-drive", drive, "-device", f"{device},drive={name}"

    def test_a_slices_life_behind_a_root_port(self):
        self.migd("a100-40gb", "--pinned-memory", "16M")
        disks = *self.disk("a", "virtio-blk-pci"), *self.disk("b", "nvme,serial=1")
        drivers = "virtio_pci", "virtio_blk", "nvme"
        vm = self.boot(Qemu, create("1g.5gb"), options=disks, drivers=drivers)
        self.assertLess(int(vm.sh(f"sed -n 3p {SYSFS}/device/resource").split()[0], 16), 4 * GIB)
        self.assertIn("direct: EFAULT", vm.sh("try-driver direct /dev/vda"))
        vm.sh(DIRECT_IO)
        self.assertIn("direct: right", vm.sh("try-driver direct /dev/nvme0n1"))
        for check in "own", "late-io":
            self.all_free(vm)
            vm.sh(f"try-driver {check}")
        self.all_free(vm)
        self.assert_write_back(vm)

        self.hold(vm)
        rig.sim(0, "lose")
        vm.sh("until grep -q ended /said; do sleep 0.1; done")
        vm.unplug()
        self.unplugged(1)
        self.assertEqual(self.let_go(vm), "EIO")

    @slow
    def test_direct_io_through_a_virtio_disk_that_the_guest_bounces(self):
        self.migd("a100-40gb", "--pinned-memory", "16M")
        disk = self.disk("a", "virtio-blk-pci,disable-legacy=on,iommu_platform=on")
        vm = self.boot(Qemu, create("1g.5gb"), options=disk, drivers=["virtio_pci", "virtio_blk"],
                       arguments="swiotlb=force")  # fmt: skip
        self.assertIn("direct: right", vm.sh(f"{DIRECT_IO}; try-driver direct /dev/vda"))

    @slow
    def test_the_root_bus_revocation_and_unloading(self):
        name = bare_slice(16)
        vm = self.boot(Qemu.but(ports=0), name)
        self.assert_write_back(vm)
        for _ in range(2):
            vm.sh("rmmod mig_guest && insmod /modules/mig_guest.ko direct_io=1")
            vm.sh("try-driver own && try-driver late-io")
        self.hold(vm)
        self.assertEqual(vm.sh(f"cat {SYSFS}/pinned_*mib").split(), ["12", "16"])
        rig.migctl("revoke", rig.get_slice(name)["lease"])
        self.assertEqual(self.let_go(vm), "EKEYREVOKED")

    @slow
    def test_a_kernel_without_struct_pages_for_them(self):
        kind = stock.guest(Qemu, self.dir).but(kernel=Qemu.kernel)
        vm = self.enterContext(kind(self.dir, [bare_slice(16)]))
        vm.booted()
        vm.sh("try-driver own")
        self.assertIn("Bad address", vm.sh("try-driver late-io", status=1))
        self.assert_write_back(vm)
        self.hold(vm)
        vm.unplug()
        self.unplugged(1)
        self.assertEqual(self.let_go(vm), "ENODEV")

    @slow
    def test_an_unplug_waits_for_io(self):
        vm = self.boot(Qemu, bare_slice(16))
        vm.sh(DIRECT_IO)
        self.hold(vm, "io")
        vm.unplug()
        vm.expect("waiting for I/O on pinned memory")
        self.assertEqual(rig.events("checkin"), [])
        self.assertEqual(self.let_go(vm), "ENODEV")
        self.unplugged(1)

    @slow
    @needs_cloud_hypervisor
    def test_a_restored_process_shares_nothing_with_a_new_one(self):
        vm = self.boot(CloudHypervisor, bare_slice(16))
        self.hold(vm)
        vm.api("vm.pause")
        vm.api("vm.snapshot", destination_url=f"file://{vm.dir}")
        vm.kill()
        self.unplugged(1)
        restored = self.enterContext(RestoredCloudHypervisor(self.dir))
        restored.api("vm.restore", source_url=f"file://{vm.dir}")
        restored.api("vm.resume")
        self.assertEqual(self.take(restored), 12)
        self.assertEqual(self.let_go(restored), "EPIPE")
        self.assertEqual(self.take(restored), 16)


@slow
class LargeBars(GuestTest):
    def boot_with_32_gib(self, kind):
        vm = self.boot(kind, bare_slice(32 << 10))

        def free_mib():
            return int(vm.sh("grep MemFree /proc/meminfo").split()[1]) >> 10

        before = free_mib()
        vm.sh(f"{DIRECT_IO}; try-driver own")
        self.assertEqual(self.take(vm), 32 << 10)
        # Struct pages for all of it would take 512 MiB.
        self.assertLess(before - free_mib(), 80)
        self.assertIn("need more guest RAM", vm.sh("dmesg"))
        status = Path(f"/proc/{vm.process.pid}/status").read_text()
        self.assertEqual(re.findall(r"Vm(?:Lck|Pin):\s*(\d+)", status), ["0", "0"])

    def test_qemu(self):
        self.boot_with_32_gib(Qemu.but(reserve=None))

    @needs_cloud_hypervisor
    def test_cloud_hypervisor(self):
        self.boot_with_32_gib(CloudHypervisor)

    def test_hotplug_into_reserved_room(self):
        vm = self.boot(Qemu.but(reserve="64G", ports=1))
        self.plug(vm, bare_slice(32 << 10))
        self.assertEqual(self.take(vm), 32 << 10)

    def test_hotplug_into_room_for_either_bar_but_not_both(self):
        vm = self.boot(Qemu.but(reserve="512M"))
        self.plug(vm, bare_slice(512))
        self.assertEqual(self.take(vm), 512)

    def test_a_bar_beyond_the_guests_address_bits(self):
        narrow = "-cpu", "host,host-phys-bits=off,phys-bits=36"
        vm = self.boot(Qemu.but(reserve=None), bare_slice(128 << 10), options=narrow)
        vm.sh("try-driver no-extents")
        self.assertIn("no pinned memory", vm.sh("dmesg"))

    def test_hotplug_without_reserved_room(self):
        small, large = bare_slice(2 << 10), bare_slice(64 << 10, gpu=1)
        rng = "-device", "pcie-root-port,id=other,chassis=9", "-device", "virtio-rng-pci,bus=other"
        vm = self.boot(Qemu.but(reserve=None), options=rng, drivers=["virtio_pci", "virtio_rng"])
        self.plug(vm, large)
        self.assertIn("no pinned memory: no room for its BAR of 65536 MiB", vm.sh("dmesg"))
        self.assertEqual(vm.sh(f"try-driver no-extents && cat {SYSFS}/pinned_mib").strip(), "0")
        vm.unplug()
        self.unplugged(1)
        self.plug(vm, small)
        self.assertEqual(self.take(vm), 2 << 10)
        self.assert_write_back(vm)
        vm.sh("head -c 4096 /dev/hwrng >/dev/null")

    def test_a_shared_bridge_stays_and_the_driver_says_so(self):
        port = ["-device", "pcie-root-port,id=port0,chassis=0"]
        slices = bare_slice(16), bare_slice(0, gpu=1)
        for function, name in enumerate(slices):
            where = f"bus=port0,addr=0.{function},multifunction=on"
            port += "-device", f"vfio-pci,sysfsdev={rig.SLICES / name},{where}"
        vm = self.boot(Qemu.but(ports=0), options=port)
        self.assertRegex(vm.sh("try-driver own"), "BAR 2 is uncached.*root port of its own")


@slow
class Kexec(GuestTest):
    def busy_guest(self, kind, **contents):
        """Returns a guest in which two processes compute, and their workers."""
        self.migd("a100-40gb", *self.options)
        vm = self.boot(kind, create("1g.5gb"), kexec=True, **contents)
        for log in "/1", "/2":
            vm.sh(f"matmul --rounds 1000000 >{log} &")
            vm.sh(f"until grep -q 'round 3' {log}; do sleep 0.2; done; kill -STOP $!")
        workers = {channel["pid"] for channel in rig.dump("channel-get") if channel.get("pid")}
        self.assertEqual(len(workers), 2)
        return vm, workers

    options = "--pinned-memory", "16M"

    def kexec(self, vm, how="now"):
        load = f"kexec {how} /vmlinuz /initramfs '{vm.cmdline} nokaslr irqpoll nr_cpus=1'"
        vm.send(load + (" && echo c >/proc/sysrq-trigger" if how == "crash" else ""))
        vm.booted()
        if how == "crash":
            self.assertIn("sysrq triggered crash", vm.text)
            vm.text, vm.seen = "", 0

    def assert_gone(self, workers):
        wait_for(lambda: not workers & set(rig.processes("mig-worker")), "the old workers to go")

    def assert_the_new_driver_ends(self, vm, workers):
        self.assertLessEqual(workers, set(rig.processes("mig-worker")))
        vm.sh(stock.LOAD)
        self.assert_gone(workers)
        self.assertIn("correct", vm.sh("matmul"))
        self.assertEqual(len(rig.events("checkout")), 1)

    def test_the_old_kernel_closes_its_channels(self):
        vm, workers = self.busy_guest(Qemu)
        self.kexec(vm)
        self.assert_gone(workers)
        vm.sh(stock.LOAD)
        self.assertIn("correct", vm.sh("matmul"))
        self.assertEqual(self.take(vm), 16)

    def test_a_crash_kernel_closes_them(self):
        vm, workers = self.busy_guest(Qemu, arguments="crashkernel=192M")
        self.hold(vm)
        self.kexec(vm, "crash")
        self.assert_the_new_driver_ends(vm, workers)
        self.assertEqual(self.take(vm), 16)

    @needs_released
    def test_from_the_released_driver_on_the_released_module(self):
        rig.unload_module()
        run("insmod", stock.RELEASED / "mig_mdev.ko")
        rig.netlink.cache_clear()
        self.options = ()
        vm, workers = self.busy_guest(Qemu, released=True)
        self.kexec(vm)
        self.assert_the_new_driver_ends(vm, workers)
        vm.sh("try-driver no-extents")

    @needs_released
    def test_from_the_released_driver_with_pinned_memory(self):
        vm, workers = self.busy_guest(Qemu, released=True)
        self.kexec(vm)
        self.assert_the_new_driver_ends(vm, workers)
        self.assertEqual(self.take(vm), 16)


class Doctor(GuestTest):
    def warnings(self, check, *prefix):
        done = run(*prefix, "migctl", "doctor", "--simulate", "--json", status=None)
        found = [f for f in map(json.loads, done.stdout.splitlines()) if f["check"] == check]
        self.assertTrue(all(f["ok"] and f["warning"] == bool(f["mend"]) for f in found), found)
        return [f["finding"] for f in found if f["warning"]]

    def test_it_knows_which_hosts_give_a_guest_the_caches(self):
        script = "mount --bind $0/release /proc/sys/kernel/osrelease && "
        script += 'mount --bind $0/cpu /proc/cpuinfo && exec "$@"'
        for release, vendor, expected in (
            ("6.1.0-40-amd64", "GenuineIntel", []),
            ("6.2.0", "GenuineIntel", ["WBINVD", "MTRR"]),
            ("6.10.14", "GenuineIntel", ["WBINVD", "MTRR"]),
            ("6.8.0-45-generic", "AuthenticAMD", ["WBINVD"]),
            ("6.11.0", "GenuineIntel", ["WBINVD"]),
            ("7.3.8+deb13", "GenuineIntel", ["WBINVD"]),
        ):
            (self.dir / "release").write_text(f"{release}\n")
            cpu = Path("/proc/cpuinfo").read_text()
            (self.dir / "cpu").write_text(re.sub("(?m)^(vendor_id.*: ).*", rf"\1{vendor}", cpu))
            found = self.warnings("caches", "unshare", "--mount", "sh", "-c", script, self.dir)
            self.assertEqual(re.findall("WBINVD|MTRR", " ".join(found)), expected, release)

    @unittest.skipUnless(os.environ.get("MIG_VM_IOMMU"), "this needs MIG_VM_IOMMU=1")
    def test_a_real_device_pins_the_whole_bar(self):
        for name, data in stock.modules(["vfio_pci"]).items():
            (self.dir / "module").write_bytes(data)
            if not Path("/sys/module", Path(name).stem.replace("-", "_")).exists():
                run("insmod", self.dir / "module")
        self.enterContext(rig.one_cpu())
        real = Path("/sys/bus/pci/devices", PCI[7])
        self.addCleanup(rig.write, "/sys/bus/pci/drivers/pci-stub/bind", PCI[7])
        self.addCleanup(rig.write, real / "driver_override", "\n")
        self.addCleanup(rig.write, real / "driver/unbind", PCI[7])
        rig.write(real / "driver/unbind", PCI[7])
        rig.write(real / "driver_override", "vfio-pci")
        rig.write("/sys/bus/pci/drivers_probe", PCI[7])

        def locked_mib(vm):
            status = Path(f"/proc/{vm.process.pid}/status").read_text()
            return int(re.search(r"VmLck:\s*(\d+)", status)[1]) >> 10

        name, plain = bare_slice(512), bare_slice(0, gpu=1)
        passed = "-device", f"vfio-pci,host={PCI[7]}"
        alone, beside = self.boot(Qemu, name), self.boot(Qemu, plain, options=passed)
        self.assertEqual((self.warnings("pinned"), locked_mib(alone)), ([], 0))
        without = locked_mib(beside)
        for vm in alone, beside:
            vm.kill()
        self.unplugged(2)

        vm = self.boot(Qemu, name, options=passed)
        (warning,) = self.warnings("pinned")
        self.assertRegex(warning, f"^{name} has 512 MiB.*PID {vm.process.pid}.* {PCI[7]}")
        self.assertAlmostEqual(locked_mib(vm) - without, 512, delta=4)
