"""Tells rounding from error, by how far the answer moves when nothing but the rounding changes.

A witness is a run that rounds in another way. The first has its inputs in a higher precision. The
others add noise behind each op that may round otherwise than NumPy does, which also finds the ties
and thresholds at which a last bit decides a branch or an index.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from dy2st.verification.comparison import Difference, Tolerance, are_alike, differences, distances
from dy2st.verification.snapshot import Facts
from dy2st_ops.ir import Node
from dy2st_ops.library.elementwise import Cast, Promote, Ufunc
from dy2st_ops.library.numbers import Arithmetic, Math
from dy2st_ops.library.products import Matmul
from dy2st_ops.library.reductions import Accumulate, Reduce
from dy2st_ops.library.stretching import ReduceAs
from dy2st_runtime.interpreter import Observer

_MARGIN = 8
_COLLAPSE = 256
_NOISE_ULP = 4
_MOST_PRODUCTS = 10**7  # in long doubles, for which there is no BLAS
# By seed. A tie is tried on both sides, and on the nearest floats, which may cancel in each trip.
_STEADY_NOISE = {0: 1, 1: -1, 4: 1 / 8, 5: -1 / 8, 6: 1 / 4, 7: -1 / 4}
_CANCELLING_SEED = 8  # a sum that is all rounding may be exactly 0, which chance would never hit
_WIDER = {"e": np.float32, "f": np.float64, "d": np.longdouble, "F": complex, "D": np.clongdouble}
_EXTREMES = (np.maximum, np.minimum, np.fmax, np.fmin)
_EXACT_ON_COMPLEX = {"add", "subtract", "sub", "negative", "neg", "positive", "pos", "conjugate"}
_EXACT = _EXACT_ON_COMPLEX | {
    *("multiply", "mul", "divide", "truediv", "square", "sqrt", "reciprocal", "sign", "copysign"),
    *("absolute", "abs", "fabs", "floor", "ceil", "trunc", "rint", "floor_divide", "floordiv"),
    *("remainder", "mod", "fmod", "maximum", "minimum", "fmax", "fmin", "clip", "heaviside"),
}


class Witness(NamedTuple):
    plain: Facts
    changed: Facts
    is_exhaustive: bool = False  # it hit every element that it could, and speaks for no other
    is_precise: bool = False  # it shows the true answer, not one of many that rounding may give


def in_higher_precision(path: str, value: Any) -> Any:
    is_numpys = type(value) is np.ndarray or isinstance(value, np.generic)
    return (
        value.astype(_WIDER[value.dtype.char])
        if is_numpys and value.dtype.char in _WIDER
        else value
    )


def unexplained(
    found: Sequence[Difference],
    expected: Facts,
    actual: Facts,
    tolerance: Tolerance,
    witnesses: Iterable[Witness],
) -> list[Difference]:
    """The differences that are larger than what the witnesses show, which are made on demand."""
    remaining = [_Case(each, expected, actual, tolerance) for each in found]
    for witness in witnesses:
        remaining = [case for case in remaining if not case.is_explained_after(witness)]
        if not remaining:
            break
    return [case.difference for case in remaining]


@dataclass
class _Case:
    difference: Difference
    expected: Facts
    actual: Facts
    tolerance: Tolerance
    reach: Any = 0  # the farthest that a witness has moved each element, short of a leap
    has_leapt: Any = False  # for each element: to or from an infinity or NaN
    has_leapt_by_chance: Any = False

    @cached_property
    def _values(self) -> tuple[Any, Any]:
        return self.expected[self.difference.path].value, self.actual[self.difference.path].value

    @cached_property
    def _error(self) -> Any:
        return distances(*self._values)

    @cached_property
    def _is_outlier(self) -> Any:
        return self.tolerance.outliers(*self._values)

    def is_explained_after(self, witness: Witness) -> bool:
        path = self.difference.path
        plain, changed = witness.plain, witness.changed
        if path not in self.expected or path not in self.actual:
            return (path in plain) != (path in changed)
        if path not in plain or path not in changed:
            return False
        if self.difference.aspect != "values":
            return _goes_the_same_way(path, witness, self.actual)
        before, after = plain[path].value, changed[path].value
        one, other = self._values
        if not are_alike(before, after) or not are_alike(one, before):
            return False
        error, noise = self._error, distances(before, after)
        if one.dtype.kind not in "fc":
            return bool(np.count_nonzero(error) <= _MARGIN * np.count_nonzero(noise))
        if witness.is_precise:
            leaps_elsewhere = np.isinf(noise) & self.tolerance.outliers(after, other)
            after = np.where(leaps_elsewhere, before, after)
            noise = distances(before, after)
        leaps = np.isinf(noise)
        self.reach = np.maximum(self.reach, np.where(leaps, 0, noise))
        self.has_leapt |= leaps
        self.has_leapt_by_chance |= leaps & (not (witness.is_exhaustive or witness.is_precise))
        is_left = self._is_outlier & (error / _MARGIN > self.reach)
        is_left &= ~(self.has_leapt & np.isinf(error))
        is_left &= ~_is_at_a_pole(before, after, is_left & (self.has_leapt | ~np.isfinite(other)))
        return _are_missed_by_chance(error[is_left], self.reach, self.has_leapt_by_chance)


def _goes_the_same_way(path: str, witness: Witness, actual: Facts) -> bool:
    """Whether the witness takes another branch, and the one that the run in question took."""
    plain, changed = witness.plain, witness.changed
    loosely = Tolerance(rtol=0, atol=np.inf)
    ways = (differences({path: f[path]}, {path: changed[path]}, loosely) for f in (plain, actual))
    from_plain, from_actual = ([d.aspect for d in way if d.aspect != "values"] for way in ways)
    return bool(from_plain) and from_actual in ([], ["shape"], ["behaviour"])


def _are_missed_by_chance(errors: Any, reach: Any, has_leapt: Any) -> bool:
    """It is chance which elements rounding hits, so those that it did hit speak for some others."""
    if np.count_nonzero(np.isinf(errors)) > _MARGIN * np.count_nonzero(has_leapt):
        return False
    errors, reach = (np.sort(x[np.isfinite(x)])[::-1] for x in (errors, np.asarray(reach)))
    # It takes two for each but the first, or one ill-conditioned row would excuse another row.
    peers = reach[::2][: len(errors)]
    return len(peers) == len(errors) and bool(np.all(errors / _MARGIN <= peers))


def _is_at_a_pole(plain: Any, noisy: Any, is_suspect: Any) -> Any:
    """A divisor that is all noise makes its quotients collapse, and might as well have been 0."""
    with np.errstate(all="ignore"):
        collapses = (np.abs(noisy) < np.abs(plain) / _COLLAPSE) & (noisy != 0)
    is_floored_away = (noisy != plain) & ((noisy == 0) | (noisy == -1))
    cannot_tell = is_suspect & ((plain == 0) | is_floored_away)
    are_few = np.count_nonzero(cannot_tell) <= _MARGIN * np.count_nonzero(collapses)
    return (is_suspect & collapses) | (cannot_tell & are_few)


class Noise(Observer):
    """Moves the results of the ops whose last bits the promise leaves open."""

    def __init__(self, seed: int) -> None:
        self._random = np.random.default_rng(seed)
        self._direction = _STEADY_NOISE.get(seed)
        self.cancels = seed == _CANCELLING_SEED
        self._exact: set[Node] = set()  # to find that out again costs ten times the op

    def applied(self, node: Node, operands: Sequence[Any], results: Sequence[Any]) -> Sequence[Any]:
        if node in self._exact:
            return results
        if len(results) != 1 or not isinstance(
            results[0], np.ndarray | np.inexact | float | complex
        ):
            return results
        [result] = results
        dtype = np.result_type(result)
        if dtype.kind not in "fc":
            return results
        if isinstance(node.op, Reduce) and node.op.ufunc in _EXTREMES and dtype.kind == "f":
            return [self._with_either_zero(node.op, operands[0], result)]
        with np.errstate(all="ignore"):
            scale = _scale_of_error(node, operands, result)
            if scale is None:
                self._exact.add(node)
                return results
            step = np.finfo(dtype).eps * _NOISE_ULP * np.where(np.isfinite(scale), scale, 0)
            step = np.where(step, np.maximum(step, np.finfo(dtype).smallest_subnormal), 0)
            noise = step * self._draw(np.shape(result))
            if dtype.kind == "c":
                noise = noise + 1j * step * self._draw(np.shape(result))
            if self.cancels:
                noise = np.where(np.abs(result) <= step, -result, 0)
            if isinstance(result, np.ndarray):
                return [np.add(result, noise, out=result, where=step != 0, casting="same_kind")]
            return [type(result)(result + noise) if step else result]

    def _with_either_zero(self, extreme: Reduce, terms: Any, result: Any) -> Any:
        """Between 0.0 and -0.0 the order decides, and NumPy's depends on the processor."""
        anywhere = Reduce(np.logical_or, extreme.axes, extreme.keepdims).kernel
        is_zero, is_negative = terms == 0, np.signbit(terms)
        is_tie = (result == 0) & anywhere(is_zero & is_negative) & anywhere(is_zero & ~is_negative)
        zero = np.copysign(0.0, self._draw(np.shape(result)))
        if isinstance(result, np.ndarray):
            np.copyto(result, zero, where=is_tie, casting="same_kind")
            return result
        return type(result)(zero) if is_tie else result

    def _draw(self, shape: tuple[int, ...]) -> Any:
        return self._direction or self._random.uniform(-1, 1, shape)


