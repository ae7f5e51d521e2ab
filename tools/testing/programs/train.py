# SPDX-License-Identifier: GPL-2.0
"""Trains a small network with tinygrad, on the device that DEV names, and prints the losses.

usage: train.py [STEPS]
"""

import json
import math
import random
import sys

from tinygrad import Context, Device, Tensor, TinyJit

SAMPLES, HIDDEN, RATE = 32, 16, 0.5
rng = random.Random(1)


def noise(rows, columns):
    return [[rng.uniform(-1, 1) for _ in range(columns)] for _ in range(rows)]


points = noise(SAMPLES, 2)
x = Tensor(points).realize()
y = Tensor([[math.sin(2 * a) * 0.5 + b * b] for a, b in points]).realize()
weights = [Tensor(noise(*shape)).realize() for shape in ((2, HIDDEN), (1, HIDDEN), (HIDDEN, 1))]


# From the third call on, TinyJit replays the step as a CUDA graph.
@TinyJit
def step():
    first, bias, second = weights
    loss = ((x @ first + bias).tanh() @ second / 4 - y).square().mean()
    gradients = loss.gradient(*weights)
    Tensor.realize(loss, *gradients)
    for weight, gradient in zip(weights, gradients, strict=True):
        weight.assign(weight - RATE * gradient).realize()
    return loss


with Context(TRAINING=1):
    losses = [step().item() for _ in range(int(sys.argv[1]) if sys.argv[1:] else 30)]
print(json.dumps({"device": Device.DEFAULT, "losses": losses}))
