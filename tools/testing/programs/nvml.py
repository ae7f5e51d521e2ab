# SPDX-License-Identifier: GPL-2.0
"""Whichever libnvidia-ml.so.1 the loader finds, as another tool on the host would use it.

usage: nvml.py create GPU PROFILE-ID START | clear GPU
"""

import ctypes
import sys
from ctypes import c_uint

from binding import WORD, Binding, words

library = ctypes.CDLL("libnvidia-ml.so.1")
NOT_SUPPORTED = 3
# The sizes of nvmlGpuInstanceProfileInfo_v2_t and nvmlComputeInstanceProfileInfo_t, in ints.
PROFILE_INTS, COMPUTE_PROFILE_INTS = 38, 9


class NvmlError(Exception):
    """Its argument is the result's number."""


def check(result):
    if result:
        raise NvmlError(result)


nvml = Binding(lambda name: library["nvml" + name], check)


def profile_info(device, index, version=2):
    info = (c_uint * PROFILE_INTS)(4 * PROFILE_INTS | version << 24)
    nvml.DeviceGetGpuInstanceProfileInfoV(device, index, info)
    return info


def compute_profile_info(instance, index, engines=0):
    info = (c_uint * COMPUTE_PROFILE_INTS)()
    nvml.GpuInstanceGetComputeInstanceProfileInfo(instance, index, engines, info)
    return info


def supported(describe, owner):
    """What describe() gives for each index, until NVML says that the indexes have ended."""
    for index in range(64):
        try:
            yield describe(owner, index)
        except NvmlError as error:
            if error.args != (NOT_SUPPORTED,):
                return


def listed(function, owner, profile_id):
    handles = words(*[0] * 16)
    count = function(owner, profile_id, handles, c_uint)
    return handles[:count]


def create(device, profile_id, start):
    """Makes a GPU instance of one slot with a compute instance, and returns both."""
    place = (c_uint * 2)(start, 1)
    instance = nvml.DeviceCreateGpuInstanceWithPlacement(device, profile_id, place, WORD)
    compute_id = compute_profile_info(instance, 0)[0]
    return instance, nvml.GpuInstanceCreateComputeInstance(instance, compute_id, WORD)


def clear(device):
    for profile in supported(profile_info, device):
        for instance in listed(nvml.DeviceGetGpuInstances, device, profile[1]):
            for part in supported(compute_profile_info, instance):
                for compute in listed(nvml.GpuInstanceGetComputeInstances, instance, part[0]):
                    nvml.ComputeInstanceDestroy(compute)
            nvml.GpuInstanceDestroy(instance)


if __name__ == "__main__":
    command, gpu, *numbers = sys.argv[1:]
    nvml.InitWithFlags(0)
    gpu = nvml.DeviceGetHandleByIndex_v2(int(gpu), WORD)
    {"create": create, "clear": clear}[command](gpu, *map(int, numbers))
