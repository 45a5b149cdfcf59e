"""Disturbs an interpreted run, behind each op whose last bits the promise leaves open."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from dy2st_ops.ir import Node, Value
from dy2st_ops.library.elementwise import REUSED_BYTES, Cast, Promote, Ufunc
from dy2st_ops.library.numbers import Arithmetic, Math
from dy2st_ops.library.products import Matmul
from dy2st_ops.library.reductions import Accumulate, Reduce
from dy2st_ops.library.stretching import ReduceAs
from dy2st_ops.op import Op
from dy2st_runtime.interpreter import Observer

_NOISE_ULP = 4
_TURNS = 16
_MOST_PRODUCTS = 10**7  # in long doubles, for which there is no BLAS
_MOST_ORDERLY_TERMS = 64
_LANES = 16
_WIDER = {"e": np.float32, "f": np.float64, "d": np.longdouble, "F": complex, "D": np.clongdouble}
_EXTREMES = (np.maximum, np.minimum, np.fmax, np.fmin)
_EXACT_ON_COMPLEX = {"add", "subtract", "sub", "negative", "neg", "positive", "pos", "conjugate"}
_EXACT = _EXACT_ON_COMPLEX | {
    *("multiply", "mul", "divide", "truediv", "square", "sqrt", "reciprocal", "sign", "copysign"),
    *("absolute", "abs", "fabs", "floor", "ceil", "trunc", "rint", "floor_divide", "floordiv"),
    *("remainder", "mod", "fmod", "maximum", "minimum", "fmax", "fmin", "clip", "heaviside"),
}


def noises() -> Iterator[Noise]:
    """Without end, and first those that explain the most, as time may allow only a few."""
    at_random = map(Noise, itertools.count(2))
    yield from (SteadyNoise(1), SteadyNoise(-1), next(at_random), ExactSums(), next(at_random))
    yield SwappedFactors()
    # The nearest floats, which may cancel in each trip of a loop.
    yield from map(SteadyNoise, (1 / 8, -1 / 8, 1 / 4, -1 / 4))
    yield from (Cancellation(last_bits=0), BlasSums(), Cancellation(last_bits=1), OrderlyProducts())
    yield FoldedSums()
    yield from itertools.islice(at_random, 10)
    yield from map(SparseNoise, range(_TURNS))
    yield from at_random


def in_higher_precision(path: str, value: Any) -> Any:
    is_numpys = type(value) is np.ndarray or isinstance(value, np.generic)
    return (
        value.astype(_WIDER[value.dtype.char])
        if is_numpys and value.dtype.char in _WIDER
        else value
    )


class Noise(Observer):
    """Moves each such result at random, by no more than its step, which is a few ULP."""

    is_exhaustive = False  # whether it hits every element that it can
    is_a_guess = False  # at what NumPy does, which counts only where NumPy's result bears it out

    def __init__(self, seed: int = 0) -> None:
        self._random = np.random.default_rng(seed)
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
            noise = self._offsets(node, operands, result, step)
            if isinstance(result, np.ndarray):
                return [np.add(result, noise, out=result, where=step != 0, casting="same_kind")]
            return [type(result)(result + noise) if step else result]

    def _offsets(self, node: Node, operands: Sequence[Any], result: Any, step: Any) -> Any:
        offsets = step * self._draw(np.shape(result))
        if np.iscomplexobj(result):
            return offsets + 1j * step * self._draw(np.shape(result))
        return offsets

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
        return self._random.uniform(-1, 1, shape)


class SteadyNoise(Noise):
    """Moves all results the same way, so that two of them try a tie on both sides."""

    def __init__(self, share: float) -> None:
        super().__init__()
        self._share = share

    def _draw(self, shape: tuple[int, ...]) -> Any:
        return self._share


class SparseNoise(Noise):
    """The ops take turns, as a leap or a branch behind one can hide what another does."""

    def __init__(self, turn: int) -> None:
        super().__init__(seed=turn)
        self._turn = turn
        self._turns: dict[Node, int] = {}

    def _offsets(self, node: Node, operands: Sequence[Any], result: Any, step: Any) -> Any:
        if self._turns.setdefault(node, len(self._turns) % _TURNS) != self._turn:
            return 0
        return super()._offsets(node, operands, result, step)


class Cancellation(Noise):
    """A sum that is all rounding may be exactly 0 or a power of 2, which chance would never hit."""

    is_exhaustive = True

    def __init__(self, last_bits: int) -> None:
        super().__init__()
        self._last_bits = last_bits

    def _offsets(self, node: Node, operands: Sequence[Any], result: Any, step: Any) -> Any:
        # The terms of each sign add up to half of the magnitude that the step is relative to.
        last_bit = np.exp2(np.floor(np.log2(step / _NOISE_ULP / 2)))
        return np.where(np.abs(result) <= step, self._last_bits * last_bit - result, 0)


class ExactSums(Noise):
    """Takes NumPy's error out of each sum. Chance seldom hits both parts of a complex one."""

    def _offsets(self, node: Node, operands: Sequence[Any], result: Any, step: Any) -> Any:
        if not _is_sum(node.op):
            return 0
        return _finite_or_zero(_own_error(node, operands, result))


