"""What a piece of code does, counting the module's functions that it calls."""

from __future__ import annotations

import ast
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TypeGuard

from dy2st.scripts.arrays import Arrays, Holds
from dy2st.scripts.outline import Function, Loop, Outline, Scope, walk_scope

_CAPTURED_MODULES = frozenset(
    "builtins cmath collections contextlib copy dataclasses dy2st functools itertools math numpy "
    "operator typing".split()
)
_NEVER_CAPTURED = (
    *(f"builtins.{name}" for name in "breakpoint dir eval exec exit globals input".split()),
    *(f"builtins.{name}" for name in "locals open quit vars".split()),
    *(f"numpy.{name}" for name in "fromfile genfromtxt load loadtxt memmap save".split()),
    *(f"numpy.{name}" for name in "savetxt savez savez_compressed".split()),
)
# In a loop, these keep sets, dicts, stacks and text by run-time values, which no graph can hold.
_BOOKKEEPING = frozenset(
    "add discard get pop popleft remove setdefault "
    "decode encode lower replace split strip upper".split()
)
_COMPREHENSIONS = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp


@dataclass(slots=True)
class Work:
    operations: int = 0  # on whole arrays
    touches_arrays: bool = False
    loops_over_arrays: bool = False
    computes_in_its_own_loop: bool = False
    foreign_calls: list[str] = field(default_factory=list)  # each of them is a graph break
    foreign_calls_in_loops: list[str] = field(default_factory=list)
    reaches: set[Function] = field(default_factory=set)

    def add(self, other: Work, in_a_loop: bool) -> None:
        self.operations += other.operations
        self.touches_arrays |= other.touches_arrays
        self.loops_over_arrays |= other.touches_arrays if in_a_loop else other.loops_over_arrays
        self.foreign_calls += other.foreign_calls[:1]
        repeated = other.foreign_calls if in_a_loop else other.foreign_calls_in_loops
        self.foreign_calls_in_loops += repeated[:1]
        self.reaches |= other.reaches


class Survey:
    def __init__(self, outline: Outline) -> None:
        self._outline = outline
        self._arrays = Arrays(outline)
        self._functions: dict[Function, Work] = {}
        self._handles: set[tuple[Scope, str]] = set()  # they hold a file, a plot or the like
        for node in ast.walk(outline.tree):
            match node:
                case ast.Assign([target], ast.Call() as call) if self._foreign(call):
                    self._note_handles(target)
                case ast.withitem(ast.Call() as call, ast.expr() as target) if self._foreign(call):
                    self._note_handles(target)

    def of_function(self, function: Function) -> Work:
        if function not in self._functions:
            self._functions[function] = Work()  # what a recursive call sees
            self._functions[function] = self.of_statements(function.body)
        return self._functions[function]

    def of_statements(self, statements: Iterable[ast.stmt]) -> Work:
        work = Work()
        repeated: set[ast.AST] = set()  # with a loop's head, whose iterator runs on every trip
        bodies: set[ast.AST] = set()
        for node in walk_scope(statements):
            if isinstance(node, Loop | _COMPREHENSIONS) and node not in repeated:
                repeated.update(walk_scope([node]))
                bodies.update(walk_scope(getattr(node, "body", ())))
            part = self._of_node(node)
            if node in bodies and self._keeps_books(node):
                part.foreign_calls.append(ast.unparse(node.func))
            work.add(part, node in repeated)
            if node in bodies and isinstance(node, ast.BinOp | ast.AugAssign):
                work.computes_in_its_own_loop |= part.touches_arrays
        return work

    def _of_node(self, node: ast.AST) -> Work:
        holds = self._arrays.holds
        match node:
            case ast.Call():
                return self._of_call(node)
            case ast.For(_, ast.Name() as name) if self._outline.variable(name) in self._handles:
                return Work(foreign_calls=[f"next({name.id})"])
            case ast.BinOp() | ast.UnaryOp() | ast.Compare():
                return _operation(holds(node))
            case ast.AugAssign(target, _, value):
                return _operation(max(holds(target), holds(value)))
            case ast.Subscript():
                return _operation(min(holds(node), Holds.ELEMENT))
        return Work()

    def _of_call(self, call: ast.Call) -> Work:
        if foreign := self._foreign(call):
            return Work(foreign_calls=[foreign])
        callees = self._outline.callees(call)
        work = Work(reaches=set(callees)) if callees else _operation(self._arrays.holds(call))
        for callee in callees:
            work.add(self.of_function(callee), in_a_loop=False)
        return work

    def _foreign(self, call: ast.Call) -> str:
        """The name of what is called, if capture cannot follow it."""
        match call.func:
            case ast.Attribute(ast.Name() as owner, method):
                if self._outline.variable(owner) in self._handles:
                    return f"{owner.id}.{method}"
        origin = self._outline.origin(call.func)
        is_known = origin.partition(".")[0] in _CAPTURED_MODULES or self._outline.is_beside(origin)
        return origin.removeprefix("builtins.") if origin in _NEVER_CAPTURED or not is_known else ""

    def _keeps_books(self, node: ast.AST) -> TypeGuard[ast.Call]:
        match node:
            case ast.Call(ast.Attribute(attr="get" | "pop"), [ast.Constant(str()), *_]):
                return False
            case ast.Call(ast.Attribute(attr=method) as function) if method in _BOOKKEEPING:
                return not self._outline.origin(function) and not self._outline.callees(node)
        return False

    def _note_handles(self, target: ast.expr) -> None:
        for node in target.elts if isinstance(target, ast.Tuple) else [target]:
            if isinstance(node, ast.Name) and not self._arrays.holds(node):
                self._handles.add(self._outline.variable(node))


def _operation(holds: Holds) -> Work:
    return Work(operations=int(holds is Holds.ARRAY), touches_arrays=bool(holds))
