"""All that a function is, once it has left Python behind.

A pattern is a nest of tuples, lists and dicts. Its leaves are constants and `Operand`s.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from dy2st_ops.ir import Location, Program, Value
from dy2st_ops.library.control import Fail


@dataclass(frozen=True, slots=True)
class Parameter:
    """The operands of `pattern` are inputs. One that holds no array has a `default`."""

    name: str
    pattern: Any
    default: tuple[Any] | tuple[()] = ()


@dataclass(frozen=True, slots=True)
class Ending:
    """What an exit's values become: the result, or the arguments of an `error`."""

    pattern: Any
    error: type[Exception] | None = None
    location: Location | None = None

    def failure(self) -> Fail:
        """The error, with as much of its message as is constant."""
        assert self.error is not None
        return Fail(self.error, " ".join(part for part in self.pattern if isinstance(part, str)))


@dataclass(frozen=True, slots=True)
class Contents:
    """The program takes the inputs and then the weights. An exit's number picks an ending."""

    program: Program
    parameters: list[Parameter]
    input_names: list[str]
    weights: dict[str, np.ndarray[Any, Any]]
    endings: list[Ending]

    @property
    def inputs(self) -> list[Value]:
        return self.program.body.parameters[: len(self.input_names)]

    @property
    def weight_inputs(self) -> list[Value]:
        return self.program.body.parameters[len(self.input_names) :]


def leaves_of(nest: Any, path: tuple[Any, ...] = ()) -> Iterator[tuple[tuple[Any, ...], Any]]:
    """Each leaf, behind the keys that lead to it."""
    if not isinstance(nest, tuple | list | dict):
        yield path, nest
        return
    for key, item in nest.items() if isinstance(nest, dict) else enumerate(nest):
        yield from leaves_of(item, (*path, key))
