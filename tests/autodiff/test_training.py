import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import dy2st
from dy2st import ops
from dy2st_ops.types import Array

VECTORS = json.loads((Path(__file__).parents[1] / "ops" / "vectors.json").read_text())


def whole(fn, backend="interpreter"):
    return dy2st.to_static(fn, full_graph=True, backend=backend)


def decoded(value):
    if isinstance(value, list):
        return [*map(decoded, value)]
    if isinstance(value, dict):
        return np.array(value["data"], value["dtype"]).reshape(value["shape"])
    return value


@pytest.mark.parametrize("vector", [v for v in VECTORS if "grad" in v], ids=lambda v: v["op"])
def test_gradient_is_the_one_that_paddle_computed(vector):
    operator = getattr(ops, vector["op"])
    keywords = {name: decoded(value) for name, value in vector["kwargs"].items()}

    def loss(weights, *arguments):
        return np.sum(operator(*arguments, **keywords) * weights)

    gradient = whole(dy2st.grad(loss, 1))(*decoded([vector["weights"], *vector["args"]]))
    assert_allclose(gradient, decoded(vector["grad"]), rtol=1e-11, atol=1e-14, strict=True)


def test_a_tiled_parameter_trains_under_changing_sizes_from_one_capture(backend):
    def loss(gain, images):
        return np.mean((ops.tile(gain, images.shape) * images - 3 * images) ** 2)

    def step(gain, velocity, images):
        gradient = dy2st.grad(loss)(gain, images)
        ops.apply_momentum(gain, velocity, 0.1, gradient, 0.5)
        return gradient

    compiled, rng = whole(step, backend), np.random.default_rng(0)
    gain, velocity = np.zeros(1), np.zeros(1)
    for number in range(48):
        images = rng.normal(size=(1, 2, 1 + number % 3, 4 + number % 2))
        expected = 2 * (gain - 3) * np.mean(images**2)
        assert_allclose(compiled(gain, velocity, images), expected, atol=1e-12, strict=True)
    assert_allclose(gain, 3, rtol=1e-4)
    assert compiled.stats.captures == 1


@pytest.mark.parametrize("nesterov", [False, True])
def test_momentum(nesterov):
    param, velocity = np.array([1.0], np.float32), np.array([2.0], np.float32)
    assert ops.apply_momentum(param, velocity, 0.5, np.ones(1), 0.25, nesterov) is param
    assert (velocity[0], param[0]) == (1.5, 1 - 0.5 * (1.375 if nesterov else 1.5))


def test_adam():
    param, m, v = np.array(1.0), np.array(0.5), np.array(4.0)
    ops.apply_adam(param, m, v, 0.1, 2.0, 2, 0.5, 0.75, 0.01)
    assert (m, v) == (1.25, 4)
    assert_allclose(param, 1 - 0.1 * (1.25 / 0.75) / (np.sqrt(4 / (1 - 0.75**2)) + 0.01))


def momentum(params, first, second, grads, step):
    ops.apply_momentum(params, first, 0.1, grads, 0.9, use_nesterov=True)


def adam(params, first, second, grads, step):
    ops.apply_adam(params, first, second, 0.1, grads, step)


def lazy_adam(params, first, second, grads, step):
    ops.apply_adam(params, first, second, 0.1, grads, step, lazy_mode=True)


@pytest.mark.parametrize("compiled", [False, True], ids=["eager", "compiled"])
@pytest.mark.parametrize("update", [momentum, lazy_adam])
@pytest.mark.parametrize(
    "wrong",
    [np.ones((1, 1, 3, 2)), np.ones((1, 2)), ops.RowSparse(np.array([3]), np.ones((1, 2)), 3)],
    ids=["rank", "size", "row"],
)
def test_a_mismatched_gradient_is_refused_before_any_write(update, wrong, compiled):
    trees = [[np.ones(2), np.ones((3, 2))] for _ in range(3)]
    with pytest.raises(ValueError, match="`grad`"):
        (whole(update) if compiled else update)(*trees, [np.ones(2), wrong], 1)
    assert all((leaf == 1).all() for tree in trees for leaf in tree)


