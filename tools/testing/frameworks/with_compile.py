# SPDX-License-Identifier: GPL-2.0
"""torch.compile(mode="reduce-overhead"), which replays CUDA graphs, against the CPU."""

import copy

import torch
from torch import nn
from verdict import agrees

torch.manual_seed(0)
model = nn.Sequential(nn.Linear(32, 64), nn.GELU(), nn.LayerNorm(64), nn.Linear(64, 8))
compiled = torch.compile(copy.deepcopy(model).cuda(), mode="reduce-overhead")
# The first call warms up, the second records a graph, and the rest replay it.
batches = torch.randn(5, 16, 32)

with torch.no_grad():
    got = torch.stack([compiled(batch.cuda()).cpu() for batch in batches])
    agrees("inference", got, model(batches), 1e-4)


def losses(network, device):
    optimizer = torch.optim.SGD(network.parameters(), 0.1)
    for batch in batches:
        optimizer.zero_grad()
        loss = network(batch.to(device)).square().mean()
        loss.backward()
        optimizer.step()
        yield loss.item()


agrees("training", list(losses(compiled, "cuda")), list(losses(model, "cpu")), 1e-4)
