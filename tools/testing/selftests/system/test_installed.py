# SPDX-License-Identifier: GPL-2.0
"""The project as an operator installs it, in a Debian VM that cannot see this checkout."""

import functools
import json
import os
import shutil
import tempfile
import unittest
from pathlib import Path

import manual
from common import BUILD, LIBDIR, TOP, run
from console import Console
from programs import NVIDIA, PROGRAMS, make

VM = TOP / "tools/testing/vm"
SLICE = "0a1b2c3d-0000-4000-8000-00000000000a"
GPU, TYPE = "0000:00:10.0", "pci-stub-1g.5gb"
SLOW = 1500
# In place of a hypervisor: it fails unless its slice is there, with its label, when it starts.
EARLY_VM = f"""
[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=grep -x acme /sys/bus/mdev/devices/{SLICE}/tenant
[Install]
WantedBy=multi-user.target
"""
HOST_PACKAGES = "mig-mdev_*.deb mig-mdev-dkms_*.deb mig-license-server_*.deb"


def fetch(*argv):
    return Path(run(*argv).stdout.strip())


@functools.cache
def packages():
    """A temporary directory, with two releases of the packages in its 1 and 2."""
    built = tempfile.TemporaryDirectory()
    with tempfile.TemporaryDirectory() as clone:
        run("git", "clone", f"file://{TOP}", clone)
        for release in "12":
            run("make", "deb", cwd=clone, env=os.environ | {"DEB_CFLAGS_APPEND": "-O0"})
            shutil.copytree(f"{clone}/build/deb", f"{built.name}/{release}")
            run("sed", "-i", "1s/)/.1)/", f"{clone}/debian/changelog")
    return built


@unittest.skipUnless(os.getuid() == 0, "making a Debian system needs root")
class System(unittest.TestCase):
    timeout = 3600

    @classmethod
    def setUpClass(cls):
        cls.system, cls.qemu = fetch(VM / "fetch-system"), fetch(VM / "fetch", "qemu")
        cls.share = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        for path in (BUILD / "vm/small/vmlinux", BUILD / "vm/small/initramfs",
                     BUILD / "testing/matmul", BUILD / "testing/any-libc", PROGRAMS / "kernels.ptx",
                     NVIDIA / "cuda_runtime/lib/libcudart.so.12",
                     Path(__file__).with_name("inside.sh")):  # fmt: skip
            shutil.copy(path, cls.share)
        (cls.share / "hostdev.xml").write_text(manual.named("libvirt").replace("$UUID", SLICE))
        (cls.share / "vm.service").write_text(manual.named("unit") + EARLY_VM)
        cls.share.chmod(0o755)
        cls.install()

    @classmethod
    def share_packages(cls):
        for release in "12":
            shutil.copytree(f"{packages().name}/{release}", cls.share / release)

    @classmethod
    def natively(cls, script):
        """Compiling under emulation is slow. This uses a copy of the system that is not kept."""
        enter = """mount -t tmpfs tmpfs "$2" && cd "$2" && mkdir root upper work &&
            mount -t overlay -o "lowerdir=$0,upperdir=upper,workdir=work" overlay root &&
            mount --bind "$1" root/mnt && mount --rbind /dev root/dev &&
            mount --rbind /proc root/proc && chroot root sh -ec "$3" """
        with tempfile.TemporaryDirectory() as scratch:
            run("unshare", "-m", "sh", "-c", enter, cls.system / "root", cls.share, scratch, script)

    @classmethod
    def boot(cls):
        qemu, root = cls.qemu / "usr", cls.system / "root"
        disk = f"file={cls.system}/disk.img,format=raw,if=virtio,snapshot=on,cache=unsafe"
        cls.vm = cls.enterClassContext(Console([
            "env", f"LD_LIBRARY_PATH={qemu}/lib/x86_64-linux-gnu:{cls.qemu}/lib/x86_64-linux-gnu",
            qemu / "bin/qemu-system-x86_64",
            "-L", qemu / "share/qemu", "-L", qemu / "share/seabios",
            "-M", "q35", "-accel", "tcg", "-cpu", "max", "-smp", 3, "-m", "3G", "-nodefaults",
            "-display", "none", "-serial", "stdio", "-device", "pci-testdev,addr=10",
            "-drive", disk, "-drive", disk,
            "-kernel", root / "vmlinuz", "-initrd", root / "initrd.img",
            # It boots on one CPU, and CPU 0 runs no guest: vm/host says why.
            "-append", "console=ttyS0 loglevel=5 root=/dev/vda rw fsck.mode=skip mitigations=off "
            "systemd.show_status=0 no_timer_check maxcpus=1",
            "-virtfs", f"local,path={cls.share},mount_tag=share,security_model=none,readonly=on",
        ]))  # fmt: skip
        cls.booted()

    @classmethod
    def booted(cls):
        cls.vm.finish(timeout=SLOW)
        cls.vm.sh(". /mnt/inside.sh && start_cpus")

    def sh(self, command, status=0):
        try:
            return self.vm.sh(command, status, SLOW)
        except AssertionError as error:
            error.add_note(self.vm.sh("journalctl -n 30 -o cat -u 'mig*'", None, 30))
            raise

    def reboot(self):
        self.vm.send("systemctl reboot; sleep 600")
        self.booted()

    def leases_in(self, ledger="/var/lib/mig-mdev/ledger.db"):
        return json.loads(self.sh(f"migctl usage --json --ledger {ledger}"))["leases"]


