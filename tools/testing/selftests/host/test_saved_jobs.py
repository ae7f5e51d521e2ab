# SPDX-License-Identifier: GPL-2.0
"""migd and real workers in a save and a restore. The test is both the hypervisor and the guest."""

import errno
import os
import random
import stat
import sys
from pathlib import Path

import rig
import spares
import vfio
from common import TOP, run, wait_for
from rig import HostTest, create, events, processes
from saving import RESUMING, RUNNING, STOP, STOP_COPY, read_all, restore, save, set_state

sys.path.append(str(TOP / "tools/testing/selftests/native"))
from byhand import ALLOCATE, PRIMARY_RETAIN, ByHand

DATA = random.Random(1).randbytes(300_000)


class Case(HostTest, ByHand):
    def start(self, *options):
        self.options = "--movable", "--channels", 2, "--channel-size", 1, *options
        self.daemon_now = self.migd("a100-40gb", *self.options)

    def device(self):
        rig.wait_slice(name := create("1g.5gb"))
        return self.enterContext(vfio.Device(name))

    def ring(self):
        self.current.ring(0)

    def check_worker(self):
        self.assertEqual(self.current.state(0), vfio.OPEN)

    def use(self, device):
        """The guest goes on there, from where its window says it was."""
        self.current, self.window = device, device.map(0, 1 << 20)
        self.resume()

    def job(self, device):
        device.open_channel(0)
        self.use(device)
        self.greet()
        self.context = self.first_result(PRIMARY_RETAIN, 0, 0)
        self.pointer = self.first_result(ALLOCATE, 0, len(DATA))
        self.upload(self.pointer, DATA)
        return device

    def assert_carries_on(self, device):
        set_state(device, RUNNING)
        self.use(device)
        self.assertEqual(self.download(self.pointer, len(DATA)), DATA)

    def end(self, device):
        self.window.close()
        device.close()
        rig.remove(device.name)


class StateDirectory(Case):
    def setUp(self):
        super().setUp()
        self.states = self.dir / "states"
        self.start("--state-dir", self.states)

    def test_a_spares_job_goes_to_a_file_and_needs_it(self):
        spare = spares.wait(name := create("1g.5gb"))
        source = self.job(self.enterContext(vfio.Device(name)))
        self.assertEqual(processes("mig-worker"), [spare])
        self.window[-(640 << 10) :] = bytes(640 << 10)
        stream = save(source)
        (file,) = self.states.iterdir()
        self.assertEqual((file.stem, file.stat().st_uid), (name, 0))
        modes = [stat.S_IMODE(path.stat().st_mode) for path in (self.states, file)]
        self.assertEqual(modes, [0o700, 0o600])
        self.assertLess(len(stream), len(DATA) / 4)
        restore(copy := self.device(), stream)
        self.assert_carries_on(copy)

        whole = file.read_bytes()
        for damage, reason in (
            (lambda: file.write_bytes(whole[:-70000]), "cut short"),
            (lambda: file.write_bytes(whole[:99999] + b"?!" + whole[100001:]), "corrupt"),
            (file.unlink, f"--state-dir lacks {file.name}"),
        ):
            damage()
            with self.refused(errno.ECANCELED):
                restore(self.device(), stream)
            self.assertIn(reason, events("restore-failed")[-1]["reason"])
        self.assert_carries_on(source)

    def test_a_full_disk_refuses_the_save_and_a_keeper_that_dies_is_replaced(self):
        run("mount", "-t", "tmpfs", "-o", "size=100k", "tmpfs", self.states)
        self.addCleanup(run, "umount", "--lazy", self.states)
        rig.kill_all("migd-keeper")
        source = self.job(self.device())
        with self.refused(errno.ECANCELED):
            save(source)
        self.assertIn("No space left", events("save-failed")[-1]["reason"])
        self.assertEqual(list(self.states.iterdir()), [])
        self.assert_carries_on(source)

    def test_without_migd_the_save_is_refused_and_later_it_works(self):
        source = self.job(self.device())
        self.daemon_now.kill()
        wait_for(lambda: not processes("migd-keeper"), "the keeper to go")
        with self.refused(errno.ECANCELED):
            save(source)
        self.assertIn("cannot use migd's --state-dir", events("save-failed")[-1]["reason"])
        self.assert_carries_on(source)
        self.migd("a100-40gb", *self.options)
        restore(copy := self.device(), save(source))
        self.assert_carries_on(copy)

    def test_a_directory_that_will_not_do(self):
        self.assertIn("--state-dir is on tmpfs", self.daemon_now.log())
        self.daemon_now.kill()
        done = run("migd", "--simulate", "a100-40gb", "--state-dir", "/dev/null", status=1)
        self.assertIn("--state-dir /dev/null: Not a directory", done.stderr)


class Kills(Case):
    """The steps are so many bytes into the stream, which has the window and then the worker."""

    def setUp(self):
        super().setUp()
        self.start("--no-spares")
        source = self.job(self.device())
        self.stream = save(source)
        self.end(source)
        size = len(self.stream)
        self.amid_its_state = size * 3 // 4
        self.steps = 0, 200, size // 4, self.amid_its_state, size - 20

    def saving(self, step):
        device = self.job(self.device())
        fd, begun = set_state(device, STOP_COPY), b""
        while len(begun) < step:
            begun += os.read(fd, step - len(begun))
        return device, lambda: begun + read_all(fd)

    def restoring(self, step):
        fd = set_state(device := self.device(), RESUMING)
        os.write(fd, self.stream[:step])

        def finish():
            os.write(fd, self.stream[step:])
            set_state(device, STOP)

        return device, finish

    def assert_nothing_is_left(self):
        wait_for(lambda: not processes("mig-worker"), "the workers to go")
        wait_for(lambda: not rig.instances() and not rig.dump("channel-get"), "an empty GPU")
        wait_for(lambda: not list(Path("/sys/fs/cgroup/mig-mdev").glob("*/")), "no cgroups")

    def test_migd_changes_nothing(self):
        for step in self.steps:
            for begin in self.saving, self.restoring:
                device, finish = begin(step)
                self.daemon_now.kill()
                self.daemon_now = self.migd("a100-40gb", *self.options)
                if stream := finish():
                    self.end(device)
                    restore(device := self.device(), stream)
                self.assert_carries_on(device)
                self.end(device)
        self.assert_nothing_is_left()

    def test_a_worker_fails_the_move_unless_it_has_not_begun_or_has_finished(self):
        failed = []
        for step in self.steps:
            for begin in self.saving, self.restoring:
                device, finish = begin(step)
                rig.kill_all("mig-worker")
                try:
                    finish()
                except BrokenPipeError:
                    failed.append(step)
                self.end(device)
        self.assertEqual(len(events("save-failed", "restore-failed")), len(failed))
        self.assertEqual(failed.count(self.amid_its_state), 2, failed)
        self.assert_nothing_is_left()

    def test_a_hypervisor_takes_its_workers_with_it(self):
        for step in self.steps:
            for begin in self.saving, self.restoring:
                self.end(begin(step)[0])
                self.assert_nothing_is_left()

    def test_a_hypervisor_that_gives_up_keeps_its_job(self):
        for step in self.steps:
            device = self.saving(step)[0]
            set_state(device, STOP)
            self.assert_carries_on(device)
            self.end(device)
