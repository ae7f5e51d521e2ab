# SPDX-License-Identifier: GPL-2.0
"""migctl reconcile."""

import json
import random
import re
import tempfile
import unittest
from pathlib import Path

from common import run
from fleet import MARCH, MIGCTL, SECOND, Host, fill_ledger, json_lines

A = "0a1b2c3d-0000-4000-8000-00000000000a"
B = "0a1b2c3d-0000-4000-8000-00000000000b"
C = "0a1b2c3d-0000-4000-8000-00000000000c"
HEADER = "slice,profile,start,end\n"
EXPORT = f"""{HEADER}\
{A},1g.10gb,2026-03-01T13:00:00Z,2026-03-01T14:00:00Z
{B},3g.40gb,2026-03-01T13:00:00Z,2026-03-01T13:10:00Z
{C},1g.10gb,2026-03-01T13:30:00Z,
"""


def times(replacement, text=EXPORT):
    return re.sub(r"2026-03-01T(\d\d):(\d\d):00Z", replacement, text)


def epoch(scale=1, suffix=""):
    return lambda m: f"{(MARCH + int(m[1]) * 3600 + int(m[2]) * 60) * scale}{suffix}"


def as_json(text, convert=str, names=("slice", "profile", "start", "end")):
    rows = [line.split(",") for line in text.splitlines()[1:]]
    rows = [[*row[:2], *(convert(cell) if cell else None for cell in row[2:])] for row in rows]
    return "".join(json.dumps(dict(zip(names, row, strict=True))) + "\n" for row in rows)


class Case(unittest.TestCase):
    def setUp(self):
        self.dir = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.ledger = self.dir / "ledger.db"
        self.host = Host()

    def fill(self):
        fill_ledger(self.dir, self.ledger, self.host)

    def reconcile(self, export, *options, status):
        path = self.dir / "export"
        path.write_bytes(export if isinstance(export, bytes) else export.encode())
        return run(MIGCTL, "reconcile", "--ledger", self.ledger, *options, path, status=status)


