# SPDX-License-Identifier: GPL-2.0
"""mig-license-server, on SQLite and on PostgreSQL."""

import copy
import json
import random
import socket
import sqlite3
import ssl
import tempfile
import time
import unittest
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import fleet
from common import LONG, run
from fleet import MIGCTL, SECOND, SERVER, Host, Server, usage


def verdicts(reply):
    return {verdict["lease"]: verdict["verdict"] for verdict in reply["verdicts"]}


def sums(rows):
    return {
        (row["gpu"], row["profile"]): {k: row[k] for k in ("leases", "duration_ns", "ready_ns")}
        for row in rows
    }


def busy_host(rng, name):
    host = Host(name)
    for now in range(0, 1500, 10):
        choice = rng.random()
        if choice < 0.1:
            host.snapshot(now)
        elif choice < 0.55 or not host.open:
            host.checkout(now, profile=rng.choice(["1g.10gb", "3g.40gb"]))
        else:
            host.checkin(rng.choice(list(host.open)), now)
    for lease in list(host.open):
        host.checkin(lease, 1500, unready=1)
    host.snapshot(1510)
    return host


class Case(unittest.TestCase):
    def setUp(self):
        self.dir = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.ledger = self.new_ledger()

    def new_ledger(self):
        return self.dir / "state" / "fleet ?#%.db"

    def start(self, *options):
        server = Server(self.dir, self.ledger, *options)
        self.addCleanup(server.kill)
        return server

    def refused(self, *options, status=2):
        argv = ("--ledger", self.ledger, "--listen", "127.0.0.1:0", *options)
        return run(SERVER, *argv, status=status, timeout=30).stderr


class OnEitherDatabase:
    def test_repeats_count_once_across_a_crash(self):
        host, server = Host(), self.start()
        host.lease(0, 60, unready=2)
        events = host.take()
        self.assertEqual(server.post(events + events[:1])["repeats"], 1)
        server.kill()
        server = self.start()
        self.assertEqual(server.post(events)["repeats"], 2)
        server.stop()
        self.assertEqual(sums(usage(self.ledger, "--by", "gpu,profile")), host.totals)

    def test_any_order_gives_the_same_ledger(self):
        server = self.start()
        for seed in range(40 if LONG else 4):
            rng = random.Random(seed)
            host = busy_host(rng, f"host-{seed}")
            events = host.take()
            events += rng.sample(events, 30)
            rng.shuffle(events)
            for first in range(0, len(events), 20):
                server.post(events[first : first + 20])
            rows = usage(self.ledger, "--by", "gpu,profile", "--host", host.name)
            self.assertEqual(sums(rows), host.totals, seed)
            self.assertEqual({row["estimated_ns"] for row in rows}, {0}, seed)

    def test_lost_records_keep_their_seconds_and_may_come_late(self):
        server = self.start()
        for seed in range(40 if LONG else 4):
            rng = random.Random(seed)
            host = busy_host(rng, f"host-{seed}")
            events = host.take()
            lost = [event for event in events[:-1] if rng.random() < 0.4]
            for batch, estimated in ([e for e in events if e not in lost], True), (lost, False):
                server.post(batch)
                rows = usage(self.ledger, "--by", "gpu,profile", "--host", host.name)
                self.assertEqual(sums(rows), host.totals, seed)
                self.assertEqual(any(row["estimated_ns"] for row in rows), estimated, seed)

    def test_an_ended_epoch_closes_leases_at_their_snapshot(self):
        host, other, server = Host(), Host("host-b"), self.start("--seats", "1g.10gb=1")
        host.checkout(0)
        host.snapshot(30)
        server.post(host.take())
        host.emit("epoch-end", 30)
        other.checkout(100)
        self.assertEqual(verdicts(server.post(host.take() + other.take())), {1: "granted"})
        (row,) = usage(self.ledger, "--host", "host-a")
        self.assertEqual((row["duration_ns"], row["estimated_ns"]), (30 * SECOND, 30 * SECOND))

    def test_seats(self):
        host, server = Host(), self.start("--seats", "1g.10gb=2", "--seats", "7g.80gb=0")
        for profile in ["1g.10gb"] * 4 + ["7g.80gb", "2g.20gb"]:
            host.checkout(0, profile=profile)
        events = host.take()
        expected = {1: "granted", 2: "granted", 3: "denied", 4: "denied", 5: "denied", 6: "granted"}
        self.assertEqual(verdicts(server.post(events)), expected)
        self.assertEqual(verdicts(server.post(events)), expected)

        host.checkin(1, 10)
        self.assertEqual(verdicts(server.post(host.take()))[3], "granted")
        host.emit("revoked", 20, **host.at(2, 20), revoked=True)
        self.assertEqual(
            verdicts(server.post(host.take())),
            {3: "granted", 4: "granted", 5: "denied", 6: "granted"},
        )

    def test_a_silent_host_gives_up_its_seats(self):
        server = self.start("--seats", "1g.10gb=1", "--seat-timeout", "0.2")
        for host in Host(), Host("host-b"):
            host.checkout(0)
            self.assertEqual(verdicts(server.post(host.take())), {1: "granted"})
            time.sleep(0.3)

    def test_labels_stay_text(self):
        labels = ["007", "1e3", "'); DROP TABLE leases; --", '$1 \\ "é" 😀', "null"]
        host = Host()
        for label in labels:
            host.lease(0, 1, tenant=label)
        self.start().post(host.take())
        self.assertCountEqual([r["tenant"] for r in usage(self.ledger, "--by", "tenant")], labels)

    def test_reports_read_it(self):
        host = Host()
        lease = host.lease(0, 60)
        self.start().post(host.take())
        export = f"slice,profile,start,end\n{lease['slice']},1g.10gb,1772323200,1772323260\n"
        run(MIGCTL, "reconcile", "--ledger", self.ledger, "-", input=export)
        text = run(MIGCTL, "metrics", "--ledger", self.ledger).stdout
        self.assertIn('mig_mdev_ledger_open_leases{host="host-a"} 0\n', text)
        run(fleet.fetch_service("promtool") / "promtool", "check", "metrics", input=text)

    def test_a_newer_schema_is_refused(self):
        self.start().stop()
        self.sql("UPDATE mig_ledger SET version = 2")
        self.assertIn("version 2", self.refused("--token-file", self.dir / "token", status=1))
        self.assertIn("version 2", run(MIGCTL, "usage", "--ledger", self.ledger, status=2).stderr)

    def test_another_database_is_left_alone(self):
        self.sql("CREATE TABLE accounts (name text)")
        message = self.refused("--token-file", fleet.token_file(self.dir), status=1)
        self.assertIn("another program's tables", message)


