# SPDX-License-Identifier: GPL-2.0
"""The hypervisors with the small guest, driven as a control plane drives them."""

import json
import os
import signal
import socket
import tempfile
from contextlib import suppress
from pathlib import Path

from bridge import FIRECRACKER
from common import BUILD, wait_for
from console import Console
from rig import CACHE, CLOUD_HYPERVISOR, SLICES

KERNEL, INITRAMFS = BUILD / "vm/small/vmlinux", BUILD / "vm/small/initramfs"
QEMU = CACHE / "qemu"
CMDLINE = "console=ttyS0 loglevel=5 no_timer_check tsc=reliable mitigations=off i8042.nokbd"
CMDLINE += " i8042.noaux"


class Hypervisor(Console):
    """Slices that it starts with get the ids slice0, slice1 and so on."""

    kernel, initramfs, cmdline, memory = KERNEL, INITRAMFS, CMDLINE, "256M"

    def __init__(self, directory, slices=(), options=(), **popen):
        self.dir = Path(tempfile.mkdtemp(dir=directory))
        self.dir.chmod(0o777)
        self.socket = self.dir / "api"
        super().__init__([*self.command(slices), *options], **(self.popen() | popen))

    def popen(self):
        return {}

    @classmethod
    def but(cls, **settings):
        """The same hypervisor with other class attributes."""
        return type(cls.__name__, (cls,), settings)

    def expect(self, pattern, timeout=180):
        """Does not wait for a guest that KVM has given up on."""
        found = super().expect(f"{pattern}|KVM internal error", timeout)
        assert found[0] != "KVM internal error", self.text[-6000:]
        return found

    def booted(self):
        """Returns the devices that the guest's init found."""
        devices = self.expect(r"@@ up (.*) @@")[1].split()
        self.expect("@@ 0 @@")
        return [device for device in devices if "*" not in device]

    def http(self, method, path, arguments):
        body = json.dumps(arguments) if arguments else ""
        with self.connect() as link:
            head = f"{method} {path} HTTP/1.1\r\nContent-Length: {len(body)}\r\n\r\n"
            link.sendall((head + body).encode())
            reply = os.read(link.fileno(), 65536).decode()
        assert reply.startswith("HTTP/1.1 20"), reply

    def connect(self):
        link = socket.socket(socket.AF_UNIX)
        wait_for(lambda: link.connect_ex(str(self.socket)) == 0, "the hypervisor's socket")
        return link


class Qemu(Hypervisor):
    name = "qemu"
    program = (
        "env", f"LD_LIBRARY_PATH={QEMU}/usr/lib/x86_64-linux-gnu:{QEMU}/lib/x86_64-linux-gnu",
        QEMU / "usr/bin/qemu-system-x86_64",
        "-L", QEMU / "usr/share/qemu", "-L", QEMU / "usr/share/seabios",
    )  # fmt: skip
    backend = ""
    ports = 2
    reserve = "512M"
    migratable = False

    def command(self, slices):
        argv = [
            *self.program, "-nodefaults",
            "-M", "q35,sata=off,smbus=off,smm=off", "-accel", "kvm", "-cpu", "host",
            "-m", self.memory, "-display", "none", "-serial", "stdio", "-kernel", self.kernel,
            "-initrd", self.initramfs, "-append", self.cmdline,
            "-qmp", f"unix:{self.socket},server=on,wait=off",
        ]  # fmt: skip
        if self.backend:
            argv += ["-object", f"iommufd,id={self.backend}"]
        for port in range(self.ports):
            room = f",pref64-reserve={self.reserve}" if self.reserve and not port else ""
            argv += ["-device", f"pcie-root-port,id=port{port},chassis={port}{room}"]
        for number, name in enumerate(slices):
            argv += ["-device", json.dumps(self.device(name, number))]
        return argv

    def device(self, name, number):
        device = {"driver": "vfio-pci", "id": f"slice{number}", "sysfsdev": str(SLICES / name)}
        device |= {"enable-migration": "on"} if self.migratable else {}
        device |= {"bus": f"port{number}"} if self.ports else {}
        return device | ({"iommufd": self.backend} if self.backend else {})

    def api(self, command, **arguments):
        with self.connect() as link, link.makefile("rw") as stream:
            for name, values in (("qmp_capabilities", {}), (command, arguments)):
                print(json.dumps({"execute": name, "arguments": values}), file=stream, flush=True)
                reply = next(r for r in map(json.loads, stream) if r.keys() & {"return", "error"})
                assert "error" not in reply, reply
        return reply["return"]

    def plug(self, name, number=0):
        self.api("device_add", **self.device(name, number))

    def unplug(self, number=0):
        self.api("device_del", id=f"slice{number}")

    def migrated(self):
        found = self.api("query-migrate")
        assert found.get("status") != "failed", found
        return found.get("status") == "completed"

    def save(self):
        """Returns the directory of the snapshot."""
        self.api("stop")
        self.api("migrate", uri=f"file:{self.dir}/state")
        wait_for(self.migrated, "the save")
        return self.dir

    @classmethod
    def restore(cls, saved, slices):
        vm = cls(saved, slices, ("-incoming", f"file:{saved}/state"))
        wait_for(vm.migrated, "the restore")
        vm.api("cont")
        return vm


