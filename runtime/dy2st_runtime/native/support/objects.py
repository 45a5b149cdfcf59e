"""Helpers that make, test and release Python objects, so that each program's own code is short."""

from __future__ import annotations

from dy2st_runtime.native.llvm.function import Function, Module
from dy2st_runtime.native.llvm.types import BOOL, I32, I64, PTR, U8, U32
from dy2st_runtime.native.llvm.values import Val, larger, select, smaller
from dy2st_runtime.native.support import layout

ANY = -(2**63)  # in a table for `arrays_match`: a size or stride that it leaves to the caller
_POOLED_BYTES = 2**15  # smaller arrays are as cheap from NumPy's own allocator


def define_object_helpers(module: Module) -> None:
    for name, build in _HELPERS.items():
        module.define(name, build(module))


def word(table: Val, position: Val | int) -> Val:
    return (table + position * 8).load(I64)


def tuple_slot(reference: Val, position: Val | int) -> Val:
    return reference + (position * 8 + layout.TUPLE_ITEMS)


def tuple_item(reference: Val, position: Val | int) -> Val:
    """A borrowed reference."""
    return tuple_slot(reference, position).load(PTR)


def _new_from_descr(f: Function, descr: Val, *description: Val) -> Val:
    ndim, shape, strides, data, flags = description
    f.run("Py_IncRef", descr)
    head = f.symbol("PyArray_Type"), descr, ndim.to(I32), shape, strides
    return f.call(PTR, "PyArray_NewFromDescr", *head, data, flags, f.null)


def _new_array(module: Module) -> Function:
    f = Function(module, PTR, [PTR, I64, PTR, PTR, I64])
    descr, ndim, shape, strides, size = f.parameters
    description = ndim, shape, strides, f.null, f.constant(I32, 0)
    with f.when(size < _POOLED_BYTES):
        f.ret(_new_from_descr(f, descr, *description))
    usual = f.call(PTR, "PyDataMem_SetHandler", f.symbol("pool_handler"))
    with f.when(usual == 0):
        f.ret(f.null)
    array = _new_from_descr(f, descr, *description)
    f.run("Py_DecRef", f.call(PTR, "PyDataMem_SetHandler", usual))
    f.run("Py_DecRef", usual)
    f.ret(array)
    return f


def _recycled_array(module: Module) -> Function:
    """Two slots keep the arrays that were last made in one place, all of one description."""
    f = Function(module, PTR, [PTR, PTR, PTR, I64, PTR, PTR])
    newer, older, *description = f.parameters
    for slot in (newer, older):
        kept = slot.load(PTR)
        with f.when(kept != 0), f.when((kept + layout.REFERENCES).load(U32) == 1):
            f.run("Py_IncRef", kept)
            f.ret(kept)
    array = f.call(PTR, "new_array", *description, 0)
    f.run("Py_DecRef", older.load(PTR))
    older.store(newer.load(PTR))
    newer.store(array)
    f.run("Py_IncRef", array)
    f.ret(array)
    return f


def _new_view(module: Module) -> Function:
    f = Function(module, PTR, [PTR, I64, PTR, PTR, PTR, PTR, I64])
    descr, ndim, shape, strides, data, base, allowed_flags = f.parameters
    flags = (base + layout.FLAGS).load(I32) & allowed_flags.to(I32)
    view = _new_from_descr(f, descr, ndim, shape, strides, data, flags)
    with f.when(view != 0):
        f.run("Py_IncRef", base)
        f.call(I32, "PyArray_SetBaseObject", view, base)
    f.ret(view)
    return f


def _new_tuple(module: Module) -> Function:
    """It takes over the items. If one is null, so is the result."""
    f = Function(module, PTR, [PTR, I64])
    items, count = f.parameters
    result = f.variable(f.call(PTR, "PyTuple_New", count))
    with f.counting(0, count) as position:
        item, made = (items + position * 8).load(PTR), result.get()
        is_whole = (item != 0) & (made != 0)
        with f.when(is_whole):
            tuple_slot(made, position).store(item)
        with f.when(~is_whole):
            f.run("Py_DecRef", item)
            f.run("Py_DecRef", made)
            result.set(f.null)
    f.ret(result.get())
    return f


