"""Flow: the small register language that both readers produce.

Operators, attributes, items and displays are all a `Call` of a literal function (`operator.add`,
`getattr`, `intrinsics.build_list`), so the language has few instructions. Only `Load` and `Move`
may meet an unbound register; the operands of every other instruction are bound.
"""

from __future__ import annotations

import enum
from dataclasses import field
from types import CodeType
from typing import Any, TypeAlias

from dy2st_ops.records import record


class Unbound(enum.Enum):
    """The content of a register, cell or global that holds nothing. Storing it deletes."""

    UNBOUND = enum.auto()


UNBOUND = Unbound.UNBOUND


@record(eq=False)
class Literal:
    value: Any


Register: TypeAlias = int
Operand: TypeAlias = Register | Literal
BlockIndex: TypeAlias = int


@record(eq=False)
class Instruction:
    line: int = field(kw_only=True)


@record(eq=False)
class Move(Instruction):
    target: Register
    source: Operand


@record(eq=False)
class Load(Instruction):
    """A move from a variable that may be unbound, which raises `UnboundLocalError`."""

    target: Register
    source: Register


@record(eq=False)
class LoadGlobal(Instruction):
    target: Register
    name: str


@record(eq=False)
class StoreGlobal(Instruction):
    name: str
    source: Operand


@record(eq=False)
class MakeCell(Instruction):
    target: Register
    source: Operand


@record(eq=False)
class LoadCell(Instruction):
    target: Register
    cell: Register


@record(eq=False)
class StoreCell(Instruction):
    cell: Register
    source: Operand


@record(eq=False)
class Import(Instruction):
    """`__import__(name, globals, None, fromlist, level)`."""

    target: Register
    name: str
    fromlist: tuple[str, ...] | None
    level: int


@record(eq=False)
class MakeFunction(Instruction):
    """`attributes` are set on the new function: `__defaults__`, `__kwdefaults__` and the like."""

    target: Register
    code: CodeType
    cells: tuple[Register, ...]
    attributes: tuple[tuple[str, Operand], ...]


@record(eq=False)
class Call(Instruction):
    """The last `len(keywords)` arguments are passed by those names."""

    target: Register
    callee: Operand
    arguments: tuple[Operand, ...]
    keywords: tuple[str, ...] = ()


@record(eq=False)
class CallSpread(Instruction):
    """`callee(*arguments, **keywords)`, of an exact tuple and an exact dict."""

    target: Register
    callee: Operand
    arguments: Operand
    keywords: Operand


@record(eq=False)
class Yield(Instruction):
    """Suspend the generator here. `target` receives what is sent to it."""

    target: Register
    source: Operand


@record(eq=False)
class SwapHandled(Instruction):
    """Make `source` (or None) the exception that this frame handles; `target` gets the last."""

    target: Register
    source: Operand


@record(eq=False)
class Jump(Instruction):
    to: BlockIndex


@record(eq=False)
class Branch(Instruction):
    """`condition` is exactly a bool: the reader calls `operator.truth` first where it must."""

    condition: Operand
    if_true: BlockIndex
    if_false: BlockIndex


@record(eq=False)
class Next(Instruction):
    """Advance an iterator: to `body` with the item in `target`, or to `exhausted`."""

    target: Register
    iterator: Operand
    body: BlockIndex
    exhausted: BlockIndex


@record(eq=False)
class Return(Instruction):
    source: Operand


@record(eq=False)
class Raise(Instruction):
    """Raise an exception instance. `again` passes on a caught one, with its context unchanged.

    `source` is None for a bare `raise`, which takes the innermost frame's handled exception.
    """

    source: Operand | None
    again: bool = False


@record()
class Handler:
    """Where an exception goes, and the register that receives it."""

    block: BlockIndex
    target: Register


@record()
class Block:
    """Instructions, of which the last is a `Jump`, `Branch`, `Next`, `Return` or `Raise`."""

    instructions: tuple[Instruction, ...]
    handler: Handler | None


@record(eq=False, weakref_slot=True)
class Flow:
    """One function body.

    It starts in block 0, which nothing jumps to, with its parameters in the first registers (in
    the order of `co_varnames`), then the cells of its closure, and all other registers unbound.
    Blocks stand in reverse postorder, exception edges included, with each loop's blocks together
    behind its header.
    """

    code: CodeType
    blocks: tuple[Block, ...]
    register_names: tuple[str | None, ...]
    loop_ends: dict[BlockIndex, BlockIndex]  # a loop is the blocks in range(header, end)
    is_generator: bool
