"""The code of the steps on flat lists."""

from __future__ import annotations

from typing import Any

from dy2st_ops.ir import Node, Value
from dy2st_runtime.native.kernels import elements
from dy2st_runtime.native.llvm.types import I32, I64, PTR
from dy2st_runtime.native.llvm.values import Int, Val, quotient
from dy2st_runtime.native.main.exits import Exits
from dy2st_runtime.native.main.frame import Frame
from dy2st_runtime.native.main.real_lists import position_among
from dy2st_runtime.native.plan.flat_lists import WORD, FlatLists, numbers_in
from dy2st_runtime.native.plan.list_uses import Use, arguments_of
from dy2st_runtime.native.support import layout

_LEAST_ROOM = 256


class ListSteps:
    def __init__(self, frame: Frame, exits: Exits, lists: FlatLists) -> None:
        self._frame, self._f, self._exits, self._lists = frame, frame.f, exits, lists

    def node(self, node: Node) -> None:
        use = self._lists.uses[node]
        if use is Use.MAKE:
            self._make(node, len(node.operands))
            for position, item in enumerate(node.operands):
                self._put(self._address(node.result, position), item)
        elif use is not Use.ROW:
            self._use(node, use, *arguments_of(node))

    def _use(self, node: Node, use: Use, items: Value, *arguments: Any) -> None:
        frame, row = self._frame, self._lists.rows[items]
        count = quotient((frame.object(items) + layout.LENGTH).load(I64), row.size)
        match use:
            case Use.LENGTH:
                frame.define_number(node.result, count, node.horizon)
            case Use.APPEND:
                self._resize(items, count + 1)
                self._put(self._address(items, count), *arguments)
            case Use.SET:
                self._put(self._checked_address(items, arguments[0], count), arguments[1])
            case Use.GET:
                address = self._checked_address(items, arguments[0], count)
                for column, result in enumerate(node.results):
                    number = elements.load(address + WORD * column, result.type.dtype)
                    frame.define_number(result, number, node.horizon)
            case Use.DELETE_LAST:
                self._exits.fail_if(count == 0)
                self._resize(items, count - 1)
            case Use.REVERSED:
                self._reverse(node, items, count)
            case Use.TO_ARRAY:
                self._to_array(node, items, count)

    def _make(self, node: Node, count: Int) -> None:
        size = count * self._lists.rows[node.result].size
        self._take(node, self._f.call(PTR, "PyByteArray_FromStringAndSize", self._f.null, size))

    def _take(self, node: Node, made: Val) -> None:
        self._frame.own(node.result, made)
        self._f.leave_if(made == 0, self._frame.error)
        self._frame.define_object(node.result, made, node.horizon)

    def _resize(self, items: Value, count: Val) -> None:
        """Its room only ever doubles, where Python's own way would move it again and again."""
        f, buffer, size = self._f, self._frame.object(items), count * self._lists.rows[items].size
        with f.when(size >= (buffer + layout.ROOM).load(I64)):
            status = f.call(I32, "PyByteArray_Resize", buffer, size * 2 + _LEAST_ROOM)
            f.leave_if(status != 0, self._frame.error)
        (buffer + layout.LENGTH).store(size)

    def _address(self, items: Value, position: Int) -> Val:
        data = self._f.call(PTR, "PyByteArray_AsString", self._frame.object(items))
        return data.stepped(position, self._lists.rows[items].size)

    def _checked_address(self, items: Value, given: Any, count: Val) -> Val:
        return self._address(items, position_among(self._frame, given, count, self._exits.failed))

    def _put(self, address: Val, item: Any) -> None:
        for column, number in enumerate(numbers_in(item)):
            (address + WORD * column).store(self._frame.argument(number))

    def _reverse(self, node: Node, items: Value, count: Val) -> None:
        size = self._lists.rows[items].size
        self._make(node, count)
        last, first = self._address(items, count - 1), self._address(node.result, 0)
        with self._f.counting(0, count * size, size) as offset:
            for column in range(0, size, WORD):
                (first + (offset + column)).store((last + (column - offset)).load(I64))

    def _to_array(self, node: Node, items: Value, count: Val) -> None:
        f, array, row = self._f, node.result.type, self._lists.rows[items]
        self._exits.fail_if(count == 0)  # NumPy gives that another dtype and shape
        shape, size = f.stack_of([count, len(row.classes)]), count * row.size
        dtype = self._frame.keep(array.dtype)
        self._take(node, f.call(PTR, "new_array", dtype, array.ndim, shape, f.null, size))
        f.call(PTR, "memcpy", self._frame.data(node.result), self._address(items, 0), size)
