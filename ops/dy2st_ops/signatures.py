"""The attributes and operands that each op is made for, and that its rules take for granted."""

from __future__ import annotations

import dataclasses
import functools
import types
import typing
from collections.abc import Callable, Sequence
from typing import Any, Literal

import numpy as np

from dy2st_ops.library import (
    control,
    elementwise,
    host,
    indexing,
    memory,
    numbers,
    products,
    reductions,
    stretching,
    views,
)
from dy2st_ops.op import Op
from dy2st_ops.types import (
    NUMBER_DTYPES,
    Array,
    DType,
    Number,
    Object,
    Scalar,
    Type,
    is_supported,
)

_REAL, _NUMERIC = (int, float), (int, float, complex)
_ARITHMETIC: dict[str, tuple[int, tuple[type, ...]]] = {
    **dict.fromkeys(("add", "sub", "mul", "truediv", "pow"), (2, _NUMERIC)),
    **dict.fromkeys(("floordiv", "mod", "lt", "le", "gt", "ge"), (2, _REAL)),
    **dict.fromkeys(("eq", "ne"), (2, (bool, *_NUMERIC))),
    **dict.fromkeys(("and_", "or_", "xor"), (2, (bool, int))),
    **dict.fromkeys(("lshift", "rshift"), (2, (int,))),
    **dict.fromkeys(("neg", "abs"), (1, _NUMERIC)),
    "invert": (1, (int,)),
}
_MATH: dict[str, int] = {
    **dict.fromkeys(("sqrt", "cbrt", "exp", "exp2", "expm1", "erf", "erfc"), 1),
    **dict.fromkeys(("log", "log2", "log10", "log1p", *numbers.MATH_PREDICATES), 1),
    **dict.fromkeys(("sin", "cos", "tan", "asin", "acos", "atan"), 1),
    **dict.fromkeys(("sinh", "cosh", "tanh", "asinh", "acosh", "atanh"), 1),
    **dict.fromkeys(("atan2", "copysign", "fmod", "pow", "hypot"), 2),
}
_hints: Callable[[Any], dict[str, Any]] = functools.cache(typing.get_type_hints)


def wrong_attribute(op: Any) -> str | None:
    """The name of the first attribute that is not what its annotation says."""
    hints = _hints(type(op))
    names = (field.name for field in dataclasses.fields(op))
    return next((name for name in names if not _is_a(getattr(op, name), hints[name])), None)


def _is_a(value: Any, annotation: Any) -> bool:
    origin, arguments = typing.get_origin(annotation) or annotation, typing.get_args(annotation)
    if origin is Any:
        return True
    if origin in (types.UnionType, typing.Union):
        return any(_is_a(value, option) for option in arguments)
    if origin is Literal:
        return isinstance(value, str) and value in arguments
    if not isinstance(value, origin):
        return False
    if origin is tuple:
        return all(_is_a(item, arguments[0]) for item in value)
    if origin is type:
        return issubclass(value, arguments or object)
    return is_supported(value) if origin is np.dtype else origin is not int or type(value) is int


def takes(op: Op, operands: Sequence[Any]) -> bool:
    """Whether kinds, dtypes and ranks fit. What sizes must satisfy is in the op's `requires`."""
    for rule in (_on_numbers, _on_elements, _on_views, _on_memory, _on_axes, _on_objects):
        if (verdict := rule(op, operands)) is not None:
            return verdict
    return True


def _on_numbers(op: Op, operands: Sequence[Any]) -> bool | None:
    match op, operands:
        case numbers.Constant() | numbers.Undefined() | numbers.SizeOf(), _:
            return not operands
        case control.Require() | control.Fail() | control.Block(), _:
            return not operands
        case control.Check() | control.If(), _:
            return list(operands) == [Number(bool)]
        case numbers.Arithmetic(function), _:
            count, kinds = _ARITHMETIC.get(function, (0, ()))
            return len(operands) == count and any(_are(kind, operands) for kind in kinds)
        case numbers.Math(function), _:
            return len(operands) == _MATH.get(function) and _are(float, operands)
        case numbers.MakeComplex(), _:
            return len(operands) == 2 and _are(float, operands)
        case numbers.ToNumber(kind), [Number() | Scalar() as x]:
            return kind in NUMBER_DTYPES and _converts(x.dtype, NUMBER_DTYPES[kind])
        case numbers.ToScalar(dtype), [Number() as x]:
            return _converts(x.dtype, dtype)
    return _else_refused(op, numbers.ToNumber, numbers.ToScalar)