def test_a_tree_of_another_structure_is_refused():
    params, velocity = {"a": np.ones(1), "b": np.ones(1)}, {"b": np.zeros(1), "a": np.zeros(1)}
    for update in momentum, whole(momentum):
        with pytest.raises(ValueError, match="differ in structure"):
            update(params, velocity, None, {"a": np.ones(1), "c": np.ones(1)}, 1)


def test_clipping_by_global_norm():
    rows = ops.RowSparse(np.array([1, 1]), np.array([[1.0], [3.0]]), 2)
    for clip in ops.clip_by_global_norm, whole(ops.clip_by_global_norm):
        clipped, norm = clip({"dense": np.float32([3]), "rows": rows}, 2.5)
        assert norm == 5
        assert_array_equal(clipped["dense"], np.float32([1.5]), strict=True)
        assert_array_equal(clipped["rows"], [[0], [2]])
        assert clip([np.array([3.0])], 4.0)[0] == [3]


def embedding_loss(params, ids, sparse):
    rows = ops.embedding(ids, params["table"], padding_idx=0, sparse=sparse)
    return np.sum((np.tanh(rows) @ params["head"] - 1) ** 2)


def training_step(update, backend="interpreter"):
    def step(params, first, second, ids, number, sparse):
        grads, _ = ops.clip_by_global_norm(dy2st.grad(embedding_loss)(params, ids, sparse), 1.0)
        update(params, first, second, grads, number)

    return whole(step, backend)


def model():
    rng = np.random.default_rng(0)
    params = {"table": rng.normal(size=(7, 3)), "head": rng.normal(size=3)}
    return params, *({name: np.zeros_like(x) for name, x in params.items()} for _ in range(2))


@pytest.mark.parametrize("update", [momentum, adam])
def test_sparse_and_dense_gradients_train_to_the_same_weights(update, backend):
    step, states = training_step(update, backend), {False: model(), True: model()}
    for number, ids in enumerate(np.random.default_rng(1).integers(0, 7, (6, 2, 3)), start=1):
        for sparse, state in states.items():
            step(*state, ids, number, sparse)
    assert not np.allclose(states[True][0]["table"], model()[0]["table"])
    assert_allclose(states[True][0]["table"], states[False][0]["table"], rtol=1e-10)


def test_lazy_adam_touches_only_the_rows_that_were_looked_up(backend):
    step, lazy, dense = training_step(lazy_adam, backend), model(), model()
    for number, ids in enumerate(np.array([[1, 2, 2], [2, 3, 3]]), start=1):
        before = lazy[0]["table"].copy()
        step(*lazy, ids, number, True)
        step(*dense, ids, number, False)
    assert_array_equal(lazy[0]["table"][1], before[1])
    assert_allclose(lazy[0]["table"][2:], dense[0]["table"][2:])

    program = step.program(*lazy, ids, 3, True)
    tables = [v.type for v in program.body.parameters if getattr(v.type, "ndim", 0) == 2]
    heights = {table.shape[0] for table in tables}
    made = [v.type for node in program.body.walk() if not node.op.is_view for v in node.results]
    assert not [t for t in made if isinstance(t, Array) and heights & set(t.shape)]


def test_a_sparse_gradient_lists_the_ids_in_order():
    def loss(table, ids):
        return ops.embedding(ids, table, sparse=True).sum()

    gradient = dy2st.grad(loss)(np.ones((5, 2)), np.array([[4, 1], [4, 0]]))
    assert (gradient.rows.tolist(), gradient.shape) == ([4, 1, 4, 0], (5, 2))
    assert_array_equal(gradient.values, np.ones((4, 2)))


def test_sparse_lookups_in_a_loop_and_beside_a_dense_use(backend):
    def loss(table, ids, sparse):
        state = ops.embedding(ids[0, 0], table, sparse=sparse)
        for column in ids.T:
            state = np.tanh(state + ops.embedding(column, table, sparse=sparse).sum(0))
        return (table @ state).max()

    gradient, table = whole(dy2st.grad(loss), backend), model()[0]["table"]
    ids = np.array([[1, 2, 2], [5, 1, 6]])
    assert_allclose(gradient(table, ids, True).to_dense(), gradient(table, ids, False))


def test_a_rows_gradient_is_divided_by_its_frequency():
    def loss(table):
        return ops.embedding([2, 0, 2], table, scale_grad_by_freq=True).sum()

    assert_array_equal(dy2st.grad(loss)(np.ones((3, 1))), [[1], [0], [1]])
