import inspect
import runpy
from pathlib import Path

import numpy as np
import pytest

import dy2st
from dy2st import InputSpec
from dy2st.export.python.module import python_source
from dy2st_ops.text.parser import parse_program

WORKLOADS = sorted((Path(__file__).parents[2] / "benchmarks/workloads").glob("*.py"))


def exported(function, input_spec):
    source = python_source(function, input_spec)
    assert "dy2st" not in source
    namespace = {}
    exec(source, namespace)
    return namespace[function.__name__]


def assert_alike(actual, expected):
    assert type(actual) is type(expected)
    if isinstance(expected, dict):
        assert_alike(list(actual.items()), list(expected.items()))
    elif isinstance(expected, tuple | list):
        for pair in zip(actual, expected, strict=True):
            assert_alike(*pair)
    elif np.asarray(expected).dtype.kind in "fc":
        rtol = 1e-4 if np.asarray(expected).dtype == np.float32 else 1e-9
        atol = 0.1 * rtol * np.abs(expected).max(initial=0, where=np.isfinite(expected))
        np.testing.assert_allclose(actual, expected, rtol, atol, strict=True)
    else:
        np.testing.assert_array_equal(actual, expected, strict=True)


@pytest.mark.parametrize("path", WORKLOADS, ids=lambda path: path.stem)
def test_a_workload_as_plain_numpy_gives_its_answers_at_two_sizes(path):
    workload = runpy.run_path(path)

    def arguments(scale):
        return workload["inputs"](np.random.default_rng(scale), scale)

    function = exported(workload["main"], list(arguments(1)))
    for scale in (1, 2):
        ours, theirs = arguments(scale), arguments(scale)
        assert_alike((function(*ours), ours), (workload["main"](*theirs), theirs))


def lays_out_results(m):
    steps = np.broadcast_to(np.arange(m.shape[1]), m.shape)
    results = steps * 0.5, steps * m, np.concatenate([m, m.copy()]), np.stack([m, m], 1)
    products = np.einsum("ij,jk", m, m.T.copy("F")), np.einsum("ij,ij->ji", m, m)
    return [result.ravel("K") for result in (*results, *products)]


@pytest.mark.parametrize("order", "CF")
def test_results_lie_in_memory_as_numpys_do(order):
    m = np.arange(12.0).reshape(3, 4).copy(order)
    assert_alike(exported(lays_out_results, [m])(m), lays_out_results(m))


def leaves_two_loops(x, limit):
    found = None
    for i in range(len(x)):
        for j in range(x.shape[1]):
            if x[i, j] < 0:
                break
            if x[i, j] > limit:
                return i, j
            found = x[i, :j]
        else:
            continue
        x[i] = 0
    return found


def returns_from_a_helper(x, limit):
    def first_large(x):
        for i in range(len(x)):
            for j in range(x.shape[1]):
                if x[i, j] > limit:
                    return x[i, j:]
        return x[0]

    total = 0.0
    for shift in range(len(x)):
        total += first_large(x - shift).sum()
    return {"total": total}


def reads_before_it_writes(x, limit):
    before = x[0] + 1
    x[0] = limit
    x[1:] += x[:-1]
    return before * 2, x[::-2], np.sort(x, axis=0), x[x > limit]


@pytest.mark.parametrize(
    "function", [leaves_two_loops, returns_from_a_helper, reads_before_it_writes]
)
def test_control_flow_and_writes_keep_their_order(function):
    plain = exported(function, [InputSpec([None, None], "float64"), 1.0])
    for seed in range(20):
        rng = np.random.default_rng(seed)
        ours = rng.normal(0.5, 1, rng.integers(1, 5, size=2))
        theirs = ours.copy()
        assert_alike((plain(ours, seed / 8), ours), (function(theirs, seed / 8), theirs))


