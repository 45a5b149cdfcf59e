"""Writes a program as text that `parser` reads back."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from dy2st_ops.ir import Node, Program, Region, Value
from dy2st_ops.library.host import Effect, Operand, Unknown
from dy2st_ops.library.numbers import Undefined
from dy2st_ops.relations import Relation
from dy2st_ops.sizes import FUNCTIONS, Expression, Symbol, as_symbol, format_size
from dy2st_ops.text.references import reference_to
from dy2st_ops.types import Array, Number, Object, Scalar, Type, is_supported


def format_program(
    program: Program, *, locations: bool = False, names: Callable[[Any], str] = reference_to
) -> str:
    """With `locations`, each node says which line it came from. `names` gives the `@names`."""
    return "\n".join(_Printer(locations, names).program(program))


def format_type(type_: Type) -> str:
    return _Printer().type(type_)


def format_term(value: Any) -> str:
    """A value as it is written among the attributes of an op."""
    return _Printer().attribute(value)


def dtype_name(dtype: np.dtype[Any]) -> str:
    return "b8" if dtype.kind == "b" else f"{dtype.kind}{8 * dtype.itemsize}"


class _Printer:
    def __init__(self, locations: bool = False, names: Callable[[Any], str] = reference_to) -> None:
        self._names = names
        self._locations = locations
        self._values: dict[Value, str] = {}
        self._labels: dict[Node, str] = {}
        self._symbols: dict[Symbol, str] = {}
        self._symbol_names: set[str] = set(FUNCTIONS)

    def program(self, program: Program) -> Iterator[str]:
        yield f"program {program.name!a} ({self._definitions(program.body.parameters)}) {{"
        yield from self._region(program.body, "  ")
        yield "}"

    def _region(self, region: Region, indent: str) -> Iterator[str]:
        for node in region.nodes:
            yield indent + self._node(node)
            if node.region:
                yield from self._region(node.region, indent + "  ")
                yield indent + "}"

    def _node(self, node: Node) -> str:
        op: Any = node.op
        if isinstance(op, Undefined):
            op = Undefined(op.infer())  # its sizes mean nothing, and may not be in scope
        text: str = op.name
        if fields := dataclasses.fields(op):
            text += f"[{self._items([getattr(op, field.name) for field in fields])}]"
        if node.target:
            text += f" {self._labels.get(node.target, '^?')}"
        if node.operands:
            text += f"({', '.join(self._values.get(value, '%?') for value in node.operands)})"
        if self._locations and node.location:
            text += f" at {node.location.file!a}:{node.location.line}"
        if node.results:
            text = f"{self._definitions(node.results)} = {text}"
        if node.region and op.name != "if":
            self._labels[node] = f"^{len(self._labels)}"
            text += f" {self._labels[node]}"
            if node.region.parameters:
                text += f"({self._definitions(node.region.parameters)})"
        return text + " {" if node.region else text

    def _definitions(self, values: Sequence[Value]) -> str:
        for value in values:
            self._values[value] = f"%{len(self._values)}"
        return ", ".join(f"{self._values[value]}: {self.type(value.type)}" for value in values)

    def type(self, type_: Type) -> str:
        match type_:
            case Number(kind, None):
                return kind.__name__
            case Number(_, size):
                return f"int[{self._size(size, None)}]"
            case Scalar(dtype):
                return dtype_name(dtype)
            case Array(dtype, shape, strides, read_only):
                text = f"{dtype_name(dtype)}[{', '.join(map(self._size, shape))}]"
                if strides is not None:
                    text += f"<{', '.join(self._size(stride, None) for stride in strides)}>"
                return f"const {text}" if read_only else text
            case Object():
                return "object"

    def _size(self, size: Any, usual_least: int | None = 0) -> str:
        """Where a symbol is defined, its least value is written unless it is the usual one."""
        if size is None:
            return "?"
        if isinstance(size, Unknown):
            text, least = f"?{size.number}", size.least
        else:
            name = as_symbol(size)
            least = usual_least if name is None or name in self._symbols else name.least
            text = format_size(size, self._symbol)
        return text if least == usual_least else f"{text} >= {'?' if least is None else least}"

    def _symbol(self, symbol: Symbol) -> str:
        if symbol not in self._symbols:
            name = symbol.name or ""
            usable = re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) and not re.match(r"s\d", name)
            if not usable or name in self._symbol_names:
                name = f"s{len(self._symbols)}"
            self._symbols[symbol] = name
            self._symbol_names.add(name)
        return self._symbols[symbol]

    def _items(self, items: Any) -> str:
        return ", ".join(map(self.attribute, items))

    def attribute(self, value: Any) -> str:
        match value:
            case Expression():
                return f"size({self._size(value)})"
            case Relation(left, comparison, right):
                return f"{comparison.value}({self._size(left)}, {self._size(right)})"
            case Number() | Scalar() | Array() | Object():
                return f"type({self.type(value)})"
            case Operand(position):
                return f"operand({position})"
            case Effect():
                return f"effect({value.value})"
            case np.dtype():
                return dtype_name(value) if is_supported(value) else f"dtype({value.str!a})"
            case np.ndarray():
                parts = [value.dtype, value.shape, value.ravel().tolist()]
                return f"array({self._items(parts)})"
            case np.number() | np.bool_():
                return f"{self.attribute(value.dtype)}({self.attribute(value.item())})"
            case complex():
                return f"complex({self._items([value.real, value.imag])})"
            case tuple():
                return f"({self._items(value)})"
            case list():
                return f"[{self._items(value)}]"
            case dict():
                return f"dict({self._items(value.items())})"
            case slice() | range():
                parts = [value.start, value.stop, value.step]
                return f"{type(value).__name__}({self._items(parts)})"
            case float() if np.isnan(value) and np.signbit(value):
                return "-nan"
            case None | bool() | int() | float() | str() | bytes():
                return ascii(value)
        return "Ellipsis" if value is ... else f"@{self._names(value)}"
