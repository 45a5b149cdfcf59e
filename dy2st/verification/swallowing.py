"""Roundings that may swallow the step of a central difference.

The first sum in `x + big - big` does, and so does `np.float32(x + big)`.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from dy2st_ops.ir import Node
from dy2st_ops.library.elementwise import Cast, Promote, Ufunc
from dy2st_ops.library.numbers import Arithmetic, ToScalar
from dy2st_runtime.interpreter import Observer


class Roundings(Observer):
    """A digest of the terms of each, in the order of the run."""

    def __init__(self) -> None:
        self.digests: list[int] = []

    def applied(self, node: Node, operands: Sequence[Any], results: Sequence[Any]) -> Sequence[Any]:
        if terms := _terms_of(node, operands, results):
            self.digests.append(hash(tuple(np.asarray(term).tobytes() for term in terms)))
        return results

    def unlike(self, other: Roundings) -> set[int]:
        pairs = enumerate(zip(self.digests, other.digests, strict=False))
        return {number for number, (mine, theirs) in pairs if mine != theirs}


class LastBits(Observer):
    """Moves these results to the next float, where they have rounded."""

    def __init__(self, numbers: set[int], *, outwards: bool) -> None:
        self._numbers, self._magnitude = numbers, np.inf if outwards else 0.0
        self._count = itertools.count()

    def applied(self, node: Node, operands: Sequence[Any], results: Sequence[Any]) -> Sequence[Any]:
        terms = _terms_of(node, operands, results)
        if not terms or next(self._count) not in self._numbers:
            return results
        (first, second), [total] = terms, results
        is_rounded = np.isfinite(total) & ((total - first != second) | (total - second != first))
        moved = np.nextafter(total, np.copysign(self._magnitude, total))
        if isinstance(total, np.ndarray):
            np.copyto(total, moved, where=is_rounded)
            return results
        return [type(total)(moved)] if is_rounded else results


def _terms_of(node: Node, operands: Sequence[Any], results: Sequence[Any]) -> Sequence[Any]:
    """The two real floats whose sum the result is, but for rounding. Other ops have none."""
    match node.op:
        case Ufunc(np.add) | Arithmetic("add") if _is_real_float(results[0]):
            return operands
        case Ufunc(np.subtract) | Arithmetic("sub") if _is_real_float(results[0]):
            return operands[0], -operands[1]
        case Promote():  # its result is read-only, and a cast that rounds is rarely one
            return ()
        case Cast(dtype) | ToScalar(dtype) if _is_real_float(operands[0]) and dtype.kind == "f":
            return np.asarray(operands[0]), 0
    return ()


def _is_real_float(value: Any) -> bool:
    return np.asarray(value).dtype.kind == "f"