def _on_elements(op: Op, operands: Sequence[Any]) -> bool | None:
    match op, operands:
        case elementwise.ReusingUfunc() as reusing, _ if not _can_reuse(reusing, operands):
            return False
        case elementwise.Ufunc(ufunc), _ if _are_operands(operands):
            return _has_loop(ufunc, tuple(operand.dtype for operand in operands))
        case elementwise.Select(), [condition, chosen, other] if _are_operands(operands):
            return bool(condition.dtype == bool and chosen.dtype == other.dtype)
        case elementwise.Promote(), [x]:
            return isinstance(x, Array) and x.ndim > 0
        case elementwise.Cast(), [_]:
            return _are_operands(operands)
        case elementwise.Copy(), [Array()]:
            return True
        case elementwise.Iota(), [_]:
            return _are(int, operands)
    kinds = elementwise.Ufunc, elementwise.Select, elementwise.Cast, elementwise.Copy
    return _else_refused(op, *kinds, elementwise.Iota)


def _can_reuse(op: elementwise.ReusingUfunc, operands: Sequence[Any]) -> bool:
    match operands:
        case [Array() as left, Array() as right] if left.ndim == right.ndim:
            dtypes = left.dtype, right.dtype
            if op.temporary in (0, 1) and _has_loop(op.ufunc, dtypes):
                return elementwise.loop_dtypes(op.ufunc, dtypes)[2:] == (dtypes[op.temporary],)
    return False


def _on_views(op: Op, operands: Sequence[Any]) -> bool | None:
    match op, operands:
        case views.Slice(axis), [Array() as x, start, length, step]:
            return 0 <= axis < x.ndim and _are(int, [start, length, step])
        case views.Index(axis), [Array() as x, position]:
            return 0 <= axis < x.ndim and _are(int, [position])
        case views.Transpose(axes), [Array() as x]:
            return sorted(axis for axis in axes if axis is not None) == [*range(x.ndim)]
        case views.Reshape() | stretching.Tile(), [Array(), *sizes]:
            return _are(int, sizes)
        case views.Protect(), [x, *sizes]:
            return isinstance(x, Array) and not sizes
        case views.BroadcastTo() | stretching.Expand(), [Array() as x, *sizes]:
            return len(sizes) >= x.ndim and _are(int, sizes)
        case views.Diagonal(), [Array() as x]:
            return x.ndim >= 2
        case views.Reinterpret(dtype), [Array() as x]:
            return dtype.itemsize == x.dtype.itemsize
        case views.Component(), [Array() as x]:
            return x.dtype.kind == "c"
    return _else_refused(op, views.View, stretching.Tile, stretching.Expand)


def _on_memory(op: Op, operands: Sequence[Any]) -> bool | None:
    match op, operands:
        case memory.Empty(), sizes:
            return _are(int, sizes)
        case memory.EmptyLike(), [Array() as first, *_] if len(operands) > first.ndim:
            count = len(operands) - first.ndim
            likes, sizes = operands[:count], operands[count:]
            are_alike = all(isinstance(x, Array) and x.ndim == first.ndim for x in likes)
            return are_alike and _are(int, sizes)
        case memory.Arrange(), [Array() as x, Array() as first, *others]:
            are_alike = all(isinstance(y, Array) and y.ndim == first.ndim for y in others)
            return are_alike and 0 < x.ndim <= first.ndim
        case memory.Load(), [Array() as x, *positions]:
            return len(positions) == x.ndim and _are(int, positions)
        case memory.StoreElement(), [Array() as x, Scalar() as value, *positions]:
            return len(positions) == x.ndim and _are(int, positions) and value.dtype == x.dtype
        case memory.Store(), [Array() as x, Array() | Scalar() as value]:
            return value.dtype == x.dtype and len(value.shape) <= x.ndim
        case memory.StrideOf(axis), [Array() as x]:
            return 0 <= axis < x.ndim
        case memory.IsContiguous() | memory.IsWritable(), [Array()]:
            return True
        case indexing.Nonzero(), [Array() as mask]:
            return mask.dtype == bool and mask.ndim == 1
        case indexing.Gather(), [Array() as x, *indices]:
            return _are_indices(indices, x)
        case indexing.Scatter(combine), [Array() as x, Array() | Scalar() as value, *indices]:
            if not _are_indices(indices, x) or not (combine is None or _combines(combine, x)):
                return False
            selected = indexing.selected_shape(x, indices)
            return value.dtype == x.dtype and len(value.shape) <= len(selected)
    reads = (
        memory.Load,
        memory.StrideOf,
        memory.IsContiguous,
        memory.IsWritable,
        indexing.Nonzero,
        indexing.Gather,
    )
    return _else_refused(op, memory.EmptyLike, memory.Arrange, *reads, *_WRITES)


