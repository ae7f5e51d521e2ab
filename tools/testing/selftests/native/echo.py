# SPDX-License-Identifier: GPL-2.0
"""A worker whose libraries are echoes (tools/testing/echo), and what they have recorded."""

import json
from pathlib import Path

from byhand import ByHand
from common import BUILD, run

ECHO = BUILD / "testing/echo"
# The worker asks for a kernel's parameters until the driver says that there are no more.
NO_PARAMETERS = "MIG_ECHO_cuFuncGetParamInfo=1", "MIG_ECHO_cuKernelGetParamInfo=1"


class Log:
    def __init__(self, path):
        self.file = Path(path).open("a+")  # noqa: SIM115

    def take(self):
        """The calls since the last look, but for the worker's changes of context."""
        calls = map(json.loads, self.file.read().splitlines())
        return [call for call in calls if call[""] != "cuCtxSetCurrent"]


class OnEcho(ByHand):
    worker_path, cuda = ECHO / "mig-worker", ECHO / "libcuda.so.1"

    def setUp(self):
        super().setUp()
        path = self.routes.gpu.dir / "echo"
        self.log, self.env = Log(path), (f"MIG_ECHO={path}", *NO_PARAMETERS)
        self.addCleanup(self.log.file.close)

    def refused(self, result, *words, **options):
        """No library is asked to do anything."""
        self.log.take()
        self.assertEqual(self.call(*words, **options).result, result, (words, options))
        asked = {call[""] for call in self.log.take()}
        self.assertEqual(asked - {"cuFuncGetParamInfo"}, set(), (words, options))

    def forwarded(self, *argv, env=(), **options):
        """Runs a program on the guest's library."""
        local = self.routes.local("--worker", self.worker_path, "--cuda", self.cuda, "--with-shm")
        return run("env", *self.env, *env, *local, *argv, **options)
