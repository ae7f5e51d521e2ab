# SPDX-License-Identifier: GPL-2.0
"""Completion that the guest reads from the window, and how both ends wait for it."""

import os
import textwrap
import unittest

import programs
import simgpu
from common import LONG
from echo import OnEcho
from forwarded import Case
from scripts import script

# The offsets are Documentation/protocol.rst's. hold(stream) keeps a stream busy without using a
# CPU, until the function that it returns is called.
START = """
    import contextlib, signal, threading, time
    from pathlib import Path
    from arguments import *
    cu.Init(0)
    cu.DevicePrimaryCtxSetFlags(0, int(os.environ.get("FLAGS", 0)))
    context, parent = start(), os.getppid()
    family = Path(f"/proc/{parent}/task/{parent}/children").read_text().split()
    (worker,) = set(map(int, family)) - {os.getpid()}
    window = cu.MemHostAlloc(WORD, 1, 0) >> 30 << 30
    head, sleep, seen, valid = (c_uint.from_address(window + at) for at in (128, 132, 520, 524))
    AWAKE, DOZING, ASLEEP = range(3)
    count, event = kernel(PTX, b"count"), cu.EventCreate(WORD, 0)
    blocking, stream, other = (cu.StreamCreate(WORD, flags) for flags in (0, 1, 1))
    launch(count)
    def until(condition):
        deadline = time.monotonic() + 30
        while not condition():
            assert time.monotonic() < deadline, "gave up waiting"
            time.sleep(0.001)
    def settle(cells=0):
        pending = lambda: 32768 - string_at(window + (321 << 10), 32768).count(0)
        until(lambda: seen.value == head.value and pending() == cells and sleep.value == ASLEEP)
    def observe(call, *args):
        before = head.value
        attempt(call, *args)
        print("local" if head.value == before else "asked")
    gates = []
    def hold(stream):
        gate = threading.Event()
        gates.append(HostFunction(lambda data: gate.wait(60)))
        cu.LaunchHostFunc(stream, gates[-1], 0)
        return gate.set
    def switches(task):
        words = Path(task, "status").read_text().split()
        return int(words[words.index("voluntary_ctxt_switches:") + 1])
"""


class Progress(Case):
    def shows(self, text, expected, **options):
        return self.prints(textwrap.dedent(START) + textwrap.dedent(text), expected, **options)


