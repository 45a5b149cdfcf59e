"""The examples of `docs/deploy.md` run, and print what their comments say."""

import re
from pathlib import Path

import pytest

from dy2st_ops.checker import check_program
from dy2st_ops.text.parser import parse_program

PAGE = (Path(__file__).parents[2] / "docs" / "deploy.md").read_text("utf-8")


def test_its_python_does_what_it_says(tmp_path, monkeypatch, capsys):
    pytest.importorskip("onnx")
    pytest.importorskip("onnxruntime")
    monkeypatch.chdir(tmp_path)
    code = "\n".join(re.findall(r"^```python\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE))
    exec(code, {"__name__": "manual"})
    assert capsys.readouterr().out.splitlines() == re.findall(r"print\(.*\)  # (.*)", code)


def test_its_program_is_well_formed():
    [text] = re.findall(r"^program .*?^}", PAGE, re.DOTALL | re.MULTILINE)
    check_program(program := parse_program(text))
    assert str(program) == text