def _call_with(module: Module) -> Function:
    """It takes over the tuple of arguments, which may be null."""
    f = Function(module, PTR, [PTR, PTR])
    callee, arguments = f.parameters
    with f.when(arguments == 0):
        f.ret(f.null)
    result = f.call(PTR, "PyObject_Call", callee, arguments, f.null)
    f.run("Py_DecRef", arguments)
    f.ret(result)
    return f


def _release_all(module: Module) -> Function:
    """The slots hold an object and a block of the pool in turn."""
    f = Function(module, None, [PTR, I64])
    slots, count = f.parameters
    with f.counting(0, count * 16, 16) as offset:
        held, block = (slots + offset).load(PTR), (slots + offset + 8).load(PTR)
        with f.when(held != 0):
            f.run("Py_DecRef", held)
        with f.when(block != 0):
            f.run("pool_give", f.null, block)
    f.ret()
    return f


def _take_error(module: Module) -> Function:
    """Clear the error that is set, and give it as an object."""
    f = Function(module, PTR, [])
    parts = [f.stack(8) for _ in range(3)]
    f.run("PyErr_Fetch", *parts)
    f.run("PyErr_NormalizeException", *parts)
    cls, error, traceback = (part.load(PTR) for part in parts)
    with f.when(traceback != 0):
        f.call(I32, "PyException_SetTraceback", error, traceback)
    f.run("Py_DecRef", cls)
    f.run("Py_DecRef", traceback)
    f.ret(error)
    return f


def _take_interruption(module: Module) -> Function:
    """Clear the error that is set. Give it if it is an interrupt."""
    f = Function(module, PTR, [])
    ordinary = f.symbol("PyExc_Exception").load(PTR)
    with f.when(f.call(I32, "PyErr_ExceptionMatches", ordinary) == 0):
        f.ret(f.call(PTR, "take_error"))
    error = f.call(PTR, "take_error")
    answer = f.call(PTR, "PyObject_CallOneArg", f.symbol("is_interrupt"), error)
    f.run("Py_DecRef", answer)
    with f.when(answer == f.symbol("_Py_TrueStruct")):
        f.ret(error)
    with f.when(answer == 0):  # a handler has raised just now
        interruption = f.call(PTR, "take_error")
        f.run("Py_DecRef", error)
        f.ret(interruption)
    f.run("Py_DecRef", error)
    f.ret(f.null)
    return f


def _poll(module: Module) -> Function:
    """Let other threads and signal handlers run. Gives what a handler raised, or null."""
    f = Function(module, PTR, [])
    f.run("PyEval_RestoreThread", f.call(PTR, "PyEval_SaveThread"))
    with f.when(f.call(I32, "PyErr_CheckSignals") != 0):
        f.ret(f.call(PTR, "take_error"))
    f.ret(f.null)
    return f


def _is_writable(module: Module) -> Function:
    """As the op of that name: each stride must pass the reach of all that are no longer."""
    f = Function(module, BOOL, [PTR])
    [array] = f.parameters
    flags, ndim = ((array + field).load(I32).to(I64) for field in (layout.FLAGS, layout.NDIM))
    sizes, strides = ((array + field).load(PTR) for field in (layout.SHAPE, layout.STRIDES))
    with f.when((flags & layout.WRITEABLE) == 0):
        f.ret(False)
    with f.when((flags & layout.CONTIGUOUS) != 0):  # as an empty array is
        f.ret(True)
    with f.counting(0, ndim) as axis:
        stride = abs(word(strides, axis))
        reach = f.variable(((array + layout.DESCR).load(PTR) + layout.ITEM_SIZE).load(I64))
        with f.counting(0, ndim) as other:
            step = abs(word(strides, other))
            with f.when((other != axis) & (step <= stride)):
                reach.set(reach.get() + step * (word(sizes, other) - 1))
        with f.when((word(sizes, axis) > 1) & (stride < reach.get())):
            f.ret(False)
    f.ret(True)
    return f


