"""The code of the steps that call NumPy or Python."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from dy2st_ops.ir import Node, Value
from dy2st_ops.library.host import Host, Pack
from dy2st_ops.types import Array, sizes_in
from dy2st_runtime.native.llvm.types import BOOL, F64, I32, PTR
from dy2st_runtime.native.llvm.values import Val
from dy2st_runtime.native.main.boxing import box, box_all, new_tuple, unboxed
from dy2st_runtime.native.main.callables import callable_for
from dy2st_runtime.native.main.exits import Exits
from dy2st_runtime.native.main.frame import Frame
from dy2st_runtime.native.support import layout
from dy2st_runtime.native.support.objects import tuple_item
from dy2st_runtime.passes.aliases import is_memory
from dy2st_runtime.passes.checkpoints import may_fail

_HOST_NANOSECONDS, _PACK_NANOSECONDS = 100_000, 50

# Does a node's work in the usual case, and gives its numbers. Or it leaves for the label.
Shortcut = Callable[[Frame, Node, str], list[Val]]


class HostCalls:
    def __init__(self, frame: Frame, exits: Exits) -> None:
        self._frame, self._f, self._exits = frame, frame.f, exits

    def append(self, node: Node) -> None:
        f, (items, item) = self._f, node.operands
        reference = box(self._frame, item)
        f.leave_if(reference == 0, self._frame.error)
        status = f.call(I32, "PyList_Append", self._frame.object(items), reference)
        f.run("Py_DecRef", reference)
        f.leave_if(status != 0, self._frame.error)

    def call_python(self, node: Node) -> None:
        f, frame = self._f, self._frame
        returned = self._python_result(node)
        for result, item in _results_in(returned, node):
            if is_memory(result):
                f.run("Py_IncRef", item)
                frame.own(result, item)
                frame.define_object(result, item, node.horizon)
            else:
                frame.define_number(result, unboxed(frame, result.type, item), node.horizon)
        f.run("Py_DecRef", returned)
        if isinstance(node.op, Host):
            self._check_shapes(node.results)
        self._exits.clock.spend(
            _PACK_NANOSECONDS if isinstance(node.op, Pack) else _HOST_NANOSECONDS
        )

    def call_lapack(self, node: Node, loop: tuple[int, int]) -> None:
        """A NaN may mean a failure, and then NumPy's own function tells."""
        f, frame = self._f, self._frame
        arrays = [*node.operands, node.result]
        sizes = [1, *map(frame.size, node.result.type.shape)]
        strides = [frame.size(8 * s) for array in arrays for s in frame.windows.strides(array)]
        tables: Any = [*map(frame.data, arrays)], sizes, [0] * len(arrays) + strides
        function, data = map(f.imported, loop)
        f.run(function, *map(f.stack_of, tables), data)
        with f.when(frame.data(node.result).load(F64).is_nan()), frame.scope():
            f.run("Py_DecRef", self._python_result(node))

    def test_writable(self, node: Node) -> None:
        f, frame = self._f, self._frame
        reference = box(frame, *node.operands)
        f.leave_if(reference == 0, frame.error)
        frame.define_number(node.result, f.call(BOOL, "is_writable", reference), node.horizon)
        f.run("Py_DecRef", reference)

    def call_if_missed(self, node: Node, shortcut: Shortcut) -> None:
        f, frame = self._f, self._frame
        missed, done = f.label(), f.label()
        with frame.scope():
            numbers = shortcut(frame, node, missed)
        answers = [f.variable(number) for number in numbers]
        with f.aside(missed), frame.scope():
            returned = self._python_result(node)
            for answer, (result, item) in zip(answers, _results_in(returned, node), strict=True):
                answer.set(unboxed(frame, result.type, item))
            f.run("Py_DecRef", returned)
            self._exits.clock.spend(_HOST_NANOSECONDS)
            f.jump(done)
        f.fall_into(done)
        for answer, result in zip(answers, node.results, strict=True):
            frame.define_number(result, answer.get(), node.horizon)

    def _python_result(self, node: Node) -> Val:
        f, frame = self._f, self._frame
        failed = self._exits.after_exception() if may_fail(node) else frame.error
        arguments = new_tuple(frame, box_all(frame, node.operands))
        if node.op == Pack(tuple):
            f.leave_if(arguments == 0, failed)
            return arguments
        returned = f.call(PTR, "call_with", frame.keep(callable_for(node)), arguments)
        f.leave_if(returned == 0, failed)
        return returned

    def _check_shapes(self, results: Sequence[Value]) -> None:
        frame = self._frame
        arrays: list[Any] = [result for result in results if isinstance(result.type, Array)]
        for array in arrays:
            for axis, size in enumerate(sizes_in(array.type)):
                actual = frame.field(frame.object(array), layout.SHAPE, axis)
                self._exits.fail_if(actual != frame.size(size))


def _results_in(returned: Val, node: Node) -> Iterator[tuple[Value, Val]]:
    for position, result in enumerate(node.results):
        yield result, tuple_item(returned, position) if len(node.results) > 1 else returned
