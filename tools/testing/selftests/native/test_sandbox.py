# SPDX-License-Identifier: GPL-2.0
"""What a worker can do from inside its sandbox, beside what it could do outside."""

import os
import socket
import stat
import unittest
from pathlib import Path

import simgpu
from common import BUILD, run

PROBE = BUILD / "testing/sandbox-probe.so"
MATMUL = BUILD / "testing/matmul"
# Unconfined, with the filter in log mode, and confined.
OUTCOMES = {
    "own-instance": ("ok", "ok", "ok"),
    "neighbours-instance": ("ok", "ENOENT", "ENOENT"),
    "host-file": ("ok", "ENOENT", "ENOENT"),
    "change-library": ("ok", "EACCES", "EACCES"),
    "change-root": ("ok", "EACCES", "EACCES"),
    "see-process": ("ok", "ENOENT", "ENOENT"),
    "tcp": ("ok", "ENETUNREACH", "EPERM"),
    "abstract-socket": ("ok", "ECONNREFUSED", "ECONNREFUSED"),
    "fork": ("ok", "ok", "EPERM"),
    "exec": ("ENOENT", "ENOENT", "EPERM"),
    "signal": ("ok", "EPERM", "EPERM"),
    "read-process": ("EFAULT", "EPERM", "EPERM"),
    "unshare": ("ok", "ok", "EPERM"),
    "mount": ("ENOENT", "ENOENT", "EPERM"),
    "terminal": ("ENOTTY", "ENOTTY", "EPERM"),
    "shared-memory": ("EINVAL", "EINVAL", "EPERM"),
    "jit-cache": ("on", "off", "off"),
}


@unittest.skipIf(simgpu.why_no_sandbox(), simgpu.why_no_sandbox())
class Sandbox(unittest.TestCase):
    maxDiff = None

    def setUp(self):
        self.routes = simgpu.Routes()
        self.addCleanup(self.routes.close)
        self.neighbour = self.routes.gpu.add()
        self.scratch = Path("/dev/shm", self.routes.gpu.dir.name)
        self.addCleanup(self.scratch.unlink, missing_ok=True)

    def probe(self, *options, prefix=()):
        name = self.routes.gpu.dir.name
        with socket.create_server(("127.0.0.1", 0)) as tcp, socket.socket(socket.AF_UNIX) as unix:
            unix.bind("\0" + name)
            unix.listen()
            given = {
                "OWN": self.routes.instance.devices[-1],
                "NEIGHBOUR": self.neighbour.devices[-1],
                "FILE": self.routes.gpu.node("readable-by-all"),
                "LIBRARY": PROBE,
                "SCRATCH": self.scratch,
                "PID": os.getpid(),
                "PORT": tcp.getsockname()[1],
                "SOCKET": name,
            }
            env = os.environ | {f"PROBE_{key}": str(value) for key, value in given.items()}
            done = run(
                *prefix, *self.routes.local("--cuda", PROBE, *options), MATMUL, env=env, status=1
            )
        return {key: " ".join(rest) for key, *rest in map(str.split, done.stdout.splitlines())}

    def check(self, column, *options):
        seen = self.probe(*options)
        # Which of these two comes first depends on the kernel.
        seen = {what: seen[what].replace("EROFS", "EACCES") for what in OUTCOMES}
        self.assertEqual(seen, {what: row[column] for what, row in OUTCOMES.items()})

    def test_the_probes_get_through_without_it(self):
        self.check(0)

    def test_log_mode_lifts_only_the_filter(self):
        self.check(1, *self.routes.nodes, "--seccomp", "log")

    def test_refusals(self):
        self.check(2, *self.routes.nodes)

    def test_no_privilege(self):
        seen = self.probe(*self.routes.nodes)
        self.assertEqual(set(f"{seen['Uid:']} {seen['Gid:']}".split()), {"1900000000"})
        self.assertEqual((seen["Groups:"], seen["NoNewPrivs:"], seen["Seccomp:"]), ("", "1", "2"))
        self.assertEqual([int(seen[f"Cap{kind}:"], 16) for kind in ("Eff", "Prm", "Amb")], [0] * 3)

    def test_scratch_files_are_each_workers_own(self):
        for _ in range(2):
            self.assertEqual(self.probe(*self.routes.nodes)["new-scratch-file"], "ok")
        self.assertFalse(self.scratch.exists())

    def test_sees_the_drivers_files_for_its_own_nodes_only(self):
        proc, options = self.routes.gpu.dir / "proc", []
        access = "DeviceFileMinor: {}\nDeviceFileModify: 1"
        for name, text in {
            "params": "ModifyDeviceFiles: 1",
            "gpus/own/information": "Device Minor: \t 3",
            "gpus/other/information": "Device Minor: \t 30",
            "capabilities/gpu3/mig/gi1/access": access.format(5),
            "capabilities/gpu3/mig/gi1/ci0/access": access.format(7),
            "capabilities/gpu3/mig/gi2/access": access.format(50),
        }.items():
            (proc / "nvidia" / name).parent.mkdir(parents=True, exist_ok=True)
            (proc / "nvidia" / name).write_text(text + "\n")
        # Major 60 is kept for local use, and nothing opens these.
        for name, minor in {"nvidia3": 3, "nvidia-cap5": 5, "nvidia-cap7": 7}.items():
            os.mknod(proc / name, stat.S_IFCHR | 0o600, os.makedev(60, minor))
            options += ["--device", proc / name]
        prefix = "unshare", "--mount", "sh", "-c", 'mount --bind "$0" /proc/driver && "$@"', proc
        seen = self.probe(*options, prefix=prefix)
        self.assertEqual(
            {k.removeprefix("/proc/driver/nvidia/"): v for k, v in seen.items() if k[0] == "/"},
            {
                "params": "0",
                "gpus/own/information": "3",
                "capabilities/gpu3/mig/gi1/access": "0",
                "capabilities/gpu3/mig/gi1/ci0/access": "0",
            },
        )

    def test_the_driver_cannot_select_a_neighbour(self):
        options = ["--instance", self.neighbour.uuid]
        self.routes.forwarded(MATMUL, local=options)
        done = self.routes.forwarded(MATMUL, local=options + self.routes.nodes, status=1)
        self.assertIn("CUDA_ERROR_NO_DEVICE", done.stdout)

    def test_a_missing_node_stops_the_worker(self):
        options = ["--device", self.routes.gpu.dir / "absent"]
        done = self.routes.forwarded(MATMUL, local=options, status=1)
        self.assertRegex(done.stderr, "sandbox: cannot use .*absent: No such file")
