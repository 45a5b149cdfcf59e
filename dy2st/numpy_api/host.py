"""Host calls: a real function runs inside the program, with no graph break."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from dy2st.numpy_api.capture import Unsupported, current_capture
from dy2st.numpy_api.traced import Traced, TracedObject, lift, size_of, wrap
from dy2st_ops.ir import Value
from dy2st_ops.library.host import Effect, Host, Operand, Unknown, leaves
from dy2st_ops.types import NUMBER_DTYPES, Array, Number, Object, Scalar, Type, is_supported


def array_of(dtype: Any, shape: Sequence[Any]) -> Array:
    """The type of a result. A size is an int, a stand-in for one, or an `Unknown`."""
    return Array(_supported(dtype), tuple(map(size_of, shape)))


def numeric_of(dtype: Any, shape: Sequence[Any]) -> Array | Scalar:
    """Like `array_of`, but a scalar where there are no axes."""
    return array_of(dtype, shape) if len(shape) else Scalar(_supported(dtype))


def _supported(dtype: Any) -> Any:
    dtype = np.dtype(dtype)
    if not is_supported(dtype):
        raise Unsupported(f"the dtype {dtype} is not supported")
    return dtype


def holds_stand_in(value: Any) -> bool:
    """Whether a stand-in lies anywhere in nested containers."""
    if isinstance(value, dict):
        value = tuple(value.items())
    elif isinstance(value, slice):
        value = value.start, value.stop, value.step
    if isinstance(value, tuple | list | set | frozenset):
        return any(map(holds_stand_in, value))
    return isinstance(value, Traced)


def host(
    function: Callable[..., Any],
    arguments: Sequence[Any],
    keywords: Mapping[str, Any] | None = None,
    *,
    returns: Any,
    effect: Effect = Effect.NONE,
) -> Any:
    """Call `function` at run time. Stand-ins may lie in nested tuples, lists, dicts and slices.

    `returns` has the structure of the result: tuples and lists of array types, scalar types,
    Python classes and None. A result of another dtype, rank or size leaves by the side exit.
    """
    operands: list[Value] = []

    def template(value: Any) -> Any:
        if isinstance(value, Traced | np.ndarray):
            operands.append(lift(value))
            return Operand(len(operands) - 1)
        if type(value) in (tuple, list):
            return type(value)(map(template, value))
        if type(value) is dict and not holds_stand_in(tuple(value)):
            return {key: template(item) for key, item in value.items()}
        if type(value) is slice:
            return slice(*template((value.start, value.stop, value.step)))
        if isinstance(value, list | dict | set) or holds_stand_in(value):
            raise Unsupported(f"a `{type(value).__name__}` cannot be rebuilt inside a graph")
        return value

    types = tuple(_type_for(leaf, -1 - i) for i, leaf in enumerate(leaves(returns)))
    op = Host(function, template(tuple(arguments)), template(dict(keywords or {})), types, effect)
    return _arranged(returns, iter(current_capture.get().builder.apply(op, *operands)))


def _type_for(leaf: Any, number: int) -> Type:
    if leaf is int:
        unknown: Any = Unknown(number, least=None)
        return Number(int, unknown)
    if isinstance(leaf, type):
        return Number(leaf) if leaf in NUMBER_DTYPES else Object()
    type_: Type = leaf
    return type_


def _arranged(returns: Any, results: Iterator[Value]) -> Any:
    if isinstance(returns, tuple | list):
        items = [_arranged(item, results) for item in returns]
        return getattr(returns, "_make", type(returns))(items)
    if returns is None:
        return None
    value = next(results)
    return TracedObject(value, returns) if isinstance(value.type, Object) else wrap(value)