class OnSqlite(OnEitherDatabase, Case):
    def sql(self, statement):
        self.ledger.parent.mkdir(exist_ok=True)
        with closing(sqlite3.connect(self.ledger)) as db, db:
            db.execute(statement)


class OnPostgres(OnEitherDatabase, Case):
    @classmethod
    def setUpClass(cls):
        cls.postgres = fleet.Postgres()
        cls.addClassCleanup(cls.postgres.close)

    def new_ledger(self):
        return self.postgres.new_database()

    def sql(self, statement):
        return self.postgres.sql(self.ledger, statement)

    def test_copies_share_the_seats_and_the_records(self):
        fleet.token_file(self.dir)
        with ThreadPoolExecutor(24) as pool:
            servers = list(pool.map(lambda _: self.start("--seats", "1g.10gb=10"), range(3)))
            hosts = [Host(f"host-{n}") for n in range(60)]
            for host in hosts:
                host.lease(0, 1)
                host.checkout(2)
            posts = [pool.submit(server.post, host.events) for host in hosts for server in servers]
            replies = [post.result() for post in posts]
        self.assertEqual(sum(reply["accepted"] for reply in replies), 180)
        granted = {
            v["epoch"] for reply in replies for v in reply["verdicts"] if v["verdict"] == "granted"
        }
        self.assertEqual(len(granted), 10)
        self.assertEqual(self.sql("SELECT count(*) FROM leases"), "120")

    def test_it_outlives_the_database(self):
        host, server = Host(), self.start()
        host.lease(0, 1)
        server.post(host.take())
        host.lease(2, 3)
        self.postgres.stop()
        try:
            self.assertEqual(server.request(json.dumps(host.events))[0], 503)
            self.assertEqual(server.request(None, "GET", "/healthz")[0], 503)
        finally:
            self.postgres.start()
        self.assertEqual(sum(server.post(host.events)["accepted"] for _ in range(16)), 2)
        server.stop()

    def test_passwords_stay_out_of_messages(self):
        for uri in (
            f"postgresql://test:hunter2@/absent?host={self.postgres.dir}",
            ("postgresql://test:hunter2@[/"),
        ):
            message = run(MIGCTL, "usage", "--ledger", uri, status=2).stderr
            self.assertIn("PostgreSQL", message)
            self.assertNotIn("hunter2", message)


