# SPDX-License-Identifier: GPL-2.0
"""Pinned memory from a slice's extents, and without them."""

import mmap
import os
import socket
import struct
from errno import EACCES
from pathlib import Path

import programs
import simgpu
from byhand import ByHand
from common import BUILD, LIBDIR, LONG, wait_for
from forwarded import Case
from programs import PROGRAMS, PYTHON
from scripts import script
from test_released import needs_history, released_tree

LAST_WORD = BUILD / "testing/last-word"
EXTENT = 2 << 20
NO_ROOM = r"\Alibcuda \(mig-mdev\): cannot allocate 16777216 bytes .*{}.*\n\Z"
# What PyTorch's pin_memory does.
ONLY_COPIES = """
    start()
    host, device = cu.MemHostAlloc(WORD, 16 << 20, 0), cu.MemAlloc(WORD, 16 << 20)
    memmove(host + (16 << 20) - 4, b"last", 4)
    cu.MemcpyHtoDAsync(device, host, 16 << 20, 0)
    print(download(device + (16 << 20) - 4, 4).decode())
"""
MAPPED = "start(); attempt(cu.MemHostAlloc, WORD, 16 << 20, 2)"


def extents(size):
    return "--pinned-memory", size


class Programs(Case):
    def passes(self, program, *argv, local=(), env=()):
        local = *local, *extents("64M")
        done = self.routes.forwarded("env", *env, *PYTHON, PROGRAMS / program, *argv, local=local)
        programs.passes(done)
        self.assertNotIn("mig-worker: ", done.stderr)

    def test_in_the_sandbox(self):
        self.passes("extents.py", local=() if simgpu.why_no_sandbox() else self.routes.nodes)

    def test_under_the_sanitizers(self):
        self.passes("extents.py", local=simgpu.sanitized(), env=simgpu.sanitized_guest())

    def test_conformance(self):
        self.passes("conformance.py", *([] if LONG else ["Memory"]))

    def test_independence(self):
        self.passes("independence.py", *([] if LONG else ["PinnedMemory"]))

    def test_the_last_word(self):
        mib = 2048 if LONG else 256
        programs.correct(self.routes.forwarded(LAST_WORD, mib, local=extents(mib)))

    def test_cublas_works_in_it(self):
        text = """
            from blas import blas
            start()
            last = (c_float * 2).from_address(cu.MemHostAlloc(WORD, 16 << 20, 2) + (16 << 20) - 8)
            last[:], handle = (1, 2), blas.Create(WORD)
            blas.Sscal(handle, 2, byref(c_float(3)), address(last), 1)
            cu.CtxSynchronize()
            print(*last)
        """
        self.prints(text, "3.0 6.0", local=extents(16))

    def test_calls_that_name_it_wait_for_no_reply(self):
        text = """
            start()
            host, device = cu.MemHostAlloc(WORD, 16 << 20, 0), cu.MemAlloc(WORD, 16 << 20)
            print("from here", file=sys.stderr, flush=True)
            cu.MemcpyHtoDAsync(device, host, 16 << 20, 0)
            cu.MemcpyDtoHAsync(host, device, 16 << 20, 0)
        """
        said = self.prints(text, "", env=["MIG_TRACE=2"], local=extents(16))
        lines = said.partition("from here")[2].splitlines()
        self.assertEqual(
            [x.partition("message ")[2] for x in lines if "message" in x], ["copy"] * 2
        )


