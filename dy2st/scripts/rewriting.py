"""What a selection does to a module's tree. `run` compiles the result, and `convert` spells it."""

from __future__ import annotations

import ast
import itertools
from typing import TypeVar

from dy2st.scripts.outline import Loop, walk_scope
from dy2st.scripts.selection import Selection

_Node = TypeVar("_Node", bound=ast.AST)


def rewrite(tree: ast.Module, selection: Selection, decorator: str) -> None:
    """Decorate each function, and lift each loop into one that is defined, called and deleted."""
    name = name_for_loops(tree)
    for function in selection.functions:
        function.decorator_list.append(_at(function, ast.parse(decorator, mode="eval").body))
    for loop in selection.loops:
        block = _block_of(loop, tree)
        lines = [f"@{decorator}", f"def {name}(): {declaration(loop)}", f"{name}()", f"del {name}"]
        statements = _at(loop, ast.parse("\n".join(lines))).body
        assert isinstance(statements[0], ast.FunctionDef)
        statements[0].body.append(loop)
        position = block.index(loop)
        block[position : position + 1] = statements


def name_for_loops(tree: ast.Module) -> str:
    """One name serves all, since each function is deleted after its call."""
    text = ast.dump(tree)
    names = ("array_loop" + "_" * count for count in itertools.count())
    return next(name for name in names if repr(name) not in text)


def declaration(loop: Loop) -> str:
    """The statement that keeps a lifted loop's variables the module's, even if it raises."""
    nodes = list(walk_scope([loop]))
    targets = [node.target for node in nodes if isinstance(node, ast.comprehension)]
    private = set(walk_scope(targets))
    names = set()
    for node in nodes:
        match node:
            case ast.Name(name, ast.Store() | ast.Del()) if node not in private:
                names.add(name)
            case ast.ExceptHandler(name=str(name)):
                names.add(name)
    return f"global {', '.join(sorted(names))}" if names else "pass"


def _block_of(statement: ast.stmt, tree: ast.Module) -> list[ast.stmt]:
    fields = (field for node in ast.walk(tree) for _, field in ast.iter_fields(node))
    return next(field for field in fields if isinstance(field, list) and statement in field)


def _at(place: ast.stmt, new: _Node) -> _Node:
    for node in ast.walk(new):
        ast.copy_location(node, place)
    return new
