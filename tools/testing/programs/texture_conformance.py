# SPDX-License-Identifier: GPL-2.0
"""What NVIDIA documents of arrays, textures and surfaces."""

import struct
import unittest
from ctypes import create_string_buffer, memmove, string_at

from arguments import (
    ARRAY,
    BYTES,
    DEVICE,
    FLOATS,
    HOST,
    OF_ARRAY,
    OF_MEMORY,
    OF_MIPMAP,
    OF_ROWS,
    REFERENCES_PTX,
    WORDS,
    copy_2d,
    copy_3d,
    place,
    resource,
    sampling,
    shape,
)
from case import Case, noise
from driver import WORD, address, cu, download, kernel, launch, upload

WRAP, CLAMP, MIRROR, BORDER = range(4)
AS_INTEGERS, NORMALIZED, LAYERED, WRITABLE = 1, 2, 1, 2
# Each thread replaces its four words, the coordinates, by what one instruction gives for them.
KERNEL = """
.version 7.0
.target sm_52
.address_size 64
.visible .entry use(.param .u64 object, .param .u64 words)
{
    .reg .b32 %r<5>;
    .reg .u64 %o, %a;
    ld.param.u64 %o, [object];
    ld.param.u64 %a, [words];
    mov.u32 %r4, %tid.x;
    mad.wide.u32 %a, %r4, 16, %a;
    ld.v4.b32 {%r0, %r1, %r2, %r3}, [%a];
    INSTRUCTION;
    st.v4.b32 [%a], {%r0, %r1, %r2, %r3};
    ret;
}
"""
ALL = "{%r0, %r1, %r2, %r3}"
IN_2D = f"tex.2d.v4.f32.f32 {ALL}, [%o, {{%r0, %r1}}]"


def filled(data, *size, **options):
    array = cu.Array3DCreate(WORD, shape(*size, **options))
    height, depth = (*size, 0, 0)[1:3]
    source, rows, layers = create_string_buffer(data), height or 1, depth or 1
    pitch = len(data) // rows // layers
    ends = place(array, ARRAY), place(address(source), HOST, pitch, rows)
    cu.Memcpy3D(copy_3d(*ends, pitch, rows, layers))
    return array


def floats(*values):
    return struct.pack(f"{len(values)}f", *values)


class Arrays(Case):
    def test_a_large_array_from_pageable_memory_and_back(self):
        data, back = noise(4096 * 300 * 2), create_string_buffer(4096 * 300 * 2)
        array = filled(data, 1024, 300, 2, channels=4)
        ends = place(address(back), HOST, 4096, 300), place(array, ARRAY)
        cu.Memcpy3D(copy_3d(*ends, 4096, 300, 2))
        self.computed(back.raw == data, True)
        cu.ArrayDestroy(array)

    def test_part_of_an_array_in_a_stream_and_in_a_graph(self):
        array, host = filled(bytes(range(64)), 16, 4), cu.MemAllocHost(WORD, 8)
        part = copy_2d(place(host, HOST, 3), place(array, ARRAY, x=5, y=2), 3, 2)
        cu.Memcpy2DAsync(part, self.stream)
        cu.StreamSynchronize(self.stream)
        self.computed(list(string_at(host, 6)), [37, 38, 39, 53, 54, 55])
        cu.StreamBeginCapture(self.stream, 0)
        cu.Memcpy2DAsync(
            copy_2d(place(array, ARRAY), place(self.data, DEVICE, 16), 16, 3), self.stream
        )
        cu.Memcpy2DAsync(part, self.stream)
        graph = cu.GraphInstantiateWithFlags(WORD, cu.StreamEndCapture(self.stream, WORD), 0)
        cu.GraphLaunch(graph, self.stream)
        cu.StreamSynchronize(self.stream)
        self.computed(list(string_at(host, 6)), [0, 0, 0, 53, 54, 55])

    def test_copies_of_one_row(self):
        first, second = (cu.ArrayCreate(WORD, struct.pack("QQII", 16, 0, BYTES, 1)) for _ in "ab")
        host, found = cu.MemAllocHost(WORD, 16), create_string_buffer(24)
        cu.MemcpyHtoA(first, 0, b"0123456789abcdef", 16)
        cu.MemcpyAtoA(second, 0, first, 8, 8)
        cu.MemcpyAtoD(self.data, first, 2, 4)
        cu.MemcpyDtoA(second, 8, self.data, 4)
        memmove(host, b"WXYZ", 4)
        cu.MemcpyHtoAAsync(second, 12, host, 4, 0)
        cu.MemcpyAtoHAsync(host, second, 0, 16, 0)
        cu.MemcpyAtoH(found, second, 0, 16)
        self.computed([found.value, string_at(host, 16)], [b"89abcdef2345WXYZ"] * 2)
        cu.ArrayGetDescriptor(found, first)
        self.assertEqual(struct.unpack("QQII", found), (16, 0, BYTES, 1))
        found = create_string_buffer(40)
        cu.Array3DGetDescriptor(found, first)
        self.assertEqual(found.raw[:36], shape(16)[:36])


