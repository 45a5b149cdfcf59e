"""Find the syntax of a code object, and prove it by compiling the source to equal code."""

from __future__ import annotations
import __future__

import ast
import dis
import functools
import linecache
import warnings
from collections import defaultdict
from collections.abc import Iterator
from types import CodeType
from typing import Any, NamedTuple, TypeAlias

Comprehension: TypeAlias = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
FunctionNode: TypeAlias = ast.FunctionDef | ast.Lambda | Comprehension

_ANONYMOUS = {
    ast.Lambda: "<lambda>",
    ast.GeneratorExp: "<genexpr>",
    ast.ListComp: "<listcomp>",
    ast.SetComp: "<setcomp>",
    ast.DictComp: "<dictcomp>",
}

_Key: TypeAlias = tuple[str, int]  # the name and first line of a code object
_Span: TypeAlias = tuple[int | None, ...]


class Definition(NamedTuple):
    node: FunctionNode
    class_name: str | None  # for private names
    inner_code: dict[ast.AST, CodeType]  # of the functions that it makes


class _Candidate(NamedTuple):
    node: FunctionNode
    class_name: str | None


def locate(code: CodeType) -> Definition | None:
    linecache.checkcache(code.co_filename)
    text = "".join(linecache.getlines(code.co_filename))
    source = _parse(text, code.co_flags & __future__.annotations.compiler_flag)
    return source.definition_of(code) if source else None


@functools.lru_cache(maxsize=16)
def _parse(text: str, flags: int) -> _Source | None:
    tree = _compile(text, flags | ast.PyCF_ONLY_AST)
    return _Source(tree, flags) if tree else None


def _compile(source: str | ast.Module, flags: int) -> Any:
    flags |= ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    with warnings.catch_warnings(action="ignore"):  # they were shown when it was first compiled
        try:
            return compile(source, "<source>", "exec", flags, dont_inherit=True)
        except (SyntaxError, ValueError):
            return None


class _Source:
    def __init__(self, tree: ast.Module, flags: int) -> None:
        self._tree = tree
        self._flags = flags
        self._candidates: defaultdict[_Key, list[_Candidate]] = defaultdict(list)
        self._index()
        self._compiled = _functions_in(_compile(tree, flags))

    def definition_of(self, code: CodeType) -> Definition | None:
        for twin, parent in self._compilations_like(code):
            if twin == code and (found := self._identify(twin, parent)):
                inner = ((self._identify(each, code), each) for each in _inner_code(code))
                return Definition(*found, {match.node: each for match, each in inner if match})
        return None

    def _compilations_like(self, code: CodeType) -> Iterator[tuple[CodeType, CodeType]]:
        yield from self._compiled.get(_key(code), ())
        # A notebook compiles each statement alone, which changes calls on imported modules.
        for statement in self._tree.body:
            if _first_line(statement) <= code.co_firstlineno <= (statement.end_lineno or 0):
                alone = _compile(ast.Module([statement], []), self._flags)
                yield from _functions_in(alone).get(_key(code), ())

    def _identify(self, code: CodeType, parent: CodeType) -> _Candidate | None:
        candidates = self._candidates.get(_key(code), [])
        if len(candidates) > 1:
            span = _spans_of_inner_code(parent).get(code)
            candidates = [each for each in candidates if _span(each.node) == span]
        return candidates[0] if len(candidates) == 1 else None

    def _index(self) -> None:
        pending: list[tuple[Any, str | None]] = [(self._tree, None)]
        while pending:
            node, class_name = pending.pop()
            name = node.name if isinstance(node, ast.FunctionDef) else _ANONYMOUS.get(type(node))
            if name:
                self._candidates[name, _first_line(node)].append(_Candidate(node, class_name))
            is_class = isinstance(node, ast.ClassDef)
            for child in ast.iter_child_nodes(node):
                in_body = is_class and isinstance(child, ast.stmt)
                pending.append((child, node.name if in_body else class_name))


def _functions_in(module: CodeType | None) -> dict[_Key, list[tuple[CodeType, CodeType]]]:
    """Each code object inside a module's, with its parent."""
    functions = defaultdict(list)
    pending = [module] if module else []
    while pending:
        parent = pending.pop()
        for code in _inner_code(parent):
            functions[_key(code)].append((code, parent))
            pending.append(code)
    return functions


@functools.lru_cache(maxsize=4)
def _spans_of_inner_code(parent: CodeType) -> dict[CodeType, _Span]:
    """The instruction that loads a function's code has the position of its definition."""
    return {
        instruction.argval: tuple(instruction.positions)
        for instruction in dis.get_instructions(parent)
        if isinstance(instruction.argval, CodeType) and instruction.positions
    }


def _inner_code(code: CodeType) -> list[CodeType]:
    return [constant for constant in code.co_consts if isinstance(constant, CodeType)]


def _key(code: CodeType) -> _Key:
    return code.co_name, code.co_firstlineno


def _first_line(node: ast.stmt | ast.expr) -> int:
    return min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))


def _span(node: FunctionNode) -> _Span:
    return node.lineno, node.end_lineno, node.col_offset, node.end_col_offset
