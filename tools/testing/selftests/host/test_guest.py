# SPDX-License-Identifier: GPL-2.0
"""The main job: real guests that compute on slices."""

import os
import signal
import unittest
from pathlib import Path

import rig
from common import BUILD, LONG, wait_for
from programs import PROGRAMS, PYTHON
from rig import MATMUL, HostTest, create, needs_cloud_hypervisor, sim, wait_slice

LAST_WORD = BUILD / "testing/last-word"


def charged(file):
    """The MiB that the only lease is charged, or has been at most. A spare's cgroup has less."""
    files = Path("/sys/fs/cgroup/mig-mdev").glob(f"*/{file}")
    return max(int(each.read_text()) for each in files) >> 20


class MainJob(HostTest):
    def compute(self, vmm):
        self.migd("a100-40gb", "--pinned-memory", "32M")
        name = create("2g.10gb")
        guest = self.guest(name, "sh", "-c", f"{MATMUL} && {LAST_WORD} 32 && cat", vmm=vmm)
        guest.expect("last word of 32 MiB")
        self.assertGreaterEqual(charged("memory.peak"), 32)
        output = guest.finish()
        self.assertRegex(output, "^device: .*A100.* 9856 MiB, 28 SMs\ncorrect.*\ncorrect.*\n$")
        (activity,) = wait_for(lambda: rig.events("activity"), "the activity record")
        self.assertEqual((activity["launches"], activity["copied-bytes"]), (3, 3 * 4 * 32 * 32))
        (checkout,), (checkin,) = rig.events("checkout"), rig.events("checkin")
        self.assertEqual((checkout["slice"], checkout["comm"][:4]), (name, vmm[:4]))
        (row,) = rig.listed("top", "--interval", 0.2)
        fields = "launches", "copied_bytes", "memory_bytes", "worker_crashes"
        self.assertEqual([row[field] for field in fields], [3, 3 * 4 * 32 * 32, 0, 0])
        self.assertGreater(checkin["ready-ns"], 0)

    def stopped_migd(self):
        """Its carver is another process, which must have finished its first look at the GPU."""
        migd = self.migd()
        migd.process.send_signal(signal.SIGSTOP)

        def asleep():
            carvers = set(rig.processes("migd")) - {migd.process.pid}
            return all("poll" in Path(f"/proc/{pid}/wchan").read_text() for pid in carvers)

        wait_for(asleep, "the carver to sleep")
        return migd

    def test_qemu(self):
        self.compute("qemu")

    @needs_cloud_hypervisor
    def test_cloud_hypervisor(self):
        self.compute("cloud-hypervisor")

    def test_only_cuinit_waits_for_migd(self):
        migd = self.stopped_migd()
        rig.remove(create("7g.40gb"))
        name = create("1g.5gb")
        script = f"MIG_INIT_TIMEOUT=1 {MATMUL}; echo again; MIG_INIT_TIMEOUT=300 exec {MATMUL}"
        guest = self.guest(name, "sh", "-c", script)
        guest.expect("cuInit failed: CUDA_ERROR_SYSTEM_NOT_READY")
        guest.expect("again")
        wait_for(lambda: rig.dump("channel-get"), "the second program's channel")
        self.assertEqual((rig.get_slice(name)["state"], rig.instances()), ("pending", []))
        migd.process.send_signal(signal.SIGCONT)
        self.assertIn("correct", guest.finish())
        (checkin,) = rig.events("checkin")
        self.assertLess(checkin["ready-ns"], checkin["duration-ns"])

    def test_two_guests_through_a_restart_a_crash_and_a_revocation(self):
        migd = self.migd()
        names = create("1g.5gb"), create("3g.20gb")
        twice = f"{MATMUL} --until-eof; {MATMUL} --until-eof"
        small, large = (self.guest(name, "sh", "-c", twice) for name in names)
        self.assertIn("4864 MiB, 14 SMs", small.expect("device:"))
        self.assertIn("19968 MiB, 42 SMs", large.expect("device:"))

        def both_compute():
            for guest in (small, large):
                for _ in range(10):
                    guest.expect("round")

        both_compute()
        migd.kill()
        both_compute()
        self.migd()
        both_compute()
        self.assertEqual(sim(0, "show")["made"], 2)

        def top_shows_both_at_work():
            fields = "processes", "launches_per_second", "copied_bytes_per_second"
            return [all(map(row.get, fields)) for row in rig.listed("top")] == [True, True]

        wait_for(top_shows_both_at_work, "migctl top")

        lease = rig.get_slice(names[0])["lease"]
        (worker,) = (c["pid"] for c in rig.dump("channel-get") if c["lease"] == lease)
        os.kill(worker, signal.SIGKILL)
        small.expect("failed: CUDA_ERROR")
        small.expect("round 1")
        rig.migctl("revoke", lease)
        small.expect("failed: CUDA_ERROR")
        small.finish(status=1)
        self.assertNotIn("failed", large.finish())
        self.assertEqual(large.output.count("correct"), 2)

    def test_a_slice_that_fails_is_an_error_in_the_guest(self):
        migd = self.stopped_migd()
        sim(0, "fail", "nvmlDeviceCreateGpuInstanceWithPlacement", "UNKNOWN")
        name = create("1g.5gb")
        guest = self.guest(name, "env", "MIG_INIT_TIMEOUT=3600", MATMUL)
        wait_for(lambda: rig.dump("channel-get"), "the guest to wait", timeout=300)
        migd.process.send_signal(signal.SIGCONT)
        self.assertIn("cuInit failed: CUDA_ERROR", guest.finish(status=1))
        wait_slice(name, "failed")


@unittest.skipUnless(LONG, "this needs MIG_TEST_LONG")
class PinnedMemory(HostTest):
    def slice(self, size):
        self.migd()
        return rig.listed("create", "--profile=1g.5gb", "--pinned-memory", size)[0]["slice"]

    def test_a_kernel_writes_the_last_word_of_2_gib(self):
        name = self.slice("2G")
        guest = self.guest(name, "sh", "-c", f"{LAST_WORD} 2048 && ! {LAST_WORD} 2050 && cat")
        guest.expect("correct: a kernel wrote the last word of 2048 MiB")
        self.assertIn("raise --pinned-memory", guest.expect("cannot allocate"))
        self.assertGreaterEqual(charged("memory.peak"), 2048)
        self.assertLess(charged("memory.current"), 128)
        guest.finish()

    def test_allocation_copies_and_contexts(self):
        output = self.guest(self.slice("64M"), *PYTHON, PROGRAMS / "extents.py").finish()
        self.assertRegex(output, r"\nOK\n\Z")
