# SPDX-License-Identifier: GPL-2.0
"""A handle is good only in the lease that made it. Each mig-local is a lease."""

import os
import textwrap
import unittest
from pathlib import Path

import simgpu
from common import LIBDIR, wait_for
from forwarded import Case, workers
from programs import LOCAL

# export() has a peer make one handle of each kind, and open_all() tries them in another.
HANDLES = f"""
from arguments import GRAIN, physical
from peer import *
LOCAL, DIRECT = "{LOCAL}", ("env", "LD_LIBRARY_PATH={LIBDIR}/sim")
def export(peer):
    peer(f"(memory := cu.MemCreate(WORD, GRAIN, {{physical(handles=BY_DESCRIPTOR)}}, 0))")
    return [
        peer("export_memory(upload(b'secret'))"),
        peer("cu.IpcGetEventHandle(Handle, cu.EventCreate(WORD, SHAREABLE_EVENT))"),
        peer("Descriptor(export_physical(memory))"),
    ]
def open_all(peer, memory, event, fd):
    for line in f"open_memory({{memory}})", f"open_event({{event}})", "import_physical(fd)":
        attempt(peer, line, fd)
def in_file(data):
    os.write(fd := os.memfd_create("handle"), data)
    return fd
"""
OPENED, REFUSED = "ok " * 3, "INVALID_HANDLE " * 3
needs_sandbox = unittest.skipIf(simgpu.why_no_sandbox(), simgpu.why_no_sandbox())


class Handles(Case):
    def shares(self, text, expected, local=()):
        return self.prints(HANDLES + textwrap.dedent(text), expected, local=local)

    def between_leases(self, *options):
        text = f"""
            lease = LOCAL, *{list(map(str, options))}, "--"
            exporter, friend, stranger = Peer(), Peer(), Peer(*lease)
            handles = export(exporter)
            open_all(friend, *handles)
            open_all(stranger, *handles)
            handles = export(stranger)
            open_all(friend, *handles)
            stranger.close()
            open_all(Peer(*lease), *handles)
        """
        said = self.shares(text, OPENED + REFUSED * 3, local=options)
        self.assertEqual(said.count("good only on the slice where it was made"), 3)

    def test_another_lease_and_an_earlier_one_on_the_same_instance(self):
        self.between_leases()

    @needs_sandbox
    def test_the_same_with_confined_workers(self):
        self.between_leases(*self.routes.nodes)

    def test_the_drivers_own_handles_are_refused_although_it_would_take_them(self):
        text = """
            handles = export(exporter := Peer(*DIRECT))
            open_all(Peer(*DIRECT), *handles)
            open_all(Peer(), *handles)
        """
        self.shares(text, OPENED + "INVALID_HANDLE INVALID_HANDLE INVALID_VALUE")

    def test_every_byte_counts_and_so_does_the_kind(self):
        text = """
            start()
            memory, event, fd = export(exporter := Peer())
            handles = memory, event, os.pread(fd, 99, 0)
            openers = open_memory, open_event, lambda data: import_physical(in_file(data))
            for handle, opener in zip(handles, openers):
                for at in range(64):
                    attempt(opener, handle[:at] + bytes([handle[at] ^ 1]) + handle[at + 1 :])
                for each in handles:
                    attempt(opener, each)
        """
        expected = [
            "ok" if at == 64 + kind else "INVALID_HANDLE" for kind in range(3) for at in range(67)
        ]
        self.shares(text, " ".join(expected), local=simgpu.sanitized())

    def test_a_handle_ends_with_what_it_stands_for(self):
        text = """
            start()
            peer = Peer()
            context, data = cu.CtxCreate(WORD, 0, 0), upload(b"x")
            event = cu.EventCreate(WORD, SHAREABLE_EVENT)
            memory = cu.MemCreate(WORD, GRAIN, physical(handles=BY_DESCRIPTOR), 0)
            handles = export_memory(data), cu.IpcGetEventHandle(Handle, event)
            handles += (export_physical(memory),)
            base = map_physical(memory)
            cu.MemRelease(memory)
            open_all(peer, *handles)
            cu.MemUnmap(base, GRAIN)
            cu.CtxDestroy(context)
            open_all(peer, *handles)
        """
        self.shares(text, OPENED + REFUSED, local=simgpu.sanitized())

    def test_a_worker_that_is_given_no_directory_says_that_it_cannot_share(self):
        worker = LIBDIR / "mig-worker"
        text = """
            start()
            print(*(cu.DeviceGetAttribute(c_int, number, 0) for number in (103, 125)))
            print(cu.PointerGetAttribute(c_int, 10, data := upload(b"x")))
            attempt(export_memory, data)
            attempt(open_event, bytes(64))
        """
        self.shares(text, "0 0 0 NOT_SUPPORTED NOT_SUPPORTED", local=["--worker", worker])


@needs_sandbox
class Directory(Case):
    def test_what_dead_workers_left_is_cleared_away(self):
        self.routes.local = lambda local=self.routes.local: local(*self.routes.nodes)
        text = """
            for _ in range(3):
                export(peer := Peer())
                pause()
                peer.kill()
                pause()
        """
        local = self.start(HANDLES + textwrap.dedent(text))
        for turn in range(3):
            (worker,) = workers(local)
            shm = Path(f"/proc/{worker}/root/dev/shm")
            names = {path.name for path in shm.iterdir()}
            kinds = sorted(name.split(".")[0] for name in names - {"cuda.shm.0.1.1"})
            self.assertEqual(kinds, ["mig-worker", "simulated-cuda"])
            self.assertEqual("cuda.shm.0.1.1" in names, turn > 0)
            # As NVIDIA's library names the file of a process's events. Process 1 lives on.
            for pid in worker, 1:
                (path := shm / f"cuda.shm.0.{pid:x}.1").touch()
                os.chown(path, (shm / max(names)).stat().st_uid, 0)
            self.resume(local)
            wait_for(lambda: not workers(local), "the worker to end")
            self.resume(local)
