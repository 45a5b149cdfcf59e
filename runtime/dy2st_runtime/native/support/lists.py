"""`np.array` of a list of plain numbers, or of rows of them, which NumPy is slow to inspect."""

from __future__ import annotations

from dy2st_runtime.native.llvm.function import Function, Module
from dy2st_runtime.native.llvm.types import BOOL, I32, I64, PTR
from dy2st_runtime.native.llvm.values import Val, select
from dy2st_runtime.native.support import layout
from dy2st_runtime.native.support.objects import word


def define_list_helpers(module: Module) -> None:
    module.define("copy_numbers", _copy_numbers(module))
    module.define("array_of_list", _array_of_list(module))


def _items_of(f: Function, sequence: Val, other: str) -> tuple[Val, Val]:
    """Where the items of a list or a tuple are, and how many."""
    cls = (sequence + layout.TYPE).load(PTR)
    is_list = cls == f.symbol("PyList_Type")
    f.leave_if(~is_list & (cls != f.symbol("PyTuple_Type")), other)
    items = f.variable(sequence + layout.TUPLE_ITEMS)
    with f.when(is_list):
        items.set((sequence + layout.LIST_ITEMS).load(PTR))
    return items.get(), (sequence + layout.LENGTH).load(I64)


def _copy_numbers(module: Module) -> Function:
    """False unless there are so many, and each is of the Python class or the NumPy class."""
    f = Function(module, BOOL, [PTR, I64, PTR, PTR, PTR])
    sequence, count, python_class, numpy_class, target = f.parameters
    other, overflow = f.label(), f.stack(4)
    items, length = _items_of(f, sequence, other)
    f.leave_if(length != count, other)
    with f.counting(0, count) as position:
        item, place = (items + position * 8).load(PTR), target + position * 8
        cls = (item + layout.TYPE).load(PTR)
        f.leave_if((cls != python_class) & (cls != numpy_class), other)
        is_int = cls == f.symbol("PyLong_Type")
        with f.when(~is_int):
            place.store((item + layout.SCALAR_VALUE).load(I64))
        with f.when(is_int):
            place.store(f.call(I64, "PyLong_AsLongLongAndOverflow", item, overflow))
            f.leave_if(overflow.load(I32) != 0, other)
    f.ret(True)
    f.place(other)
    f.ret(False)
    return f


def _array_of_list(module: Module) -> Function:
    """With one or two axes, of 8 bytes each. Null, with no error set, leaves it to NumPy."""
    f = Function(module, PTR, [PTR, PTR, I64, PTR, PTR])
    sequence, descr, ndim, *classes = f.parameters
    other, unfit = f.label(), f.label()
    items, length = _items_of(f, sequence, other)
    f.leave_if(length == 0, other)
    shape = f.stack_of([length, length])
    with f.when(ndim == 2):
        (shape + 8).store(_items_of(f, items.load(PTR), other)[1])
    rows, columns = select(ndim == 2, length, 1), word(shape, 1)
    f.leave_if(columns == 0, other)
    array = f.call(PTR, "new_array", descr, ndim, shape, f.null, 0)
    f.leave_if(array == 0, unfit)
    items, length = _items_of(f, sequence, unfit)  # a finaliser may have run meanwhile
    f.leave_if(length != word(shape, 0), unfit)
    data = (array + layout.DATA).load(PTR)
    with f.counting(0, rows) as row:
        numbers = select(ndim == 2, (items + row * 8).load(PTR), sequence)
        target = data + row * columns * 8
        f.leave_if(~f.call(BOOL, "copy_numbers", numbers, columns, *classes, target), unfit)
    f.ret(array)
    f.place(unfit)
    f.run("Py_DecRef", array)
    f.run("PyErr_Clear")
    f.fall_into(other)
    f.ret(f.null)
    return f
