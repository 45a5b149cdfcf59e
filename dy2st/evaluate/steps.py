"""Instructions as closures, made once for each block that runs.

A step returns None to go on to the next, the number of a block to go there, or its own
instruction if that concerns the stack of frames and so is the machine's to carry out.
"""

from __future__ import annotations

import builtins
import operator
from collections.abc import Callable, Sequence
from types import CellType, FunctionType, MethodType, ModuleType
from typing import Any, TypeAlias
from weakref import WeakKeyDictionary

from dy2st.evaluate.frame import Frame
from dy2st.evaluate.spreading import with_exact_errors
from dy2st.evaluate.stand_ins import make_caller
from dy2st.read import flow as ir
from dy2st.read import intrinsics
from dy2st.read.builder import parameter_count
from dy2st.read.flow import UNBOUND, BlockIndex, Flow, Instruction, Literal, Operand, Register
from dy2st.read.liveness import live_registers
from dy2st.read.operands import operands_of, target_of

Registers: TypeAlias = list[Any]
Step: TypeAlias = Callable[[Frame, Registers], BlockIndex | Instruction | None]

# These run none of the user's code, so nothing can see who calls them.
_SELF_CONTAINED = frozenset(
    {
        operator.is_,
        operator.is_not,
        slice,
        list.append,
        intrinsics.build_tuple,
        intrinsics.build_list,
    }
)

_prepared: WeakKeyDictionary[Flow, list[list[Step] | None]] = WeakKeyDictionary()


def prepared_blocks(flow: Flow) -> list[list[Step] | None]:
    """The steps of each block, or None where `prepare_block` has yet to make them."""
    blocks = _prepared.get(flow)
    if blocks is None:
        blocks = _prepared[flow] = [None] * len(flow.blocks)
    return blocks


def prepare_block(flow: Flow, block: BlockIndex) -> list[Step]:
    steps = [_prepare(flow, block, index) for index in range(len(flow.blocks[block].instructions))]
    prepared_blocks(flow)[block] = steps
    return steps


def value_of(operand: Operand, registers: Registers) -> Any:
    return operand.value if isinstance(operand, Literal) else registers[operand]


def spent_temporaries(flow: Flow, block: BlockIndex, index: int) -> tuple[Register, ...]:
    """The temporaries that an instruction, not a terminator, uses for the last time."""
    instruction = flow.blocks[block].instructions[index]
    touched = {*operands_of(instruction), target_of(instruction)}
    temporaries = [r for r in touched if isinstance(r, int) and flow.register_names[r] is None]
    if not temporaries:
        return ()
    live = live_registers(flow, block, index + 1)
    return tuple(register for register in temporaries if register not in live)


def _prepare(flow: Flow, block: BlockIndex, index: int) -> Step:
    instruction = flow.blocks[block].instructions[index]
    match instruction:
        case ir.Jump(to):
            return lambda frame, registers: to
        case ir.Branch():
            return _branch(instruction)
        case ir.Next(iterator=iterator, exhausted=exhausted):
            is_temporary = isinstance(iterator, int) and flow.register_names[iterator] is None
            is_spent = is_temporary and iterator not in live_registers(flow, exhausted, 0)
            return _next(instruction, is_spent)
        case ir.Return() | ir.Raise() | ir.Yield() | ir.SwapHandled():
            return lambda frame, registers: instruction
        case ir.Call():
            call = with_exact_errors(instruction, flow, block, index)
            return _call(call, spent_temporaries(flow, block, index))
    return _then_drop(_plain_step(instruction), spent_temporaries(flow, block, index))


def _then_drop(step: Step, spent: tuple[Register, ...]) -> Step:
    def step_and_drop(frame: Frame, registers: Registers) -> None:
        step(frame, registers)
        for register in spent:
            registers[register] = UNBOUND

    return step_and_drop if spent else step


def _branch(instruction: ir.Branch) -> Step:
    condition, if_true, if_false = instruction.condition, instruction.if_true, instruction.if_false
    if isinstance(condition, Literal):
        destination = if_true if condition.value else if_false
        return lambda frame, registers: destination
    return lambda frame, registers: if_true if registers[condition] else if_false


def _next(instruction: ir.Next, drop_when_exhausted: bool) -> Step:
    target, iterator, line = instruction.target, instruction.iterator, instruction.line
    body, exhausted = instruction.body, instruction.exhausted
    end = object()

    def step(frame: Frame, registers: Registers) -> BlockIndex:
        caller = frame.callers.get(line) or make_caller(frame, line)
        item = caller(next, (value_of(iterator, registers), end), None)
        if item is not end:
            registers[target] = item
            return body
        if drop_when_exhausted and isinstance(iterator, int):
            registers[iterator] = UNBOUND
        return exhausted

    return step


