"""Capture takes steps in proportion to the code, and stops early at its limits."""

import numpy as np
import pytest

import dy2st
from dy2st.trace import limits, paths

X = np.array([3.0, 1.0])


@pytest.fixture
def steps(monkeypatch):
    """A list with an item for each instruction that capture evaluates."""
    taken, execute = [], paths.execute
    monkeypatch.setattr(paths, "execute", lambda tracer: taken.append(1) or execute(tracer))
    return taken


def compiled_from(source):
    namespace = {"np": np}
    exec(source, namespace)
    return dy2st.to_static(namespace["f"], backend="interpreter")


@pytest.mark.parametrize(
    "line",
    ["x = x * 0.5 + 1", "x[0] += 1", "if x[0] > 1: x = x - 1", "if x[0] == 9: return x"],
)
def test_steps_grow_with_the_number_of_lines(line, steps):
    counts = []
    for lines in (40, 160):
        compiled = compiled_from("def f(x):\n" + f"    {line}\n" * lines + "    return x")
        np.testing.assert_array_equal(compiled(X.copy()), compiled.__wrapped__(X.copy()))
        assert compiled.stats.graph_breaks == 0
        counts.append(len(steps))
        steps.clear()

    assert counts[1] <= 4 * counts[0]


def test_long_function_is_not_held_to_the_limit_on_inlining(monkeypatch):
    monkeypatch.setattr(limits, "STEPS", 10)
    compiled = compiled_from("def f(x):\n" + "    x = x + 1\n" * 100 + "    return x")

    np.testing.assert_array_equal(compiled(X), X + 100)
    assert compiled.stats.graph_breaks == 0


def test_million_trips_are_traced_as_a_few(steps):
    compiled = compiled_from("def f(x):\n    for i in range(10**6): x = x + i\n    return x")
    compiled.program(X)

    assert len(steps) < 50


NESTED_LOOPS = "".join(f"{' ' * depth}for _ in x[:1]:\n" for depth in range(1, 15))
OF_EITHER_RANK = " items.append(x if x[0] > 0 else x[None])\n"  # most mixtures end in an error
BEYOND_THE_LIMITS = {
    "loops nest": f"def f(x):\n{NESTED_LOOPS}{' ' * 15}return x",
    "calls nest": "def f(x): return x if x[0] < 1 else f(x - 1)",
    "a recursion makes": "def g(n): return n < 2 or g(n - 1) + g(n - 2)\ndef f(x): return g(18)",
    "cannot be carried": "def f(x):\n c = ()\n while x[0] > 0: x, c = x - 1, (c, 1)\n return c",
    "one step branches": f"def f(x):\n items = []\n{OF_EITHER_RANK * 30} return np.stack(items)",
    "gets more than": "def f(x): return len({(i, j): 0 for i in range(70) for j in range(70)})",
}


@pytest.mark.parametrize("cause", BEYOND_THE_LIMITS)
def test_function_beyond_a_limit_runs_as_python(cause, steps, monkeypatch):
    monkeypatch.setattr(limits, "CONTAINER_ITEMS", 100)
    compiled = compiled_from(BEYOND_THE_LIMITS[cause])
    with pytest.raises(dy2st.CaptureError, match=cause):
        compiled.program(X)

    assert len(steps) < limits.STEPS / 2
    np.testing.assert_equal(compiled(X), compiled.__wrapped__(X))
    assert compiled.stats.eager_calls == 1
