# SPDX-License-Identifier: GPL-2.0
"""What the tests in the test host share: the module, migd, sysfs and guests."""

import csv
import errno
import functools
import json
import os
import shutil
import signal
import socket
import struct
import subprocess
import sys
import tempfile
import unittest
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path

from common import BUILD, TOP, matching, run, wait_for
from fleet import Daemon, json_lines

CACHE = Path(os.environ["MIG_CACHE"])
KERNEL = os.environ["MIG_VM_KERNEL"]
MODULES = BUILD / "vm" / KERNEL / "src/drivers/vfio/mig"
SPEC = TOP / "Documentation/netlink/specs/mig_mdev.yaml"
YNL = CACHE / "source/tools/net/ynl"
GUEST = TOP / "tools/testing/vm/guest"
MATMUL = BUILD / "testing/matmul"
SLICES = Path("/sys/bus/mdev/devices")
PCI = [f"0000:00:{slot:02x}.0" for slot in range(0x10, 0x18)]
SOL_NETLINK, NETLINK_ADD_MEMBERSHIP = 270, 1
NOBODY = {"user": 65534, "group": 65534, "extra_groups": []}
CLOUD_HYPERVISOR = shutil.which(os.environ.get("CLOUD_HYPERVISOR", "cloud-hypervisor"))

needs_cloud_hypervisor = unittest.skipUnless(
    CLOUD_HYPERVISOR, "Cloud Hypervisor is neither on PATH nor named by CLOUD_HYPERVISOR"
)
needs_iommufd = unittest.skipUnless(Path("/dev/iommu").exists(), "this kernel has no iommufd")
needs_debug_kernel = unittest.skipUnless(KERNEL == "debug", "this needs the debug kernel")

sys.path.insert(0, str(YNL))
from lib import NlError, ynl  # noqa: E402


@functools.cache
def parsed_spec():
    return ynl.YnlFamily(str(SPEC), schema="")


@functools.cache
def netlink():
    """The kernel's own YNL client, bound to the module that is loaded now."""
    family = parsed_spec()
    ynl._genl_load_families()
    family.nlproto = ynl.GenlProtocol(family.name)
    return family


def new_socket():
    link = socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, ynl.Netlink.NETLINK_GENERIC)
    link.bind((0, 0))
    return link


def listen(group):
    link = new_socket()
    number = netlink().nlproto.genl_family["mcast"][group]
    link.setsockopt(SOL_NETLINK, NETLINK_ADD_MEMBERSHIP, number)
    return link


def do(operation, **attributes):
    """Underscores in the names stand for hyphens."""
    return netlink().do(operation, {k.replace("_", "-"): v for k, v in attributes.items()})


def dump(operation, **attributes):
    return netlink().dump(operation, attributes) or []


def encode(operation, attributes):
    """A request for netlink().sock.send()."""
    return netlink()._encode_message(netlink().ops[operation], attributes, [], 1)


def take_answer():
    """The errno of the request that was just sent."""
    return -struct.unpack_from("i", netlink().sock.recv(65536, socket.MSG_DONTWAIT), 16)[0]


@functools.cache
def stripped_module():
    path = Path(tempfile.mkdtemp(), "mig_mdev.ko")
    run("strip", "--strip-debug", "-o", path, MODULES / "mig_mdev.ko")
    return path


def unload_module():
    if Path("/sys/module/mig_mdev").exists():
        wait_for(lambda: run("rmmod", "mig_mdev", status=None).returncode == 0, "rmmod")


def reload_module(**parameters):
    unload_module()
    run("insmod", stripped_module(), *(f"{k}={v}" for k, v in parameters.items()))
    netlink.cache_clear()


@functools.cache
def profiles(model):
    """What the simulator's table says of a model, by profile name."""
    with (TOP / "tools/mig/sim/profiles.tsv").open() as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t") if row["model"] == model]
    return {row["profile_name"]: row for row in rows}


