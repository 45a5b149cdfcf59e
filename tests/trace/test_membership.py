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


@pytest.mark.parametrize(
    "use", [lambda x: list(x), lambda x: [*x], lambda x: 1 in x, lambda x: reversed(x)]
)
def test_a_scalar_that_takes_an_index_is_no_empty_sequence(use):
    scalar = np.longdouble(1)

    assert repr(outcome(dy2st.to_static(use), scalar)) == repr(outcome(use, scalar))


@pytest.mark.parametrize("stop", [1.5, "a", np.uint8(1), np.array(2), np.array(2.0), np.arange(2)])
def test_the_bounds_of_islice_are_indices(stop):
    def first(x, stop):
        return list(itertools.islice(x, stop))

    x = np.ones(3)

    assert repr(outcome(dy2st.to_static(first), x, stop)) == repr(outcome(first, x, stop))


@pytest.mark.parametrize("size", [1, 2, 3])
@pytest.mark.parametrize("kind", [set, frozenset, list, lambda items: dict.fromkeys(items).keys()])
def test_an_intersection_keeps_the_equal_member_that_python_keeps(kind, size):
    def common(x):
        other, members = kind([1.0, 2.0, 3.0][:size]), {1, 2}
        members.intersection_update(other)
        return x + 1, sorted({1: 0, 2: 0}.keys() & other), sorted(members)

    compiled, x = dy2st.to_static(common), np.ones(2)

    assert repr(compiled(x)) == repr(common(x))
    assert not compiled.stats.graph_breaks


def test_isdisjoint_of_keys_stops_at_the_first_common_one():
    def rest(x):
        items = iter([0, 1, 2])
        return x + 1, {1: 0}.keys().isdisjoint(items), list(items)

    compiled, x = dy2st.to_static(rest), np.ones(2)

    assert repr(compiled(x)) == repr(rest(x))
    assert not compiled.stats.graph_breaks


@pytest.mark.parametrize("item", [1, (1,), [1, 2, 3], "ab", None, np.ones(3)])
@pytest.mark.parametrize("kind", [dict, collections.OrderedDict])
def test_a_dict_names_the_item_that_is_no_pair(kind, item):
    def made(item):
        return kind([(0, 0), item])

    def caught(item):
        try:
            return made(item)
        except (TypeError, ValueError) as error:
            return repr(error)

    for use in (made, caught):
        assert repr(outcome(dy2st.to_static(use), item)) == repr(outcome(use, item))


@pytest.mark.parametrize("text", [np.str_("a"), np.bytes_(b"a")])
@pytest.mark.parametrize("use", [lambda s: 0 + s, lambda s: 2 * s, lambda s: sum([s])])
def test_a_numpy_string_has_its_own_operators(use, text):
    assert repr(outcome(dy2st.to_static(use), text)) == repr(outcome(use, text))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_float_for_a_flat_position_is_left_to_numpy():
    def second(x):
        return x.flat[1.5]

    x = np.arange(3.0)

    assert repr(outcome(dy2st.to_static(second), x)) == repr(outcome(second, x))


class IndexedPair:
    def __getitem__(self, position):
        return ("a", 1)[position]


class EqualToAll:
    def __eq__(self, other):
        return True


def rest_of_a_long_pair(kind):
    items = iter(range(10))
    try:
        kind([items])
    except ValueError:
        return list(items)


def refusal_to_reverse_a_set():
    try:
        return reversed({1})
    except TypeError as error:
        return str(error)


NUMPY_STRING = np.str_("a")


@pytest.mark.parametrize(
    "use",
    [
        lambda x: dict([IndexedPair()]),
        lambda x: rest_of_a_long_pair(dict),
        lambda x: rest_of_a_long_pair(collections.OrderedDict),
        lambda x: {"a": 1}.keys().isdisjoint({"a": x, "b": x}.items()),
        lambda x: refusal_to_reverse_a_set(),
        lambda x: EqualToAll() == NUMPY_STRING,
    ],
)
def test_odd_uses_of_containers_are_one_graph(use):
    x = np.ones(2)

    assert dy2st.to_static(use, full_graph=True)(x) == use(x)
