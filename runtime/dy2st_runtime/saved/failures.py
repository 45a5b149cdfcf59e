"""The exception for a failed check. With no frames to go back to, the check itself must tell."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from dy2st_ops.ir import Location, Node, Program, Region
from dy2st_ops.library.control import BLAME, Check, Checkpoint, Fail, Require
from dy2st_ops.library.host import Host
from dy2st_ops.library.memory import Empty, EmptyLike
from dy2st_ops.op import Failure


def blaming(program: Program) -> Program:
    """The same program, which leaves with the node that fails."""
    body = program.body
    return Program(
        program.name, Region(body.parameters, [Node(Checkpoint(BLAME), []), *body.nodes])
    )


def error_of(node: Node, operands: Sequence[Any]) -> Exception:
    """What is not a check runs once more, for the error that Python or NumPy gives."""
    op = node.op
    if isinstance(op, Require | Check | Fail):
        return located(op.error(op.message), node.location)
    if isinstance(op, Empty | EmptyLike):
        return located(MemoryError("an array is too large"), node.location)
    try:
        op.kernel(*operands)
    except Failure as failure:
        cls = RuntimeError if isinstance(op, Host) else OverflowError
        return located(cls(str(failure)), node.location)
    except Exception as error:
        return located(error, node.location)
    message = f"`{op.name}` gave a result that the program was not made for"
    return located(RuntimeError(message), node.location)


def located(error: Exception, location: Location | None) -> Exception:
    if location:
        error.add_note(f"in the saved program, from {location.file!r}, line {location.line}")
    return error
