# SPDX-License-Identifier: GPL-2.0
"""PyCUDA's kernels, arrays, streams and managed memory, against NumPy."""

import numpy as np
import pycuda.autoinit
from pycuda import driver, gpuarray
from pycuda.compiler import SourceModule
from verdict import agrees

module = SourceModule("""
__constant__ float factor;

__global__ void scale(float *out, const float *in)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = factor * in[i];
}
""")
scale, shape = module.get_function("scale"), {"grid": (4, 1), "block": (128, 1, 1)}
driver.memcpy_htod(module.get_global("factor")[0], np.float32(3))
a, b = np.random.default_rng(0).standard_normal((2, 512), np.float32)

out = np.zeros_like(a)
scale(driver.Out(out), driver.In(a), **shape)
agrees("a kernel", out, 3 * a)

x, y = gpuarray.to_gpu(a), gpuarray.to_gpu(b)
agrees("arrays", (2 * x + y).get(), 2 * a + b)
agrees("a reduction", gpuarray.dot(x, y).get(), a @ b, 1e-4)

stream, pinned = driver.Stream(), driver.pagelocked_zeros_like(a)
scale.prepare("PP").prepared_async_call(*shape.values(), stream, x.gpudata, y.gpudata)
x.get_async(stream, pinned)
driver.Event().record(stream).synchronize()
agrees("a prepared call on a stream", pinned, 3 * b)

managed = driver.managed_empty_like(a, mem_flags=driver.mem_attach_flags.GLOBAL)
managed[:] = a
scale(managed, managed, **shape)
pycuda.autoinit.context.synchronize()
agrees("managed memory", managed, 3 * a)