def test_what_the_function_reads_from_outside_is_in_the_module():
    weights = np.asfortranarray(np.random.default_rng(0).normal(size=(40, 3)))
    bias = np.array([0.1, np.nan, -np.inf], np.float32)

    def predict(x):
        return x @ weights + bias

    x = np.ones((2, 40))
    plain = exported(predict, [InputSpec([None, 40], "float64")])
    np.testing.assert_array_equal(plain(x), predict(x), strict=True)


def test_arguments_that_it_was_not_made_for_are_refused():
    def scale(x, y, mode):
        if x[0] < 0:
            raise ArithmeticError("negative", x[0])
        return x * y if mode == "product" else x

    plain = exported(scale, [InputSpec(["n"]), InputSpec(["n"]), "product"])
    x = np.ones(3, "f")
    np.testing.assert_array_equal(plain(x, x), x, strict=True)
    with pytest.raises(TypeError, match="`x` must be a 1-d float32 array"):
        plain(np.ones(3), x)
    with pytest.raises(ValueError, match="`y` must have the size n"):
        plain(x, x[:1])
    with pytest.raises(ValueError, match="`mode` must be 'product'"):
        plain(x, x, "sum")
    with pytest.raises(ArithmeticError, match="negative"):
        plain(-x, x)


def test_the_users_text_stays_text():
    key = "'''\"\"\"\nraise SystemExit  # {0} \\"

    def odd(np, max):
        return {key: np[key] * max}

    plain = exported(odd, [{key: InputSpec([key])}, 2.0])
    assert plain({key: np.ones(1, "f")}) == {key: 2}


def test_a_random_generator_is_refused_with_its_line():
    rng = np.random.default_rng(0)

    def noisy(x):
        return x + rng.normal()

    with pytest.raises(dy2st.CaptureError, match="random generator") as refusal:
        python_source(noisy, [InputSpec([3])])
    assert refusal.value.line == inspect.getsourcelines(noisy)[1] + 1


SCRIPT = """\
import os
import numpy as np
print("loading")

def centre(x, scale=2.0):
    return (x - x.mean(axis=0)) * scale

def broken(x):
    return x + os.getpid()

if __name__ == "__main__":
    raise SystemExit("the main block ran")
"""


def test_the_ir_has_sizes_and_lines_and_parses_back(command, write):
    write("script.py", SCRIPT)
    status, out, err = command("export", "script.py:centre", "--input", "x:float32[batch,3]")

    assert (status, err) == (0, "loading\n")
    assert "f32[batch, 3]" in out and "script.py':6" in out
    assert parse_program(out).name == "centre"


def test_the_module_runs_without_dy2st(command, python, write, tmp_path):
    write("script.py", SCRIPT)
    np.save(tmp_path / "x.npy", np.ones((5, 2)))
    words = ["script.py:centre", "--input", "x.npy", "--input", "scale:3.0", "-o", "plain.py"]
    assert command("export", *words, "--to", "python").status == 0

    use = "import sys, numpy, plain; print(plain.centre(numpy.eye(2), 4.0)[0], *sys.modules)"
    out = python("-c", use).out
    assert out.startswith("[ 2. -2.]") and "dy2st" not in out


@pytest.mark.parametrize("form", ["ir", "python"])
def test_a_function_with_a_break_is_refused_with_its_line(form, command, write):
    write("script.py", SCRIPT)
    status, out, err = command("export", "script.py:broken", "--input", "f32[n]", "--to", form)
    assert (status, out) == (2, "") and "script.py:9: " in err and "getpid" in err


def test_indices_of_two_axes_are_unravelled():
    def positions(flat):
        return np.unravel_index(flat, (3, 4))

    flat = np.arange(6).reshape(2, 3)

    assert_alike(exported(positions, [flat])(flat), positions(flat))


@pytest.mark.filterwarnings("ignore:invalid value:RuntimeWarning")
def test_the_two_orders_of_complex_scalars_stay_apart():
    def ordered(z):
        return np.less(z[0], z[1]), z[0] < z[1]

    z = np.array([complex(0, np.nan), 1])

    assert exported(ordered, [z])(z) == ordered(z)
