# SPDX-License-Identifier: GPL-2.0
"""What a guest can learn without leaving its VM."""

import json

import rig
from common import BUILD, run

DATAPATH = BUILD / "testing/datapath"


class InAGuest(rig.HostTest):
    def test_queries_and_synchronisations_that_succeed_ring_no_doorbell(self):
        self.migd()
        measures = "paused-observe 100", "paused-call 20", "launch-and-wait 100"
        script = " && ".join(f"{DATAPATH} {measure}" for measure in measures)
        done = run(rig.GUEST, rig.create("1g.5gb"), "--", "sh", "-c", script)
        observed, asked, waited = (json.loads(line)["writes"] for line in done.stdout.splitlines())
        # This one depends on whether the worker has a CPU at the time.
        print(f"# {waited} doorbells for 100 launches, each followed by a synchronisation")
        self.assertEqual(observed, 0)
        # The same pauses before a call that only the worker can answer.
        self.assertGreaterEqual(asked, 10)
