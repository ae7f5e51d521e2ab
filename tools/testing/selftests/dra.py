# SPDX-License-Identifier: GPL-2.0
"""Plays the kubelet's and the scheduler's parts for mig-dra, with gRPC's own client.

The messages are spelled out here by field number, so that kubelet.proto is not its own judge.
"""

import json
import uuid
from collections import defaultdict
from pathlib import Path

import grpc
from apiserver import API, DRIVER
from common import matching, wait_for
from fleet import Daemon

REGISTRATION = "/pluginregistration.Registration/"
PLUGIN = "/k8s.io.kubelet.pkg.apis.dra.v1.DRAPlugin/"
METADATA = "/var/run/kubernetes.io/dra-device-attributes"


def field(number, value):
    """A string or a message."""
    value, length = value if isinstance(value, bytes) else value.encode(), b""
    left = len(value)
    while left > 127:
        length, left = length + bytes([left & 127 | 128]), left >> 7
    return bytes([number << 3 | 2]) + length + bytes([left]) + value


def fields(message):
    """The values of each field number, in a message of strings and messages."""
    found, data = defaultdict(list), iter(message)
    for tag in data:
        assert tag & 7 == 2, message
        length = 0
        for index, byte in enumerate(data):
            length |= (byte & 127) << 7 * index
            if byte < 128:
                break
        found[tag >> 3].append(bytes(next(data) for _ in range(length)))
    return found


def texts(values):
    return [value.decode() for value in values]


def claims_request(*claims):
    names = ([claim["metadata"][key] for key in ("namespace", "uid", "name")] for claim in claims)
    return b"".join(field(1, b"".join(map(field, (1, 2, 3), each))) for each in names)


class Driver(Daemon):
    """One run of mig-dra. The next in the same directory takes over its files."""

    def __init__(self, directory, cluster, node, *options, program=("mig-dra",), login=None):
        self.cluster, self.node = cluster, node
        self.kubelet, self.cdi = Path(directory, "kubelet"), Path(directory, "cdi")
        self.token = Path(directory, "token")
        self.endpoint = self.kubelet / "plugins/mig-mdev/dra.sock"
        self.registration = self.kubelet / "plugins_registry/mig-mdev-reg.sock"
        if not self.token.exists():
            self.token.write_text(DRIVER)
        if login is None:
            login = ["--server", cluster.url, "--ca-file", cluster.ca, "--token-file", self.token]
        place = "--node-name", node, "--kubelet-dir", self.kubelet, "--cdi-dir", self.cdi
        super().__init__(directory, "env", "no_proxy=*", *program, *place, *login, *options)
        self.wait_log("serving the node")

    def call(self, method, request, **options):
        path = self.registration if method.startswith(REGISTRATION) else self.endpoint
        # The kubelet may give the socket's path as the authority.
        settings = [("grpc.default_authority", str(path)), ("grpc.use_local_subchannel_pool", 1),
                    ("grpc.enable_http_proxy", 0)]  # fmt: skip
        with grpc.insecure_channel(f"unix:{path}", settings) as channel:
            return channel.unary_unary(method)(request, timeout=60, **options)

    def results(self, method, claims):
        pairs = map(fields, fields(self.call(PLUGIN + method, claims_request(*claims)))[1])
        found = {b"".join(pair[1]).decode(): fields(pair[2][0]) for pair in pairs}
        return [found[claim["metadata"]["uid"]] for claim in claims]

    def prepare_all(self, *claims):
        """For each its error, or else a list of (request, pool, device, CDI name)."""
        return [
            result[2][0].decode() if result[2] else
            [tuple(texts(device[1] + device[2] + device[3] + device[4]))
             for device in map(fields, result[1])]
            for result in self.results("NodePrepareResources", claims)
        ]  # fmt: skip

    def prepare(self, claim):
        (result,) = self.prepare_all(claim)
        assert isinstance(result, list), result
        return result

    def refusal(self, claim):
        (result,) = self.prepare_all(claim)
        assert isinstance(result, str), result
        return result

    def unprepare(self, claim):
        """Its error, or the empty string."""
        return b"".join(self.results("NodeUnprepareResources", [claim])[0][1]).decode()

    def edits(self, cdi_name):
        """What a container runtime would find under that name, or None."""
        for path in self.cdi.glob("*.json"):
            spec = json.loads(path.read_text())
            for device in spec["devices"]:
                if f"{spec['kind']}={device['name']}" == cdi_name:
                    return device["containerEdits"]
        return None

    def files(self):
        return [*self.cdi.iterdir(), *matching(self.kubelet, "plugins/mig-mdev/claims/**/*")]

    def pool(self, pci):
        return f"{self.node}/{pci.replace(':', '-').replace('.', '-')}"

    def offer(self, pci):
        """The pool's devices by name, and its counters. Both are empty unless it is complete."""
        specs = [each["spec"] for each in self.cluster.slices(self.node)]
        specs = [spec for spec in specs if spec["pool"]["name"] == self.pool(pci)]
        if any(spec["pool"] != specs[0]["pool"] | {"resourceSliceCount": len(specs)}
               for spec in specs):  # fmt: skip
            return {}, {}
        sets = [each["counters"] for spec in specs for each in spec.get("sharedCounters", [])]
        return (
            {device["name"]: device for spec in specs for device in spec.get("devices", [])},
            {name: int(counter["value"]) for each in sets for name, counter in each.items()},
        )

    def wait_offer(self, pci, count):
        def look():
            assert self.process.poll() is None, self.log()
            found = self.offer(pci)
            return len(found[0]) == count and found

        return wait_for(look, f"{count} devices on {pci}")

    def claim(self, namespace, pci, requests, name=None, annotations=None, config=(), **extra):
        """A claim that has been given the devices that are listed for each request's name."""
        spec = []
        for request, devices in requests.items():
            top, _, choice = request.partition("/")
            wish = {"deviceClassName": "mig-mdev", "count": len(devices)} | extra
            spec.append({"name": top} | (
                {"firstAvailable": [wish | {"name": choice}]} if choice else {"exactly": wish}
            ))  # fmt: skip
        claim = self.cluster.request("POST", f"{API}/namespaces/{namespace}/resourceclaims", {
            "metadata": {"name": name or f"claim-{uuid.uuid4()}", "namespace": namespace,
                         "annotations": annotations or {}},
            "spec": {"devices": {"requests": spec}},
        })  # fmt: skip
        return self.allocate(claim, pci, requests, config, **extra)

    def allocate(self, claim, pci, requests, config=(), **extra):
        """With no requests, takes the allocation away. A device may be DRIVER:NAME."""
        results = [
            {"request": request, "driver": device.rpartition(":")[0] or "mig-mdev",
             "pool": self.pool(pci), "device": device.rpartition(":")[2]} | extra
            for request, devices in requests.items() for device in devices
        ]  # fmt: skip
        status = {"allocation": {"devices": {"results": results, "config": list(config)}}}
        claim = claim | {"status": status if results else {}}
        return self.cluster.request("PUT", f"{path_of(claim)}/status", claim)


def path_of(claim):
    return "{}/namespaces/{namespace}/resourceclaims/{name}".format(API, **claim["metadata"])


def metadata(edits):
    """Where a container finds the metadata file, and the objects in it."""
    (mount,) = edits["mounts"]
    lines = Path(mount["hostPath"]).read_text().splitlines()
    return mount["containerPath"], [json.loads(line) for line in lines]
