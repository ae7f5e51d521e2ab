# SPDX-License-Identifier: GPL-2.0
"""QEMU and Cloud Hypervisor with the small guest, driven as a control plane drives them."""

import json
import os
import socket
import tempfile
from pathlib import Path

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
        super().__init__([*self.command(slices), *options], **popen)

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
        body = json.dumps(arguments) if arguments else ""
        with self.connect() as link:
            head = f"PUT /api/v1/{command} HTTP/1.1\r\nContent-Length: {len(body)}\r\n\r\n"
            link.sendall((head + body).encode())
            reply = os.read(link.fileno(), 65536).decode()
        assert reply.startswith("HTTP/1.1 20"), reply

    def plug(self, name, number=0):
        self.api("vm.add-device", path=str(SLICES / name), id=f"slice{number}")

    def unplug(self, number=0):
        self.api("vm.remove-device", id=f"slice{number}")


class RestoredCloudHypervisor(CloudHypervisor):
    def command(self, slices):
        return [CLOUD_HYPERVISOR, "--api-socket", self.socket]