class Http(Case):
    def test_it_needs_a_token(self):
        server = self.start()
        for value in None, "Bearer", "Bearer wrong", f"Bearer {fleet.TOKEN * 2}", fleet.TOKEN:
            self.assertEqual(server.request("[]", Authorization=value)[0], 401, value)
        self.assertEqual(server.request(None, "GET", "/healthz", Authorization=None)[0], 200)

        self.assertIn("--token-file is needed", self.refused())
        (self.dir / "blank").write_text(" \n\n")
        self.assertIn("holds no token", self.refused("--token-file", self.dir / "blank"))

    def test_several_tokens(self):
        (self.dir / "tokens").write_bytes(b"old\r\n\r\n new \r\n")
        server = self.start("--token-file", self.dir / "tokens")
        statuses = [
            server.request("[]", Authorization=f"Bearer {t}")[0] for t in ("old", "new", "")
        ]
        self.assertEqual(statuses, [200, 200, 401])

    def test_wrong_requests(self):
        server = self.start("--max-request", "4096")
        self.assertEqual(server.request("[]", path="/")[0], 404)
        self.assertEqual(server.request(None, "GET")[0], 405)
        self.assertEqual(server.request("[]", Content_Type="text/plain")[0], 415)
        self.assertEqual(server.request("[]", Content_Type=fleet.BATCH + "; charset=utf-8")[0], 200)
        self.assertEqual(server.request("[]" + " " * 4094)[0], 200)
        self.assertEqual(server.request(None, Content_Length="4097")[0], 413)
        self.assertEqual(server.request(iter([b"[]", b" " * 3000, b" " * 3000]))[0], 413)
        for body in b"", b"{}", b"[1]", b"[", b'["\xff"]', b"[" * 4000:
            self.assertEqual(server.request(body)[0], 400, body)

    def test_a_bad_event_refuses_its_whole_batch(self):
        host, server = Host(), self.start()
        host.lease(0, 60)
        for name, value in (
            ("epoch", "7"), ("seq", 0), ("seq", "2"), ("lease", None), ("duration_ns", -1),
            ("duration_ns", 2**63 - 1), ("ready_ns", 61 * SECOND), ("tenant", "x" * 128),
            ("tenant", "a\nb"), ("pid", 2**32), ("revoked", 1), ("slice", ""),
        ):  # fmt: skip
            events = copy.deepcopy(host.events)
            events[1]["data"][name] = value
            status, reply = server.request(json.dumps(events))
            self.assertEqual(status, 400)
            self.assertIn(f"event 2: {name}", reply["error"])
        self.assertEqual(usage(self.ledger), [])

    def test_what_a_later_meter_adds_is_passed_over(self):
        host = Host()
        host.lease(0, 60, colour="green")
        host.emit("warmed-up", 61)
        reply = self.start().post(host.take())
        self.assertEqual((reply["accepted"], reply["ignored"]), (2, 1))

    def test_a_stalled_client_holds_up_nobody(self):
        server = self.start()
        with socket.create_connection(("127.0.0.1", server.port)) as stalled:
            stalled.sendall(b"POST /v1/events HTTP/1.1\r\n")
            server.post([])
            server.stop()

    def test_tls(self):
        cert, key = fleet.certificate(self.dir)
        server = self.start("--tls-cert", cert, "--tls-key", key)
        https = urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile=cert))
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), https)
        with opener.open(f"{server.url}/healthz") as response:
            self.assertEqual(json.load(response), {"status": "ok"})

        options = ("--token-file", self.dir / "token", "--tls-cert", cert, "--tls-key", cert)
        self.assertIn("belong together", self.refused(*options, status=1))

    def test_bad_options(self):
        for options, message in (
            (("--seats", "1g.10gb"), "PROFILE=N"),
            (("--seats", "1g.10gb=-1"), "takes a number"),
            (("--seats", "a=1", "--seats", "a=2"), "twice"),
            (("--listen", "7171"), "ADDRESS:PORT"),
            (("--seat-timeout", "soon"), "takes a time"),
            (("extra",), "unexpected argument"),
        ):
            self.assertIn(
                message, self.refused("--token-file", fleet.token_file(self.dir), *options)
            )