_WRITES = memory.StoreElement, memory.Store, indexing.Scatter


def _on_axes(op: Op, operands: Sequence[Any]) -> bool | None:
    match op, operands:
        case reductions.Reduce(ufunc, axes), [Array() as x]:
            return len(set(axes) & set(range(x.ndim))) == len(axes) and _combines(ufunc, x)
        case reductions.Accumulate(ufunc, axis), [Array() as x]:
            return 0 <= axis < x.ndim and _combines(ufunc, x)
        case reductions.ArgReduce(_, axis), [Array() as x]:
            return 0 <= axis < x.ndim
        case stretching.ReduceAs(), [Array() as x, *sizes]:
            return len(sizes) <= x.ndim and _are(int, sizes)
        case products.Matmul(), [Array() as left, Array() as right]:
            return left.dtype == right.dtype and min(left.ndim, right.ndim) >= 2
    kinds = reductions.Reduce, reductions.Accumulate, reductions.ArgReduce
    return _else_refused(op, *kinds, stretching.ReduceAs, products.Matmul)


def _on_objects(op: Op, operands: Sequence[Any]) -> bool | None:
    match op, operands:
        case host.Pack(kind), _:
            return kind in (tuple, list)
        case host.Append(), [Object(), _]:
            return True
        case memory.SameObject(), [Array() | Object(), Array() | Object()]:
            return True
        case memory.AreApart(), [Array(), Array() | Object()]:
            return True
        case host.Host(_, arguments, keywords, results), _:
            named = host.operands_in((arguments, keywords))
            are_types = all(isinstance(result, Type) for result in results)
            return are_types and all(position in range(len(operands)) for position in named)
    return _else_refused(op, host.Append, memory.SameObject, memory.AreApart)


def _else_refused(op: Op, *classes: type[Op]) -> Literal[False] | None:
    return False if isinstance(op, classes) else None


def _are(kind: type, operands: Sequence[Type]) -> bool:
    return all(isinstance(operand, Number) and operand.kind is kind for operand in operands)


def _are_operands(operands: Sequence[Type]) -> bool:
    return all(isinstance(x, Scalar) or (isinstance(x, Array) and x.ndim) for x in operands)


def _are_indices(indices: Sequence[Type], x: Array) -> bool:
    are_int64 = all(isinstance(i, Array) and i.ndim and i.dtype == np.int64 for i in indices)
    return are_int64 and 0 < len(indices) <= x.ndim


def _converts(source: DType, target: DType) -> bool:
    return source.kind != "c" or target.kind in "cb"


def _has_loop(ufunc: np.ufunc, dtypes: tuple[DType, ...]) -> bool:
    """Whether a loop of an element-wise ufunc takes these dtypes with no cast."""
    if ufunc.signature is not None or len(dtypes) != ufunc.nin:
        return False
    try:
        loop = elementwise.loop_dtypes(ufunc, dtypes)
    except TypeError:
        return False
    return loop[: ufunc.nin] == dtypes and all(map(is_supported, loop))


def _combines(ufunc: np.ufunc, x: Array) -> bool:
    pair = x.dtype, x.dtype
    return _has_loop(ufunc, pair) and elementwise.loop_dtypes(ufunc, pair)[2:] == (x.dtype,)
