"""What is in a container, and what counts as one, is for Python to say."""

import collections
import enum
import itertools
import operator

import numpy as np
import pytest

import dy2st
from comparing import outcome, whole

Pair = collections.namedtuple("Pair", "first second")


class Unlisted:
    __iter__ = __contains__ = None

    def __getitem__(self, position):
        return [1, 2][position]


class Disguised(tuple):
    def __iter__(self):
        return iter([8, 9])


class Word(enum.StrEnum):
    AB = "ab"


@whole
def test_a_key_is_found_by_its_exact_value_though_numpy_would_call_it_equal(x):
    narrow, table = np.float32(x[0] * 0 + 0.1), {0.1: "tenth", 1.5: "more"}
    for key in (narrow, x[0] * 0 + 0.1, np.float32(x[0])):
        x = np.append(x, [key in table, key in {0.1, 1.5}, table.get(key) is None])
        x = np.append(x, [key in table.keys(), (key, "tenth") in table.items()])  # noqa: SIM118
    return x, narrow in [0.1], narrow in {"a": 0.1}.values(), 0.1 in {np.float32(0.1)}


@pytest.mark.parametrize(
    "use",
    [
        lambda each: 1 in each,
        lambda each: each in {1, 2},
        lambda each: [*each],
        lambda each: {**each},
        lambda each: list(reversed(each)),
        lambda each: operator.eq(each, (1, 2)),
        lambda each: divmod(2, each),
    ],
)
@pytest.mark.parametrize("frontend", ["bytecode", "ast"])
def test_odd_containers_give_what_they_give_in_python(use, frontend):
    odd = Unlisted(), Disguised((1, 2)), Word.AB, Pair(1, 2), [("a", 1)], 1.5

    for each in (*odd, np.array([1])):
        compiled = dy2st.to_static(use, frontend=frontend, backend="interpreter")

        assert repr(outcome(compiled, each)) == repr(outcome(use, each)), each
        assert compiled.stats.captures


@pytest.mark.parametrize("use", [lambda x: list(x), lambda x: [*x], lambda x: 1 in x])
def test_a_scalar_that_takes_an_index_is_no_empty_sequence(use):
    scalar = np.longdouble(1)

    assert repr(outcome(dy2st.to_static(use), scalar)) == repr(outcome(use, scalar))


@pytest.mark.parametrize("stop", [1.5, "a", np.uint8(1)])
def test_the_bounds_of_islice_are_indices(stop):
    def first(x, stop):
        return list(itertools.islice(x, stop))

    x = np.ones(3)

    assert repr(outcome(dy2st.to_static(first), x, stop)) == repr(outcome(first, x, stop))
