import json
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from dy2st.cli import main

SCRIPT = """
import sys
import numpy as np

def decay(x, steps):
    for _ in range(steps):
        x *= np.exp(-np.abs(x) / 10) + 0.01
    return x.sum()

def halve(x):
    return x / 2

def halve_badly(x):
    return x // 2

if __name__ == "__main__":
    x = np.arange(8.0)
    print("ran with", sys.argv[1:], round(decay(x, 3), 4), halve(x).shape)
"""


@pytest.fixture
def script(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "model.py").write_text(SCRIPT)
    return "model.py"


def test_a_script_runs_as_it_would_and_its_array_code_is_verified(script, tmp_path, capsys):
    words = ["--seed", "3", "--json", "out.json", "--junit", "out.xml", "--", "--json"]
    plain = subprocess.check_output([sys.executable, script, "--seed", "3", "--json"], text=True)

    assert main(["verify", script, *words]) == 0

    printed = capsys.readouterr()
    assert plain in printed.err
    assert "decay: equal" in printed.out
    [report] = json.loads((tmp_path / "out.json").read_text())["reports"]
    assert (report["name"], report["verdict"]) == ("decay", "equal")
    assert [row["speed_up"] > 0 for row in report["rows"]] == [True, True]
    suite = ElementTree.parse(tmp_path / "out.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == ("1", "0")


def test_a_function_is_verified_as_the_script_calls_it(script, capsys):
    assert main(["verify", f"{script}:halve"]) == 0

    printed = capsys.readouterr().out
    assert "halve: equal" in printed
    assert "decay" not in printed


def test_a_difference_gives_status_1(script, tmp_path, capsys):
    words = ["--input", "x:float32[n,3]", "--against", "halve", "--junit", "out.xml"]

    assert main(["verify", f"{script}:halve_badly", *words]) == 1

    assert "ran with" not in capsys.readouterr().err
    assert "expected" in ElementTree.parse(tmp_path / "out.xml").find(".//failure").text


def test_a_folder_goes_on_past_a_script_that_cannot_run(script, tmp_path, capsys):
    (tmp_path / "broken.py").write_text("def f(:\n")
    (tmp_path / "failing.py").write_text("raise SystemExit(3)\n")
    (tmp_path / "plain.py").write_text("print('no arrays')\n")

    assert main(["verify", ".", "--no-variations"]) == 2

    assert "1 equal, 2 could not run" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "name what to verify"),
        (["missing.py"], "cannot read missing.py"),
        (["model.py:halv"], "Did you mean `halve`?"),
        (["model.py:halve_badly"], "`x` needs an input"),
        (["--against", "halve", "model.py"], "model.py:FUNCTION"),
        (["model.py:halve", "--input", "x:float33[2]"], "Did you mean float32?"),
    ],
)
def test_a_bad_request_gets_a_message_and_status_2(script, capsys, words, message):
    assert main(["verify", *words]) == 2

    assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["plain.py"], "nothing to verify"),
        (["broken.py"], "broken.py:1"),
        (["model.py:halve", "--exported", "gone.dy2st"], "cannot run gone.dy2st"),
        (["--input", "x:float32[3]", "model.py"], "name the function"),
    ],
)
def test_a_run_that_gives_no_report_still_replaces_the_files(script, tmp_path, words, cause):
    (tmp_path / "plain.py").write_text("print('no arrays')\n")
    (tmp_path / "broken.py").write_text("def f(:\n")
    files = ["--json", "out.json", "--junit", "out.xml"]
    assert main(["verify", script, "--no-variations", *files]) == 0

    assert main(["verify", *words, *files]) == 2

    [report] = json.loads((tmp_path / "out.json").read_text())["reports"]
    assert report["verdict"] == "could not run"
    assert cause in ElementTree.parse(tmp_path / "out.xml").find(".//error").text


def test_array_code_that_is_not_worth_compiling_is_named(tmp_path, capsys):
    path = tmp_path / "small.py"
    path.write_text("import numpy as np\ndef step(x):\n    return np.tanh(x)\nstep(np.ones(3))\n")

    assert main(["verify", str(path)]) == 2

    assert "small.py:2: skipped `step`" in capsys.readouterr().err
