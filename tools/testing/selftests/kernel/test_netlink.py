# SPDX-License-Identifier: GPL-2.0
"""The netlink family and the mdev types, driven by the kernel's YNL client."""

import ctypes
import errno
import json
import os
import socket
import sys
import traceback
from pathlib import Path

import rig
from common import run
from rig import PCI, HostTest, available, catalogue, create, do, dump, netlink, register

CLONE_NEWUSER, CLONE_NEWNET = 0x10000000, 0x40000000
CAP_NET_ADMIN = 12
libc = ctypes.CDLL(None, use_errno=True)


def state():
    return dump("gpu-get"), dump("slice-get"), dump("event-get"), sorted(rig.SLICES.iterdir())


def profile(**changes):
    first, second = catalogue()["profile"]
    changed = {k.replace("_", "-"): v for k, v in changes.items()}
    return {"profile": [{k: v for k, v in (first | changed).items() if v is not None}, second]}


class Registration(HostTest):
    def test_each_profile_is_a_type(self):
        register()
        self.assertEqual(set(rig.types()), {"small", "big"})
        self.assertEqual((available("small"), available("big")), (4, 2))
        self.assertEqual((rig.type_dir("big") / "device_api").read_text(), "vfio-pci\n")
        create("small")
        self.assertEqual((available("small"), available("big")), (3, 1))

    def test_the_kernels_command_line_client(self):
        cli = (sys.executable, "-B", rig.YNL / "cli.py", "--spec", rig.SPEC, "--no-schema")
        run(*cli, "--do", "gpu-new", "--json", json.dumps(catalogue()))
        (gpu,) = json.loads(run(*cli, "--dump", "gpu-get", "--output-json").stdout)
        self.assertEqual([p["available"] for p in gpu["profile"]], [4, 2])

    def test_registering_again(self):
        register()
        create("small")
        before = state()
        register()
        with self.refused(errno.EEXIST, "another catalogue"):
            register(model="Other")
        with self.refused(errno.EEXIST, "uuid"):
            register(1, uuid="GPU-0")
        self.assertEqual(state(), before)

    def test_a_malformed_catalogue_names_the_field(self):
        many = [profile(id=i, name=f"p{i}")["profile"][0] for i in range(33)]
        before = state()
        for changes, words in [
            ({"slots": 0}, "slots"),
            ({"slots": 17}, "slots"),
            ({"uuid": "a/b"}, "uuid"),
            ({"model": "x" * 128}, "model"),
            ({"channels": 3}, "channels"),
            ({"channels": 512}, "channels"),
            ({"channel-size": 4096}, "channel-size"),
            ({"profile": []}, "profile is missing"),
            ({"profile": many}, "more than 32"),
            ({"health": "gone"}, "health"),
            ({"blocked": {"blocker": [{"start": 3, "size": 2}]}}, "blocker size"),
            (profile(name="big"), "name is repeated"),
            (profile(name="../x"), "profile name"),
            (profile(name=None), "profile name"),
            (profile(id=3), "id is repeated"),
            (profile(size=5), "profile size"),
            (profile(starts=0), "profile starts"),
            (profile(starts=0b10000), "profile starts"),
            (profile(max_instances=0), "max-instances"),
            (profile(engines={"jpeg": 1}), "engines"),
        ]:
            with self.subTest(changes), self.refused(errno.EINVAL, words):
                register(**changes)
        self.assertEqual(state(), before)

    def test_the_parent_needs_a_driver(self):
        for pci in ("0000:00:00.0", "0000:7f:00.0"):
            with self.refused(errno.ENODEV, "pci"):
                register(pci=pci)

    def test_a_full_gpu_and_a_repeated_uuid(self):
        register()
        register(1)
        first, _ = create("big"), create("big")
        before = state()
        with self.refused(errno.ENOSPC):
            create("small")
        with self.refused(errno.EEXIST):
            create("small", 1, first)
        with self.refused(errno.EINVAL):
            create("small", 1, "not-a-uuid")
        self.assertEqual(state(), before)

    def test_unregistering_waits_for_no_slice(self):
        register()
        name = create("small")
        with self.refused(errno.EBUSY, "slices"):
            do("gpu-del", pci=PCI[0])
        rig.remove(name)
        do("gpu-del", pci=PCI[0])
        self.assertFalse(Path("/sys/class/mdev_bus", PCI[0]).exists())

    def test_a_gpu_whose_virtual_functions_are_mdev_parents(self):
        devices = Path("/sys/bus/pci/devices")
        (gpu,) = (path.parent for path in devices.glob("*/sriov_numvfs"))

        def bind(device, driver):
            rig.write(device / "driver_override", driver)
            rig.write("/sys/bus/pci/drivers_probe", device.name)

        self.enterContext(rig.one_cpu())
        bind(gpu, "pci-pf-stub")
        rig.write(gpu / "sriov_numvfs", 2)
        self.addCleanup(rig.write, gpu / "sriov_numvfs", 0)
        function = (gpu / "virtfn1").resolve()
        bind(function, "pci-stub")
        # Our own module stands in for the vGPU manager.
        register(1, pci=function.name)
        with self.refused(errno.EBUSY, "virtual functions"):
            register(pci=gpu.name)
        register(2)
        do("gpu-del", pci=function.name)
        register(pci=gpu.name)

    def test_a_stale_report_is_refused(self):
        register()
        name = create("small")
        old = rig.get_slice(name)
        blocker = {"start": old["start"], "size": 1}
        do("gpu-set", pci=PCI[0], blocked={"blocker": [blocker]})
        self.assertNotEqual(rig.get_slice(name)["start"], old["start"])
        with self.refused(errno.ESTALE, "generation"):
            do("slice-set", slice=name, generation=old["generation"], state="ready", instance="M")
        self.assertEqual(rig.get_slice(name)["state"], "pending")


