"""Elementwise functions that are not ufuncs: clipping, rounding and special values."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from dy2st.numpy_api import releases
from dy2st.numpy_api.capture import Unsupported
from dy2st.numpy_api.complex_order import ordered_by_parts
from dy2st.numpy_api.conversion import as_numeric, as_operand, cast, promoted
from dy2st.numpy_api.functions.arguments import ABSENT, array_method, size_from, sizes
from dy2st.numpy_api.functions.blocks import (
    arranged_by,
    choice,
    copied,
    delivered,
    is_fortran,
    stretched,
    unshared,
)
from dy2st.numpy_api.host import host, numeric_of
from dy2st.numpy_api.numbers import as_index
from dy2st.numpy_api.probing import Sampled, delegate
from dy2st.numpy_api.registry import implements
from dy2st.numpy_api.traced import (
    ArrayLike,
    IntLike,
    Traced,
    TracedArray,
    class_of,
    from_size,
)
from dy2st.numpy_api.ufuncs import (
    call_ufunc,
    result_dtype,
    store_result,
    weak_or_operand,
)
from dy2st_ops.sizes import Size, maximum, minimum
from dy2st_ops.types import DType

_LARGEST_EXACT_POWER_OF_TEN = 22


@implements(np.clip)
def clip(
    a: ArrayLike,
    a_min: ArrayLike = ABSENT,
    a_max: ArrayLike = ABSENT,
    out: Any = None,
    *,
    min: ArrayLike = ABSENT,
    max: ArrayLike = ABSENT,
) -> Any:
    if a_min is ABSENT and a_max is ABSENT:
        a_min, a_max = (None if bound is ABSENT else bound for bound in (min, max))
    elif a_min is ABSENT or a_max is ABSENT or min is not ABSENT or max is not ABSENT:
        raise TypeError("clip() takes either `a_min` and `a_max`, or `min` and `max`")
    return clip_method(a, a_min, a_max, out)


@array_method("clip")
def clip_method(a: Any, /, min: ArrayLike = None, max: ArrayLike = None, out: Any = None) -> Any:
    x = as_operand(a)
    if x.dtype.kind in "iu" and releases.CLIPPING_TAKES_ANY_INT:
        limits = np.iinfo(x.dtype)
        min, max = _held_to(min, maximum, limits.min), _held_to(max, minimum, limits.max)
    steps = [(np.maximum, min), (np.minimum, max)]
    bounds = {ufunc: weak_or_operand(bound) for ufunc, bound in steps if bound is not None}
    result = promoted(x, result_dtype(x, *bounds.values())) if bounds else np.positive(x)
    limit = _limiter(result.dtype, list(bounds.values()))
    for ufunc, bound in bounds.items():
        result = limit(ufunc, result, bound)
    if out is not None:
        return store_result(out, result)
    if len(bounds) < 2 or len(sizes(bounds[np.minimum])) < 2:
        return result  # the second step has kept the order of the first, which is NumPy's
    return arranged_by([x, *bounds.values()], result)


def _held_to(bound: Any, extremum: Callable[..., Size], limit: int) -> Any:
    """A Python int beyond what a dtype holds limits nothing. One at run time fits 64 bits."""
    if class_of(bound) is not int or (isinstance(bound, Traced) and abs(limit) >= 2**63 - 1):
        return bound
    return from_size(extremum(size_from(bound), limit))


def _limiter(dtype: DType, bounds: list[Any]) -> Callable[..., Any]:
    """With two bounds NumPy has loops of its own, which are not quite `maximum` and `minimum`."""
    if len(bounds) == 2 and dtype.kind == "c":
        return _limited_by_parts
    are_single = len(bounds) == 2 and not any(map(sizes, bounds))
    keeps_ties = are_single and dtype.kind == "f" and releases.CLIPPING_KEEPS_TIES
    return _limited if keeps_ties else call_ufunc


def _limited(ufunc: np.ufunc, x: Any, bound: Any) -> Any:
    """`ufunc(x, bound)`, except that a zero keeps its sign."""
    bound = promoted(bound, x.dtype)
    is_beyond = x < bound if ufunc is np.maximum else x > bound
    if isinstance(bound, Traced) or np.isnan(bound):
        is_beyond = is_beyond | np.isnan(bound)
    return choice(is_beyond, bound, x, x.dtype)


def _limited_by_parts(ufunc: np.ufunc, x: Any, bound: Any) -> Any:
    """`ufunc(x, bound)`, except that a bound's imaginary NaN counts only in a tie."""
    is_within = ordered_by_parts(np.greater if ufunc is np.maximum else np.less, x, bound)
    return choice(is_within | np.isnan(x), x, promoted(bound, x.dtype), x.dtype)


