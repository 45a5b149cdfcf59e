"""Sums whose terms are so large that the order of adding decides whether they overflow.

Such a sum has up to four right answers: the exact one, and what becomes of it when a partial sum
overflows upwards, downwards or both. A matrix product with fused multiply-adds is one of them.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from dy2st.verification.comparison import Difference, are_alike, distances
from dy2st.verification.rounding import Noise, in_higher_precision, unexplained
from dy2st.verification.snapshot import Facts
from dy2st_ops.ir import Node
from dy2st_ops.library.products import Matmul
from dy2st_ops.library.reductions import Reduce
from dy2st_ops.library.stretching import ReduceAs
from dy2st_ops.op import Op

DIRECTIONS = ((), (1,), (-1,), (1, -1))


class Overflow(Noise):
    """Besides the noise, each sum overflows in those of the given directions in which it can."""

    def __init__(self, directions: Sequence[int]) -> None:
        super().__init__(seed=2)
        self._directions = directions
        self.has_met_one = False  # a sum that can overflow

    def applied(self, node: Node, operands: Sequence[Any], results: Sequence[Any]) -> Sequence[Any]:
        if _adds_in_any_order(node.op) and results[0].dtype.kind in "fc":
            total = np.asarray(results[0])
            with np.errstate(all="ignore"):
                if total.dtype.kind == "f":
                    self._overflow(total, node.op, operands)
                elif not isinstance(node.op, Matmul):  # a complex one is left to NumPy
                    terms, *sizes = operands
                    self._overflow(total.real, node.op, [terms.real, *sizes])
                    self._overflow(total.imag, node.op, [terms.imag, *sizes])
            results = [total if isinstance(results[0], np.ndarray) else total[()]]
        return super().applied(node, operands, results)

    def _overflow(self, total: Any, op: Op, operands: Sequence[Any]) -> None:
        can_overflow = {sign: np.isinf(_total_of_one_sign(op, operands, sign)) for sign in (1, -1)}
        is_open = can_overflow[1] | can_overflow[-1]
        if is_open.any():
            self.has_met_one = True
            answer = op.kernel(*(in_higher_precision("", each) for each in operands))
            for sign in self._directions:
                answer = answer + np.where(can_overflow[sign], sign * np.inf, 0)
            np.copyto(total, answer, where=is_open)


def _adds_in_any_order(op: Op) -> bool:
    return isinstance(op, Matmul | ReduceAs) or (isinstance(op, Reduce) and op.ufunc is np.add)


def _total_of_one_sign(op: Op, operands: Sequence[Any], sign: int) -> Any:
    """The magnitude of the finite terms of that sign, which no partial sum exceeds."""

    def part(array: Any, sign: int) -> Any:
        return np.where(np.isfinite(array), np.maximum(sign * array, 0), 0)

    first, *others = operands
    if isinstance(op, Matmul):
        return sum(op.kernel(part(first, each), part(others[0], each * sign)) for each in (1, -1))
    return op.kernel(part(first, sign), *others)


def unexplained_by_overflow(
    found: Sequence[Difference], expected: Facts, actual: Facts, plain: Facts, runs: Sequence[Facts]
) -> list[Difference]:
    """`runs` overflow in each of `DIRECTIONS`. An element must be of a kind that one of them gives.

    The kinds are NaN, the two infinities and the finite numbers.
    """
    settled = dict(actual)
    comparable = [(run, _float_paths(expected, run)) for run in runs]
    for path in _float_paths(expected, actual):
        wanted, got = expected[path].value, actual[path].value
        kinds = [_kinds(run[path].value) for run, paths in comparable if path in paths]
        are_possible = [np.any([_kinds(x) == kind for kind in kinds], 0) for x in (wanted, got)]
        is_excused = (_kinds(wanted) != _kinds(got)) & are_possible[0] & are_possible[1]
        settled[path] = replace(actual[path], value=np.where(is_excused, wanted, got))
    witnesses = ((plain, _without_leaps(run, plain)) for run in runs)
    return unexplained(found, expected, settled, witnesses)


def _without_leaps(run: Facts, plain: Facts) -> Facts:
    """A witness that leaps to infinity or NaN would excuse any value in that place."""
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
    if array.dtype.kind == "c":
        return _kinds(array.real) + 1j * _kinds(array.imag)
    return np.select([np.isnan(array), array == np.inf, array == -np.inf], [1, 2, 3], 0)
