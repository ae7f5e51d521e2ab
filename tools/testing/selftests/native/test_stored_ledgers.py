# SPDX-License-Identifier: GPL-2.0
"""A ledger of each released version opens whole."""

import random
import sqlite3
import tempfile
import unittest
from contextlib import closing
from pathlib import Path

import programs
import test_released
from common import run
from fleet import METER, SECOND, SERVER, Postgres, Server, query, token_file, usage
from histories import DAY, HOUR, LivingHost


@unittest.skipIf(Path("/sys/module/mig_mdev").exists(), "the meter would find this host's leases")
class StoredLedgers(unittest.TestCase):
    def test_version_1(self):
        self.opens_whole(1, (4, 8480202, 5888622), (5, 9901497, 5888622))

    def test_version_2(self):
        fleet = self.opens_whole(2, (7, 734218, 73390), (8, 787238, 73390))
        self.assertEqual([row["model"] for row in usage(fleet, "--by", "model")], ["Test"])
        self.assertEqual(query(fleet, "SELECT ready_after_ns FROM leases WHERE revoked"),
                         [(4055115,)])  # fmt: skip

    def test_version_3(self):
        fleet = self.opens_whole(3, (2, 2616047366, 0), (2, 2616047366, 0))
        self.assertEqual(query(fleet, "SELECT a.lease, b.lease FROM leases AS a JOIN leases AS b "
                               "ON a.lease = b.from_lease AND a.saved_ns = b.from_ns"),
                         [(1, 2)])  # fmt: skip

    def opens_whole(self, version, stored, totals):
        def sums(ledger):
            (row,) = usage(ledger, "--host", "host-a")
            return row["leases"], row["ready_ns"], row["estimated_ns"]

        directory = Path(self.enterContext(tempfile.TemporaryDirectory()))
        ledger, fleet = directory / "host.db", directory / "fleet.db"
        with closing(sqlite3.connect(ledger)) as db:
            db.executescript(Path(__file__).with_name(f"ledger-{version}.sql").read_text())
        self.assertEqual(sums(ledger), stored)
        self.assertEqual(query(ledger, "SELECT version FROM mig_ledger"), [(version,)])

        # Without the module the meter fails, but it empties the inbox first.
        meter = METER, "--ledger", ledger, "--host-id", "host-b", "--once"
        run(*meter, status=1)
        self.assertEqual(sums(ledger), totals)
        server = Server(directory, fleet)
        self.addCleanup(server.kill)
        run(*meter, "--endpoint", server.url, "--token-file", token_file(directory), status=1)
        self.assertEqual(sums(fleet), totals)
        return fleet


@test_released.needs_history
class Migration(unittest.TestCase):
    """A fleet's ledger that the first release's server wrote."""

    def setUp(self):
        self.dir = Path(self.enterContext(tempfile.TemporaryDirectory()))
        tree = test_released.released_source()
        programs.make("-C", tree, "build/bin/mig-license-server")
        self.released = tree / "build/bin" / SERVER.name

    def post(self, ledger, host, program):
        server = Server(self.dir, ledger, program=program)
        self.addCleanup(server.kill)
        server.post(host.take())
        server.stop()

    def assert_each_day_is_true(self, ledger, host, end):
        rows = usage(ledger, "--by", "day")
        days = [(day * DAY, min((day + 1) * DAY, end)) for day in range(-(-end // DAY))]
        truth = [sum(life.ready_between(*day) for life in host.lives) * SECOND for day in days]
        self.assertEqual([row["ready_ns"] for row in rows if row["ready_ns"]],
                         [ns for ns in truth if ns])  # fmt: skip
        return rows

    def check(self, ledger):
        rng, host, time = random.Random(2), LivingHost(old=True), 0
        host.revives = False
        host.checkout(0)

        def live(steps):
            nonlocal time
            for _ in range(steps):
                time += rng.randrange(1, 9 * HOUR)
                host.step(rng, time)
            host.snapshot(time)

        live(150)
        self.post(ledger, host, self.released)
        before = self.assert_each_day_is_true(ledger, host, time)
        self.post(ledger, host, SERVER)
        self.assertEqual(usage(ledger, "--by", "day"), before)
        # The leases that were open go on in the new format.
        live(50)
        self.post(ledger, host, SERVER)
        self.assert_each_day_is_true(ledger, host, time)

    def test_sqlite(self):
        self.check(self.dir / "fleet.db")
        self.assertEqual(query(self.dir / "fleet.db", "SELECT version FROM mig_ledger"), [(3,)])

    def test_postgresql(self):
        postgres = Postgres()
        self.addCleanup(postgres.close)
        self.check(postgres.new_database())
