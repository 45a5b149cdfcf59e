"""What a node does with a list, for the things that native code can do without Python."""

from __future__ import annotations

import enum
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from dy2st_ops.ir import Node, Value
from dy2st_ops.library.host import Host, Operand, fill_in
from dy2st_ops.types import Number, Scalar, type_of


class Use(enum.Enum):
    MAKE = enum.auto()
    APPEND = enum.auto()
    LENGTH = enum.auto()
    GET = enum.auto()
    SET = enum.auto()
    DELETE_LAST = enum.auto()
    REVERSED = enum.auto()
    TO_ARRAY = enum.auto()
    ROW = enum.auto()  # a tuple that goes nowhere but into such lists, and so is never made


def host_use(node: Node) -> Use | None:
    op: Any = node.op
    if not op.arguments or not isinstance(op.arguments[0], Operand) or op.arguments[0].position:
        return None
    match op.function, arguments_of(node)[1:]:
        case np.array, [None | np.dtype()] if op.keywords == {"order": "C"}:
            return Use.TO_ARRAY
        case _ if op.keywords:
            return None
        case operator.getitem, [slice(start=None, stop=None, step=-1)]:
            return Use.REVERSED
        case operator.getitem | list.__getitem__, [position] if class_of(position) is int:
            return Use.GET
        case operator.setitem, [position, _] if class_of(position) is int:
            return Use.SET
        case operator.delitem, [int(-1)]:
            return Use.DELETE_LAST
    return Use.LENGTH if op.function is len else None


def arguments_of(node: Node) -> Sequence[Any]:
    """Values, and the constants of a host call."""
    return fill_in(node.op.arguments, node.operands) if isinstance(node.op, Host) else node.operands


def class_of(item: Any) -> Any:
    """Of a value or a constant that is a number. Otherwise None."""
    type_ = item.type if isinstance(item, Value) else type_of(item)
    if isinstance(type_, Number):
        return type_.kind
    return type_.dtype.type if isinstance(type_, Scalar) else None
