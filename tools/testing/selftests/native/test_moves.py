# SPDX-License-Identifier: GPL-2.0
"""The bill and the reconciliation of a VM that moves from host to host."""

import json
import random

from fleet import MARCH, SECOND, Host, Postgres, fill_ledger, usage
from test_reconcile import HEADER, A, B, C, Case


class MovingHost(Host):
    def at(self, lease, time, unready=0):
        data = super().at(lease, time)
        first = max(data["start_ns"], data.get("from_ns", 0))
        last = data.get("saved_ns", self.ns(time))
        return data | {"ready_after_ns": first - data["start_ns"], "ready_ns": last - first}

    def save(self, lease, time):
        data = self.open[lease]
        data["saved_ns"] = self.ns(time)
        self.emit("saved", time, **self.at(lease, time))
        return {"from_epoch": self.epoch, "from_lease": lease, "from_slice": data["slice"],
                "from_ns": data["saved_ns"]}  # fmt: skip

    def restore(self, lease, time, origin):
        self.open[lease] |= origin
        self.emit("restored", time, **self.at(lease, time))


def export(*rows):
    lines = (f"{name},1g.10gb,{MARCH + start},{MARCH + end}\n" for name, start, end in rows)
    return HEADER + "".join(lines)


class Moves(Case):
    def setUp(self):
        """One VM runs from 0 to 3000, and moves at 1000 and 2000. Its leases overlap by 200 s."""
        super().setUp()
        self.hosts = [MovingHost(f"host-{letter}") for letter in "abc"]
        self.hosts[0].checkout(0, slice=A)
        for old, new, name, time in zip(self.hosts, self.hosts[1:], (B, C), (1000, 2000),
                                        strict=False):  # fmt: skip
            new.checkout(time - 100, slice=name)
            new.snapshot(time - 10)
            new.restore(1, time + 1, old.save(1, time))
            old.checkin(1, time + 100)
        self.hosts[2].checkin(1, 3000)
        for host in self.hosts:
            host.snapshot(4000)

    def findings(self, *rows):
        fill_ledger(self.dir, self.ledger, *self.hosts)
        lines = self.reconcile(export(*rows), "--json", status=None).stdout.splitlines()
        kinds = [json.loads(line)["type"] for line in lines]
        self.assertEqual(kinds[-1], "result")
        return [kind for kind in kinds if kind not in ("total", "result")]

    def assert_billed_once(self, ledger):
        fill_ledger(self.dir, ledger, *self.hosts)
        billed = [row["ready_ns"] for row in usage(ledger, "--by", "host")]
        self.assertEqual(billed, [1000 * SECOND] * 3)
        period = "--from", "2026-03-01T00:15:00Z", "--to", "2026-03-01T00:20:00Z"
        self.assertEqual(sum(row["ready_ns"] for row in usage(ledger, *period)), 300 * SECOND)

    def test_each_second_is_billed_once(self):
        self.assert_billed_once(self.ledger)

    def test_likewise_in_any_order_and_in_postgresql(self):
        postgres = Postgres(fsync=False)
        self.addCleanup(postgres.close)
        for host in self.hosts[1:]:
            random.Random(host.name).shuffle(host.events)
        self.assert_billed_once(postgres.new_database())

    def test_one_row_under_any_of_its_slices(self):
        for name in (A, B, C):
            self.assertEqual(self.findings((name, 0, 3000)), [])

    def test_a_row_for_each_slice(self):
        self.assertEqual(self.findings((A, 0, 1001), (B, 1001, 2001), (C, 2001, 3000)), [])

    def test_a_row_that_ends_at_the_move_hides_nothing(self):
        self.assertEqual(self.findings((A, 0, 1001)), ["missing-from-export"] * 2)

    def test_a_copy_is_a_vm_of_its_own(self):
        host = MovingHost()
        self.hosts = [host]
        source, copy = host.checkout(0, slice=A), host.checkout(1000, slice=B)
        host.restore(copy, 1001, host.save(source, 1000))
        del host.open[source]["saved_ns"]
        host.checkin(source, 3000)
        host.checkin(copy, 3000)
        self.assertEqual(self.findings((A, 0, 3000)), ["missing-from-export"])