def _array_matches(module: Module) -> Function:
    """The row has the type number, whether it is written, the rank, then each size and stride."""
    f = Function(module, BOOL, [PTR, PTR])
    array, row = f.parameters
    differs = f.label()
    f.leave_if((array + layout.TYPE).load(PTR) != f.symbol("PyArray_Type"), differs)
    descr, ndim = (array + layout.DESCR).load(PTR), word(row, 2)
    order = (descr + layout.BYTE_ORDER).load(U8)
    wrong = (descr + layout.TYPE_NUMBER).load(I32).to(I64) != word(row, 0)
    wrong |= order == ord(">")
    wrong |= (descr + layout.METADATA).load(PTR) != 0
    f.leave_if(wrong | ((array + layout.NDIM).load(I32).to(I64) != ndim), differs)
    with f.when(word(row, 1) != 0):
        f.leave_if(~f.call(BOOL, "is_writable", array), differs)
    with f.counting(0, ndim) as axis:
        for offset, field in enumerate((layout.SHAPE, layout.STRIDES), start=3):
            actual, wanted = word((array + field).load(PTR), axis), word(row, axis * 2 + offset)
            f.leave_if((wanted != ANY) & (wanted != actual), differs)
    f.ret(True)
    f.place(differs)
    f.ret(False)
    return f


def _arrays_match(module: Module) -> Function:
    """The table has the number of arrays, then for each its position and its row."""
    f = Function(module, BOOL, [PTR, PTR])
    arguments, table = f.parameters
    cursor = f.variable(table + 8)
    with f.counting(0, word(table, 0)):
        entry = cursor.get()
        array = (arguments + word(entry, 0) * 8).load(PTR)
        with f.when(~f.call(BOOL, "array_matches", array, entry + 8)):
            f.ret(False)
        cursor.set(entry + (word(entry, 3) * 16 + 32))
    f.ret(True)
    return f


def _extent(f: Function, array: Val) -> tuple[Val, Val]:
    """The first address of an array's memory and the one behind it; both 0 if it is empty."""
    data = (array + layout.DATA).load(I64)
    item_size = ((array + layout.DESCR).load(PTR) + layout.ITEM_SIZE).load(I64)
    low, high, is_empty = f.variable(data), f.variable(data + item_size), f.variable(False)
    with f.counting(0, (array + layout.NDIM).load(I32).to(I64)) as axis:
        size = word((array + layout.SHAPE).load(PTR), axis)
        reach = (size - 1) * word((array + layout.STRIDES).load(PTR), axis)
        low.set(low.get() + smaller(reach, 0))
        high.set(high.get() + larger(reach, 0))
        is_empty.set(is_empty.get() | (size == 0))
    return select(is_empty.get(), 0, low.get()), select(is_empty.get(), 0, high.get())


def _any_overlap(module: Module) -> Function:
    """The table has the number of pairs, then the two positions of each."""
    f = Function(module, BOOL, [PTR, PTR])
    arguments, table = f.parameters
    with f.counting(0, word(table, 0)) as pair:
        arrays = ((arguments + word(table, pair * 2 + side) * 8).load(PTR) for side in (1, 2))
        (low, high), (other_low, other_high) = (_extent(f, array) for array in arrays)
        with f.when((low < other_high) & (other_low < high)):
            f.ret(True)
    f.ret(False)
    return f


_HELPERS = {
    "new_array": _new_array,
    "recycled_array": _recycled_array,
    "new_view": _new_view,
    "new_tuple": _new_tuple,
    "call_with": _call_with,
    "release_all": _release_all,
    "take_error": _take_error,
    "take_interruption": _take_interruption,
    "poll_signals": _poll,
    "is_writable": _is_writable,
    "array_matches": _array_matches,
    "arrays_match": _arrays_match,
    "any_overlap": _any_overlap,
}
