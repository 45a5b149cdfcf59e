"""Ops on Python objects, and calls of Python functions from inside a program."""

from __future__ import annotations

import enum
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, Self

from dy2st_ops.op import Failure, Op, op
from dy2st_ops.records import record
from dy2st_ops.result_orders import Prototype
from dy2st_ops.sizes import Size, symbol
from dy2st_ops.types import Array, Object, Type, family, map_sizes, type_of


@record()
class Operand:
    """Stands for an operand among the arguments of a host call."""

    position: int


def fill_in(template: Any, operands: Sequence[Any]) -> Any:
    if isinstance(template, Operand):
        return operands[template.position]
    if type(template) in (tuple, list):
        return type(template)(fill_in(item, operands) for item in template)
    if type(template) is dict:
        return {key: fill_in(item, operands) for key, item in template.items()}
    if type(template) is slice:
        return slice(*fill_in((template.start, template.stop, template.step), operands))
    return template


def operands_in(template: Any) -> Iterator[int]:
    """The positions that `fill_in` would look up."""
    if isinstance(template, Operand):
        yield template.position
    elif type(template) is slice:
        yield from operands_in((template.start, template.stop, template.step))
    elif type(template) in (tuple, list, dict):
        for item in template.values() if type(template) is dict else template:
            yield from operands_in(item)


class Effect(enum.Enum):
    NONE = "none"  # it reads its operands, and its results are new
    SHARES = "shares"  # its results may be, or be views of, anything that its operands hold
    WRITES_FIRST = "writes_first"  # it changes its first operand, which may keep the others
    ORDERED = "ordered"  # it acts on the world, and may change any operand


@record()
class Unknown:
    """A size in a host call's result that only the call can tell. Equal numbers are equal sizes."""

    number: int
    least: int | None = 0


@op
class Host(Op):
    """`function(*arguments, **keywords)`, which gives values of the `results` types.

    Nested tuples and lists in what it returns are flattened to match them. `list.__getitem__`
    is for an item that may be anything, where `[7]` must not pass for 7: several results are
    the items of a plain tuple.
    """

    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    keywords: dict[str, Any]
    results: tuple[Any, ...]
    effect: Effect = Effect.NONE

    __eq__ = object.__eq__
    __hash__ = object.__hash__

    def infer(self, *operands: Type) -> Sequence[Type]:
        made: dict[Unknown, Size] = {}

        def named(size: Any) -> Size:
            if isinstance(size, Unknown):
                return made.setdefault(size, symbol(size.least))
            known: Size = size
            return known

        return [map_sizes(type_, named) for type_ in self.results]

    def map_sizes(self, function: Callable[[Size], Size]) -> Self:
        def mapped(size: Size) -> Size:
            return size if isinstance(size, Unknown) else function(size)

        return replace(self, results=tuple(map_sizes(type_, mapped) for type_ in self.results))

    def may_fail(self, *operands: Type) -> bool:
        return True

    def writes(self, count: int) -> Sequence[int]:
        return range({Effect.WRITES_FIRST: 1, Effect.ORDERED: count}.get(self.effect, 0))

    def retains(self, count: int) -> Sequence[int]:
        if self.effect is Effect.WRITES_FIRST:
            return range(1, count)
        return range(count if self.effect is Effect.SHARES else 0)

    @property
    def is_ordered(self) -> bool:
        return self.effect is Effect.ORDERED

    def kernel(self, *operands: Any) -> Any:
        keywords = fill_in(self.keywords, operands)
        return self.results_in(self.function(*fill_in(self.arguments, operands), **keywords))

    def results_in(self, returned: Any) -> Any:
        if not self.results:
            return None
        if self.function is list.__getitem__:
            values = returned if len(self.results) > 1 and type(returned) is tuple else (returned,)
        else:
            values = (returned,) if self.results == (Object(),) else tuple(leaves(returned))
        if len(values) != len(self.results) or not all(map(_fits, values, self.results)):
            raise Failure(f"{self.function.__name__} gave a result of another type")
        return values[0] if len(values) == 1 else values


@op
class TapedArray(Host):
    """`items[position]`, where the program itself has put an array in C order."""

    __eq__ = object.__eq__
    __hash__ = object.__hash__

    def prototypes(self, *operands: Type) -> list[Prototype]:
        return []

    def kernel(self, *operands: Any) -> Any:
        return self.function(*operands)


def leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, tuple | list):
        for item in value:
            yield from leaves(item)
    elif value is not None:
        yield value


def _fits(value: Any, wanted: Type) -> bool:
    if isinstance(wanted, Object):
        return True
    actual = type_of(value)
    if isinstance(wanted, Array):
        wanted = replace(wanted, read_only=False)
    return family(actual) == family(wanted)


@op
class Pack(Op):
    """A Python tuple or list of the operands."""

    kind: type

    def infer(self, *items: Type) -> Object:
        return Object()

    def retains(self, count: int) -> Sequence[int]:
        return range(count)

    def kernel(self, *items: Any) -> Any:
        return self.kind(items)


@op
class Append(Op):
    def writes(self, count: int) -> Sequence[int]:
        return (0,)

    def retains(self, count: int) -> Sequence[int]:
        return (1,)

    def kernel(self, items: list[Any], item: Any) -> None:
        items.append(item)
