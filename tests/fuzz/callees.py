"""What generated programs call besides NumPy: the kinds of function that users write themselves."""

import pickle

import numpy as np


def capped(x, limit=2):
    if x.size == 0:
        return x
    if abs(x).max() > limit:
        return x / 2
    return x[::-1]


def bump(x, position, by=1):
    """Writes to its argument, and hands it back."""
    x[position % len(x)] += by
    return x


def halved(x):
    for trips in range(5):
        if not (abs(x) > 1).any():
            return x * trips
        x = x / 2
    return x


def element_or(x, position, default):
    try:
        return x[position]
    except IndexError:
        return default


def neighbours(x):
    for position in range(1, len(x)):
        yield x[position - 1], x[position]


def through_bytes(x):
    """A graph break."""
    return pickle.loads(pickle.dumps(np.ascontiguousarray(x)))


class Tally:
    def __init__(self, start):
        self.total, self.count = start, 0

    def add(self, x):
        self.total = self.total + x
        self.count += 1

    @property
    def mean(self):
        return self.total / self.count
