# SPDX-License-Identifier: GPL-2.0
"""numba-cuda's kernels, in each kind of memory, against NumPy."""

import numpy as np
from numba import cuda, float32
from verdict import agrees

SIDE, TILE = 32, 8


@cuda.jit
def add(out, values):
    out[cuda.grid(1)] += values[cuda.grid(1)]


@cuda.jit
def count(bins, values):
    cuda.atomic.add(bins, int(values[cuda.grid(1)] > 0), 1)


@cuda.jit
def multiply(out, a, b):
    left, right = cuda.shared.array((TILE, TILE), float32), cuda.shared.array((TILE, TILE), float32)
    row, column = cuda.grid(2)
    i, j, total = cuda.threadIdx.x, cuda.threadIdx.y, float32(0)
    for start in range(0, SIDE, TILE):
        left[i, j], right[i, j] = a[row, start + j], b[start + i, column]
        cuda.syncthreads()
        for k in range(TILE):
            total += left[i, k] * right[k, j]
        cuda.syncthreads()
    out[row, column] = total


a, b = np.random.default_rng(0).standard_normal((2, SIDE, SIDE), np.float32)
stream, product = cuda.stream(), cuda.device_array_like(a)
operands = [cuda.to_device(each, stream) for each in (a, b)]
multiply[(SIDE // TILE,) * 2, (TILE, TILE), stream](product, *operands)
stream.synchronize()
agrees("a product in shared memory", product.copy_to_host(), a @ b, 1e-4)

bins, values = cuda.to_device(np.zeros(2, np.int32)), cuda.to_device(b.ravel())
count[SIDE, SIDE](bins, values)
agrees("atomics", bins.copy_to_host(), np.bincount(b.ravel() > 0))

for kind, allocate in {"managed": cuda.managed_array, "mapped": cuda.mapped_array}.items():
    shared = allocate(a.size, np.float32)
    shared[:] = a.ravel()
    add[SIDE, SIDE](shared, values)
    cuda.synchronize()
    agrees(f"{kind} memory", np.asarray(shared), (a + b).ravel())
