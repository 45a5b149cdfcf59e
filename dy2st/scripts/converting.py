"""A script with its array code decorated. Lines are added and indented; no other byte changes."""

from __future__ import annotations

import ast
import codecs
import re
import tokenize
from collections import defaultdict
from pathlib import Path

from dy2st.scripts.outline import Loop, Outline
from dy2st.scripts.rewriting import declaration, name_for_loops, rewrite
from dy2st.scripts.selection import Selection, Skipped, select
from dy2st.scripts.source import UsageError, parse
from dy2st_ops.records import record

_DECORATOR = "dy2st.to_static"
_IMPORT = "import dy2st"


@record()
class Conversion:
    data: bytes
    selection: Selection


def convert(data: bytes, path: Path, folder: Path) -> Conversion:
    """`folder` holds the modules that count as the user's own."""
    tree = parse(data, path)
    selection = select(tree, folder)
    if not selection.functions and not selection.loops:
        return Conversion(data, selection)
    if _has_another_dy2st(Outline(tree, folder)):
        return _unchanged(data, "the name `dy2st` means something else in it")
    text = _Text(data)
    first_line = min(node.lineno for node in [*selection.functions, *selection.loops])
    import_position = _add_import(text, tree, first_line)
    for function in selection.functions:
        text.insert_before(function.lineno, f"{text.margin(function.lineno)}@{_DECORATOR}")
    for loop in selection.loops:
        _lift(text, loop, name_for_loops(tree))
    rewrite(tree, selection, _DECORATOR)
    try:
        converted = text.encoded()
        spelt = parse(converted, path)
    except (UnicodeEncodeError, UsageError):
        return _unchanged(data, "its encoding or its layout cannot hold the new lines")
    if import_position is not None:
        del spelt.body[import_position]
    if ast.dump(spelt) != ast.dump(tree):
        return _unchanged(data, "its layout would give the new lines another meaning")
    return Conversion(converted, selection)


def _encoding_of(data: bytes) -> str:
    encoding, _ = tokenize.detect_encoding(iter(data.splitlines(keepends=True)).__next__)
    return encoding


class _Text:
    """A file's lines, numbered from 1, and the lines to go between them."""

    def __init__(self, data: bytes) -> None:
        self._mark = codecs.BOM_UTF8 if data.startswith(codecs.BOM_UTF8) else b""
        self._encoding = "utf-8" if self._mark else _encoding_of(data)
        self._lines = [b"", *data.removeprefix(self._mark).splitlines(keepends=True)]
        ending = re.search(rb"\r\n|\r|\n", data)
        self._ending = ending[0] if ending else b"\n"
        self._following: dict[int, list[str]] = defaultdict(list)

    def margin(self, number: int) -> str:
        line = self._lines[number]
        return line[: len(line) - len(line.lstrip())].decode().rpartition("\f")[2]

    def is_comment(self, number: int) -> bool:
        return self._lines[number].lstrip().startswith(b"#")

    def indent(self, number: int, step: str) -> None:
        if self._lines[number].strip():
            self._lines[number] = step.encode() + self._lines[number]

    def insert_before(self, number: int, *lines: str) -> None:
        self._following[number - 1] += lines

    def encoded(self) -> bytes:
        parts = [self._mark]
        for number, line in enumerate(self._lines):
            added = [new.encode(self._encoding) + self._ending for new in self._following[number]]
            is_open = added and line and not line.endswith((b"\r", b"\n"))
            parts += [line, self._ending if is_open else b"", *added]
        return b"".join(parts)


def _add_import(text: _Text, tree: ast.Module, needed_at: int) -> int | None:
    """Behind the docstring and the imports that follow it. Gives its place among the statements."""
    body = tree.body
    if any(ast.unparse(s) == _IMPORT for s in body if _is_import(s) and s.lineno < needed_at):
        return None
    position = int(ast.get_docstring(tree) is not None)
    while _is_import(body[position]) or (position and _shares_a_line(*body[position - 1 :][:2])):
        position += 1
    if position:
        text.insert_before(_last_line(body[position - 1]) + 1, _IMPORT)
        return position
    line = min(node.lineno for node in [body[0], *getattr(body[0], "decorator_list", ())])
    while line > 3 and text.is_comment(line - 1):  # the first two may be a shebang and a coding
        line -= 1
    text.insert_before(line, _IMPORT)
    return position


def _lift(text: _Text, loop: Loop, name: str) -> None:
    margin = text.margin(loop.lineno)
    step = text.margin(loop.body[0].lineno).removeprefix(margin) or "    "
    head = [f"{margin}@{_DECORATOR}", f"{margin}def {name}():", step + margin + declaration(loop)]
    text.insert_before(loop.lineno, *head)
    strings = [node for node in ast.walk(loop) if isinstance(node, ast.Constant | ast.JoinedStr)]
    quoted = {line for node in strings for line in range(node.lineno + 1, _last_line(node) + 1)}
    for line in set(range(loop.lineno, _last_line(loop) + 1)) - quoted:
        text.indent(line, step)
    text.insert_before(_last_line(loop) + 1, "", f"{margin}{name}()", f"{margin}del {name}")


def _has_another_dy2st(outline: Outline) -> bool:
    return (
        "dy2st" in outline.bound[outline.tree] or outline.imports.get("dy2st", "dy2st") != "dy2st"
    )


def _unchanged(data: bytes, why: str) -> Conversion:
    return Conversion(data, Selection(skipped=[Skipped(1, "the module", why)]))


def _is_import(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Import | ast.ImportFrom)


def _shares_a_line(before: ast.stmt, after: ast.stmt) -> bool:
    return _last_line(before) == after.lineno


def _last_line(node: ast.stmt | ast.expr) -> int:
    return node.end_lineno or node.lineno