class BlasSums(Noise):
    """Leaves a sum of products to BLAS, as NumPy's `dot` of two vectors does. It loses more."""

    is_a_guess = True

    def __init__(self) -> None:
        super().__init__()
        self._factors: dict[Value, Sequence[Any]] = {}

    def applied(self, node: Node, operands: Sequence[Any], results: Sequence[Any]) -> Sequence[Any]:
        if isinstance(node.op, Ufunc) and node.op.ufunc in (np.multiply, np.square):
            self._factors[node.result] = operands[0], operands[-1]
        return super().applied(node, operands, results)

    def _offsets(self, node: Node, operands: Sequence[Any], result: Any, step: Any) -> Any:
        match node.op:
            case Reduce(np.add, axes) if node.operands[0] in self._factors:
                left, right = np.broadcast_arrays(*self._factors[node.operands[0]])
                if np.array_equal(left * right, operands[0]):  # no store has come between
                    dots = np.vecdot(_as_rows(left, axes).conj(), _as_rows(right, axes))
                    return _finite_or_zero(dots.reshape(np.shape(result)) - result)
        return 0


class OrderlyProducts(Noise):
    """Adds a short matrix product's terms in order, with fused multiplications, as a loop does.

    Chance does not find the one way through a chain of ties that this rounding takes.
    """

    def _offsets(self, node: Node, operands: Sequence[Any], result: Any, step: Any) -> Any:
        if not isinstance(node.op, Matmul):
            return 0
        terms = operands[0].shape[-1]
        if terms > _MOST_ORDERLY_TERMS or terms * result.size > _MOST_PRODUCTS:
            return 0
        left, right = (in_higher_precision("", each) for each in operands)
        total = np.zeros_like(result)
        for term in range(terms):
            total += left[..., :, term, None] * right[..., None, term, :]
        return np.where(np.abs(total - result) <= step, total - result, 0)


class FoldedSums(Noise):
    """Adds a short real sum by halves, as a vector's lanes are. Unlike chance, it keeps ties."""

    is_exhaustive = True

    def _offsets(self, node: Node, operands: Sequence[Any], result: Any, step: Any) -> Any:
        match node.op:
            case Reduce(np.add, axes) if result.dtype.kind == "f":
                terms = _as_rows(operands[0], axes)
                if terms.shape[-1] <= _LANES:
                    lanes = np.zeros((*terms.shape[:-1], _LANES), terms.dtype)
                    lanes[..., : terms.shape[-1]] = terms
                    while lanes.shape[-1] > 1:
                        lanes = np.add(*np.split(lanes, 2, axis=-1))
                    offsets = lanes.reshape(np.shape(result)) - result
                    return np.where(np.abs(offsets) <= step, offsets, 0)
        return 0


class SwappedFactors(Noise):
    """NumPy computes a large `a * (b * c)` as `(b * c) * a`, in place.

    A complex product then fuses its other terms, which decides the sign where both overflow.
    """

    is_exhaustive = True
    is_a_guess = True

    def applied(self, node: Node, operands: Sequence[Any], results: Sequence[Any]) -> Sequence[Any]:
        match node.op:
            case Ufunc(np.multiply) if operands[1].nbytes >= REUSED_BYTES:
                left, right = node.operands
                if right.node is not None and right.serial > left.serial:
                    with np.errstate(all="ignore"):
                        np.multiply(operands[1], operands[0], out=results[0])
        return results


def _as_rows(array: Any, axes: Sequence[int]) -> Any:
    kept = array.ndim - len(axes)
    moved = np.moveaxis(array, axes, range(kept, array.ndim))
    return moved.reshape(*moved.shape[:kept], math.prod(moved.shape[kept:]))


def _finite_or_zero(offsets: Any) -> Any:
    return np.nan_to_num(offsets, nan=0, posinf=0, neginf=0)


def _is_sum(op: Op) -> bool:
    match op:
        case Matmul() | Reduce(np.add) | Accumulate(np.add) | ReduceAs():
            return True
    return False


def _own_error(node: Node, operands: Sequence[Any], result: Any) -> Any:
    """What a sum lacks. On a slow axis NumPy adds one by one, and that grows with the length."""
    takes_long_doubles = isinstance(node.op, Matmul) and result.dtype.char in "dD"
    if takes_long_doubles and np.size(result) * operands[0].shape[-1] > _MOST_PRODUCTS:
        return 0
    return node.op.kernel(*(in_higher_precision("", each) for each in operands)) - result


def _magnitudes(terms: Any) -> Any:
    """An infinite part of a complex term leaves the other part to be summed."""
    return abs(np.nan_to_num(terms, posinf=0, neginf=0) if np.iscomplexobj(terms) else terms)


def _scale_of_error(node: Node, operands: Sequence[Any], result: Any) -> Any:
    """The magnitude that an op's rounding error is relative to, or None if it has to be exact."""
    exact = _EXACT_ON_COMPLEX if any(map(np.iscomplexobj, operands)) else _EXACT
    match node.op:
        case op if _is_sum(op):
            terms = [
                _magnitudes(each) if isinstance(each, np.ndarray) else each for each in operands
            ]
            total = node.op.kernel(*terms)
            if np.isinf(total).any():  # the terms of each sign may still have a finite sum
                total = np.where(np.isinf(total), node.op.kernel(terms[0] / 2, *terms[1:]), total)
            own_error = np.abs(_own_error(node, operands, result))
            return np.fmax(total, own_error / np.finfo(result.dtype).eps)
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
