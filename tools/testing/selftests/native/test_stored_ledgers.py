# SPDX-License-Identifier: GPL-2.0
"""A ledger of each released version opens whole."""

import sqlite3
import tempfile
import unittest
from contextlib import closing
from pathlib import Path

from common import run
from fleet import METER, Server, token_file, usage


@unittest.skipIf(Path("/sys/module/mig_mdev").exists(), "the meter would find this host's leases")
class StoredLedgers(unittest.TestCase):
    def test_version_1(self):
        def sums(ledger):
            (row,) = usage(ledger, "--host", "host-a")
            return row["leases"], row["ready_ns"], row["estimated_ns"]

        directory = Path(self.enterContext(tempfile.TemporaryDirectory()))
        ledger, fleet = directory / "host.db", directory / "fleet.db"
        with closing(sqlite3.connect(ledger)) as db:
            db.executescript(Path(__file__).with_name("ledger-1.sql").read_text())
        self.assertEqual(sums(ledger), (4, 8480202, 5888622))

        # Without the module the meter fails, but it empties the inbox first.
        meter = METER, "--ledger", ledger, "--host-id", "host-b", "--once"
        totals = (5, 9901497, 5888622)
        run(*meter, status=1)
        self.assertEqual(sums(ledger), totals)
        server = Server(directory, fleet)
        self.addCleanup(server.kill)
        run(*meter, "--endpoint", server.url, "--token-file", token_file(directory), status=1)
        self.assertEqual(sums(fleet), totals)
