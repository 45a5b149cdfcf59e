"""Values as Python objects and back, and the memory of new arrays."""

from __future__ import annotations

from collections.abc import Sequence

from dy2st_ops.builder import constant_of
from dy2st_ops.ir import Value
from dy2st_ops.library.numbers import is_named_nan
from dy2st_ops.sizes import Size, at_most, next_serial, product_of
from dy2st_ops.types import Array, Number, Scalar
from dy2st_runtime.native.kernels import elements
from dy2st_runtime.native.kernels.elements import Element, parts_of
from dy2st_runtime.native.llvm.types import F64, I64, PTR
from dy2st_runtime.native.llvm.values import Int, Val, select
from dy2st_runtime.native.main.frame import Frame
from dy2st_runtime.native.support import layout
from dy2st_runtime.passes.aliases import is_memory

_MOST_ON_THE_STACK = 2**10  # bytes of one array
_MOST_RECYCLED = 2**14
_STACK_BUDGET = 2**16
_CONSTRUCTORS = {
    int: "PyLong_FromLongLong",
    float: "PyFloat_FromDouble",
    complex: "PyComplex_FromDoubles",
}


def box(frame: Frame, value: Value) -> Val:
    """A new reference, or null."""
    f, type_ = frame.f, value.type
    if is_named_nan(constant_of(value)):
        return frame.new_reference(constant_of(value))
    if isinstance(type_, Scalar):
        content = f.stack(16)
        elements.store(content, frame.number(value))
        return f.call(PTR, "PyArray_Scalar", content, frame.keep(type_.dtype), f.null)
    if isinstance(type_, Number) and type_.kind is not bool:
        return f.call(PTR, _CONSTRUCTORS[type_.kind], *parts_of(frame.number(value)))
    if frame.windows.is_window(value):
        return new_view(frame, value)
    if isinstance(type_, Number):
        reference: Val = select(frame.number(value), frame.keep(True), frame.keep(False))
    else:
        reference = frame.object(value)
    f.run("Py_IncRef", reference)
    return reference


def box_all(frame: Frame, values: Sequence[Value]) -> list[Val]:
    """An array that comes twice is one object."""
    references: list[Val] = []
    for position, value in enumerate(values):
        first = values.index(value) if is_memory(value) else position
        if first < position:
            frame.f.run("Py_IncRef", references[first])
        references.append(references[first] if first < position else box(frame, value))
    return references


def new_tuple(frame: Frame, items: Sequence[Val]) -> Val:
    return frame.f.call(PTR, "new_tuple", frame.f.stack_of(items), len(items))


def _description(frame: Frame, array: Value, strides: Sequence[Size]) -> list[Int]:
    type_: Array = array.type
    in_bytes = [stride * type_.dtype.itemsize for stride in strides]
    rows = [[*map(frame.size, sizes)] for sizes in (type_.shape, in_bytes)]
    tables = [
        frame.table(row) if all(isinstance(size, int) for size in row) else frame.f.stack_of(row)
        for row in rows
    ]
    return [frame.keep(type_.dtype), type_.ndim, *tables]


def new_view(frame: Frame, view: Value) -> Val:
    assert view.node is not None
    owner = frame.windows.owner_of(view.node.operands[0])
    offset, strides = frame.windows.shown_place(view)
    description, data = _description(frame, view, strides), frame.data(owner) + frame.size(offset)
    flags = 0 if frame.windows.is_broadcast(view) else layout.WRITEABLE
    return frame.f.call(PTR, "new_view", *description, data, frame.object(owner), flags)


def unboxed(frame: Frame, type_: Number | Scalar, reference: Val) -> Element:
    """Of an object that is known to have the type."""
    if isinstance(type_, Number) and type_.kind is int:
        return frame.f.call(I64, "PyLong_AsLongLong", reference)
    if isinstance(type_, Number) and type_.kind is bool:
        return reference == frame.keep(True)
    return elements.load(reference + layout.SCALAR_VALUE, type_.dtype)


class Allocator:
    def __init__(self, frame: Frame) -> None:
        self._frame = frame
        self._stack_left = _STACK_BUDGET

    def as_object(self, array: Value, failed: str) -> None:
        frame = self._frame
        frame.slot(array)
        frame.release(array)
        description = _description(frame, array, array.type.strides)
        made = frame.f.call(PTR, "new_array", *description, frame.size(_byte_count(array.type)))
        self._take(array, made, failed)

    def as_recycled_object(self, array: Value) -> None:
        """For a loop: use one of the last two again, if all others have let go of it."""
        frame, f = self._frame, self._frame.f
        size = _byte_count(array.type)
        is_constant = all(isinstance(length, int) for length in array.type.shape)
        if not is_constant or not at_most(size, _MOST_RECYCLED):
            self.as_object(array, frame.error)
            return
        frame.slot(array)
        frame.release(array)
        first, second = (frame.slot(Value(array.type)) for _ in range(2))
        description = _description(frame, array, array.type.strides)
        made = f.call(PTR, "recycled_array", first, second, *description)
        self._take(array, made, frame.error)

    def _take(self, array: Value, made: Val, failed: str) -> None:
        self._frame.slot(array).store(made)
        self._frame.f.leave_if(made == 0, failed)
        self._frame.define_object(array, made, horizon=next_serial())

    def as_scratch(self, array: Value) -> None:
        frame, f = self._frame, self._frame.f
        size = _byte_count(array.type)
        if isinstance(size, int) and size <= min(_MOST_ON_THE_STACK, self._stack_left):
            self._stack_left -= size
            frame.define_memory(array, f.stack(size))
            return
        frame.slot(array, is_block=True)
        frame.release(array)
        block = frame.take_block(self._without_overflow(array.type, size))
        frame.slot(array).store(block)
        f.leave_if(block == 0, frame.out_of_memory)
        frame.define_memory(array, block)

    def _without_overflow(self, array: Array, size: Size) -> Int:
        """The size, or -1 where its product has wrapped."""
        frame = self._frame
        if isinstance(size, int):
            return size if size < 2**62 else -1
        estimate = frame.f.constant(F64, array.dtype.itemsize)
        for length in array.shape:
            estimate *= frame.f.int64(frame.size(length)).to(F64)
        return select(estimate < 2.0**62, frame.size(size), -1)


def _byte_count(array: Array) -> Size:
    """Only a buffer with a row for each chunk has gaps, and they lie between those rows."""
    count = product_of(array.shape)
    first = array.known_strides[0] if array.ndim else None
    if first is not None and at_most(count, first * array.shape[0]):
        count = first * array.shape[0]
    return count * array.dtype.itemsize
