"""The benchmarks' workloads, saved and as ONNX, give NumPy's answers at two sizes."""

import os
import pickle
import subprocess
import sys

import pytest

import dy2st
import workloads
from export.results import assert_behaves_as, assert_same, observed

SCALES = (1, 2)
NOT_FOR_ONNX = {"loop_escape_time": "complex numbers", "small_kalman_step": "`numpy.linalg.inv`"}

RUN_SAVED = """
import pickle, sys
import dy2st_runtime

while (request := pickle.load(sys.stdin.buffer)) is not None:
    path, arguments = request
    result = dy2st_runtime.load(path)(*arguments)
    assert "dy2st" not in sys.modules
    pickle.dump({"result": result, "arguments": arguments}, sys.stdout.buffer)
    sys.stdout.flush()
"""


@pytest.fixture(scope="module")
def run_elsewhere():
    """In a process that has neither the compiler nor the source."""
    faults = "error:dy2st failed"
    command = [sys.executable, "-W", faults, "-c", RUN_SAVED]
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, env=environment) as process:

        def run(request):
            process.stdin.write(pickle.dumps(request))
            process.stdin.flush()
            return request and pickle.load(process.stdout)

        yield run
        run(None)


@pytest.mark.parametrize("name", workloads.NAMES)
def test_saved_it_runs_in_a_fresh_process(name, path, run_elsewhere):
    function = workloads.function(name)
    dy2st.save(function, path, workloads.arguments(name))
    for scale in SCALES:
        arguments = workloads.arguments(name, scale)
        assert_same(run_elsewhere((path, arguments)), observed(function, arguments))


@pytest.mark.parametrize("name", workloads.NAMES)
def test_as_onnx_it_runs_under_onnxruntime(name, path):
    onnx = pytest.importorskip("onnx")
    pytest.importorskip("onnxruntime")
    from dy2st.export.onnx.running import OnnxFunction

    function = workloads.function(name)
    if name in NOT_FOR_ONNX:
        with pytest.raises(dy2st.CaptureError, match=f"ONNX cannot express {NOT_FOR_ONNX[name]}"):
            dy2st.export_onnx(function, path, workloads.arguments(name))
        return
    dy2st.export_onnx(function, path, workloads.arguments(name))
    onnx.checker.check_model(path, full_check=True)
    model = OnnxFunction(path)
    for scale in SCALES:
        assert_behaves_as(model, function, *workloads.arguments(name, scale))
