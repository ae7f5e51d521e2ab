# SPDX-License-Identifier: GPL-2.0
"""Writes the first inputs of the commands, image and ptx targets.

usage: seed.py DIRECTORY
"""

import re
import struct
import sys
from pathlib import Path

TOP = Path(__file__).resolve().parents[3]
PTX = (TOP / "tools/testing/programs/kernels.ptx").read_bytes()
TABLE = (TOP / "tools/mig/forward/wire/calls.def").read_text()
CALLS = {
    name: (int(number), re.findall(r"\b(IN|OUT|TEXT|USE|NEW|END)\b(?:\((\w+))?", rest))
    for number, name, rest in re.findall(r"^CALL\((\d+), (\w+),(.*(?:\n +\w.*)?)", TABLE, re.M)
}
SMALL = b""".version 7.0\n.target sm_52\n.address_size 64\n.global .u32 k0;
.entry k(.param .u64 p) { .reg .u64 %a; ld.param.u64 %a, [p]; red.add.u32 [%a], 1; }\0"""
JIT = struct.pack("4I40I40Q", 2, 0, 0, 0, 5, 6, *[0] * 38, 1, 64, *[0] * 38)
WINDOW, INLINE = (1, 384 << 10, 16, 2), (2, 0, 16, 2)


class Guest:
    """Writes commands for commands.c. A handle that is not given is the latest of its kind."""

    def __init__(self):
        self.ring, self.count, self.latest = b"", 0, {}

    def call(self, name, *values, payload=b"", reply=True):
        number, roles = CALLS[name]
        given, result = iter(values), 0xD0D0 << 48 | self.count << 32
        args = [
            next(given, 0) if role == "IN" else self.latest.get(kind, 0) * (role in ("USE", "END"))
            for role, kind in roles
        ]
        slot, context = 0 if reply else 255, self.latest.get("CONTEXT", 0)
        self.ring += struct.pack("HBBIIIQ", number, slot, len(args), len(payload), 1, 0, context)
        self.ring += struct.pack(f"{len(args)}Q", *args) + payload + bytes(-len(payload) % 8)
        self.latest |= {kind: result for role, kind in roles if role == "NEW"}
        self.latest["CODE"] = max(self.latest.get(kind, 0) for kind in ("FUNCTION", "KERNEL"))
        self.count += reply
        return result


def command_seeds():
    """For each call, what makes it succeed, the call, and then work that it may have spoilt."""
    for name in CALLS:
        guest = Guest()
        call = guest.call
        call("context_create" if CALLS[name][0] % 2 else "primary_retain")
        memory = call("allocate", 4096)
        device = (0, memory, 16, 2)
        launch = struct.pack("8IQ", 1, 1, 1, 2, 1, 1, 0, 0, memory)
        copy = struct.pack("11Q", *WINDOW, *device, 8, 2, 2)
        fill = struct.pack("6Q2I", *device, 2, 2, 4, 7)
        payloads = {
            "load": JIT + SMALL, "link_create": JIT, "link_add": JIT + bytes(8) + SMALL,
            "global": b"k0", "Get": b"k", "launch": launch, "kernel_node": launch,
            "copy_node": copy, "fill": fill, "upload": JIT,
            "copy": struct.pack("11Q", *device, *INLINE, 8, 1, 1) + bytes(8),
        }  # fmt: skip
        values = {"link_add": (1, 8), "allocate_pitched": (8, 8, 4), "deallocate": (memory,)}
        steps = ["cuStreamCreate", "cuEventCreate"]
        if re.search("[Ll]ibrary|Kernel", name):
            steps += ["library_load", "cuLibraryGetKernel", "cuKernelGetFunction"]
        else:
            steps += ["module_load", "cuModuleGetFunction"]
        if re.search("[Ll]ink", name):
            steps += ["link_create", "link_add"]
        if re.search("[Gg]raph|node|dependencies|Unload", name):
            steps += ["cuGraphCreate", "add_copy_node", "add_kernel_node"]
            steps += ["cuGraphInstantiateWithFlags"]
        if "capture" in name:
            steps += ["capture_begin", "launch", "cuEventRecord"]
        if "fence" in name:
            steps += ["fence_place", "launch", "cuEventRecord", "fence_await", "fence_copy"]
        for step in (*steps, name, "launch", "cuGraphLaunch", "cuCtxSynchronize"):
            payload = next((data for key, data in payloads.items() if key in step), b"")
            call(step, *values.get(step, ()), payload=payload, reply=step != "upload")
        yield guest.ring


def image_seeds():
    entry = struct.pack("HHIQ12xI32x", 1, 257, 64, len(SMALL), 52) + SMALL
    yield struct.pack("IHHQ", 0xBA55ED50, 1, 16, len(entry)) + entry
    header = struct.pack("2HI3QI6H", 2, 190, 1, 0, 0, 64, 0, 64, 0, 0, 64, 2, 0)
    sections = bytes(64) + struct.pack("2I4Q24x", 0, 1, 0, 0, 192, len(SMALL))
    yield b"\x7fELF\2\1\1\xff".ljust(16, b"\0") + header + sections + SMALL
    yield SMALL


def ptx_seeds():
    """One kernel for each line of statements.ptx."""
    yield PTX
    head, *lines = Path(__file__).with_name("statements.ptx").read_bytes().split(b"// Lines\n")
    for line in lines[0].splitlines():
        yield head + line + b"\n}\n"


for target, seeds in {"commands": command_seeds, "image": image_seeds, "ptx": ptx_seeds}.items():
    Path(sys.argv[1], target).mkdir(parents=True, exist_ok=True)
    for index, seed in enumerate(seeds()):
        Path(sys.argv[1], target, f"seed-{index}").write_bytes(seed)
