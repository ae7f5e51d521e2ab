# SPDX-License-Identifier: GPL-2.0
"""What orchestrators need: the types' ids, names and descriptions, and drain --remove-idle."""

import errno
import json
import re
import time
import unittest
from concurrent.futures import ThreadPoolExecutor

import rig
import stock
import yaml
from common import LONG, TOP, run, wait_for
from rig import NOBODY, PCI, SLICES, HostTest, create, instances, listed, migctl, wait_slice
from vfio import Device

BOTH = "--type-ids", "plain", "--type-names", "model"
needs_long = unittest.skipUnless(LONG, "make test-long runs it")


def slices():
    return {found["slice"] for found in rig.dump("slice-get")}


def ids(gpu=0):
    return {path.name for path in rig.types(gpu).values()}


def made(profile, *options):
    return migctl("create", "--profile", profile, *options).stdout.strip()


class Types(HostTest):
    def test_the_module(self):
        me = {"id": 1, "name": "1g.24gb+me.all", "size": 1, "starts": 0b11, "max-instances": 1,
              "memory-mib": 24192, "sms": 46}  # fmt: skip
        longest = me | {"id": 2, "name": "." * 31}
        rig.register(0, profile=[me])
        rig.register(1, profile=[me, longest], model="M" * 127, **{"model-in-names": True})
        rig.register(2, profile=[me], **{"plain-ids": True})
        self.assertEqual(
            [{name: path.name for name, path in rig.types(gpu).items()} for gpu in range(3)],
            [
                {me["name"]: "pci-stub-1g.24gb+me.all"},
                {f"{'M' * 127} {p['name']}": f"pci-stub-{p['name']}" for p in (me, longest)},
                {me["name"]: "pci-stub-1g_24gb+me_all"},
            ],
        )
        self.assertEqual(
            (rig.type_dir(me["name"]) / "description").read_text(),
            "MIG instance with 24192 MiB and 46 SMs, in 1 of 4 slots, "
            "framebuffer=24192M, max_instance=1\n",
        )
        with self.refused(errno.EEXIST, "another catalogue"):
            rig.register(2, profile=[me])
        with self.refused(errno.EINVAL, "plain id"):
            rig.register(3, profile=[me, me | {"id": 2, "name": "1g_24gb+me.all"}],
                         **{"plain-ids": True})  # fmt: skip
        with self.refused(errno.EINVAL, "needs a model"):
            rig.register(3, model="", **{"model-in-names": True})
        with self.refused(errno.EINVAL, "needs the state draining"):
            rig.do("gpu-set", pci=PCI[0], remove_idle=True)

    def check_kubevirt_example(self, names):
        cluster, _ = yaml.safe_load_all((TOP / "tools/examples/kubevirt.yaml").read_text())
        settings = cluster["spec"]["configuration"]
        selected = [
            d["mdevNameSelector"] for d in settings["permittedHostDevices"]["mediatedDevices"]
        ]
        self.assertLess(set(selected), names)
        created = settings["mediatedDevicesConfiguration"]["mediatedDeviceTypes"]
        self.assertEqual(created, [name.replace(" ", "_") for name in selected])

    def test_a_change_waits_for_the_slices_and_loses_nothing(self):
        def offers():
            """As a user without root sees them, which is through sysfs."""
            text = migctl("metrics", **NOBODY).stdout
            return sorted(re.findall(r"^mig_mdev_available_slices.*", text, re.M))

        migd = self.migd("a100-80gb,h100-80gb")
        empty, dotted = offers(), ids()
        self.assertEqual(len(empty), 14)
        old = made("1g.10gb", "--gpu", PCI[0], "--tenant", "acme")
        device = self.enterContext(Device(old))
        before = wait_slice(old)
        migctl("cordon", "--reason", "fan", PCI[1])
        migd.stop()

        self.migd("a100-80gb,h100-80gb", *BOTH, gpus=[1]).wait_log("types or channels change")
        self.assertEqual((ids(0), rig.get_slice(old)), (dotted, before))
        self.assertEqual(ids(1), {name.replace(".", "_") for name in dotted})
        self.assertEqual([rig.get_gpu(1)[key] for key in ("state", "reason")], ["cordoned", "fan"])
        migctl("uncordon", PCI[1])
        for index, gpu in enumerate(listed("gpus")):
            shown = {p["type_name"]: p["type_id"] for p in gpu["profiles"]}
            self.assertEqual(shown, {name: path.name for name, path in rig.types(index).items()})
        self.assertIn("NVIDIA H100 80GB HBM3 1g.10gb", shown)

        # Each GPU has one form now, and takes both.
        for gpu, profile in (PCI[0], "pci-stub-1g_10gb"), (PCI[1], "1g.10gb"), (PCI[1], "1g_10gb"):
            (found,) = listed("create", "--profile", profile, "--gpu", gpu)
            self.assertEqual(found["profile"], "1g.10gb")
        device.close()
        migctl("remove", *slices())
        wait_for(lambda: rig.get_gpu(0).get("plain-ids"), "the new types")
        self.assertIn("pci-stub-1g_10gb", ids(0))
        self.assertEqual(ids(0), ids(1))
        self.assertEqual(offers(), empty)
        self.check_kubevirt_example({*rig.types(0), *rig.types(1)})

        Device(made("1g.10gb", "--gpu", PCI[0], "--tenant", "acme")).close()
        self.assertEqual([(t["profile"], t["leases"]) for t in listed("totals")], [("1g.10gb", 2)])
        run("mig-meter", "--once", "--ledger", self.dir / "ledger.db")
        (row,) = listed("usage", "--by", "tenant,profile", "--ledger", self.dir / "ledger.db")
        self.assertEqual((row["tenant"], row["profile"], row["leases"]), ("acme", "1g.10gb", 2))

    @needs_long
    def test_doctor_finds_what_mdevctl_has_defined_with_the_other_id(self):
        self.migd("a30", *BOTH)
        defined = self.dir / "mdevctl.d" / PCI[0]
        defined.mkdir(parents=True)
        for name, kind in ("stale", "pci-stub-1g.6gb"), ("new", "pci-stub-1g_6gb"), ("odd", 7):
            (defined / name).write_text(json.dumps({"mdev_type": kind, "start": "auto"}))
        (defined / "broken").write_text("{")
        script = f"""mount -t overlay -o lowerdir={self.dir}:/etc overlay /etc &&
            migctl doctor --simulate --json"""
        said = run("unshare", "-m", "sh", "-c", script, status=None).stdout.splitlines()
        self.assertEqual(
            [(f["warning"], f["mend"]) for f in map(json.loads, said) if f["check"] == "mdevctl"],
            [(True, "Run mdevctl modify --uuid stale --type pci-stub-1g_6gb.")],
        )

    def test_bad_options(self):
        for option, words in (
            ("--type-ids", "dotted or plain"),
            ("--type-names", "profile or model"),
        ):
            self.assertIn(words, run("migd", option, "Plain", status=2).stderr)

    @unittest.skipUnless(stock.RELEASED.exists(), "make test-long builds the released module")
    def test_on_the_released_module(self):
        rig.unload_module()
        run("insmod", stock.RELEASED / "mig_mdev.ko")
        rig.netlink.cache_clear()
        for option in BOTH[:2], BOTH[2:]:
            said = run("migd", "--simulate", "a30", *option, status=1).stderr
            self.assertIn(f"too old for {' '.join(option)}", said)
        self.migd("a30")
        name = made("1g_6gb", "--wait")
        self.assertIn("too old", migctl("drain", "--remove-idle", PCI[0], status=1).stderr)
        self.assertEqual((rig.get_gpu()["state"], slices()), ("active", {name}))


