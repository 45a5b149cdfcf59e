"""What `load` gives."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from dy2st_ops.ir import Program
from dy2st_ops.library.control import RESTART
from dy2st_ops.library.host import fill_in
from dy2st_runtime.passes.aliases import written_inputs
from dy2st_runtime.runner import Backend, Runner
from dy2st_runtime.saved.arguments import check_inputs, inputs_from, names_of, weights_from
from dy2st_runtime.saved.contents import Contents
from dy2st_runtime.saved.failures import failure_of, located


class LoadedProgram:
    """A saved function. `weights` has its arrays by name, to read, to change or to replace."""

    __slots__ = ("__weakref__", "_contents", "_identity", "_runner", "_written", "weights")

    def __init__(self, contents: Contents, backend: Backend, identity: str) -> None:
        self.weights = dict(contents.weights)
        self._contents = contents
        self._identity = identity  # equal only for equal programs
        self._runner = Runner(contents.program, backend)
        self._written = written_inputs(contents.program)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self.apply(self.weights, *args, **kwargs)

    def apply(self, weights: Mapping[str, Any], /, *args: Any, **kwargs: Any) -> Any:
        """A call with other weights, such as those that a gradient is taken for."""
        inputs = inputs_from(self._contents.parameters, self._contents.input_names, args, kwargs)
        inputs += weights_from(self._contents, weights).values()
        check_inputs(self._contents, inputs)
        for position in self._written:
            if not inputs[position].flags.writeable:
                name = names_of(self._contents)[position]
                raise ValueError(f"`{name}` is read-only, and the program may write to it")
        outcome = self._runner.call(*inputs)
        assert outcome is not None
        if outcome[0] == RESTART:
            for position in self._written:
                inputs[position] = inputs[position].copy("K")
            raise failure_of(self.program, inputs)
        ending = self._contents.endings[outcome[0]]
        result = fill_in(ending.pattern, outcome[1:])
        if ending.error:
            raise located(ending.error(*result), ending.location)
        return result

    @property
    def program(self) -> Program:
        return self._contents.program

    def _current_contents(self) -> Contents:
        """With the weights as they are now."""
        weights = weights_from(self._contents, self.weights)
        check_inputs(self._contents, [*weights.values()], first=len(self._contents.inputs))
        return replace(self._contents, weights=weights)

    def __repr__(self) -> str:
        names = ", ".join(parameter.name for parameter in self._contents.parameters)
        return f"<loaded program {f'{self.program.name}({names})'!r}>"
