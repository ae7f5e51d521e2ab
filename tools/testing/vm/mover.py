# SPDX-License-Identifier: GPL-2.0
"""Runs a guest for relay, and moves it to other slices each time that it prints "move me".

usage: mover.py DIR qemu|qemu-live|cloud-hypervisor FROM TO VMM...

No directory that a hypervisor shares can be saved. So the guest's files and its line come over
TCP, which outlasts the move, in a network namespace of this guest's own.
"""

import http.client
import json
import os
import select
import shutil
import signal
import socket
import struct
import subprocess
import sys
import time
from pathlib import Path

CACHE = Path(os.environ["MIG_CACHE"])
HOST, GUEST, HOST_MAC = "192.0.2.1", "192.0.2.2", "02:00:00:00:00:01"
FILES_PORT, LINE_PORT = 564, 565
# Of relay.c.
STDOUT, STDERR, EXIT, RIG_FAILED = 1, 2, 8, 125
children = []


class MoveError(Exception):
    pass


def spawn(*argv, **options):
    argv = "setpriv", "--pdeathsig", "KILL", *map(str, argv)
    children.append(subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=2, **options))
    return children[-1]


def ip(command):
    subprocess.run([CACHE / "busybox/bin/busybox", "ip", *command.split()], check=True)


class Vmm:
    """One process of a hypervisor. A new one takes over at each move."""

    def __init__(self, directory, argv, slices, number=0):
        self.dir, self.argv, self.slices, self.number = directory, argv, slices, number
        self.api, self.console = directory / f"api{number}", directory / f"console.{number}"
        self.tap, self.state = f"tap{number}", directory / "state"

    def successor(self, slices):
        return type(self)(self.dir, self.argv, slices, self.number + 1)

    def connect(self):
        link = socket.socket(socket.AF_UNIX)
        while link.connect_ex(str(self.api)):
            if self.process.poll() is not None:
                raise MoveError("the hypervisor has exited")
            time.sleep(0.02)
        return link

    def plug_in(self):
        ip(f"link set {self.tap} address {HOST_MAC} up")
        ip(f"route replace {GUEST} dev {self.tap}")

    def end(self):
        self.process.terminate()
        self.process.wait()


class Qemu(Vmm):
    def start(self, *options):
        device = "vfio-pci,enable-migration=on"
        self.process = spawn(
            *self.argv, *options, "-S", "-qmp", f"unix:{self.api},server=on,wait=off",
            "-serial", f"file:{self.console}", "-device", "virtio-net-pci,netdev=net,romfile=",
            "-netdev", f"tap,id=net,ifname={self.tap},script=no,downscript=no",
            *(word for path in self.slices for word in ("-device", f"{device},sysfsdev={path}")),
        )  # fmt: skip
        self.qmp = self.connect().makefile("rw")
        self.call("qmp_capabilities")

    def call(self, command, arguments=None):
        print(json.dumps({"execute": command, "arguments": arguments or {}}), file=self.qmp)
        self.qmp.flush()
        for reply in map(json.loads, self.qmp):
            if "error" in reply:
                raise MoveError(reply["error"]["desc"])
            if "return" in reply:
                return reply["return"]
        raise MoveError("QEMU has exited")

    def run(self):
        self.plug_in()
        self.call("cont")

    def boot(self):
        self.start()
        self.run()

    def await_migration(self):
        while (found := self.call("query-migrate")).get("status") != "completed":
            if found.get("status") == "failed":
                raise MoveError(found.get("error-desc", "the migration failed"))
            time.sleep(0.05)

    def send(self, uri):
        # Under Linux 6.1 QEMU takes a device's state to be 100 GiB.
        limits = {"avail-switchover-bandwidth": 1 << 40, "max-bandwidth": 1 << 40}
        self.call("migrate-set-parameters", limits)
        self.call("migrate", {"uri": uri})
        self.await_migration()

    def move(self, new):
        self.call("stop")
        self.send(f"file:{self.state}")
        new.start("-incoming", f"file:{self.state}")
        new.await_migration()
        self.state.unlink()

    def carry_on(self):
        self.call("cont")


class LiveQemu(Qemu):
    def move(self, new):
        new.start("-incoming", f"unix:{self.state}{self.number}")
        self.send(f"unix:{self.state}{self.number}")
        new.await_migration()


