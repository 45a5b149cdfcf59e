"""`dy2st export --to program|onnx`, and `dy2st verify --exported` on what it writes."""

import pytest

SCRIPT = """\
import numpy as np

W = np.linspace(-1, 1, 6).reshape(3, 2)

def predict(x):
    return np.tanh(x @ W)

def noisy(x):
    print(x)
"""
INPUT = "--input", "x:float64[batch,3]"


@pytest.fixture(params=["program", "onnx"])
def form(request, tmp_path):
    if request.param == "onnx":
        pytest.importorskip("onnx")
        pytest.importorskip("onnxruntime")
    (tmp_path / "model.py").write_text(SCRIPT)
    return request.param


def test_verify_tells_whether_a_file_is_that_of_the_function(form, command, tmp_path):
    file = f"out/model.{form}"
    assert command("export", "model.py:predict", *INPUT, "--to", form, "-o", file).status == 0
    check = "verify", "model.py:predict", *INPUT, "--exported", file, "--no-variations"
    assert command(*check).status == 0
    (tmp_path / "model.py").write_text(SCRIPT.replace("-1, 1", "-1, 1.5"))
    assert command(*check).status == 1


def test_a_refusal_has_its_line_and_writes_nothing(form, command, tmp_path):
    result = command("export", "model.py:noisy", *INPUT, "--to", form, "-o", "out")
    assert result.status == 2
    assert "model.py:" in result.err
    assert not (tmp_path / "out").exists()
    assert "-o" in command("export", "model.py:predict", *INPUT, "--to", form).err
