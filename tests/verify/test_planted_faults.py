"""Faults planted in each stage of the compiler are caught, and the op and the line are named."""

import dataclasses
import linecache
import subprocess
import sys

import numpy as np
import pytest

import dy2st
from dy2st.static import entry
from dy2st.verification.deadline import OutOfTime
from dy2st.verification.noise import Noise
from dy2st_ops.library.elementwise import Ufunc
from dy2st_ops.library.memory import Store
from dy2st_ops.library.reductions import Accumulate, Reduce
from dy2st_ops.library.views import Slice, Transpose
from dy2st_runtime import passes, runner
from dy2st_runtime.faults import FaultWarning

X = np.random.default_rng(0).normal(size=(40, 6))


def squash(x):
    return np.exp(x / 4) * np.tanh(x) - 1


def model(x):
    y = x - x.max(axis=1, keepdims=True)
    for _ in range(1 + len(x) % 3):
        y = squash(y) + 0.25
        y[1:] = y[:-1]
    return np.cumsum(y.T, axis=1)


def culprit_of(report):
    assert report.verdict == "different"
    mismatch = report.mismatches[0]
    line = linecache.getline(*mismatch.culprit.location).strip()
    return mismatch.subject, mismatch.culprit.ops, line


def plant_in_tanh(monkeypatch, fault):
    kernel = Ufunc.kernel

    def faulty(self, *operands):
        result = kernel(self, *operands)
        return fault(result, *operands) if self.ufunc is np.tanh else result

    monkeypatch.setattr(Ufunc, "kernel", faulty)


def replace_ops(program, change):
    for node in program.body.walk():
        node.op = change(node.op)
    return program


def test_without_a_fault_there_is_no_alarm():
    assert dy2st.verify(model, X, timing=False).verdict == "equal"


def test_a_fault_in_a_kernel(monkeypatch):
    plant_in_tanh(monkeypatch, lambda result, x: result * (1 + 1e-8))

    report = dy2st.verify(model, X)

    assert culprit_of(report) == ("interpreter", ("tanh",), "return np.exp(x / 4) * np.tanh(x) - 1")
    assert report.mismatches[0].arguments["x"].startswith("float64[1, 1]")
    assert "The first op to diverge is `tanh`" in str(report)


def test_a_fault_in_a_kernel_that_only_infinity_shows(monkeypatch):
    plant_in_tanh(monkeypatch, lambda result, x: np.where(np.isinf(x), np.nan, result))

    report = dy2st.verify(squash, X, seconds=300)

    assert culprit_of(report)[1] == ("tanh",)
    assert "inf in x" in report.mismatches[0].input


def test_a_fault_is_still_found_once_the_timed_calls_have_given_up_to_python(monkeypatch):
    def with_a_long_int(x, k):
        x[:] = np.tanh(x)
        return k**5

    plant_in_tanh(monkeypatch, lambda result, x: np.where(np.isinf(x), np.nan, result))

    report = dy2st.verify(with_a_long_int, X, 10**9, seconds=300)

    assert culprit_of(report)[1] == ("tanh",)


def stored_through_a_view(x):
    out, half = x * 2, x[1:] / 2
    out[1:] = np.tanh(half)
    return out


def written_to_out(x):
    np.tanh(x, out=x)


def behind_a_helper_called_twice(x):
    def soft(y):
        return y / np.sqrt(4.0) + y**3

    y = soft(soft(x))
    return np.tanh(y / 9)


def swapped(x):
    x[:, 0], x[:, 1] = np.tanh(x[:, 1]), x[:, 0] + 1


