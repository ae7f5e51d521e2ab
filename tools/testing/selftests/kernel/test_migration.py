# SPDX-License-Identifier: GPL-2.0
"""Saving and restoring a slice, with the test as both the hypervisor and the worker."""

import ctypes
import errno
import fcntl
import os
import random
import signal
import struct
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import rig
import saving
import vfio
from common import wait_for
from rig import PCI, SLICES, HostTest, do, events
from saving import (
    DATA, DONE, FEATURE, GET, MAX_DATA, PARK, REFUSE, RESTORE, RESUMING, RUN, RUNNING, SAVE, SET,
    STOP, STOP_COPY, FakeWorker, compose, get_state, records, restore, save, set_state,
)  # fmt: skip
from vfio import EXTENT, MSIX, PINNED, REGS, WINDOW, Device, Extents, ioctl, signalled

MIB = 1 << 20
PARAMETERS = Path("/sys/module/mig_mdev/parameters")
PIECES = [b"first", bytes(range(256)) * (MAX_DATA // 256), b"last"]


def shown(device):
    return str(uuid.UUID(bytes=device.read(REGS, vfio.SLICE, 16)))


def lease_of(device):
    return next(lease for lease in rig.dump("lease-get") if lease["slice"] == device.name)


class Case(HostTest):
    def setUp(self):
        super().setUp()
        rig.register()
        self.pool = self.enterContext(ThreadPoolExecutor())

    def device(self, profile="small", gpu=0, **order):
        name = str(uuid.uuid4())
        do("slice-prepare", slice=name, **order)
        rig.report(rig.create(profile, gpu, name))
        device = self.enterContext(Device(name))
        device.lease = rig.get_slice(name)["lease"]
        return device

    def movable(self):
        return self.device(movable=1, pinned_mib=8)

    def worker(self, device, index):
        def wanted():
            return rig.get_channel(device.lease, index).get("wants-worker")

        wait_for(wanted, "the channel to want a worker")
        return self.enterContext(FakeWorker(device.lease, index))

    def busy(self):
        device = self.movable()
        device.open_channel(1)
        return device, self.worker(device, 1)

    def saved_job(self, pieces=PIECES):
        device, worker = self.busy()
        device.write(WINDOW, MIB + 5000, b"commands")
        device.alloc(1, 2)
        device.write(PINNED, EXTENT + 7, b"pinned")
        with Extents(worker.channel) as extents:
            extents.hold(1)
            stream = self.pool.submit(save, device)
            worker.save(pieces)
            return stream.result()

    def assert_fails(self, future, number, kind, reason):
        with self.refused(number):
            future.result()
        self.assertIn(reason, events(kind)[-1]["reason"])


class Idle(Case):
    def test_every_arc(self):
        device = self.device()
        self.assertEqual(ioctl(device.fd, FEATURE, "IQ", GET | saving.MIGRATION, 0)[1], 3)
        stream = save(device)
        for first in range(1, 6):
            for second in set(range(1, 6)) - {first}:
                device.reset()
                for state in (first, second):
                    fd = set_state(device, state)
                    self.assertEqual(fd is not None, state in (STOP_COPY, RESUMING))
                    if state == RESUMING:
                        os.write(fd, stream)
                    self.assertEqual(get_state(device), state)

    def test_a_template_is_restored_many_times_and_keeps_its_uuid(self):
        source = self.device()
        stream = save(source, size=7)
        self.assertEqual(stream, compose(records(stream)))
        self.assertEqual([kind for kind, _ in records(stream)], [saving.HEAD, saving.END])
        for size in (1, 1000):
            copy = self.device()
            restore(copy, stream, size)
            self.assertEqual(shown(copy), source.name)
            stream = save(copy)
            set_state(copy, RUNNING)
            copy.open_channel(0)
            self.assertEqual(copy.state(0), vfio.OPEN)
            copy.reset()
            self.assertEqual(shown(copy), copy.name)

    def test_the_size_is_given_where_the_kernel_can(self):
        device = self.device()
        if rig.KERNEL == "6.1":
            self.skipTest("Linux 6.1 has no VFIO_DEVICE_FEATURE_MIG_DATA_SIZE")
        size = ioctl(device.fd, FEATURE, "IQ", GET | saving.DATA_SIZE, 0)[1]
        self.assertTrue(len(save(device)) <= size <= 65536, size)

    def test_interrupts_wait_while_it_is_stopped(self):
        device = self.device()
        device.open_channel(0)
        worker = self.enterContext(vfio.Worker(device.lease, 0))
        set_state(device, STOP)
        os.write(worker.fd, bytes(8))
        interrupt = device.eventfd(MSIX, 1)
        os.write(worker.fd, bytes(8))
        device.open_channel(1)
        self.assertEqual((signalled(interrupt), device.state(1)), (False, vfio.FREE))
        set_state(device, RUNNING)
        self.assertTrue(signalled(interrupt))

    def begin_migration(self, device):
        """A kernel that offers a dirty log must be able to report it."""
        span, dirty = (ctypes.c_uint64 * 2)(0, 64 << 12), ctypes.c_uint64()
        try:
            ioctl(device.fd, FEATURE, "IQIIQ", SET | saving.LOGGING_START, 4096, 1, 0,
                  ctypes.addressof(span))  # fmt: skip
        except OSError as error:
            self.assertEqual((error.errno, rig.KERNEL == "6.1"), (errno.ENOTTY, False))
            set_state(device, saving.RUNNING_P2P)
            return
        ioctl(device.fd, FEATURE, "IQQQQ", GET | saving.LOGGING_REPORT, *span, 4096,
              ctypes.addressof(dirty))  # fmt: skip
        self.assertEqual(dirty.value, 0)
        ioctl(device.fd, FEATURE, "I", SET | saving.LOGGING_STOP)

    def test_an_unmovable_job_is_left_out_of_a_snapshot_and_blocks_a_migration(self):
        source, copy = self.device(), self.device()
        source.open_channel(0)
        worker = self.enterContext(vfio.Worker(source.lease, 0))
        with self.refused(errno.EOPNOTSUPP):
            fcntl.ioctl(worker.fd, saving.OPEN_STATE)
        status = copy.eventfd(MSIX, 0)
        signalled(status)
        restore(copy, save(source))
        set_state(copy, RUNNING)
        self.assertEqual((signalled(status), copy.state(0)), (True, vfio.FREE))
        self.assertNotIn("saved-ns", lease_of(source))

        self.begin_migration(source)
        self.assert_fails(self.pool.submit(save, source), errno.EBUSY, "save-failed", "--movable")
        set_state(source, RUNNING)
        self.assertEqual(source.state(0), vfio.OPEN)

    def test_bad_streams(self):
        stream = save(self.device())
        rig.register(1, model="Other")
        rig.register(2, channels=8)
        same = self.device()
        for device, bad, number, reason in (
            (same, b"", errno.EBADMSG, "cut short"),
            (same, stream[:-1], errno.EBADMSG, "cut short"),
            (same, b"QEVM" + stream, errno.EBADMSG, "not a saved slice"),
            (same, stream[:99] + b"?" + stream[100:], errno.EBADMSG, "checksum"),
            (same, compose(records(stream), 2), errno.EPROTONOSUPPORT, "format 2"),
            (self.device(gpu=1), stream, errno.EMEDIUMTYPE, "model; use a slice of Test"),
            (self.device("big", 2), stream, errno.EMEDIUMTYPE, "profile; use a slice of small"),
            (self.device(gpu=2), stream, errno.EMEDIUMTYPE, "4 channels of 1 MiB"),
            (self.device(pinned_mib=2), stream, errno.EMEDIUMTYPE, "--pinned-memory 0M"),
        ):
            with self.subTest(reason):
                attempt = self.pool.submit(restore, device, bad)
                self.assert_fails(attempt, number, "restore-failed", reason)
                with self.assertRaises(OSError):
                    set_state(device, RUNNING)
                self.assertEqual(get_state(device), saving.ERROR)
                device.reset()
                self.assertEqual((get_state(device), shown(device)), (RUNNING, device.name))
        self.assertEqual(events("restored"), [])
        attempt = self.pool.submit(restore, same, stream + b"more")
        self.assert_fails(attempt, errno.EBADMSG, "restore-failed", "after its end")

    def test_the_flag(self):
        plain = rig.create("small")
        do("gpu-set", pci=PCI[0], movable=1)
        default, chosen = rig.create("small"), self.device(movable=0).name
        files = [SLICES / name / "movable" for name in (plain, default, chosen)]
        self.assertEqual([file.read_text() for file in files], ["0\n", "1\n", "0\n"])
        with self.refused(errno.EBUSY):
            rig.write(files[2], 1)
        with self.refused(errno.EINVAL):
            rig.write(files[0], "maybe")
        rig.write(files[0], 1)
        self.assertEqual([row["movable"] for row in rig.listed("slices")], [True, True, False])
        do("gpu-set", pci=PCI[0], movable=0)
        self.assertTrue(rig.listed("create", "--profile", "small", "--movable")[0]["movable"])
        again = rig.migctl("create", "--profile", "small", "--movable", "--uuid", chosen, status=1)
        self.assertIn("is not movable", again.stderr)


class Jobs(Case):
    def restores_whole(self, stream):
        copy = self.movable()
        interrupt = copy.eventfd(MSIX, 2)
        done = self.pool.submit(restore, copy, stream, 5000)
        worker = self.worker(copy, 1)
        pieces = worker.take_state()
        self.assertEqual(worker.channel.map()[5000:5008], b"commands")
        with Extents(worker.channel) as extents:
            self.assertEqual(extents.map(1)[:13], bytes(7) + b"pinned")
            with self.refused(errno.EACCES):
                extents.map(0)
            extents.hold(0)
        worker.send(DONE)
        done.result()
        self.assertEqual((copy.get(REGS, vfio.FREE_EXTENTS), signalled(interrupt)), (2, False))
        set_state(copy, RUNNING)
        self.assertEqual((worker.receive()[0], signalled(interrupt)), (RUN, True))
        self.assertTrue(worker.channel.poll())
        return pieces

    def test_one_save_is_restored_twice(self):
        stream = self.saved_job()
        self.assertLess(len(stream), MAX_DATA + 3 * os.sysconf("SC_PAGESIZE"))
        for _ in range(2):
            self.assertEqual(self.restores_whole(stream), PIECES)

    def test_format_1(self):
        text = Path(__file__).with_name("saved-slice-1.hex").read_text()
        stream = bytes.fromhex("".join(line for line in text.splitlines() if line[0] != "#"))
        self.assertEqual(self.restores_whole(stream), [b"first", b"last"])

    def test_only_pages_with_content_are_saved(self):
        source, copy = self.movable(), self.movable()
        source.open_channel(3)
        source.alloc(3, 3)
        chance, places = random.Random(0), [(WINDOW, 3 * MIB, MIB), (PINNED, 0, 3 * EXTENT)]
        for region, start, size in places:
            source.write(region, start + 8192, bytes(200000))
            for offset, count in ((0, 1), (size // 3 - 70000, 150000), (size - 1, 1)):
                source.write(region, start + offset, chance.randbytes(count))
        source.write(WINDOW, 0, b"of a free channel")
        source.write(PINNED, 3 * EXTENT, b"of a free extent")
        stream = save(source)
        self.assertLess(len(stream), 340000)
        self.assertNotIn(b"of a free", stream)
        restore(copy, stream)
        for place in places:
            self.assertTrue(source.read(*place) == copy.read(*place))
        self.assertEqual([copy.state(index) for index in range(4)], [0, 0, 0, vfio.OPEN])

    def test_a_channel_that_had_ended_stays_so(self):
        (source, worker), copy = self.busy(), self.movable()
        source.alloc(1, 1)
        worker.close()
        restore(copy, save(source))
        self.assertEqual((copy.state(1), copy.get(REGS, vfio.FREE_EXTENTS)), (vfio.DRAINING, 3))
        copy.close_channel(1)
        self.assertEqual((copy.state(1), copy.get(REGS, vfio.FREE_EXTENTS)), (vfio.FREE, 4))

    def test_a_pause_waits_for_no_worker(self):
        device, worker = self.busy()
        self.assertFalse(worker.has_message())
        set_state(device, STOP)
        self.assertEqual(worker.receive()[0], PARK)
        set_state(device, RUNNING)
        worker.send(DONE)
        self.assertEqual(worker.receive()[0], RUN)

    def test_a_refusal_leaves_the_source_unharmed(self):
        device, worker = self.busy()
        for order in (PARK, SAVE):
            fd = set_state(device, STOP_COPY)
            self.assertEqual(worker.receive()[0], PARK)
            attempt = self.pool.submit(saving.read_all, fd)
            if order == PARK:
                self.assertEqual(worker.receive()[0], PARK)
            else:
                worker.park_until(SAVE)
                worker.send(DATA, b"some")
            worker.send(REFUSE, b"a capture\nis in progress" + bytes([200]) * 999)
            self.assert_fails(attempt, errno.ECANCELED, "save-failed", "1: a capture?is in")
            set_state(device, RUNNING)
            self.assertEqual((worker.receive()[0], device.state(1)), (RUN, vfio.OPEN))
        self.assertIn(f"lease {device.lease}: channel 1: a capture", rig.migctl("events").stdout)
        for _ in range(2):
            attempt = self.pool.submit(save, device)
            worker.save([b"all"])
            self.assertIn(b"all", attempt.result())

    def test_a_worker_that_breaks_the_protocol_or_outruns_the_hypervisor(self):
        device, worker = self.busy()
        with self.refused(errno.EBUSY):
            fcntl.ioctl(worker.channel.fd, saving.OPEN_STATE)
        fd = set_state(device, STOP_COPY)
        worker.receive()
        for kind, data in ((DATA, b"x"), (DONE, b"x"), (SAVE, b""), (99, b"")):
            with self.refused(errno.EPROTO):
                worker.send(kind, data)
        with self.refused(errno.EMSGSIZE):
            worker.send(REFUSE, bytes(MAX_DATA + 1))
        start = self.pool.submit(os.read, fd, 1000)
        worker.park_until(SAVE)
        worker.send(DATA, bytes(MAX_DATA))
        start.result()
        os.set_blocking(worker.fd, False)
        worker.send(DATA, bytes(MAX_DATA))
        with self.refused(errno.EAGAIN):
            worker.send(DATA, b"x")

    def test_time_limits(self):
        stream = self.saved_job()
        device, worker = self.busy()
        rig.write(PARAMETERS / "state_timeout", 0)
        attempt = self.pool.submit(save, device)
        while not attempt.done():
            if worker.has_message(0.05) and worker.receive()[0] == PARK:
                worker.send(DONE)
        self.assert_fails(attempt, errno.ETIMEDOUT, "save-failed", "state_timeout")
        rig.write(PARAMETERS / "park_timeout", 1)
        self.assert_fails(self.pool.submit(save, device), errno.ETIMEDOUT, "save-failed", "1 s")
        attempt = self.pool.submit(restore, self.movable(), stream)
        self.assert_fails(attempt, errno.ETIMEDOUT, "restore-failed", "check migd")

    def test_a_job_needs_a_movable_slice_and_a_willing_worker(self):
        stream, copy = self.saved_job(), self.movable()
        attempt = self.pool.submit(restore, self.device(pinned_mib=8), stream)
        self.assert_fails(attempt, errno.EMEDIUMTYPE, "restore-failed", "--movable")
        attempt = self.pool.submit(restore, copy, stream)
        with self.worker(copy, 1) as worker:
            worker.park_until(RESTORE)
            worker.send(REFUSE, b"a global has moved")
        self.assert_fails(attempt, errno.ECANCELED, "restore-failed", "a global has moved")

    def test_streams_that_lie_with_good_checksums(self):
        parts, copy, chance = records(self.saved_job()), self.movable(), random.Random(0)
        rig.write(PARAMETERS / "park_timeout", 0)
        for _ in range(150):
            lies = list(parts)
            kind, body = lies[index := chance.randrange(1, len(lies))]
            at = 4 * chance.randrange(min(len(body), 16) // 4)
            word = struct.pack("<I", chance.choice([0, 1, 2, 3, 4, 256, MIB, 2**31, 2**32 - 1]))
            lies[index : index + chance.randrange(2)] = [(kind, body[:at] + word + body[at + 4 :])]
            with suppress(OSError):
                restore(copy, compose(lies))
            copy.reset()
            self.assertEqual(copy.get(REGS, vfio.FREE_EXTENTS), 4)
        self.assertGreater(len({event["reason"] for event in events("restore-failed")}), 4)


class Kills(Case):
    """The test ends by unloading the module, which fails if anything has leaked."""

    SAVING = (
        lambda worker: worker.park_until(SAVE),
        lambda worker: worker.send(DATA, b"some"),
    )
    RESTORING = (
        lambda worker: None,
        lambda worker: worker.park_until(RESTORE),
        lambda worker: [worker.receive() for _ in range(len(PIECES) + 1)],
    )

    def assert_clean(self, device, worker):
        worker.close()
        device.reset()
        rig.release(device.lease, 1)
        self.assertEqual((device.state(1), device.get(REGS, vfio.FREE_EXTENTS)), (vfio.FREE, 4))
        device.close()
        rig.remove(device.name)

    def at_each_step(self, end):
        """Calls end(device, worker, job) in the middle of a job that runs in another process."""
        stream = self.saved_job()
        for steps, kind in ((self.SAVING, "save-failed"), (self.RESTORING, "restore-failed")):
            for count in range(len(steps)):
                device = self.movable()
                device.open_channel(1) if steps is self.SAVING else None
                failures = len(events(kind))
                fd = set_state(device, STOP_COPY if steps is self.SAVING else RESUMING)
                worker = self.worker(device, 1) if steps is self.SAVING else None
                if not (pid := os.fork()):
                    try:
                        if worker:
                            worker.close()
                        saving.read_all(fd) if worker else os.write(fd, stream)
                    except OSError as error:
                        os._exit(error.errno)
                    finally:
                        os._exit(0)
                worker = worker or self.worker(device, 1)
                for step in steps[: count + 1]:
                    step(worker)
                status = end(device, worker, pid)
                self.assertEqual(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), status)
                self.assertEqual(len(events(kind)), failures + 1)
                self.assert_clean(device, worker)

    def test_the_worker(self):
        self.at_each_step(lambda device, worker, pid: worker.close() or errno.EPIPE)

    def test_the_hypervisor(self):
        self.at_each_step(lambda device, worker, pid: os.kill(pid, signal.SIGKILL) or -9)

    def test_a_reset(self):
        self.at_each_step(lambda device, worker, pid: device.reset() or errno.ENODEV)

    def test_a_revocation(self):
        def revoke(device, worker, pid):
            do("lease-set", lease=device.lease, revoked=True)
            return errno.EKEYREVOKED

        self.at_each_step(revoke)

    def test_the_data_descriptor_outlives_the_lease(self):
        device, worker = self.busy()
        fd = os.dup(set_state(device, STOP_COPY))
        self.addCleanup(os.close, fd)
        attempt = self.pool.submit(saving.read_all, fd)
        worker.park_until(SAVE)
        device.close()
        self.assert_fails(attempt, errno.ENODEV, "save-failed", "did not read to the end")
        rig.remove(device.name)


class Accounts(Case):
    def test_no_second_is_billed_twice(self):
        source, copy = self.device(), self.device()
        do("lease-set", lease=source.lease, verdict="granted")
        time.sleep(0.2)
        restore(copy, save(source))
        time.sleep(0.2)
        # As Cloud Hypervisor does when it shuts down.
        set_state(source, RUNNING)
        source.close()
        copy.close()
        (saved,), (restored,), (old, new) = events("saved"), events("restored"), events("checkin")
        link = [restored[f"from-{name}"] for name in ("epoch", "lease", "slice", "ns")]
        self.assertEqual(link, [saved["epoch"], source.lease, source.name, old["saved-ns"]])
        self.assertEqual((old["verdict"], new["verdict"]), ("granted", "none"))
        handed = old["start-ns"] + old["ready-after-ns"] + old["ready-ns"]
        self.assertAlmostEqual(new["start-ns"] + new["ready-after-ns"], handed, delta=5e7)
        self.assertGreater(min(old["duration-ns"] - old["ready-ns"], new["ready-ns"]), 2e8)

    def test_a_source_that_runs_on_is_billed_throughout(self):
        source, used = self.device(), self.device()
        stream = save(source)
        set_state(source, RUNNING)
        used.open_channel(0)
        restore(used, stream)
        self.assertNotIn("from-lease", lease_of(used))
        wait_for(lambda: "saved-ns" not in lease_of(source), "the source to count as running")
        self.assertEqual(*map(lease_of(source).get, ("ready-ns", "duration-ns")))

    def test_a_revoked_lease_cannot_save(self):
        device = self.device()
        do("lease-set", lease=device.lease, revoked=True)
        attempt = self.pool.submit(save, device)
        self.assert_fails(attempt, errno.EKEYREVOKED, "save-failed", "revoked")
