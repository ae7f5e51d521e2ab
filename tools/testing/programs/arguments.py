# SPDX-License-Identifier: GPL-2.0
"""The structures and images that the Driver API takes."""

import struct
from ctypes import CFUNCTYPE, Structure, c_char, c_int, c_void_p, cast, create_string_buffer
from pathlib import Path

from binding import WORD, address, words

PTX_FILE = Path(__file__).with_name("kernels.ptx")
PTX = PTX_FILE.read_bytes()
REFERENCES_PTX = PTX_FILE.with_name("references.ptx").read_bytes()
HOST, DEVICE, ARRAY = 1, 2, 3
# Formats of an array's elements, and the kinds of what a texture shows.
BYTES, WORDS, FLOATS = 1, 3, 32
OF_ARRAY, OF_MIPMAP, OF_MEMORY, OF_ROWS = range(4)
NON_BLOCKING, PER_THREAD = 1, 2
# A mode of capture.
RELAXED = 2
# Where memory is, who may do what with it, and the unit of virtual memory management.
ON_DEVICE, ON_HOST, READ, READ_WRITE, GRAIN = 1, 2, 1, 3, 2 << 20
# A stream's memory operations, and how a wait compares.
WAIT_32, WRITE_32, WAIT_64, WRITE_64, BARRIER = 1, 2, 4, 5, 6
AT_LEAST, EQUAL, AND, NOR = range(4)
# Types of node, and attributes of streams and kernel nodes.
KERNEL, COPY, FILL, HOST_CALL, CHILD, EMPTY, AWAIT, RECORD = range(8)
COOPERATIVE, POLICY, PRIORITY, DOMAIN = 2, 3, 8, 10
CONDITIONAL, IF, WHILE, SWITCH = 13, 0, 1, 2
HostFunction = CFUNCTYPE(None, WORD)
StreamCallback = CFUNCTYPE(None, WORD, c_int, WORD)


def place(pointer, kind, pitch=0, rows=0, x=0, y=0, z=0):
    """One half of a CUDA_MEMCPY3D."""
    ends = (pointer * is_it for is_it in (kind == HOST, kind not in (HOST, ARRAY), kind == ARRAY))
    return x, y, z, 0, kind, *ends, 0, pitch, rows


def copy_3d(dst, src, width, height=1, depth=1):
    return words(*src, *dst, width, height, depth)


def copy_2d(dst, src, width, height):
    return words(*(end[i] for end in (src, dst) for i in (0, 1, 4, 5, 6, 7, 9)), width, height)


def kernel_node(function, arguments, block=1):
    return struct.pack("Q7I4Q", function, 1, 1, 1, block, 1, 1, 0, address(arguments), 0, 0, 0)


def fill_node(pointer, value, element_size, width):
    return struct.pack("QQIIQQ", pointer, 0, value, element_size, width, 1)


def launch_config(block=1, attribute=None):
    attributes = (address(attribute), 1) if attribute else (0, 0)
    return struct.pack("7IQQQ", 1, 1, 1, block, 1, 1, 0, 0, *attributes)


def shape(width, height=0, depth=0, form=BYTES, channels=1, flags=0):
    """A CUDA_ARRAY3D_DESCRIPTOR."""
    return struct.pack("3Q3I4x", width, height, depth, form, channels, flags)


def resource(kind, what, form=0, channels=0, *sizes):
    return struct.pack(f"QQII{len(sizes)}Q", kind, what, form, channels, *sizes).ljust(144, b"\0")


def sampling(address_mode=1, linear=False, flags=0):
    return struct.pack("5I84x", *[address_mode] * 3, linear, flags)


def physical(kind=1, handles=0, where=ON_DEVICE, device=0):
    """A CUmemAllocationProp."""
    return struct.pack("IIIi16x", kind, handles, where, device)


def pool_properties(limit=0, **others):
    return physical(**others)[:24] + struct.pack("Q56x", limit)


def access(flags=READ_WRITE, where=ON_DEVICE, device=0):
    """A CUmemAccessDesc, which starts with a CUmemLocation."""
    return struct.pack("IiI", where, device, flags)


def memory_op(operation, pointer=0, value=0, flags=0):
    return struct.pack("IQQI20x", operation, pointer, value, flags)


def fatbin(ptx):
    """Holds PTX 7.0 for sm_52, uncompressed."""
    text = ptx + bytes(8 - len(ptx) % 8)
    entry = struct.pack("HHIQIIHHIIIQQQ", 1, 257, 80, len(text), 0, 64, 0, 7, 52, 0, 0, 17, 0, 0)
    # The header of a PTX entry points to this: where its compiler options are, and their length.
    entry += struct.pack("II8x", 72, 0)
    return struct.pack("IHHQ", 0xBA55ED50, 1, 16, len(entry + text)) + entry + text


def any_node(kind, params=b""):
    """A CUgraphNodeParams, which the driver may write to."""
    return create_string_buffer(struct.pack("I12x", kind) + bytes(params), 256)


def allocation_node(size):
    """A CUDA_MEM_ALLOC_NODE_PARAMS, whose last word becomes the address."""
    return words(*struct.unpack("11Q", pool_properties()), 0, 0, size, 0)


def host_node(function, data=0):
    return words(cast(function, c_void_p).value, data)


class DeviceResource(Structure):
    """A CUdevResource that holds SMs."""

    _fields_ = (
        ("kind", c_int),
        ("private", c_char * 92),
        *((name, c_int) for name in ("sms", "least", "alignment", "flags")),
        ("rest", c_char * 32),
    )


def device_resource(function, owner, kind=1):
    found = (DeviceResource * 1)()
    function(owner, found, kind)
    return found


def conditional_node(handle, kind, size, context):
    """Once it is added, bodies_of() gives its graphs."""
    return any_node(CONDITIONAL, struct.pack("QIIQQ", handle, kind, size, 0, context))


def bodies_of(node):
    size, bodies = struct.unpack_from("<IQ", node, 28)
    return list((WORD * size).from_address(bodies))


def copy_attributes(order=1, flags=0):
    """A CUmemcpyAttributes."""
    return struct.pack("I16xI", order, flags)


def batch_op(dst, src, width, height=1, depth=1, order=1):
    """An end is (1, pointer, row length, layer height) or (2, array, x, y, z)."""
    ends = (struct.pack("5Q", *(*end, 0, 0, 0)[:5]) for end in (src, dst))
    return b"".join(ends) + struct.pack("3Q2I", width, height, depth, order, 0)
