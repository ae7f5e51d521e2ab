# SPDX-License-Identifier: GPL-2.0
"""PyTorch in eager mode, against the CPU."""

import copy
import unittest
from concurrent.futures import ThreadPoolExecutor

import torch
from torch import nn
from torch.testing import assert_close

CLOSE = {"rtol": 1e-4, "atol": 1e-4, "check_device": False}


def perceptron():
    return nn.Sequential(nn.Linear(16, 32), nn.GELU(), nn.LayerNorm(32), nn.Linear(32, 4))


def step(model, optimizer, inputs, labels):
    optimizer.zero_grad()
    loss = nn.functional.cross_entropy(model(inputs), labels)
    loss.backward()
    optimizer.step()
    return loss.detach()


def losses(model, inputs, device, steps=8, **options):
    model, inputs = copy.deepcopy(model).to(device), inputs.to(device)
    labels = torch.arange(len(inputs), device=device) % 4
    optimizer = torch.optim.Adam(model.parameters(), lr=0.02, **options)
    return torch.stack([step(model, optimizer, inputs, labels) for _ in range(steps)])


class Eager(unittest.TestCase):
    def setUp(self):
        torch.manual_seed(0)

    def test_the_device(self):
        self.assertEqual(torch.cuda.device_count(), 1)
        free, total = torch.cuda.mem_get_info()
        self.assertEqual(torch.cuda.get_device_properties(0).total_memory, total)
        self.assertTrue(0 < free <= total)

    def test_products(self):
        for dtype, error in (
            (torch.float64, 1e-10),
            (torch.float32, 1e-4),
            (torch.complex64, 1e-4),
            (torch.float16, 1e-2),
            (torch.bfloat16, 1e-1),
        ):
            a, b = torch.randn(3, 24, 40, dtype=dtype), torch.randn(3, 40, 16, dtype=dtype)
            for name, product in {
                "mm": lambda a, b: a[0] @ b[0],
                "bmm": lambda a, b: a @ b,
                "mv": lambda a, b: a[0] @ b[0, :, 0],
                "dot": lambda a, b: a[0, 0] @ b[0, :, 0],
                "linear": lambda a, b: nn.functional.linear(a, b[0].T, b[1, 0]),
            }.items():
                with self.subTest(name, dtype=dtype):
                    got = product(a.cuda(), b.cuda()).cpu()
                    assert_close(got, product(a, b), rtol=error, atol=error)

    def test_streams_and_events(self):
        x = torch.randn(64, 64)
        first, second = torch.cuda.Stream(), torch.cuda.Stream(priority=-1)
        began, ready, ended = (torch.cuda.Event(enable_timing=True) for _ in range(3))
        with torch.cuda.stream(first):
            began.record()
            y = x.cuda()
            for _ in range(10):
                y = torch.tanh(y @ y.T / 8)
            ready.record()
        with torch.cuda.stream(second):
            ready.wait()
            z = y.sum(0)
            ended.record()
        ended.synchronize()
        self.assertTrue(ready.query() and second.query())
        self.assertGreater(began.elapsed_time(ended), 0)
        for _ in range(10):
            x = torch.tanh(x @ x.T / 8)
        assert_close(z.cpu(), x.sum(0), rtol=1e-3, atol=1e-3)

    def test_pinned_memory(self):
        # The second is more than a channel holds.
        for count in (1000, 5 << 20):
            source = torch.arange(count, dtype=torch.int32).pin_memory()
            target = torch.zeros(count, dtype=torch.int32, pin_memory=True)
            self.assertTrue(source.is_pinned() and not torch.zeros(1).is_pinned())
            there = source.to("cuda", non_blocking=True)
            there[::1000] += 1
            target.copy_(there, non_blocking=True)
            torch.cuda.synchronize()
            source[::1000] += 1
            self.assertTrue(torch.equal(target, source))

    def test_a_data_loader(self):
        # The batches that it holds at once are more than a channel does.
        data, copies = torch.randn(32, 1 << 17), []
        for batch in torch.utils.data.DataLoader(data, 4, num_workers=2, pin_memory=True):
            self.assertTrue(batch.is_pinned())
            copies.append(batch.to("cuda", non_blocking=True))
        self.assertTrue(torch.equal(torch.cat([each.cpu() for each in copies]), data))

    def test_threads(self):
        def work(x):
            with torch.cuda.stream(torch.cuda.Stream()):
                return (x.cuda() @ x.cuda()).cpu()

        inputs = torch.randn(8, 32, 32)
        with ThreadPoolExecutor(4) as pool:
            assert_close(torch.stack(list(pool.map(work, inputs))), inputs @ inputs, **CLOSE)

    def test_running_out_of_memory(self):
        with self.assertRaises(torch.OutOfMemoryError):
            torch.empty(2 * torch.cuda.mem_get_info()[1], dtype=torch.uint8, device="cuda")
        self.assertEqual(torch.ones(5, device="cuda").sum().item(), 5)

    def test_random_numbers(self):
        first = torch.randn(4096, device="cuda")
        torch.manual_seed(0)
        self.assertTrue(torch.equal(first, torch.randn(4096, device="cuda")))
        assert_close(torch.std_mean(first.cpu()), (torch.tensor(1.0), torch.tensor(0.0)),
                     rtol=0, atol=0.06)  # fmt: skip

    def test_adam(self):
        model, inputs = perceptron(), torch.randn(32, 16)
        expected = losses(model, inputs, "cpu")
        self.assertLess(expected[-1], expected[0] / 2)
        for options in ({}, {"fused": True}):
            assert_close(losses(model, inputs, "cuda", **options), expected, **CLOSE)

    def test_a_graph(self):
        model = perceptron().requires_grad_(False)
        there, inputs = copy.deepcopy(model).cuda(), torch.zeros(8, 16, device="cuda")
        there(inputs)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            outputs = there(inputs)
        for batch in torch.randn(3, 8, 16):
            inputs.copy_(batch)
            graph.replay()
            assert_close(outputs, model(batch), **CLOSE)

    def test_a_graph_that_trains(self):
        model, inputs = perceptron(), torch.randn(32, 16)
        expected = losses(model, inputs, "cpu")
        optimizer = torch.optim.Adam(model.cuda().parameters(), lr=0.02, capturable=True)
        arguments = model, optimizer, inputs.cuda(), torch.arange(32, device="cuda") % 4
        side, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            got = [step(*arguments)]
        with torch.cuda.graph(graph, stream=side):
            loss = step(*arguments)
        for _ in expected[1:]:
            graph.replay()
            got.append(loss.clone())
        assert_close(torch.stack(got), expected, **CLOSE)

    def test_convolutions_without_cudnn(self):
        model = nn.Sequential(
            nn.Conv2d(3, 8, 3, bias=False), nn.BatchNorm2d(8), nn.ReLU(), nn.MaxPool2d(2),
            nn.Flatten(), nn.Linear(8 * 3 * 3, 4),
        )  # fmt: skip
        images = torch.randn(8, 3, 8, 8)
        with torch.backends.cudnn.flags(enabled=False):
            assert_close(losses(model, images, "cuda", 3), losses(model, images, "cpu", 3), **CLOSE)


if __name__ == "__main__":
    unittest.main()
