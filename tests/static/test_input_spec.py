"""Declared inputs: capture without data, and the refusal of arguments that do not fit."""

import functools

import numpy as np
import pytest

import dy2st
from dy2st import InputSpec

SPECS = [InputSpec(["batch", 3], name="features"), InputSpec(["batch"])]


def ones(*shape):
    return np.ones(shape, np.float32)


def weigh(x, w):
    return x * w[:, None]


class Model:
    def forward(self, x, w):
        return weigh(x, w)

    def __call__(this, x, w):
        return weigh(x, w)

    decorated = dy2st.to_static(forward, input_spec=SPECS, backend="interpreter")


TARGETS = [weigh, Model().forward, Model(), functools.partial(weigh)]


@pytest.mark.parametrize("target", TARGETS)
def test_program_is_captured_without_data_and_serves_the_calls(target, backend):
    compiled = dy2st.to_static(target, input_spec=SPECS, backend=backend, full_graph=True)
    w, x = sorted(compiled.program().body.parameters, key=lambda value: value.type.ndim)

    assert x.type.shape == (w.type.shape[0], 3)
    for rows in (0, 1, 5):
        np.testing.assert_array_equal(compiled(ones(rows, 3), ones(rows)), ones(rows, 3))
    assert compiled.stats.captures == 1


def test_decorated_method_gives_the_program_of_its_instance():
    model = Model()

    assert Model.decorated.program(model) is Model.decorated.program(model, ones(2, 3), ones(2))
    np.testing.assert_array_equal(model.decorated(ones(4, 3), w=ones(4)), ones(4, 3))
    assert model.decorated.stats.captures == 1


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(
    ("x", "w", "error", "message"),
    [
        (ones(2, 4), ones(2), ValueError, r"`features` is float32\[2, 4\].*\['batch', 3\]"),
        (ones(2), ones(2), ValueError, r"`features` is float32\[2\]"),
        (ones(2, 3), ones(5), ValueError, r"`w` is float32\[5\].*'batch' is 2 in `features`"),
        (ones(2, 3), np.ones(2), TypeError, r"`w` is float64\[2\]"),
        (ones(2, 3), [1, 2], TypeError, "`w` is a list"),
    ],
)
def test_argument_that_does_not_fit_is_named(target, x, w, error, message):
    compiled = dy2st.to_static(target, input_spec=SPECS, backend="interpreter")
    with pytest.raises(error, match=message):
        compiled(x, w)
    with pytest.raises(error, match=message):
        compiled(x, w=w)


def test_specs_stand_inside_containers_and_other_values_for_themselves():
    def combine(batch, scale):
        return (batch["a"] + batch["rest"][0]) * scale

    spec = {"a": InputSpec([None]), "rest": [InputSpec([-1])]}
    compiled = dy2st.to_static(combine, input_spec=[spec, 2.0], backend="interpreter")
    compiled.program()

    np.testing.assert_array_equal(compiled({"a": ones(2), "rest": [ones(1)]}, 3.0), [6, 6])
    assert compiled.stats.captures == 1
    with pytest.raises(TypeError, match="`batch` lacks the item 'rest'"):
        compiled({"a": ones(2)}, 3.0)


def test_sizes_that_cannot_agree_are_reported_with_the_line_and_both_shapes():
    def project(x, w):
        return x @ w

    compiled = dy2st.to_static(project, input_spec=[InputSpec(["n", 3]), InputSpec([4, 2])])
    with pytest.raises(dy2st.CaptureError, match=r"\[n, 3\].*\[4, 2\]") as caught:
        compiled.program()

    assert caught.value.line == project.__code__.co_firstlineno + 1


def test_open_size_that_python_needs_is_not_made_up():
    compiled = dy2st.to_static(
        lambda x: max(*x), input_spec=[InputSpec([None])], backend="interpreter"
    )
    with pytest.raises(dy2st.CaptureError, match="axis 0 of `x`, which is left open"):
        compiled.program()

    assert compiled(np.array([1, 5, 2], np.float32)) == 5
    assert compiled.stats.eager_calls == 0


@pytest.mark.parametrize(
    ("arguments", "error"),
    [((3,), TypeError), (([-2],), ValueError), (([1.5],), TypeError), (([2], "U3"), TypeError)],
)
def test_bad_spec_is_refused(arguments, error):
    with pytest.raises(error):
        InputSpec(*arguments)
