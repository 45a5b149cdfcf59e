"""A function's lines and variables. A value that is used once goes into the line that uses it."""

from __future__ import annotations

import collections
import contextlib
import linecache
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from dy2st.export.python.names import Names, tidied
from dy2st.export.python.spelling import Speller, gives_a_list
from dy2st.printable import printable
from dy2st_ops.ir import Location, Node, Program, Value
from dy2st_ops.library.host import Host
from dy2st_ops.library.numbers import Constant
from dy2st_ops.sizes import Application, Atom, Size, Symbol, differ, terms_of
from dy2st_ops.types import Array, Number, named_sizes

_LONGEST_INLINED = 60
_ASSIGNED_NAME = re.compile(r"\s*(\w+)\s*[-+*/]?=[^=]")


class _Line(NamedTuple):
    text: str
    only_for: Symbol | None = None  # it is left out unless this size is used


class Body:
    def __init__(self, program: Program, names: Names) -> None:
        self._names = names
        self._speller = Speller(names, self.value, self.size)
        self._lines: list[_Line] = []
        self._depth = 1
        self._location: Location | None = None
        nodes = list(program.body.walk())
        self._uses = collections.Counter(value for node in nodes for value in node.operands)
        self._variables: dict[Value, str] = {}
        self._waiting: dict[Value, str] = {}  # expressions that no line holds yet
        self._atoms: collections.ChainMap[Atom, str] = collections.ChainMap()
        self._used_symbols: set[Symbol] = set()

    def lines(self) -> list[str]:
        wanted = {None, *self._used_symbols}
        return [line.text for line in self._lines if line.only_for in wanted]

    def write(self, text: str, only_for: Symbol | None = None) -> None:
        self._lines.append(_Line("    " * self._depth + text, only_for))

    def statement(self, code: str) -> None:
        """What waits is written first: the statement may change what it reads."""
        self.flush()
        self.write(tidied(code))

    @contextlib.contextmanager
    def suite(self, head: str) -> Iterator[None]:
        self.flush()
        self.write(f"{head}:")
        start = len(self._lines)
        self._depth += 1
        with self.scope():
            yield
        if all(line.only_for or line.text.lstrip().startswith("#") for line in self._lines[start:]):
            self.write("pass")
        self._depth -= 1

    @contextlib.contextmanager
    def scope(self) -> Iterator[None]:
        """The lines inside may be skipped, so nothing is left to them, or taken from them."""
        self.flush()
        self._atoms = self._atoms.new_child()
        yield
        self.flush()
        self._atoms = self._atoms.parents

    def flush(self) -> None:
        for value in list(self._waiting):
            self.write(tidied(f"{self.variable(value)} = {self._waiting.pop(value)}"))

    def variable(self, value: Value, wanted: str = "") -> str:
        if value not in self._variables:
            self._variables[value] = self._names.fresh(wanted)
        return self._variables[value]

    def bind(self, value: Value, name: str) -> None:
        self._variables[value] = name

    def name_sizes(self, values: Sequence[Value]) -> None:
        """Read off the sizes that these values are the first to show."""
        for value in values:
            for axis, symbol in named_sizes(value.type):
                variable = self.variable(value)
                if symbol in self._atoms:
                    continue
                if isinstance(value.type, Number):
                    self._atoms[symbol] = variable
                else:
                    self._atoms[symbol] = self._names.fresh(symbol.name or f"{variable}_n{axis}")
                    self.write(f"{self._atoms[symbol]} = {variable}.shape[{axis}]", symbol)

    def value(self, value: Value) -> str:
        if value in self._waiting:
            return f"({self._waiting.pop(value)})"
        if value in self._variables:
            return self._variables[value]
        if isinstance(value.op, Constant):
            return self._names.literal(value.op.value)
        return self.size(value.type.size)

    def size(self, size: Size) -> str:
        terms = []
        for atoms, factor in sorted(terms_of(size).items(), key=lambda t: (t[1] < 0, not t[0])):
            factors = [*([str(abs(factor))] if abs(factor) != 1 or not atoms else [])]
            terms.append("+-"[factor < 0] + " * ".join([*factors, *map(self._atom, atoms)]))
        return f"({''.join(terms).removeprefix('+')})"

    def _atom(self, atom: Atom) -> str:
        if isinstance(atom, Symbol):
            self._used_symbols.add(atom)
        elif atom not in self._atoms:
            assert isinstance(atom, Application)
            expression = _applied(atom, [self.size(argument) for argument in atom.arguments])
            self._atoms[atom] = self._names.fresh("n")
            self.write(tidied(f"{self._atoms[atom]} = {expression}"))
        return self._atoms[atom]

    def add(self, node: Node, following: Node) -> None:
        """A node that is neither a region nor a jump."""
        defines_a_size = any(
            symbol not in self._atoms
            for result in node.results
            for _, symbol in named_sizes(result.type)
        )
        if not defines_a_size and _needs_no_line(node):
            return
        self._quote(node.location)
        code = self._speller.spell(node)
        is_pure = not isinstance(node.op, Host) and not node.op.writes(len(node.operands))
        if not node.results:
            self.write(tidied(code)) if is_pure else self.statement(code)
            return
        ends_its_line = following.location != node.location
        wanted = _name_assigned_at(node.location) if ends_its_line else ""
        can_wait = is_pure and not (defines_a_size or wanted or gives_a_list(node))
        if can_wait and self._uses[node.result] == 1 and len(tidied(code)) <= _LONGEST_INLINED:
            self._waiting[node.result] = code
            return
        targets = ", ".join(self.variable(result, wanted) for result in node.results)
        assignment = f"[{targets}] = {code}" if gives_a_list(node) else f"{targets} = {code}"
        self.write(tidied(assignment)) if is_pure else self.statement(assignment)
        self.name_sizes(node.results)

    def _quote(self, location: Location | None) -> None:
        if location and location != self._location:
            self.flush()
            source = printable(linecache.getline(*location).strip())
            self.write(f"# {location.line}: {source}".rstrip(": "))
            self._location = location


def _needs_no_line(node: Node) -> bool:
    """A constant, or an int that its size tells, is spelt where it is used."""
    if isinstance(node.op, Constant):
        return not isinstance(node.result.type, Array)
    is_told = len(node.results) == 1 and getattr(node.result.type, "size", None) is not None
    is_int = is_told and isinstance(node.result.type, Number)
    return is_int and not isinstance(node.op, Host) and not node.op.may_raise(*node.operand_types)


def _applied(atom: Application, arguments: list[str]) -> str:
    if atom.function in ("floordiv", "mod"):
        text = (" // " if atom.function == "floordiv" else " % ").join(arguments)
        return text if differ(atom.arguments[1], 0) else f"{text} if {arguments[1]} else 0"
    if atom.function == "if_negative":
        return "{1} if {0} < 0 else {2}".format(*arguments)
    return (
        f"{'_broadcast' if atom.function == 'broadcast' else atom.function}({', '.join(arguments)})"
    )


def _name_assigned_at(location: Location | None) -> str:
    assigned = location and _ASSIGNED_NAME.match(linecache.getline(*location))
    return assigned[1] if assigned else ""
