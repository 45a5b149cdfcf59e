"""Builtin iterators and getters are imitated in a graph, and no code of the user's can tell."""

import collections.abc
import copy
import itertools
import operator
import re
import types
import warnings

import numpy as np
import pytest

import dy2st

X = np.arange(3.0)
NAMES = {"abc": collections.abc, "np": np, "types": types}
NAMES |= {"copy": copy, "itertools": itertools, "operator": operator}

ITERATORS = [
    "zip(x, x)",
    "enumerate(x)",
    "iter(x)",
    "iter({1: 2})",
    "reversed([1, 2])",
    "itertools.chain(x, x)",
    "itertools.islice(x, 2)",
    "np.ndindex(2)",
    "enumerate(zip(x, x))",
    "zip(x, x) if x[0] < 1 else zip(x, -x)",
    "[each for each in map(zip, [x])][0]",
]
USES = [
    "return made",
    "return {'in': [made]}",
    "kept.append(made)",
    "kept.append(made)\n    raise TypeError",
    "kept.append(made)\n    x[int(x[1]) + 5]\n    kept.clear()",
    "return type(made)",
    "return made.__class__",
    "return isinstance(made, (list, zip | enumerate, itertools.chain, types.GeneratorType))",
    "return [hasattr(made, name) for name in ('send', 'next', '__length_hint__')]",
    "return [hasattr(made, name) for name in ('__dict__', '__annotations__')]",
    "made.extra = 1",
    "return copy.copy(made) is made",
    "return type(made.__call__ if callable(made) else made.__next__)",
    "match made:\n        case zip() | types.GeneratorType():\n            return 1",
    "return f'{made}'",
    "return operator.length_hint(made)",
    "sorted([1], key=id)\n    return type(made)",
    "return len(made)",
    "return made + 1",
    "return made()",
    "return made.missing",
    "return made.__next__(1)",
    "return reversed(made)",
    "try:\n        made[0]\n    except TypeError as error:\n        return str(error)",
]


def items_of(x):
    yield x[0]
    yield x[1]


def defined(made, use):
    names = NAMES | {"items_of": items_of, "failing_at": failing_at}
    exec(f"def f(x, kept):\n    made = {made}\n    {use}", names)
    return names["f"]


def seen(function):
    kept = []
    try:
        result = function(X, kept)
    except (TypeError, ValueError, AttributeError, IndexError) as error:
        result = error
    return re.sub("0x[0-9a-f]+", "", repr((result, kept)))


@pytest.mark.parametrize("made", [*ITERATORS, "operator.itemgetter(0)"])
def test_what_is_inspected_or_handed_on_is_the_builtins_own(made):
    for use in USES:
        function = defined(made, use)

        assert seen(dy2st.to_static(function, backend="interpreter")) == seen(function), use


@pytest.mark.parametrize("method", ["send", "throw", "close", "__next__"])
@pytest.mark.parametrize(
    "use",
    [
        *("{0} == {0}", "{0} < {0}", "[{0}] == [{0}]", "repr({0})", "{0}.__qualname__"),
        *("len({0})", "{0}()", "{0}(None)", "{0}(1, 2, 3, 4)", "{0}(value=1)"),
    ],
)
def test_a_generators_method_that_is_inspected_or_misused_is_pythons_own(method, use):
    function = defined("(each for each in x)", "return " + use.format(f"made.{method}"))

    assert seen(dy2st.to_static(function, backend="interpreter")) == seen(function)


@pytest.mark.parametrize(
    "use",
    [
        "made.throw(ValueError, KeyError())",
        "made.throw(ValueError, 'text')",
        "made.throw(ValueError(), ValueError())",
        "made.throw(ValueError, None, 1)",
        "made.throw(1)",
        "made.throw()",
    ],
)
@pytest.mark.parametrize("before", ["next(made)", "next(made), sorted([1], key=id)"])
@pytest.mark.filterwarnings("ignore:the .* signature of throw:DeprecationWarning")
def test_throw_reads_its_arguments_as_in_python_also_behind_a_break(before, use):
    function = defined("items_of(x)", f"{before}\n    return {use}")

    assert seen(dy2st.to_static(function, backend="interpreter")) == seen(function)


@pytest.mark.parametrize("use", ["throw(made, ValueError)", "send(made, int(x[2]) * 2**62)"])
def test_a_generator_can_be_given_to_a_method_of_its_class(use):
    function = defined("items_of(x)", f"next(made)\n    return type(made).{use}")

    assert seen(dy2st.to_static(function, backend="interpreter")) == seen(function)


@pytest.mark.parametrize(
    "use",
    [
        "send = made.send\n    return send(None), made.__next__(), made.close()",
        "return sum(made.send(None if i == 0 else x[i]) for i in range(len(x) - 1))",
        "try:\n        {1: made.send}[2]\n    except KeyError:\n        return next(made)",
        "held = [made.send]\n    assert x[0] < 9, repr(held)\n    return held[0](None)",
    ],
)
def test_a_generator_whose_methods_are_only_called_is_one_graph(use):
    function = defined("items_of(x)", use)

    assert seen(dy2st.to_static(function, backend="interpreter", full_graph=True)) == seen(function)


