import numpy as np
import pytest

import dy2st
from dy2st.cli import main

UNHURRIED = {"seconds": 300, "timing": False}  # a slow machine tries the same variations
SPEC = [dy2st.InputSpec(["batch", 3], "float32")]
X = np.random.default_rng(0).normal(size=(5, 3)).astype(np.float32)


class Model:
    def __init__(self):
        self.weights = np.linspace(-1, 1, 6, dtype=np.float32).reshape(3, 2)

    def __call__(self, x):
        return np.tanh(x @ self.weights)


@pytest.fixture(params=["model.dy2st", "model.onnx"])
def file(request, tmp_path):
    path = tmp_path / request.param
    if path.suffix == ".onnx":
        pytest.importorskip("onnxruntime")
    (dy2st.export_onnx if path.suffix == ".onnx" else dy2st.save)(Model(), path, SPEC)
    return path


def test_a_file_is_compared_on_every_input_that_its_signature_admits(file):
    report = dy2st.verify(Model(), X, exported=file, **UNHURRIED)

    assert report.verdict == "equal"
    assert report.rows[-1].subject == file.name
    assert report.rows[-1].inputs > 8


def test_a_file_with_stale_weights_differs(file):
    retrained = Model()
    retrained.weights[0, 0] += 0.01

    report = dy2st.verify(retrained, X, exported=file)

    assert [mismatch.subject for mismatch in report.mismatches] == [file.name]


def test_variations_keep_to_a_functions_input_spec():
    report = dy2st.verify(dy2st.to_static(np.tanh, input_spec=SPEC), X, **UNHURRIED)

    assert report.ok
    assert 1 < report.rows[-1].inputs < report.reference.inputs


def test_the_command_refuses_a_file_that_it_cannot_run(tmp_path, capsys):
    (tmp_path / "model.dy2st").write_text("not a program")

    assert main(["verify", "script.py:f", "--exported", str(tmp_path / "model.dy2st")]) == 2
    assert "model.dy2st" in capsys.readouterr().err