class CloudHypervisor(Vmm):
    def call(self, command, arguments=None):
        link = http.client.HTTPConnection("localhost")
        link.sock = self.connect()
        link.request("PUT", f"/api/v1/vm.{command}", arguments and json.dumps(arguments))
        reply = link.getresponse()
        if reply.status >= 300:
            raise MoveError(reply.read().decode())
        link.close()

    def boot(self):
        self.process = spawn(
            *self.argv, "--api-socket", self.api, "--serial", f"file={self.console}",
            "--net", f"tap={self.tap}", "--device", *(f"path={path}" for path in self.slices),
        )  # fmt: skip
        while self.tap not in dict(socket.if_nameindex()).values():
            self.connect().close()
            time.sleep(0.02)
        self.plug_in()

    def move(self, new):
        shutil.rmtree(self.state, ignore_errors=True)
        self.state.mkdir()
        self.call("pause")
        self.call("snapshot", {"destination_url": f"file://{self.state}"})
        config = json.loads((self.state / "config.json").read_text())
        config["serial"]["file"], config["net"][0]["tap"] = str(new.console), new.tap
        for device, path in zip(config["devices"], new.slices, strict=True):
            device["path"] = path
        (self.state / "config.json").write_text(json.dumps(config))
        new.process = spawn(self.argv[0], "--api-socket", new.api)
        new.call("restore", {"source_url": f"file://{self.state}"})
        shutil.rmtree(self.state)

    def run(self):
        self.plug_in()
        self.call("resume")

    def carry_on(self):
        self.call("resume")


class Mover:
    def __init__(self, vmm, elsewhere):
        self.vmm, self.elsewhere = vmm, elsewhere
        self.unfinished, self.failed = b"", False

    def move(self):
        """The old hypervisor goes only when the new one has the VM."""
        old, new = self.vmm, self.vmm.successor(self.elsewhere)
        try:
            old.move(new)
        except (MoveError, OSError) as error:
            if hasattr(new, "process"):
                new.end()
            old.number += 1
            old.carry_on()
            self.failed = True
            return f"the move failed, and migctl events says why: {error}"
        old.end()
        new.run()
        self.vmm, self.elsewhere = new, old.slices
        return "moved to " + ",".join(Path(path).name for path in new.slices)

    def pass_on(self, kind, data):
        if kind == EXIT and self.failed and data == b"\0":
            data = bytes([RIG_FAILED])
        sys.stdout.buffer.write(struct.pack("II", kind, len(data)) + data)
        sys.stdout.buffer.flush()
        if kind == STDOUT:
            *lines, self.unfinished = (self.unfinished + data).split(b"\n")
            for _ in range(lines.count(b"move me")):
                self.pass_on(STDERR, f"guest: {self.move()}\n".encode())

    def wait(self, *files):
        while not (ready := select.select(files, [], [], 0.5)[0]):
            if self.vmm.process.poll() is not None:
                sys.exit("the hypervisor has exited")
        return ready

    def relay(self, listener):
        self.wait(listener)
        line = listener.accept()[0]
        while True:
            ready = self.wait(line, 0)
            if 0 in ready:
                line.sendall(os.read(0, 65536))
            if line in ready:
                kind, size = struct.unpack("II", line.recv(8, socket.MSG_WAITALL))
                self.pass_on(kind, line.recv(size, socket.MSG_WAITALL) if size else b"")


def main(directory, kind, here, elsewhere, *argv):
    kinds = {"qemu": Qemu, "qemu-live": LiveQemu, "cloud-hypervisor": CloudHypervisor}
    directory, tools = Path(directory), CACHE / "diod"
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    ip("link set lo up")
    ip(f"address add {HOST}/32 dev lo")
    listener = socket.create_server((HOST, LINE_PORT))
    try:
        # diod crosses no mount point, so it gets the files that lie under the test host's mounts.
        # It also hangs up on a client whose name it cannot look up.
        (directory / "hosts").write_text(f"{GUEST} guest\n")
        spawn(
            "unshare", "--mount", "sh", "-c",
            'mount --bind / /mnt && mount --bind "$0" /etc/hosts && exec "$@"', directory / "hosts",
            tools / "usr/sbin/diod", "--foreground", "--no-auth", "--no-userdb", "--nwthreads", 2,
            "--config-file", "/dev/null", "--listen", f"{HOST}:{FILES_PORT}", "--export", "/mnt",
            env=os.environ | {"LD_LIBRARY_PATH": str(tools / "usr/lib/x86_64-linux-gnu")},
        )  # fmt: skip
        vmm = kinds[kind](directory, argv, here.split())
        vmm.boot()
        Mover(vmm, elsewhere.split()).relay(listener)
    finally:
        for child in children:
            child.kill()
            child.wait()
        consoles = sorted(directory.glob("console.*"))
        (directory / "console").write_bytes(b"".join(path.read_bytes() for path in consoles))


if __name__ == "__main__":
    main(*sys.argv[1:])
