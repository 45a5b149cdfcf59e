"""The function that Python calls: it tests its inputs, and hands a call that does not fit on."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from dy2st_ops.ir import Node, Program, Value
from dy2st_ops.library.control import Loop
from dy2st_ops.op import Op
from dy2st_ops.sizes import as_symbol, product_of
from dy2st_ops.types import Array, Number, Object
from dy2st_runtime.interpreter import Outcome
from dy2st_runtime.interrupts import attach_outcome
from dy2st_runtime.native import support
from dy2st_runtime.native.choosing import Choose
from dy2st_runtime.native.llvm.function import Function, Module
from dy2st_runtime.native.llvm.machine import Effort
from dy2st_runtime.native.llvm.types import BOOL, I32, I64, PTR
from dy2st_runtime.native.llvm.values import Val
from dy2st_runtime.native.main.array_steps import ArraySteps
from dy2st_runtime.native.main.body import Body
from dy2st_runtime.native.main.boxing import unboxed
from dy2st_runtime.native.main.exits import Exits
from dy2st_runtime.native.main.frame import Frame
from dy2st_runtime.native.plan.counting import has_short_trips
from dy2st_runtime.native.plan.program import Plan
from dy2st_runtime.native.plan.steps import Step, walk
from dy2st_runtime.native.signatures import Signature
from dy2st_runtime.native.support import layout
from dy2st_runtime.native.support.objects import ANY


def compile_entry(
    program: Program, plan: Plan, signature: Signature, following: Callable[..., Any]
) -> Callable[..., Any]:
    kernels, module = Module("kernel"), Module()
    f = Function(module, PTR, [PTR, PTR, I64])
    frame, missed = Frame(f, plan.windows), f.label()
    _take_inputs(frame, program.body.parameters, signature, missed)
    exits = Exits(frame, plan.lists.rows)
    Body(frame, exits, plan, ArraySteps(frame, exits, plan, kernels)).steps(plan.steps)
    _end(frame, exits)
    f.place(missed)
    f.ret(f.call(PTR, "PyObject_Vectorcall", frame.keep(following), *f.parameters[1:], f.null))
    module.define("entry", f)

    libraries = [support.link(kernels, Effort.AS_WRITTEN)] if kernels.exports else []
    main = support.link(module, _effort(plan), libraries[0].addresses if libraries else None)
    return support.builtin_function(main.addresses["entry"], (*frame.kept, main, *libraries))


def _effort(plan: Plan) -> Effort:
    loops = [loop for loop in _steps_with(Loop, plan.steps) if has_short_trips(loop)]
    if any(_steps_with(Choose, loop.body) for loop in loops):
        return Effort.CHOOSING_LOOPS
    return Effort.SCALAR_LOOPS if loops else Effort.QUICK


def _steps_with(kind: type[Op], steps: Sequence[Step]) -> list[Step]:
    return [s for s in walk(steps) if isinstance(s.work, Node) and isinstance(s.work.op, kind)]


def _take_inputs(frame: Frame, inputs: Sequence[Value], signature: Signature, missed: str) -> None:
    f = frame.f
    arguments, given = f.parameters[1], inputs[: len(signature.types)]
    f.leave_if(f.parameters[2] != len(given), missed)
    arrays = [position for position, value in enumerate(given) if isinstance(value.type, Array)]
    rows = [
        _row(position, given[position].type, position in signature.written) for position in arrays
    ]
    table = frame.table([len(rows), *itertools.chain(*rows)])
    f.leave_if(~f.call(BOOL, "arrays_match", arguments, table), missed)
    if signature.are_apart and (pairs := signature.pairs_that_could_overlap()):
        table = frame.table([len(pairs), *itertools.chain(*pairs)])
        f.leave_if(f.call(BOOL, "any_overlap", arguments, table), missed)
    references = [(arguments + 8 * position).load(PTR) for position in range(len(given))]
    for value, reference in zip(given, references, strict=True):
        if isinstance(value.type, Array | Object):
            frame.define_object(value, reference, horizon=0)
        else:
            frame.define_number(value, _number(frame, value, reference, missed), horizon=0)
    for value, reference in zip(given, references, strict=True):
        if isinstance(value.type, Array):
            _test_symbolic_layout(frame, value.type, reference, missed)
        elif isinstance(value.type, Number) and value.type.size is not None:
            f.leave_if(frame.number(value) != frame.size(value.type.size), missed)


def _row(position: int, array: Array, is_written: bool) -> list[int]:
    """All that is constant of an array's layout."""
    row = [position, array.dtype.num, int(is_written), array.ndim]
    for size, stride in zip(array.shape, _constant_strides(array), strict=True):
        row += [size if isinstance(size, int) else ANY, stride]
    return row


def _constant_strides(array: Array) -> list[int]:
    """In bytes, for the axes whose stride is known and surely matters."""
    is_never_empty = all(_least(size) > 0 for size in array.shape)
    return [
        stride * array.dtype.itemsize
        if is_never_empty and _least(size) > 1 and isinstance(stride, int)
        else ANY
        for size, stride in zip(array.shape, array.known_strides, strict=True)
    ]


def _least(size: Any) -> int:
    name = as_symbol(size)
    return size if name is None else name.least or 0


def _test_symbolic_layout(frame: Frame, array: Array, reference: Val, missed: str) -> None:
    f, item = frame.f, array.dtype.itemsize
    for axis, size in enumerate(array.shape):
        if not isinstance(size, int):
            actual = frame.field(reference, layout.SHAPE, axis)
            f.leave_if((actual != frame.size(size)) | (actual < _least(size)), missed)
    constants = _constant_strides(array)
    for axis, (size, stride) in enumerate(zip(array.shape, array.known_strides, strict=True)):
        if constants[axis] != ANY or size == 1 or array.size == 0:
            continue
        actual = frame.field(reference, layout.STRIDES, axis)
        differs = (actual & item - 1) != 0
        name = as_symbol(stride)
        if name is not None and not frame.has_symbol(name):
            frame.define_symbol(name, actual / item)
            differs |= actual < item
        elif stride is not None:
            differs = actual != frame.size(stride * item)
        is_empty = f.int64(frame.size(product_of(array.shape))) == 0
        f.leave_if(differs & (f.int64(frame.size(size)) > 1) & ~is_empty, missed)


def _number(frame: Frame, value: Value, reference: Val, missed: str) -> Any:
    f, type_ = frame.f, value.type
    cls = type_.kind if isinstance(type_, Number) else type_.dtype.type
    f.leave_if((reference + layout.TYPE).load(PTR) != frame.keep(cls), missed)
    if cls is not int:
        return unboxed(frame, type_, reference)
    overflow = f.stack(4)
    number = f.call(I64, "PyLong_AsLongLongAndOverflow", reference, overflow)
    f.leave_if(overflow.load(I32) != 0, missed)
    return number


def _end(frame: Frame, exits: Exits) -> None:
    f = frame.f
    f.place(frame.out_of_memory)
    f.call(PTR, "PyErr_NoMemory")
    f.fall_into(frame.error)
    exits.result.set(f.null)
    f.fall_into(exits.done)
    frame.close()
    result, interruption = exits.result.get(), exits.interruption.get()
    with f.when(interruption != 0):
        arguments = f.call(PTR, "new_tuple", f.stack_of([interruption, result]), 2)
        f.ret(f.call(PTR, "call_with", frame.keep(_raise_with_outcome), arguments))
    f.ret(result)


def _raise_with_outcome(interruption: BaseException, outcome: Outcome) -> NoReturn:
    attach_outcome(interruption, outcome)
    raise interruption
