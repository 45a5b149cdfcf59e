"""Labels, and the values that jumps carry to them."""

from __future__ import annotations

from collections.abc import Sequence

from dy2st_ops.ir import Node, Value
from dy2st_ops.library.numbers import Undefined
from dy2st_ops.sizes import symbols_of
from dy2st_ops.types import Number
from dy2st_runtime.native.kernels import elements
from dy2st_runtime.native.kernels.elements import Element, Register
from dy2st_runtime.native.llvm.types import PTR
from dy2st_runtime.native.main.boxing import box_all
from dy2st_runtime.native.main.frame import Frame
from dy2st_runtime.passes.aliases import is_memory


class Jumps:
    def __init__(self, frame: Frame) -> None:
        self._frame, self._f = frame, frame.f
        self.labels: dict[Node, str] = {}
        self.registers: dict[Value, Register] = {}

    def prepare(self, target: Node) -> None:
        self.labels[target] = self._f.label()
        for receiver in target.receivers:
            if is_memory(receiver):
                self._frame.slot(receiver)
            else:
                zero = elements.constant(self._f, receiver.type.dtype, 0)
                self.registers[receiver] = Register(self._f, zero)

    def jump(self, target: Node, values: Sequence[Value]) -> None:
        frame = self._frame
        pairs = list(zip(target.receivers, values, strict=True))
        moved = [(receiver, v) for receiver, v in pairs if is_memory(v) and receiver is not v]
        references = box_all(frame, [value for _, value in moved])
        for (receiver, _), reference in zip(moved, references, strict=True):
            frame.own(receiver, reference)
        for (_, value), reference in zip(moved, references, strict=True):
            if frame.windows.is_window(value):
                self._f.leave_if(reference == 0, frame.error)
        for receiver, value in pairs:
            if not is_memory(value):
                self.registers[receiver].set(self._number_for(receiver, value, target))
        self._f.jump(self.labels[target])

    def _number_for(self, receiver: Value, value: Value, target: Node) -> Element:
        """Even an int that this path lacks is what its type says, since a symbol may rest on it."""
        size = receiver.type.size if isinstance(receiver.type, Number) else None
        is_lacking = isinstance(value.op, Undefined)
        if (
            is_lacking
            and size is not None
            and all(s.serial < target.horizon for s in symbols_of(size))
        ):
            return self._f.int64(self._frame.size(size))
        return self._frame.number(value)

    def arrive(self, target: Node) -> None:
        frame = self._frame
        self._f.place(self.labels[target])
        for receiver in target.receivers:
            if is_memory(receiver):
                frame.define_object(receiver, frame.slot(receiver).load(PTR), target.horizon)
            else:
                frame.define_number(receiver, self.registers[receiver].get(), target.horizon)