class Textures(Case):
    def use(self, instruction, handle, *places, given="4f", gives="4f"):
        """What the instruction gives for each tuple of coordinates."""
        function = kernel(KERNEL.replace("INSTRUCTION", instruction).encode(), b"use")
        data = upload(b"".join(struct.pack(given, *(*at, 0, 0, 0)[:4]) for at in places))
        launch(function, handle, data, block=len(places))
        return list(struct.iter_unpack(gives, download(data, 16 * len(places))))

    def firsts(self, what, how, *places, instruction=IN_2D, **options):
        texture = cu.TexObjectCreate(WORD, what, how, 0)
        found = [each[0] for each in self.use(instruction, texture, *places, **options)]
        cu.TexObjectDestroy(texture)
        return found

    def test_nearest_and_linear(self):
        array = resource(OF_ARRAY, filled(floats(0, 4, 8, 16), 2, 2, form=FLOATS))
        places = (0.5, 0.5), (1, 0.5), (1.25, 1), (1.5, 1.5), (9, -9)
        self.computed(self.firsts(array, sampling(), *places), [0, 4, 16, 16, 4])
        self.computed(self.firsts(array, sampling(linear=True), *places), [0, 2, 8.5, 16, 4])

    def test_each_way_of_leaving_the_edge(self):
        array = resource(OF_ARRAY, filled(floats(1, 2, 3, 4), 4, 1, form=FLOATS))
        places = (-0.375, 0.5), (1.125, 0.5), (0.625, 0.5)
        expected = {WRAP: [3, 1, 3], CLAMP: [1, 4, 3], MIRROR: [2, 4, 3], BORDER: [0, 0, 3]}
        for mode, values in expected.items():
            self.computed(self.firsts(array, sampling(mode, flags=NORMALIZED), *places), values)

    def test_bytes_in_rows_as_a_video_filter_reads_them(self):
        frame = upload(bytes([0, 255, 51, 102]).ljust(512, b"\0") + bytes([9, 8, 7, 6]))
        rows = resource(OF_ROWS, frame, BYTES, 2, 2, 2, 512)
        texture = cu.TexObjectCreate(WORD, rows, sampling(), 0)
        (found,) = self.use(IN_2D, texture, (1, 0))
        self.computed([round(value, 5) for value in found[:2]], [0.2, 0.4])
        texture = cu.TexObjectCreate(WORD, rows, sampling(flags=AS_INTEGERS), 0)
        (found,) = self.use(IN_2D.replace("f32.f32", "u32.f32"), texture, (1, 1), gives="4I")
        self.computed(found[:2], (7, 6))

    def test_linear_memory(self):
        self.assertGreater(cu.DeviceGetTexture1DLinearMaxWidth(WORD, WORDS, 1, 0), 3)
        memory = resource(OF_MEMORY, upload(struct.pack("3I", 5, 6, 7)), WORDS, 1, 12)
        fetch = {"instruction": f"tex.1d.v4.u32.s32 {ALL}, [%o, {{%r0}}]", "given": "4i"}
        found = self.firsts(memory, sampling(flags=AS_INTEGERS), (2,), (3,), gives="4I", **fetch)
        self.computed(found, [7, 0])

    def test_volumes_layers_and_levels(self):
        data = floats(*range(8))
        volume = resource(OF_ARRAY, filled(data, 2, 2, 2, form=FLOATS))
        in_3d = f"tex.3d.v4.f32.f32 {ALL}, [%o, {ALL}]"
        self.computed(self.firsts(volume, sampling(1, True), (1, 1, 1), instruction=in_3d), [3.5])
        layers = resource(OF_ARRAY, filled(data, 2, 2, 2, form=FLOATS, flags=LAYERED))
        in_layer = {"instruction": in_3d.replace("3d", "a2d"), "given": "I3f"}
        self.computed(self.firsts(layers, sampling(), (1, 0.5, 1.5), **in_layer), [6])
        mipmap = cu.MipmappedArrayCreate(WORD, shape(2, 2, form=FLOATS), 2)
        top = place(cu.MipmappedArrayGetLevel(WORD, mipmap, 0), ARRAY)
        cu.Memcpy2D(copy_2d(top, place(upload(data), DEVICE, 8), 8, 2))
        how = sampling(flags=NORMALIZED)
        self.computed(self.firsts(resource(OF_MIPMAP, mipmap), how, (0.75, 0.75)), [3])
        cu.MipmappedArrayDestroy(mipmap)

    def test_a_surface_is_written_and_read(self):
        array = filled(bytes(24), 3, 2, form=WORDS, flags=WRITABLE)
        surface, found = cu.SurfObjectCreate(WORD, resource(OF_ARRAY, array)), bytes(24)
        words = {"given": "4i", "gives": "4i"}
        write = "sust.b.2d.b32.zero [%o, {%r0, %r1}], {%r2}"
        self.use(write, surface, (4, 0, 5), (8, 1, 6), (12, 0, 7), **words)
        for mode, outside in ("zero", 0), ("clamp", 6):
            read = f"suld.b.2d.b32.{mode} {{%r0}}, [%o, {{%r0, %r1}}]"
            found = self.use(read, surface, (4, 0), (0, 1), (40, 9), **words)
            self.computed([each[0] for each in found], [5, 0, outside])
        cu.SurfObjectGetResourceDesc(found := create_string_buffer(144), surface)
        self.assertEqual(found[:16], resource(OF_ARRAY, array)[:16])
        cu.SurfObjectDestroy(surface)

    def test_an_object_says_what_it_was_given(self):
        what = resource(OF_ARRAY, filled(bytes(32), 4, 2, form=FLOATS))
        view, found = struct.pack("4Q80x", 22, 4, 2, 0), create_string_buffer(144)
        texture = cu.TexObjectCreate(WORD, what, sampling(BORDER, True), view)
        for ask, expected in (
            (cu.TexObjectGetResourceDesc, what[:16]),
            (cu.TexObjectGetTextureDesc, sampling(BORDER, True)[:20]),
            (cu.TexObjectGetResourceViewDesc, view[:32]),
        ):
            ask(found, texture)
            self.assertEqual(found[: len(expected)], expected)


