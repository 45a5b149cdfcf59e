"""What runs one program, on the back end that was asked for."""

from __future__ import annotations

import time
import types
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Literal, TypeAlias

from dy2st_ops.ir import Program
from dy2st_ops.library.control import RESTART
from dy2st_ops.library.memory import is_writable
from dy2st_ops.types import Object, family, type_of
from dy2st_runtime import native
from dy2st_runtime.faults import FaultWarning, report_fault
from dy2st_runtime.interpreter import Outcome, interpret
from dy2st_runtime.interrupts import attach_outcome, is_interrupt
from dy2st_runtime.locking import COMPILING
from dy2st_runtime.passes.aliases import written_inputs
from dy2st_runtime.signals import letting_handlers_raise

Backend: TypeAlias = Literal["native", "interpreter"]

_MOST_VARIANTS = 16


class Runner:
    """`call(*inputs)` gives the program's outcome, or None for inputs of other types.

    It is the newest variant of machine code, which hands inputs that do not fit to the one before.
    """

    __slots__ = ("__weakref__", "_specialiser", "_variants_left", "_written", "call", "program")

    compile_seconds: ClassVar[float] = 0  # that this process has spent on machine code

    def __init__(self, program: Program, backend: Backend) -> None:
        self.program = program
        self.call: Callable[..., Outcome | None] = self._call_unseen
        self._written = written_inputs(program)
        self._variants_left = _MOST_VARIANTS if backend == "native" else 0
        self._specialiser: Any = None

    @property
    def is_native(self) -> bool:
        """Whether any machine code has been made."""
        return isinstance(self.call, types.BuiltinFunctionType)

    def accepts(self, inputs: Sequence[Any]) -> bool:
        return all(
            isinstance(parameter.type, Object) or family(type_of(value)) == family(parameter.type)
            for parameter, value in zip(self.program.body.parameters, inputs, strict=True)
        )

    def _call_unseen(self, *inputs: Any) -> Outcome | None:
        if not self.accepts(inputs):
            return None
        if not all(is_writable(inputs[position]) for position in self._written):
            return (RESTART,)  # NumPy has its own error, or its own order of stores
        started = time.perf_counter()
        try:
            is_native = self._variants_left and self._add_variant(inputs)
        except BaseException as error:
            if is_interrupt(error):
                attach_outcome(error, (RESTART,))
            raise
        Runner.compile_seconds += time.perf_counter() - started
        return self.call(*inputs) if is_native else interpret(self.program, inputs)

    def _add_variant(self, inputs: Sequence[Any]) -> bool:
        seen = self.call
        with COMPILING:
            if not native.is_available():
                return False
            from dy2st_runtime.native.signatures import Specialiser

            if self.call is not seen:
                return True  # another thread has added one, which may fit
            self._specialiser = self._specialiser or Specialiser(self.program)
            return self._specialiser.can_be_native(inputs) and self._compile(inputs)

    @letting_handlers_raise
    def _compile(self, inputs: Sequence[Any]) -> bool:
        from dy2st_runtime.native.pipeline import compile_variant

        try:
            signature = self._specialiser.signature_for(inputs)
            self.call = compile_variant(self.program, signature, self.call)
        except FaultWarning:
            raise
        except Exception as error:
            self._variants_left = 0
            report_fault(f"compiling `{self.program.name}`", error)
            return False
        self._variants_left -= 1
        return True