class Completion(Progress):
    def test_a_success_needs_no_worker(self):
        text = """
            release = hold(stream)
            launch(count, stream=stream), cu.EventRecord(event, stream)
            until(lambda: sleep.value == ASLEEP)
            release(), settle()
            os.kill(worker, signal.SIGSTOP)
            observe(cu.StreamQuery, stream), observe(cu.StreamSynchronize, stream)
            observe(cu.EventQuery, event), observe(cu.EventSynchronize, event)
            observe(cu.StreamQuery, 0), observe(cu.CtxSynchronize)
            os.kill(worker, signal.SIGCONT)
        """
        self.shows(text, "ok local " * 6)

    def test_a_synchronisation_waits_in_the_window(self):
        text = """
            def waits_locally():
                launch(count, stream=stream)
                before = head.value
                cu.StreamSynchronize(stream)
                return head.value == before
            until(waits_locally)
        """
        if len(os.sched_getaffinity(0)) < 2:
            self.skipTest("both ends must run at once")
        self.shows(text, "", env=["FLAGS=2"])

    def test_each_wait_covers_only_its_own_work(self):
        text = """
            late = cu.EventCreate(WORD, 0)
            for busy, cells in (stream, 3), (blocking, 4), (0, 3):
                cu.EventRecord(event, busy)
                release = hold(busy)
                cu.EventRecord(late, busy), settle(cells)
                observe(cu.EventQuery, event), observe(cu.StreamQuery, other)
                observe(cu.StreamQuery, 0)
                observe(cu.EventQuery, late), observe(cu.StreamQuery, busy)
                release(), settle()
        """
        done, busy = "ok local ", "NOT_READY asked "
        self.shows(text, done * 3 + busy * 2 + (done * 2 + busy * 3) * 2)

    def test_the_work_of_a_destroyed_stream_still_counts(self):
        text = """
            release, released = hold(blocking), []
            cu.EventRecord(event, blocking), cu.StreamDestroy(blocking), settle(3)
            observe(cu.EventQuery, event), observe(cu.StreamQuery, 0)
            release(), settle()
            release = hold(stream)
            cu.StreamDestroy(stream), settle(2)
            threading.Timer(0.1, lambda: (released.append(True), release())).start()
            cu.CtxSynchronize()
            print(*released), settle(), observe(cu.CtxSynchronize)
        """
        self.shows(text, "NOT_READY asked " * 2 + "True ok local")

    def test_a_fault_reaches_idle_streams_until_the_context_is_reset(self):
        text = """
            add, data = kernel(PTX, b"add"), upload(bytes(4))
            launch(add, data, 1)
            release = hold(stream)
            launch(add, 8, 1, stream=stream)
            until(lambda: sleep.value == ASLEEP)
            release(), until(lambda: not valid.value), settle()
            observe(cu.StreamQuery, other), observe(cu.EventSynchronize, event)
            cu.DevicePrimaryCtxReset(0), cu.DevicePrimaryCtxRetain(WORD, 0)
            cu.MemsetD8(cu.MemAlloc(WORD, 4), 0, 4), settle(), observe(cu.CtxSynchronize)
        """
        self.shows(text, "ILLEGAL_ADDRESS asked " * 2 + "ok local")

    def test_a_refused_command_is_reported_by_another_streams_wait_and_by_its_own(self):
        text = """
            launch(count, stream=stream), settle()
            for each in other, other, stream, stream:
                observe(cu.StreamQuery, each), settle()
        """
        refused = "LAUNCH_OUT_OF_RESOURCES asked "
        self.routes.env.append("MIG_SIM_REFUSE=launch:2")
        self.shows(text, refused + "ok asked " + refused + "ok local")

    def test_output_comes_with_the_wait_even_if_the_work_is_long_done(self):
        text = """
            greet = kernel(PTX, b"greet")
            release = hold(stream)
            launch(greet, stream=stream), release(), settle()
            print("before", flush=True)
            observe(cu.StreamSynchronize, stream), settle(), observe(cu.StreamSynchronize, stream)
        """
        self.shows(text, "before hello ok asked ok local")

    def test_watching_spoils_no_capture_and_hides_none_of_its_errors(self):
        text = """
            release = hold(blocking)
            cu.StreamBeginCapture(blocking, RELAXED)
            launch(count, stream=blocking), cu.EventRecord(event, blocking)
            release(), time.sleep(0.05)
            attempt(cu.StreamEndCapture, blocking, WORD), settle(1)
            observe(cu.EventQuery, event), observe(cu.CtxSynchronize)
            cu.EventRecord(event, stream), settle(), observe(cu.EventQuery, event)
            cu.StreamBeginCapture(stream, RELAXED)
            observe(cu.StreamQuery, stream)
        """
        self.shows(
            text, "ok INVALID_VALUE asked ok local ok local STREAM_CAPTURE_UNSUPPORTED asked"
        )

    def test_bad_handles_get_the_workers_errors(self):
        text = """
            cu.StreamDestroy(stream), cu.EventDestroy(event), settle()
            observe(cu.StreamQuery, stream), observe(cu.EventSynchronize, event)
            observe(cu.EventQuery, other)
            cu.CtxSetCurrent(0), observe(cu.CtxSynchronize), observe(cu.StreamQuery, 0)
        """
        self.shows(text, "INVALID_HANDLE asked " * 3 + "INVALID_CONTEXT asked " * 2)

    def test_a_dead_worker_is_noticed_with_nothing_pending(self):
        text = """
            settle(), os.kill(worker, signal.SIGKILL)
            until(lambda: not Path(f"/proc/{worker}").exists())
            attempt(cu.CtxSynchronize)
        """
        self.assertIn("its worker died", self.shows(text, "DEVICE_UNAVAILABLE"))

    def test_mig_sync_always_asks(self):
        self.shows("settle(), observe(cu.CtxSynchronize)", "ok asked", env=["MIG_SYNC=1"])