def catalogue(index=0, **changes):
    """A GPU for tests that play migd's part themselves."""
    return {
        "pci": PCI[index], "uuid": f"GPU-{index}", "model": "Test", "slots": 4, "channels": 4,
        "channel-size": 1 << 20,
        "profile": [
            {"id": 7, "name": "small", "size": 1, "starts": 0b1111, "max-instances": 4},
            {"id": 3, "name": "big", "size": 2, "starts": 0b0101, "max-instances": 2},
        ],
    } | changes  # fmt: skip


def register(index=0, **changes):
    netlink().do("gpu-new", catalogue(index, **changes))


def types(gpu=0):
    """They come and go one by one. To wait for a change, use get_gpu(), which sees it whole."""
    found = Path("/sys/class/mdev_bus", PCI[gpu], "mdev_supported_types").glob("*/name")
    return {name.read_text().strip(): name.parent for name in found}


def type_dir(profile, gpu=0):
    return Path("/sys/class/mdev_bus", PCI[gpu], f"mdev_supported_types/pci-stub-{profile}")


def write(path, text):
    """One write(), as sysfs wants it."""
    fd = os.open(path, os.O_WRONLY)
    try:
        os.write(fd, text if isinstance(text, bytes) else str(text).encode())
    finally:
        os.close(fd)


@contextmanager
def one_cpu():
    """For whatever moves a PCI BAR: QEMU can then lose the other CPUs' interrupts for good."""
    switches = matching("/sys/devices/system/cpu", "cpu[1-9]*/online")
    allowed, pinned = os.sched_getaffinity(0), []
    for task in matching("/proc", "[0-9]*/task/*"):
        with suppress(ProcessLookupError):
            if os.sched_getaffinity(int(task.name)) == allowed:
                pinned.append(int(task.name))
    try:
        for switch in switches:
            write(switch, 0)
        yield
    finally:
        for switch in switches:
            write(switch, 1)
        # A task whose CPUs have all gone is let onto any, but guests must stay off CPU 0.
        for task in pinned:
            with suppress(OSError):
                os.sched_setaffinity(task, allowed)


def available(profile, gpu=0):
    return int((type_dir(profile, gpu) / "available_instances").read_text())


def create(profile, gpu=0, name=None):
    name = name or str(uuid.uuid4())
    write(type_dir(profile, gpu) / "create", name)
    return name


def movable(profile, gpu=0):
    return migctl("create", "--movable", "--gpu", PCI[gpu], "--profile", profile).stdout.strip()


def remove(name):
    write(SLICES / name / "remove", 1)


def get_slice(name):
    return {found["slice"]: found for found in dump("slice-get")}[name]


def get_gpu(index=0):
    return next((gpu for gpu in dump("gpu-get") if gpu["pci"] == PCI[index]), {})


def report(name, state="ready", **attributes):
    """Does for a slice what migd would."""
    attributes = attributes or ({"instance": f"MIG-{name}"} if state == "ready" else {})
    do("slice-set", slice=name, generation=get_slice(name)["generation"], state=state, **attributes)


def get_channel(lease, index):
    """Empty if the kernel does not list it."""
    found = [c for c in dump("channel-get") if (c["lease"], c["index"]) == (lease, index)]
    (channel,) = found or [{}]
    return channel


def release(lease, index, **activity):
    """Reports a worker gone, as migd would."""
    channel = get_channel(lease, index)
    do("channel-release", lease=lease, index=index, generation=channel["generation"], **activity)


def ready_slice(profile="small"):
    if not get_gpu():
        register()
    name = create(profile)
    report(name)
    return name


def wait_slice(name, state="ready"):
    def look():
        found = get_slice(name)
        assert found["state"] != "failed" or state == "failed" or not found.get("lease"), found
        return found if found["state"] == state else None

    return wait_for(look, f"{name} to be {state}")


def events(*kinds):
    return [event for event in dump("event-get") if not kinds or event["type"] in kinds]


def migctl(*argv, **options):
    return run("migctl", *argv, **options)


def listed(what, *argv):
    return json_lines("migctl", what, "--json", *argv)


def sim(gpu, *argv):
    output = run("mig-sim", gpu, *argv).stdout
    return json.loads(output) if output else None


def instances(gpu=0):
    """The simulated GPU's own view: a sorted list of (start, profile)."""
    return sorted((found["start"], found["profile"]) for found in sim(gpu, "show")["instances"])