@pytest.mark.parametrize(
    "function",
    [
        stored_through_a_view,
        written_to_out,
        swapped,
        lambda x: np.tanh(x) @ x.T,
        lambda x: np.tanh(x[x > 0]),
        lambda x: np.tanh(np.roll(x, 1, 0)),
        lambda x: np.tanh(x - x.mean()) / x.std(),
        lambda x: np.pad(np.tanh(x), 1),
        lambda x: np.concatenate([x, np.tanh(x)]),
        lambda x: np.einsum("ij,kj->ik", np.tanh(x), x),
        lambda x: np.stack([np.tanh(row) for row in x]),
        lambda x: np.where(x > 0, np.tanh(x), x),
        behind_a_helper_called_twice,
    ],
)
def test_the_sound_ops_on_the_faulty_ones_line_are_not_blamed(monkeypatch, function):
    plant_in_tanh(monkeypatch, lambda result, x: result * 1.01)

    assert culprit_of(dy2st.verify(function, X))[1] == ("tanh",)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: np.tanh(x) + x.std(axis=0),
        lambda x: np.linalg.norm(np.tanh(x), axis=1),
        lambda x: sum(np.tanh(x[i]) for i in range(len(x))),
    ],
)
def test_a_fault_beside_a_composite_is_among_the_ops_named(monkeypatch, function):
    plant_in_tanh(monkeypatch, lambda result, x: result * 1.01)

    assert "tanh" in culprit_of(dy2st.verify(function, X))[1]


def test_a_fault_in_a_condition_is_not_blamed_on_the_choice_that_it_makes(monkeypatch):
    kernel = Ufunc.kernel

    def faulty(self, *operands):
        return ~kernel(self, *operands) if self.ufunc is np.greater else kernel(self, *operands)

    monkeypatch.setattr(Ufunc, "kernel", faulty)

    _, ops, _ = culprit_of(dy2st.verify(lambda x: np.where(x > 0, np.exp(x), np.tanh(x)), X))

    assert ops == ("greater",)


def test_a_run_with_noise_that_is_out_of_time_excuses_nothing(monkeypatch):
    def too_slow(self, node, operands, results):
        raise OutOfTime

    monkeypatch.setattr(Noise, "applied", too_slow)
    plant_in_tanh(monkeypatch, lambda result, x: result * 1.25)

    assert dy2st.verify(squash, X, variations=False).verdict == "different"


def test_a_run_with_noise_that_a_fault_ends_excuses_nothing_and_warns(monkeypatch):
    def broken(self, node, operands, results):
        raise ValueError("planted")

    def raising(x):
        squash(x)
        raise ValueError("planted")

    monkeypatch.setattr(Noise, "applied", broken)

    with pytest.warns(FaultWarning, match="planted"):
        report = dy2st.verify(raising, X, against=squash, variations=False)

    assert report.verdict == "different"


def test_a_fault_in_a_view(monkeypatch):
    kernel = Slice.kernel
    monkeypatch.setattr(Slice, "kernel", lambda self, *operands: kernel(self, *operands)[::-1])

    _, ops, _ = culprit_of(dy2st.verify(lambda x: np.exp(x[1:]) - x[0], X))

    assert ops == ("slice",)


def test_a_fault_in_a_store(monkeypatch):
    def careless(self, target, value):
        for row, source in zip(target, value, strict=True):
            row[...] = source

    monkeypatch.setattr(Store, "kernel", careless)

    assert culprit_of(dy2st.verify(model, X)) == ("interpreter", ("store",), "y[1:] = y[:-1]")


@pytest.mark.parametrize(
    "assemble",
    [
        lambda x: np.concatenate([x, x * 2]),
        lambda x: np.stack([x, x * 2]),
        lambda x: np.pad(x, 1),
        lambda x: np.roll(x, 1, axis=0),
        lambda x: np.roll(x, 1, axis=1),
        lambda x: np.gradient(x)[1],
    ],
)
def test_a_fault_in_the_store_of_a_composite_is_not_blamed_on_the_next_line(monkeypatch, assemble):
    def assembled(x):
        y = assemble(x)
        return np.exp(y)

    kernel = Store.kernel
    monkeypatch.setattr(Store, "kernel", lambda self, to, value: kernel(self, to, value * 1.5))

    _, ops, line = culprit_of(dy2st.verify(assembled, X))

    assert "store" in ops
    assert "exp" not in ops
    assert line.startswith("lambda x: np.")


