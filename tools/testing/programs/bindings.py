# SPDX-License-Identifier: GPL-2.0
"""A reduction and a tiled matrix product with NVIDIA's cuda-bindings, checked on the CPU."""

import ctypes
import random
import sys
from array import array

from cuda.bindings import driver, nvrtc

TILE, SIZE, COUNT = 8, 20, 3000
SOURCE = b"""
extern "C" __global__ void reduce(const int *in, int *total, int count)
{
    __shared__ int warps[32];
    int sum = 0;

    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
        sum += in[i];
    for (int offset = 16; offset; offset /= 2)
        sum += __shfl_down_sync(~0u, sum, offset);
    if (threadIdx.x % 32 == 0)
        warps[threadIdx.x / 32] = sum;
    __syncthreads();
    if (threadIdx.x < blockDim.x / 32)
        atomicAdd(total, warps[threadIdx.x]);
}

extern "C" __global__ void product(const float *a, const float *b, float *c, int n)
{
    __shared__ float left[TILE][TILE], right[TILE][TILE];
    int x = threadIdx.x, y = threadIdx.y, col = blockIdx.x * TILE + x, row = blockIdx.y * TILE + y;
    float sum = 0;

    for (int at = 0; at < n; at += TILE) {
        left[y][x] = row < n && at + x < n ? a[row * n + at + x] : 0;
        right[y][x] = col < n && at + y < n ? b[(at + y) * n + col] : 0;
        __syncthreads();
        for (int k = 0; k < TILE; k++)
            sum += left[y][k] * right[k][x];
        __syncthreads();
    }
    if (row < n && col < n)
        c[row * n + col] = sum;
}
"""


def check(returned):
    result, *values = returned
    if result:
        sys.exit(f"failed: {result!r}")
    return values[0] if values else None


def build():
    program = check(nvrtc.nvrtcCreateProgram(SOURCE, b"kernels.cu", 0, [], []))
    options = [b"--minimal", b"-DTILE=%d" % TILE]
    check(nvrtc.nvrtcCompileProgram(program, len(options), options))
    ptx = bytearray(check(nvrtc.nvrtcGetPTXSize(program)))
    check(nvrtc.nvrtcGetPTX(program, ptx))
    return check(driver.cuModuleLoadData(ptx))


def run(name, grid, block, inputs, output, number):
    pointers = []
    for values in (*inputs, output):
        size = len(values) * values.itemsize
        pointers.append(check(driver.cuMemAlloc(size)))
        check(driver.cuMemcpyHtoDAsync(pointers[-1], values, size, stream))
    function = check(driver.cuModuleGetFunction(module, name))
    arguments = ((*pointers, number), (*[None] * len(pointers), ctypes.c_int))
    check(driver.cuLaunchKernel(function, *grid, 1, *block, 1, 0, stream, arguments, 0))
    check(driver.cuMemcpyDtoHAsync(output, pointers[-1], size, stream))
    check(driver.cuStreamSynchronize(stream))
    for pointer in pointers:
        check(driver.cuMemFree(pointer))
    return list(output)


def compare(what, got, expected):
    if got != expected:
        sys.exit(f"wrong: {what} is {got}, not {expected}")
    print(f"correct: {what}")


check(driver.cuInit(0))
check(driver.cuCtxSetCurrent(check(driver.cuDevicePrimaryCtxRetain(check(driver.cuDeviceGet(0))))))
module, stream = build(), check(driver.cuStreamCreate(0))

numbers = array("i", random.choices(range(-1000, 1000), k=COUNT))
total = run(b"reduce", (4, 1), (128, 1), [numbers], array("i", [0]), COUNT)
compare("the reduction", total, [sum(numbers)])

# Small whole numbers, so that every order of summing gives the same floats.
a, b, c = (array("f", random.choices(range(-9, 10), k=SIZE * SIZE)) for _ in range(3))
tiles, indices = -(-SIZE // TILE), range(SIZE)
compare(
    "the matrix product",
    run(b"product", (tiles, tiles), (TILE, TILE), [a, b], c, SIZE),
    [sum(a[i * SIZE + k] * b[k * SIZE + j] for k in indices) for i in indices for j in indices],
)
