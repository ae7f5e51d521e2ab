# SPDX-License-Identifier: GPL-2.0
"""migctl usage."""

import csv
import io
import random
import shutil
import tempfile
import unittest
from pathlib import Path

from common import run
from fleet import MARCH, MIGCTL, SECOND, Host, fill_ledger, usage

HOUR = 3600
DAY = 24 * HOUR


class Usage(unittest.TestCase):
    def setUp(self):
        self.dir = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.ledger = self.dir / "ledger.db"
        self.host = Host()

    def fill(self, *others):
        fill_ledger(self.dir, self.ledger, self.host, *others)

    def seconds(self, key, *options):
        rows = usage(self.ledger, "--by", key, *options)
        return {row[key]: row["duration_ns"] / SECOND for row in rows}

    def test_groups(self):
        other = Host("host-b")
        self.host.lease(0, 10, tenant="acme")
        self.host.lease(5, 25, profile="3g.40gb")
        other.lease(0, 40, tenant="acme")
        self.fill(other)
        self.assertEqual(self.seconds("host"), {"host-a": 30, "host-b": 40})
        self.assertEqual(self.seconds("gpu"), {"GPU-host-a": 30, "GPU-host-b": 40})
        self.assertEqual(self.seconds("profile"), {"1g.10gb": 50, "3g.40gb": 20})
        self.assertEqual(self.seconds("tenant"), {"acme": 50, None: 20})
        self.assertEqual(self.seconds("tenant", "--host", "host-b"), {"acme": 40})
        table = run(MIGCTL, "usage", "--ledger", self.ledger).stdout.splitlines()
        self.assertEqual(table[1].split()[:5], ["1g.10gb", "2", "2", "50.000", "50.000"])

    def test_leases_are_split_at_boundaries(self):
        self.host.lease(23 * HOUR, 2 * DAY + 2 * HOUR)
        self.host.lease(3 * DAY - 5, 3 * DAY)
        self.fill()
        days = {"2026-03-01": HOUR, "2026-03-02": DAY, "2026-03-03": 2 * HOUR + 5}
        self.assertEqual(self.seconds("day"), days)
        period = ("--from", "2026-03-02T13:00:00+01:00", "--to", MARCH + 2 * DAY + 60)
        self.assertEqual(self.seconds("day", *period), {"2026-03-02": 12 * HOUR, "2026-03-03": 60})
        self.assertEqual(self.seconds("day", "--from", "2026-03-04"), {})

    def test_days_follow_the_time_zone(self):
        self.host.lease(0, 40 * DAY)
        self.fill()
        # Havana's clocks skip midnight itself.
        for zone, short in ("Europe/Berlin", "2026-03-29"), ("America/Havana", "2026-03-08"):
            days = self.seconds("day", "--timezone", zone)
            self.assertEqual((days[short], sum(days.values())), (23 * HOUR, 40 * DAY))

    def test_against_brute_force(self):
        rng, leases = random.Random(1), []
        for _ in range(300):
            start = rng.randrange(5 * 24) * HOUR
            leases.append((start, start + rng.randrange(1, 40) * HOUR, rng.choice("ab")))
            self.host.lease(*leases[-1][:2], unready=7, tenant=leases[-1][2])
        self.fill()
        rows = usage(self.ledger, "--by", "day,tenant")
        for row in rows:
            day = (int(row["day"][-2:]) - 1) * DAY
            hours = [
                {n for n, (a, b, t) in enumerate(leases) if a <= hour < b and t == row["tenant"]}
                for hour in range(day, day + DAY, HOUR)
            ]
            self.assertEqual(row["peak_leases"], max(map(len, hours)))
            self.assertEqual(row["leases"], len(set().union(*hours)))
            self.assertEqual(row["duration_ns"], sum(map(len, hours)) * HOUR * SECOND)
        ready = sum(end - start - 7 for start, end, _ in leases) * SECOND
        self.assertEqual(sum(row["ready_ns"] for row in rows), ready)

    def test_activity(self):
        for end, launches, memory in (10, 5, 700), (20, 6, 300), (DAY + 1, 100, 1):
            self.host.emit("activity", end, **self.host.lease(0, end), launches=launches,
                           copied_bytes=2**40, peak_memory_bytes=memory)  # fmt: skip
        self.fill()
        rows = usage(self.ledger, "--by", "day")
        self.assertEqual(
            [(row["launches"], row["copied_bytes"], row["peak_memory_bytes"]) for row in rows],
            [(11, 2**41, 700), (100, 2**40, 1)],
        )

    def test_an_open_lease_counts_up_to_its_snapshot(self):
        self.host.checkout(0)
        self.host.snapshot(30)
        self.fill()
        self.assertEqual(self.seconds("profile"), {"1g.10gb": 30})

    def test_a_fleet_year_does_not_overflow(self):
        for _ in range(700):
            self.host.lease(0, 365 * DAY)
        self.fill()
        self.assertEqual(usage(self.ledger)[0]["duration_ns"], 700 * 365 * DAY * SECOND)

    def test_csv_keeps_labels_as_text(self):
        labels = {"=1+1": "'=1+1", " @x": "' @x", "-1": "'-1", "'a": "''a", 'a,"é"': 'a,"é"'}
        for label in labels:
            self.host.lease(0, 1.5, tenant=label)
        self.fill()
        text = run(MIGCTL, "usage", "--ledger", self.ledger, "--by", "tenant", "--csv").stdout
        rows = {row["tenant"]: row["seconds"] for row in csv.DictReader(io.StringIO(text))}
        self.assertEqual(rows, dict.fromkeys(labels.values(), "1.500000000"))

    def test_the_file_alone_is_the_whole_ledger_after_a_clean_stop(self):
        self.host.lease(0, 10)
        self.fill()
        self.ledger = shutil.copy(self.ledger, self.dir / "copy.db")
        self.assertEqual(self.seconds("profile"), {"1g.10gb": 10})

    def test_bad_input(self):
        self.fill()
        (self.dir / "text").write_text("not a database\n" * 100)
        for options, message in (
            (("--by", "week"), "--by takes"),
            (("--from", "yesterday"), "is not a time"),
            (("--from", "2026-02-30"), "not a day"),
            (("--from", "2026-03-02", "--to", "2026-03-02"), "must be before"),
            (("--timezone", "Europe/Berlim"), "--timezone takes"),
            (("--host", "nobody"), "no host nobody"),
            (("--csv", "--json"), "one of"),
            (("--ledger", self.dir / "absent"), "No such file"),
            (("--ledger", self.dir / "text"), "not a database"),
        ):
            done = run(MIGCTL, "usage", "--ledger", self.ledger, *options, status=2)
            self.assertIn(message, done.stderr)
            self.assertEqual(done.stdout, "")
        self.assertFalse((self.dir / "absent").exists())