def _call(instruction: ir.Call, spent: tuple[Register, ...]) -> Step:
    target, callee, line = instruction.target, instruction.callee, instruction.line
    keywords = instruction.keywords
    fetch = _fetcher(instruction.arguments)

    def call_with_keywords(frame: Frame, registers: Registers) -> None:
        caller = frame.callers.get(line) or make_caller(frame, line)
        values, count = fetch(registers), len(keywords)
        named = dict(zip(keywords, values[-count:], strict=True))
        registers[target] = caller(value_of(callee, registers), values[:-count], named)

    if keywords:
        return _then_drop(call_with_keywords, spent)

    function: Any = callee.value if isinstance(callee, Literal) else None
    source = None if isinstance(callee, Literal) else callee

    def call(frame: Frame, registers: Registers) -> None:
        caller = frame.callers.get(line) or make_caller(frame, line)
        chosen = function if source is None else registers[source]
        registers[target] = caller(chosen, fetch(registers), None)
        for register in spent:
            registers[register] = UNBOUND

    def call_directly(frame: Frame, registers: Registers) -> None:
        registers[target] = function(*fetch(registers))
        for register in spent:
            registers[register] = UNBOUND

    return call_directly if callable(function) and function in _SELF_CONTAINED else call


def _fetcher(operands: Sequence[Operand]) -> Callable[[Registers], Sequence[Any]]:
    """A function from the registers to the values of `operands`, quick for the usual shapes."""
    match operands:
        case [int(only)]:
            return operator.itemgetter(slice(only, only + 1))
        case [int(first), Literal(second)]:
            return lambda registers: (registers[first], second)
        case [Literal(constant), int(last)]:
            return lambda registers: (constant, registers[last])
        case [_, _, *_] if all(isinstance(operand, int) for operand in operands):
            return operator.itemgetter(*operands)
    return lambda registers: [value_of(operand, registers) for operand in operands]


def _plain_step(instruction: Instruction) -> Step:
    return MethodType(_EXECUTORS[type(instruction)], instruction)


def _move(move: ir.Move, frame: Frame, registers: Registers) -> None:
    registers[move.target] = value_of(move.source, registers)


def _load(load: ir.Load, frame: Frame, registers: Registers) -> None:
    value = registers[load.source]
    if value is UNBOUND:
        raise _unbound_variable(frame.flow, load.source)
    registers[load.target] = value


def _load_global(load: ir.LoadGlobal, frame: Frame, registers: Registers) -> None:
    value = frame.globals.get(load.name, UNBOUND)
    if value is UNBOUND:
        value = _builtins_of(frame).get(load.name, UNBOUND)
    if value is UNBOUND:
        raise _undefined_name(load.name)
    registers[load.target] = value


def _store_global(store: ir.StoreGlobal, frame: Frame, registers: Registers) -> None:
    value = value_of(store.source, registers)
    if value is not UNBOUND:
        frame.globals[store.name] = value
    elif frame.globals.pop(store.name, UNBOUND) is UNBOUND:
        raise _undefined_name(store.name)


def _make_cell(make: ir.MakeCell, frame: Frame, registers: Registers) -> None:
    value = value_of(make.source, registers)
    registers[make.target] = CellType() if value is UNBOUND else CellType(value)


def _load_cell(load: ir.LoadCell, frame: Frame, registers: Registers) -> None:
    try:
        registers[load.target] = registers[load.cell].cell_contents
    except ValueError:
        pass  # raised below, so that it has no context
    else:
        return
    raise _unbound_variable(frame.flow, load.cell)


def _store_cell(store: ir.StoreCell, frame: Frame, registers: Registers) -> None:
    value = value_of(store.source, registers)
    if value is UNBOUND:
        del registers[store.cell].cell_contents
    else:
        registers[store.cell].cell_contents = value


def _import(request: ir.Import, frame: Frame, registers: Registers) -> None:
    importer = _builtins_of(frame).get("__import__")
    if importer is None:
        raise ImportError("__import__ not found")
    arguments = request.name, frame.globals, None, request.fromlist, request.level
    registers[request.target] = make_caller(frame, request.line)(importer, arguments, None)


def _make_function(make: ir.MakeFunction, frame: Frame, registers: Registers) -> None:
    closure = tuple(registers[cell] for cell in make.cells)
    function = FunctionType(make.code, frame.globals, closure=closure or None)
    for name, value in make.attributes:
        setattr(function, name, value_of(value, registers))
    registers[make.target] = function


def _call_spread(call: ir.CallSpread, frame: Frame, registers: Registers) -> None:
    caller = frame.callers.get(call.line) or make_caller(frame, call.line)
    registers[call.target] = caller(*(value_of(each, registers) for each in operands_of(call)))


_EXECUTORS: dict[type[Instruction], Callable[[Any, Frame, Registers], None]] = {
    ir.Move: _move,
    ir.Load: _load,
    ir.LoadGlobal: _load_global,
    ir.StoreGlobal: _store_global,
    ir.MakeCell: _make_cell,
    ir.LoadCell: _load_cell,
    ir.StoreCell: _store_cell,
    ir.Import: _import,
    ir.MakeFunction: _make_function,
    ir.CallSpread: _call_spread,
}


def _builtins_of(frame: Frame) -> dict[str, Any]:
    namespace = frame.globals.get("__builtins__", builtins)
    return vars(namespace) if isinstance(namespace, ModuleType) else namespace


def _undefined_name(name: str) -> NameError:
    return NameError(f"name '{name}' is not defined", name=name)


def _unbound_variable(flow: Flow, register: Register) -> NameError:
    name = flow.register_names[register]
    complaint = f"variable '{name}' where it is not associated with a value"
    if 0 <= register - parameter_count(flow.code) < len(flow.code.co_freevars):
        return NameError(f"cannot access free {complaint} in enclosing scope", name=name)
    return UnboundLocalError(f"cannot access local {complaint}")
