# SPDX-License-Identifier: GPL-2.0
"""Finds out what a machine's CUDA device is, and how a worker can be given it."""

import re
from pathlib import Path

import programs

NO_DEVICE = 3
# What the driver has open once it works is what a confined worker is given.
DESCRIBE = """
import json, pathlib
from ctypes import *
from driver import *
assert not hasattr(library, "mig_guest_library"), "this libcuda.so.1 is the guest's, not NVIDIA's"
start()
name = create_string_buffer(100)
cu.DeviceGetName(name, len(name), 0)
print(json.dumps({
    "name": name.value.decode(),
    "version": cu.DriverGetVersion(c_int),
    "capability": cu.DeviceComputeCapability(c_int, c_int, 0),
    "open": [str(fd.resolve()) for fd in pathlib.Path("/proc/self/fd").iterdir()],
    "mapped": pathlib.Path("/proc/self/maps").read_text().split(),
}))
"""


def nodes(device):
    """The driver may close an instance's nodes after use, so those of every instance are added."""
    found = {path for path in device["open"] if "/dev/nvidia" in path}
    for pattern in ("nvidiactl", "nvidia-uvm", "nvidia[0-9]*"):
        found |= {str(path) for path in Path("/dev").glob(pattern)}
    for access in Path("/proc/driver/nvidia/capabilities").glob("gpu*/mig/gi*/**/access"):
        minor = re.search(r"DeviceFileMinor: (\d+)", access.read_text())[1]
        found |= {str(path) for path in Path("/dev/nvidia-caps").glob(f"nvidia-cap{minor}")}
    return sorted(found)


def library(device):
    return next(path for path in device["mapped"] if "/libcuda.so" in path)


def forwarded_routes(device):
    """How a forwarded program's command line starts, from the strictest way to the laxest."""
    local = [programs.LOCAL, "--cuda", library(device)]
    confined = local + [word for node in nodes(device) for word in ("--device", node)]
    return {
        "forwarded": [*confined, "--"],
        "with the filter only logging": [*confined, "--seccomp", "log", "--"],
        "with no sandbox": [*local, "--"],
    }
