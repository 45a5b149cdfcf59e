"""What runs one program, on the back end that was asked for."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Literal, TypeAlias

from dy2st_ops.ir import Program
from dy2st_ops.library.control import RESTART
from dy2st_ops.types import Object, family, type_of
from dy2st_runtime.interpreter import Outcome, interpret
from dy2st_runtime.passes.aliases import written_inputs

Backend: TypeAlias = Literal["native", "interpreter"]


class Runner:
    """`call(*inputs)` gives the program's outcome, or None for inputs of other types."""

    __slots__ = ("__weakref__", "_written", "call", "program")

    def __init__(self, program: Program, backend: Backend) -> None:
        self.program = program
        self._written = written_inputs(program)
        self.call: Callable[..., Outcome | None] = self._interpret

    def accepts(self, inputs: Sequence[Any]) -> bool:
        return all(
            isinstance(parameter.type, Object) or family(type_of(value)) == family(parameter.type)
            for parameter, value in zip(self.program.body.parameters, inputs, strict=True)
        )

    def _interpret(self, *inputs: Any) -> Outcome | None:
        if not self.accepts(inputs):
            return None
        if not all(inputs[position].flags.writeable for position in self._written):
            return (RESTART,)  # NumPy raises its own error, if the write is reached
        return interpret(self.program, inputs)
