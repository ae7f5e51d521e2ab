# SPDX-License-Identifier: GPL-2.0
"""A guest that is driven as the small one is, but runs Debian's kernel and loads our module."""

import lzma
import os
import stat
from pathlib import Path

import hypervisors
from common import BUILD, LIBDIR, TOP, run
from rig import CACHE

NAME = os.environ["MIG_VM_GUEST_KERNEL"]
KERNEL = CACHE / NAME
# The first release's modules, which only make test-long builds.
RELEASED = BUILD / "vm" / NAME / "released"
LOAD = "for module in $(cat /modules/extra.order /modules/guest.order); do insmod $module; done"


def cpio(entries):
    """An archive of (name, mode, data), as the kernel unpacks it."""

    def padded(data):
        return data + bytes(-len(data) % 4)

    parts = []
    for number, (name, mode, data) in enumerate([*entries, ("TRAILER!!!", 0, b"")]):
        fields = number, mode, 0, 0, 1, 0, len(data), 0, 0, 0, 0, len(name) + 1, 0
        head = "070701" + "".join(f"{field:08x}" for field in fields) + name + "\0"
        parts += padded(head.encode()), padded(data)
    return b"".join(parts)


def modules(names):
    """Those and what they need, by their paths in the guest, in the order to load them."""
    if not names:
        return {}
    release = (KERNEL / "release").read_text().strip()
    lines = run("modprobe", "-C", "/dev/null", "-d", KERNEL, "-S", release, "-a", "--show-depends",
                *names).stdout.splitlines()  # fmt: skip
    paths = dict.fromkeys(Path(line.split()[1]) for line in lines if line.startswith("insmod"))
    return {
        f"modules/{path.name.removesuffix('.xz')}":
            lzma.decompress(path.read_bytes()) if path.suffix == ".xz" else path.read_bytes()
        for path in paths
    }  # fmt: skip


def initramfs(drivers=(), kexec=False, released=False):
    """With @kexec it has /vmlinuz and /initramfs, to boot again with today's driver."""
    paths = {
        "init": TOP / "tools/testing/vm/small-init",
        "lib/libcuda.so.1": LIBDIR / "guest/libcuda.so.1",
        "lib64/ld-linux-x86-64.so.2": Path("/lib64/ld-linux-x86-64.so.2"),
    }
    for name in "libc.so.6", "libdl.so.2", "libpthread.so.0":
        paths[f"lib/{name}"] = Path("/lib/x86_64-linux-gnu", name)
    for name in "matmul", "try-driver", "kexec":
        paths[f"bin/{name}"] = BUILD / "testing" / name
    extra = modules(drivers)
    files = {name: path.read_bytes() for name, path in paths.items()} | extra
    files["modules/extra.order"] = "\n".join([*extra, ""]).encode()
    if released:
        files["modules/mig_guest.ko"] = (RELEASED / "mig_guest.ko").read_bytes()
    if kexec:
        files |= {"vmlinuz": (KERNEL / "vmlinuz").read_bytes(), "initramfs": initramfs()}
    return (BUILD / "vm" / NAME / "guest.cpio").read_bytes() + cpio([
        *((name, stat.S_IFDIR | 0o755, b"") for name in ("lib", "lib64", "sys")),
        *((name, stat.S_IFREG | 0o755, data) for name, data in files.items()),
    ])  # fmt: skip


def guest(kind, directory, arguments="", **contents):
    """The hypervisor @kind, set to boot this guest. Send it LOAD once it has booted."""
    (directory / "initramfs").write_bytes(initramfs(**contents))
    return kind.but(
        kernel=BUILD / "vm" / NAME / "vmlinux",
        initramfs=directory / "initramfs",
        cmdline=f"{hypervisors.CMDLINE} cryptomgr.notests {arguments}",
        memory="512M",
    )
