# SPDX-License-Identifier: GPL-2.0
"""mig-meter between the real journal and a real server, with everything going wrong."""

import http.server
import json
import random
import signal
import sqlite3
import threading
import time
from contextlib import closing, contextmanager, suppress

import fleet
import rig
from common import BUILD, run, wait_for
from fleet import METER, Server, query, token_file, usage
from rig import HostTest, listed, ready_slice
from vfio import Device

CHURN = BUILD / "testing/churn"
SUMS = ("leases", "duration_ns", "ready_ns")


class Gateway(http.server.ThreadingHTTPServer):
    """Stands before a server. mood() says what becomes of each request."""

    def __init__(self, server, mood=lambda: "pass"):
        super().__init__(("127.0.0.1", 0), Relay)
        self.behind, self.mood, self.requests, self.moods = server, mood, [], set()
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()


class Relay(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        length = int(self.headers["Content-Length"])
        body, mood = self.rfile.read(length), self.server.mood()
        if len(body) < length:
            return
        self.server.requests.append((self.headers, body))
        self.server.moods.add(mood)
        status, reply = (mood, {}) if mood in (429, 500) else self.server.behind.request(body)
        if mood == "hang":
            self.rfile.read(1)
        elif mood != "drop":
            with suppress(OSError):
                self.send_response(status)
                self.send_header("Retry-After", "1")
                self.end_headers()
                self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *arguments):
        pass


