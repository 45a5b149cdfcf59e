"""Constants, sizes, and Python's own numbers with Python's own rules."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from dy2st_ops import sizes
from dy2st_ops.derivatives import rule_named
from dy2st_ops.op import Failure, Op, op
from dy2st_ops.result_orders import Prototype
from dy2st_ops.sizes import Size, at_most, differ, terms_of, weight_of
from dy2st_ops.types import (
    DType,
    Number,
    Scalar,
    Type,
    fits_64_bits,
    map_sizes,
    number,
    type_of,
)

NAMED_NANS = (np.nan, math.nan)


def is_named_nan(value: object) -> bool:
    """Code looks for these with `is` and `in`, so a constant stays the object that it is."""
    return type(value) is float and value in NAMED_NANS


@op
class Constant(Op):
    """A number, a scalar, an immutable object, or an array that is new each time."""

    value: Any

    def _identity(self) -> object:
        # Equality would confuse 1 with 1.0, and 0.0 with -0.0.
        if isinstance(self.value, np.ndarray):
            return self.value.dtype, self.value.shape, self.value.tobytes()
        return id(self.value) if is_named_nan(self.value) else (type(self.value), repr(self.value))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Constant) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())

    def infer(self) -> Type:
        return type_of(self.value)

    def prototypes(self) -> list[Prototype]:
        return []

    def kernel(self) -> Any:
        return self.value.copy() if isinstance(self.value, np.ndarray) else self.value


@op
class Undefined(Op):
    """What a jump passes for a value that its path does not have. No code that runs reads it."""

    type: Type

    def infer(self) -> Type:
        return map_sizes(self.type, lambda _: 0)

    def prototypes(self) -> list[Prototype]:
        return []

    def kernel(self) -> None:
        return None


@op
class SizeOf(Op):
    """A symbolic size, as a Python int."""

    size: Size

    def infer(self) -> Number:
        return Number(int, self.size)

    def map_sizes(self, function: Callable[[Size], Size]) -> Self:
        return replace(self, size=function(self.size))

    def kernel(self) -> Size:
        return self.size


COMPARISONS = ("lt", "le", "eq", "ne", "gt", "ge")

_SIZE_RULES: dict[str, Callable[..., Size]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "neg": operator.neg,
    "floordiv": sizes.floordiv,
    "mod": sizes.mod,
    "abs": lambda size: sizes.maximum(size, -size),
}
_MOST_ATOMS = 24


def _is_small(size: Size) -> bool:
    """Arithmetic on counters must not grow a polynomial, or a constant, without end."""
    return weight_of(size) <= _MOST_ATOMS and all(map(fits_64_bits, terms_of(size).values()))


LONGEST_AXIS = 2**48


def largest_magnitude(size: Size) -> int:
    low, high = _extremes(size)
    return max(-low, high)


def _extremes(size: Size) -> tuple[int, int]:
    """Bounds, given that a symbol is a counter, the size of an axis or an int of 64 bits."""
    low = high = 0
    for product, coefficient in terms_of(size).items():
        corners = [coefficient]
        for atom in product:
            corners = [a * b for a in (min(corners), max(corners)) for b in _atom_extremes(atom)]
        low, high = low + min(corners), high + max(corners)
    return low, high


def _atom_extremes(atom: sizes.Atom) -> tuple[int, int]:
    if isinstance(atom, sizes.Application):
        magnitude = max(map(largest_magnitude, atom.arguments))
        return -magnitude, magnitude
    assert isinstance(atom, sizes.Symbol)
    if atom.bounds is None and atom.least is not None:
        return -LONGEST_AXIS, LONGEST_AXIS
    low, high = atom.bounds or (None, None)
    lowest = -(2**63) if low is None else max(_extremes(low)[0], -(2**63))
    return lowest, 2**63 - 1 if high is None else min(_extremes(high)[1], 2**63 - 1)


def _checked(value: Any, kind: type) -> Any:
    if type(value) is not kind or (isinstance(value, int) and not fits_64_bits(value)):
        raise Failure(f"the result is no {kind.__name__} of 64 bits")
    return value


@op
class Arithmetic(Op):
    """A function of the `operator` module, on Python numbers of one kind.

    It fails where Python raises, where an int outgrows 64 bits, and where a power changes kind.
    """

    function: str

    def _kind(self, operand: type) -> type:
        if self.function in COMPARISONS:
            return bool
        return float if self.function == "abs" and operand is complex else operand

    def infer(self, *operands: Number) -> Number:
        if operands[0].kind is int and self.function in _SIZE_RULES:
            size = _SIZE_RULES[self.function](*(operand.size for operand in operands))
            if _is_small(size):
                return Number(int, size)
        return number(self._kind(operands[0].kind))

    def fold(self, *operands: Any) -> bool | None:
        if operands[0].kind is not int or self.function not in COMPARISONS:
            return None
        left, right = (operand.size for operand in operands)
        if self.function in ("eq", "ne"):
            decided = left == right or differ(left, right)
            return (left == right) == (self.function == "eq") if decided else None
        if self.function in ("gt", "ge"):
            left, right = right, left
        gap = int(self.function in ("lt", "gt"))
        if at_most(left + gap, right):
            return True
        return False if at_most(right + 1 - gap, left) else None

    def may_raise(self, *operands: Any) -> bool:
        if self.function in ("floordiv", "mod") and operands[0].kind is int:
            return not differ(operands[1].size, 0)
        if self.function == "abs":
            return operands[0].kind is complex
        return self.function in ("truediv", "floordiv", "mod", "pow", "lshift", "rshift")

    def may_fail(self, *operands: Number) -> bool:
        if self.may_raise(*operands):
            return True
        if operands[0].kind is not int or self.function not in _SIZE_RULES:
            return False
        size = _SIZE_RULES[self.function](*(operand.size for operand in operands))
        return not all(map(fits_64_bits, _extremes(size)))

    def kernel(self, *operands: Any) -> Any:
        if self.function in ("pow", "lshift") and type(operands[0]) is int and operands[1] > 64:
            # Folding must not spend minutes on an int that is then refused.
            operands = operands[0], 64 + operands[1] % 2
        result = getattr(operator, self.function)(*operands)
        return _checked(result, self._kind(type(operands[0])))

    def gradient(self, grad: Any, result: Any, *operands: Any) -> Sequence[Any] | None:
        rule = rule_named(self.function)
        return rule(grad, result, *operands) if rule else None


MATH_PREDICATES = ("isnan", "isinf", "isfinite")


@op
class Math(Op):
    """A function of the `math` module, from floats to a float or a bool."""

    function: str

    def infer(self, *operands: Number) -> Number:
        return number(bool if self.function in MATH_PREDICATES else float)

    def may_fail(self, *operands: Number) -> bool:
        return self.function not in MATH_PREDICATES

    def kernel(self, *operands: float) -> Any:
        return getattr(math, self.function)(*operands)

    def gradient(self, grad: Any, result: Any, *operands: Any) -> Sequence[Any] | None:
        rule = rule_named(self.function)
        return rule(grad, result, *operands) if rule else None


@op
class ToNumber(Op):
    """`bool(x)`, `int(x)`, `float(x)` or `complex(x)` of a number or a scalar."""

    kind: type

    def infer(self, operand: Number | Scalar) -> Number:
        return number(self.kind)

    def fold(self, operand: Number | Scalar) -> bool | None:
        if self.kind is bool and isinstance(operand, Number) and operand.size is not None:
            return True if differ(operand.size, 0) else None
        return None

    def may_fail(self, operand: Number | Scalar) -> bool:
        return self.kind is int and not np.can_cast(operand.dtype, np.int64)

    def kernel(self, operand: Any) -> Any:
        return _checked(self.kind(operand), self.kind)

    def gradient(self, grad: Any, result: Any, operand: Any) -> Sequence[Any]:
        return [grad]


@op
class MakeComplex(Op):
    def infer(self, real: Number, imaginary: Number) -> Number:
        return number(complex)

    def kernel(self, real: float, imaginary: float) -> complex:
        return complex(real, imaginary)

    def gradient(self, grad: Any, result: Any, real: Any, imaginary: Any) -> Sequence[Any]:
        return grad.real, -grad.imag


@op
class ToScalar(Op):
    """A Python number as a NumPy scalar. It fails for a value that an integer dtype cannot hold."""

    dtype: DType

    def infer(self, operand: Number) -> Scalar:
        return Scalar(self.dtype)

    def may_fail(self, operand: Number) -> bool:
        return self.dtype.kind in "iu" and not np.can_cast(operand.dtype, self.dtype)

    def kernel(self, operand: Any) -> Any:
        return self.dtype.type(int(operand) if self.dtype.kind in "iu" else operand)

    def gradient(self, grad: Any, result: Any, operand: Any) -> Sequence[Any]:
        return [grad]
