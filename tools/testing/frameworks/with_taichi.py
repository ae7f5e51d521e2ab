# SPDX-License-Identifier: GPL-2.0
"""Taichi's fields, atomics and sparse layouts, against NumPy."""

import os

os.environ["TI_SKIP_VERSION_CHECK"] = "ON"

import numpy as np
import taichi as ti
from verdict import agrees

SIDE = 32
ti.init(ti.cuda, enable_fallback=False, offline_cache=False)
field, sparse = ti.field(ti.f32, (SIDE, SIDE)), ti.field(ti.i32)
ti.root.pointer(ti.i, 16).dense(ti.i, 4).place(sparse)


@ti.kernel
def wave():
    for i, j in field:
        field[i, j] = ti.sin(field[i, j]) + i


@ti.kernel
def squares(values: ti.types.ndarray()) -> ti.f32:
    total = 0.0
    for i, j in values:
        total += values[i, j] ** 2
    return total


@ti.kernel
def active_cells() -> ti.i32:
    count = 0
    for i in range(3):
        sparse[20 * i] = 1
    for _ in sparse:
        count += 1
    return count


a = np.random.default_rng(0).standard_normal((SIDE, SIDE), np.float32)
field.from_numpy(a)
wave()
agrees("a field", field.to_numpy(), np.sin(a) + np.arange(SIDE)[:, None], 1e-4)
agrees("a reduction", squares(a), (a**2).sum(), 1e-4)
agrees("a sparse field", active_cells(), 3 * 4)