class FromPackages(System):
    """The tests run in the order of their numbers, as the days of one host."""

    @classmethod
    def install(cls):
        cls.share_packages()
        cls.natively("dpkg -i /mnt/1/*-dkms_*.deb; dpkg -i /mnt/2/mig-mdev-dkms_*.deb")
        cls.boot()
        cls.vm.sh(f"cd /mnt/1 && {manual.named('walk-install')} && cd / && simulate", timeout=SLOW)

    def test_1_the_main_job(self):
        self.sh(f"echo {SLICE} >/sys/class/mdev_bus/{GPU}/mdev_supported_types/{TYPE}/create")
        self.sh(f"main_job {SLICE} && migctl remove {SLICE} && migctl doctor --simulate")
        self.assertEqual(self.leases_in(), 1)
        self.sh("ls /usr/share/man/man8/{migd,migctl,mig-meter,mig-license-server}.8*")
        self.sh("modprobe --showconfig | grep -x 'options nvidia_uvm uvm_disable_hmm=1'")
        self.sh("udevadm test --action=bind /sys/class/misc/mig-mdev 2>&1 | grep 'mig-mdev.rules'")

    def test_2_a_host_without_a_gpu_does_not_wait_for_migd(self):
        self.sh("systemctl stop migd mig-meter && rmmod mig_mdev && : >/etc/default/mig-mdev")
        self.sh("timeout 80 systemctl start migd", status=1)
        self.sh("simulate && systemctl start mig-meter")

    def test_2_no_libcuda_of_ours_on_a_host(self):
        self.assertNotRegex(self.sh("ldconfig -p"), "libcuda|libcublas|libnvidia")
        self.assertIn("conflicts", self.sh("dpkg -i /mnt/1/mig-guest_*.deb", status=1))

    def test_3_mdevctl(self):
        self.assertRegex(self.sh("mdevctl types"), f"{TYPE}\n +Available instances: 7")
        self.sh(f"mdevctl start -u {SLICE} -p {GPU} -t {TYPE}")
        self.assertIn(SLICE, self.sh("migctl slices"))
        self.sh(f"mdevctl stop -u {SLICE}")
        self.assertNotIn(SLICE, self.sh("migctl slices"))
        self.sh(f"UUID={SLICE} GPU={GPU} TYPE={TYPE}")
        for command in manual.named("mdevctl").splitlines():
            self.sh(command)
        self.assertIn("acme", self.sh("migctl slices"))

    def test_4_it_comes_back_after_a_reboot(self):
        self.sh("cp /mnt/vm.service /etc/systemd/system && systemctl enable vm")
        self.reboot()
        self.sh("await systemctl is-active vm && systemctl disable vm")
        self.sh(f"main_job {SLICE}")
        self.assertEqual(self.leases_in(), 2)

    def test_5_libvirt(self):
        parent = self.sh("virsh nodedev-dumpxml pci_0000_00_10_0")
        self.assertRegex(parent, rf"<type id='{TYPE}'>\s+<name>1g.5gb</name>")
        self.assertIn(SLICE.replace("-", "_"), self.sh("virsh nodedev-list --cap mdev"))
        self.sh("libvirt_guest && in_guest matmul && guest_says ^correct")
        self.assertNotIn('"uid": 0', self.sh("migctl leases --json"))
        self.sh("virsh destroy guest")

    def test_6_a_guest_from_the_guest_packages(self):
        self.sh(f"debian_guest {SLICE} && guest_says ^correct")
        self.sh(
            "guest_says '^squared: 7 10 15 22' && guest_says '^mig-smi: .*1g.5gb' && stop_guest"
        )

    def test_7_a_guest_computes_through_a_restart_and_an_upgrade(self):
        before, epoch = (
            self.leases_in(),
            self.sh("migctl events --json | tail -n1 | grep -o '\"epoch[^,]*'"),
        )
        self.sh(f"start_guest {SLICE} && in_guest 'matmul --size 4 --until-eof' && still_computing")
        self.sh("systemctl restart migd && still_computing")
        self.sh(f"cd /mnt/2 && dpkg -i {HOST_PACKAGES} && cd / && still_computing")
        status = self.sh("dkms status 2>/dev/null").strip()
        self.assertRegex(status, r"^mig-mdev/[\d.]+\.1, .*installed$")
        self.sh(f"in_guest $'\\004' && guest_says ^correct && stop_guest && main_job {SLICE}")
        self.assertIn(epoch.strip(), self.sh("migctl events --json | tail -n1"))
        self.assertEqual(self.leases_in(), before + 2)

    def test_7_workers_from_before_and_after_a_restart_can_share_memory(self):
        job = "matmul --size 4 --until-eof"
        self.sh(f"start_guest {SLICE} && in_guest 'sleep 900 | {job} & read line; {job}'")
        self.sh("still_computing && systemctl restart migd && in_guest '' && await has_workers 2")
        devices = self.sh("pgrep -x mig-worker | xargs -I{} stat -c %d /proc/{}/root/dev/shm")
        self.assertEqual(len(set(devices.split())), 1, devices)
        self.sh("stop_guest")

    def walk(self, *names):
        blocks = (manual.named(f"walk-{name}") for name in names)
        return "".join(self.sh(command) for block in blocks for command in block.splitlines())

    def test_8_from_install_to_invoice(self):
        self.sh(f"migctl remove --missing-ok {SLICE}")
        self.walk("connect", "create")
        self.sh("start_guest $UUID && in_guest matmul && guest_says ^correct")
        self.assertIn("acme", self.walk("watch"))
        self.sh("stop_guest")
        self.walk("remove")
        fleet = "migctl usage --json --ledger /var/lib/mig-license-server/ledger.db"
        self.sh(f'await sh -c \'[ "$({fleet})" = "$(migctl usage --json)" ]\'')
        self.assertRegex(self.walk("invoice", "close"), r"acme +line +NVIDIA A100.* 0\.45 .* USD")

    def test_8_metrics_are_served_once_they_are_asked_for(self):
        self.sh("! systemctl is-active mig-metrics && systemctl enable --now mig-metrics")
        get = "import urllib.request as u; print(u.urlopen('http://127.0.0.1:7172/metrics').read())"
        scrape = f'setpriv --reuid 65534 python3 -c "{get}"'
        self.assertIn("mig_mdev_migd_up 1", self.sh(f"await {scrape} && {scrape}"))

    def test_8_the_driver_for_kubernetes_waits_to_be_set_up(self):
        self.sh("dpkg -i /mnt/2/mig-dra_*.deb && ls /usr/share/mig-dra/kustomization.yaml")
        self.sh("! systemctl is-enabled mig-dra && ! systemctl is-active mig-dra")
        self.sh("systemd-analyze verify --man=no mig-dra.service && mig-dra --print | grep 1g-5gb")
        self.sh("dpkg --purge mig-dra")

    def test_9_a_purge_keeps_the_ledgers(self):
        before = self.leases_in()
        self.sh("cp /usr/bin/migctl /usr/local/bin && hash -r")
        self.sh("dpkg --purge mig-mdev mig-mdev-dkms mig-license-server && ! pgrep migd")
        self.assertEqual(self.leases_in(), before)
        self.assertEqual(self.leases_in("/var/lib/mig-license-server/ledger.db"), before)


