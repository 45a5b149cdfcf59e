"""What may swallow the step of a central difference: the sum in `x + big`, or a cast to float32."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from dy2st_ops.ir import Node, Program
from dy2st_ops.library.elementwise import Cast, Ufunc
from dy2st_ops.library.numbers import Arithmetic, ToScalar
from dy2st_ops.library.views import Reinterpret
from dy2st_runtime.interpreter import Observer


class Sums(Observer):
    """A digest of the terms of each sum of two, in the order of the run."""

    def __init__(self) -> None:
        self.digests: list[int] = []

    def applied(self, node: Node, operands: Sequence[Any], results: Sequence[Any]) -> Sequence[Any]:
        if terms := _terms_of(node, operands, results):
            self.digests.append(hash(tuple(np.asarray(term).tobytes() for term in terms)))
        return results

    def unlike(self, other: Sums) -> set[int]:
        pairs = enumerate(zip(self.digests, other.digests, strict=False))
        return {number for number, (mine, theirs) in pairs if mine != theirs}


class LastBitOfSums(Observer):
    """Moves these sums to the next float, where they have rounded."""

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


class Unrounded(Observer):
    """Keeps in double precision what is cast to float32."""

    _reads_bits = False

    def started(self, program: Program, inputs: Sequence[Any]) -> None:
        self._reads_bits = any(isinstance(node.op, Reinterpret) for node in program.body.walk())

    def applied(self, node: Node, operands: Sequence[Any], results: Sequence[Any]) -> Sequence[Any]:
        match node.op:
            case Cast(dtype) | ToScalar(dtype) if dtype == np.float32 and not self._reads_bits:
                if _is_real_float(operands[0]):
                    precise = np.array(operands[0], np.float64)
                    return [precise if isinstance(results[0], np.ndarray) else precise[()]]
        return results


def _terms_of(node: Node, operands: Sequence[Any], results: Sequence[Any]) -> Sequence[Any]:
    """None, unless it is a sum or a difference of real floats."""
    match node.op:
        case Ufunc(np.add) | Arithmetic("add") if _is_real_float(results[0]):
            return operands
        case Ufunc(np.subtract) | Arithmetic("sub") if _is_real_float(results[0]):
            return operands[0], -operands[1]
    return ()


def _is_real_float(value: Any) -> bool:
    return np.asarray(value).dtype.kind == "f"
