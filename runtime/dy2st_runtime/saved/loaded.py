"""What `load` gives."""

from __future__ import annotations

import collections
import functools
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from dy2st_ops.ir import Node, Program
from dy2st_ops.library.memory import is_writable
from dy2st_runtime.passes.aliases import written_inputs
from dy2st_runtime.runner import Backend, Runner
from dy2st_runtime.saved.arguments import check_inputs, inputs_from, names_of, weights_from
from dy2st_runtime.saved.contents import Contents, filled
from dy2st_runtime.saved.failures import blaming, error_of, located


class Code(NamedTuple):
    """All of a loaded program but its weights, whose names alone `contents` has."""

    contents: Contents
    runner: Runner
    written: list[int]
    accepted: collections.deque[object]  # the kinds of inputs that passed their check last


@functools.lru_cache(maxsize=16)
def code_for(description: bytes, backend: Backend) -> Code:
    """A worker unpickles a program for each task, and compiles it once."""
    from dy2st_runtime.saved.description import read_description  # `import dy2st` needs no parser

    contents = read_description(description)
    runner = Runner(blaming(contents.program), backend)
    return Code(contents, runner, written_inputs(contents.program), collections.deque(maxlen=8))


class LoadedProgram:
    """A saved function. `weights` has its arrays by name, to read, to change or to replace."""

    __slots__ = ("__weakref__", "_backend", "_code", "_description", "weights")

    def __init__(self, description: bytes, backend: Backend, weights: dict[str, Any]) -> None:
        self.weights = weights
        self._description = description
        self._backend: Backend = backend
        self._code = code_for(description, backend)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self.apply(self.weights, *args, **kwargs)

    def apply(self, weights: Mapping[str, Any], /, *args: Any, **kwargs: Any) -> Any:
        """A call with other weights, such as those that a gradient is taken for."""
        contents, runner, written, accepted = self._code
        inputs = inputs_from(contents.parameters, contents.input_names, args, kwargs)
        inputs += weights_from(contents, weights).values()
        kinds = tuple((x.dtype, x.shape) if type(x) is np.ndarray else type(x) for x in inputs)
        if kinds not in accepted:
            check_inputs(contents, inputs)
            accepted.append(kinds)
        for position in written:
            if not is_writable(inputs[position]):
                name = names_of(contents)[position]
                flaw = "overlaps itself" if inputs[position].flags.writeable else "is read-only"
                raise ValueError(f"`{name}` {flaw}, and the program may write to it")
        if (outcome := runner.call(*inputs)) is None:
            check_inputs(contents, inputs)  # an int that is too large
            raise AssertionError("the runner refuses inputs of the right types")
        if isinstance(outcome[0], Node):
            raise error_of(outcome[0], outcome[1:])
        ending = contents.endings[outcome[0]]
        result = filled(ending.pattern, outcome[1:])
        if ending.error:
            raise located(ending.error(*result), ending.location)
        return result

    @property
    def program(self) -> Program:
        return self._code.contents.program

    def _current_contents(self) -> Contents:
        """With the weights as they are now."""
        weights = weights_from(self._code.contents, self.weights)
        check_inputs(
            self._code.contents, [*weights.values()], first=len(self._code.contents.inputs)
        )
        return replace(self._code.contents, weights=weights)

    def __reduce__(self) -> tuple[Any, ...]:
        return LoadedProgram, (self._description, self._backend, self.weights)

    def __repr__(self) -> str:
        names = ", ".join(parameter.name for parameter in self._code.contents.parameters)
        return f"<loaded program {f'{self.program.name}({names})'!r}>"