def intents():
    return matching("/run/mig-mdev/gpus", "*/*")


def processes(name):
    """Those that are alive."""
    found = []
    for stat in matching("/proc", "[0-9]*/stat"):
        with suppress(OSError):
            comm, _, rest = stat.read_text().partition(" (")[2].rpartition(") ")
            if comm == name and rest[0] != "Z":
                found.append(int(stat.parent.name))
    return found


def children(*parents):
    found = []
    for stat in matching("/proc", "[0-9]*/stat"):
        with suppress(OSError):
            if int(stat.read_text().rpartition(") ")[2].split()[1]) in parents:
                found.append(int(stat.parent.name))
    return found


def holders(node):
    """The processes that have a GPU's node open. The stand-in backs a node with a memfd."""
    found = set()
    for link in matching("/proc", "[0-9]*/fd/*"):
        with suppress(OSError):
            if os.readlink(link).removesuffix(" (deleted)").endswith((f"/{node}", f":{node}")):
                found.add(int(link.parts[2]))
    return found


def kill_all(name, number=signal.SIGKILL):
    for pid in processes(name):
        with suppress(ProcessLookupError):
            os.kill(pid, number)


class Guest:
    """A guest that runs one command, and whose output is read line by line."""

    def __init__(self, name, *argv, vmm="qemu", options=()):
        self.process = subprocess.Popen(
            [GUEST, "--vmm", vmm, *options, name, "--", *map(str, argv)], stdin=subprocess.PIPE,
            stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, start_new_session=True,
        )  # fmt: skip
        self.output = ""

    def expect(self, text):
        while line := self.process.stdout.readline():
            self.output += line
            if text in line:
                return line
        raise AssertionError(f"the guest never said {text!r}:\n{self.output}")

    def finish(self, status=0):
        self.process.stdin.close()
        self.output += self.process.stdout.read()
        assert self.process.wait() == status, self.output
        return self.output

    def kill(self):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        self.process.stdin.close()
        self.process.stdout.close()


class HostTest(unittest.TestCase):
    """Each test starts with a module that has just been loaded, and nothing else."""

    def setUp(self):
        self.addCleanup(self.clean_host)
        self.dir = Path(self.enterContext(tempfile.TemporaryDirectory()))
        if not Path("/sys/module/mig_mdev").exists() or dump("gpu-get") or events():
            reload_module()

    @staticmethod
    def clean_host():
        for name in ("migd", "mig-spare", "mig-worker"):
            kill_all(name)
            wait_for(lambda name=name: not processes(name), f"{name} to die")
        reload_module()
        for shm in filter(os.path.ismount, Path("/run/mig-mdev/shm").glob("*")):
            subprocess.run(["umount", "--lazy", shm], check=True)
        for path in ("/run/mig-mdev", "/var/lib/mig-mdev/gpus"):
            shutil.rmtree(path, ignore_errors=True)
        for cgroup in Path("/sys/fs/cgroup/mig-mdev").glob("*/"):
            cgroup.rmdir()

    def daemon(self, *argv):
        daemon = Daemon(self.dir, *argv)
        self.addCleanup(daemon.kill)
        return daemon

    def migd(self, models="a100-40gb", *options, gpus=None):
        """Waits until the GPUs numbered in gpus, by default all, are registered."""
        migd = self.daemon("migd", "--simulate", models, *options)
        for index in range(models.count(",") + 1) if gpus is None else gpus:
            migd.wait_log(f"{PCI[index]}: (NVIDIA|its profiles)")
        return migd

    def guest(self, name, *argv, **options):
        guest = Guest(name, *argv, **options)
        self.addCleanup(guest.kill)
        return guest

    @contextmanager
    def refused(self, number, message=""):
        """Insists on that errno from a system call or netlink, and on words in the extack."""
        with self.assertRaises((OSError, NlError)) as caught:
            yield
        error = caught.exception
        actual = error.errno if isinstance(error, OSError) else error.error
        self.assertEqual(errno.errorcode[actual], errno.errorcode[number], error)
        self.assertIn(message, str(error))
