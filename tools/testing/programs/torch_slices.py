# SPDX-License-Identifier: GPL-2.0
"""PyTorch on two devices, against the CPU."""

import copy
import unittest
import warnings

import torch
import torch.cuda.comm
from torch import nn

DEVICES = "cuda:0", "cuda:1"


def same(found, expected):
    torch.testing.assert_close(found.cpu(), expected, rtol=1e-3, atol=1e-4)


class Split(nn.Module):
    """Its layers take turns on the two devices, and each has a convolution and a product."""

    def __init__(self):
        super().__init__()
        self.layers = nn.ModuleList(
            [
                nn.Sequential(nn.Conv2d(2, 4, 3), nn.ReLU()),
                nn.Sequential(nn.Conv2d(4, 4, 3), nn.Flatten(), nn.Linear(16, 16), nn.Tanh()),
                nn.Linear(16, 3),
            ]
        )

    def spread(self):
        for index, layer in enumerate(self.layers):
            layer.to(DEVICES[index % 2])
        return self

    def forward(self, x):
        for layer in self.layers:
            x = layer(x.to(next(layer.parameters()).device))
        return x


def train(model, inputs):
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    for _ in range(3):
        optimizer.zero_grad()
        model(inputs).square().mean().backward()
        optimizer.step()
    return [*model.parameters(), *(weights.grad for weights in model.parameters())]


class TwoDevices(unittest.TestCase):
    def setUp(self):
        torch.manual_seed(0)
        warnings.filterwarnings("ignore", r"\s*There is an imbalance")
        self.enterContext(torch.backends.cudnn.flags(enabled=True, allow_tf32=False))

    def test_there_are_two(self):
        self.assertEqual(torch.cuda.device_count(), 2)
        self.assertEqual(len({str(torch.cuda.get_device_properties(d).uuid) for d in DEVICES}), 2)
        self.assertFalse(torch.cuda.can_device_access_peer(0, 1))

    def test_each_computes(self):
        a = torch.randn(16, 16)
        for device in DEVICES:
            found = (a.to(device) @ a.to(device)).relu().sum(0)
            self.assertEqual(str(found.device), device)
            same(found, (a @ a).relu().sum(0))

    def test_tensors_move_between_them(self):
        a = torch.randn(64, 48)
        for one, other in DEVICES, DEVICES[::-1]:
            same((a.to(one) * 2).to(other) + 1, a * 2 + 1)
            same(a.to(one).t()[::2].to(other, torch.float64), a.t()[::2].double())
            pinned = torch.empty_like(a, pin_memory=True)
            moved = a.pin_memory().to(one, non_blocking=True).to(other, non_blocking=True)
            pinned.copy_(moved, non_blocking=True)
            torch.cuda.synchronize(other)
            same(pinned, a)

    def test_a_stream_waits_for_one_of_the_other(self):
        first, second = map(torch.cuda.Stream, DEVICES)
        with torch.cuda.stream(first):
            x = torch.ones(4096, device=DEVICES[0])
            for _ in range(20):
                x += 1
            pinned = x.to("cpu", non_blocking=True)
        second.wait_stream(first)
        with torch.cuda.stream(second):
            same(pinned.to(DEVICES[1], non_blocking=True), torch.full((4096,), 21.0))

    def test_a_model_that_is_split_across_them_trains(self):
        model, inputs = Split(), torch.randn(4, 2, 6, 6)
        found = train(copy.deepcopy(model).spread(), inputs)
        self.assertEqual({str(each.device) for each in found}, set(DEVICES))
        for one, expected in zip(found, train(model, inputs), strict=True):
            same(one, expected)

    def test_data_parallel(self):
        model = nn.Sequential(nn.Linear(8, 8), nn.ReLU(), nn.Linear(8, 2))
        inputs = torch.randn(6, 8)
        found = train(nn.DataParallel(copy.deepcopy(model).cuda()), inputs.cuda())
        for one, expected in zip(found, train(model, inputs), strict=True):
            same(one, expected)

    def test_sums_of_short_floats(self):
        for kind in torch.float16, torch.bfloat16:
            parts = torch.randn(2, 999).to(kind)
            found = torch.cuda.comm.reduce_add([parts[i].to(DEVICES[i]) for i in (0, 1)], 1)
            self.assertTrue(torch.equal(found.cpu(), parts[0] + parts[1]))


if __name__ == "__main__":
    unittest.main()