class Privilege(HostTest):
    def in_child(self, become, check):
        """Runs check() in a child, on a socket opened after become()."""
        family = netlink()
        if not (pid := os.fork()):
            try:
                become()
                family.sock = rig.new_socket()
                check(family)
                os._exit(0)
            except BaseException:
                traceback.print_exc()
                os._exit(1)
        self.assertEqual(os.waitpid(pid, 0)[1], 0)

    def insist_all_is_refused(self, become, number=errno.EPERM):
        def check(family):
            self.assertGreater(len(family.ops), 12)
            for name, operation in family.ops.items():
                with self.refused(number):
                    (family.do if "do" in operation.yaml else family.dump)(name, {})
            groups = family.nlproto.genl_family["mcast"]
            self.assertEqual(len(groups), 3)
            for group in groups.values() if number == errno.EPERM else ():
                with self.refused(errno.EPERM):
                    family.sock.setsockopt(rig.SOL_NETLINK, rig.NETLINK_ADD_MEMBERSHIP, group)

        name = rig.ready_slice()
        before = state()
        self.in_child(become, check)
        self.assertEqual(state(), before)
        return name

    def test_an_unprivileged_user(self):
        name = self.insist_all_is_refused(lambda: os.setuid(65534))

        def check(family):
            with self.refused(errno.EACCES):
                create("small")
            for path in ("/dev/mig-mdev", rig.SLICES / name / "tenant"):
                with self.refused(errno.EACCES):
                    os.open(path, os.O_RDONLY)

        self.in_child(lambda: os.setuid(65534), check)

    def test_root_in_a_user_namespace(self):
        self.insist_all_is_refused(lambda: self.assertEqual(libc.unshare(CLONE_NEWUSER), 0))

    def test_root_in_a_container(self):
        def become():
            self.assertEqual(libc.unshare(CLONE_NEWUSER | CLONE_NEWNET), 0)

        self.insist_all_is_refused(become, errno.ENOENT)

    def test_events_do_not_reach_another_network_namespace(self):
        register()

        def check(family):
            inside = family.sock
            group = family.nlproto.genl_family["mcast"]["events"]
            inside.setsockopt(rig.SOL_NETLINK, rig.NETLINK_ADD_MEMBERSHIP, group)
            create("small")
            with self.refused(errno.EAGAIN):
                inside.recv(4096, socket.MSG_DONTWAIT)

        self.in_child(lambda: self.assertEqual(libc.unshare(CLONE_NEWNET), 0), check)
        self.assertEqual(len(rig.events("created")), 1)

    def test_net_admin_may_read_but_not_carve(self):
        def become():
            mask = 1 << CAP_NET_ADMIN
            header = (ctypes.c_uint32 * 2)(0x20080522, 0)
            self.assertEqual(libc.capset(header, (ctypes.c_uint32 * 6)(mask, mask)), 0)

        def check(family):
            self.assertEqual(len(family.dump("gpu-get", {})), 1)
            with self.refused(errno.EPERM):
                family.do("gpu-del", {"pci": PCI[0]})

        register()
        self.in_child(become, check)