def test_a_fault_in_the_store_to_out_is_not_blamed_on_the_next_line(monkeypatch):
    def written(x, y):
        np.tanh(x, out=y)
        return np.exp(y)

    kernel = Store.kernel
    monkeypatch.setattr(Store, "kernel", lambda self, to, value: kernel(self, to, value * 1.5))

    report = dy2st.verify(written, X, X.copy())

    assert culprit_of(report) == ("interpreter", ("store",), "np.tanh(x, out=y)")


def test_a_fault_inside_a_composite_is_among_the_ops_named(monkeypatch):
    kernel = Reduce.kernel
    monkeypatch.setattr(Reduce, "kernel", lambda self, x: kernel(self, x) + 1)

    _, ops, _ = culprit_of(dy2st.verify(lambda x: np.exp(x).mean(axis=0) * 2, X))

    assert "reduce add" in ops
    assert "exp" not in ops
    assert "multiply" not in ops


def test_a_fault_in_a_shape_rule_that_a_square_example_hides(monkeypatch):
    monkeypatch.setattr(passes, "after_each_pass", None)
    monkeypatch.setattr(Transpose, "infer", lambda self, x: dataclasses.replace(x, strides=None))

    report = dy2st.verify(model, X[:6], seconds=300)

    assert culprit_of(report) == ("interpreter", ("transpose",), "return np.cumsum(y.T, axis=1)")
    assert "alone" in report.mismatches[0].input


def test_a_fault_in_a_pass(monkeypatch):
    def wrong_axis(op):
        return dataclasses.replace(op, axis=0) if isinstance(op, Accumulate) else op

    optimise = entry.optimise
    monkeypatch.setattr(
        entry, "optimise", lambda program: replace_ops(optimise(program), wrong_axis)
    )

    _, ops, line = culprit_of(dy2st.verify(model, X))

    assert (ops, line) == (("accumulate add",), "return np.cumsum(y.T, axis=1)")


def test_a_fault_of_the_native_back_end_alone(monkeypatch):
    start = runner.Runner.__init__

    def miscompiling(self, program, backend):
        start(self, program, backend)
        if backend == "native":
            swap = {Ufunc(np.tanh): Ufunc(np.sin), Ufunc(np.sin): Ufunc(np.tanh)}
            call = self.call

            def faulty(*inputs):
                change = lambda op: swap.get(op, op) if isinstance(op, Ufunc) else op  # noqa: E731
                replace_ops(program, change)
                try:
                    return call(*inputs)
                finally:
                    replace_ops(program, change)

            self.call = faulty

    monkeypatch.setattr(runner.Runner, "__init__", miscompiling)

    report = dy2st.verify(model, X)

    assert [mismatch.subject for mismatch in report.mismatches] == ["native"]
    assert culprit_of(report) == ("native", ("tanh",), "return np.exp(x / 4) * np.tanh(x) - 1")


@pytest.mark.parametrize("overlaps", [False, True])
def test_the_script_that_is_written_shows_the_mismatch_again(tmp_path, overlaps):
    def shift(target, source, scale):
        target[:] = source * scale["by"] if overlaps else source.ravel("C")[0:1] * scale["by"]

    def careless(target, source, scale):
        for i in range(len(target)):
            target[i] = source[i] * scale["by"]

    x = np.arange(1.0, 200.0)
    arguments = (x[1:], x[:-1]) if overlaps else (x[::2], np.sqrt(x)[::-2])
    report = dy2st.verify(
        careless, *arguments, {"by": 2}, against=shift, reproducers=tmp_path / "out"
    )

    script = report.mismatches[0].reproducer
    again = subprocess.run([sys.executable, script], capture_output=True, text=True, cwd=tmp_path)
    assert script.parent.parent == tmp_path / "out"
    assert again.returncode == 1, again.stderr
    assert str(report.mismatches[0].differences[0]) in again.stdout
