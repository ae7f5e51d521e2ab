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
from collections import Counter
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "selftests"))

from common import TOP, run, wait_for
from console import Console
from fleet import query, token_file
from local_copy import local, local_on_standin
from pairs import AtMost, Ratio, interleave
from testhost import hypervisors, main, new_mdpy, rig, settle

ROUNDS = int(os.environ.get("MIG_BENCH_BOOTS", "8" if os.environ.get("MIG_VM_ICOUNT") else "24"))
MOST_ROUNDS = 16 * ROUNDS
STANDIN = TOP / "tools/testing/nvidia/run"
# The emulator now and then gives a guest an interrupt while it has them off: see
# stray_interrupt.py.
STRAY_INTERRUPT = " timerqueue_del+"
# A guest that had a lock at that moment spins for ever, and says nothing. On the instruction clock
# each second of that takes ten.
BOOT_SECONDS = 3 if os.environ.get("MIG_VM_ICOUNT") else 180
MOST_REPEATS = 3
repeats = Counter()
CREATE_GPU = "nvmlDeviceCreateGpuInstanceWithPlacement"
TRACING = Path("/sys/kernel/tracing")
RCU_EXPEDITED = "/sys/kernel/rcu_expedited"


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


class Upset(Exception):
    """The emulator has spoilt a round."""


@contextmanager
def guest(host, kind, slices):
    vm = kind(host.dir, slices)
    try:
        with vm:
            yield vm
    except AssertionError as error:
        first = re.search("(WARNING: CPU|BUG: ).*", vm.text)
        arm = f"{kind.__name__} with {'a' if slices else 'no'} device"
        if first and STRAY_INTERRUPT in first[0]:
            raise Upset(f"{arm} warned in timerqueue_del") from error
        if not first and "@@ up" not in vm.text and vm.process.returncode == -signal.SIGKILL:
            raise Upset(f"{arm} hung after {vm.text[-80:]!r}") from error
        raise


def repeating(arm):
    """Counts a round that was spoilt, and takes it again."""

    def take(*arguments):
        for _ in range(MOST_REPEATS):
            try:
                return arm(*arguments)
            except Upset as upset:
                repeats[str(upset)] += 1
        return arm(*arguments)

    return take


def start_vm(host, kind, slices, counts=None):
    """The seconds from starting the hypervisor to the guest's init."""
    points = ("raw_syscalls/sys_enter", "kvm/kvm_userspace_exit") if counts is not None else ()
    with ExitStack() as stack:
        counters = [stack.enter_context(counter(point)) for point in points]
        began = time.monotonic()
        vm = stack.enter_context(guest(host, kind, slices))
        devices = vm.expect(r"@@ up (.*) @@", BOOT_SECONDS)[1]
        seconds = time.monotonic() - began
        if counters:
            counts[:] = [int.from_bytes(file.read(8), "little") for file in counters]
            status = Path(f"/proc/{vm.process.pid}/status").read_text()
            counts.append(sum(map(int, re.findall(r"Vm(?:Lck|Pin):\s+(\d+)", status))))
        ours = any((rig.SLICES / name / "tenant").exists() for name in slices)
        assert (devices == "/dev/mig-guest0") == ours, devices
    return seconds


def kinds():
    class Qemu(hypervisors.Qemu):
        ports = 0

    if not rig.CLOUD_HYPERVISOR:
        print("Cloud Hypervisor: skipped; it is neither on PATH nor named by CLOUD_HYPERVISOR")
    return [local(Qemu), local(hypervisors.CloudHypervisor)][: 1 + bool(rig.CLOUD_HYPERVISOR)]


class Accounting:
    """The meter, and the license server to which it delivers."""

    def __init__(self, host):
        token, self.fleet = token_file(host.dir), host.dir / "fleet"
        self.server = host.daemon(
            "mig-license-server", "--ledger", self.fleet, "--token-file", token
        )
        self.server.wait_log("listening")
        host.daemon("mig-meter", "--ledger", host.dir / "host", "--token-file", token,
                    "--endpoint", "http://127.0.0.1:7171")  # fmt: skip

    def settle(self):
        """Waits until the last round has left nobody anything to do."""
        settle()
        newest = [(rig.dump("event-get")[-1]["seq"],)]
        wait_for(lambda: query(self.fleet, "SELECT max(seq) FROM epochs") == newest, "delivery")
        time.sleep(0.02)


def devices(host):
    """Starts everything. Returns the accounting, and each arm's devices."""
    host.migd()
    ours = rig.wait_slice(rig.create("1g.5gb"))["slice"]
    return Accounting(host), {"bare": [], "mdpy": [new_mdpy(host)], "ours": [ours]}


def starts(host, accounting, kind, arms):
    """The arms for interleave()."""

    @repeating
    def once(slices):
        accounting.settle()
        return start_vm(host, kind, slices)

    return {name: partial(once, slices) for name, slices in arms.items()}


def create_and_start(host, kind, gpu=0, before_start=None):
    began = time.monotonic()
    name = rig.create("1g.5gb", gpu)
    try:
        if before_start:
            before_start(name)
        return time.monotonic() - began + start_vm(host, kind, [name])
    finally:
        rig.remove(name)


