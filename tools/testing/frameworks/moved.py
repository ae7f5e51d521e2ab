# SPDX-License-Identifier: GPL-2.0
"""Trains a network twice, and is moved during the second run. The losses must be the same.

Under `mig-local --movable` it asks for its moves itself. In a guest with --move-to it prints
"move me" and trains on, and waits for a line of input before its last steps.
"""

import argparse
import os
import sys
from pathlib import Path

import torch
from torch import nn

sys.path.append(str(Path(__file__).resolve().parents[1] / "programs"))
from moves import move

STEPS = 8


def ask_for_moves(step):
    if "MIG_LOCAL_MOVE" in os.environ:
        assert step % 3 or (outcome := move()) == "moved", outcome
    elif step == 2:
        print("move me", flush=True)
    elif step == STEPS - 3:
        sys.stdin.readline()


def network(wide):
    if not wide:
        return nn.Sequential(nn.Linear(16, 32), nn.GELU(), nn.Dropout(0.1), nn.Linear(32, 4))
    images = nn.Unflatten(1, (1, 4, 4)), nn.Conv2d(1, 64, 3), nn.BatchNorm2d(64), nn.Flatten(2)
    attention = nn.TransformerEncoderLayer(64, 4, batch_first=True)
    return nn.Sequential(*images, nn.Linear(4, 64), attention, nn.Flatten(), nn.Linear(4096, 4))


def train(args, between_steps):
    torch.manual_seed(0)
    model = network(args.wide).cuda()
    inputs, labels = torch.randn(32, 16, device="cuda"), torch.arange(32, device="cuda") % 4
    optimizer = torch.optim.Adam(model.parameters(), lr=0.002, capturable=args.graph)

    def step():
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(model(inputs), labels)
        loss.backward()
        optimizer.step()
        return loss.detach()

    losses, graph = [], None
    for number in range(STEPS):
        if args.graph and number == 2:
            with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
                loss = step()
        if graph:
            graph.replay()
        else:
            loss = step()
        between_steps(number)
        losses.append(loss.item())
    return losses


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--wide", action="store_true", help="add a convolution and attention")
parser.add_argument("--graph", action="store_true", help="capture the step in a CUDA graph")
options = parser.parse_args()
os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"
torch.use_deterministic_algorithms(options.wide)
expected, got = train(options, lambda step: None), train(options, ask_for_moves)
if "MIG_KERNELS_DO_NOT_RUN" in os.environ:
    print("launched: both runs")
else:
    assert got == expected and got[-1] < got[0], (got, expected)
    print(f"correct: in both runs the loss went from {got[0]} to {got[-1]}")
