"""The ways of running a function that are compared with the reference."""

from __future__ import annotations

import os
import traceback
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import dy2st_runtime
from dy2st.static import input_spec
from dy2st.static.function import StaticFunction, to_static
from dy2st.verification.calls import ENDING, Arguments, Function, Run
from dy2st.verification.comparison import Difference
from dy2st_runtime.runner import Backend
from dy2st_runtime.saved import arguments as saved_arguments

_SIGNATURE_CHECKS = (input_spec.__file__, saved_arguments.__file__)


@dataclass(eq=False)
class Subject:
    name: str
    function: Function
    is_compiled: bool = True

    def to_time(self) -> Function:
        return self.function

    def is_for(self, expected: Run, parts_equal_sizes: bool) -> bool:
        """Whether a variation is worth running."""
        return True

    def refused(self, run: Run) -> bool:
        """Whether the input lies outside what was declared for it."""
        frames = traceback.extract_tb(run.error.__traceback__) if run.error else []
        return any(frame.filename in _SIGNATURE_CHECKS for frame in frames[-1:])

    def answers_for(self, found: Iterable[Difference], arguments: Arguments) -> list[Difference]:
        return list(found)


class _Tireless(StaticFunction):
    def _give_up(self) -> None:
        """Never, or Python would be compared with itself from then on."""


class Compiled(Subject):
    function: StaticFunction

    def __init__(self, function: Function, backend: Backend, **options: Any) -> None:
        self._ordinary = to_static(function, backend=backend, **options)
        super().__init__(backend, self._ordinary)
        self.start_again()

    def start_again(self) -> None:
        model = self._ordinary
        self.function = _Tireless(model.__wrapped__, model._compilation.options, model._input_spec)

    def to_time(self) -> Function:
        """Breaks can make an ordinary function give up, and then run faster."""
        return self._ordinary if self.function.stats.graph_breaks else self.function


class SavedFile(Subject):
    """It has weights and state of its own, so only its results and its arguments count."""

    def is_for(self, expected: Run, parts_equal_sizes: bool) -> bool:
        return not expected.error

    def answers_for(self, found: Iterable[Difference], arguments: Arguments) -> list[Difference]:
        roots = {ENDING, "dy2st", "result", "args", *arguments.by_name}
        return [each for each in found if each.root in roots]


class OnnxFile(SavedFile):
    """ONNX has no views, and its runtime does not check that axes of one name are equal."""

    def is_for(self, expected: Run, parts_equal_sizes: bool) -> bool:
        return not expected.error and not parts_equal_sizes

    def refused(self, run: Run) -> bool:
        return "Got invalid dimensions for input" in str(run.error)

    def answers_for(self, found: Iterable[Difference], arguments: Arguments) -> list[Difference]:
        return super().answers_for((d for d in found if d.aspect != "aliasing"), arguments)


def exported_subject(path: str | os.PathLike[str]) -> Subject:
    """Raises `OSError`, `ValueError` or `ImportError` for a file that cannot be run."""
    path = Path(path)
    if path.suffix.lower() != ".onnx":
        return SavedFile(path.name, dy2st_runtime.load(path))
    from dy2st.export.onnx.running import OnnxFunction

    return OnnxFile(path.name, OnnxFunction(path))
