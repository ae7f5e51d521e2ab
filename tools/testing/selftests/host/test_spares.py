# SPDX-License-Identifier: GPL-2.0
"""Spare workers, and the users, cgroups and priorities of all workers."""

import ctypes
import errno
import os
import signal
import struct
import sys
import time
import unittest
from contextlib import contextmanager
from pathlib import Path

import rig
import spares
from common import LONG, run, wait_for
from rig import PCI, HostTest, create, instances, processes, remove, sim, wait_slice
from vfio import Device

TOP_CGROUP = Path("/sys/fs/cgroup/mig-mdev")
LEASES = Path("/run/mig-mdev/leases")
TRACING = Path("/sys/kernel/debug/tracing")
MIB = 1 << 20
slow = unittest.skipUnless(LONG, "this is slow in an emulated host: see make test-long")
# Runs a command to which MIG_WORKER_ATTACH answers ENOTTY, as it does in the first release.
OLD_MODULE = (sys.executable, "-Sc", f"""
import ctypes, os, struct, sys
LOAD, IF_EQUAL, RETURN = 0x20, 0x15, 6
rules = [(LOAD, 0, 0, 0), (IF_EQUAL, 0, 3, 16), (LOAD, 0, 0, 24), (IF_EQUAL, 0, 1, 0x4DE2),
         (RETURN, 0, 0, 0x50000 | {errno.ENOTTY}), (RETURN, 0, 0, 0x7FFF0000)]
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *rule) for rule in rules))
assert not ctypes.CDLL(None).prctl(22, 2, struct.pack("HP", len(rules), ctypes.addressof(code)))
os.execvp(sys.argv[1], sys.argv[1:])
""")  # fmt: skip


def cgroup(pid):
    return Path("/sys/fs/cgroup" + Path(f"/proc/{pid}/cgroup").read_text().strip()[3:])


def cgroups():
    return {path for path in TOP_CGROUP.iterdir() if path.is_dir()}


def numbers(group, *files):
    return [int((group / file).read_text().split()[0]) for file in files]


def idle(group):
    """It takes both to give way to a VM."""
    return numbers(group, "cpu.idle", "../cpu.idle")


def user(pid):
    """Waits until it is confined."""
    status = Path(f"/proc/{pid}/status")
    wait_for(lambda: "Seccomp:\t2" in status.read_text() and "Uid:\t0" not in status.read_text(),
             "the sandbox")  # fmt: skip
    return int(status.read_text().split("Uid:")[1].split()[0])


def worker(device, index):
    lease = rig.get_slice(device.name)["lease"]

    def look():
        return [c["pid"] for c in rig.dump("channel-get")
                if (c["lease"], c["index"]) == (lease, index) and "pid" in c]  # fmt: skip

    return wait_for(look, "a worker")[0]


def greet(device):
    """Opens channel 0 as Documentation/protocol.rst says, and waits for the worker's answer."""
    device.open_channel(0)
    with device.map(0, 4096) as window:
        struct.pack_into("3I", window, 0, 0x4344494D, 1, 1)
        device.ring(0)
        wait_for(lambda: window[40], "the answer to the greeting")


@contextmanager
def slow_to_die(pid):
    """Gives a function that waits until the process is exiting. It keeps its files meanwhile."""
    libc, seize, detach, stop_at_exit = ctypes.CDLL(None), 0x4206, 17, 0x40
    assert not libc.ptrace(seize, pid, None, ctypes.c_long(stop_at_exit))
    try:
        yield lambda: os.waitpid(pid, 0)
    finally:
        libc.ptrace(detach, pid, None, None)