class QemuWithIommufd(Qemu):
    backend = "iommufd0"


class CloudHypervisor(Hypervisor):
    name = "cloud-hypervisor"
    program = (CLOUD_HYPERVISOR,)

    def command(self, slices):
        devices = [f"path={SLICES / name},id=slice{number}" for number, name in enumerate(slices)]
        return [
            CLOUD_HYPERVISOR, "--api-socket", self.socket, "--cpus", "boot=1", "--memory",
            f"size={self.memory}", "--kernel", self.kernel, "--initramfs", self.initramfs,
            "--cmdline", self.cmdline, "--serial", "tty", "--console", "off",
            *(["--device", *devices] if devices else []),
        ]  # fmt: skip

    def api(self, command, **arguments):
        self.http("PUT", f"/api/v1/{command}", arguments)

    def plug(self, name, number=0):
        self.api("vm.add-device", path=str(SLICES / name), id=f"slice{number}")

    def unplug(self, number=0):
        self.api("vm.remove-device", id=f"slice{number}")

    def save(self):
        """Returns the directory of the snapshot."""
        self.api("vm.pause")
        self.api("vm.snapshot", destination_url=f"file://{self.dir}")
        return self.dir

    @staticmethod
    def restore(saved, slices):
        vm, config = RestoredCloudHypervisor(saved), json.loads((saved / "config.json").read_text())
        for device, name in zip(config.get("devices") or (), slices, strict=True):
            device["path"] = str(SLICES / name)
        (vm.dir / "config.json").write_text(json.dumps(config))
        for name in ("state.json", "memory-ranges"):
            (vm.dir / name).symlink_to(saved / name)
        vm.api("vm.restore", source_url=f"file://{vm.dir}")
        vm.api("vm.resume")
        return vm


class RestoredCloudHypervisor(CloudHypervisor):
    def command(self, slices):
        return [CLOUD_HYPERVISOR, "--api-socket", self.socket]


class Firecracker(Hypervisor):
    """Each slice comes through a mig-bridge, which runs the next one or the hypervisor."""

    name = "firecracker"
    program, bridge = (FIRECRACKER,), (BUILD / "bin/mig-bridge",)
    kernel, initramfs = BUILD / "vm/microvm/vmlinux", BUILD / "vm/microvm/initramfs"
    # Other files for pmem devices, and whether it has a vsock device even with no slice.
    files, vsock = (), False

    def bridges(self, slices):
        argv = []
        for number, name in enumerate(slices):
            argv += [*self.bridge, "--window", f"window{number}", "--port", 7172 + number, name]
            argv += ["--"]
        return argv

    def config(self, slices):
        files = [*self.files, *(f"window{number}" for number in range(len(slices)))]
        last = f" pmem=/dev/pmem{len(files) - 1}" if files else ""
        return {
            "boot-source": {
                "kernel_image_path": str(self.kernel),
                "initrd_path": str(self.initramfs),
                "boot_args": f"{self.cmdline} reboot=k{last}",
            },
            "machine-config": {"vcpu_count": 1, "mem_size_mib": int(self.memory[:-1])},
            "drives": [],
            "pmem": [{"id": f"pmem{i}", "path_on_host": str(f)} for i, f in enumerate(files)],
        } | ({"vsock": {"guest_cid": 3, "uds_path": "vsock"}} if slices or self.vsock else {})

    def command(self, slices):
        (self.dir / "config").write_text(json.dumps(self.config(slices)))
        options = "--api-sock", self.socket, "--config-file", "config"
        return [*self.bridges(slices), *self.program, *options]

    def popen(self):
        return {"cwd": self.dir, "start_new_session": True}

    def kill(self):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()


class RestoredFirecracker(Firecracker):
    def command(self, slices):
        return [*self.bridges(slices), *self.program, "--api-sock", self.socket]
