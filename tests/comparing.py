"""Decorators that make a test of a program: compiled, it must do all that it does in Python.

A parameter's name selects its arguments from `ARGUMENTS`. A program whose only parameter is `jit`
is a scenario: it compiles functions itself, and yields what it sees.
"""

import collections
import contextlib
import copy
import enum
import inspect
import io
import types
import zlib

import numpy as np
import pytest

import dy2st
from dy2st_runtime.faults import FaultWarning

ARGUMENTS = {
    "x": [np.array([1.5, -2.0, 3.25]), np.array([-4.0, -0.5]), np.array([0.0, 9.0, 2.0, 2.0, 7.5])],
    "y": [np.array([0.5, 4.0, -1.0]), np.array([2.0, 3.0]), np.array([1.0, 0.0, 6.0, -3.0, 2.5])],
    "k": [np.array([2, 0, 1, 2]), np.array([1, 1]), np.array([0, 3, 7, 3, 1, 4])],
    "m": [np.arange(6.0).reshape(3, 2) - 2, -np.eye(2) - 1, np.arange(12.0).reshape(4, 3) % 5],
    "n": [3, 0, 6],
    "t": [0.5, -2.0, 0.0],
    "log": [[], ["old"], [1, 2]],
    "box": [types.SimpleNamespace(count=n, total=np.ones(2) * n) for n in (0, 4, 7)],
    "table": [{"a": np.ones(2) * n, "b": 2.5 * n} for n in (1, -2, 3)],
}


def once(program):
    """One graph, captured once."""
    return _as_test(program, full_graph=True, most_captures=1)


def whole(program):
    """One graph, which other arguments may capture again."""
    return _as_test(program, full_graph=True)


def in_pieces(program):
    """Some of it runs as Python."""
    return _as_test(program, full_graph=False)


def _as_test(program, full_graph, most_captures=None):
    # Compiling takes most of the time, so only a share of the programs runs natively.
    is_native = zlib.crc32(program.__name__.encode()) % 4 == 0
    ways = [("bytecode", "interpreter"), ("ast", "native" if is_native else "interpreter")]

    @pytest.mark.parametrize(("frontend", "backend"), ways)
    def test(frontend, backend):
        compiled = []

        def jit(function):
            options = {"full_graph": full_graph, "frontend": frontend, "backend": backend}
            compiled.append(dy2st.to_static(function, **options))
            return compiled[-1]

        assert observed(program, jit) == observed(program, lambda function: function)
        stats = [function.stats for function in compiled]
        assert any(each.captures for each in stats)
        assert any(each.graph_breaks for each in stats) != full_graph
        if full_graph:
            assert not any(each.eager_calls for each in stats)
        if most_captures:
            assert max(each.captures for each in stats) <= most_captures

    return test


def observed(program, jit):
    names = list(inspect.signature(program).parameters)
    with np.errstate(all="ignore"), contextlib.redirect_stdout(io.StringIO()) as printed:
        if names == ["jit"]:
            seen = [described(value, {}) for value in program(jit)]
        else:
            function, seen = jit(program), []
            for row in zip(*(ARGUMENTS[name] for name in names), strict=True):
                arguments = copy.deepcopy(row)
                seen.append(described((outcome(function, *arguments), arguments), {}))
            assert any(call[1][0][0] != "Failed" for call in seen), seen
    return seen, printed.getvalue()


Failed = collections.namedtuple("Failed", "error")


def outcome(function, *arguments, **keywords):
    try:
        return function(*arguments, **keywords)
    except (dy2st.CaptureError, FaultWarning):
        raise
    except Exception as error:
        return Failed(error)


def described(value, numbers):
    """Plain data that shows a value's types and contents, and which of its parts are one object."""
    kind = type(value).__name__
    if isinstance(value, float | complex | np.inexact):
        return kind, f"{value:.5g}"
    if isinstance(value, tuple):
        return kind, [described(item, numbers) for item in value]
    if value is None or isinstance(value, int | str | bytes | np.generic | enum.Enum | type):
        return kind, repr(value)
    if id(value) in numbers:
        return "again", numbers[id(value)][0]
    numbers[id(value)] = len(numbers), value
    return kind, described(tuple(_parts(value)), numbers)


def _parts(value):
    if isinstance(value, np.ndarray):
        return str(value.dtype), value.shape, *value.ravel().tolist()
    if isinstance(value, BaseException):
        return str(value), value.__cause__, value.__context__, vars(value)
    if isinstance(value, dict):
        return *value.items(), value.default_factory if type(
            value
        ) is collections.defaultdict else None
    if isinstance(value, list | collections.deque):
        return *value, getattr(value, "maxlen", None)
    if isinstance(value, set | frozenset):
        return sorted(value, key=repr)
    if isinstance(value, types.FunctionType):
        return value.__qualname__, value.__doc__
    slots = [getattr(value, name, "unset") for name in getattr(value, "__slots__", ())]
    return (vars(value), *slots) if hasattr(value, "__dict__") else slots or [repr(value)]
