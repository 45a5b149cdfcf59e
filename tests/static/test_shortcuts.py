"""From its second call on, native code takes a function's guards. They hold all the same."""

import concurrent.futures
import sys
import types

import numpy as np
import pytest

import dy2st

X = np.arange(4.0)
SETTINGS = {"scale": 2.0, "mode": "plus"}


def python_calls(function, *arguments, **keywords):
    names = []
    sys.setprofile(lambda frame, event, _: event == "call" and names.append(frame.f_code.co_name))
    try:
        function(*arguments, **keywords)
    finally:
        sys.setprofile(None)
    return names


def warmed(function, *arguments, **keywords):
    compiled = dy2st.to_static(function)
    for _ in range(2):
        compiled(*arguments, **keywords)
    return compiled


def shifted(x, shift=1.0, *, scale=3.0):
    return np.sqrt(x + shift) * scale, x


@pytest.mark.parametrize(
    ("arguments", "keywords"),
    [((X,), {}), ((X, 2.0), {}), ((X,), {"scale": 5.0, "shift": 0.0}), ((), {"x": X})],
)
def test_a_call_runs_no_python(arguments, keywords):
    compiled = warmed(shifted, *arguments, **keywords)
    assert python_calls(compiled, *arguments, **keywords) == []
    result, same = compiled(*arguments, **keywords)
    np.testing.assert_array_equal(result, shifted(*arguments, **keywords)[0])
    assert same is X


def test_other_ways_of_passing_the_arguments():
    compiled = warmed(shifted, X, scale=5.0, shift=0.0)
    for arguments, keywords in [((X,), {"shift": 5.0, "scale": 0.5}), ((X, 4.0), {}), ((X,), {})]:
        wanted = shifted(*arguments, **keywords)[0]
        np.testing.assert_array_equal(compiled(*arguments, **keywords)[0], wanted)
    with pytest.raises(TypeError, match="unexpected keyword"):
        compiled(X, scale=5.0, shaft=0.0)


def test_defaults_that_change():
    def function(x, a=1.0, b=2.0, *, c=3.0):
        return x * a + b * c

    compiled = warmed(function, X)
    function.__defaults__, function.__kwdefaults__ = (X, 5.0, 7.0), {"c": 11.0}
    np.testing.assert_array_equal(compiled(X), function(X))
    function.__defaults__ = None
    with pytest.raises(TypeError, match="missing"):
        compiled(X)


def test_what_it_reads_from_outside_changes(monkeypatch):
    def function(x, box):
        scaled = x * SETTINGS["scale"]
        return scaled + box.items[0] if SETTINGS["mode"] == "plus" else scaled

    box = types.SimpleNamespace(items=[1.0])
    compiled = warmed(function, X, box)
    changes = [
        lambda: monkeypatch.setitem(SETTINGS, "scale", 3),
        lambda: box.items.insert(0, X),
        lambda: setattr(box, "items", (4.0,)),
        lambda: monkeypatch.setitem(SETTINGS, "mode", "other"),
    ]
    for change in changes:
        change()
        for _ in range(3):
            np.testing.assert_array_equal(compiled(X, box), function(X, box))
    monkeypatch.delitem(SETTINGS, "scale")
    with pytest.raises(KeyError, match="scale"):
        compiled(X, box)


def test_a_strict_error_state_and_the_switch():
    compiled = warmed(shifted, X)
    with np.errstate(invalid="raise"), pytest.raises(FloatingPointError):
        compiled(X - 9)
    dy2st.enable_to_static(False)
    try:
        assert "shifted" in python_calls(compiled, X)
    finally:
        dy2st.enable_to_static(True)


def test_other_exits_and_no_references_left_behind():
    def function(x, box):
        box.calls += 1
        return {"picked": x[box.position]} if box.position else x

    box, x = types.SimpleNamespace(calls=0, position=0), X.copy()
    compiled = warmed(function, x, box)
    references = sys.getrefcount(x), sys.getrefcount(box)
    for _ in range(20):
        box.position = 2
        assert compiled(x, box) == {"picked": 2.0}
        box.position = 4
        with pytest.raises(IndexError):
            compiled(x, box)
    assert box.calls == 42
    assert (sys.getrefcount(x), sys.getrefcount(box)) == references


def test_each_capture_and_each_way_of_passing_gets_one():
    def function(x, mode="plus"):
        return x + 1 if mode == "plus" else x - 1

    compiled, calls = dy2st.to_static(function), [(X,), (X, "plus"), (X, "minus")]
    for arguments in calls * 2:
        compiled(*arguments)
    assert [python_calls(compiled, *arguments) for arguments in calls] == [[], [], []]


def test_threads_that_add_shortcuts_lose_no_capture():
    for _ in range(5):
        compiled = dy2st.to_static(lambda x: np.roll(x, 1) + x.max())
        compiled(X)
        arrays = [X.astype(dtype) for dtype in "fddddi"]
        with concurrent.futures.ThreadPoolExecutor(len(arrays)) as threads:
            results = [*threads.map(compiled, arrays), *map(compiled, arrays)]
        assert [result.tolist() for result in results] == [[6, 3, 4, 5]] * 12
        assert (compiled.stats.captures, compiled.stats.eager_calls) == (3, 0)
