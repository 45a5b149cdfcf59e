"""Symbolic sizes against Python's ints, on seeded random expressions."""

import itertools
import operator
import random

import pytest

from dy2st_ops import sizes
from dy2st_ops.relations import Comparison, Relation
from dy2st_ops.sizes import as_symbol, substitute, symbol

SYMBOLS = symbol(name="n"), symbol(least=2, name="m"), symbol(least=None, name="k")
POINTS = list(itertools.product((0, 1, 2, 7), (2, 3, 6), (-5, -1, 0, 1, 4)))

# Each symbolic function, its number of arguments, and what it means for ints.
FUNCTIONS = [
    *((function, 2, function) for function in (operator.add, operator.sub, operator.mul)),
    (sizes.floordiv, 2, operator.floordiv),
    (sizes.mod, 2, operator.mod),
    (sizes.minimum, 2, min),
    (sizes.maximum, 2, max),
    (sizes.if_negative, 3, lambda size, negative, otherwise: negative if size < 0 else otherwise),
]
MEANINGS = {
    Comparison.EQUAL: operator.eq,
    Comparison.AT_MOST: operator.le,
    Comparison.STRETCHES_TO: lambda left, right: left in (1, right),
    Comparison.BROADCASTS_WITH: lambda left, right: left == right or 1 in (left, right),
    Comparison.INDEXES: lambda left, right: -right <= left < right,
}


def expression(rng, depth):
    """A size, and its value at each point at which it divides by no zero."""
    if not depth or rng.random() < 0.2:
        if rng.random() < 0.35:
            constant = rng.randint(-3, 4)
            return constant, dict.fromkeys(POINTS, constant)
        which = rng.randrange(len(SYMBOLS))
        return SYMBOLS[which], {point: point[which] for point in POINTS}
    function, count, meaning = rng.choice(FUNCTIONS)
    arguments, tables = zip(*(expression(rng, depth - 1) for _ in range(count)), strict=True)
    divides = function in (sizes.floordiv, sizes.mod)
    points = [p for p in POINTS if all(p in t for t in tables) and (tables[1][p] or not divides)]
    return function(*arguments), {p: meaning(*(table[p] for table in tables)) for p in points}


def value_at(size, point):
    return substitute(size, dict(zip(map(as_symbol, SYMBOLS), point, strict=True)))


@pytest.mark.parametrize("seed", range(4))
def test_the_normal_form_keeps_the_value_and_the_lower_bound_holds(seed):
    rng = random.Random(seed)
    for _ in range(150):
        size, values = expression(rng, 3)
        bound = sizes.lower_bound(size)
        for point in rng.sample(list(values), min(len(values), 12)):
            assert value_at(size, point) == values[point], (size, point)
        assert bound is None or all(bound <= value for value in values.values()), size


@pytest.mark.parametrize("comparison", Comparison)
def test_a_verdict_holds_at_every_point(comparison):
    rng, verdicts = random.Random(comparison.value), set()
    for _ in range(600):
        (left, lefts), (right, rights) = expression(rng, 2), expression(rng, 2)
        verdicts.add(verdict := Relation(left, comparison, right).verdict())
        outcomes = {MEANINGS[comparison](lefts[p], rights[p]) for p in lefts.keys() & rights.keys()}
        assert verdict is None or outcomes <= {verdict}, (left, right)
    assert verdicts == {True, False, None}


def test_equal_sizes_have_one_form():
    n, m, _ = SYMBOLS
    assert (n + 1) * (n - 1) == n * n - 1
    assert n - n == 0
    assert sizes.floordiv(6 * n * m, 2 * m) == 3 * n
    assert sizes.mod(4 * n + 1, 2) == 1
    assert sizes.maximum(n, m) == sizes.maximum(m, n, 1)
    assert sizes.minimum(n, n + 1) == n
    assert sizes.broadcast(n, 1, n) == n
    assert sizes.broadcast(n, m) == m


def test_a_size_prints_as_a_formula():
    n, m, k = SYMBOLS
    assert repr(2 * m * n - sizes.maximum(k, 0) + 1) == "2*m*n - max(0, k) + 1"
