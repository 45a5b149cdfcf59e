"""The Python functions that native code calls for the ops that it has no code for."""

from __future__ import annotations

import contextvars
import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from dy2st_ops.ir import Node
from dy2st_ops.layouts import Order, dense_order
from dy2st_ops.library.host import Append, Host, Pack
from dy2st_ops.op import Failure
from dy2st_ops.types import Array

_QUIET = contextvars.Context()
_QUIET.run(np.seterr, all="ignore")


def callable_for(node: Node) -> Callable[..., Any]:
    """It gives a tuple if there are several results."""
    kernel = node.op.kernel
    types = [result.type for result in node.results]
    if not isinstance(node.op, Host | Pack | Append):
        kernel = functools.partial(_quietly, kernel)
    if not any(isinstance(type_, Array) for type_ in types):
        return kernel
    orders = [dense_order(t) if isinstance(t, Array) else None for t in types]
    if len(types) == 1:
        return lambda *operands: _as_promised(kernel(*operands), orders[0])
    return lambda *operands: tuple(map(_as_promised, kernel(*operands), orders))


def _quietly(kernel: Callable[..., Any], *operands: Any) -> Any:
    return _QUIET.copy().run(kernel, *operands)


def _as_promised(value: Any, order: Order | None) -> Any:
    """The code behind the call counts on the strides in the result's type."""
    if not isinstance(value, np.ndarray):
        return value
    if order is None:
        if not value.flags.forc and any(stride % value.itemsize for stride in value.strides):
            raise Failure("the strides are no whole numbers of elements")
        return value
    if value.transpose(order).flags.c_contiguous:
        return value
    return value.transpose(order).copy().transpose(np.argsort(order))