class RemoveIdle(HostTest):
    def test_now_as_leases_end_and_across_a_restart(self):
        migd = self.migd("a30,a30")
        idle, first, second = (create("1g.6gb") for _ in range(3))
        elsewhere = create("1g.6gb", 1)
        devices = [self.enterContext(Device(name)) for name in (first, second)]
        for name in idle, first, second:
            wait_slice(name)

        (gpu,) = listed("drain", "--remove-idle", PCI[0])
        self.assertEqual((gpu["state"], gpu["remove_idle"]), ("draining", True))
        self.assertEqual(slices(), {first, second, elsewhere})
        # A plain drain, as for its --wait, does not call the removal off.
        self.assertIn("still", migctl("drain", "--timeout", 0, PCI[0], status=1).stderr)
        devices[0].close()
        wait_for(lambda: slices() == {second, elsewhere}, "migd to remove the slice")
        self.assertEqual(rig.get_slice(second)["state"], "ready")

        migd.kill()
        devices[1].close()
        with self.refused(errno.ENODEV):
            Device(second)
        self.daemon("migd", "--simulate", "a30,a30")
        migctl("drain", "--timeout", 60, PCI[0])
        self.assertEqual((slices(), instances(0)), ({elsewhere}, []))
        self.assertEqual(len(rig.events("checkin")), 2)

        # The next drain is an ordinary one.
        self.assertFalse(listed("uncordon", PCI[0])[0]["remove_idle"])
        kept = create("1g.6gb")
        migctl("drain", "--timeout", 60, PCI[0])
        Device(kept).close()
        self.assertEqual(slices(), {kept, elsewhere})

    def test_without_migd_and_called_off(self):
        rig.register()
        _, used = create("small"), create("small")
        with Device(used):
            migctl("drain", "--remove-idle", PCI[0])
            self.assertEqual(slices(), {used})
            self.assertIn("removed once it has no lease", migctl("gpus").stdout)
            migctl("cordon", PCI[0])
        Device(used).close()

    @needs_long
    def test_on_a_gpu_that_is_drained_already(self):
        self.migd("a30")
        _, late = create("1g.6gb"), create("1g.6gb")
        migctl("drain", "--timeout", 60, PCI[0])
        with Device(late):
            said = migctl("drain", "--remove-idle", "--timeout", 1, PCI[0], status=1).stderr
            self.assertIn("leases ended", said)
            self.assertEqual((rig.get_gpu()["state"], slices()), ("drained", {late}))
        migctl("drain", "--timeout", 60, PCI[0])
        self.assertEqual(slices(), set())

    @needs_long
    def test_it_never_takes_a_slice_from_a_hypervisor(self):
        def use_until_refused(name):
            while True:
                try:
                    device = Device(name)
                except OSError:
                    return
                with device:
                    time.sleep(0.05)
                    # This file goes as soon as a removal has begun.
                    self.assertTrue((SLICES / name / "remove").exists())

        self.migd("a30", "--no-spares")
        for _ in range(10):
            with ThreadPoolExecutor(4) as pool:
                users = pool.map(use_until_refused, [create("1g.6gb") for _ in range(4)])
                migctl("drain", "--remove-idle", "--timeout", 60, PCI[0])
                list(users)
            self.assertEqual(slices(), set())
            migctl("uncordon", PCI[0])