class Sharing(Case):
    """Between the processes of one VM."""

    OTHER = f"""
        import subprocess
        def other():
            subprocess.run({list(map(str, script(MAPPED)))!r})
        start()
    """

    def test_what_one_frees_another_can_have(self):
        text = """
        large, small = cu.MemHostAlloc(WORD, 14 << 20, 0), cu.MemHostAlloc(WORD, 1, 0)
        other()
        cu.MemFreeHost(large)
        other()
        cu.MemFreeHost(small)
        other()
        """
        self.prints(self.OTHER + text, "OUT_OF_MEMORY OUT_OF_MEMORY ok", local=extents(16))

    def test_what_one_leaves_the_next_gets_emptied(self):
        text = """
            start()
            host = cu.MemHostAlloc(WORD, 16 << 20, 2)
            print(string_at(host, 16 << 20) == bytes(16 << 20), flush=True)
            memset(host, 1, 16 << 20)
            if not os.fork():
                os.closerange(0, 3)
                __import__("time").sleep(3)
            os._exit(0)
        """
        thrice = "sh", "-c", '"$@" && "$@" && "$@"', "-", *script(text)
        done = self.routes.forwarded(*thrice, local=extents(16))
        self.assertEqual((done.stdout, done.stderr), ("True\n" * 3, ""))


class NoRoom(Case):
    def test_a_device_pointer_is_refused_at_once(self):
        for local, words in (
            ((), "create it with --pinned-memory"),
            (extents(8), "this slice's 8 MiB.* raise --pinned-memory"),
        ):
            text = MAPPED + "; attempt(cu.MemHostAlloc, WORD, 16 << 20, 3); attempt(upload, b'x')"
            said = self.prints(text, "OUT_OF_MEMORY OUT_OF_MEMORY ok", local=local)
            self.assertRegex(said, NO_ROOM.format(words))

    def test_so_it_is_through_the_runtime(self):
        text = f"""
            runtime, host = CDLL("{LIBDIR}/guest/libcudart.so.12"), c_void_p()
            print(runtime.cudaHostAlloc(byref(host), c_size_t(16 << 20), 2), bool(host))
        """
        self.assertRegex(self.prints(text, "2 False"), NO_ROOM.format("--pinned-memory"))
        self.assertEqual(self.prints(text, "0 True", local=extents(16)), "")

    def test_a_program_that_only_copies_goes_on_in_silence(self):
        for local in ((), extents(8)):
            self.assertEqual(self.prints(ONLY_COPIES, "last", local=local), "")

    def test_a_kernel_that_faults_on_it_is_explained(self):
        text = """
            start()
            buffer = create_string_buffer(4096)
            host = {}
            launch(kernel(PTX, b"add"), host, 1)
            attempt(cu.CtxSynchronize)
            attempt(cu.CtxSynchronize)
        """
        for pointer, words in (
            ("cu.MemAllocHost(WORD, 16 << 20)", ["did not fit"]),
            ("cu.MemHostRegister(buffer, 4096, 2) or address(buffer)", ["registered memory"]),
            ("cu.MemFreeHost(cu.MemAllocHost(WORD, 16 << 20)) or 8", []),
        ):
            said = self.prints(text.format(pointer), "ILLEGAL_ADDRESS " * 2)
            lines = [line for line in said.splitlines() if line.startswith("libcuda (mig-mdev)")]
            for line, word in zip(lines, words, strict=True):
                self.assertRegex(line, f"{word}.*--pinned-memory")

    def test_addresses_that_the_program_has_taken_are_passed_over(self):
        text = """
            start()
            first = cu.MemHostAlloc(WORD, 16 << 20, 2)
            cu.MemFreeHost(first)
            libc = CDLL(None)
            libc.mmap.restype = c_void_p
            own = libc.mmap(c_void_p(first + (17 << 20)), 4096, 3, 0x22, -1, 0)
            memmove(own, b"mine", 4)
            memset(cu.MemHostAlloc(WORD, 16 << 20, 2), 0, 16 << 20)
            print(own - first >> 20, string_at(own, 4).decode())
        """
        self.prints(text, "17 mine", local=extents(16))

    def test_a_fault_does_not_lose_extents(self):
        text = """
            start()
            host = cu.MemHostAlloc(WORD, 16 << 20, 2)
            launch(kernel(PTX, b"add"), 8, 1)
            attempt(cu.CtxSynchronize)
            attempt(cu.MemFreeHost, host)
            cu.DevicePrimaryCtxReset(0)
        """
        self.prints(text + " " * 4 + MAPPED, "ILLEGAL_ADDRESS " * 2 + "ok", local=extents(16))


