"""What an instruction reads, what it writes, and where it may go."""

from __future__ import annotations

from dy2st.read import flow
from dy2st.read.flow import BlockIndex, Instruction, Operand, Register

# Every other kind of instruction has an edge to its block's handler.
NEVER_RAISE = frozenset(
    {flow.Move, flow.MakeCell, flow.SwapHandled, flow.Jump, flow.Branch, flow.Return}
)


def operands_of(instruction: Instruction) -> tuple[Operand, ...]:
    match instruction:
        case flow.Call():
            return (instruction.callee, *instruction.arguments)
        case flow.CallSpread():
            return (instruction.callee, instruction.arguments, instruction.keywords)
        case flow.LoadGlobal() | flow.Import() | flow.Jump():
            return ()
        case flow.Branch():
            return (instruction.condition,)
        case flow.Next():
            return (instruction.iterator,)
        case flow.LoadCell():
            return (instruction.cell,)
        case flow.StoreCell():
            return (instruction.cell, instruction.source)
        case flow.MakeFunction():
            return (*instruction.cells, *(value for _, value in instruction.attributes))
    source: Operand | None = getattr(instruction, "source", None)
    return () if source is None else (source,)


def target_of(instruction: Instruction) -> Register | None:
    return getattr(instruction, "target", None)


def successors_of(terminator: Instruction) -> tuple[BlockIndex, ...]:
    """The blocks that follow when nothing is raised."""
    match terminator:
        case flow.Jump():
            return (terminator.to,)
        case flow.Branch():
            return (terminator.if_true, terminator.if_false)
        case flow.Next():
            return (terminator.body, terminator.exhausted)
    return ()
