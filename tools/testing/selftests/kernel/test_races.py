# SPDX-License-Identifier: GPL-2.0
"""Everything that can happen to a slice, at once. The rig fails the run if the kernel warns."""

import ctypes
import errno
import multiprocessing
import os
import random
import subprocess
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import rig
import vfio
from common import LONG, run, wait_for
from rig import PCI, SLICES, HostTest, NlError, do, dump
from vfio import Device

DRIVER = Path("/sys/bus/pci/drivers/pci-stub")
SEED = int(os.environ.get("MIG_TEST_SEED", "1"))
# What an action gets when another has taken its object away. Anything else fails the test.
LOST_RACE = OSError, NlError, LookupError


def any_slice(chance):
    return chance.choice(os.listdir(SLICES))


def create(chance):
    rig.create(chance.choice(list(rig.types())))


def remove(chance):
    rig.remove(any_slice(chance))
    time.sleep(chance.random() / 4)


def lease(chance):
    with Device(any_slice(chance), Path("/dev/iommu").exists() and chance.random() < 0.5) as device:
        device.eventfd(chance.choice([vfio.MSIX, vfio.ERR, vfio.REQ]))
        window = device.map()
        for _ in range(chance.randrange(8)):
            device.open_channel(chance.randrange(4))
            window[chance.randrange(len(window))] = 1
            chance.choice([device.reset, lambda: time.sleep(0.03)])()
    window[0] = 1


def register(chance):
    time.sleep(chance.random() / 4)
    rig.register()
    for found in dump("slice-get"):
        rig.report(found["slice"])


def work(chance):
    channel = chance.choice(dump("channel-get"))
    key = {field: channel[field] for field in ("lease", "index")}
    if "generation" not in channel:
        with vfio.Worker(**key) as worker, worker.map() as memory:
            memory[0] = 1
    do("channel-release", **key, generation=channel.get("generation", 0))


def unregister(chance):
    do("gpu-set", pci=PCI[0], health=chance.choice(["ok", "ok", "ok", "lost"]))
    time.sleep(chance.random() / 4)
    with suppress(NlError):
        do("gpu-del", pci=PCI[0])


def unbind(chance):
    time.sleep(chance.random() * 4)
    rig.write(DRIVER / "unbind", PCI[0])
    rig.write(DRIVER / "bind", PCI[0])


def unload(chance):
    time.sleep(chance.random() * 4)
    while ctypes.CDLL(None).delete_module(b"mig_mdev", 0):
        if time.monotonic() > unload.deadline:
            raise TimeoutError("the module is still in use")
        time.sleep(0.005)
    run("insmod", rig.stripped_module(), status=None)


def kill_migd(chance):
    command = ["migd", "--simulate", "a30", "--channels", "4", "--channel-size", "1"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as migd:
        time.sleep(1 + chance.random() * 5)
        migd.kill()


def act(action, seed, deadline, count):
    chance, unload.deadline = random.Random(seed), deadline
    rig.netlink().sock = rig.new_socket()
    while time.monotonic() < deadline:
        try:
            action(chance)
            count.value += 1
        except LOST_RACE:
            time.sleep(0.05)
            if action in (register, work, unregister):
                rig.netlink.cache_clear()
                rig.parsed_spec().sock = rig.new_socket()


class Races(HostTest):
    timeout = 1200

    def race(self, *actions):
        """Runs rounds until each action has succeeded at least once."""
        rig.stripped_module()
        counts = [multiprocessing.RawValue("i") for _ in actions]
        for turn in range(10):
            deadline = time.monotonic() + (150 if LONG else 20)
            actors = [
                multiprocessing.Process(
                    target=act, args=(action, SEED + 99 * turn + i, deadline, n)
                )
                for i, (action, n) in enumerate(zip(actions, counts, strict=True))
            ]
            for actor in actors:
                actor.start()
            for actor in actors:
                actor.join()
            self.assertEqual([actor.exitcode for actor in actors], [0] * len(actors))
            rig.netlink.cache_clear()
            if all(count.value for count in counts):
                break
        done = [(a.__name__, n.value) for a, n in zip(actions, counts, strict=True)]
        print(f"# {done}")
        self.assertTrue(all(count for _, count in done))

    def test_in_the_kernel(self):
        self.race(register, create, remove, lease, lease, work, unregister, unbind, unload)
        self.assertEqual(dump("lease-get"), [])

    def test_with_migd_dying(self):
        self.race(kill_migd, create, remove, lease, lease, unbind)
        self.migd("a30", "--channels", "4", "--channel-size", "1")
        for name in os.listdir(SLICES):
            rig.remove(name)
        wait_for(lambda: not dump("channel-get") and not rig.instances(), "nothing to be left")
        self.assertEqual(rig.processes("mig-worker"), [])


class Departures(HostTest):
    def depart(self, leave, come_back):
        """The hypervisors close between the two."""
        rig.write("/sys/module/mig_mdev/parameters/error_interrupt", 1)
        idle, *used = (rig.ready_slice() for _ in range(3))
        with ExitStack() as stack:
            devices = [stack.enter_context(Device(name)) for name in used]
            errors = [device.eventfd(vfio.ERR) for device in devices]
            leave()
            self.assertEqual([vfio.signalled(error) for error in errors], [True, True])
            self.assertEqual(devices[0].get(vfio.REGS, vfio.STATUS), vfio.FAILED)
            with self.assertRaises(OSError):
                Device(idle)
        wait_for(lambda: not dump("gpu-get"), "the GPU to go")
        self.assertEqual((len(rig.events("checkin")), os.listdir(SLICES)), (2, []))
        come_back()
        Device(rig.ready_slice()).close()

    def test_the_gpus_driver_is_unbound(self):
        def rebind():
            rig.write(DRIVER / "unbind", PCI[0])
            rig.write(DRIVER / "bind", PCI[0])
            with self.refused(errno.EBUSY, "stop the VMs"):
                rig.register()

        self.depart(rebind, lambda: None)

    def test_the_gpu_is_removed_only_after_its_slices(self):
        device = Path("/sys/bus/pci/devices") / PCI[0]

        def remove():
            self.remover = subprocess.Popen(["sh", "-c", f"echo 1 >{device}/remove"])
            wait_for(lambda: not (device / "driver").exists(), "the driver to be unbound")
            with self.assertRaises(subprocess.TimeoutExpired):
                self.remover.wait(3)

        def rescan():
            self.assertEqual((self.remover.wait(), device.exists()), (0, False))
            with rig.one_cpu():
                rig.write("/sys/bus/pci/rescan", 1)

        self.depart(remove, rescan)

    def test_the_module_stays_while_it_is_used(self):
        with Device(rig.ready_slice()) as device:
            self.assertIn("in use", run("rmmod", "mig_mdev", status=1).stderr)
            window, worker = device.map(), vfio.Worker(1, 0)
        self.assertIn("in use", run("rmmod", "mig_mdev", status=1).stderr)
        worker.close()
        run("rmmod", "mig_mdev")
        window[0] = 1
        self.assertEqual((window[0], os.listdir(SLICES)), (1, []))
