"""An object that only some paths make is handed out whole on those, and not built on others."""

import collections
import functools
import types

import numpy as np
import pytest

import dy2st


def grown(x):
    items = []
    for item in x:
        items.append(item)
    return items


NAMES = {"deque": collections.deque, "Namespace": types.SimpleNamespace, "grown": grown}
NAMES |= {"partial": functools.partial, "np": np, "pause": dy2st.not_to_static(lambda: None)}
NAMES["OUTER"] = functools.partial(np.sum, axis=0)
MADE = [
    "tuple(grown(x))",
    "deque(grown(x))",
    "[range(0, 9, len(x))]",
    "{'inner': [tuple(grown(x)) if x[1] > 1 else 2]}",
    "Namespace(items=deque(grown(x)))",
    "[(x + 1).max][0]()",
    "[partial(np.sum, x + 1, axis=0)]",
]


def defined(*lines):
    names = dict(NAMES)
    exec("\n    ".join(["def f(x):", *lines]), names)
    return names["f"]


def assert_alike(function, **options):
    static = dy2st.to_static(function, **options)
    for x in np.arange(3.0), np.arange(1.0, 4.0):
        assert repr(static(x)) == repr(function(x))
    assert static.stats.eager_calls == 0


@pytest.mark.parametrize("made", MADE)
def test_an_object_that_the_path_did_not_make_is_not_built(made, backend):
    function = defined(f"made = {made} if x[0] else None", "return made, x + 1")

    assert_alike(function, backend=backend, full_graph=True)


@pytest.mark.parametrize("made", MADE)
def test_nor_is_it_built_at_a_break_behind_a_loop_without_trips(made):
    loop = f"for _ in range(int(x[0])): made = {made}"

    assert_alike(defined("made = None", loop, "pause()", "return made"), backend="interpreter")


def test_a_method_of_an_array_that_was_not_made_is_not_looked_up():
    lines = "made = [(x + 1).max] if x[0] else []", "pause()", "return [each() for each in made]"

    assert_alike(defined(*lines), backend="interpreter")


def test_a_partial_in_an_older_list_has_its_keywords():
    lines = "made = []", "made.append(partial(np.sum, x, axis=0))", "return made"

    assert_alike(defined(*lines), backend="interpreter", full_graph=True)


@pytest.mark.parametrize("made", ["partial(np.add, x + 1)", "np.vectorize(abs)"])
def test_what_equals_only_itself_stays_one_object(made):
    function = defined(
        f"first = {made}",
        f"chosen = first if x[0] else {made}",
        "both = [first, chosen]",
        "pause()",
        "return both.count(first), chosen is first",
    )

    assert_alike(function, backend="interpreter")


@pytest.mark.parametrize("inner", ["partial(np.sum, x, axis=0, dtype=int)", "OUTER"])
def test_a_partial_of_a_partial_is_flat(inner):
    function = defined(
        f"made = partial({inner}, axis=None)", "return made, made.func, made.keywords"
    )

    assert repr(dy2st.to_static(function)(np.ones(2))) == repr(function(np.ones(2)))


def test_one_partial_on_one_path_is_two_on_another():
    function = defined(
        "first = second = partial(np.add, 1)",
        "if x[0]: first, second = partial(np.add, 1), partial(np.add, 1)",
        "pause()",
        "return first is second",
    )

    assert_alike(function, backend="interpreter")
