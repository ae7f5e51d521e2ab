# SPDX-License-Identifier: GPL-2.0
"""PyTorch on whichever allocator PYTORCH_CUDA_ALLOC_CONF names, against the CPU.

usage: torch_allocators.py [MIB]      the size of its largest tensor
"""

import copy
import sys

import torch


def grow_and_shrink(mib):
    """An expandable segment is made of mappings of 2 or 20 MiB, which these tensors straddle."""
    kept = []
    for size in 1 << 10, 3 << 18, mib << 16, mib << 18:
        host = torch.arange(size, dtype=torch.int32)
        kept.append((host, host.cuda().clone()))
        torch.cuda.empty_cache()
    for host, device in kept:
        assert torch.equal(device.cpu(), host)
    del kept, device
    torch.cuda.empty_cache()


def train(model, inputs, steps=3):
    optimizer, losses = torch.optim.SGD(model.parameters(), 0.1), []
    for _ in range(steps):
        optimizer.zero_grad()
        loss = model(inputs).square().mean()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return torch.tensor(losses)


def replay():
    source, graph = torch.ones(256, device="cuda"), torch.cuda.CUDAGraph()
    (source * 2 + 1).sum()
    with torch.cuda.graph(graph):
        result = (source * 2 + 1).sum()
    for value in 2, 3:
        source.fill_(value)
        graph.replay()
        assert result.item() == 256 * (2 * value + 1), result


def main(mib="48"):
    torch.manual_seed(0)
    grow_and_shrink(int(mib))
    model = torch.nn.Sequential(torch.nn.Linear(16, 32), torch.nn.ReLU(), torch.nn.Linear(32, 4))
    inputs = torch.randn(8, 16)
    found = train(copy.deepcopy(model).cuda(), inputs.cuda())
    torch.testing.assert_close(found, train(model, inputs), rtol=1e-3, atol=1e-5)
    replay()
    backend = torch.cuda.get_allocator_backend()
    grows = backend == "native" and any(s["is_expandable"] for s in torch.cuda.memory_snapshot())
    print(f"correct: {'expandable' if grows else backend}")


if __name__ == "__main__":
    main(*sys.argv[1:])
