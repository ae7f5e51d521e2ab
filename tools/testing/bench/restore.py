#!/usr/bin/python3 -B
# SPDX-License-Identifier: GPL-2.0
"""What an idle slice adds to a VM's restore. Documentation/performance.rst gives the method.

usage: restore.py [qemu] [cloud-hypervisor]
"""

import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "selftests"))

from pairs import AtMost, decide
from testhost import hypervisors, main, rig, settle


def compare(host, kind):
    host.migd()
    first, second = rig.create("1g.5gb"), rig.create("1g.5gb")

    def template(*slices):
        with kind(host.dir, slices) as vm:
            vm.booted()
            return vm.save()

    def restore(saved, *slices):
        settle()
        began = time.monotonic()
        with kind.restore(saved, slices) as vm:
            vm.sh("true")
            return time.monotonic() - began

    ours, bare = template(first), template()
    goals = [AtMost(f"{kind.name}: a restore with an idle slice", 1.03, "ours", "bare")]
    return decide(goals, 6, 48, ours=lambda: restore(ours, second), bare=lambda: restore(bare))


def qemu(host):
    return compare(host, hypervisors.Qemu.but(ports=1, migratable=True))


def cloud_hypervisor(host):
    if not rig.CLOUD_HYPERVISOR:
        print("skipped: Cloud Hypervisor is neither on PATH nor named by CLOUD_HYPERVISOR")
        return []
    return compare(host, hypervisors.CloudHypervisor)


if __name__ == "__main__":
    sys.exit(main(__doc__, timed=(), counted=(qemu, cloud_hypervisor)))
