"""Where the facts of two runs differ."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from dy2st.verification.snapshot import MEMORY_OF, Fact, Facts

# By the bytes of a real component. What lies beyond is not yet an error: see `rounding`.
_RELATIVE = {2: 4e-3, 4: 2e-5, 8: 1e-12}
_DECIMAL = re.compile(r"\s*(-?\d+\.\d*(?:e[-+]?\d+)?|-?\d+e[-+]?\d+)\s*")
_PRINTED_RELATIVE = 1e-4
_LONGEST_QUOTE = 120


@dataclass(frozen=True, slots=True)
class Tolerance:
    """By default `rtol` goes by dtype, and `atol` is `rtol` times the array's median magnitude."""

    rtol: float | None = None
    atol: float | None = None

    def outliers(self, expected: Any, actual: Any) -> Any:
        """A mask of the elements that differ, in arrays of one shape."""
        if expected.dtype.kind not in "fc":
            unequal = np.asarray(expected != actual)
            return unequal & (expected == expected) if expected.dtype.kind in "mM" else unequal
        if expected.tobytes() == actual.tobytes():
            return np.zeros(expected.shape, bool)
        rtol = _RELATIVE[min(expected.real.itemsize, 8)] if self.rtol is None else self.rtol
        expected, actual = _without_shared_infinities(expected, actual)
        with np.errstate(all="ignore"):
            atol = rtol * _typical_magnitude(expected) if self.atol is None else self.atol
            return ~np.isclose(_widened(actual), _widened(expected), rtol, atol, equal_nan=True)


@dataclass(frozen=True, slots=True)
class Difference:
    path: str
    aspect: str  # values, dtype, shape, type, aliasing, behaviour, or a fault that dy2st reported
    detail: str

    @property
    def root(self) -> str:
        """The result, the argument or the variable that the path starts from."""
        return re.split(r"[.\[]", self.path.removeprefix(MEMORY_OF))[0]

    def __str__(self) -> str:
        return f"{self.path}: {self.detail}"


def differences(expected: Facts, actual: Facts, tolerance: Tolerance) -> Iterator[Difference]:
    """Once a container differs in type or length, its items are passed over."""
    covered: tuple[str, ...] = ()
    for path in {**expected, **actual}:
        if path.removeprefix(MEMORY_OF).startswith(covered):
            continue
        absent = Fact("absent")
        found = _compare(expected.get(path, absent), actual.get(path, absent), tolerance)
        if found:
            yield Difference(path, *found)
            covered += (f"{path}[", f"{path}.")


def largest_error(expected: Facts, actual: Facts) -> float:
    """Over all floating-point arrays, relative to the largest magnitude in each."""
    worst = 0.0
    for path, fact in expected.items():
        one, other = fact.value, actual.get(path, fact).value
        if one is not other and are_alike(one, other) and one.dtype.kind in "fc":
            scale = float(np.abs(one[np.isfinite(one)]).max(initial=0))
            gaps = distances(one, other)
            worst = max(worst, float(gaps[np.isfinite(gaps)].max(initial=0)) / (scale or 1))
    return worst


def are_alike(one: Any, other: Any) -> bool:
    """Whether both are numeric arrays, of one shape."""
    arrays = isinstance(one, np.ndarray) and isinstance(other, np.ndarray)
    return arrays and one.shape == other.shape and {one.dtype.kind, other.dtype.kind} <= {*"biufc"}


def distances(one: Any, other: Any) -> Any:
    """Between the elements: infinite where just one is NaN, and 0 between equal infinities."""
    with np.errstate(all="ignore"):
        one, other = _without_shared_infinities(_widened(one), _widened(other))
        gaps = np.nan_to_num(np.abs(one - other), nan=np.inf, posinf=np.inf)
        return np.where((one == other) | (np.isnan(one) & np.isnan(other)), 0, gaps)