class Forms(Case):
    def setUp(self):
        super().setUp()
        self.host.lease(13 * 3600 + 1, 14 * 3600 - 1, slice=A)
        self.host.lease(13 * 3600, 13 * 3600 + 600, slice=B, profile="3g.40gb")
        self.host.checkout(13.5 * 3600, slice=C)
        self.host.snapshot(15 * 3600)
        self.fill()

    def test_each_form_gives_the_same_answer(self):
        expected = self.reconcile(EXPORT, status=0).stdout
        self.assertRegex(expected, r"all +3 +9600.000 +3 +9598.000 +-2.000\n.* agree")
        utc = ("--timezone", "UTC")
        noted = EXPORT.replace("\n", ',"two\nlines, ""quoted"""\n').replace('"two\nl', '"l', 1)
        for export, *options in (
            ("\ufeff" + EXPORT,),
            (EXPORT.replace("\n", "\r\n"),),
            (EXPORT.replace("\n", "\r"),),
            (EXPORT.rstrip(),),
            (EXPORT.replace(",", ";"),),
            ("sep=|\n" + EXPORT.replace(",", "|"),),
            (EXPORT.replace(",", "\t").encode("utf-16"),),
            (EXPORT.encode("utf-16-be"),),
            (EXPORT.replace(",", " ,\u00a0"),),
            (EXPORT.upper(),),
            ('"VMs, März";;;\n\n'.encode("cp1252") + EXPORT.replace(",", ";").encode(),),
            ("[draft] use by slice\n" + EXPORT,),
            (EXPORT.replace("\n", "\n\n,,,\n"),),
            (EXPORT + "\ufeff" + HEADER + "# 3 rows\n",),
            (noted,),
            (re.sub(r"[^,\n]+", r'"\g<0>"', EXPORT),),
            ("".join(",".join(line.split(",")[::-1]) + "\n" for line in EXPORT.splitlines()),),
            (EXPORT.replace(A, f"{{{A}}}").replace(B, B.replace("-", "")),),
            (EXPORT.replace(A, f"/sys/bus/mdev/devices/{A}").replace(",1g", ",nvidia-1g"),),
            (EXPORT.replace(",\n", ",NULL\n"),),
            (EXPORT.replace(",\n", "\n"),),
            (times(epoch()),),
            (times(epoch(1000)),),
            (times(lambda m: f'"{int(epoch()(m)):,}"'),),
            (times(lambda m: f"{int(epoch()(m)):.9E}"),),
            (EXPORT + "Total,,,9600\n",),
            (times(epoch(SECOND)),),
            (times(epoch(1, ",000"), EXPORT.replace(",", ";")),),
            (times(lambda m: f"2026-03-01 {int(m[1]) - 8:02}:{m[2]}:00.000-08"),),
            (times(lambda m: f"2026-03-02T{int(m[1]) - 12:02}:{m[2]}:00+1200"),),
            (times(r"2026-03-01 \1:\2:00 +0000 UTC"),),
            (times(r"20260301T\1\g<2>00Z"),),
            (times(r'"Sun, 01 Mar 2026 \1:\2:00 GMT"'),),
            (times(r"01.03.2026 \1:\2"), *utc),
            (times(lambda m: f"2026/03/01 {int(m[1]) + 1}:{m[2]}"), "--timezone", "Europe/Berlin"),
            (times(lambda m: f"3/1/2026 {int(m[1]) - 12}:{m[2]} PM"), *utc, "--date-order", "mdy"),
            (EXPORT.replace(HEADER, "mdev,profile,Began At,end\n"), "--map",
             "slice=mdev,start=began at"),
            (as_json(EXPORT),),
            (as_json(EXPORT).replace(', "end": null', ""),),
            ("\ufeff\r\n" + as_json(times(epoch()), int).replace("\n", "\r\n\r\n"),),
            (as_json(times(epoch()), float, ("id", "Profile", "start", "end")),
             "--map", "slice=id"),
        ):  # fmt: skip
            with self.subTest(export=export):
                self.assertEqual(self.reconcile(export, *options, status=0).stdout, expected)

    def test_doubt_gets_its_line_and_cause(self):
        berlin = ("--timezone", "Europe/Berlin")
        end = "2026-03-01T13:10:00Z"
        for message, export, *options in (
            ("line 1: the file is empty", ""),
            ("line 1: this is not text", b"PK\3\4\0\0"),
            ("line 2: no header has a column named end", "VMs\n" + EXPORT.replace("end", "stop")),
            ("line 1: two columns are named end", EXPORT.replace("end", "end,End")),
            ("line 2: .* no offset from UTC; give --timezone", EXPORT.replace("Z", "")),
            ("line 2: .* give --date-order", times(r"01/03/2026 \1:\2Z")),
            ("line 2: .* two-digit year", times(r"01.03.26 \1:\2Z")),
            ("line 3: .* abbreviation", EXPORT.replace(end, "2026-03-01 13:10:00 CST")),
            ("line 3: .* happened twice", EXPORT.replace(end, "2026-10-25 02:30"), *berlin),
            ("line 3: .* was skipped", EXPORT.replace(end, "2026-03-29 02:30"), *berlin),
            ("line 3: .* rounded by a spreadsheet", EXPORT.replace(end, "1.77237E+09")),
            ("line 3: .* is not seconds", EXPORT.replace(end, "46082.5486")),
            ("line 3: .* no time of day", EXPORT.replace(end, "2026-03-02"), *berlin),
            ("line 3: .* before the start", EXPORT.replace(end, "2026-03-01T12:00:00Z")),
            ("line 3: slice .* not the UUID", EXPORT.replace(B, B[:-1])),
            ("line 3: profile is empty", EXPORT.replace("3g.40gb", "")),
            ("line 3: it has 5 cells", EXPORT.replace("3g.40gb", "3g,40gb")),
            ("line 3: a quote is never closed", EXPORT.replace("3g", '"3g')),
            ("line 5: line 3 has the same slice", EXPORT + EXPORT.splitlines()[2]),
            ("line 3: .* one JSON object a line", as_json(EXPORT)[:-5]),
            ("line 1: .* --map end=NAME", as_json(EXPORT).replace('"end"', '"stopped"')),
            ("line 1: a JSON array", f"[{as_json(EXPORT)}]"),
        ):
            with self.subTest(message):
                done = self.reconcile(export, *options, status=2)
                self.assertRegex(done.stderr, message)
                self.assertEqual(done.stdout, "")

    def test_bad_command_lines(self):
        for options in ("--map", "gpu=x"), ("--tolerance", "-1"), ("--ledger", self.dir / "none"):
            self.reconcile(EXPORT, *options, status=2)
        for export in self.dir / "none", self.dir:
            run(MIGCTL, "reconcile", "--ledger", self.ledger, export, status=2)


