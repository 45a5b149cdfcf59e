"""An op with no native code runs as its NumPy kernel, called from the program."""

from __future__ import annotations

import contextvars
from collections.abc import Callable
from typing import Any

import numpy as np

from dy2st_ops.ir import Node
from dy2st_ops.library.host import Host
from dy2st_ops.op import Failure
from dy2st_ops.types import Array

_QUIET = contextvars.Context()
_QUIET.run(np.seterr, all="ignore")


def callable_for(node: Node) -> Callable[..., Any]:
    """It gives a tuple if there are several results."""
    kernel = node.op.kernel
    if not isinstance(node.op, Host):
        is_numeric = any(hasattr(result.type, "dtype") for result in node.results)
        computes = is_numeric or isinstance(node.operands[0].type if node.operands else 0, Array)
        return (lambda *operands: _QUIET.copy().run(kernel, *operands)) if computes else kernel
    types = [result.type for result in node.results]
    if not any(isinstance(type_, Array) for type_ in types):
        return kernel
    if len(types) == 1:
        return lambda *operands: _as_promised(kernel(*operands), types[0])
    return lambda *operands: tuple(map(_as_promised, kernel(*operands), types))


def _as_promised(value: Any, type_: Any) -> Any:
    if not isinstance(type_, Array) or value.flags.c_contiguous:
        return value
    if type_.strides == (1,):
        return value.copy()
    if any(stride % value.itemsize for stride in value.strides):
        raise Failure("the strides are no whole numbers of elements")
    return value