class GuestImage(System):
    """An image that is being prepared: the guest's package, and no slice."""

    WAYS = "service", "ssh_command", "ssh_login", "su", "login_shell", "cron"

    @classmethod
    def install(cls):
        cls.share_packages()
        cls.boot()
        cls.vm.sh("dpkg -i /mnt/1/mig-guest_*.deb && add_tenant", timeout=SLOW)

    def expect_everywhere(self, answer):
        found = {way: self.sh(f"by_{way}").strip() for way in self.WAYS}
        self.assertEqual(found, dict.fromkeys(self.WAYS, answer))

    def test_1_what_the_packages_hold_and_need(self):
        with tempfile.TemporaryDirectory() as top:
            folders = "UNITDIR=/lib/systemd/system", "UDEVDIR=/lib/udev/rules.d"
            make("install-library", f"DESTDIR={top}", "PREFIX=/usr", *folders)
            installed = {f"/{path.relative_to(top)}" for path in Path(top).rglob("*")}
        packaged = {line.removesuffix(".gz") for line in self.sh("dpkg -L mig-guest").split()}
        self.assertLess(installed, packaged)
        built = {f"/usr/{path.relative_to(BUILD)}" for path in (LIBDIR / "guest").rglob("*")}
        self.assertLess(built | {"/usr/bin/mig-smi", "/usr/share/man/man1/mig-run.1"}, installed)
        mounts = json.loads(self.sh("cat /etc/cdi/mig-guest.json"))["containerEdits"]["mounts"]
        self.assertLess({mount["hostPath"] for mount in mounts}, installed)
        needs = self.sh("dpkg-deb -f /mnt/1/mig-guest_*.deb Depends")
        self.assertEqual(needs.strip(), "libc6 (>= 2.17)")
        needs = self.sh("dpkg-deb -f /mnt/1/mig-mdev_*.deb Depends")
        self.assertNotRegex(needs, "blas|fortran")
        self.sh("dpkg-deb -c /mnt/1/mig-mdev_*.deb | grep sim/libcublas")

    def test_2_the_package_alone_changes_no_program(self):
        self.assertEqual(self.sh("by_service").strip(), "theirs -")
        self.assertEqual(self.sh("mig-run /usr/local/bin/whose").strip(), "ours 1")

    def test_3_one_step_reaches_every_login_and_service(self):
        self.sh(manual.named("enable"))
        self.reboot()
        self.expect_everywhere("ours 1")
        self.assertRegex(self.sh("readlink /dev/nvidiactl"), "mig-guest0$")
        self.assertEqual(self.sh("systemctl --failed --no-legend").strip(), "")
        self.sh("! journalctl -b -o cat | grep -E 'mig-audit|static TLS'")

    def test_4_and_one_undoes_it(self):
        self.sh("mig-run --disable && systemctl daemon-reexec && systemctl restart cron")
        self.expect_everywhere("theirs -")

    def test_5_an_upgrade_keeps_it_and_a_removal_undoes_it(self):
        self.sh("mig-run --enable && systemctl daemon-reexec && dpkg -i /mnt/2/mig-guest_*.deb")
        self.assertEqual(self.sh("by_service && by_su").split(), ["ours", "1"] * 2)
        # This shell started with the variables, and its commands would miss the library.
        self.sh("unset LD_AUDIT && dpkg -r mig-guest")
        self.sh("! grep -rs mig-audit /etc")
        self.assertEqual(self.sh("by_service && by_su").split(), ["theirs", "-"] * 2)


class FromAClone(System):
    @classmethod
    def install(cls):
        run("git", "clone", f"file://{TOP}", cls.share / "clone")
        cls.natively("mount --bind /mnt /srv; "
                     "make -C /srv/clone -j2 KDIR=$(echo /lib/modules/*/build)")  # fmt: skip
        cls.boot()
        cls.vm.sh("cp -a /mnt/clone /srv && make -C /srv/clone install && rm -r /srv/clone",
                  timeout=SLOW)  # fmt: skip
        shutil.rmtree(cls.share / "clone")

    def test_the_main_job_before_and_after_a_reboot(self):
        self.sh("systemctl enable migd && systemctl enable --now mig-meter && simulate")
        self.sh("main_job $(migctl create --profile 1g.5gb)")
        self.reboot()
        self.sh("await migctl doctor --simulate && main_job $(migctl create --profile 1g.5gb)")
        self.assertEqual(self.leases_in(), 2)
