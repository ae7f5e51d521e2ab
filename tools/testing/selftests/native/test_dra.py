# SPDX-License-Identifier: GPL-2.0
"""mig-dra against a kubelet's calls and an API server, with its GPUs and slices in files."""

import csv
import json
import os
import random
import shutil
import socket
import tempfile
import threading
import time
import unittest
import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from unittest.mock import Mock

import grpc
from apiserver import API, SLICES, RealCluster, Refusal, StandIn
from common import BUILD, LONG, TOP, matching, run, wait_for
from dra import METADATA, PLUGIN, REGISTRATION, Driver, claims_request, field, fields, metadata
from dra import path_of, texts
from fleet import certificate, json_lines

PROGRAM = BUILD / "testing/mig-dra-on-files"
PCI, OTHER_PCI = "0000:3b:00.0", "0000:af:00.0"
ENGINES = ("decoders", "jpeg", "ofa")
POD_CLAIM = "resource.kubernetes.io/pod-claim-name"
CORDONED = NEEDS_RESET = 1
PODS = "/api/v1/namespaces/acme/pods"
NEWER = os.environ.get("MIG_KUBERNETES_NEWER")
NOWHERE = 2**32 - 1

with (TOP / "tools/mig/sim/profiles.tsv").open() as table:
    ROWS = list(csv.DictReader(table, delimiter="\t"))

needs_kubernetes = unittest.skipUnless(LONG, "Kubernetes is not in Debian; make test-long has it")


def catalogue(model, pci=PCI):
    profiles = [
        {"name": row["profile_name"], "id": int(row["profile_id"]),
         "size": int(row["placement_size"]),
         "starts": sum(1 << int(start) for start in row["placement_starts"].split(",")),
         **{key: int(row[key]) for key in ("max_instances", "memory_mib", "sms", *ENGINES)}}
        for row in ROWS if row["model"] == model
    ]  # fmt: skip
    most = {key: max(profile[key] for profile in profiles) for key in ("size", *ENGINES)}
    return {"pci": pci, "uuid": f"GPU-{pci}", "model": model, "numa_node": 1, "profiles": profiles,
            "slots": most.pop("size")} | most  # fmt: skip


