import json
import os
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


LIVE = """
import sys
import numpy as np
import dy2st
from dy2st_ops.library.host import Host

log = []

@dy2st.to_static(backend="interpreter")
def step(x):
    x += np.random.normal(size=len(x))
    log.append(x[0])
    print("step", len(log))
    return np.sort(x)

@dy2st.to_static
def save(x):
    with open("log.txt", "a") as file:
        file.write("once")
    return x * 2

if "fault" in sys.argv:
    kernel = Host.kernel
    Host.kernel = lambda self, *x: -kernel(self, *x) if self.results else kernel(self, *x)
np.random.seed(0)
x = np.zeros(3)
print(step(x), step(x), save(x), x, log, np.random.rand())
"""


def run_live(folder, *words, **environment):
    (folder / "live.py").write_text(LIVE)
    command = [sys.executable, "live.py", *words]
    return subprocess.run(
        command, cwd=folder, env=os.environ | environment, capture_output=True, text=True
    )


def test_checking_real_calls_has_each_effect_once(tmp_path):
    checked = run_live(tmp_path, DY2ST_VERIFY="1")

    assert (tmp_path / "log.txt").read_text() == "once"
    assert "leaves `save` unchecked" in checked.stderr
    assert checked.stdout == run_live(tmp_path, DY2ST_DISABLE="1").stdout != ""


def test_checking_real_calls_raises_on_a_wrong_answer(tmp_path):
    checked = run_live(tmp_path, "fault", DY2ST_VERIFY="1")

    assert checked.returncode == 1
    assert "MismatchError: the compiled `step` differs" in checked.stderr
