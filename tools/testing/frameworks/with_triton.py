# SPDX-License-Identifier: GPL-2.0
"""Triton's vector addition, softmax and matrix product, against the CPU."""

import torch
import triton
import triton.language as tl
from verdict import agrees


@triton.jit
def add(out, a, b, count, block: tl.constexpr):
    at = tl.program_id(0) * block + tl.arange(0, block)
    inside = at < count
    tl.store(out + at, tl.load(a + at, inside) + tl.load(b + at, inside), inside)


@triton.jit
def softmax(out, rows, width, block: tl.constexpr):
    inside = tl.arange(0, block) < width
    at = tl.program_id(0) * width + tl.arange(0, block)
    row = tl.load(rows + at, inside, -float("inf"))
    powers = tl.exp(row - tl.max(row))
    tl.store(out + at, powers / tl.sum(powers), inside)


@triton.jit
def multiply(out, a, b, side, tile: tl.constexpr):
    steps = tl.arange(0, tile)
    rows = (tl.program_id(0) * tile + steps)[:, None]
    columns = (tl.program_id(1) * tile + steps)[None, :]
    total = tl.zeros((tile, tile), tl.float32)
    for k in range(0, side, tile):
        left = tl.load(a + rows * side + k + steps[None, :])
        total = tl.dot(left, tl.load(b + (k + steps[:, None]) * side + columns), total)
    tl.store(out + rows * side + columns, total)


def result(kernel, grid, inputs, *numbers):
    out = torch.zeros(inputs[0].shape).cuda()
    kernel[grid](out, *(each.cuda() for each in inputs), *numbers)
    return out.cpu()


torch.manual_seed(0)
a, b = torch.randn(2, 5000)
agrees("vector addition", result(add, (5,), (a, b), len(a), 1024), a + b)
rows = torch.randn(16, 781)
agrees("softmax", result(softmax, (16,), (rows,), 781, 1024), rows.softmax(1))
# Triton multiplies float32 as TF32.
for dtype, error in {torch.float16: 1e-3, torch.float32: 5e-2}.items():
    a, b = torch.randn(2, 128, 128).to(dtype)
    got = result(multiply, (4, 4), (a, b), 128, 32)
    agrees(f"a product in {dtype}", got, a.float() @ b.float(), error)