def boot(host):
    """All CPUs share this clock, so the daemons' work during a start counts as the VM's."""
    (accounting, arms), met = devices(host), []

    @repeating
    def created(kind):
        accounting.settle()
        return create_and_start(host, kind)

    for kind in kinds():
        name, timed = kind.__name__, starts(host, accounting, kind, arms)
        got = interleave(ROUNDS, **timed, created=partial(created, kind))
        for arm, what in ("ours", "a slice"), ("mdpy", "mdpy"), ("created", "create and start"):
            print(f"{name}: {what} beside no device: {Ratio(got[arm], got['bare'])}", flush=True)

        # QEMU's firmware takes longer over any PCI function than the other goal allows.
        other, what, bound = (
            ("mdpy", "mdpy", 1.01) if name == "Qemu" else ("bare", "no device", 1.03)
        )
        goal = AtMost(f"{name}: start to init beside {what}", bound, "ours", other)
        pair = {arm: timed[arm] for arm in ("ours", other)}
        met.append(goal.judge(interleave(ROUNDS, [goal], MOST_ROUNDS, **pair)))
    return met


def exits(host):
    run("mount", "-t", "tracefs", "tracefs", TRACING)
    host.addCleanup(run, "umount", TRACING)
    accounting, arms = devices(host)

    @repeating
    def count(kind, slices):
        accounting.settle()
        start_vm(host, kind, slices, counts := [])
        return counts

    for kind in kinds():
        counts = {name: [count(kind, arms[name]) for _ in range(3)] for name in arms}
        for i, what in enumerate(("system calls", "exits to the hypervisor", "KiB pinned")):
            bare, mdpy, ours = (statistics.median(n[i] for n in counts[name]) for name in arms)
            print(f"{kind.__name__}: {what}: {ours - bare:+,} on {bare:,}; mdpy {mdpy - bare:+,}")
    return []


def wall_clock(host):
    """Only reports: under emulation one boot can take four times as long as the next."""
    accounting, arms = devices(host)
    for kind in kinds():
        got = interleave(ROUNDS, **starts(host, accounting, kind, arms))
        for name in ("ours", "mdpy"):
            print(f"{kind.__name__}: wall clock, {name}: {Ratio(got[name], got['bare'])}")
    return []


def waiting(host):
    """Each arm goes from create to init. GPU 0 carves in 0.3 s and GPU 1 in 10 s."""
    kind = kinds()[-1]
    host.migd("a100-40gb,a100-40gb")
    rig.sim(0, "delay", CREATE_GPU, 300)
    rig.sim(1, "delay", CREATE_GPU, 10000)
    server = Accounting(host).server

    def block(name):
        rig.wait_slice(name)
        time.sleep(0.1)

    @repeating
    def arm(gpu, before_start=None):
        settle()
        server.process.send_signal(signal.SIGSTOP if gpu else signal.SIGCONT)
        time.sleep(0.5)
        return create_and_start(host, kind, gpu, before_start)

    text = f"{kind.__name__}: slow NVML and a hanging server beside healthy"
    goal = AtMost(text, 1.0, "sick", "healthy")
    got = interleave(ROUNDS, [goal], MOST_ROUNDS, healthy=lambda: arm(0), sick=lambda: arm(1),
                     blocking=lambda: arm(0, block))  # fmt: skip
    print(f"{kind.__name__}: beside a design that blocks: {Ratio(got['healthy'], got['blocking'])}")
    return [goal.judge(got)]


def time_to_result(console, program):
    """Kernels do not execute on the stand-in, so the result is there but may be wrong."""
    began = time.monotonic()
    console.send(f"{program} --size 1")
    outcome = console.expect("(correct|wrong):|failed")[0]
    seconds = time.monotonic() - began
    assert outcome != "failed", console.text[-2000:]
    console.finish(status=None)
    return seconds


def first_result(host):
    """A lease's first process gets the spare. Its second has a worker started for it."""
    # The rig shortens RCU's grace periods, which would hide any that a worker's start waits for.
    rig.write(RCU_EXPEDITED, 0)
    host.addCleanup(rig.write, RCU_EXPEDITED, 1)
    host.daemon(STANDIN, "--empty", "--", "migd").wait_log(f"{rig.PCI[0]}: NVIDIA")
    name, cold = rig.wait_slice(rig.create("1g.5gb"))["slice"], []
    accounting = Accounting(host)
    shell = 'while echo "@@ $? @@" && read -r line; do eval "$line"; done'
    native = host.enterContext(Console([STANDIN, "--", "sh", "-c", shell]))
    native.finish()
    program = local_on_standin(rig.MATMUL, STANDIN)

    def direct():
        accounting.settle()
        return time_to_result(native, program)

    @repeating
    def forwarded():
        accounting.settle()
        with guest(host, kinds()[-1], [name]) as vm:
            vm.expect("@@ 0 @@", BOOT_SECONDS)
            first = time_to_result(vm, "matmul")
            settle()
            second = time_to_result(vm, "matmul")
        cold.append(second)
        return first

    text = "exec to the first result in a guest, beside NVIDIA's libcuda directly"
    goal = AtMost(text, 0.25, "forwarded", "direct")
    got = interleave(ROUNDS, [goal], MOST_ROUNDS, forwarded=forwarded, direct=direct)
    print(f"the same for a process that gets no spare: {Ratio(cold[1:], got['direct'])}")
    return [goal.judge(got)]


if __name__ == "__main__":
    if not rig:
        run("make", "-sC", TOP, "standin")
        run(TOP / "tools/testing/vm/fetch", "nvidia-550")
    try:
        sys.exit(main(__doc__, timed=(exits, wall_clock), counted=(boot, waiting, first_result)))
    finally:
        for arm, count in repeats.items():
            print(f"{count} rounds repeated: {arm}")