class References(Case):
    """Kernels that name a texture or a surface, as those from before CUDA 12 could."""

    def setUp(self):
        super().setUp()
        module = cu.ModuleLoadData(WORD, REFERENCES_PTX)
        self.picture = cu.ModuleGetTexRef(WORD, module, b"picture")
        self.canvas = cu.ModuleGetSurfRef(WORD, module, b"canvas")
        self.fetch, self.sample, self.paint = (
            cu.ModuleGetFunction(WORD, module, name) for name in (b"fetch", b"sample", b"paint")
        )

    def sampled(self, x, y):
        launch(self.sample, self.data, *struct.unpack("2I", struct.pack("2f", x, y)))
        return struct.unpack("f", download(self.data, 4))[0]

    def test_each_launch_has_the_memory_that_was_bound_at_the_time(self):
        data = noise(32), noise(32)
        cu.TexRefSetFormat(self.picture, WORDS, 1)
        cu.TexRefSetFlags(self.picture, AS_INTEGERS)
        for i, each in enumerate([upload(each) for each in data]):
            cu.TexRefSetAddress(0, self.picture, each, 32)
            launch(self.fetch, self.data + 32 * i, block=8)
        self.computed(download(self.data, 64), b"".join(data))

    def test_an_array_is_filtered_as_the_reference_says(self):
        array, values = cu.Array3DCreate(WORD, shape(2, 2, form=FLOATS)), create_string_buffer(16)
        struct.pack_into("4f", values, 0, 1, 3, 5, 7)
        cu.Memcpy2D(copy_2d(place(array, ARRAY), place(address(values), HOST, 8), 8, 2))
        cu.TexRefSetArray(self.picture, array, 1)
        self.computed((self.sampled(1.5, 0.5), self.sampled(9, 9)), (3, 7))
        cu.TexRefSetFilterMode(self.picture, 1)
        self.computed(self.sampled(1, 1), 4)
        cu.TexRefSetFlags(self.picture, NORMALIZED)
        cu.TexRefSetAddressMode(self.picture, 0, WRAP)
        self.computed(self.sampled(1.25, 0.75), 5)

    def test_rows(self):
        rows = upload(struct.pack("2f504x2f", 1, 3, 5, 7))
        cu.TexRefSetAddress2D_v3(self.picture, struct.pack("2Q2I", 2, 2, FLOATS, 1), rows, 512)
        self.computed(self.sampled(0.5, 1.5), 5)

    def test_a_surface(self):
        array = cu.Array3DCreate(WORD, shape(4, 1, form=WORDS, flags=WRITABLE))
        found = create_string_buffer(16)
        cu.SurfRefSetArray(self.canvas, array, 0)
        launch(self.paint, block=4)
        cu.Memcpy2D(copy_2d(place(address(found), HOST, 16), place(array, ARRAY), 16, 1))
        self.computed(struct.unpack("4I", found), (0, 1, 2, 3))


if __name__ == "__main__":
    unittest.main()
