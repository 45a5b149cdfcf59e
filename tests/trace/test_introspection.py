"""What code can ask of a value has Python's answer, though a stand-in is asked."""

import enum
import itertools
import re
import types

import numpy as np
import pytest

import dy2st


class Colour(enum.Enum):
    RED = 1


class Tabular(type):
    """None of this reaches an instance."""

    def __len__(cls):
        return 1

    def __iter__(cls):
        return iter("a")

    def __getitem__(cls, key):
        return key

    def __index__(cls):
        return 1

    def keys(cls):
        return "a"


class Row(metaclass=Tabular):
    pass


RUN_TIME_VALUES = [
    *("x", "x[0]", "x[0] > 0", "float(x[0])", "len(x)", "f'{x[0]}'"),
    *("x.flat", "x.flags", "np.random.default_rng(len(x))"),
]


def defined(*lines):
    names = {"Colour": Colour, "Row": Row, "itertools": itertools, "np": np, "types": types}
    exec("\n    ".join(["def f(x):", *lines]), names)
    return names["f"]


def seen(function):
    outcomes = []
    for x in np.arange(3.0), np.arange(1.0, 4.0):
        try:
            outcomes.append(function(x))
        except (AttributeError, TypeError, ValueError) as error:
            outcomes.append(error)
    return re.sub("0x[0-9a-f]+", "", repr(outcomes))


def assert_alike(*lines, full_graph=False):
    function = defined(*lines)
    static = dy2st.to_static(function, backend="interpreter", full_graph=full_graph)

    assert seen(static) == seen(function)
    assert static.stats.captures


@pytest.mark.parametrize("value", RUN_TIME_VALUES)
def test_a_value_lacks_the_attributes_that_only_its_class_has(value):
    names = ("__call__", "__dict__", "__name__", "__bases__", "mro")
    assert_alike(
        f"value = {value}",
        f"return [(hasattr(value, name), getattr(value, name, None)) for name in {names}]",
        full_graph=True,
    )


@pytest.mark.parametrize("value", RUN_TIME_VALUES)
def test_a_value_has_the_attributes_that_its_class_gives_it(value):
    names = ("shape", "base", "real", "__len__", "__or__", "__array_interface__", "ptp", "normal")
    assert_alike(f"return [hasattr({value}, name) for name in {names}]", full_graph=True)


@pytest.mark.parametrize("value", ["x", "x[None]"])
def test_hasattr_passes_on_another_error_than_a_missing_attribute(value):
    assert_alike(f"return hasattr({value}, 'mT')")


@pytest.mark.parametrize(
    "use",
    [
        *("dict(Row())", "max(*Row())", "max(*Colour.RED)", "reversed(Row())"),
        *("[*itertools.islice(x, Row())]", "Row == np.str_('a')", "np.str_('a') < int"),
    ],
)
def test_a_metaclass_and_its_class_keep_their_special_methods_apart(use):
    assert_alike(f"return {use}")


@pytest.mark.parametrize(
    "method",
    [
        *("x.sum", "x.__neg__", "[x].__len__", "np.random.default_rng(len(x)).normal"),
        *("x.sum if x[0] else x.max", "x.sum if x[0] else x.__neg__"),
        "[x].__getitem__ if x[0] else (x,).__getitem__",
    ],
)
def test_a_builtin_method_has_its_own_class(method):
    assert_alike(f"return type({method})", full_graph=True)


def test_data_may_choose_between_methods():
    assert_alike("method = x.sum if x[0] else x.max", "return method()", full_graph=True)


@pytest.mark.parametrize(
    "lines",
    [
        ["method = x.__add__", "return method == method"],
        ["return super(Row, Row()).__thisclass__"],
        ["inner = lambda: x", "del inner.__doc__", "return inner.__doc__"],
        ["@np.errstate(all='ignore')", "def inner(): return x / 0", "return inner()"],
        ["return x.flat == [0, 1, 2], (1, 2, 3) != x.flat, x.flat == None"],
        ["return x.flat in {}"],
        ["return (x, x) == x.shape"],
        ["return (slice(x), 0) == (slice(x + 1),)"],
        ["return range(len(x))[x[0]]"],
        ["return x.astype((x, x))"],
    ],
    ids=lambda lines: lines[-1],
)
def test_rare_uses_end_as_in_python(lines):
    assert_alike(*lines)


@pytest.mark.parametrize(
    "use",
    [
        "dict(table.items(), b=x)",
        "table.update({'b': x}.items()), table",
        "dict(table.keys())",
        "dict(range(len(x)))",
        "table.values().shape",
        "hasattr(table.items(), '__dict__'), getattr(x.sum, 'cache', None)",
    ],
)
def test_an_attribute_that_a_view_lacks_is_no_graph_break(use):
    assert_alike("table = {'ab': x}", f"return {use}", full_graph=True)


@pytest.mark.parametrize("other", ["slice(None)", "...", "None", "range(3)"])
def test_index_keys_of_two_lengths_are_unequal_in_one_graph(other):
    assert_alike(f"return (slice(0, len(x)), 0) == ({other},)", full_graph=True)


def test_shapes_of_two_ranks_are_unequal_without_a_branch():
    static = dy2st.to_static(lambda x: x + (x.shape != (3, 4)))

    assert str(static.program(np.ones(3))).count("if") == 0
    assert static(np.ones(3)).tolist() == [2, 2, 2]