class NeverEarly(Case):
    def plays(self, threads, *env, **options):
        first = int(os.environ.get("MIG_TEST_SEED", "1"))
        for seed in range(first, first + (30 if LONG else 1)):
            argv = *programs.PYTHON, programs.PROGRAMS / "completion.py", seed, 1500, threads
            done = self.routes.forwarded("env", *env, *argv, **options)
            self.assertGreater(int(done.stdout), 300 * threads)

    def test_one_thread(self):
        self.plays(1)

    def test_three_threads_sanitized(self):
        self.plays(3, *simgpu.sanitized_guest(), local=simgpu.sanitized())


class OnTheDriver(OnEcho):
    def test_if_a_kernel_may_print_work_is_done_only_after_a_synchronisation(self):
        """That is when NVIDIA's library prints. This one fails, so its effect shows."""
        text = """
            import time
            from arguments import fatbin
            start()
            cu.ModuleLoadData(WORD, {})
            cu.MemsetD8Async(cu.MemAlloc(WORD, 4), 0, 4, 0)
            while "cuStreamQuery" not in open(os.environ["MIG_ECHO"]).read():
                time.sleep(0.01)
            sleep = c_uint.from_address((cu.MemHostAlloc(WORD, 1, 0) >> 30 << 30) + 132)
            while sleep.value != 2:
                time.sleep(0.01)
            print("cuStreamSynchronize" in open(os.environ["MIG_ECHO"]).read())
            attempt(cu.StreamSynchronize, 0)
        """
        for image, expected in (
            ("b'quiet'", "False ok"),
            ("PTX", "True ASSERT"),
            ("fatbin(b'')", "True ASSERT"),
        ):
            self.log.file.truncate(0)
            env = ["MIG_ECHO_cuStreamSynchronize=710"]
            done = self.forwarded(*script(text.format(image)), env=env, timeout=60)
            self.assertEqual(done.stdout.split(), expected.split(), image)

    def test_an_event_that_a_graph_may_record_is_always_asked_about(self):
        text = """
            import time
            start()
            cu.EventRecordWithFlags(event := cu.EventCreate(WORD, 0), 0, 1)
            cu.EventRecord(event, 0)
            while "cuStreamQuery" not in open(os.environ["MIG_ECHO"]).read():
                time.sleep(0.01)
            print("cuEventQuery" in open(os.environ["MIG_ECHO"]).read())
            cu.EventQuery(event)
            print("cuEventQuery" in open(os.environ["MIG_ECHO"]).read())
        """
        done = self.forwarded(*script(text), timeout=60)
        self.assertEqual(done.stdout.split(), ["False", "True"])

    def test_the_driver_spins_only_for_a_short_copy_that_has_nothing_ahead(self):
        text = """
            cu.Init(0)
            cu.DevicePrimaryCtxSetFlags(0, {})
            start()
            host = cu.MemHostAlloc(WORD, 4096, 0)
            cu.MemcpyHtoD(cu.MemAlloc(WORD, 4096), host, 4096)
        """
        spin, copy, sleep = 1, "copy", 4
        for flags, busy, expected in (
            (0, 0, [spin, copy, sleep]),
            (0, 600, [copy]),
            (sleep, 0, [copy]),
        ):
            argv = script(text.format(flags))
            self.forwarded(*argv, env=[f"MIG_ECHO_cuStreamQuery={busy}"] * bool(busy), timeout=60)
            calls = [
                int(call["flags"][:2], 16) & 7 if call[""] == "cuCtxSetFlags" else copy
                for call in self.log.take()
                if call[""] in ("cuCtxSetFlags", "cuMemcpyHtoD_v2")
            ]
            self.assertEqual(calls, expected, (flags, busy))


