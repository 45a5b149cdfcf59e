"""Which operand answers a binary operator, for objects that meet numbers, arrays and sequences."""

import collections
import copy
import dataclasses
import enum
import operator

import numpy as np
import pytest

import dy2st
from comparing import outcome, whole

Pair = collections.namedtuple("Pair", "first second")


class Metres(float):
    pass


class Count(int):
    def __rmul__(self, other):
        return "the count's turn"


class Row(list):
    def __add__(self, other):
        return "the row's turn"


class Level(enum.IntEnum):
    TWO = 2

    def __rmul__(self, other):
        return "the member's turn"


@dataclasses.dataclass
class Repeats:
    def __index__(self):
        return 2


@dataclasses.dataclass
class Reflecting:
    def __radd__(self, other):
        return "the reflected sum"

    def __rmul__(self, other):
        return "the reflected product"


class Urgent(Reflecting):
    @property
    def __array_priority__(self):
        return 100


DATA = [2, 2.0, "a", (1, 2), [1, 2], np.float64(2), np.int64(2), np.array([1.0, 2.0])]
OBJECTS = [
    *(Metres(2), Count(2), Row([3, 4]), Pair(3, 4), Level.TWO),
    *(Repeats(), Reflecting(), Urgent(), np.longdouble(2)),
]


@pytest.mark.parametrize("name", ["add", "iadd", "mul", "imul", "eq", "ne", "lt"])
@pytest.mark.parametrize("subject", OBJECTS, ids=lambda subject: type(subject).__name__)
def test_the_operand_answers_that_does_in_python(subject, name):
    binary = getattr(operator, name)

    for other in (*DATA, subject):
        for operands in ((subject, other), (other, subject)):
            compiled = dy2st.to_static(lambda a, b: binary(a, b), backend="interpreter")

            actual = outcome(compiled, *map(copy.copy, operands))

            assert repr(actual) == repr(outcome(binary, *map(copy.copy, operands))), operands
            assert compiled.stats.captures


@whole
def test_a_sequence_joins_and_repeats_only_if_the_other_operand_refuses(x, t):
    return [t] + Reflecting(), (t,) * Reflecting(), Pair(t, 1.0) + x[:2], Pair(t, 1.0) * 2  # noqa: RUF005
