#!/usr/bin/python3 -B
# SPDX-License-Identifier: GPL-2.0
"""What a slice adds to a VM's start. Documentation/performance.rst gives the method.

usage: boot.py [boot] [waiting] [first-result] [exits] [wall-clock]
"""

import ctypes
import os
import re
import signal
import statistics
import struct
import sys
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "selftests"))

from common import run
from fleet import token_file
from pairs import Ratio, goal, interleave
from testhost import hypervisors, main, new_mdpy, rig, settle

ROUNDS = int(os.environ.get("MIG_BENCH_BOOTS", "5" if os.environ.get("MIG_VM_ICOUNT") else "24"))
CREATE_GPU = "nvmlDeviceCreateGpuInstanceWithPlacement"
TRACING = Path("/sys/kernel/tracing")


def counter(tracepoint):
    """Counts a tracepoint in the programs that this one runs from now on."""
    number = int((TRACING / "events" / tracepoint / "id").read_text())
    disabled, inherit, enable_on_exec = 1, 2, 1 << 12
    attributes = struct.pack(
        "IIQQQQQ", 2, 128, number, 0, 0, 0, disabled | inherit | enable_on_exec
    )
    fd = ctypes.CDLL(None).syscall(298, attributes.ljust(128, b"\0"), 0, -1, -1, 0)
    assert fd >= 0, "perf_event_open"
    return open(fd, "rb", buffering=0)


def start_vm(host, kind, slices, counts=None):
    """The seconds from starting the hypervisor to the guest's init."""
    points = ("raw_syscalls/sys_enter", "kvm/kvm_userspace_exit") if counts is not None else ()
    with ExitStack() as stack:
        counters = [stack.enter_context(counter(point)) for point in points]
        began = time.monotonic()
        vm = stack.enter_context(kind(host.dir, slices))
        devices = vm.expect(r"@@ up (.*) @@")[1]
        seconds = time.monotonic() - began
        if counters:
            counts.append([int.from_bytes(file.read(8), "little") for file in counters])
            status = Path(f"/proc/{vm.process.pid}/status").read_text()
            counts[-1].append(sum(map(int, re.findall(r"Vm(?:Lck|Pin):\s+(\d+)", status))))
        ours = any((rig.SLICES / name / "tenant").exists() for name in slices)
        assert (devices == "/dev/mig-guest0") == ours, devices
    return seconds


def kinds():
    class Qemu(hypervisors.Qemu):
        ports = 0

    if not rig.CLOUD_HYPERVISOR:
        print("Cloud Hypervisor: skipped; it is neither on PATH nor named by CLOUD_HYPERVISOR")
    return [Qemu, hypervisors.CloudHypervisor][: 1 + bool(rig.CLOUD_HYPERVISOR)]


def devices(host):
    """Returns migd, and each arm's devices."""
    migd = host.migd("a100-40gb", "--rescan", "86400").process
    ours = rig.wait_slice(rig.create("1g.5gb"))["slice"]
    return migd, {"bare": [], "mdpy": [new_mdpy(host)], "ours": [ours]}


def boot(host):
    """All CPUs share this clock, so it would count migd's work beside the VM as the VM's."""
    (migd, arms), met = devices(host), []

    def once(kind, slices, others=signal.SIGSTOP):
        migd.send_signal(others)
        seconds = start_vm(host, kind, slices)
        migd.send_signal(signal.SIGCONT)
        settle()
        return seconds

    for kind in kinds():
        got = interleave(ROUNDS, **{name: partial(once, kind, arms[name]) for name in arms},
                         all=partial(once, kind, arms["ours"], signal.SIGCONT))  # fmt: skip
        ours, mdpy, all_ = (Ratio(got[name], got["bare"]) for name in ("ours", "mdpy", "all"))
        met.append(goal(f"{kind.__name__}: start to init beside no device: {ours}, goal 1.03x",
                        ours.value <= 1.03))  # fmt: skip
        print(f"{kind.__name__}: the same for mdpy: {mdpy}")
        print(f"{kind.__name__}: the same with the first worker's start on the VM's CPU: {all_}")
    return met


def exits(host):
    run("mount", "-t", "tracefs", "tracefs", TRACING)
    host.addCleanup(run, "umount", TRACING)
    _, arms = devices(host)
    for kind in kinds():
        counts = {name: [] for name in arms}
        for name in [*arms] * 3:
            start_vm(host, kind, arms[name], counts[name])
        for i, what in enumerate(("system calls", "exits to the hypervisor", "KiB pinned")):
            bare, mdpy, ours = (statistics.median(n[i] for n in counts[name]) for name in arms)
            print(f"{kind.__name__}: {what}: {ours - bare:+,} on {bare:,}; mdpy {mdpy - bare:+,}")
    return []


def wall_clock(host):
    """Only reports: under emulation one boot can take four times as long as the next."""
    _, arms = devices(host)

    def once(kind, slices):
        settle()
        return start_vm(host, kind, slices)

    for kind in kinds():
        got = interleave(ROUNDS, **{name: partial(once, kind, arms[name]) for name in arms})
        for name in ("ours", "mdpy"):
            print(f"{kind.__name__}: wall clock, {name}: {Ratio(got[name], got['bare'])}")
    return []


def waiting(host):
    """Each arm goes from create to init. GPU 0 carves in 0.3 s and GPU 1 in 10 s."""
    kind = kinds()[-1]
    host.migd("a100-40gb,a100-40gb")
    rig.sim(0, "delay", CREATE_GPU, 300)
    rig.sim(1, "delay", CREATE_GPU, 10000)
    token = token_file(host.dir)
    server = host.daemon(
        "mig-license-server", "--ledger", host.dir / "fleet", "--token-file", token
    )
    server.wait_log("listening")
    host.daemon("mig-meter", "--ledger", host.dir / "host", "--token-file", token,
                "--endpoint", "http://127.0.0.1:7171")  # fmt: skip

    def arm(gpu, blocking=False):
        server.process.send_signal(signal.SIGSTOP if gpu else signal.SIGCONT)
        time.sleep(0.5)
        began = time.monotonic()
        name = rig.create("1g.5gb", gpu)
        if blocking:
            rig.wait_slice(name)
            time.sleep(0.1)
        seconds = time.monotonic() - began + start_vm(host, kind, [name])
        rig.remove(name)
        settle()
        return seconds

    got = interleave(ROUNDS, healthy=lambda: arm(0), sick=lambda: arm(1),
                     blocking=lambda: arm(0, blocking=True))  # fmt: skip
    sick = Ratio(got["sick"], got["healthy"])
    print(f"{kind.__name__}: beside a design that blocks: {Ratio(got['healthy'], got['blocking'])}")
    return [goal(f"{kind.__name__}: slow NVML and a hanging server beside healthy: {sick}, "
                 "goal 1.0x within noise", sick.low <= 1)]  # fmt: skip


def first_result(host):
    """A lease's first process finds its worker waiting. Its second has one started for it."""
    host.migd()
    name, got = rig.wait_slice(rig.create("1g.5gb"))["slice"], {"warm": [], "cold": []}
    for _ in range(ROUNDS):
        with kinds()[-1](host.dir, [name]) as vm:
            vm.booted()
            for samples in got.values():
                began = time.monotonic()
                vm.sh("matmul --size 1 >/dev/null")
                samples.append(time.monotonic() - began)
                settle()
    print(f"a program's start to its first result, beside a cold worker: {Ratio(*got.values())}")
    return []


if __name__ == "__main__":
    sys.exit(main(__doc__, timed=(exits, wall_clock), counted=(boot, waiting, first_result)))