class Base(unittest.TestCase):
    @classmethod
    def new_cluster(cls, directory):
        return StandIn(directory)

    @classmethod
    def setUpClass(cls):
        cls.cluster = cls.new_cluster(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.addClassCleanup(cls.cluster.stop)
        cls.cluster.add_namespace("acme")

    def setUp(self):
        self.dir = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.host = self.dir / "host"
        self.host.mkdir()
        self.node = f"node-{uuid.uuid4()}.example"
        self.node_object = self.cluster.add_node(self.node)
        self.set_gpu()

    def put(self, name, value):
        (self.host / "new").write_text(json.dumps(value))
        (self.host / "new").rename(self.host / name)

    def set_gpu(self, model="h100-80gb", pci=PCI, **changes):
        self.put(f"{pci}.gpu", catalogue(model, pci) | changes)

    def add_slice(self, start, size, profile_id, name=None):
        """Someone else's."""
        name = name or str(uuid.uuid4())
        self.put(f"{name}.slice", {"slice": name, "pci": PCI, "profile": "other", "start": start,
                 "size": size, "profile_id": profile_id, "fixed_start": NOWHERE})  # fmt: skip
        return self.host / f"{name}.slice"

    def slices(self):
        found = [json.loads(path.read_text()) for path in self.host.glob("*.slice")]
        return sorted(found, key=lambda each: each["start"])

    def names(self):
        return {path.stem for path in self.host.glob("*.slice")}

    def start(self, *options, variables=(), **more):
        program = ["env", "-C", self.host, *variables, PROGRAM]
        self.driver = Driver(self.dir, self.cluster, self.node, *options, program=program, **more)
        self.addCleanup(self.driver.kill)
        return self.driver

    def claim(self, *devices, **more):
        return self.driver.claim("acme", PCI, {"gpu": devices}, **more)

    def assert_nothing_is_left(self):
        self.assertEqual((self.slices(), self.driver.files()), ([], []))


class Publishing(Base):
    def test_an_h100(self):
        devices, counters = self.start().wait_offer(PCI, 25)
        self.assertEqual(counters, {f"slot-{slot}": 1 for slot in range(8)} | {"ofa": 1})
        device = devices["3g-40gb-at-4"]
        self.assertEqual(device["attributes"], {
            "profile": {"string": "3g.40gb"}, "model": {"string": "h100-80gb"},
            "gpu": {"string": f"GPU-{PCI}"}, "pci": {"string": PCI}, "memoryMiB": {"int": 40448},
            "sms": {"int": 60}, "start": {"int": 4}, "slots": {"int": 4}, "numaNode": {"int": 1},
        })  # fmt: skip
        self.assertEqual(device["capacity"], {"memory": {"value": "40448Mi"}})
        listed = self.cluster.slices(self.node)
        self.assertEqual(len(listed), 2 if self.cluster.apart else 1)
        for each in listed:
            (owner,) = each["metadata"]["ownerReferences"]
            self.assertEqual(owner["uid"], self.node_object["metadata"]["uid"])

    def test_every_model_and_odd_values_are_taken_as_sent(self):
        models = sorted({row["model"] for row in ROWS})
        addresses = [f"0000:{index:02x}:00.0" for index in range(len(models))]
        for model, pci in zip(models, addresses, strict=True):
            self.set_gpu(model, pci)
        odd = catalogue("a30") | {"numa_node": -1, "model": "x" + "é" * 40}
        odd["profiles"][0]["memory_mib"] = 6144
        self.put(f"{PCI}.gpu", odd)
        self.node = "n" * 47 + "." + ".".join(["n" * 62] * 3)
        self.cluster.add_node(self.node)
        self.start()
        for model, pci in zip(models, addresses, strict=True):
            places = sum(profile["starts"].bit_count() for profile in catalogue(model)["profiles"])
            self.driver.wait_offer(pci, places)
        device = self.driver.wait_offer(PCI, 13)[0]["1g-6gb-at-0"]
        self.assertEqual(device["attributes"]["model"], {"string": "x" + "é" * 31})
        self.assertNotIn("numaNode", device["attributes"])
        self.assertEqual(device["capacity"], {"memory": {"value": "6Gi"}})
        self.assertNotIn("cannot", self.driver.log())

    def test_a_gpu_that_is_out_of_work_is_withdrawn(self):
        self.set_gpu("a30", OTHER_PCI)
        self.start().wait_offer(OTHER_PCI, 13)
        for trouble in ({"state": CORDONED}, {"health": NEEDS_RESET}, None):
            self.driver.wait_offer(PCI, 25)
            self.set_gpu(**trouble) if trouble else (self.host / f"{PCI}.gpu").unlink()
            wait_for(lambda: self.driver.pool(PCI) not in str(self.cluster.slices(self.node)), "it")
            self.assertEqual(len(self.driver.offer(OTHER_PCI)[0]), 13)
            self.set_gpu()

    def test_what_others_have_taken_is_withdrawn(self):
        self.start().wait_offer(PCI, 25)
        # A 1g.10gb+me takes the only OFA, and so every other device that needs it.
        other = self.add_slice(6, 1, profile_id=20)
        devices, counters = self.driver.wait_offer(PCI, 14)
        self.assertEqual((counters["ofa"], [name for name in devices if "-me-" in name]), (0, []))
        self.assertEqual({"3g-40gb-at-0", "3g-40gb-at-4"} & set(devices), {"3g-40gb-at-0"})
        other.unlink()
        self.driver.wait_offer(PCI, 25)
        self.set_gpu(blockers=[{"start": 0, "size": 4, "profile_id": NOWHERE}])
        self.assertIn("3g-40gb-at-4", self.driver.wait_offer(PCI, 10)[0])

    def test_a_claims_device_stays_listed(self):
        self.start().prepare(self.claim("3g-40gb-at-0"))
        self.add_slice(6, 1, profile_id=19)
        self.assertIn("1g-10gb-at-0", self.driver.wait_offer(PCI, 20)[0])
        self.set_gpu(blockers=[{"start": 0, "size": 1, "profile_id": NOWHERE}])
        self.assertIn("3g-40gb-at-0", self.driver.wait_offer(PCI, 15)[0])

    def test_what_is_deleted_or_changed_is_put_right(self):
        """The kubelet deletes a node's ResourceSlices whenever it starts."""
        wanted = self.start().wait_offer(PCI, 25)
        for each in self.cluster.slices(self.node):
            self.cluster.request("DELETE", f"{SLICES}/{each['metadata']['name']}")
            self.assertEqual(self.driver.wait_offer(PCI, 25), wanted)
        (each,) = (each for each in self.cluster.slices(self.node) if "devices" in each["spec"])
        each["spec"]["devices"][0]["attributes"]["profile"]["string"] = "wrong"
        self.cluster.request("PUT", f"{SLICES}/{each['metadata']['name']}", each)
        wait_for(lambda: self.driver.offer(PCI) == wanted, "the repair")

    def test_a_restart_writes_only_what_has_changed(self):
        self.start().wait_offer(PCI, 25)
        before = self.cluster.slices(self.node)
        self.driver.kill()
        self.set_gpu("a30", OTHER_PCI)
        self.start().wait_offer(OTHER_PCI, 13)
        after = self.cluster.slices(self.node)
        self.assertEqual([each for each in before if each not in after], [])
        self.assertEqual(len(after), 2 * len(before))


class PublishingApart(Publishing):
    @classmethod
    def new_cluster(cls, directory):
        return StandIn(directory, apart=True)


class Preparing(Base):
    def test_a_claim_from_start_to_end(self):
        self.start()
        claim = self.claim("1g-20gb-at-2", name="mine")
        uid = claim["metadata"]["uid"]
        cdi_name = f"mig-mdev/claim={uid}-gpu"
        for _ in range(2):
            self.assertEqual(
                self.driver.prepare(claim),
                [("gpu", self.driver.pool(PCI), "1g-20gb-at-2", cdi_name)],
            )
        (made,) = self.slices()
        self.assertEqual((made["profile"], made["start"], made["tenant"]), ("1g.20gb", 2, "acme"))
        edits = self.driver.edits(cdi_name)
        self.assertEqual(edits["env"], [f"MIG_SLICES_GPU={made['slice']}"])
        self.assertIn("ro", edits["mounts"][0]["options"])
        path, versions = metadata(edits)
        self.assertEqual(path, f"{METADATA}/resourceclaims/mine/gpu/mig-mdev-metadata.json")
        attributes = self.driver.wait_offer(PCI, 25)[0]["1g-20gb-at-2"]["attributes"]
        self.assertEqual(versions, [{
            "apiVersion": f"metadata.resource.k8s.io/{version}", "kind": "DeviceMetadata",
            "metadata": {"name": "mine", "namespace": "acme", "uid": uid, "generation": 1},
            "requests": [{"name": "gpu", "devices": [{
                "driver": "mig-mdev", "pool": self.driver.pool(PCI), "name": "1g-20gb-at-2",
                "attributes": attributes | {"mdevUUID": {"string": made["slice"]}},
            }]}],
        } for version in ("v1beta1", "v1alpha1")])  # fmt: skip
        for _ in range(2):
            self.assertEqual(self.driver.unprepare(claim), "")
            self.assert_nothing_is_left()

    def test_each_request_gets_only_its_own_slices(self):
        claim = self.start().claim("acme", PCI, {
            "two-small": ["1g-10gb-at-0", "1g-10gb-plus-me-at-1"], "nic": ["other.example:eth0"],
            "either/big": ["3g-40gb-at-4"],
        }, annotations={POD_CLAIM: "gpus"})  # fmt: skip
        devices = self.driver.prepare(claim)
        self.assertEqual([device[0] for device in devices], ["two-small", "two-small", "either"])
        first, second, big = (each["slice"] for each in self.slices())
        small, either = self.driver.edits(devices[0][3]), self.driver.edits(devices[2][3])
        self.assertEqual(small["env"], [f"MIG_SLICES_TWO_SMALL={first},{second}"])
        for edits, names in ((small, [first, second]), (either, [big])):
            paths = [node["path"] for node in edits["deviceNodes"]]
            self.assertEqual(paths, [f"/dev/vfio/{name}" for name in ("vfio", *names)])
        path, (newest, _) = metadata(either)
        self.assertEqual(
            path, f"{METADATA}/resourceclaimtemplates/gpus/either/mig-mdev-metadata.json"
        )
        self.assertEqual((newest["podClaimName"], newest["requests"][0]["name"]),
                         ("gpus", "either/big"))  # fmt: skip

    def test_a_refusal_says_why_and_leaves_nothing(self):
        self.start()
        parameters = {
            "source": "FromClaim",
            "opaque": {"driver": "mig-mdev", "parameters": {"a": 1}},
        }
        deleted, replaced = self.claim("1g-10gb-at-0"), self.claim("1g-10gb-at-0")
        self.cluster.request("DELETE", path_of(deleted))
        replaced["metadata"]["uid"] = str(uuid.uuid4())
        cases = {
            "not found": deleted,
            "has been replaced": replaced,
            "no slice on the node": self.claim("other.example:eth0"),
            "no device 3g-40gb-at-1": self.claim("1g-10gb-at-0", "3g-40gb-at-1"),
            "check migd": self.driver.claim("acme", OTHER_PCI, {"gpu": ["1g-10gb-at-0"]}),
            "leave out adminAccess": self.claim("1g-10gb-at-0", adminAccess=True),
            "takes no parameters": self.claim("1g-10gb-at-0", config=[parameters]),
            "not a DNS label": self.claim("1g-10gb-at-0", annotations={POD_CLAIM: "../../etc"}),
            "slot 5 of 0000:3b:00.0: the slots are taken":
                self.claim("3g-40gb-at-4", "1g-10gb-at-0", "1g-10gb-at-5"),
        }  # fmt: skip
        for words, claim in cases.items():
            with self.subTest(words):
                error = self.driver.refusal(claim)
                self.assertIn(words, error)
                self.assertIn(f"acme/{claim['metadata']['name']}", error)
                self.assert_nothing_is_left()

    def test_one_refusal_does_not_spoil_the_call(self):
        self.start()
        good, bad = self.driver.prepare_all(self.claim("1g-10gb-at-0"), self.claim("9g-at-0"))
        self.assertEqual((len(good), type(bad), len(self.slices())), (1, str, 1))

    def test_a_cordon_refuses_only_new_slices(self):
        self.start()
        old = self.claim("1g-10gb-at-0")
        devices = self.driver.prepare(old)
        self.set_gpu(state=CORDONED)
        self.assertIn("that GPU is cordoned", self.driver.refusal(self.claim("1g-10gb-at-1")))
        self.assertEqual(self.driver.prepare(old), devices)
        self.assertEqual(self.driver.unprepare(old), "")
        self.assert_nothing_is_left()

    def test_a_slice_that_is_open_stays_until_it_is_closed(self):
        self.start()
        claim = self.claim("1g-10gb-at-0")
        self.driver.prepare(claim)
        (made,) = self.slices()
        self.put(f"{made['slice']}.slice", made | {"lease": 7})
        self.cluster.request("DELETE", path_of(claim))
        self.assertIn(f"{made['slice']} is still open", self.driver.unprepare(claim))
        self.assertEqual(self.names(), {made["slice"]})
        self.put(f"{made['slice']}.slice", made)
        wait_for(lambda: not self.names() and not self.driver.files(), "the sweep")

    def test_many_calls_at_once(self):
        self.start()
        claims = [self.claim(f"1g-10gb-at-{start}") for start in range(7)]
        with ThreadPoolExecutor(14) as pool:
            results = list(pool.map(self.driver.prepare, claims * 2))
            self.assertEqual((results[:7], len(self.slices())), (results[7:], 7))
            self.assertEqual(set(pool.map(self.driver.unprepare, claims * 2)), {""})
        self.assert_nothing_is_left()


class Surviving(Base):
    def killed_in(self, call, claim):
        (self.host / "trap").touch()
        self.assertRaises(grpc.RpcError, call, claim)
        self.driver.process.wait()
        (self.host / "trap").unlink()

    def test_a_kill_half_way_through_each_call(self):
        self.start()
        claim = self.claim("1g-10gb-at-0", "3g-40gb-at-4")
        self.killed_in(self.driver.prepare, claim)
        (first,) = self.names()
        self.assertEqual(len(self.start().prepare(claim)), 2)
        self.assertEqual((len(self.names()), first in self.names()), (2, True))
        self.killed_in(self.driver.unprepare, claim)
        self.assertEqual((len(self.names()), list(self.driver.cdi.iterdir())), (1, []))
        # What a kill in the middle of a write leaves.
        (self.driver.cdi / f"mig-mdev-claim-{claim['metadata']['uid']}.json.1~").touch()
        self.assertEqual(self.start().unprepare(claim), "")
        self.assert_nothing_is_left()

    def test_kills_at_random_moments(self):
        self.start()
        claim, chance = self.claim("1g-10gb-at-0", "3g-40gb-at-4"), random.Random(1)
        for _ in range(50 if LONG else 3):
            for call, count in ((Driver.prepare, 2), (Driver.unprepare, 0)):
                killer = threading.Timer(chance.uniform(0, 0.02), self.driver.kill)
                killer.start()
                with suppress(grpc.RpcError):
                    call(self.driver, claim)
                killer.join()
                call(self.start(), claim)
                self.assertEqual(len(self.names()), count)
            self.assert_nothing_is_left()

    def test_claims_that_end_with_no_unprepare(self):
        self.start()
        kept, deleted, freed, reborn = claims = [self.claim(f"1g-10gb-at-{n}") for n in range(4)]
        cdi_name = self.driver.prepare_all(*claims)[0][0][3]
        self.driver.kill()
        self.add_slice(6, 1, profile_id=19, name="00000000-0000-8000-8000-000000000000")
        self.cluster.request("DELETE", path_of(deleted))
        self.driver.allocate(freed, PCI, {})
        self.cluster.request("DELETE", path_of(reborn))
        self.claim("1g-10gb-at-3", name=reborn["metadata"]["name"])
        self.start("--resync=1")
        wait_for(lambda: len(matching(self.driver.kubelet, "*/*/claims/*")) == 1, "the sweep")
        self.assertEqual([each["start"] for each in self.slices()], [0, 6])
        self.assertTrue(self.driver.edits(cdi_name))
        self.cluster.request("DELETE", path_of(kept))
        wait_for(lambda: len(self.names()) == 1, "the next sweep")

    def test_a_new_claim_gets_the_slots_of_one_that_has_ended(self):
        self.start()
        old = self.claim("4g-40gb-at-0")
        self.driver.prepare(old)
        self.cluster.request("DELETE", path_of(old))
        self.driver.prepare(self.claim("1g-10gb-at-2"))
        self.assertEqual([each["start"] for each in self.slices()], [2])

    def test_a_claim_that_has_been_given_another_place(self):
        self.start()
        claim = self.claim("1g-10gb-at-0")
        self.driver.prepare(claim)
        claim = self.driver.allocate(self.driver.allocate(claim, PCI, {}), PCI,
                                     {"gpu": ["4g-40gb-at-0"]})  # fmt: skip
        self.driver.prepare(claim)
        self.assertEqual([each["profile"] for each in self.slices()], ["4g.40gb"])

    def test_the_kubelets_directory_is_emptied(self):
        self.start()
        claims = [self.claim(f"1g-10gb-at-{start}") for start in range(2)]
        self.driver.prepare_all(*claims)
        self.driver.kubelet.rename(self.dir / "deleted")
        self.put("nudge", 0)
        self.assertEqual(self.driver.process.wait(60), 1)
        self.assertIn("has been deleted", self.driver.log())
        # A sweep that was under way writes its claim's record again, which would keep the slice.
        shutil.rmtree(self.driver.kubelet, ignore_errors=True)
        for spec in list(self.driver.cdi.iterdir())[:1]:
            spec.unlink()
        self.start()
        wait_for(lambda: not self.names() and not self.driver.files(), "the sweep")

    def test_a_slice_that_is_lost_is_not_handed_over_and_comes_back(self):
        cdi_name = self.start().prepare(self.claim("1g-10gb-at-0"))[0][3]
        (name,) = self.names()
        self.set_gpu(state=CORDONED)
        (self.host / f"{name}.slice").unlink()
        self.driver.wait_log("that GPU is cordoned")
        self.assertIsNone(self.driver.edits(cdi_name))
        self.set_gpu()
        wait_for(lambda: self.driver.edits(cdi_name), "the CDI spec")
        self.assertEqual(self.names(), {name})


class Calls(Base):
    def test_registration(self):
        info = fields(self.start().call(REGISTRATION + "GetInfo", b""))
        self.assertEqual(
            texts(info[1] + info[2] + info[3] + info[4]),
            ["DRAPlugin", "mig-mdev", str(self.driver.endpoint), "v1.DRAPlugin"],
        )
        self.driver.call(REGISTRATION + "NotifyRegistrationStatus", field(2, "too old"))
        self.driver.call(REGISTRATION + "NotifyRegistrationStatus", b"\x08\x01")
        self.driver.wait_log("refused us: too old\n(.*\n)*.*registered with the kubelet")
        for path in (self.driver.endpoint, self.driver.registration):
            self.assertEqual(path.stat().st_mode & 0o777, 0o600)

    def test_a_stop_unregisters_and_keeps_the_slices(self):
        self.start().prepare(self.claim("1g-10gb-at-0"))
        with self.assertRaisesRegex(AssertionError, "another mig-dra is running"):
            self.start()
        self.driver.call(REGISTRATION + "GetInfo", b"")
        self.driver.stop()
        self.assertEqual((self.driver.registration.exists(), len(self.names())), (False, 1))

    def test_bad_calls(self):
        self.start()
        prepare = PLUGIN + "NodePrepareResources"
        for status, method, request, options in (
            ("UNIMPLEMENTED", "/v1alpha1.DRAResourceHealth/NodeWatchResources", b"", {}),
            ("UNIMPLEMENTED", prepare, bytes(1000), {"compression": grpc.Compression.Gzip}),
            ("INTERNAL", prepare, b"\x0a\x7f", {}),
            ("RESOURCE_EXHAUSTED", prepare, field(9, bytes(1 << 20)), {}),
            ("RESOURCE_EXHAUSTED", prepare, field(1, b"") * 257, {}),
        ):
            with self.subTest(status), self.assertRaises(grpc.RpcError) as caught:
                self.driver.call(method, request, **options)
            self.assertEqual(caught.exception.code().name, status)
        with socket.socket(socket.AF_UNIX) as link:
            link.settimeout(60)
            link.connect(str(self.driver.endpoint))
            link.sendall(b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n")
            while link.recv(4096):
                pass
        # A newer kubelet may send fields that we do not know.
        request = claims_request(self.claim("1g-10gb-at-0")) + field(9, bytes(100000))
        self.assertIn(b"1g-10gb-at-0", self.driver.call(prepare, request))

    def test_names_that_would_lead_elsewhere(self):
        self.start()
        good = {"namespace": "acme", "name": "a", "uid": "1"}
        for key, what in (("namespace", "namespace"), ("name", "name"), ("uid", "UID")):
            for value in ("", "..", "a/b", "a?b", "a" * 254):
                claim = {"metadata": good | {key: value}}
                for error in (self.driver.refusal(claim), self.driver.unprepare(claim)):
                    self.assertIn(f"{what} is missing or malformed", error)


class Troubles(Base):
    def setUp(self):
        self.cluster = StandIn(self.enterContext(tempfile.TemporaryDirectory()))
        self.addCleanup(self.cluster.stop)
        super().setUp()

    def test_no_answer_is_taken_for_a_claims_end(self):
        self.start()
        claim = self.claim("1g-10gb-at-0")
        self.driver.prepare(claim)
        for failure in ((404, b"<html>"), (404, {"message": "no such API", "details": {}}),
                        (403, {"message": "forbidden"}), (200, b"<html>"), (200, {})):  # fmt: skip
            self.driver.kill()
            self.cluster.failure = failure
            self.start().wait_log("claim acme/")
            self.assertEqual(len(self.names()), 1, failure)
        self.cluster.failure = (503, {"message": "down"})
        self.assertIn("the API server says: down", self.driver.refusal(claim))
        self.assertEqual(self.driver.unprepare(claim), "")
        self.assert_nothing_is_left()

    def test_it_waits_for_the_server_the_node_and_the_gpus(self):
        self.cluster.failure, self.node = (503, {"message": "starting"}), "late"
        (self.host / f"{PCI}.gpu").unlink()
        self.start().wait_log("there is no GPU(.*\n)*.*says: starting")
        self.cluster.failure = None
        self.driver.wait_log("no node late yet; check --node-name")
        self.cluster.add_node("late")
        self.set_gpu()
        self.driver.wait_offer(PCI, 25)

    def test_an_upgrade_changes_the_form(self):
        wanted = self.start().wait_offer(PCI, 25)
        self.cluster.apart = True
        self.add_slice(6, 1, profile_id=19)
        self.assertEqual(self.driver.wait_offer(PCI, 20)[1], wanted[1])
        self.assertEqual(len(self.cluster.slices(self.node)), 2)

    def test_a_policys_refusal_is_not_taken_for_a_newer_cluster(self):
        self.cluster.admit_slice = Mock(side_effect=Refusal(422, "a policy denies it"))
        self.start().wait_log("cannot publish .* a policy denies it")
        self.assertNotIn("1.35", self.driver.log())

    def test_at_rest_it_asks_nothing(self):
        self.start().prepare(self.claim("1g-10gb-at-0"))
        self.driver.wait_offer(PCI, 25)
        before = self.cluster.driver_requests
        for _ in range(10):
            self.set_gpu()
            time.sleep(0.06)
        # Its own last writes may still be echoing.
        self.assertLessEqual(self.cluster.driver_requests - before, 5)

    def test_a_token_is_read_afresh_and_as_editors_save_it(self):
        self.start()
        claim = self.claim("1g-10gb-at-0")
        self.cluster.driver_token = "newer"
        self.assertIn("check the credentials", self.driver.refusal(claim))
        for text in (b"", b"two words\n", "newer".encode("utf-16"), "newer".encode("utf-16-le")):
            self.driver.token.write_bytes(text)
            self.assertIn("must hold one token", self.driver.refusal(claim))
        for text in (b"newer\n", b"\xef\xbb\xbf newer \r\n\r\n"):
            self.driver.token.write_bytes(text)
            self.driver.prepare(claim)

    def test_a_client_certificate_and_a_pods_variables(self):
        pod = ["KUBERNETES_SERVICE_HOST=127.0.0.1", f"KUBERNETES_SERVICE_PORT={self.cluster.port}"]
        login = ["--ca-file", self.cluster.ca, "--client-cert", self.cluster.ca,
                 "--client-key", self.cluster.key]  # fmt: skip
        self.start(variables=pod, login=login).wait_offer(PCI, 25)

    def test_a_server_that_another_has_signed_is_told_nothing(self):
        self.start("--ca-file", certificate(self.dir)[0]).wait_log("cannot reach .*certificate")
        self.assertEqual(self.cluster.driver_requests, 0)

    def test_bad_options(self):
        here = ["--kubelet-dir", self.dir, "--cdi-dir", self.dir]
        server = ["--server", self.cluster.url]
        for words, *options in (
            ("give the API server's URL with --server",),
            ("takes a URL such as", "--server=127.0.0.1"),
            ("only to an https://", "--server", self.cluster.url.replace("https", "http"),
             "--token-file", self.cluster.ca),
            ("check --token-file", *server, "--token-file", self.dir / "none"),
            ("check --ca-file", *server, "--ca-file", self.dir),
            ("needs --client-cert", *server, "--client-key", self.cluster.key),
            ("cannot be a node's name", *server, "--node-name=a&b"),
            ("takes an absolute path", *server, "--cdi-dir=cdi"),
            ("too long for a socket", *server, "--kubelet-dir", self.dir / ("a" * 80)),
            ("from 1 to 86400", *server, "--resync=0"),
            ("unexpected argument", *server, "word"),
            ("--help lists the options", *server, "--kubeconfig=a"),
        ):  # fmt: skip
            done = run(BUILD / "bin/mig-dra", *here, *options, status=2, timeout=60,
                       env={"NODE_NAME": "a"})  # fmt: skip
            self.assertIn(words, done.stderr)

    def test_the_man_page_has_every_option(self):
        words = run(BUILD / "bin/mig-dra", "--help").stdout.replace(",", " ").split()
        page = (TOP / "Documentation/man/mig-dra.rst").read_text()
        self.assertEqual([word for word in words if word[:2] == "--" and word not in page], [])


class Counters(Base):
    def test_they_allow_exactly_what_a_gpu_can_hold(self):
        """Walks every set of devices that fits, and asks both about each device more."""
        for model in sorted({row["model"] for row in ROWS}):
            gpu = catalogue(model)
            if model == "h200":
                gpu["profiles"][0]["max_instances"] = 3
            self.put(f"{PCI}.gpu", gpu)
            counters, listed = json_lines(PROGRAM, "--print", "--node-name=a", cwd=self.host)
            devices = listed["spec"]["devices"]
            self.assertEqual(len({device["name"] for device in devices}), len(devices))
            budget = amounts(counters["spec"]["sharedCounters"][0])
            profiles = {profile["name"]: profile for profile in gpu["profiles"]}
            places = [(profiles[each["attributes"]["profile"]["string"]],
                       each["attributes"]["start"]["int"], amounts(each["consumesCounters"][0]))
                      for each in devices]  # fmt: skip
            with self.subTest(model):
                self.walk(gpu, [], places, budget)

    def walk(self, gpu, chosen, places, left):
        for index, place in enumerate(places):
            allowed = place[2] <= left
            self.assertEqual(allowed, fits(gpu, [*chosen, place]), [*chosen, place])
            if allowed:
                self.walk(gpu, [*chosen, place], places[index + 1 :], left - place[2])


def amounts(counter_set):
    return Counter({name: int(each["value"]) for name, each in counter_set["counters"].items()})


def fits(gpu, places):
    slots = [start + offset for profile, start, _ in places for offset in range(profile["size"])]
    profiles = [place[0] for place in places]
    return (
        len(set(slots)) == len(slots)
        and profiles.count(profiles[-1]) <= profiles[-1]["max_instances"]
        and all(sum(profile[kind] for profile in profiles) <= gpu[kind] for kind in ENGINES)
    )


class WithoutTheGate(Base):
    @classmethod
    def new_cluster(cls, directory):
        return StandIn(directory, gate=False)

    def test_nothing_is_published(self):
        self.start().wait_log("turn on the feature gate DRAPartitionableDevices")
        self.assertEqual(self.cluster.slices(self.node), [])


@needs_kubernetes
class RealWithoutTheGate(WithoutTheGate):
    @classmethod
    def new_cluster(cls, directory):
        return RealCluster(directory, gate=False)


@needs_kubernetes
class Real134(Publishing, Preparing, Surviving):
    programs, apart = None, False

    @classmethod
    def new_cluster(cls, directory):
        return RealCluster(directory, cls.programs)

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        assert cls.cluster.apart == cls.apart, cls.cluster.version
        cls.cluster.request("POST", f"{API}/deviceclasses", {
            "metadata": {"name": "mig-mdev"},
            "spec": {"selectors": [{"cel": {"expression": 'device.driver == "mig-mdev"'}}]},
        })  # fmt: skip
        cls.cluster.start_scheduler()

    def open_node(self):
        self.node_object["status"] = {"allocatable": {"pods": "99"}, "capacity": {"pods": "99"}}
        self.cluster.request("PUT", f"/api/v1/nodes/{self.node}/status", self.node_object)
        self.addCleanup(self.cluster.request, "DELETE", f"{PODS}?gracePeriodSeconds=0")
        self.addCleanup(self.cluster.request, "DELETE", f"/api/v1/nodes/{self.node}")

    def schedule(self, wish="true", count=1):
        """The claim of a new pod as the scheduler leaves it, with or without an allocation."""
        name = f"pod-{uuid.uuid4()}"
        claim = self.cluster.request("POST", f"{API}/namespaces/acme/resourceclaims", {
            "metadata": {"name": name},
            "spec": {"devices": {"requests": [{
                "name": "gpu", "exactly": {"deviceClassName": "mig-mdev", "count": count,
                                           "selectors": [{"cel": {"expression": wish}}]}}]}},
        })  # fmt: skip
        self.cluster.request("POST", PODS, {"metadata": {"name": name}, "spec": {
            "containers": [{"name": "a", "image": "localhost/none"}],
            "resourceClaims": [{"name": "gpu", "resourceClaimName": name}]}})  # fmt: skip

        def is_decided():
            pod = self.cluster.request("GET", f"{PODS}/{name}")
            return pod["spec"].get("nodeName") or "cannot allocate" in str(pod["status"])

        wait_for(is_decided, "the scheduler")
        return self.cluster.request("GET", path_of(claim))

    def test_the_scheduler_fills_a_gpu(self):
        self.open_node()
        self.start().wait_offer(PCI, 25)
        self.driver.prepare(self.schedule(having("profile", "1g.10gb+me")))
        # There are slots for it, but no second OFA.
        self.assertNotIn("allocation", self.schedule(having("profile", "1g.10gb+me"))["status"])
        for profile in ("1g.20gb", "3g.40gb", "1g.10gb"):
            self.driver.prepare(self.schedule(having("profile", profile)))
        self.assertNotIn("allocation", self.schedule()["status"])
        self.assertEqual(
            [(each["start"], each["profile"]) for each in self.slices()],
            [(0, "1g.10gb+me"), (1, "1g.10gb"), (2, "1g.20gb"), (4, "3g.40gb")],
        )

    def test_the_scheduler_chooses_between_gpus(self):
        def given(*arguments):
            before = self.slices()
            self.driver.prepare(self.schedule(*arguments))
            return sorted(
                (new["pci"], new["profile"]) for new in self.slices() if new not in before
            )

        self.open_node()
        self.set_gpu(pci=OTHER_PCI, numa_node=0)
        self.start().wait_offer(PCI, 25)
        self.driver.wait_offer(OTHER_PCI, 25)
        big = 'device.capacity["mig-mdev"].memory.isGreaterThan(quantity("32Gi"))'
        self.assertEqual(given(having("numaNode", 1) + "&&" + big), [(PCI, "3g.40gb")])
        self.assertEqual(given(having("pci", OTHER_PCI)), [(OTHER_PCI, "1g.10gb")])
        self.assertEqual(given(having("start", 4), 2), [(PCI, "1g.10gb"), (OTHER_PCI, "1g.10gb")])


def having(attribute, value):
    return f'device.attributes["mig-mdev"].{attribute} == {json.dumps(value)}'


@unittest.skipUnless(
    NEWER, "MIG_KUBERNETES_NEWER names no directory with the servers of 1.35 or later"
)
class RealNewer(Real134):
    programs, apart = NEWER, True
