# SPDX-License-Identifier: GPL-2.0
"""Interleaved measurements, and their ratios with confidence intervals."""

import random
import statistics


def interleave(rounds, **arms):
    """Calls each arm once a round, in a changing order. The first round only warms up."""
    chance, samples = random.Random(0), {name: [] for name in arms}
    for _ in range(rounds + 1):
        for name in chance.sample(list(arms), len(arms)):
            samples[name].append(arms[name]())
    return {name: values[1:] for name, values in samples.items()}


class Ratio:
    """The median of the rounds' ratios, and its 95% bootstrap interval."""

    def __init__(self, ours, theirs):
        chance, ratios = random.Random(0), [a / b for a, b in zip(ours, theirs, strict=True)]
        medians = sorted(
            statistics.median(chance.choices(ratios, k=len(ratios))) for _ in range(400)
        )
        self.value, self.low, self.high = statistics.median(ratios), medians[10], medians[-11]
        self.times = statistics.median(ours), statistics.median(theirs)

    def __str__(self):
        ours, theirs = (f"{seconds * 1000:,.2f} ms" for seconds in self.times)
        return f"{self.value:.3f}x [{self.low:.3f}, {self.high:.3f}] ({ours} beside {theirs})"


def goal(text, met):
    print(f"{text}: {'met' if met else 'NOT MET'}", flush=True)
    return met
