"""A module's scopes and imports, as far as its text shows them."""

from __future__ import annotations

import ast
import builtins
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypeAlias

Function: TypeAlias = ast.FunctionDef | ast.AsyncFunctionDef
Scope: TypeAlias = ast.Module | Function
Loop: TypeAlias = ast.For | ast.While


class Outline:
    """`folder` holds the modules that count as the user's own."""

    def __init__(self, tree: ast.Module, folder: Path) -> None:
        self.tree = tree
        self.functions: dict[str, list[Function]] = defaultdict(list)
        self.imports: dict[str, str] = {}  # a bound name -> the dotted name of what it holds
        self.bound: dict[Scope, set[str]] = {}
        self._folder = folder
        self._has_all_of_numpy = False
        self._mentioned = {getattr(n, "id", None) or getattr(n, "attr", "") for n in ast.walk(tree)}
        self._add_scope(tree)
        self._homes: dict[ast.Name, Scope] = {}
        self._find_homes([tree])

    def variable(self, name: ast.Name) -> tuple[Scope, str]:
        """Equal for the mentions of one variable, and not for its namesakes in other scopes."""
        return self._homes.get(name, self.tree), name.id

    def origin(self, node: ast.expr) -> str:
        """The dotted name of an imported or built-in thing: `np.sum` gives "numpy.sum"."""
        attributes = []
        while isinstance(node, ast.Attribute):
            attributes.append(node.attr)
            node = node.value
        root = self._origin_of_name(node.id) if isinstance(node, ast.Name) else ""
        return root and ".".join([root, *reversed(attributes)])

    def is_beside(self, origin: str) -> bool:
        top = origin.partition(".")[0]
        return not top or (self._folder / f"{top}.py").is_file() or (self._folder / top).is_dir()

    def is_for_other_modules(self, scope: Scope) -> bool:
        return not isinstance(scope, ast.Module) and scope.name not in self._mentioned

    def callees(self, call: ast.Call) -> list[Function]:
        """The module's functions that a call may reach, judged by name alone."""
        match call.func:
            case ast.Name(name) | ast.Attribute(attr=name) if not self.origin(call.func):
                return self.functions.get(name, [])
        return []

    def _origin_of_name(self, name: str) -> str:
        if name in self.imports:
            return self.imports[name]
        if not hasattr(builtins, name) and not self._has_all_of_numpy:
            return ""
        if any(name in names for names in self.bound.values()):
            return ""
        return f"builtins.{name}" if hasattr(builtins, name) else f"numpy.{name}"

    def _add_scope(self, scope: Scope) -> None:
        names = self.bound[scope] = set()
        if not isinstance(scope, ast.Module):
            names.update(node.arg for node in ast.walk(scope.args) if isinstance(node, ast.arg))
        declared = set()
        for node in walk_scope(scope.body):
            match node:
                case ast.Name(name, ast.Store()):
                    names.add(name)
                case ast.Global(globals_):
                    declared.update(globals_)
                case ast.Import() | ast.ImportFrom():
                    self._add_import(node)
                case ast.FunctionDef(name) | ast.AsyncFunctionDef(name):
                    names.add(name)
                    self.functions[name].append(node)
                    self._add_scope(node)
                case ast.ClassDef(name):
                    names.add(name)
                    self.functions[name] += _constructors(node)
        if scope is not self.tree:
            names -= declared

    def _find_homes(self, scopes: list[Scope]) -> None:
        """`scopes` go from the innermost outwards."""
        for node in walk_scope(scopes[0].body):
            if isinstance(node, Function):
                self._find_homes([node, *scopes])
            elif isinstance(node, ast.Name):
                self._homes[node] = next((s for s in scopes if node.id in self.bound[s]), self.tree)

    def _add_import(self, node: ast.Import | ast.ImportFrom) -> None:
        for alias in node.names:
            if isinstance(node, ast.Import):
                top = alias.name.partition(".")[0]
                self.imports[alias.asname or top] = alias.name if alias.asname else top
            elif alias.name == "*":
                self._has_all_of_numpy |= node.module in ("numpy", "pylab")
            else:
                package = "." * node.level + (node.module or "")
                self.imports[alias.asname or alias.name] = f"{package}.{alias.name}"


def _constructors(cls: ast.ClassDef) -> list[Function]:
    return [f for f in cls.body if isinstance(f, ast.FunctionDef) and f.name == "__init__"]


def walk_scope(roots: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """Every node, each before its children, without the insides of nested functions."""
    pending = list(roots)[::-1]
    while pending:
        node = pending.pop()
        yield node
        if not isinstance(node, Function):
            pending += list(ast.iter_child_nodes(node))[::-1]
