#!/usr/bin/python3 -B
# SPDX-License-Identifier: GPL-2.0
"""What a slice adds to a VM's start. Documentation/performance.rst gives the method.

usage: boot.py [attach] [scale] [boot] [waiting] [first-result]
"""

import ctypes
import os
import re
import signal
import statistics
import struct
import subprocess
import sys
import time
import uuid
from contextlib import ExitStack, contextmanager
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "selftests"))

from common import BUILD, TOP, run, wait_for
from fleet import token_file
from pairs import Ratio, goal, interleave

if INSIDE := "MIG_VM_KERNEL" in os.environ:
    import hypervisors
    import rig

ATTACH = BUILD / "testing/attach"
BOOTS = int(os.environ.get("MIG_BENCH_BOOTS", "24"))
MDPY = Path("/sys/class/mdev_bus/mdpy/mdev_supported_types/mdpy-vga")
CREATE_GPU = "nvmlDeviceCreateGpuInstanceWithPlacement"
TRACING = Path("/sys/kernel/tracing")


@contextmanager
def held(names, ram=256):
    """Gives the seconds that each attach took, and the KiB locked."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([ATTACH, "hold", str(ram), *names], **pipes) as holder:
        *times, locked = map(int, holder.stdout.readline().split())
        yield [ns / 1e9 for ns in times], locked


def settle():
    wait_for(lambda: not rig.dump("channel-get"), "the workers to go")


def attach(host):
    run("insmod", rig.CACHE / "mdpy/mdpy.ko")
    host.addCleanup(run, "rmmod", "mdpy")
    host.migd()
    ours, theirs, locked = rig.create("1g.5gb"), str(uuid.uuid4()), set()
    rig.write(MDPY / "create", theirs)
    rig.wait_slice(ours)

    def once(name, ram):
        with held([name], ram) as (times, kib):
            locked.add(kib)
        settle()
        return times[0]

    def cycle(directory):
        seconds = int(run(ATTACH, "cycle", directory, uuid.uuid4()).stdout) / 1e9
        time.sleep(0.1)
        return seconds

    got = interleave(100, ours=lambda: once(ours, 256), theirs=lambda: once(theirs, 256),
                     large=lambda: once(ours, 8192))  # fmt: skip
    got |= interleave(
        100, our_cycle=lambda: cycle(rig.type_dir("1g.5gb")), mdpy=lambda: cycle(MDPY)
    )
    plain, large = Ratio(got["ours"], got["theirs"]), Ratio(got["large"], got["ours"])
    cycles = Ratio(got["our_cycle"], got["mdpy"])
    return [
        goal(f"attach beside mdpy: {plain}, goal 1.0x", plain.value <= 1),
        goal(f"attach with 8 GiB beside 256 MiB: {large}, goal flat", large.low <= 1.05),
        goal(f"guest RAM locked or pinned: {max(locked)} KiB, goal 0", locked == {0}),
        goal(f"create and remove beside mdpy: {cycles}, goal 1.2x", cycles.value <= 1.2),
    ]


def kernel_kib():
    run("sh", "-c", "echo 3 >/proc/sys/vm/drop_caches; sleep 2")
    text = Path("/proc/meminfo").read_text()
    fields = ("SUnreclaim", "SReclaimable", "PageTables", "VmallocUsed", "Percpu", "Shmem")
    return sum(int(re.search(rf"\n{field}: +(\d+)", text)[1]) for field in fields)


def cpu_ns(name):
    tasks = (t for pid in rig.processes(name) for t in Path(f"/proc/{pid}/task").iterdir())
    return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks)


def idle_ns(seconds=10):
    names = ("migd", "mig-worker")
    before = [cpu_ns(name) for name in names]
    time.sleep(seconds)
    return [(cpu_ns(name) - start) / seconds for name, start in zip(names, before, strict=True)]


def scale(host):
    models = ",".join(["a100-40gb"] * 8)
    host.migd(models).stop()
    with held([first := rig.create("1g.5gb")]):
        before = kernel_kib()
    rig.remove(first)
    names = [rig.create("1g.5gb", gpu) for gpu in range(8) for _ in range(7)]
    with held(names):
        kib = (kernel_kib() - before) / (len(names) - 1)

    def nth(count):
        # The first attach of a process also pays for its page faults, so both arms skip it.
        with held(names[: count + 1]) as (times, _):
            return statistics.mean(times[1:])

    got = interleave(20, one=lambda: nth(1), all=lambda: nth(len(names) - 1))
    ratio = Ratio(got["all"], got["one"])
    migd = host.migd(models, "--rescan", "86400")
    with held(names):
        wait_for(lambda: len(rig.processes("mig-worker")) == len(names), "56 workers", 300)
        wait_for(lambda: not any(idle_ns(2)), "the workers to finish starting", 300)
        idle = idle_ns()
        migd.stop()
        host.migd(models)
        time.sleep(5)
        rescans = idle_ns(30)[0]
    print(f"migd's rescans of 8 GPUs, every 10 s by default: {rescans / 1e7:.2f}% of a CPU")
    return [
        goal(f"attaching each of 56 slices beside one: {ratio}, goal 1.2x", ratio.value <= 1.2),
        goal(f"kernel memory: {kib:.0f} KiB for each attached slice, goal 64", kib <= 64),
        goal(f"idle CPU of migd and 56 workers between rescans: {sum(idle):.0f} ns/s, goal 0",
             not any(idle)),
    ]  # fmt: skip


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
        assert (devices == "/dev/mig-guest0") == bool(slices), devices
    settle()
    return seconds


def kinds():
    class Qemu(hypervisors.Qemu):
        ports = 0

    if not rig.CLOUD_HYPERVISOR:
        print("Cloud Hypervisor: skipped; it is neither on PATH nor named by CLOUD_HYPERVISOR")
    return [Qemu, hypervisors.CloudHypervisor][: 1 + bool(rig.CLOUD_HYPERVISOR)]


def boot_with(host, kind, name):
    got = interleave(BOOTS, bare=lambda: start_vm(host, kind, []),
                     ours=lambda: start_vm(host, kind, [name]))  # fmt: skip
    ratio, bare, ours = Ratio(got["ours"], got["bare"]), [], []
    for _ in range(3):
        start_vm(host, kind, [], bare)
        start_vm(host, kind, [name], ours)
    for i, what in enumerate(("system calls", "exits to the hypervisor", "KiB pinned")):
        without, with_ = (statistics.median(row[i] for row in rows) for rows in (bare, ours))
        print(f"{kind.__name__}: {what}: {with_ - without:+,} on {without:,}")
    return goal(f"{kind.__name__}: start to init beside no device: {ratio}, goal 1.03x",
                ratio.value <= 1.03)  # fmt: skip


def boot(host):
    run("mount", "-t", "tracefs", "tracefs", TRACING)
    host.addCleanup(run, "umount", TRACING)
    host.migd()
    name = rig.wait_slice(rig.create("1g.5gb"))["slice"]
    return [boot_with(host, kind, name) for kind in kinds()]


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
        return seconds

    got = interleave(BOOTS, healthy=lambda: arm(0), sick=lambda: arm(1),
                     blocking=lambda: arm(0, blocking=True))  # fmt: skip
    sick = Ratio(got["sick"], got["healthy"])
    print(f"{kind.__name__}: beside a design that blocks: {Ratio(got['healthy'], got['blocking'])}")
    return [goal(f"{kind.__name__}: slow NVML and a hanging server beside healthy: {sick}, "
                 "goal 1.0x within noise", sick.low <= 1)]  # fmt: skip


def first_result(host):
    """A lease's first process finds its worker waiting. Its second has one started for it."""
    host.migd()
    name, got = rig.wait_slice(rig.create("1g.5gb"))["slice"], {"warm": [], "cold": []}
    for _ in range(10):
        with kinds()[-1](host.dir, [name]) as vm:
            vm.booted()
            for samples in got.values():
                began = time.monotonic()
                vm.sh("matmul --size 1 >/dev/null")
                samples.append(time.monotonic() - began)
                settle()
    print(f"a program's start to its first result, beside a cold worker: {Ratio(*got.values())}")
    return []


def main():
    parts = {"attach": attach, "scale": scale, "boot": boot, "waiting": waiting,
             "first-result": first_result}  # fmt: skip
    if not set(sys.argv[1:]) <= set(parts):
        sys.exit(__doc__)
    if not INSIDE:
        run(TOP / "tools/testing/vm/fetch", "mdpy")
        run(TOP / "tools/testing/vm/small-guest")
        host = TOP / "tools/testing/vm/host"
        os.execv(host, [host, "--kernel", "6.12", "--", *sys.argv])
    met = []
    for name in sys.argv[1:] or parts:
        host = rig.HostTest()
        host.setUp()
        try:
            met += parts[name](host)
        finally:
            host.doCleanups()
    return not all(met)


if __name__ == "__main__":
    sys.exit(main())
