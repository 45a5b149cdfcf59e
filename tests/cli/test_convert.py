import os
import stat
from pathlib import Path

import pytest

from dy2st.scripts.converting import convert

FUNCTION = "def f(x):\n    return np.exp(-x * x) + 1\n"
DECORATED = f"@dy2st.to_static\n{FUNCTION}"
SCRIPT = f"import numpy as np\n{FUNCTION}"
CONVERTED = f"import numpy as np\nimport dy2st\n{DECORATED}"


def converted(source):
    once = convert(source.encode(), Path("script.py"), Path("nowhere")).data
    assert convert(once, Path("script.py"), Path("nowhere")).data == once
    return once.decode()


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ('#!/bin/python\n"""Doc."""\nfrom __future__ import annotations  # why\n', "\n# f\n"),
        ('"""Doc."""; x = (\n1)\n', ""),
        ("#!/bin/python\n# coding: utf-8\n", "# About x.\nx = 1\n"),
    ],
)
def test_the_import_goes_behind_what_must_come_first(before, after):
    rest = "import numpy as np\n"
    result = converted(before + after + FUNCTION + rest)
    assert result == f"{before}import dy2st\n{after}{DECORATED}{rest}"


def test_an_import_that_is_there_is_used():
    assert converted(f"import dy2st\n{SCRIPT}") == f"import dy2st\nimport numpy as np\n{DECORATED}"


def test_a_module_with_another_dy2st_is_left_alone():
    assert converted(f"dy2st = 1\n{SCRIPT}") == f"dy2st = 1\n{SCRIPT}"


@pytest.mark.parametrize(
    "loop",
    [
        "for i in range(3):\n    x = x * 2\n    text = '''a\n  b''' f'''{i}\n'''\n",
        "for i in range(0):\n    y = x * 2\nelse:\n    z = [k for k in x * 1]",
        "while x.sum() < 99: x = x * 2; last = [w := v for v in x]",
        "try:\n  for i in range(5):\n    y = x[i] * 2\nexcept IndexError:\n  caught = True",
        "array_loop = 1\nfor i in range(2):\n    y = x * i\n    del y\n# end\nfor j in x: x += j",
    ],
)
def test_a_lifted_loop_leaves_the_modules_variables_as_they_were(loop):
    source = f"import numpy as np\nx = np.arange(1.0, 4.0)\n{loop}"
    expected, actual = {}, {}
    exec(source, expected)
    exec(converted(source), actual)

    assert "@dy2st.to_static" in converted(source)
    if "caught" in expected:
        del actual["array_loop"]  # the error came before its `del`
    del actual["dy2st"], actual["__builtins__"], expected["__builtins__"]
    assert repr(sorted(actual.items())) == repr(sorted(expected.items()))


def test_the_script_is_not_run_and_what_is_skipped_is_named(command, write, tmp_path):
    write("script.py", f"{SCRIPT}def g(x): return np.sqrt(x)\nopen('ran', 'w')\n")
    status, out, err = command("convert", "script.py")

    assert status == 0 and out.startswith(CONVERTED)
    assert "script.py:2: decorated `f`" in err and "script.py:4: skipped `g`: it does too" in err
    assert not (tmp_path / "ran").exists()


def test_diff_and_check_change_nothing(command, write):
    path = write("script.py", SCRIPT)
    added = [line for line in command("convert", path, "--diff").out.split("\n") if line[:1] == "+"]

    assert added[1:] == ["+import dy2st", "+@dy2st.to_static"]
    assert command("convert", path, "--check")[:2] == (1, "")
    assert path.read_text() == SCRIPT


def test_in_place_keeps_links_and_permissions(command, write, tmp_path):
    path = write("script.py", SCRIPT)
    path.chmod(0o751)
    (tmp_path / "link.py").symlink_to(path)

    assert command("convert", "link.py", "--in-place").status == 0
    assert path.read_text() == CONVERTED and stat.S_IMODE(path.stat().st_mode) == 0o751


def test_a_failed_write_loses_nothing(command, write, tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    path = write("script.py", SCRIPT)
    monkeypatch.setattr(os, "fsync", full)

    assert command("convert", path, "--in-place").status == 2
    assert path.read_text() == SCRIPT and list(tmp_path.iterdir()) == [path]


def test_a_folder_is_converted_past_a_broken_file_and_without_its_environments(command, write):
    write("src/a.py", "def (")
    write("src/env/pyvenv.cfg", "")
    inner, installed = write("src/b/c.py", SCRIPT), write("src/env/d.py", SCRIPT)

    status, _, err = command("convert", "src", "--in-place")

    assert status == 2 and "a.py:1: syntax error" in err
    assert (inner.read_text(), installed.read_text()) == (CONVERTED, SCRIPT)
