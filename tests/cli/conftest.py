import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from dy2st.cli import main

ROOT = Path(__file__).parents[2]


class Result(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def python(tmp_path):
    """Runs a new Python process in the test's folder."""

    def run(*words, stdin="", **variables):
        path = os.pathsep.join(str(ROOT / folder) for folder in (".", "ops", "runtime"))
        variables = {**os.environ, "PYTHONPATH": path, "PYTHONUTF8": "1", **variables}
        command = [sys.executable, *map(str, words)]
        done = subprocess.run(
            command, input=stdin, capture_output=True, encoding="utf-8", cwd=tmp_path, env=variables
        )
        assert "FaultWarning" not in done.stderr
        return Result(done.returncode, done.stdout, done.stderr)

    return run


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs `dy2st` in this process, which is quicker, and undoes what a script does to it."""
    monkeypatch.chdir(tmp_path)

    def run(*words):
        modules = dict(sys.modules)
        with pytest.MonkeyPatch.context() as patch:
            for name in ("argv", "path", "meta_path"):
                patch.setattr(sys, name, list(getattr(sys, name)))
            patch.setitem(sys.modules, "__main__", sys.modules["__main__"])
            try:
                status = main(list(map(str, words)))
            except SystemExit as leaving:
                status = leaving.code
        for name in set(sys.modules) - set(modules):
            file = getattr(sys.modules[name], "__file__", None) or ""
            if file.startswith((str(tmp_path), str(ROOT / "tests"), str(ROOT / "examples"))):
                del sys.modules[name]
        return Result(status, *capsys.readouterr())

    return run


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write
