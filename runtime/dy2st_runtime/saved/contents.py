"""All that a function is, once it has left Python behind.

A pattern is a nest of tuples, named tuples, lists and dicts, with constants and `Operand`s in it.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from dy2st_ops.ir import Location, Node, Program, Value
from dy2st_ops.library.control import Exit, Fail
from dy2st_ops.library.host import Operand
from dy2st_ops.records import record
from dy2st_ops.types import Scalar, type_of


@record()
class Parameter:
    """The operands of `pattern` are inputs. One that holds no array has a `default`."""

    name: str
    pattern: Any
    default: tuple[Any] | tuple[()] = ()


@record()
class Ending:
    """What an exit's values become: the result, or the arguments of an `error`."""

    pattern: Any
    error: type[Exception] | None = None
    location: Location | None = None

    def failure(self) -> Fail:
        """The error, with as much of its message as is constant."""
        assert self.error is not None
        return Fail(self.error, " ".join(part for part in self.pattern if isinstance(part, str)))


@record()
class Contents:
    """The program takes the inputs and then the weights. An exit's number picks an ending."""

    program: Program
    parameters: list[Parameter]
    input_names: list[str]
    weights: dict[str, Any]
    endings: list[Ending]

    @property
    def inputs(self) -> list[Value]:
        return self.program.body.parameters[: len(self.input_names)]

    @property
    def weight_inputs(self) -> list[Value]:
        return self.program.body.parameters[len(self.input_names) :]


def ending_at(node: Node, endings: Sequence[Ending]) -> Ending:
    assert isinstance(node.op, Exit)
    return endings[node.op.number]


def leaves_of(nest: Any, path: tuple[Any, ...] = ()) -> Iterator[tuple[tuple[Any, ...], Any]]:
    """Each leaf, behind the keys that lead to it."""
    if not isinstance(nest, tuple | list | dict):
        yield path, nest
        return
    for key, item in nest.items() if isinstance(nest, dict) else enumerate(nest):
        yield from leaves_of(item, (*path, key))


def filled(pattern: Any, operands: Sequence[Any]) -> Any:
    if isinstance(pattern, Operand):
        return operands[pattern.position]
    if isinstance(pattern, dict):
        return {key: filled(item, operands) for key, item in pattern.items()}
    if isinstance(pattern, tuple | list):
        return like(pattern, [filled(item, operands) for item in pattern])
    return pattern


def like(sequence: Any, items: Iterable[Any]) -> Any:
    """A list, a tuple or a named tuple, as `sequence` is."""
    return getattr(sequence, "_make", type(sequence))(items)


def operands_of(pattern: Any) -> list[int]:
    return [leaf.position for _, leaf in leaves_of(pattern) if isinstance(leaf, Operand)]


def is_plain(value: Any) -> bool:
    """Whether a file can hold it as a constant."""
    is_builtin = type(value) in (bool, int, float, complex, str, bytes, type(None))
    return is_builtin or isinstance(type_of(value), Scalar)
