"""Lists of numbers that native code keeps flat are Python's lists wherever they are seen."""

import numpy as np
import pytest

import dy2st
from comparing import described, outcome
from dy2st_runtime import native


def recurrence(x, n):
    values = [1.0]
    for _ in range(n):
        values.append(values[-1] * 0.5 + len(values))
    values[0] = -2.0
    return values, values


def path(x, n):
    points = []
    for i in range(n):
        points.append((i, -(i**2)))
    return np.array(points[::-1]), points


def mixed_rows(x, n):
    found = []
    for i in range(n):
        found.append((i, x[i], float(x[i]), x.argmax()))
    return found


def stack(x, n):
    pending, total = [(0, n)], 0
    while pending:
        low, high = pending.pop()
        total += high - low
        if high - low > 1:
            pending.append((low, (low + high) // 2))
            pending.append(((low + high) // 2, high))
    return total


def out_of_range(x, n):
    values = [0]
    for i in range(n):
        values.append(i)
    return values[3], values[-5]


def outgrows_64_bits(x, n):
    powers = [1]
    same = powers
    for _ in range(n):
        powers.append(same[-1] * 10**5)
    return powers, same


def assert_as_python(function):
    compiled = dy2st.to_static(function)
    for n in (3, 0, 1, 6, 7):
        arguments = np.arange(6.0) % 4, n
        assert described(outcome(compiled, *arguments), {}) == described(
            outcome(function, *arguments), {}
        )
    assert not compiled.stats.eager_calls
    program = compiled.program(*arguments)
    inputs = [arguments[type(p.type).__name__ == "Number"] for p in program.body.parameters]
    return [step.ops for step in native.describe_plan(program, inputs) if step.kind == "host"]


@pytest.mark.parametrize(
    "function", [recurrence, path, mixed_rows, stack, out_of_range, outgrows_64_bits]
)
def test_a_list_of_numbers_needs_no_python(function):
    assert assert_as_python(function) == []


def ints_and_floats(x, n):
    values = [0]
    for i in range(n):
        values.append(i / 2)
    return values


def sorted_by_python(x, n):
    values = []
    for i in range(n):
        values.append(-i)
    values.sort()
    return values


def held_by_another(x, n):
    inner, outer = [1], []
    for i in range(n):
        inner.append(i)
        outer.append(inner)
    return outer


@pytest.mark.parametrize("function", [ints_and_floats, sorted_by_python, held_by_another])
def test_other_lists_stay_pythons(function):
    assert assert_as_python(function)


def test_a_saved_program_sets_a_row(tmp_path):
    def function(x):
        pairs = []
        for i in range(len(x)):
            pairs.append((i, i))
            pairs[i // 2] = (i, 7)
        return np.array(pairs)

    dy2st.save(function, tmp_path / "f.dy2st", [dy2st.InputSpec(["n"], "float64")])
    loaded = dy2st.load(tmp_path / "f.dy2st")
    np.testing.assert_array_equal(loaded(np.ones(5)), function(np.ones(5)), strict=True)
