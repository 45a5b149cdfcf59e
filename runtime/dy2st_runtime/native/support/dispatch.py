"""A call's guards and its way out, as steps that one native function takes without a Python frame.

A step is its kind, the register for its result, the number of its operands, and those. An operand
is a register, or the complement of a constant's position. The arguments are the first registers.
"""

from __future__ import annotations

import enum
from collections.abc import Callable

from dy2st_runtime.native.llvm.function import Function, Module
from dy2st_runtime.native.llvm.types import BOOL, I32, I64, PTR, U8
from dy2st_runtime.native.llvm.values import Val, select
from dy2st_runtime.native.support import layout
from dy2st_runtime.native.support.objects import tuple_item, tuple_slot, word

_EQUAL = 2  # CPython's `Py_EQ`


class Kind(enum.IntEnum):
    SAME = enum.auto()
    ELEMENT = enum.auto()  # an item by an int, which follows as a plain word
    ITEM = enum.auto()
    ATTRIBUTE = enum.auto()
    TYPE = enum.auto()
    CALL = enum.auto()
    EQUAL = enum.auto()
    TUPLE = enum.auto()
    COPY = enum.auto()
    END = enum.auto()


class Constant(enum.IntEnum):
    """What the first constants are."""

    TABLE = 0
    FOLLOWING = 1  # takes the calls that do not fit
    KEYWORDS = 2  # their names, or None
    NONE = 3


class Header(enum.IntEnum):
    """What the table starts with. From `GUARDS` on, each is where a list of steps begins."""

    POSITIONAL = 0
    ARGUMENTS = 1
    REGISTERS = 2  # with room behind them for the operands of any step
    OUTCOME = 3
    RESULT = 4  # the last register
    GUARDS = 5
    RUN = 6
    RETURN = 7  # a quick way to the result, whose tests may fail
    LEAVE = 8  # from any outcome, or from the exception that took its place


def define_dispatch(module: Module) -> None:
    module.define("take_steps", _take_steps(module))
    module.define("dispatch", _dispatch(module))


def _take_steps(module: Module) -> Function:
    """False if a test fails or a step raises."""
    f = Function(module, BOOL, [PTR, PTR, PTR, PTR])
    constants, registers, spare, first = f.parameters
    cursor, failed = f.variable(first), f.label()
    with f.forever() as ended:
        step = cursor.get()
        kind, count = word(step, 0), word(step, 2)
        f.leave_if(kind == Kind.END, ended)
        cursor.set(step + (count * 8 + 24))
        following = f.label()

        def operand(position: Val | int) -> Val:
            number = word(step + 24, position)
            slot = select(number < 0, tuple_slot(constants, ~number), registers + number * 8)
            return slot.load(PTR)

        def all_operands(*, owned: bool) -> Val:
            with f.counting(0, count) as position:
                reference = operand(position)
                (spare + position * 8).store(held(reference) if owned else reference)
            return spare

        def held(reference: Val) -> Val:
            f.run("Py_IncRef", reference)
            return reference

        def called() -> Val:
            arguments = all_operands(owned=False) + 8
            return f.call(PTR, "PyObject_Vectorcall", operand(0), arguments, count - 1, f.null)

        def element() -> Val:
            items, position = operand(0), word(step + 24, 2)
            with (
                f.when((items + layout.TYPE).load(PTR) == f.symbol("PyTuple_Type")),
                f.when(position < (items + layout.LENGTH).load(I64)),
            ):
                (registers + word(step, 1) * 8).store(held(tuple_item(items, position)))
                f.jump(following)
            return f.call(PTR, "PyObject_GetItem", items, operand(1))

        codes: dict[Kind, Callable[[], Val]] = {
            Kind.SAME: lambda: operand(0) == operand(1),
            Kind.ELEMENT: element,
            Kind.ITEM: lambda: f.call(PTR, "PyObject_GetItem", operand(0), operand(1)),
            Kind.ATTRIBUTE: lambda: f.call(PTR, "PyObject_GetAttr", operand(0), operand(1)),
            Kind.TYPE: lambda: held((operand(0) + layout.TYPE).load(PTR)),
            Kind.COPY: lambda: held(operand(0)),
            Kind.CALL: called,
            Kind.EQUAL: lambda: _are_equal(operand(0), operand(1)),
            Kind.TUPLE: lambda: f.call(PTR, "new_tuple", all_operands(owned=True), count),
        }
        for each, code in codes.items():
            with f.when(kind == each):
                result = code()
                f.leave_if(result == 0, failed)
                if result.ty is PTR:
                    (registers + word(step, 1) * 8).store(result)
                f.jump(following)
        f.fall_into(following)
    f.ret(True)
    f.place(failed)
    f.ret(False)
    return f


def _are_equal(one: Val, other: Val) -> Val:
    f = one.function
    return f.call(I32, "PyObject_RichCompareBool", one, other, f.constant(I32, _EQUAL)) == 1


def _dispatch(module: Module) -> Function:
    f = Function(module, PTR, [PTR, PTR, I64, PTR])
    constants, arguments, positional, keywords = f.parameters
    table = (tuple_item(constants, Constant.TABLE) + layout.DATA).load(PTR)
    none, handed_on = tuple_item(constants, Constant.NONE), f.label()
    names, wanted = select(keywords == 0, none, keywords), tuple_item(constants, Constant.KEYWORDS)
    f.leave_if(positional != word(table, Header.POSITIONAL), handed_on)
    with f.when(names != wanted):
        f.leave_if(~_are_equal(names, wanted), handed_on)

    given, count = word(table, Header.ARGUMENTS), word(table, Header.REGISTERS)
    registers = f.value(PTR, f"alloca ptr, {count}")
    with f.counting(0, given) as position:
        (registers + position * 8).store(word(arguments, position))
    used = word(table, Header.RESULT) + 1
    f.run("llvm.memset.p0.i64", registers + given * 8, f.constant(U8, 0), (used - given) * 8, False)
    outcome, result = (registers + word(table, at) * 8 for at in (Header.OUTCOME, Header.RESULT))

    def take(steps: Header) -> Val:
        first = table + word(table, steps) * 8
        return f.call(BOOL, "take_steps", constants, registers, registers + used * 8, first)

    missed, ended = f.label(), f.label()
    is_missed = f.variable(False)
    f.leave_if(~take(Header.GUARDS), missed)
    with f.when(~take(Header.RUN)):
        outcome.store(f.call(PTR, "take_error"))
    f.leave_if(outcome.load(PTR) == none, missed)
    with f.when(~take(Header.RETURN)):
        f.run("PyErr_Clear")
        take(Header.LEAVE)
    f.jump(ended)

    f.place(missed)
    ordinary = f.symbol("PyExc_Exception").load(PTR)
    with f.when(f.call(I32, "PyErr_ExceptionMatches", ordinary) != 0):
        f.run("PyErr_Clear")
    is_missed.set(f.call(PTR, "PyErr_Occurred") == 0)
    f.fall_into(ended)
    with f.counting(given, used - 1) as position:
        f.run("Py_DecRef", (registers + position * 8).load(PTR))
    f.leave_if(is_missed.get(), handed_on)
    f.ret(result.load(PTR))
    f.place(handed_on)
    following = tuple_item(constants, Constant.FOLLOWING)
    f.ret(f.call(PTR, "PyObject_Vectorcall", following, arguments, positional, keywords))
    return f
