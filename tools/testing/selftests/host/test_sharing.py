# SPDX-License-Identifier: GPL-2.0
"""What migd gives the workers of a lease: a directory to share through, and their libraries."""

import os
import unittest
from pathlib import Path

import rig
import spares
from common import BUILD, LONG, wait_for
from rig import HostTest, create

SHARE, GEMM = BUILD / "testing/share", BUILD / "testing/runtime_gemm"
SHM = Path("/run/mig-mdev/shm")
REFUSED = "CUDA_ERROR_INVALID_HANDLE"


def answer(guest):
    return guest.expect("share: ").split()[-1]


def opens(guest, handle):
    print(handle, file=guest.process.stdin, flush=True)
    return answer(guest)


class Leases(HostTest):
    def test_a_handle_is_good_in_its_own_guest_alone(self):
        migd = self.migd()
        names = create("1g.5gb"), create("1g.5gb")
        spare, _ = map(spares.wait, names)
        first, second = (self.guest(name, SHARE, "export", name) for name in names)
        handle, other = answer(first), answer(second)
        self.assertIn(spare, rig.processes("mig-worker"))
        self.assertEqual(opens(first, handle), names[0])
        self.assertEqual(opens(second, handle), REFUSED)
        self.assertEqual(opens(first, handle[:-1] + "01"[handle[-1] == "0"]), REFUSED)
        sockets = [os.listdir(shm) for shm in SHM.iterdir()]
        self.assertEqual([len(each) for each in sockets], [2, 2])
        self.assertEqual(SHM.stat().st_mode & 0o777, 0o700)

        migd.kill()
        self.migd()
        self.assertEqual(list(SHM.iterdir()), [])
        self.assertEqual([opens(first, each) for each in (other, handle)], [REFUSED, names[0]])
        self.assertEqual(opens(second, other), names[1])

        ended = set(SHM.iterdir())
        first.finish()
        second.finish()
        wait_for(lambda: not ended & set(SHM.iterdir()), "the leases' directories to go")
        self.assertEqual(os.listdir(f"/proc/{spares.wait(names[0])}/root/dev/shm"), [])

    @unittest.skipUnless(LONG, "this is slow in an emulated host: see make test-long")
    def test_a_library_that_is_off_is_off_for_a_spare_and_for_a_later_worker(self):
        self.migd("a100-40gb", "--libraries", "curand")
        spares.wait(name := create("1g.5gb"))
        gemm = f"{BUILD}/bin/mig-run {GEMM}"
        said = self.guest(name, "sh", "-c", f"! {gemm} && ! {gemm}").finish()
        self.assertEqual(said.count("turned cuBLAS off"), 2, said)
