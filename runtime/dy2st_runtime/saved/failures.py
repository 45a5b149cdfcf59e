"""The exception for a failed check. With no frames to go back to, the check itself must tell."""

from __future__ import annotations

import contextvars
from collections.abc import Sequence
from typing import Any

from dy2st_ops.ir import Location, Node, Program
from dy2st_ops.library.numbers import Arithmetic, ToNumber
from dy2st_ops.op import Failure
from dy2st_runtime.interpreter import OBSERVER, Observer, interpret


def located(error: Exception, location: Location | None) -> Exception:
    if location:
        error.add_note(f"in the saved program, from {location.file!r}, line {location.line}")
    return error


class _Witness(Observer):
    def __init__(self) -> None:
        self.error: Exception = RuntimeError("a check failed after the program changed its inputs")

    def failed(self, node: Node, error: Exception) -> None:
        if isinstance(error, Failure):
            is_overflow = isinstance(node.op, Arithmetic | ToNumber)
            error = (OverflowError if is_overflow else RuntimeError)(str(error))
        self.error = located(error, node.location)


def failure_of(program: Program, inputs: Sequence[Any]) -> Exception:
    """Finds the check by interpreting the program once more."""
    witness, context = _Witness(), contextvars.copy_context()
    context.run(OBSERVER.set, witness)
    context.run(interpret, program, inputs)
    return witness.error
