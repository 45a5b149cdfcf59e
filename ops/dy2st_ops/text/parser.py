"""Reads the text that `printer` writes.

What it gives is well formed only once the checker has said so.

Reading imports nothing and calls nothing that the text names. Running a program does call the
functions that its host ops name, so text from elsewhere needs a `resolve` that refuses the others.
"""

from __future__ import annotations

import dataclasses
from collections import ChainMap
from collections.abc import Callable, Iterator
from typing import Any

import dy2st_ops.library  # noqa: F401  (registers every op)
from dy2st_ops.ir import Location, Node, Program, Region, Value
from dy2st_ops.library.control import Block, If, Jump, Loop
from dy2st_ops.op import OPS, Op
from dy2st_ops.sizes import Size, next_serial
from dy2st_ops.text import references
from dy2st_ops.text.terms import TermReader
from dy2st_ops.text.tokens import Line, ParseError
from dy2st_ops.types import Type

__all__ = ["ParseError", "parse_program", "parse_term"]

MOST_CHARACTERS = 2**28
MOST_NESTED_REGIONS = 400


def parse_program(text: str, resolve: Callable[[str], Any] = references.resolve) -> Program:
    """The program that `text` spells. `resolve` looks `@names` up, or raises LookupError."""
    if len(text) > MOST_CHARACTERS:
        raise ParseError(1, f"the text is longer than {MOST_CHARACTERS} characters")
    parser = _Parser(resolve)
    number = 1
    for line in _lines(text):
        number = line.number
        try:
            parser.read(line)
        except ParseError:
            raise
        except ValueError as error:  # a literal that Python cannot hold
            raise ParseError(number, str(error)) from None
    if parser.program is None:
        raise ParseError(number, "the text holds no program")
    if parser.scopes:
        raise ParseError(number, "a '}' is missing")
    return parser.program


def parse_term(text: str, resolve: Callable[[str], Any] = references.resolve) -> Any:
    """The value that `format_term` wrote."""
    line = Line(1, text)
    term = TermReader(line, {}, resolve).attribute()
    line.expect_end()
    return term


def _lines(text: str) -> Iterator[Line]:
    contents = text.removeprefix("\ufeff").split("\n")
    lines = (Line(number, content) for number, content in enumerate(contents, start=1))
    return (line for line in lines if not line.at_end)


@dataclasses.dataclass
class _Scope:
    """A region that is still open, and the names that it can see."""

    region: Region
    values: ChainMap[str, Value] = dataclasses.field(default_factory=ChainMap)
    symbols: ChainMap[str, Size] = dataclasses.field(default_factory=ChainMap)
    labels: ChainMap[str, Node] = dataclasses.field(default_factory=ChainMap)
    # The results of the last node and their sizes, which its own region must not see.
    new_values: dict[str, Value] = dataclasses.field(default_factory=dict)
    new_symbols: dict[str, Size] = dataclasses.field(default_factory=dict)

    def inner(self, region: Region) -> _Scope:
        values, symbols = self.values.new_child(), self.symbols.new_child()
        return _Scope(region, values, symbols, self.labels.new_child())

    def admit_new_names(self) -> None:
        self.values.update(self.new_values)
        self.symbols.update(self.new_symbols)
        self.new_values, self.new_symbols = {}, {}

    @property
    def is_finished(self) -> bool:
        return bool(self.region.nodes) and self.region.nodes[-1].op.is_terminator


class _Parser:
    def __init__(self, resolve: Callable[[str], Any]) -> None:
        self._resolve = resolve
        self.program: Program | None = None
        self.scopes: list[_Scope] = []

    def read(self, line: Line) -> None:
        if self.program is None:
            self._header(line)
        elif not self.scopes:
            line.unexpected("nothing behind the program")
        elif line.skip("}"):
            if not self.scopes.pop().is_finished:
                line.fail("the region does not end in a jump, an exit, a loop or a failure")
        elif self.scopes[-1].is_finished:
            line.unexpected("'}' behind the end of a region")
        else:
            self._node(line, self.scopes[-1])
        line.expect_end()

    def _header(self, line: Line) -> None:
        line.expect("program")
        self.program = Program(str(line.string()), Region())
        line.expect("(")
        self._open(line, _Scope(self.program.body), has_parameters=True)

    def _open(self, line: Line, scope: _Scope, has_parameters: bool) -> None:
        if len(self.scopes) >= MOST_NESTED_REGIONS:
            line.fail(f"regions are nested more than {MOST_NESTED_REGIONS} deep")
        if has_parameters:
            definitions = self._definitions(line, scope.symbols, ")")
            scope.region.parameters = _define(line, scope, definitions, None)
        line.expect("{")
        self.scopes.append(scope)

    def _definitions(
        self, line: Line, symbols: ChainMap[str, Size], closing: str
    ) -> list[tuple[str, Type]]:
        def definition() -> tuple[str, Type]:
            name = line.take("value", "a value such as %0")
            line.expect(":")
            return name, TermReader(line, symbols, self._resolve).type()

        return line.items(definition, closing)

    def _node(self, line: Line, scope: _Scope) -> None:
        # A node defines the symbols from its horizon on, and its results come first in the text.
        horizon = next_serial()
        scope.admit_new_names()
        result_symbols = scope.symbols.new_child(scope.new_symbols)
        has_results = line.next.kind == "value"
        results = self._definitions(line, result_symbols, "=") if has_results else []
        node = Node(self._op(line, scope), [], horizon=horizon)
        if isinstance(node.op, Jump):
            node.target = _look_up(line, scope.labels, "label")
        if line.skip("("):
            node.operands = line.items(lambda: _look_up(line, scope.values, "value"), ")")
        if line.skip("at"):
            file = str(line.string())
            line.expect(":")
            node.location = Location(file, line.integer())
        if isinstance(node.op, Block | Loop | If):
            self._region_of(node, line, scope)
        node.results = _define(line, scope, results, node)
        scope.region.nodes.append(node)

    def _region_of(self, node: Node, line: Line, scope: _Scope) -> None:
        node.region = Region()
        inner = scope.inner(node.region)
        if not isinstance(node.op, If):
            inner.labels[line.take("label", "a label such as ^0")] = node
        self._open(line, inner, has_parameters=isinstance(node.op, Loop) and line.skip("("))

    def _op(self, line: Line, scope: _Scope) -> Op:
        name = line.take("name", "an op")
        cls: Any = OPS.get(name) or line.fail(f"unknown op `{name}`")
        terms = TermReader(line, scope.symbols, self._resolve)
        attributes = line.items(terms.attribute, "]") if line.skip("[") else []
        fields = [field.name for field in dataclasses.fields(cls)]
        if len(attributes) != len(fields):
            line.fail(f"`{name}` takes the attributes [{', '.join(fields)}]")
        op: Op = cls(*attributes)
        return op


def _look_up(line: Line, names: ChainMap[str, Any], kind: str) -> Any:
    name = line.take(kind, f"a {kind}")
    return names[name] if name in names else line.fail(f"{name} is not defined here")


def _define(
    line: Line, scope: _Scope, definitions: list[tuple[str, Type]], node: Node | None
) -> list[Value]:
    for name, type_ in definitions:
        if name in scope.values or name in scope.new_values:
            line.fail(f"{name} is defined twice")
        scope.new_values[name] = Value(type_, node)
    return list(scope.new_values.values())