@array_method("round", np.round, np.around)
def round_to(a: ArrayLike, decimals: IntLike = 0, out: Any = None) -> Any:
    x, decimals = as_operand(a), as_index(decimals)
    if x.dtype.kind in "iu" and decimals >= 0:
        is_copied = releases.ROUNDING_COPIES_INTEGERS and out is None
        return unshared(x) if is_copied else delivered(as_numeric(a), out)
    if x.dtype.kind in "iu" and out is not None:
        raise Unsupported("integers are rounded to tens in an `out=`", "assign the result to it")
    if x.dtype.kind in "bc" or abs(decimals) > _LARGEST_EXACT_POWER_OF_TEN:
        return delivered(delegate(np.round, x, Sampled(decimals, 0), shapes=[sizes(x)]), out)
    if decimals == 0:
        return delivered(np.rint(x), out)
    scale = 10.0 ** abs(decimals)
    rounded = np.rint(x * scale) / scale if decimals > 0 else np.rint(x / scale) * scale
    result = cast(rounded, x.dtype)
    return delivered(copied(result, "F" if is_fortran(x) else "C") if x.ndim > 1 else result, out)


@implements(np.fix)
def fix(x: ArrayLike, out: Any = None) -> Any:
    releases.pass_on_deprecations(np.fix, 0.0)
    return call_ufunc(np.trunc, as_operand(x), out=out)


@implements(np.nan_to_num)
def nan_to_num(
    x: ArrayLike, copy: Any = True, nan: Any = 0.0, posinf: Any = None, neginf: Any = None
) -> Any:
    values = as_operand(x)
    dtype = values.dtype
    nan, posinf, neginf = (_replacement(each, values, copy) for each in (nan, posinf, neginf))
    if dtype.kind == "c":
        replacements = {"nan": nan, "posinf": posinf, "neginf": neginf}
        result = host(
            np.nan_to_num, [values], replacements, returns=numeric_of(dtype, sizes(values))
        )
    elif dtype.kind == "f":
        largest, values = np.finfo(dtype).max, unshared(values)
        result = choice(np.isnan(values), nan, values, dtype)
        result = choice(values == np.inf, largest if posinf is None else posinf, result, dtype)
        result = choice(values == -np.inf, -largest if neginf is None else neginf, result, dtype)
    else:
        result = unshared(values)
    if copy:
        return result
    if not isinstance(x, TracedArray) or not x.ndim:
        raise Unsupported("`nan_to_num` in place, of something that is no array")
    return store_result(x, result) if dtype.kind in "fc" else x


def _replacement(given: Any, values: Any, copy: Any) -> Any:
    if given is None or class_of(given) in (bool, int, float):
        return given
    given = as_operand(given)
    if given.dtype.kind == "c" or given.ndim > (values.ndim if copy else 0):
        raise Unsupported("`nan_to_num` puts in a complex number, or this array")
    return stretched(given, sizes(values)) if given.ndim else given


def _is_infinite(x: ArrayLike, sign: int) -> Any:
    values = as_operand(x)
    if values.dtype.kind == "c":
        raise TypeError("This operation is not supported for complex values")
    return call_ufunc(np.equal, values, sign * np.inf)


@implements(np.isposinf)
def isposinf(x: ArrayLike) -> Any:
    return _is_infinite(x, 1)


@implements(np.isneginf)
def isneginf(x: ArrayLike) -> Any:
    return _is_infinite(x, -1)


@implements(np.sinc)
def sinc(x: ArrayLike) -> Any:
    angles = np.pi * as_operand(x)
    dtype = angles.dtype
    # Where the quotient rounds to 1 so does its series, whose gradient does not cancel.
    is_flat = abs(angles) < np.sqrt(np.finfo(dtype).eps) if dtype.kind == "f" else angles == 0
    divisors = choice(is_flat, 1, angles, dtype)
    quotients = call_ufunc(np.true_divide, np.sin(divisors), divisors)
    return choice(is_flat, 1 - angles * angles / 6, quotients, dtype)
