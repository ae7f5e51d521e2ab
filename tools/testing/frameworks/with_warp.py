# SPDX-License-Identifier: GPL-2.0
"""Warp's kernels, gradients and graphs, against NumPy."""

import numpy as np
import warp as wp
from verdict import agrees


@wp.kernel
def squares(values: wp.array(dtype=float), total: wp.array(dtype=float)):
    wp.atomic_add(total, 0, values[wp.tid()] * values[wp.tid()])


wp.set_device("cuda:0")
a = np.random.default_rng(0).standard_normal(512, np.float32)
values, total = wp.array(a, requires_grad=True), wp.zeros(1, requires_grad=True)
with wp.Tape() as tape:
    wp.launch(squares, len(a), [values, total])
agrees("a kernel", total.numpy(), [a @ a], 1e-4)
tape.backward(total)
agrees("its gradient", values.grad.numpy(), 2 * a)

with wp.ScopedCapture() as capture:
    wp.launch(squares, len(a), [values, total])
for _ in range(2):
    wp.capture_launch(capture.graph)
agrees("a graph", total.numpy(), [3 * a @ a], 1e-4)