class Findings(Case):
    def findings(self, rows, *options):
        """Each row is a slice, a start, an end or None, and perhaps a profile."""
        export = HEADER + "".join(
            f"{s},{(profile or ['1g.10gb'])[0]},{MARCH + a},{'' if b is None else MARCH + b}\n"
            for s, a, b, *profile in rows
        )
        argv = (MIGCTL, "reconcile", "--ledger", self.ledger, "--json", *options, "-")
        *lines, result = json_lines(*argv, input=export, status=None)
        found = [(line["type"], line.get("slice")) for line in lines if line["type"] != "total"]
        self.totals = [line for line in lines if line["type"] == "total"]
        self.assertEqual(result, {"type": "result", "agree": not found, "findings": len(found)})
        text = self.reconcile(export, *options, status=int(bool(found))).stdout
        self.assertEqual(len(re.findall("missing from|mismatch|gap:", text)), len(found))
        return found

    def test_each_kind(self):
        self.host.lease(0, 100, slice=A)
        self.host.lease(0, 100, slice=B)
        self.fill()
        a, b = (A, 0, 100), (B, 0, 100)
        self.assertEqual(self.findings([b, a]), [])
        self.assertEqual(self.findings([b]), [("missing-from-export", A)])
        self.assertEqual(self.findings([a, b, (C, 0, 1)]), [("missing-from-ledger", C)])
        self.assertEqual(self.findings([a, (*b, "2g.20gb")]), [("profile-mismatch", B)])
        self.assertEqual(self.findings([(A, 0, 105), (B, 5, 100)]), [])
        self.assertEqual(
            self.findings([(A, 0, 106), (B, 6, 100)]),
            [("duration-mismatch", A), ("duration-mismatch", B)],
        )
        self.assertEqual(self.findings([(A, 0, 160), b], "--tolerance", "1m"), [])
        self.assertEqual(
            self.findings([(A, 200, 300), b]),
            [("missing-from-export", A), ("missing-from-ledger", A)],
        )

    def test_reboots_are_one_row_but_a_long_pause_is_not(self):
        for start in range(0, 1000, 100):
            self.host.lease(start, start + 98, slice=A)
        self.host.lease(0, 100, slice=B)
        self.host.lease(160, 200, slice=B)
        self.fill()
        self.assertEqual(self.findings([(A, 0, 1000), (B, 0, 200)]), [("duration-mismatch", B)])

    def test_a_slice_serves_one_vm_after_another(self):
        for start, end in (0, 101), (101, 103), (104, 200), (500, 600):
            self.host.lease(start, end, slice=A)
        self.fill()
        rows = [(A, 0, 100), (A, 100, 103), (A, 103, 200), (A, 500, 600)]
        self.assertEqual(self.findings(rows), [])
        self.assertEqual(self.findings(rows[:3]), [("missing-from-export", A)])

    def test_running(self):
        self.host.lease(0, 100, slice=A)
        self.host.checkout(101, slice=A)
        self.host.lease(0, 100, slice=B)
        self.host.snapshot(300)
        self.fill()
        self.assertEqual(self.findings([(A, 0, None), (B, 0, 100)]), [])
        self.assertEqual(self.findings([(A, 0, 200), (B, 0, 100)]), [("duration-mismatch", A)])
        both = [(A, 0, None), (B, 0, None)]
        self.assertEqual(self.findings(both), [("duration-mismatch", B)])
        self.assertEqual(self.findings(both, "--to", MARCH + 50), [])

    def test_a_period_clips_both_sides(self):
        self.host.lease(0, 1000, slice=A)
        self.host.lease(0, 99, slice=B)
        self.host.lease(600, 700, slice=C)
        self.fill()
        period = ("--from", MARCH + 100, "--to", MARCH + 500)
        self.assertEqual(self.findings([(A, 100, 500), (B, 0, 101)], *period), [])
        self.assertEqual(self.totals[0]["ledger_ns"], 400 * SECOND)

    def test_a_gap_counts_but_does_not_agree(self):
        self.host.lease(0, 100, slice=A)
        self.host.take()
        self.host.snapshot(100)
        self.fill()
        self.assertEqual(self.findings([(A, 0, 100)]), [("missing-from-ledger", A), ("gap", None)])
        self.assertEqual(self.totals[0]["ledger_ns"], self.totals[0]["export_ns"])

    def test_planted_faults_are_found_among_many(self):
        rng = random.Random(2)
        rows = [(self.host.lease(n, n + 60)["slice"], n, n + 60) for n in range(2000)]
        rows += [(self.host.lease(n, n + 9, slice=A)["slice"], n, n + 9) for n in range(0, 999, 10)]
        self.fill()
        dropped, (longer, start, end) = rows.pop(7), rows.pop(1500)
        rows.append((longer, start, end + 6))
        rng.shuffle(rows)
        self.assertCountEqual(
            self.findings(rows),
            [("missing-from-export", dropped[0]), ("duration-mismatch", longer)],
        )
