"""Calling a ufunc: promotion, `out=` and `where=`. The installed NumPy picks the loop."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from dy2st.numpy_api import registry, releases
from dy2st.numpy_api.capture import Unsupported
from dy2st.numpy_api.conversion import as_dtype, as_operand, cast, forced, promoted
from dy2st.numpy_api.overlap import check_apart
from dy2st.numpy_api.temporaries import op_for
from dy2st.numpy_api.traced import (
    ArrayLike,
    Traced,
    TracedArray,
    apply,
    check,
    class_of,
    require,
    size_of,
)
from dy2st_ops.library.elementwise import Select, loop_dtypes
from dy2st_ops.library.memory import Store
from dy2st_ops.library.reductions import Reduce
from dy2st_ops.relations import equal
from dy2st_ops.types import DType

_WEAK = (int, float, complex)
_COMPARISONS = (np.less, np.less_equal, np.equal, np.not_equal, np.greater, np.greater_equal)


def weak_or_operand(value: ArrayLike) -> Any:
    """A Python int, float or complex as it is, and anything else as an operand."""
    return value if class_of(value) in _WEAK else as_operand(value)


def result_dtype(*values: ArrayLike) -> DType:
    """`np.result_type` of values, in which Python numbers are weak."""
    operands = map(weak_or_operand, values)
    return np.result_type(*(class_of(x)() if class_of(x) in _WEAK else x.dtype for x in operands))


def in_one_dtype(*values: ArrayLike) -> list[Any]:
    return [promoted(value, result_dtype(*values)) for value in values]


@registry.method("__call__", np.ufunc)
def call_any_ufunc(ufunc: np.ufunc, *arguments: ArrayLike, **options: Any) -> Any:
    if ufunc.signature is None:
        return call_ufunc(ufunc, *arguments, **options)
    if ufunc not in registry.FUNCTIONS:
        raise Unsupported(f"the generalised ufunc `{ufunc.__name__}` is not supported")
    if isinstance(options.get("out"), tuple):
        [options["out"]] = options["out"]
    return registry.FUNCTIONS[ufunc](*arguments, **options)


def call_ufunc(
    ufunc: np.ufunc,
    *arguments: ArrayLike,
    out: Any = None,
    where: ArrayLike = True,
    dtype: Any = None,
    casting: Any = "same_kind",
    order: Any = "K",
) -> Any:
    if not ufunc.nin <= len(arguments) <= ufunc.nargs:
        raise TypeError(f"{ufunc.__name__}() takes {ufunc.nin} operands")
    if out is ...:
        raise Unsupported("`out=...` is not supported", "use `np.asarray` on the result")
    outs = arguments[ufunc.nin :] or (out if isinstance(out, tuple) else (out,) * ufunc.nout)
    if len(outs) != ufunc.nout or (out is not None and len(arguments) > ufunc.nin):
        raise Unsupported("`out=` is given twice, or not for each result", "give one tuple")
    if where is not True and any(target is None for target in outs):
        raise Unsupported("`where=` without `out=` leaves elements undefined", "pass `out=`")
    if order not in ("K", "C", "F"):
        raise Unsupported(f"`order={order!r}` is not supported")
    refuse_strict_casting(casting)
    if len(arguments) > ufunc.nin and ufunc in (np.maximum, np.minimum):
        releases.pass_on_deprecations(ufunc, 0.0, 0.0, np.empty(()))

    given = arguments[: ufunc.nin]
    operands = _promoted(ufunc, [weak_or_operand(x) for x in given], dtype, casting)
    if ufunc is np.power and operands[1].dtype.kind == "i":
        operands[1] = _natural_exponents(operands[1], where)
    computed = apply(op_for(ufunc, *given), *operands)
    results = list(computed) if ufunc.nout > 1 else [computed]
    if ufunc.nout > 1:
        _check_stored_apiece(outs, results[0], where)
    for position, target in enumerate(outs):
        if target is not None:
            results[position] = store_result(target, results[position], where, casting)
    if order != "K":
        results = [x if any(x is target for target in outs) else x.copy(order) for x in results]
    return tuple(results) if ufunc.nout > 1 else results[0]


def refuse_strict_casting(casting: Any) -> None:
    """What these mean for a Python number changes with the release, and to ask may crash NumPy."""
    if casting not in ("safe", "same_kind", "unsafe"):
        raise Unsupported(f"`casting={casting!r}` is not supported", 'use `casting="safe"`')


def _natural_exponents(exponents: Any, where: ArrayLike) -> Any:
    if where is not True:
        exponents = apply(Select(), _mask(where), exponents, exponents.dtype.type(0))
    check(all_of(exponents >= 0), "Integers to negative integer powers are not allowed.")
    return exponents


def _promoted(ufunc: np.ufunc, operands: list[Any], dtype: Any, casting: Any) -> list[Any]:
    if all(class_of(x) in _WEAK for x in operands) and len(operands) == 1:
        operands = [as_operand(*operands)]
    if ufunc in _COMPARISONS:
        operands = [_widened(x, other) for x, other in zip(operands, operands[::-1], strict=True)]
    kinds = tuple(class_of(x) if class_of(x) in _WEAK else x.dtype for x in operands)
    if dtype is None and casting == "same_kind":
        dtypes = loop_dtypes(ufunc, kinds)
    else:
        results = [None if dtype is None else np.dtype(dtype)] * ufunc.nout
        signature: Any = (*[None] * ufunc.nin, *results)
        given = (*kinds, *[None] * ufunc.nout)
        dtypes = ufunc.resolve_dtypes(given, signature=signature, casting=casting)
    dtypes = tuple(as_dtype(wanted.str) for wanted in dtypes)
    convert = forced if casting == "unsafe" else promoted
    operands = [convert(x, wanted) for x, wanted in zip(operands, dtypes, strict=False)]
    if loop_dtypes(ufunc, dtypes[: ufunc.nin]) != dtypes:
        raise Unsupported(f"`{ufunc.__name__}` is not supported with this `dtype=`")
    return operands


def _widened(number: Any, other: Any) -> Any:
    """A Python int compares with any integer dtype, even one that cannot hold it."""
    if class_of(number) is not int:
        return number
    if class_of(other) in _WEAK:
        return as_operand(number)
    if other.dtype.kind not in "iu":
        return number
    limits = np.iinfo(other.dtype)
    if isinstance(number, Traced):
        return as_operand(number)
    if limits.min <= number <= limits.max:
        return number
    return np.float64(math.inf if number > 0 else -math.inf)


def _check_stored_apiece(outs: Sequence[Any], result: Any, where: ArrayLike) -> None:
    """We store one result after the other. NumPy takes turns, and broadcasts them together."""
    check_apart(outs[0], *outs[1:], where)
    for out in (each for each in outs if isinstance(each, TracedArray)):
        if out.ndim != result.ndim:
            raise Unsupported("`out=` has other axes than the result", "assign the result to it")
        for size, wanted in zip(out.shape, result.shape, strict=True):
            require(equal(size_of(size), size_of(wanted), "the output has the wrong shape"))


def store_result(out: Any, result: Any, where: ArrayLike = True, casting: Any = "same_kind") -> Any:
    """Write a result to an `out=` argument, and give that back."""
    if not isinstance(out, TracedArray):
        raise TypeError("return arrays must be of ArrayType")
    if not np.can_cast(result.dtype, out.dtype, casting):
        raise TypeError(f"Cannot cast the output from {result.dtype} to {out.dtype}")
    result = cast(result, out.dtype)
    if where is not True:
        result = apply(Select(), _mask(where), result, as_operand(out))
    if result.ndim > out.ndim:
        raise ValueError("non-broadcastable output operand")
    apply(Store(), out, result)
    return out


def _mask(where: ArrayLike) -> Any:
    mask = as_operand(where)
    if mask.dtype != bool:
        raise Unsupported("`where=` is not a boolean mask")
    return mask


def all_of(mask: Any) -> Any:
    """Whether every element of a boolean operand is true."""
    if not isinstance(mask, TracedArray):
        return mask
    return apply(Reduce(np.logical_and, tuple(range(mask.ndim)), False), mask)
