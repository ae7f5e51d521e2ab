# SPDX-License-Identifier: GPL-2.0
"""What only a GPU can run: a wheel's fastest kernels and Triton's, against the CPU."""

import unittest

import torch
import triton
import triton.language as tl
from torch.nn.functional import scaled_dot_product_attention
from torch.testing import assert_close

from_hopper_on = unittest.skipIf(torch.cuda.get_device_capability() < (9, 0), "it needs Hopper")
SIDE, TILE = 256, 64


@triton.jit
def multiply_tiles(a, b, c, depth, tile: tl.constexpr):
    row, column = tl.program_id(0) * tile, tl.program_id(1) * tile
    total = tl.zeros((tile, tile), tl.float32)
    for k in range(0, depth, tile):
        total = tl.dot(a.load([row, k]), b.load([k, column]), total)
    c.store([row, column], total.to(tl.float16))


def close(got, expected, error):
    assert_close(got.float().cpu(), expected.float(), atol=error, rtol=error)


class MachineCode(unittest.TestCase):
    def setUp(self):
        torch.manual_seed(0)

    def test_attention_with_default_settings(self):
        for dtype in (torch.bfloat16, torch.float16, torch.float32):
            inputs = [torch.randn(2, 8, SIDE, 64).to(dtype) for _ in "qkv"]
            expected = scaled_dot_product_attention(*(x.float() for x in inputs), is_causal=True)
            got = scaled_dot_product_attention(*(x.cuda() for x in inputs), is_causal=True)
            close(got, expected, 3e-2)

    @torch.no_grad()
    def test_a_compiled_model_that_replays_graphs(self):
        layers = torch.nn.Linear(SIDE, 512), torch.nn.GELU(), torch.nn.LayerNorm(512)
        model, inputs = torch.nn.Sequential(*layers), torch.randn(4, 32, SIDE)
        expected, compiled = model(inputs), torch.compile(model.cuda(), mode="reduce-overhead")
        for each, wanted in zip(inputs, expected, strict=True):
            close(compiled(each.cuda()), wanted, 1e-3)

    @from_hopper_on
    def test_a_product_of_8_bit_floats(self):
        a, one = torch.randn(SIDE, SIDE).to(torch.float8_e4m3fn), torch.ones((), device="cuda")
        got = torch._scaled_mm(a.cuda(), a.cuda().t(), one, one, out_dtype=torch.float32)
        close(got, a.float() @ a.float().t(), 0.1)

    @from_hopper_on
    def test_grouped_products(self):
        """Mixture-of-experts models use these. Their kernel needs tensor maps."""
        a = torch.randn(4, TILE, TILE).bfloat16()
        close(torch._grouped_mm(a.cuda(), a.cuda().mT), a.float() @ a.float().mT, 5e-2)

    @from_hopper_on
    def test_tritons_tensor_descriptors_alone_and_in_clusters(self):
        from triton.tools.tensor_descriptor import TensorDescriptor

        a, b = (torch.randn(SIDE, SIDE).half() for _ in "ab")
        for cluster in (1, 2):
            tensors = a.cuda(), b.cuda(), torch.zeros_like(a, device="cuda")
            tiled = [TensorDescriptor.from_tensor(x, [TILE, TILE]) for x in tensors]
            multiply_tiles[SIDE // TILE, SIDE // TILE](*tiled, SIDE, TILE, num_ctas=cluster)
            close(tensors[2], a.float() @ b.float(), 5e-2)


if __name__ == "__main__":
    unittest.main()
