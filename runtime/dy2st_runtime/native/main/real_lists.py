"""Reads and writes Python's own lists in place, where a call would cost a hundred times more."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from dy2st_ops.ir import Node, Value
from dy2st_ops.library.host import Host
from dy2st_ops.types import Object
from dy2st_runtime.native.kernels.elements import parts_of
from dy2st_runtime.native.llvm.types import I32, I64, PTR, U64
from dy2st_runtime.native.llvm.values import Val, select
from dy2st_runtime.native.main.boxing import box, unboxed
from dy2st_runtime.native.main.frame import Frame
from dy2st_runtime.native.plan.list_uses import Use, arguments_of, class_of, host_use
from dy2st_runtime.native.support import layout
from dy2st_runtime.native.support.objects import tuple_item


def may_use_a_list(node: Node) -> bool:
    """Whether it asks for an object's length, or gets or sets numbers that fit registers."""
    use = host_use(node) if isinstance(node.op, Host) else None
    if use not in (Use.LENGTH, Use.GET, Use.SET) or node.operands[0].type != Object():
        return False
    numbers = arguments_of(node)[2:] if use is Use.SET else node.results
    return bool(numbers) and all(_fits_a_register(class_of(each)) for each in numbers)


def _fits_a_register(cls: type | None) -> bool:
    return cls is not None and np.dtype(cls).kind != "c"


def use_list(frame: Frame, node: Node, missed: str) -> list[Val]:
    """Leaves for `missed`, with nothing done, unless all is as capture saw it."""
    f, (owner, *arguments) = frame.f, arguments_of(node)
    items, use = frame.object(owner), host_use(node)
    f.leave_if(~_is_exactly(frame, items, list), missed)
    count: Val = (items + layout.LENGTH).load(I64)
    if use is Use.LENGTH:
        return [count]
    position = position_among(frame, arguments[0], count, missed)
    place = (items + layout.LIST_ITEMS).load(PTR).stepped(position, 8)
    if use is Use.GET:
        return _read_row(frame, place.load(PTR), node.results, missed)
    _write(frame, place, arguments[1])
    return []


def position_among(frame: Frame, given: Any, count: Val, outside: str) -> Val:
    """Of an index that may count from the end. Leaves for `outside` if there is no such item."""
    index = frame.argument(given)
    position: Val = select(index < 0, index + count, index)
    frame.f.leave_if(position.to(U64) >= count.to(U64), outside)
    return position


def _read_row(frame: Frame, item: Val, results: Sequence[Value], missed: str) -> list[Val]:
    """One number, or a tuple of several."""
    if len(results) == 1:
        return [_read(frame, item, results[0], missed)]
    frame.f.leave_if(~_is_exactly(frame, item, tuple), missed)
    frame.f.leave_if((item + layout.LENGTH).load(I64) != len(results), missed)
    return [
        _read(frame, tuple_item(item, column), result, missed)
        for column, result in enumerate(results)
    ]


def _read(frame: Frame, item: Val, result: Value, missed: str) -> Val:
    f = frame.f
    f.leave_if(~_is_exactly(frame, item, class_of(result)), missed)
    if class_of(result) is not int:
        return parts_of(unboxed(frame, result.type, item))[0]
    overflow = f.stack(4)
    number = f.call(I64, "PyLong_AsLongLongAndOverflow", item, overflow)
    f.leave_if(overflow.load(I32) != 0, missed)
    return number


def _write(frame: Frame, place: Val, item: Any) -> None:
    f = frame.f
    if isinstance(item, Value):
        reference = box(frame, item)
        f.leave_if(reference == 0, frame.error)
    else:
        reference = frame.new_reference(item)
    old = place.load(PTR)
    place.store(reference)
    f.run("Py_DecRef", old)


def _is_exactly(frame: Frame, reference: Val, cls: type) -> Val:
    return (reference + layout.TYPE).load(PTR) == frame.keep(cls)
