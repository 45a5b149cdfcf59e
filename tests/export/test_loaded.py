"""A loaded program is a function like another: it compiles, differentiates, trains and pickles."""

import copy
import pickle

import numpy as np
import pytest

import dy2st
from dy2st import InputSpec
from export.results import assert_behaves_as, assert_same

RNG = np.random.default_rng(0)
BATCH = InputSpec(["batch", 3], "float64")
WEIGHTS = {"w": RNG.normal(size=(3, 4)), "v": RNG.normal(size=4)}


def predict(weights, x):
    hidden = x @ weights["w"]
    while np.abs(hidden).max() > 1:
        hidden = hidden / 2
    return np.tanh(hidden) @ weights["v"]


def model(x):
    return predict(WEIGHTS, x)


def test_it_becomes_part_of_one_graph(reloaded, backend):
    def ensemble(member, x):
        return member(x) + member(x=2 * x[::-1])

    loaded = reloaded(model, BATCH)
    compiled = dy2st.to_static(ensemble, full_graph=True, backend=backend)
    for batch in (2, 5):
        x = RNG.normal(size=(batch, 3))
        assert_same(compiled(loaded, x), ensemble(model, x))
    loaded.weights["WEIGHTS.v"] = np.zeros(4)
    assert not compiled(loaded, x).any()
    assert compiled.stats.captures == 1
    with pytest.raises(ValueError, match=r"`x` is float64\[5, 2\]"):
        compiled(loaded, x[:, :2])
    assert_same(compiled(reloaded(lambda x: x[:, 0], BATCH), x), x[:, 0] + 2 * x[::-1, 0])


def test_its_paths_and_errors_hold_inside_a_graph(reloaded):
    def largest(x):
        if len(x) == 1:
            raise KeyError("one")
        return {"at": x.argmax(), "x": x} if len(x) else None

    loaded = reloaded(largest, np.ones(2))
    compiled = dy2st.to_static(lambda x: loaded(x), full_graph=True, backend="interpreter")
    for length in (0, 3):
        assert_behaves_as(compiled, largest, np.arange(length, dtype=float))
    with pytest.raises(KeyError, match="one"):
        compiled(np.ones(1))


def test_one_that_writes_is_left_to_python_and_writes_once(reloaded):
    def bump(x, i):
        x += 1
        return x[i]

    loaded, x = reloaded(bump, np.ones(2), 0), np.zeros(2)
    compiled = dy2st.to_static(lambda x, i: loaded(x, i), backend="interpreter")
    assert compiled(x, 1) == 1
    assert (x.tolist(), compiled.stats.graph_breaks) == ([1, 1], 1)


def test_it_trains_as_its_source_does_and_saves_again(reloaded, path, backend):
    loaded = reloaded(model, BATCH, backend=backend)
    x, y = RNG.normal(size=(16, 3)), RNG.normal(size=16)
    assert_same(loaded(x), model(x))

    def trained(function, weights):
        def loss(weights):
            return ((function(weights, x) - y) ** 2).mean()

        @dy2st.to_static(full_graph=True, backend=backend)
        def step(weights):
            value, grads = dy2st.value_and_grad(loss)(weights)
            for name in weights:
                weights[name] -= 0.1 * grads[name]
            return value

        return [step(weights) for _ in range(5)]

    weights = copy.deepcopy(WEIGHTS)
    losses = trained(loaded.apply, loaded.weights)
    assert_same(losses, trained(predict, weights))
    assert losses[-1] < losses[0]
    assert_same(reloaded(loaded)(x[:5]), predict(weights, x[:5]))
    loaded.weights["WEIGHTS.v"] = np.ones(7)
    with pytest.raises(ValueError, match=r"weights\['WEIGHTS.v'\]` is float64\[7\]"):
        dy2st.save(loaded, path)


def collects(x):
    states = [x]
    while states[-1].sum() > 0.1:
        states.append(states[-1] ** 2 / 2)
    return np.stack(states).sum()


def fills(x):
    y = np.ones_like(x)
    for i in range(1, len(x)):
        y[i] = y[i - 1] * x[i] + np.sort(x)[0]
    return y.sum()


@pytest.mark.parametrize(
    "function", [lambda x: model(x[:, None] * np.ones(3)).sum(), collects, fills]
)
def test_a_gradient_saves(function, reloaded):
    gradient = dy2st.value_and_grad(function)
    loaded = reloaded(gradient, InputSpec([None], "float64"))
    for length in (2, 20):
        x = RNG.uniform(0.2, 1, length)
        assert_behaves_as(loaded, gradient, x)
        step = 1e-6 * np.eye(length)[1]
        slope = (function(x + step) - function(x - step)) / 2e-6
        assert loaded(x)[1][1] == pytest.approx(slope, rel=1e-5)


def test_a_copy_has_weights_of_its_own(reloaded):
    loaded, x = reloaded(model, BATCH), np.ones((2, 3))
    twin = pickle.loads(pickle.dumps(loaded))
    loaded.weights["WEIGHTS.v"] *= 0
    assert_same(twin(x), model(x))
    assert twin.program is loaded.program