@needs_history
class Released(Case):
    def test_its_library_on_a_slice_with_extents(self):
        env = [f"LD_LIBRARY_PATH={released_tree()}/build/lib/mig-mdev/guest"]
        self.assertEqual(self.prints(ONLY_COPIES, "last", env=env, local=extents(16)), "")

    def test_its_worker(self):
        local = "--worker", released_tree() / "build/lib/mig-mdev/mig-worker"
        self.assertEqual(self.prints(ONLY_COPIES, "last", local=local), "")
        said = self.prints(MAPPED, "OUT_OF_MEMORY", local=local)
        self.assertRegex(said, NO_ROOM.format("too old.*--pinned-memory"))


ARENA, MAP, UNMAP, RETAIN, ALLOCATE, FREE, COPY = 185, 186, 187, 30, 101, 103, 105
INVALID_VALUE, INVALID_CONTEXT, NOT_SUPPORTED = 1, 201, 801
DEVICE, SLAB = 0, 3
HOLD, RELEASE = 0xE5, 0xE6


class Worker(ByHand):
    """The test is the guest, and also keeps the table of eight extents."""

    def setUp(self):
        super().setUp()
        self.table, theirs = map(self.enterContext, socket.socketpair(type=socket.SOCK_SEQPACKET))
        self.table.settimeout(60)
        self.memory = os.memfd_create("extents")
        self.addCleanup(os.close, self.memory)
        os.ftruncate(self.memory, 8 * EXTENT)
        socket.send_fds(self.table, [bytes(16)], [self.memory])
        self.connect(extents=theirs.fileno())
        self.context = self.first_result(RETAIN, 0, 0)
        self.arena, self.arena_size = self.call(ARENA, 0, 0).out[:2]

    def send_map(self, address, *runs):
        self.send(MAP, address, len(runs), payload=b"".join(struct.pack("2I", *r) for r in runs))

    def asked(self, request, run, error=0):
        number, _, *found = struct.unpack("Ii2I", self.table.recv(16))
        self.assertEqual((number & 0xFF, tuple(found)), (request, run))
        self.table.send(struct.pack("Ii2I", number, error, *run))

    def map(self, address, *runs):
        self.send_map(address, *runs)
        for run in runs:
            self.asked(HOLD, run)
        self.assertEqual(self.reply().result, 0)

    def mappings(self):
        """The worker's, as their ranges and names."""
        rows = [x.split() for x in Path(f"/proc/{self.worker.pid}/maps").read_text().splitlines()]
        return [(*(int(end, 16) for end in row[0].split("-")), "".join(row[5:6])) for row in rows]

    def extents_mapped(self):
        return [(start, end) for start, end, name in self.mappings() if name == "/memfd:extents"]

    def copy(self, to, source, size):
        payload = struct.pack("11Q", *to, 0, 0, *source, 0, 0, size, 1, 1)
        return self.call(COPY, 0, 0, payload=payload).result

    def test_it_populates_what_it_maps_and_unmaps_before_it_releases(self):
        self.map(self.arena, (5, 2), (1, 1))
        middle, end = self.arena + 2 * EXTENT, self.arena + 3 * EXTENT
        self.assertEqual(self.extents_mapped(), [(self.arena, middle), (middle, end)])
        self.assertEqual(os.fstat(self.memory).st_blocks * 512, 3 * EXTENT)

        view, device = mmap.mmap(self.memory, 0), self.first_result(ALLOCATE, 0, 8)
        view[7 * EXTENT - 4 : 7 * EXTENT], view[EXTENT : EXTENT + 4] = b"abcd", b"efgh"
        self.assertEqual(self.copy((DEVICE, device), (SLAB, middle - 4), 8), 0)
        self.assertEqual(self.copy((SLAB, self.arena), (DEVICE, device), 8), 0)
        self.assertEqual(view[5 * EXTENT : 5 * EXTENT + 8], b"abcdefgh")

        self.send(UNMAP, self.arena)
        wait_for(lambda: not self.extents_mapped(), "the worker to unmap")
        self.asked(RELEASE, (1, 1))
        self.asked(RELEASE, (5, 2))
        self.assertEqual(self.reply().result, 0)
        self.assertEqual(self.copy((DEVICE, device), (SLAB, self.arena), 8), INVALID_VALUE)

    def test_no_address_replaces_a_mapping_of_its_own(self):
        self.map(self.arena + EXTENT, (0, 1))
        before, end = self.mappings(), self.arena + self.arena_size
        own = {start & -EXTENT for start, _, _ in before if not self.arena <= start < end}
        self.assertGreater(len(own), 4)
        edges = 0, self.arena - EXTENT, self.arena, self.arena + EXTENT, end - EXTENT, end
        for address in (*own, *edges, self.arena + 8 * EXTENT + 4096, (1 << 64) - EXTENT):
            self.send_map(address, (2, 2))
            self.assertEqual(self.reply().result, INVALID_VALUE, hex(address))
        self.assertEqual(self.extents_mapped(), [(self.arena + EXTENT, self.arena + 2 * EXTENT)])

    def test_runs_that_do_not_exist(self):
        most = (1 << 32) - 1
        for runs in ((), [(0, 0)], [(8, 1)], [(7, 2)], [(most, 2)], [(1, most)], [(0, 1), (9, 1)]):
            self.send_map(self.arena, *runs)
            self.assertEqual(self.reply().result, INVALID_VALUE, runs)
        self.assertEqual(self.call(MAP, self.arena, 2, payload=bytes(8)).result, INVALID_VALUE)
        self.context = 0
        self.send_map(self.arena, (0, 1))
        self.assertEqual(self.reply().result, INVALID_CONTEXT)

    def test_a_run_that_is_not_the_guests_undoes_the_others(self):
        self.send_map(self.arena, (0, 1), (4, 1))
        self.asked(HOLD, (0, 1))
        self.asked(HOLD, (4, 1), EACCES)
        self.asked(RELEASE, (0, 1))
        self.assertEqual(self.reply().result, INVALID_VALUE)
        self.assertEqual((self.extents_mapped(), os.fstat(self.memory).st_blocks), ([], 0))
        self.map(self.arena, (0, 1))

    def test_a_copy_stays_within_one_slab(self):
        self.map(self.arena, (0, 1))
        self.map(self.arena + EXTENT, (1, 1))
        device = self.first_result(ALLOCATE, 0, 8)
        for place in (
            (SLAB, self.arena + EXTENT - 4), (SLAB, self.arena + 2 * EXTENT), (SLAB, device),
            (SLAB, self.arena - 4), (DEVICE, self.arena), (SLAB + 1, self.arena),
        ):  # fmt: skip
            self.assertEqual(self.copy(place, (DEVICE, device), 8), INVALID_VALUE, place)
            self.assertEqual(self.copy((DEVICE, device), place, 8), INVALID_VALUE, place)
        for call in ((FREE, self.arena), (UNMAP, device), (UNMAP, self.arena + 4096)):
            self.assertEqual(self.call(*call).result, INVALID_VALUE, call)


class WorkerWithoutExtents(ByHand):
    def test_it_refuses(self):
        self.connect()
        self.context = self.first_result(RETAIN, 0, 0)
        self.assertEqual(self.call(ARENA, 0, 0).result, NOT_SUPPORTED)
        self.assertEqual(
            self.call(MAP, 0, 1, payload=struct.pack("2I", 0, 1)).result, INVALID_VALUE
        )
