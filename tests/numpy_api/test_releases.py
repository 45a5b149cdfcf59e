"""Calls whose answer depends on the release of NumPy. The installed one is the oracle."""

import copy
import inspect
import re
import warnings

import numpy as np
import pytest

import dy2st
from comparing import Failed, outcome

ARGUMENTS = {
    "singles": np.array([1.5, -0.0, 3.1], np.float32),
    "matrix": np.array([[-0.0, 1, 2], [3, 4.1, 5], [6, 7, 8]], np.float32),
    "cube": np.arange(27.0).reshape(3, 3, 3),
    "ends": np.array([np.inf, -np.inf, 1, -0.0, np.nan]),
    "octets": np.array([1, 0, 2], np.uint8),
    "narrow": np.array([1, 0, 2], np.int8),
    "huge": np.array([2**63 + 1, 0, 2], np.uint64),
    "places": np.array([1, 0, 2]),
    "mask": np.array([True, False, True]),
    "count": 300,
    "tenth": 0.1,
    "infinity": np.inf,
}
CAPTURED = [
    "np.multiply.outer(singles, 2)",
    "np.add.outer(tenth, singles)",
    "np.add.outer(count, octets)",
    "np.add.outer(singles[0], 1j)",
    "setattr(narrow, 'real', count)",
    "setattr(narrow, 'real', places[0] + count)",
    "setattr(narrow, 'real', [count, 1, 2])",
    "np.add.at(huge, places, 1)",
    "np.add.at(narrow, places, count)",
    "np.add.at(places, places, 2**63)",
    "np.multiply.at(singles, places, tenth)",
    "np.concatenate([octets, count], axis=None)",
    "np.concatenate([octets, -200], axis=None)",
    "np.concatenate([places, count], axis=None, dtype=np.int8)",
    "np.concatenate([singles, 2**60 + 2**36 + 1], axis=None)",
    "np.einsum('ii->i', matrix, dtype=np.float32)",
    "np.einsum('ii->i', matrix, out=singles)",
    "np.einsum('->', singles[1], out=np.ones((), np.float32))",
    "np.linspace(infinity, infinity, 4, retstep=True)",
    "np.linspace(ends, ends, 3)",
    "np.linspace(0, ends[3], 3, retstep=True)",
    "np.linspace(matrix.T, matrix.T + 2, 3)",
    "np.logspace(infinity, infinity, 3)",
    "np.repeat(singles, huge[2, ...])",
    "np.clip(octets, -1, count)",
    "np.count_nonzero(places)",
    "places.round()",
    "np.union1d(singles, tenth)",
    "np.union1d(octets, count)",
    "+mask",
    "np.append(singles, tenth)",
    "np.append(places, count)",
    "np.append(places, 2**63)",
    "np.isfortran(matrix.T)",
    "np.fix(singles)",
    "np.dot(matrix, cube)",
    "np.maximum(singles, 2, singles)",
    "~(count > 3), ~mask.flags.writeable",
]
LEFT_TO_NUMPY = [
    "np.einsum('ij->ji', matrix, dtype=float)",
    "np.einsum('->', singles[1], dtype=float)",
    "np.copyto(singles, tenth, casting='no')",
    "np.copyto(singles, tenth, casting='equiv')",
    "np.concatenate([octets, 1], axis=None, casting='no')",
    "np.take_along_axis(singles, [0, 1], 0)",
    "np.take_along_axis([1, 2, count], places, 0)",
    "np.split([1, 2, count], 3)",
    "np.array_split([[1, count, 3, 4], [1, 2, 3, 4]], 2, -1)",
    "np.nonzero(singles[0])",
    "np.hsplit([1, 2, count], [1])",
    "np.apply_over_axes(np.sum, [[1, count]], 0)",
    "matrix.any(0, mask)",
    "matrix.all(0, None, True)",
    "singles[0].any(None, None, True)",
    "np.triu_indices(2.0)",
    "np.sum(each for each in singles)",
]


def function_of(call):
    names = [name for name in ARGUMENTS if re.search(rf"\b{name}\b", call)]
    namespace = {"np": np, "__name__": "script"}
    exec(f"def f({', '.join(names)}):\n    return {call}", namespace)
    return namespace["f"], [ARGUMENTS[name] for name in names]


def exactly(value):
    if isinstance(value, Failed):
        return repr(value.error)
    if isinstance(value, tuple | list):
        return type(value), [*map(exactly, value)]
    array = np.asarray(value)
    return type(value), array.dtype, array.flags.c_contiguous, repr(array.tolist())


def observed(function, arguments):
    arguments = copy.deepcopy(arguments)
    with np.errstate(all="ignore"), warnings.catch_warnings(record=True, action="always") as warned:
        result = outcome(function, *arguments)
    is_shared = [np.shares_memory(result, x) for x in arguments if type(result) is np.ndarray]
    notices = [(repr(each.message), each.filename, each.lineno) for each in warned]
    return exactly(result), exactly(arguments), is_shared, set(notices)


@pytest.mark.parametrize("call", CAPTURED)
def test_a_captured_call_follows_the_installed_release(call, backend):
    function, arguments = function_of(call)
    compiled = dy2st.to_static(function, backend=backend, full_graph=True)

    assert observed(compiled, arguments) == observed(function, arguments)
    assert compiled.stats.captures == 1


@pytest.mark.parametrize("call", LEFT_TO_NUMPY)
def test_a_rare_form_is_left_to_the_installed_release(call):
    function, arguments = function_of(call)
    compiled = dy2st.to_static(function, backend="interpreter")

    assert observed(compiled, arguments) == observed(function, arguments)
    assert compiled.stats.captures


@pytest.mark.parametrize("start", [0.0, 2.0])
def test_a_range_has_a_gradient_even_where_its_ends_are_equal(start):
    assert dy2st.grad(lambda stop: np.linspace(start, stop, 5).sum())(0.0) == 2.5


def deprecated_call():
    function, arguments = function_of("np.maximum(singles, 2, singles)")
    if not observed(function, arguments)[-1]:
        pytest.skip("this release does not deprecate it")
    return dy2st.to_static(function, backend="interpreter"), copy.deepcopy(arguments)


def test_a_deprecation_is_filtered_by_the_users_module_and_comes_once():
    compiled, arguments = deprecated_call()

    with warnings.catch_warnings(record=True, action="ignore") as warned:
        warnings.filterwarnings("always", module="script")
        compiled(*arguments), compiled(*arguments)

    assert [each.category for each in warned] == [DeprecationWarning]


def test_a_deprecation_that_is_an_error_is_raised_before_the_call_writes():
    compiled, [singles] = deprecated_call()

    with warnings.catch_warnings(action="error"), pytest.raises(DeprecationWarning):
        compiled(singles)

    np.testing.assert_array_equal(singles, ARGUMENTS["singles"])


def test_a_generator_that_is_handed_out_passes_for_one():
    def states(generator):
        seen = [inspect.isgenerator(generator), inspect.getgeneratorstate(generator)]
        seen.append(exactly(outcome(copy.copy, generator)))
        for step in (next, list):
            step(generator)
            seen += inspect.getgeneratorstate(generator), inspect.isawaitable(generator)
        return seen

    function, arguments = function_of("(each for each in singles)")
    compiled = dy2st.to_static(function, full_graph=True, backend="interpreter")

    assert states(compiled(*arguments)) == states(function(*arguments))