class Spares(HostTest):
    def test_a_spare_serves_one_lease(self):
        moves = TRACING / "events/cgroup/cgroup_attach_task/enable"
        rig.write(moves, 1)
        self.addCleanup(rig.write, moves, 0)
        options = "--lease-memory", "512", "--lease-tasks", "200", "--pinned-memory", "1G"
        migd = self.migd("a100-40gb", *options)
        first = spares.wait(name := create("1g.5gb"))
        uid, group = user(first), cgroup(first)
        self.assertEqual((group.name, idle(group)), (f"user-{uid}", [1, 1]))
        self.assertEqual((rig.dump("channel-get"), list(LEASES.iterdir())), ([], []))

        with Device(name) as device:
            self.assertEqual(worker(device, 0), first)
            wait_for(lambda: processes("mig-worker") == [first], "its new name")
            self.assertEqual(((LEASES / "1.cgroup").resolve(), idle(group)), (group, [1, 1]))
            greet(device)
            wait_for(lambda: idle(group) == [0, 0], "the worker to get its share of the CPU")
            device.open_channel(1)
            second = worker(device, 1)
            self.assertEqual((user(second), cgroup(second)), (uid, group))
            limits = numbers(group, "memory.max", "pids.max", "cpu.max")
            self.assertEqual(limits, [(512 + 32 * 8 + 1024 + 8) * MIB, 200, 200000])
            self.assertEqual(struct.unpack_from("Q", (LEASES / "1").read_bytes(), 48), (200,))

            with slow_to_die(second) as exiting:
                device.close()
                exiting()
                time.sleep(0.7)
                self.assertEqual((processes("mig-spare"), cgroups()), ([], {group}))
        third = spares.wait(name)
        self.assertEqual((third == first, user(third) == uid), (False, False))
        self.assertEqual((cgroups(), list(LEASES.iterdir())), ({cgroup(third)}, []))
        self.assertNotIn("cgroup_attach_task", (TRACING / "trace").read_text())

        # One that dies unused is no tenant's crash.
        os.kill(third, signal.SIGKILL)
        migd.wait_log("its spare worker failed: Killed")
        spares.wait(name, other_than=third)
        self.assertIn("worker_crashes_total{", metrics := rig.migctl("metrics").stdout)
        self.assertNotRegex(metrics, r"worker_crashes_total\{.*\} [^0]")
        self.assertEqual([event["lease"] for event in rig.events("activity")], [1])
        migd.stop()
        self.assertEqual((processes("mig-spare"), cgroups()), ([], set()))
        self.assertEqual(numbers(TOP_CGROUP, "cpu.idle"), [0])

    def test_it_dies_before_its_instance_is_destroyed(self):
        migd = self.migd()
        name = create("3g.20gb")

        def outlast(change):
            """An instance that had answered IN_USE for this long would be a blocker."""
            with slow_to_die(spares.wait(name)) as exiting:
                before = instances()
                change()
                exiting()
                time.sleep(1.5)
                (gpu,) = rig.listed("gpus")
                self.assertEqual((instances(), gpu["state"] == "drained"), (before, False))
                self.assertNotIn("#", gpu["map"])

        outlast(lambda: rig.migctl("drain", PCI[0]))
        wait_for(lambda: rig.get_gpu()["state"] == "drained", "the drain")
        self.assertEqual((processes("mig-spare"), cgroups(), instances()), ([], set(), []))
        rig.migctl("uncordon", PCI[0])
        outlast(lambda: remove(name))
        wait_for(lambda: not instances(), "the instance to go")
        self.assertNotIn("spare", migd.log())

    def test_the_next_migd_adopts_a_lease_and_no_spare(self):
        migd = self.migd()
        leased, other = create("1g.5gb"), create("1g.5gb")
        first, unused = spares.wait(leased), spares.wait(other)
        device = self.enterContext(Device(leased))
        self.assertEqual(worker(device, 0), first)
        uid, group = user(first), cgroup(first)
        migd.kill()
        wait_for(lambda: unused not in processes("mig-spare"), "the spare to end with migd")
        greet(device)

        self.migd("a100-40gb", "--no-spares", "--lease-tasks", "99", "--pinned-memory", "6")
        wait_for(lambda: idle(group) == [0, 0], "the worker to get its share of the CPU")
        device.open_channel(1)
        second = worker(device, 1)
        self.assertEqual((user(second), cgroup(second), cgroups()), (uid, group, {group}))
        self.assertEqual(numbers(group, "pids.max", "memory.max"), [99, (8192 + 256) * MIB])
        device.close()
        wait_for(lambda: not cgroups() and not list(LEASES.iterdir()), "all to be cleared")

        # Only new slices take the new size. With no spare, the first worker starts at checkout.
        self.assertEqual(rig.get_gpu()["pinned-mib"], 6)
        device = self.enterContext(Device(wait_slice(create("1g.5gb"))["slice"]))
        user(pid := worker(device, 0))
        self.assertEqual(numbers(cgroup(pid), "memory.max"), [(8192 + 256 + 6 + 6 / 128) * MIB])
        self.assertEqual((cgroup(pid).name, idle(cgroup(pid))), ("lease-2", [1, 1]))
        self.assertEqual(processes("mig-spare"), [])

    def test_an_older_module(self):
        command = *OLD_MODULE, "migd", "--simulate", "a100-40gb"
        refusal = run(*command, "--pinned-memory", "2G", status=1).stderr
        self.assertIn("too old for --pinned-memory", refusal)
        migd = self.daemon(*command)
        migd.wait_log("NVIDIA")
        name = wait_slice(create("1g.5gb"))["slice"]
        time.sleep(0.5)
        self.assertEqual((cgroups(), len(rig.children(migd.process.pid))), (set(), 1))
        device = self.enterContext(Device(name))
        group = cgroup(worker(device, 0))
        self.assertEqual((group.name, idle(group)), ("lease-1", [0, 0]))
        greet(device)

    @slow
    def test_a_move_a_removal_and_a_reset_replace_it(self):
        migd = self.migd("a30", "--rescan", "1")
        names = {wait_slice(name)["start"]: name for name in [create("1g.6gb") for _ in range(4)]}
        old = {name: spares.wait(name) for name in names.values()}
        for start in (1, 3):
            remove(names.pop(start))
        large = create("2g.12gb")
        (moved,) = (event["slice"] for event in rig.events("moved"))
        (stayed,) = set(names.values()) - {moved}
        pids = [spares.wait(moved, old[moved]), spares.wait(large), old[stayed]]
        self.assertEqual(sorted(processes("mig-spare")), sorted(pids))
        self.assertEqual((rig.events("failed"), migd.log().count("\n")), ([], 1), migd.log())
        sim(0, "reset")
        for name, pid in zip((moved, large, stayed), pids, strict=True):
            spares.wait(name, other_than=pid)
        self.assertEqual(len(cgroups()), 3)

    @slow
    def test_one_that_cannot_start_is_tried_three_times(self):
        library = self.dir / "libcuda.so.1"
        library.write_text("no library")
        migd = self.migd("a100-40gb", "--cuda", library)
        name = create("1g.5gb")
        migd.wait_log("goes without one")
        time.sleep(3)
        self.assertEqual((migd.log().count("spare worker failed"), cgroups()), (3, set()))
        self.assertIn("cannot load the CUDA driver", migd.log())
        greet(self.enterContext(Device(name)))

    @slow
    def test_a_stopped_one_is_killed_by_the_next_migd(self):
        migd = self.migd()
        pid = spares.wait(name := create("1g.5gb"))
        os.kill(pid, signal.SIGSTOP)
        migd.kill()
        self.migd()
        new = spares.wait(name, other_than=pid)
        self.assertEqual((processes("mig-spare"), cgroups()), ([new], {cgroup(new)}))

    @slow
    def test_a_lease_of_a_migd_that_wrote_no_link(self):
        migd = self.migd("a100-40gb", "--no-spares")
        device = self.enterContext(Device(name := create("1g.5gb")))
        uid = user(worker(device, 0))
        migd.stop()
        (LEASES / "1.cgroup").unlink()
        self.migd()
        device.open_channel(1)
        second = worker(device, 1)
        self.assertEqual((user(second), cgroup(second).name), (uid, "lease-1"))
        device.close()
        pid = spares.wait(name)
        self.assertEqual(cgroups(), {cgroup(pid)})

    @slow
    def test_without_cgroups(self):
        self.migd("a100-40gb", "--cgroup", "none")
        pid = spares.wait(name := create("1g.5gb"))
        device = self.enterContext(Device(name))
        greet(device)
        device.open_channel(1)
        self.assertEqual((worker(device, 0), user(worker(device, 1))), (pid, user(pid)))

    @slow
    def test_a_lease_at_its_limit_of_tasks_gets_an_error(self):
        self.migd("a100-40gb", "--lease-tasks", "8")
        spares.wait(name := create("1g.5gb"))
        device = self.enterContext(Device(name))
        for index in range(8):
            device.open_channel(index)
        wait_for(lambda: not any(c.get("wants-worker") for c in rig.dump("channel-get")), "each")
        wait_for(lambda: any(device.state(index) == 2 for index in range(8)), "one to end")

    @slow
    def test_the_operators_weight_is_kept(self):
        TOP_CGROUP.mkdir(exist_ok=True)
        rig.write(TOP_CGROUP / "../cgroup.subtree_control", "+cpu")
        rig.write(TOP_CGROUP / "cpu.idle", 0)
        rig.write(TOP_CGROUP / "cpu.weight", 50)
        self.addCleanup(rig.write, TOP_CGROUP / "cpu.weight", 100)
        self.migd()
        group = cgroup(spares.wait(name := create("1g.5gb")))
        self.assertEqual(idle(group), [1, 0])
        greet(self.enterContext(Device(name)))
        wait_for(lambda: idle(group) == [0, 0], "the worker to get its share of the CPU")
        self.assertEqual(numbers(TOP_CGROUP, "cpu.weight"), [50])

    def test_sizes_that_are_refused(self):
        for size, words in {"3": "multiple of 2 MiB", "1.5G": "whole number", "-2": "whole number",
                            "257G": "at most 256G", "9" * 30: "bare number"}.items():  # fmt: skip
            self.assertIn(words, run("migd", "--pinned-memory", size, status=2).stderr)
