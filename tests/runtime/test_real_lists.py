"""Native code reads and writes a caller's long list in place, and sees every oddity in it."""

import copy
import sys

import numpy as np
import pytest

import dy2st
from comparing import described, outcome
from dy2st_runtime.native.main import host_calls

LENGTH = 40
NUMBERS = [float, int, bool, np.float64, np.float32, np.float16, np.int8, np.uint64, complex]


class Loud(float):
    def __mul__(self, other):
        return -1.0


def last_and_total(items, index):
    total = items[0] * 1
    for item in items:
        total = total + item * 2
    return total, items[index], len(items)


def shift(items, index):
    for position in range(1, len(items)):
        items[position - 1] = items[position]
    items[index] = 0.5
    return items[0]


def assert_as_python(function, usual, *others):
    compiled = dy2st.to_static(function, backend="native")
    for arguments in [usual, usual, *others]:
        ours, pythons = copy.deepcopy(arguments), copy.deepcopy(arguments)
        with np.errstate(all="ignore"):
            actual, expected = outcome(compiled, *ours), outcome(function, *pythons)
        assert described((actual, ours), {}) == described((expected, pythons), {})
    assert compiled.stats.captures


@pytest.mark.parametrize("function", [last_and_total, shift])
@pytest.mark.parametrize("number", NUMBERS)
def test_any_kind_of_number_at_any_index(function, number):
    items = [number(i % 3) for i in range(LENGTH)]
    indices = [-1, 0, LENGTH - 1, -LENGTH, LENGTH, -LENGTH - 1, 2**63 - 1, -(2**63)]

    assert_as_python(function, (items, 3), *((items, index) for index in indices))


@pytest.mark.parametrize("function", [last_and_total, shift])
@pytest.mark.parametrize("number", [float, int])
@pytest.mark.parametrize(
    "odd", [True, 7, 7.5, 2**63, -(2**70), np.float64(2), Loud(3), [7], None], ids=repr
)
def test_an_item_of_another_kind(function, number, odd):
    items = [number(i) for i in range(LENGTH)]

    assert_as_python(function, (items, 3), ([*items[:20], odd, *items[20:]], 20))


def test_what_is_overwritten_is_let_go():
    def fill(items):
        for position in range(len(items)):
            items[position] = position * 0.5

    compiled, number = dy2st.to_static(fill, backend="native", full_graph=True), float("1.25")
    compiled([0.0] * LENGTH)
    before = sys.getrefcount(number)
    for _ in range(3):
        compiled(items := [number] * LENGTH)

    assert items == [position * 0.5 for position in range(LENGTH)]
    assert sys.getrefcount(number) == before


@pytest.mark.parametrize("function", [last_and_total, shift])
def test_no_item_takes_a_call_of_python(function, monkeypatch):
    calls, callable_for = [], host_calls.callable_for

    def counted(node):
        def call(*operands):
            calls.append(node)
            return callable_for(node)(*operands)

        return call

    monkeypatch.setattr(host_calls, "callable_for", counted)
    compiled = dy2st.to_static(function, backend="native", full_graph=True)

    assert compiled([0.5] * 1000, 3) == function([0.5] * 1000, 3)
    assert len(calls) < 10
