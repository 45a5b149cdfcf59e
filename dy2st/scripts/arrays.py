"""Which expressions of a module are arrays, guessed from its text.

A wrong guess costs speed and never an answer, so this ignores control flow and goes by names.
"""

from __future__ import annotations

import ast
import enum
from collections.abc import Iterable
from typing import TypeAlias

from dy2st.scripts.outline import Function, Outline, Scope, walk_scope

_ARRAY_ATTRIBUTES = frozenset(
    "T all any argmax argmin argsort astype clip cumsum dot dtype flatten max mean min ndim prod "
    "ravel reshape shape squeeze std sum swapaxes transpose var".split()
)
# These are as often called on numbers, where they are too quick to be worth compiling.
_ELEMENTWISE = frozenset(
    f"numpy.{name}"
    for name in "abs absolute arccos arcsin arctan arctan2 ceil cos cosh exp expm1 floor hypot log "
    "log10 log1p log2 maximum minimum power sign sin sinh sqrt square tan tanh".split()
)
_NOT_ARRAYS = frozenset(["dtype", "item", "ndim", "shape", "size", "tolist"])
_PASSING_ON = {"copy.copy", "copy.deepcopy"} | {
    f"builtins.{name}" for name in "abs enumerate list max min reversed sum tuple zip".split()
}


class Holds(enum.IntEnum):
    OTHER = 0
    ELEMENT = 1  # as a rule one number, such as integers pick out of an array
    ARRAY = 2  # or a container of arrays


# A variable of a scope, an attribute's name, or a function that stands for its result.
_Place: TypeAlias = tuple[Scope, str] | str | Function


class Arrays:
    def __init__(self, outline: Outline) -> None:
        self._outline = outline
        self._places: dict[_Place, Holds] = {}
        self._expressions: dict[ast.AST | None, Holds] = {}
        nodes = {scope: list(walk_scope(scope.body))[::-1] for scope in outline.bound}
        known = None
        while known != self._places:
            known = dict(self._places)
            for scope, children_first in nodes.items():
                self._visit(scope, children_first)

    def holds(self, node: ast.AST | None) -> Holds:
        return self._expressions.get(node, Holds.OTHER)

    def _visit(self, scope: Scope, nodes: list[ast.AST]) -> None:
        if not isinstance(scope, ast.Module):
            for parameter in ast.walk(scope.args):
                if isinstance(parameter, ast.arg) and _names_an_array(parameter.annotation):
                    self._raise((scope, parameter.arg), Holds.ARRAY)
        for node in nodes:
            if isinstance(node, ast.expr):
                self._expressions[node] = self._evaluate(scope, node)
            self._follow_assignment(scope, node)
            for operand in self._used_as_arrays(scope, node):
                self._assign(scope, operand, Holds.ARRAY)

    def _evaluate(self, scope: Scope, node: ast.expr) -> Holds:
        match node:
            case ast.Name(name):
                return self._places.get(self._variable(scope, name), Holds.OTHER)
            case ast.Attribute(attr=name) if name in _NOT_ARRAYS or self._outline.origin(node):
                return Holds.OTHER
            case ast.Attribute(owner, name):
                return max(self.holds(owner), self._places.get(name, Holds.OTHER))
            case ast.Subscript(owner, index) if self.holds(owner):
                return self.holds(owner) if self._keeps_axes(index) else Holds.ELEMENT
            case ast.Call(function, arguments):
                origin = self._outline.origin(function)
                if origin in _ELEMENTWISE:
                    return max(self._most(arguments), Holds.ELEMENT)
                if origin.startswith(("numpy.", "dy2st.ops.")):
                    return Holds.ARRAY
                if origin in _PASSING_ON:
                    return self._most(arguments)
                results = [self._places.get(f, Holds.OTHER) for f in self._outline.callees(node)]
                return max([self.holds(function), *results])
            case ast.Subscript() | ast.JoinedStr() | ast.Lambda():
                return Holds.OTHER
        return self._most(ast.iter_child_nodes(node))

    def _keeps_axes(self, index: ast.expr) -> bool:
        is_key = isinstance(index, ast.Constant) and isinstance(index.value, str)
        return is_key or _has_a_slice(index) or self.holds(index) is Holds.ARRAY

    def _follow_assignment(self, scope: Scope, node: ast.AST) -> None:
        match node:
            case ast.Assign(targets, value):
                for target in targets:
                    self._assign(scope, target, self.holds(value))
            case ast.AugAssign() | ast.AnnAssign() | ast.NamedExpr():
                self._assign(scope, node.target, self.holds(node.value))
            case ast.For(target, items) | ast.comprehension(target, items):
                self._assign(scope, target, min(self.holds(items), Holds.ELEMENT))
            case ast.Return(value) if not isinstance(scope, ast.Module):
                self._raise(scope, self.holds(value))
            case ast.Call():
                for callee in self._outline.callees(node):
                    self._pass_arguments(node, callee)

    def _pass_arguments(self, call: ast.Call, callee: Function) -> None:
        names = [parameter.arg for parameter in callee.args.posonlyargs + callee.args.args]
        if names[:1] in (["self"], ["cls"]):
            del names[0]
        keywords = [(keyword.arg, keyword.value) for keyword in call.keywords if keyword.arg]
        for name, value in [*zip(names, call.args, strict=False), *keywords]:
            self._raise((callee, name), self.holds(value))

    def _used_as_arrays(self, scope: Scope, node: ast.AST) -> list[ast.expr]:
        """The operands of what only an array can do. Unseen callers are taken to pass arrays."""
        match node:
            case ast.Call(function, [first, *_]) if self._outline.is_for_other_modules(scope):
                is_elementwise = self._outline.origin(function) in _ELEMENTWISE
                return [n for n in ast.walk(first) if is_elementwise and isinstance(n, ast.Name)]
            case ast.Attribute(owner, name) if name in _ARRAY_ATTRIBUTES:
                return [] if self._outline.origin(owner) else [owner]
            case ast.Subscript(owner, ast.Tuple() as index) if _has_a_slice(index):
                return [owner]
            case ast.BinOp(left, ast.MatMult(), right):
                return [left, right]
            case ast.BinOp(left, ast.Sub() | ast.Div() | ast.Pow(), right):
                picked = [side for side in (left, right) if isinstance(side, ast.Subscript)]
                return [side.value for side in picked if _has_a_slice(side.slice)]
        return []

    def _assign(self, scope: Scope, target: ast.expr, holds: Holds) -> None:
        match target:
            case ast.Name(name):
                self._raise(self._variable(scope, name), holds)
            case ast.Attribute(attr=name):
                self._raise(name, holds)
            case ast.Tuple(items) | ast.List(items):
                for item in items:
                    self._assign(scope, item, holds)

    def _variable(self, scope: Scope, name: str) -> _Place:
        return (scope if name in self._outline.bound[scope] else self._outline.tree), name

    def _raise(self, place: _Place, holds: Holds) -> None:
        if holds > self._places.get(place, Holds.OTHER):
            self._places[place] = holds

    def _most(self, nodes: Iterable[ast.AST]) -> Holds:
        return max(map(self.holds, nodes), default=Holds.OTHER)


def _has_a_slice(index: ast.expr) -> bool:
    items = index.elts if isinstance(index, ast.Tuple) else [index]
    return any(isinstance(item, ast.Slice) for item in items)


def _names_an_array(annotation: ast.expr | None) -> bool:
    return annotation is not None and "ndarray" in ast.dump(annotation).lower()
