"""The functions and module-level loops that are worth compiling. `run` and `convert` share it."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from dy2st.scripts.outline import Function, Loop, Outline, walk_scope
from dy2st.scripts.work import Survey, Work
from dy2st_ops.records import record

# Entering compiled code costs about as much as two or three NumPy calls on small arrays.
LEAST_OPERATIONS = 4

_MARKS = ("dy2st.to_static", "dy2st.not_to_static")
# These work on any callable. Another decorator may need a real function, as Numba's does.
_HARMLESS_DECORATORS = (
    *(f"builtins.{name}" for name in ("classmethod", "property", "staticmethod")),
    *(f"functools.{name}" for name in ("cache", "cached_property", "lru_cache")),
)
_FUNCTION_ONLY = ("__code__", "__defaults__", "__globals__", "__closure__", "__kwdefaults__")
_FUNCTION_READERS = ("dis", "dy2st", "inspect", "numba")
_TIED_TO_ITS_SCOPE = {
    ast.AnnAssign: "an annotated assignment",
    ast.AsyncFunctionDef: "a definition",
    ast.ClassDef: "a definition",
    ast.FunctionDef: "a definition",
    ast.Global: "a `global` statement",
    ast.Import: "an import",
    ast.ImportFrom: "an import",
    ast.Match: "a `match` statement",
}


@record()
class Skipped:
    line: int
    what: str
    why: str

    def __str__(self) -> str:
        return f"skipped {self.what}: {self.why}"


@dataclass(slots=True)
class Selection:
    functions: list[Function] = field(default_factory=list)
    loops: list[Loop] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)  # array code only


def select(tree: ast.Module, folder: Path) -> Selection:
    """`folder` holds the modules that count as the user's own."""
    try:
        selector = _Selector(Outline(tree, folder))
        selector.consider_functions()
        selector.consider_loops(tree)
    except RecursionError:
        return Selection(skipped=[Skipped(1, "the module", "its calls nest too deep to follow")])
    selector.selection.skipped.sort(key=lambda skipped: skipped.line)
    return selector.selection


class _Selector:
    def __init__(self, outline: Outline) -> None:
        self.selection = Selection()
        self._outline = outline
        self._survey = Survey(outline)
        self._inspected = set(_inspected_names(outline))

    def consider_functions(self) -> None:
        for function in walk_scope(self._outline.tree.body):
            if not isinstance(function, Function) or set(self._decorators(function)) & set(_MARKS):
                continue
            work = self._survey.of_function(function)
            why = self._why_not_decorate(function, work) or _why_not_compile(work)
            if not why:
                self.selection.functions.append(function)
                continue
            self._skip(function, f"`{function.name}`", why, work)
            for inner in walk_scope(function.body):
                if isinstance(inner, Function) and not self._decorators(inner):
                    why = f"each call of `{function.name}` would compile it anew: move it out"
                    self._skip(inner, f"`{inner.name}`", why, self._survey.of_function(inner))

    def consider_loops(self, parent: ast.AST) -> None:
        for node in ast.iter_child_nodes(parent):
            if isinstance(node, Loop):
                self._consider_loop(node)
            elif not isinstance(node, Function | ast.ClassDef | ast.expr):
                self.consider_loops(node)

    def _consider_loop(self, loop: Loop) -> None:
        """A loop inside one that stays is left too: its function would be made on every trip."""
        work = self._survey.of_statements([loop])
        ties = [_TIED_TO_ITS_SCOPE.get(type(node)) for node in walk_scope([loop])]
        tie = next(filter(None, ties), None)
        why = f"it holds {tie}" if tie else _why_not_compile(work)
        if why:
            self._skip(loop, "the loop", why, work)
        elif work.loops_over_arrays:
            self.selection.loops.append(loop)

    def _why_not_decorate(self, function: Function, work: Work) -> str:
        suspends = any(isinstance(n, ast.Yield | ast.YieldFrom) for n in walk_scope(function.body))
        if suspends or isinstance(function, ast.AsyncFunctionDef):
            return "it is a generator or a coroutine"
        if function.name.startswith("__") and function.name.endswith("__"):
            return "" if function.name == "__call__" else "it is a special method"
        for node, origin in zip(function.decorator_list, self._decorators(function), strict=True):
            if origin not in _HARMLESS_DECORATORS:
                return f"its decorator `{ast.unparse(node)}` may need a plain function"
        if function.name in self._inspected:
            return "the module uses it in a way that needs a plain function"
        if function in work.reaches and function in self._outline.tree.body:
            return "it is recursive"
        return ""

    def _decorators(self, function: Function) -> list[str]:
        return list(map(self._outline.origin, _uncalled(function.decorator_list)))

    def _skip(self, node: ast.stmt, what: str, why: str, work: Work) -> None:
        if work.touches_arrays:
            self.selection.skipped.append(Skipped(node.lineno, what, why))


def _inspected_names(outline: Outline) -> Iterator[str]:
    """The names that are used in a way that needs a real function."""
    for node in ast.walk(outline.tree):
        match node:
            case ast.Attribute(ast.Name(name), attribute) if attribute in _FUNCTION_ONLY:
                yield name
            case ast.Call(reader, [ast.Name(name), *_]):
                called = reader.func if isinstance(reader, ast.Call) else reader
                if outline.origin(called).partition(".")[0] in _FUNCTION_READERS:
                    yield name


def _uncalled(decorators: list[ast.expr]) -> Iterator[ast.expr]:
    return (node.func if isinstance(node, ast.Call) else node for node in decorators)


def _why_not_compile(work: Work) -> str:
    if work.foreign_calls_in_loops:
        return f"it calls `{work.foreign_calls_in_loops[0]}` in a loop, which only Python can run"
    if work.foreign_calls and not work.computes_in_its_own_loop:
        return f"it calls `{work.foreign_calls[0]}`, which only Python can run"
    if work.operations < LEAST_OPERATIONS and not work.loops_over_arrays:
        return "it does too little array work to pay for entering compiled code"
    return ""
