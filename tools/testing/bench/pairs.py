# SPDX-License-Identifier: GPL-2.0
"""Interleaved measurements, their ratios with confidence intervals, and goals for those."""

import random
import statistics
from dataclasses import dataclass

MET, MISSED = ": met", ": NOT MET"


def interleave(rounds, goals=(), most_rounds=0, **arms):
    """Calls each arm once a round, in a changing order. The first round only warms up.

    While the interval of one of the goals straddles its bound, the rounds are doubled, up to
    most_rounds. Looking after every round would sooner or later find a lucky interval.
    """
    chance, samples = random.Random(0), {name: [] for name in arms}

    def take(count):
        for _ in range(count):
            for name in chance.sample(list(arms), len(arms)):
                samples[name].append(arms[name]())
        return {name: values[1:] for name, values in samples.items()}

    got = take(rounds + 1)
    while rounds < most_rounds and any(each.straddles(got) for each in goals):
        more = min(rounds, most_rounds - rounds)
        got, rounds = take(more), rounds + more
    return got


class Median:
    """The median of some values, and its 95% bootstrap interval."""

    def __init__(self, values):
        chance, self.rounds = random.Random(0), len(values)
        medians = sorted(
            statistics.median(chance.choices(values, k=len(values))) for _ in range(400)
        )
        self.value, self.low, self.high = statistics.median(values), medians[10], medians[-11]

    def __str__(self):
        return f"{self.value:.4g} [{self.low:.4g}, {self.high:.4g}]"


def duration(seconds):
    return f"{seconds * 1e3:,.2f} ms" if seconds >= 1e-3 else f"{seconds * 1e6:.2f} us"


class Ratio(Median):
    """The median of the rounds' ratios of two times."""

    def __init__(self, ours, theirs):
        super().__init__([a / b for a, b in zip(ours, theirs, strict=True)])
        self.times = statistics.median(ours), statistics.median(theirs)

    def __str__(self):
        ours, theirs = map(duration, self.times)
        return f"{self.value:.3f}x [{self.low:.3f}, {self.high:.3f}] ({ours} beside {theirs})"


def goal(text, met):
    """Prints the line from which summary.py makes a row."""
    print(text + (MET if met else MISSED), flush=True)
    return met


@dataclass
class Bound:
    """A goal for one arm's samples, or for their ratio to those of the arm named by beside."""

    text: str
    bound: float
    arm: str
    beside: str = ""

    def interval(self, samples):
        ours = samples[self.arm]
        return Ratio(ours, samples[self.beside]) if self.beside else Median(ours)

    def straddles(self, samples):
        got = self.interval(samples)
        return self.allows(got.low) != self.allows(got.high)

    def judge(self, samples):
        """It is met only if the whole interval is within the bound."""
        got, unit = self.interval(samples), "x" if self.beside else ""
        doubt = ", undecided" if self.straddles(samples) else ""
        return goal(
            f"{self.text}: {got} in {got.rounds} rounds{doubt}, "
            f"goal {self.words} {self.bound}{unit}",
            self.allows(got.low) and self.allows(got.high),
        )


class AtMost(Bound):
    words = "at most"

    def allows(self, value):
        return value <= self.bound


class Under(Bound):
    words = "under"

    def allows(self, value):
        return value < self.bound


class AtLeast(Bound):
    words = "at least"

    def allows(self, value):
        return value >= self.bound


def decide(goals, rounds, most_rounds, **arms):
    """Measures and judges. Returns whether each goal is met."""
    samples = interleave(rounds, goals, most_rounds, **arms)
    return [each.judge(samples) for each in goals]
