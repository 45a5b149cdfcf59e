"""Whole scripts print what Python prints, under `run` and after `convert`."""

import contextlib
import io
import re
import runpy
import shutil
from pathlib import Path

import pytest

SCRIPTS = Path(__file__).parent / "scripts"

STYLES = {
    "loops.py": {"array_loop"},
    "classes.py": {"Cluster.energy", "array_loop"},
    "options.py": {"logistic"},
    "several/main.py": {"spread", "integrate"},
    "no_arrays.py": set(),
}


def compiled_functions(report):
    """The functions of a `--report` that had no break."""
    return set(re.findall(r"^\s*([\w.]+) +\S+:\d+ +\d+ +\d+ +0 ", report, re.MULTILINE))


@pytest.mark.parametrize("name", STYLES)
def test_a_script_prints_the_same_when_run_and_when_converted(name, python, command, tmp_path):
    shutil.copytree(SCRIPTS, tmp_path / "plain")
    words = ["--steps", "50", "--report"]
    expected = python(f"plain/{name}", *words)

    ran = command("run", "--report", f"plain/{name}", *words)
    assert ran[:2] == expected[:2]
    assert compiled_functions(ran.err) == STYLES[name]

    assert command("convert", "plain", "-o", "converted").status == 0
    converted = python(f"converted/{name}", *words, DY2ST_LOG="info")
    assert converted[:2] == expected[:2]
    assert ("captured" in converted.err) == bool(STYLES[name])
    assert command("convert", "converted", "--check").status == 0


SOURCE = """\
import numpy as np

def décroît(x):
    for _ in range(3):
        x = np.sqrt(x) + 1  # ça décroît
    return x

é = np.arange(4.0)
for à in range(2):
    é = décroît(é) * 2
print("déjà", à, é.round(6))"""

SAVED_AS = {
    "clean": SOURCE.encode(),
    "bom": SOURCE.encode("utf-8-sig"),
    "crlf": SOURCE.replace("\n", "\r\n").encode(),
    "cr": SOURCE.replace("\n", "\r").encode(),
    "tabs": SOURCE.replace("    ", "\t").encode(),
    "form feed": SOURCE.replace("\ndef", "\n\fdef").encode(),
    "latin-1": f"#!/usr/bin/env python\n# -*- coding: latin-1 -*-\n{SOURCE}".encode("latin-1"),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_script_works_however_it_was_saved(form, command, write):
    path = write("mes données/calcul é.py", SAVED_AS[form])
    with contextlib.redirect_stdout(io.StringIO()) as expected:
        runpy.run_path(str(path))

    assert command("run", path) == (0, expected.getvalue(), "")
    assert "np.sqrt(x) + 1  # ça décroît" in command("explain", path).out
    assert "sqrt" in command("export", f"{path}:décroît", "--input", "x:float64[n]").out

    assert command("convert", path, "--in-place").status == 0
    assert path.read_bytes().count(b"@dy2st.to_static") == 2
    assert command("run", path) == (0, expected.getvalue(), "")
    kept = iter(line.strip() for line in path.read_bytes().splitlines())
    assert all(line.strip() in kept for line in SAVED_AS[form].splitlines())
    endings = set(re.findall(rb"\r\n|\r|\n", path.read_bytes()))
    assert endings == set(re.findall(rb"\r\n|\r|\n", SAVED_AS[form]))