def _without_shared_infinities(one: Any, other: Any) -> tuple[Any, Any]:
    """Beside an infinite part that both have, the other part of a complex number still rounds."""
    if not (np.iscomplexobj(one) and np.iscomplexobj(other)):
        return one, other
    one, other = np.array(one), np.array(other)
    for part, its_like in ((one.real, other.real), (one.imag, other.imag)):
        is_shared = np.isinf(part) & (part == its_like)
        part[is_shared] = its_like[is_shared] = 0
    return one, other


def _compare(expected: Fact, actual: Fact, tolerance: Tolerance) -> tuple[str, str] | None:
    one, other = expected.value, actual.value
    if expected.kind != actual.kind:
        is_about_identity = "the object" in expected.kind + actual.kind
        aspect = "aliasing" if is_about_identity else "type"
        return aspect, f"{_outline(actual)}, expected {_outline(expected)}"
    if one is other:
        return None
    if isinstance(one, np.ndarray) and isinstance(other, np.ndarray):
        return _compare_arrays(one, other, tolerance)
    if (
        _same_text(one, other)
        if isinstance(one, str) and isinstance(other, str)
        else _equal(one, other)
    ):
        return None
    if expected.kind == "text":
        one, other = _first_unlike_lines(one, other)
    aspect = "aliasing" if expected.kind == "memory" else "behaviour"
    return aspect, f"{_quoted(other)}, expected {_quoted(one)}"


def _compare_arrays(expected: Any, actual: Any, tolerance: Tolerance) -> tuple[str, str] | None:
    if expected.dtype != actual.dtype:
        return "dtype", f"dtype {actual.dtype}, expected {expected.dtype}"
    if expected.shape != actual.shape:
        return "shape", f"shape {actual.shape}, expected {expected.shape}"
    wrong = tolerance.outliers(expected, actual)
    if not wrong.any():
        return None
    first = tuple(map(int, np.unravel_index(wrong.argmax(), wrong.shape)))
    pair = f"{actual[first]!s}, expected {expected[first]!s}"
    if not expected.ndim:
        return "values", pair
    return "values", f"{wrong.sum()} of {wrong.size} values differ; {list(first)} is {pair}"


def _equal(one: Any, other: Any) -> bool:
    try:
        return bool(one == other)
    except Exception:  # an array-like of another library
        return repr(one) == repr(other)


def _same_text(expected: str, actual: str) -> bool:
    """A printed float may differ by rounding, and the padding around it with it."""
    ones, others = _DECIMAL.split(expected), _DECIMAL.split(actual)
    return ones[::2] == others[::2] and all(map(_same_decimal, ones[1::2], others[1::2]))


def _same_decimal(expected: str, actual: str) -> bool:
    last_place = min(map(_last_place, (expected, actual)))
    slack = max(1.5 * min(last_place, 1e-2), _PRINTED_RELATIVE * abs(float(expected)))
    return expected == actual or abs(float(expected) - float(actual)) <= slack


def _last_place(decimal: str) -> float:
    digits, _, exponent = decimal.partition("e")
    return float(f"1e{int(exponent or 0) - len(digits.partition('.')[2])}")


def _first_unlike_lines(expected: str, actual: str) -> tuple[str, str]:
    pairs = zip([*expected.splitlines(), ""], [*actual.splitlines(), ""], strict=False)
    one, other = next((pair for pair in pairs if not _same_text(*pair)), (expected, actual))
    return repr(one), repr(other)


def _outline(fact: Fact) -> str:
    is_error = fact.kind.startswith("raises")
    return f"{fact.kind} ({_quoted(fact.value)})" if is_error else fact.kind


def _quoted(value: Any) -> str:
    text = str(value)
    return text if len(text) <= _LONGEST_QUOTE else f"{text[:_LONGEST_QUOTE]}..."


def _widened(array: Any) -> Any:
    return array.astype(np.promote_types(array.dtype, np.float64), copy=False)


def _typical_magnitude(array: Any) -> float:
    magnitudes = np.abs(_widened(array[np.isfinite(array)]))
    return float(np.median(magnitudes)) if magnitudes.size else 0.0
