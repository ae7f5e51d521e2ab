# SPDX-License-Identifier: GPL-2.0
"""Tests that run a script on the guest's library, with a worker on the simulator."""

import subprocess
import unittest
from pathlib import Path

import simgpu
from scripts import script


def workers(local):
    children = Path(f"/proc/{local.pid}/task/{local.pid}/children").read_text().split()
    return [int(pid) for pid in children if name_of(pid) == "mig-worker\n"]


def name_of(pid):
    try:
        return Path(f"/proc/{pid}/comm").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return None


class Case(unittest.TestCase):
    timeout = 180

    def setUp(self):
        self.routes = simgpu.Routes()
        self.addCleanup(self.routes.close)

    def prints(self, text, expected, env=(), **options):
        done = self.routes.forwarded("env", *env, *script(text), **options)
        self.assertEqual(done.stdout.split(), expected.split(), done.stderr)
        return done.stderr

    def start(self, text):
        """Returns mig-local's process once the script has called pause()."""
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        argv = [*self.routes.local(), *script(text)]
        local = self.enterContext(subprocess.Popen(argv, text=True, **pipes))
        self.addCleanup(local.terminate)
        self.assertEqual(local.stdout.readline(), "paused\n")
        return local

    def resume(self, local):
        local.stdin.write("\n")
        local.stdin.flush()
        return local.stdout.readline().strip()