class Scheduling(Progress):
    # Prints whether the worker is awake after 0.1 s of work in flight, and whether a thread slept
    # while it waited 0.2 s for a stream and for a copy.
    WAITS = """
        data, flag = upload(bytes(4)), cu.MemHostAlloc(WORD, 4, 0)
        spin, gate = kernel(PTX, b"spin"), c_uint.from_address(flag)
        def wait_for_kernel(wait):
            gate.value = 0
            launch(spin, flag), time.sleep(0.1)
            awake = sleep.value == AWAKE
            timer = threading.Timer(0.2, setattr, (gate, "value", 1))
            timer.start(), time.sleep(0.01)
            before = switches("/proc/thread-self")
            wait()
            return awake, switches("/proc/thread-self") > before
        # The timer's thread can make this one sleep on Python's own lock, so the best try counts.
        for wait in cu.CtxSynchronize, lambda: download(data, 4):
            for _ in range(5):
                if (got := wait_for_kernel(wait)) == WANTED:
                    break
            print(*got)
        settle()
    """

    def waits(self, flags, wanted, first=""):
        text = f"WANTED = {wanted}\n{first}\n{textwrap.dedent(self.WAITS)}"
        self.shows(text, "{} {} ".format(*wanted) * 2, env=[f"FLAGS={flags}"])

    def test_spin_keeps_both_ends_awake(self):
        self.waits(1, (True, False))

    def test_so_does_yield_in_a_context_of_ones_own(self):
        self.waits(0, (True, False), "cu.CtxCreate(WORD, 2, 0)")

    def test_otherwise_both_sleep_through_long_work(self):
        self.waits(0, (False, True))

    # Prints whether the worker was seen to take a CPU to spin on, for each limit of the lease's
    # and each number of its other workers that spin.
    SPINS = """
        import mmap
        (fd,) = (f for f in Path(f"/proc/{parent}/fd").iterdir() if "activity" in os.readlink(f))
        entries = memoryview(mmap.mmap(os.open(fd, os.O_RDWR), 0)).cast("Q")
        LIMIT, SPINNING = 6, 7
        release = hold(stream)
        def spins(seconds):
            deadline = time.monotonic() + seconds
            while time.monotonic() < deadline:
                cu.CtxGetCacheConfig(c_int)
                if any(time.sleep(0.0002) or entries[SPINNING] for _ in range(10)):
                    # It sets the word for a moment while it counts.
                    if all(entries[SPINNING] for _ in range(1000)) and sleep.value == AWAKE:
                        return True
            return False
        for percent, others, wanted in CASES:
            entries[LIMIT], entries[8 + SPINNING] = percent, others
            until(lambda: sleep.value == ASLEEP)
            print(spins(30 if wanted else 0.2))
        release(), settle(), print(entries[SPINNING])
    """

    def spins(self, flags, *cases):
        expected = " ".join(str(wanted) for _, _, wanted in cases) + " 0"
        text = f"CASES = {cases}\n{textwrap.dedent(self.SPINS)}"
        self.shows(text, expected, env=[f"FLAGS={flags}"])

    def test_the_worker_spins_on_work_in_flight_within_the_leases_limit(self):
        self.spins(0, (100, 0, False), (200, 1, False), (200, 0, True), (0, 1, True))

    def test_but_not_for_a_context_that_blocks(self):
        self.spins(4, (0, 0, False))

    def test_an_idle_worker_never_wakes(self):
        text = """
            launch(count, stream=stream), cu.EventRecord(event, stream), settle()
            total = lambda: sum(map(switches, Path(f"/proc/{worker}/task").iterdir()))
            def stays_asleep():
                before = total()
                time.sleep(0.3)
                return total() == before
            until(stays_asleep)
        """
        self.shows(text, "", env=["FLAGS=1"])

    @unittest.skipIf(os.geteuid(), "reading another process's timer slack needs root")
    def test_naps_are_not_stretched(self):
        text = """
            tasks = os.listdir(f"/proc/{worker}/task")
            slacks = [Path(f"/proc/{task}/timerslack_ns").read_text() for task in tasks]
            print(slacks.count("1000\\n") >= 2)
        """
        self.shows(text, "True")
