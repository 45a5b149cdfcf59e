"""Sums whose terms are so large that the order of adding decides whether they overflow.

Such a sum has up to four right answers: the exact one, and what becomes of it when a partial sum
overflows upwards, downwards or both. Matrix products and complex products are such sums, in which
a term that would overflow does not if its multiply and its add are fused.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from dy2st.verification.comparison import Difference, Tolerance, are_alike, distances
from dy2st.verification.noise import Noise, in_higher_precision
from dy2st.verification.rounding import Witness, unexplained
from dy2st.verification.snapshot import Facts
from dy2st_ops.ir import Node
from dy2st_ops.library.elementwise import Ufunc
from dy2st_ops.library.products import Matmul
from dy2st_ops.library.reductions import Accumulate, Reduce
from dy2st_ops.library.stretching import ReduceAs
from dy2st_ops.op import Op

DIRECTIONS = ((), (1,), (-1,), (1, -1))
_STEPS_TO_NAN = 4  # after so many factors, a complex product that overflowed is NaN in both parts


class Overflow(Noise):
    """Besides the noise, each sum overflows in those of the given directions in which it can."""

    def __init__(self, directions: Sequence[int]) -> None:
        super().__init__(seed=2)
        self._directions = directions
        self.has_met_one = False  # a sum that can overflow

    def applied(self, node: Node, operands: Sequence[Any], results: Sequence[Any]) -> Sequence[Any]:
        if len(results) == 1 and isinstance(results[0], np.ndarray | np.inexact):
            total = np.asarray(results[0])
            with np.errstate(all="ignore"):
                self._overflow_result(node.op, operands, total)
            results = [results[0] if isinstance(results[0], np.ndarray) else total[()]]
        return super().applied(node, operands, results)

    def _overflow_result(self, op: Op, operands: Sequence[Any], total: Any) -> None:
        match op, total.dtype.kind:
            case Accumulate(np.multiply, axis), "c":
                factors = np.moveaxis(operands[0], axis, 0)
                np.moveaxis(total, axis, 0)[...] = self._running_products(factors)
            case Reduce(np.multiply, axes), "c" if np.size(operands[0]):
                factors = np.moveaxis(operands[0], axes, range(len(axes)))
                total[...] = self._running_products(factors.reshape(-1, *total.shape))[-1]
            case _:
                for part, summands in _real_sums(op, operands, total):
                    self._overflow(part, summands)

    def _running_products(self, factors: Any) -> Any:
        """Along the first axis. Each round hands what has overflowed on to the next factor."""
        products = np.multiply.accumulate(factors)
        for _ in range(_STEPS_TO_NAN):
            steps = products[:-1] * factors[1:]
            self._overflow_result(Ufunc(np.multiply), [products[:-1], factors[1:]], steps)
            products[1:] = steps
        return products

    def _overflow(self, total: Any, summands: Sequence[_Summand]) -> None:
        can_overflow = {
            sign: np.isinf(sum(each.terms_of_one_sign(sign) for each in summands))
            for sign in (1, -1)
        }
        is_open = can_overflow[1] | can_overflow[-1]
        if is_open.any():
            self.has_met_one = True
            answer = sum(each.precise() for each in summands)
            for sign in self._directions:
                answer = answer + np.where(can_overflow[sign], sign * np.inf, 0)
            np.copyto(total, answer, where=is_open)


class _Summand(NamedTuple):
    """A real op that is linear in each of its factors."""

    op: Op
    factors: Sequence[Any]
    sizes: Sequence[int] = ()

    def precise(self) -> Any:
        return self.op.kernel(*(in_higher_precision("", x) for x in self.factors), *self.sizes)

    def terms_of_one_sign(self, sign: int) -> Any:
        """The magnitude of the finite ones together, which no partial sum exceeds."""
        choices = itertools.product((1, -1), repeat=len(self.factors))
        return sum(
            self.op.kernel(*map(_magnitudes_of_sign, self.factors, signs), *self.sizes)
            for signs in choices
            if math.prod(signs) == sign
        )


def _magnitudes_of_sign(array: Any, sign: int) -> Any:
    return np.where(np.isfinite(array), np.maximum(sign * array, 0), 0)


def _real_sums(op: Op, operands: Sequence[Any], total: Any) -> list[tuple[Any, list[_Summand]]]:
    """The parts of a result that are added in no fixed way, each with what is added."""
    match op, total.dtype.kind:
        case Reduce(np.add) | ReduceAs(), "f" | "c":
            terms, *sizes = operands
            parts = (np.real, np.imag) if total.dtype.kind == "c" else (np.real,)
            return [(part(total), [_Summand(op, [part(terms)], sizes)]) for part in parts]
        case Matmul(), "f":
            return [(total, [_Summand(op, operands)])]
        case Ufunc(np.square), "c":
            return _real_sums(Ufunc(np.multiply), [*operands, *operands], total)
        case Matmul() | Ufunc(np.multiply), "c":
            a, b = operands
            real = [_Summand(op, [a.real, b.real]), _Summand(op, [-a.imag, b.imag])]
            imaginary = [_Summand(op, [a.real, b.imag]), _Summand(op, [a.imag, b.real])]
            return [(total.real, real), (total.imag, imaginary)]
    return []


def unexplained_by_overflow(
    found: Sequence[Difference],
    expected: Facts,
    actual: Facts,
    tolerance: Tolerance,
    plain: Facts,
    runs: Sequence[Facts],
) -> list[Difference]:
    """`runs` overflow in each of `DIRECTIONS`. An element must be of a kind that one of them gives.

    The kinds are NaN, the two infinities and the finite numbers.
    """
    settled = dict(actual)
    comparable = [(run, _float_paths(expected, run)) for run in runs]
    for path in _float_paths(expected, actual):
        wanted, got = expected[path].value, actual[path].value
        kinds = [_kinds(run[path].value) for run, paths in comparable if path in paths]
        if not kinds:
            continue
        are_possible = [np.any([_kinds(x) == kind for kind in kinds], 0) for x in (wanted, got)]
        is_excused = (_kinds(wanted) != _kinds(got)).any(axis=0) & np.all(are_possible, (0, 1))
        settled[path] = replace(actual[path], value=np.where(is_excused, wanted, got))
    witnesses = (Witness(plain, _without_leaps(run, plain)) for run in runs)
    return unexplained(found, expected, settled, tolerance, witnesses)


def _without_leaps(run: Facts, plain: Facts) -> Facts:
    """A witness that leaps to infinity or NaN would excuse another kind in that place."""
    tamed = dict(run)
    for path in _float_paths(plain, run):
        before, after = plain[path].value, run[path].value
        value = np.where(np.isinf(distances(before, after)), before, after)
        tamed[path] = replace(run[path], value=value)
    return tamed


def _float_paths(one: Facts, other: Facts) -> set[str]:
    return {
        path
        for path in one.keys() & other.keys()
        if are_alike(one[path].value, other[path].value)
        and one[path].value.dtype == other[path].value.dtype
        and one[path].value.dtype.kind in "fc"
    }


def _kinds(array: Any) -> Any:
    """Of the real parts, and of the imaginary ones."""
    parts = np.stack([array.real, array.imag])
    return np.select([np.isnan(parts), parts == np.inf, parts == -np.inf], [1, 2, 3], 0)
