"""One body for both modes: eagerly it computes on arrays, and during capture on stand-ins.

Operators, methods and most NumPy functions serve both as they are. Here are the steps that do not.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from dy2st.numpy_api import registry
from dy2st.numpy_api.capture import current_capture
from dy2st.numpy_api.traced import ArrayLike, IntLike, apply, check, require, size_of
from dy2st_ops.op import Op
from dy2st_ops.relations import Comparison, Relation, Requirement
from dy2st_ops.types import Array, Number

_Function = TypeVar("_Function", bound=Callable[..., Any])


def own_composite(function: _Function) -> _Function:
    """Capture a call of `function` by running it on stand-ins."""
    return registry.implements(function)(function)


def _is_capturing() -> bool:
    return current_capture.get(None) is not None


def array(value: ArrayLike) -> NDArray[Any]:
    return create(np.asarray, value)


def create(function: Callable[..., Any], *arguments: Any) -> NDArray[Any]:
    """Call a NumPy function that has no array argument to tell the mode by."""
    made: NDArray[Any] = (registry.FUNCTIONS[function] if _is_capturing() else function)(*arguments)
    return made


def run(op: Op, x: Any, sizes: list[IntLike]) -> NDArray[Any]:
    """An op of the IR on an array and some sizes, behind the checks that it requires."""
    if _is_capturing():
        return array(apply(op, x, *sizes))
    types = Array(x.dtype, x.shape), *(Number(int, size) for size in sizes)
    op.infer(*types)  # refuses ranks that do not fit
    for requirement in op.requires(*types):
        if not requirement.relation.verdict():
            given = f"{op.name} of shape {x.shape} with {sizes}"
            raise requirement.error(f"{given}: {requirement.message}")
    return array(op.kernel(x, *sizes))


def expect(condition: Any, message: str, error: type[Exception] = ValueError) -> None:
    """Raise unless a condition on values holds."""
    if _is_capturing():
        check(condition, message, error)
    elif not condition:
        raise error(message)


def expect_size(
    size: IntLike, wanted: IntLike, message: str, error: type[Exception] = ValueError
) -> None:
    """Raise unless two sizes are equal."""
    if _is_capturing():
        relation = Relation(size_of(size), Comparison.EQUAL, size_of(wanted))
        require(Requirement(relation, message, error))
    elif size != wanted:
        raise error(f"{message}: found a size of {size} where {wanted} is needed")
