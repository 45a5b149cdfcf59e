"""The AST reader uses source only if it is the function's own."""

import ast
import linecache
import runpy

import pytest

from dy2st.read import Unreadable, read
from dy2st.read.source import read_source
from evaluate.driving import evaluate


@pytest.fixture
def load(tmp_path):
    def load(content):
        path = tmp_path / "module.py"
        path.write_bytes(content)
        return runpy.run_path(str(path))["f"]

    return load


@pytest.mark.parametrize(
    "content",
    [
        "\ufeffdef f():\n    return 'é'\n".encode(),
        "def f():\r\n    return 'é'\r\n".encode(),
        "# coding: latin-1\ndef f():\n    return 'é'\n".encode("latin-1"),
        "\x0cif True:\n\tdef f():\n\t\treturn '''\\\né'''".encode(),
        "def outer():\n    é = 'é'\n    return lambda: é\nf = outer()".encode(),
        "f = ['é', lambda: 'a', lambda: 'é', lambda: 'b'][2]".encode(),
        "f = (lambda: lambda: 'é')()".encode(),
        "def f(): return 'a'\n@(lambda f: f)\ndef f(): return 'é'".encode(),
    ],
    ids=["BOM", "CRLF", "Latin-1", "indented", "nested", "one line", "curried", "redefined"],
)
def test_the_function_is_found_in_its_file(load, content):
    assert evaluate(load(content), reader=read_source) == "é"


def test_postponed_annotations_stay_text(load):
    source = "def f():\n    def g(x: list [ T ]) -> 'R': pass\n    return g.__annotations__"
    f = load(f"from __future__ import annotations\n{source}".encode())
    assert evaluate(f, reader=read_source) == f()


@pytest.mark.parametrize("edit", [b"def f():\n    return 22\n", b"def f(:\n", b"", b"\xff\0"])
def test_a_stale_file_hands_over_to_the_bytecode(load, tmp_path, edit):
    f = load(b"def f():\n    return 1\n")
    (tmp_path / "module.py").write_bytes(edit)
    with pytest.raises(Unreadable, match="changed"):
        read_source(f.__code__)
    assert evaluate(f, reader=lambda code: read(code, "ast")) == 1


def test_a_reloaded_file_is_read_afresh(load):
    for value in (1, 22):
        assert evaluate(load(b"def f(): return %d" % value), reader=read_source) == value


def test_a_notebook_cell_is_read_through_linecache(monkeypatch):
    cell, file = "import math\ndef f():\n    return math.floor(2.5)\n", "<cell 1>"
    monkeypatch.setitem(linecache.cache, file, (len(cell), None, cell.splitlines(True), file))
    namespace = {}
    for statement in ast.parse(cell).body:
        exec(compile(ast.Module([statement], []), file, "exec"), namespace)
    assert evaluate(namespace["f"], reader=read_source) == 2