@pytest.mark.parametrize("is_finished", [False, True])
@pytest.mark.parametrize("thrown", [StopIteration, KeyError])
def test_throwing_into_a_generator_that_is_not_under_way_is_as_in_python(thrown, is_finished):
    def raised_by(generator):
        if is_finished:
            generator.close()
        try:
            raise ValueError
        except ValueError:
            with pytest.raises((thrown, RuntimeError)) as raised:
                generator.throw(thrown)
        return repr((raised.value, raised.value.__context__, list(generator)))

    handed_out = dy2st.to_static(lambda x: items_of(x), full_graph=True)(X)

    assert raised_by(handed_out) == raised_by(items_of(X))


@pytest.mark.parametrize(
    "made",
    [
        *("enumerate()", "map(abs)", "filter(None)", "zip(x, other=1)", "iter(5, 1)"),
        *("iter(int, 1, 2)", "itertools.takewhile(None)", "itertools.starmap(max, [1])"),
        "map(abs, x, strict=True)",
    ],
)
def test_an_iterator_with_the_wrong_arguments_is_refused_in_pythons_words(made):
    function = defined(made, "return next(made)")

    assert seen(dy2st.to_static(function, backend="interpreter")) == seen(function)


def failing_at(count, error):
    def step(*_):
        count[0] -= 1
        if count[0] == 0:
            raise error
        return count[0]

    return step


@pytest.mark.parametrize(
    "made",
    [
        *("iter(step, -3)", "map(step, x)", "filter(step, x)", "itertools.filterfalse(step, x)"),
        *("itertools.takewhile(step, x)", "itertools.dropwhile(step, x)"),
        *("itertools.accumulate(x, step)", "itertools.accumulate(x, step, initial=1)"),
        "itertools.starmap(step, zip(x))",
    ],
)
@pytest.mark.parametrize("error", ["StopIteration", "KeyError"])
def test_an_error_of_the_function_that_an_iterator_calls_ends_only_that_step(made, error):
    use = (
        f"step = made\n    made = {made}\n    for _ in range(2):\n"
        "        try:\n            for item in made:\n                kept.append(item)\n"
        "        except KeyError:\n            kept.append(-1)"
    )
    function = defined(f"failing_at([2], {error})", use)

    assert seen(dy2st.to_static(function, backend="interpreter", full_graph=True)) == seen(function)


@pytest.mark.parametrize("made", ITERATORS)
def test_questions_that_both_answer_alike_are_one_graph(made):
    use = (
        "return isinstance(made, abc.Iterator), isinstance(made, (list, np.ndarray)),"
        " hasattr(made, '__len__'), hasattr(made, '__next__'), sum(1 for _ in made)"
    )
    function = defined(made, use)

    assert seen(dy2st.to_static(function, backend="interpreter", full_graph=True)) == seen(function)


def test_a_break_that_is_not_taken_leaves_an_iterator_and_its_gradient_in_the_graph():
    def squares_behind_the_first(x):
        items = iter(x)
        total = next(items)
        if total < 0:
            warnings.warn("negative", stacklevel=1)
        for item in items:
            total = total + item * item
        return total

    assert dy2st.to_static(squares_behind_the_first, full_graph=True)(X) == 5
    assert dy2st.grad(squares_behind_the_first)(X).tolist() == [1, 2, 4]


def test_only_the_call_whose_result_leaves_is_a_break():
    def running_totals(x):
        totals = np.zeros(len(x))
        for position, (one, other) in enumerate(zip(x, x, strict=True)):
            totals[position:] += one * other
        return zip(x, totals, strict=True)

    static = dy2st.to_static(running_totals, backend="interpreter")

    assert list(static(X)) == list(running_totals(X))
    assert (static.stats.graph_breaks, static.stats.eager_calls) == (1, 0)


def test_a_break_inside_a_loop_leaves_its_iterator_in_the_graph():
    def total(x):
        result = 0.0
        for position, (one, other) in enumerate(zip(x, x, strict=True)):
            result += dy2st.not_to_static(lambda value: value)(one) * other * position
        return result

    static = dy2st.to_static(total, backend="interpreter")

    assert static(X) == total(X)
    assert not any("iterator" in reason.cause for reason in static._compilation.breaks)


@pytest.mark.parametrize("made", ["np.add", "x.dtype", "x.flat", "(each for each in x)", "{1}"])
def test_what_cannot_be_reversed_is_refused_in_pythons_words(made):
    function = defined(made, "return list(reversed(made))")

    assert seen(dy2st.to_static(function, backend="interpreter")) == seen(function)


@pytest.mark.parametrize(
    "use",
    [
        *("dict(**made)", "dict(**x)", "max(*5)", "max(*x.sum())"),
        *("one, other = x.sum()", "one, other = None", "first, *rest = 5", "''.join(None)"),
        "try:\n        sum(x.sum())\n    except TypeError as error:\n        return str(error)",
    ],
)
def test_what_cannot_be_spread_is_refused_in_pythons_words(use):
    function = defined("zip(x, x)", use)

    assert seen(dy2st.to_static(function, backend="interpreter")) == seen(function)