class Meter(HostTest):
    timeout = 1800

    def setUp(self):
        super().setUp()
        self.ledger, self.fleet = self.dir / "host.db", self.dir / "fleet.db"

    def server(self, *options, **named):
        server = Server(self.dir, self.fleet, *options, **named)
        self.addCleanup(server.kill)
        return server

    def command(self, url, *options):
        endpoint = ("--endpoint", url, "--token-file", token_file(self.dir)) if url else ()
        return METER, "--ledger", self.ledger, "--host-id", "host-a", *endpoint, *options

    def once(self, url=None, *options, status=0):
        return run(*self.command(url, "--once", *options), status=status)

    def sql(self, statement):
        with closing(sqlite3.connect(self.ledger)) as db, db:
            db.execute(statement)

    @contextmanager
    def inbox_held(self):
        """Meanwhile the meter can commit records, but cannot enter them."""
        self.once()
        self.sql("CREATE TRIGGER hold BEFORE DELETE ON inbox BEGIN SELECT RAISE(FAIL, 'held'); END")
        yield
        self.sql("DROP TRIGGER hold")

    def assert_totals_agree(self):
        totals = {total["profile"]: [total[f] for f in SUMS] for total in listed("totals")}
        for ledger in (self.ledger, self.fleet):
            rows = usage(ledger, "--by", "profile")
            self.assertEqual({row["profile"]: [row[f] for f in SUMS] for row in rows}, totals)

    def test_10000_leases_through_every_failure(self):
        count, chance = 10000, random.Random(4)
        rig.reload_module(journal_records=4 * count, lease_rate=0)
        names = ready_slice(), ready_slice("big")
        disk = self.dir / "disk"
        disk.mkdir()
        run("mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", disk)
        self.addCleanup(run, "umount", "-l", disk)
        self.ledger = disk / "host.db"
        moods = iter(["pass", 500, "drop", "pass", 429, "hang"] * 10**4)
        gateway = self.enterContext(Gateway(self.server(), lambda: next(moods)))
        command = self.command(gateway.url, "--timeout", 3, "--max-backoff", "0.2")

        meter = self.daemon(*command)
        for turn in range(20):
            if turn == 8:
                wait_for(lambda: len(gateway.moods) == 5, "every kind of failure")
                with suppress(OSError), (disk / "filler").open("wb") as filler:
                    filler.write(bytes(64 << 20))
            churner = self.daemon(CHURN, names[turn % 2], count // 20, 0)
            time.sleep(chance.random())
            meter.kill()
            meter = self.daemon(*command)
            self.assertEqual(churner.process.wait(), 0)
            if turn == 12:
                meter.wait_log("full|disk I/O")
                (disk / "filler").unlink()
        meter.kill()
        self.once(gateway.behind.url)

        for ledger in (self.ledger, self.fleet):
            rows = query(ledger, "SELECT lease, state FROM leases ORDER BY lease")
            self.assertEqual(rows, [(lease + 1, "ended") for lease in range(count)])
            self.assertEqual(query(ledger, "SELECT * FROM gaps"), [])
        self.assert_totals_agree()

    def test_the_ring_overflows_ten_times_over(self):
        rig.reload_module(journal_records=32)
        server, name, long = self.server(), ready_slice(), Device(ready_slice("big"))
        self.addCleanup(long.close)
        for _ in range(2):
            self.once(server.url)
            run(CHURN, name, 5, 0)
            long.close()
            run(CHURN, name, 170, 0)
        self.assertIn("overwritten", self.once(server.url).stderr)
        self.assert_totals_agree()

    def test_the_inbox_outlasts_the_ring_and_the_module(self):
        def report(command):
            return rig.migctl(command, "--ledger", self.ledger)

        rig.reload_module(journal_records=512)
        name = ready_slice()
        with self.inbox_held():
            for _ in range(5):
                run(CHURN, name, 200, 0)
                self.assertIn("wait in its inbox", self.once(status=1).stderr)
            with Device(name):
                self.once(status=1)
            rig.reload_module()
            run(CHURN, ready_slice(), 1, 0)
            self.once(status=1)
            self.assertIn("leaves out the newest 2005 records", report("usage").stderr)
            self.assertFalse(usage(self.ledger)[0]["complete"])
            self.assertIn("\nmig_mdev_ledger_inbox_records 2005\n", report("metrics").stdout)
            rig.unload_module()

        # No hint wakes this meter, and the backlog is several transactions long.
        self.daemon(*self.command(self.server().url))
        states = "SELECT state, count(*) FROM leases GROUP BY state ORDER BY state"
        expected = [("ended", 1001), ("estimated", 1)]
        wait_for(lambda: query(self.fleet, states) == expected, "the fleet's ledger")
        self.assertEqual(query(self.ledger, states), expected)
        self.assertEqual(query(self.ledger, "SELECT missed, ended FROM epochs ORDER BY ended"),
                         [(0, 0), (0, 1)])  # fmt: skip
        self.assertEqual(report("usage").stderr, "")

    def test_a_damaged_inbox_costs_no_seconds(self):
        name = ready_slice()
        with self.inbox_held():
            for _ in range(3):
                run(CHURN, name, 10, 0)
                self.once(status=1)
        # Records and snapshots take turns, and the last of each stays whole.
        damage = "x''", f"x'{'f0' * 999}'", "substr(messages, 1, 999)", "substr(messages, 1, 120)"
        for row, messages in enumerate(damage, 1):
            self.sql(f"UPDATE inbox SET messages = {messages} WHERE id = {row}")
        self.assertIn("gap", self.once(self.server().url).stderr)
        self.assert_totals_agree()

    def test_the_wall_clock_steps(self):
        server, name = self.server(), ready_slice()
        meter = self.daemon(*self.command(server.url, "--snapshot-interval", "0.2"))
        began = time.monotonic_ns()
        for step in (-86400, 3 * 86400, -2 * 86400):
            with Device(name):
                time.clock_settime(time.CLOCK_REALTIME, time.time() + step)
                time.sleep(0.5)
        self.assertLess(listed("totals")[0]["duration_ns"], time.monotonic_ns() - began)
        meter.stop()
        self.once(server.url)
        self.assert_totals_agree()

    def test_a_clean_stop_drains_the_journal(self):
        name = ready_slice()
        meter = self.daemon(*self.command(None))
        wait_for(lambda: rig.migctl("usage", "--ledger", self.ledger, status=None).returncode == 0,
                 "the ledger")  # fmt: skip
        meter.process.send_signal(signal.SIGSTOP)
        run(CHURN, name, 1000, 0)
        meter.process.terminate()
        meter.process.send_signal(signal.SIGCONT)
        self.assertEqual(meter.process.wait(), 0)
        self.assertEqual(query(self.ledger, "SELECT state FROM leases"), [("ended",)] * 1000)

    def test_a_crash_closes_leases_at_their_last_snapshot(self):
        server = self.server()
        with Device(ready_slice()):
            self.once(server.url)
            (seen,) = query(self.ledger, "SELECT duration_ns FROM leases WHERE state = 'open'")
        rig.reload_module()
        self.assertIn("estimated", self.once(server.url).stderr)
        for ledger in (self.ledger, self.fleet):
            rows = query(ledger, "SELECT duration_ns, state FROM leases")
            self.assertEqual(rows, [(*seen, "estimated")])

    def test_it_waits_for_the_module_and_follows_a_reload(self):
        rig.unload_module()
        meter = self.daemon(*self.command(None, "--snapshot-interval", "0.5"))
        meter.wait_log("not loaded")
        for loads in (1, 2):
            rig.reload_module()
            run(CHURN, ready_slice(), 1, 0)
            ended = "SELECT * FROM leases WHERE state = 'ended'"
            wait_for(lambda n=loads, sql=ended: len(query(self.ledger, sql)) == n, "the lease")

    def test_cloudevents_and_tenants(self):
        from cloudevents.http import from_json

        gateway, name = self.enterContext(Gateway(self.server())), ready_slice()
        rig.write(rig.SLICES / name / "tenant", "=secret")
        run(CHURN, name, 1, 0)
        self.once(gateway.url)
        self.assertFalse([body for _, body in gateway.requests if b"secret" in body])
        self.assertEqual(usage(self.ledger, "--by", "tenant")[0]["tenant"], "=secret")
        run(CHURN, name, 1, 0)
        self.once(gateway.url, "--send-tenants", "--redeliver")

        by_id = {}
        for headers, body in gateway.requests:
            self.assertIn(fleet.BATCH, headers["Content-Type"])
            for event in map(from_json, map(json.dumps, json.loads(body))):
                self.assertEqual((event["specversion"], event["source"]), ("1.0", "/hosts/host-a"))
                self.assertTrue(event["subject"])
                self.assertEqual(by_id.setdefault(event["id"], event["type"]), event["type"])
        self.assertEqual(list(by_id.values()).count("mig-mdev.checkin"), 2)
        self.assertEqual(query(self.fleet, "SELECT tenant, model FROM leases"),
                         [("=secret", "Test")] * 2)  # fmt: skip
        checkins = [e for e in json.loads(gateway.requests[-1][1]) if "checkin" in e["type"]]
        self.assertEqual([event["subject"] for event in checkins], ["=secret"] * 2)
        self.assert_totals_agree()

    def test_certificates_and_tokens_are_checked(self):
        run(CHURN, ready_slice(), 1, 0)
        for name, trusted in [("DNS:elsewhere.invalid", False), ("IP:127.0.0.1", True)]:
            certificate, key = fleet.certificate(self.dir, name)
            url = self.server("--tls-cert", certificate, "--tls-key", key).url
            self.assertIn("certificate", self.once(url, status=1).stderr)
            if not trusted:
                self.once(url, "--ca-file", certificate, status=1)
        (self.dir / "wrong").write_text("not-the-right-token\n")
        options = ("--ca-file", certificate, "--token-file", self.dir / "wrong")
        self.assertIn("401", self.once(url, *options, status=1).stderr)
        self.assertEqual(query(self.fleet, "SELECT * FROM leases"), [])
        self.once(url, "--ca-file", certificate)
        self.assert_totals_agree()

    def test_a_denial_revokes_only_when_asked_to(self):
        server = self.server("--seats", "small=1")
        for _ in range(2):
            self.enterContext(Device(ready_slice()))

        def shown():
            return [(lease["verdict"], lease["revoked"]) for lease in listed("leases")]

        self.assertIn("denied", self.once(server.url).stderr)
        self.once(server.url)
        self.assertEqual(shown(), [("granted", False), ("denied", False)])
        patient = self.daemon(*self.command(server.url, "--revoke-after", "1h"))
        patient.wait_log("denied")
        patient.stop()
        self.assertEqual(shown(), [("granted", False), ("denied", False)])
        self.daemon(*self.command(server.url, "--revoke-after", 1))
        wait_for(lambda: shown() == [("granted", False), ("denied", True)], "the revocation")

    def test_a_checkout_is_delivered_after_a_second(self):
        name = ready_slice()
        self.daemon(*self.command(self.server().url, "--snapshot-interval", "1h"))
        delivered = "SELECT * FROM epochs WHERE delivered_seq > 0"
        wait_for(lambda: query(self.fleet, "SELECT * FROM events"), "the first delivery")
        wait_for(lambda: query(self.ledger, delivered), "its receipt")
        self.enterContext(Device(name))
        (verdict,) = wait_for(lambda: rig.events("verdict"), "the verdict")
        self.assertGreater(verdict["time-ns"] - rig.events("checkout")[0]["time-ns"], 0.99e9)

    def test_only_delivered_records_are_pruned(self):
        run(CHURN, ready_slice(), 2, 0)
        self.once()
        time.sleep(1.5)
        self.once(None, "--retention", 1)
        self.assertEqual(len(query(self.ledger, "SELECT * FROM leases")), 2)
        self.once(self.server().url, "--retention", 1)
        self.assertEqual(query(self.ledger, "SELECT * FROM leases"), [])
        self.assertEqual(len(query(self.fleet, "SELECT * FROM leases")), 2)

    def test_metrics_pass_promtool(self):
        name = ready_slice()
        run(CHURN, name, 3, 0)
        self.enterContext(Device(name))
        self.once()
        text = rig.migctl("metrics", "--ledger", self.ledger).stdout
        self.assertRegex(text, r'\nmig_mdev_leases_total\{.*profile="small".*\} 4\n')
        run(fleet.fetch_service("promtool") / "promtool", "check", "metrics", input=text)