def _own_error(node: Node, operands: Sequence[Any], result: Any) -> Any:
    """Over epsilon. On a slow axis NumPy adds one by one, and its error grows with the length."""
    takes_long_doubles = isinstance(node.op, Matmul) and result.dtype.char in "dD"
    if takes_long_doubles and np.size(result) * operands[0].shape[-1] > _MOST_PRODUCTS:
        return 0
    precise = node.op.kernel(*(in_higher_precision("", each) for each in operands))
    return np.abs(precise - result) / np.finfo(result.dtype).eps


def _magnitudes(terms: Any) -> Any:
    """An infinite part of a complex term leaves the other part to be summed."""
    return abs(np.nan_to_num(terms, posinf=0, neginf=0) if np.iscomplexobj(terms) else terms)


def _scale_of_error(node: Node, operands: Sequence[Any], result: Any) -> Any:
    """The magnitude that an op's rounding error is relative to, or None if it has to be exact."""
    exact = _EXACT_ON_COMPLEX if any(map(np.iscomplexobj, operands)) else _EXACT
    match node.op:
        case Matmul() | Reduce(np.add) | Accumulate(np.add) | ReduceAs():
            terms = [
                _magnitudes(each) if isinstance(each, np.ndarray) else each for each in operands
            ]
            total = node.op.kernel(*terms)
            if np.isinf(total).any():  # the terms of each sign may still have a finite sum
                total = np.where(np.isinf(total), node.op.kernel(terms[0] / 2, *terms[1:]), total)
            return np.fmax(total, _own_error(node, operands, result))
        case Promote():
            return None
        case Cast(dtype) if dtype == np.float16 and isinstance(node.operands[0].op, Reduce):
            return np.abs(result)  # the sum is kept in float32, where NumPy may round each step
        case Reduce(np.multiply) | Accumulate(np.multiply):
            return np.abs(result)
        case Ufunc(ufunc) | Reduce(ufunc) | Accumulate(ufunc) if ufunc.__name__ not in exact:
            return np.abs(result)
        case Math(function) | Arithmetic(function) if function not in exact:
            return np.abs(result)
    return None
