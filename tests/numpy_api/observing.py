"""Calls a function and its compiled form on equal arguments, and compares all that they did."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from numpy_api.table import Sample

_TOLERANCES = {2: 1e-2, 4: 1e-4, 8: 1e-10}  # by bytes in each real component


def assert_behaves_alike(sample: Sample, compiled: Callable[..., Any]) -> None:
    for number, run in enumerate(sample.runs()):
        wanted, actual = (observe(f, sample.arguments(run)) for f in (sample.function, compiled))
        assert number or not isinstance(wanted["result"], Exception), wanted["result"]
        if isinstance(actual["result"], Exception) and not isinstance(wanted["result"], Exception):
            raise actual["result"]
        assert list(actual) == list(wanted), run
        for place in wanted:
            assert_same(actual[place], wanted[place], sample, f"{place} in {run}")
        assert aliases(actual) == aliases(wanted), run


def observe(function: Callable[..., Any], arguments: list[Any]) -> dict[str, Any]:
    """Each part of the result, or the exception, and of the arguments after the call."""
    np.random.seed(0)
    try:
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            result = function(*arguments)
    except Exception as error:
        result = error
    return dict([*parts(result, "result"), *parts(arguments, "arguments")])


def parts(value: Any, place: str) -> Iterator[tuple[str, Any]]:
    if not isinstance(value, tuple | list | dict):
        yield place, value
        return
    yield place, type(value)
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        yield from parts(item, f"{place}[{key!r}]")


def assert_same(actual: Any, wanted: Any, sample: Sample, place: str) -> None:
    assert type(actual) is type(wanted), place
    if isinstance(wanted, Exception | np.random.Generator | np.random.RandomState):
        return
    if not isinstance(wanted, np.ndarray | np.generic | float | complex):
        assert actual == wanted, place
        return
    actual, wanted = np.asarray(actual), np.asarray(wanted)
    if wanted.dtype.kind in "fc":
        tolerance = _TOLERANCES[wanted.real.dtype.itemsize]
        np.testing.assert_allclose(actual, wanted, tolerance, tolerance, err_msg=place, strict=True)
    else:
        np.testing.assert_array_equal(actual, wanted, place, strict=True)
    if sample.signed_zeros and wanted.dtype.kind == "f":
        signs = [np.signbit(array[wanted == 0]) for array in (actual, wanted)]
        np.testing.assert_array_equal(*signs, place)
    for flag in ("WRITEABLE", "C_CONTIGUOUS", "F_CONTIGUOUS")[: 3 if sample.same_layout else 1]:
        assert actual.flags[flag] == wanted.flags[flag], f"{flag} of {place}"


def aliases(observed: dict[str, Any]) -> set[tuple[str, str, str]]:
    """Which arrays are one object, and which share memory."""
    arrays = [item for item in observed.items() if isinstance(item[1], np.ndarray)]
    return {
        (place, "is" if array is other else "overlaps", other_place)
        for position, (place, array) in enumerate(arrays)
        for other_place, other in arrays[:position]
        if array is other or np.shares_memory(array, other)
    }
