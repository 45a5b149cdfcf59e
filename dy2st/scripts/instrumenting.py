"""Loading the user's modules with their array code decorated. No file or line changes."""

from __future__ import annotations

import ast
import builtins
import functools
import sys
import types
from collections.abc import Callable, Sequence
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from typing import Any, TypeAlias

from dy2st.scripts.rewriting import rewrite
from dy2st.scripts.selection import Skipped, select

Decorator: TypeAlias = Callable[[Any], Callable[..., Any]]

# A built-in, so that the user's namespaces hold only their own names.
_DECORATOR = "__dy2st_decorate__"


class Instrumenter(MetaPathFinder):
    """Finds the modules in `folder`, and the packages there, ahead of Python's own finder."""

    def __init__(self, folder: Path, decorate: Decorator) -> None:
        self.skipped: dict[str, list[Skipped]] = {}
        self.wanted: str | None = None  # functions of this name are decorated in any case
        self._folder = folder
        self._decorate = decorate

    def install(self) -> None:
        setattr(builtins, _DECORATOR, self._decorate)
        sys.meta_path.insert(sys.meta_path.index(PathFinder), self)

    def owns(self, name: str, file: str | None) -> bool:
        """A virtual environment inside the folder does not count: its packages start further in."""
        if not file or name.partition(".")[0] in ("dy2st", "dy2st_ops", "dy2st_runtime"):
            return False
        top = self._folder / name.partition(".")[0]
        return Path(file) == top.with_name(f"{top.name}.py") or Path(file).is_relative_to(top)

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: types.ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path, target)
        if spec and type(spec.loader) is SourceFileLoader and self.owns(name, spec.origin):
            spec.loader = _Loader(name, spec.loader.path, self)
            return spec
        return None

    def compile(self, tree: ast.Module, filename: str) -> types.CodeType:
        selection = select(tree, self._folder)
        self.skipped[filename] = selection.skipped
        for node in ast.walk(tree) if self.wanted else ():
            if isinstance(node, ast.FunctionDef) and node.name == self.wanted:
                selection.functions = [*(f for f in selection.functions if f is not node), node]
        rewrite(tree, selection, _DECORATOR)
        return compile(tree, filename, "exec", dont_inherit=True)


class _Loader(SourceFileLoader):
    """Bypasses `__pycache__`, which plain Python shares."""

    def __init__(self, name: str, path: str, instrumenter: Instrumenter) -> None:
        super().__init__(name, path)
        self._compile = functools.partial(instrumenter.compile, filename=path)

    def get_code(self, fullname: str) -> types.CodeType:
        return self._compile(ast.parse(self.get_data(self.path), self.path))
