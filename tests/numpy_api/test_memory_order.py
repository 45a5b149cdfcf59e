"""Results are laid out as NumPy's are, which decides whether a `ravel` or a `view` shares them."""

import itertools

import numpy as np
import pytest

import dy2st
from dy2st_ops.library.memory import Arrange
from dy2st_ops.text.parser import parse_program
from dy2st_runtime.native import signatures
from dy2st_runtime.passes.memory_order import order_shows_in

SHAPE = (3, 4, 5)
FORMS = {
    "einsum of matrices": lambda a, b, c: np.einsum("ij,kj->ik", a[0], b[0]),
    "einsum of batches": lambda a, b, c: np.einsum("bij,bkj->kbi", a, b),
    "einsum of two summed axes": lambda a, b, c: np.einsum("zyi,zyk", a, b),
    "einsum of one operand": lambda a, b, c: np.einsum("ijk->ki", a),
    "einsum of three operands": lambda a, b, c: np.einsum("...j,...j,...j->...", a, b, c),
    "einsum without a sum": lambda a, b, c: np.einsum("ijk,jk->kji", a, b[0]),
    "einsum of a diagonal": lambda a, b, c: np.einsum("iij,ikj->kj", a[:, :3], b),
    "einsum that converts": lambda a, b, c: np.einsum("bij,bkj->bik", a, b, dtype=complex),
    "vecdot": lambda a, b, c: np.vecdot(a, b),
    "vecdot along an inner axis": lambda a, b, c: np.vecdot(a, b, axis=1),
    "clip": lambda a, b, c: np.clip(a, b, c),
    "clip from a number": lambda a, b, c: np.clip(a, 0, c),
    "clip of a vector": lambda a, b, c: np.clip(a[0, 0], b[:, :1], c),
    "sum": lambda a, b, c: a.sum(axis=1),
    "masked sum": lambda a, b, c: a.sum(axis=1, where=b > 0),
    "sum with a smaller mask": lambda a, b, c: a.sum(axis=2, where=b[0] > 0, keepdims=True),
    "masked maximum": lambda a, b, c: a.max(axis=0, where=b > 0, initial=0),
    "masked mean": lambda a, b, c: a.mean(axis=1, where=b == b),
    "masked variance": lambda a, b, c: a.var(axis=1, where=b == b),
    "nonzero": lambda a, b, c: np.nonzero(a > 0)[1],
    "where": lambda a, b, c: np.where(a[0] > 0)[0],
    "argwhere": lambda a, b, c: np.argwhere(a > 0),
    "unravel_index": lambda a, b, c: np.unravel_index(a.argmax(axis=1), (2, 2), "F")[1],
    "unravel_index of any layout": lambda a, b, c: np.unravel_index((a > 0) * 3, (2, 2))[0],
    "unravel_index to one axis": lambda a, b, c: np.unravel_index((a > 0) * 3, 4)[0],
}


def in_any_layout(random):
    """Its axes come in any order. One may run backwards or be broadcast."""
    order = random.permutation(len(SHAPE))
    x = random.standard_normal([SHAPE[axis] for axis in order]).transpose(np.argsort(order))
    axis = random.integers(len(SHAPE))
    repeated = np.broadcast_to(x[(*[slice(None)] * axis, slice(1))], SHAPE)
    return [x, np.flip(x, axis), repeated][random.integers(3)]


def moving_strides(x):
    return [stride for stride, size in zip(x.strides, x.shape, strict=True) if size > 1]


@pytest.mark.parametrize(("backend", "calls"), [("interpreter", 100), ("native", 12)])
@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_a_result_has_numpys_strides(form, backend, calls):
    compiled = dy2st.to_static(form, full_graph=True, backend=backend)
    random = np.random.default_rng(0)
    for _ in range(calls):
        arguments = [in_any_layout(random) for _ in range(3)]
        wanted, actual = form(*arguments), compiled(*arguments)

        np.testing.assert_allclose(actual, wanted, atol=1e-12, strict=True)
        assert moving_strides(actual) == moving_strides(wanted), [x.strides for x in arguments]


@pytest.mark.parametrize("backend", ["interpreter", "native"])
def test_equal_products_stay_apart_when_nothing_has_to_move(backend):
    def twice(a, b):
        return np.einsum("ij,jk", a, b), np.einsum("ij,jk", a, b)

    a, b = np.ones((3, 4)), np.ones((4, 5))
    first, second = dy2st.to_static(twice, full_graph=True, backend=backend)(a, b)

    np.testing.assert_array_equal([first, second], twice(a, b))
    assert not np.shares_memory(first, second)


@pytest.mark.parametrize(
    "join",
    [
        lambda a, b: a + b,
        lambda a, b: a[:, :, None] * b,
        lambda a, b: np.concatenate([a, b]),
        lambda a, b: np.einsum("ij,jk", a[:, : len(b)], b[: a.shape[1]]),
    ],
)
def test_code_for_all_sizes_gives_an_axis_of_size_one_no_say(join, monkeypatch):
    def in_fortran_order(a, b):
        return join(a.T.copy().T, b.T.copy().T)

    monkeypatch.setattr(signatures, "_EXACT_VARIANTS", 0)
    monkeypatch.setattr(signatures, "_COVERING_VARIANTS", 0)
    compiled = dy2st.to_static(in_fortran_order, full_graph=True, backend="native")
    for sizes in itertools.product((3, 1), repeat=4):
        a, b = np.ones(sizes[:2]), np.ones(sizes[2:])
        try:
            wanted = in_fortran_order(a, b)
        except ValueError:
            continue

        assert moving_strides(compiled(a, b)) == moving_strides(wanted), sizes


def test_one_known_operand_settles_the_order_of_a_product_in_machine_code(monkeypatch):
    def iterate(a, b):
        for _ in range(100):
            a = np.einsum("ij,jk", a, b) * 0.1 + 1
        return a

    monkeypatch.delattr(Arrange, "kernel")
    a, b = np.arange(64.0).reshape(8, 8)[:4, :4], np.eye(4)
    compiled = dy2st.to_static(iterate, full_graph=True, backend="native")

    np.testing.assert_allclose(compiled(a, b), iterate(a, b))


def store_into_a_flattened_broadcast(a):
    flat = np.broadcast_to(a + 1, a.shape).reshape(-1)
    flat[0] = 5
    return flat


def index_a_flattened_broadcast_by_floats(a):
    flat = np.broadcast_to(a + 1, a.shape).reshape(-1)
    flat[a] = 5


def outcome(function, a):
    try:
        return function(a).tolist()
    except (ValueError, IndexError) as error:
        return type(error)


@pytest.mark.parametrize(
    "function", [store_into_a_flattened_broadcast, index_a_flattened_broadcast_by_floats]
)
def test_an_order_is_kept_where_it_decides_whether_a_foreseen_error_comes(function, monkeypatch):
    monkeypatch.setattr(signatures, "_EXACT_VARIANTS", 0)
    monkeypatch.setattr(signatures, "_COVERING_VARIANTS", 0)
    compiled = dy2st.to_static(function, backend="native")
    for order in "CF":
        a = np.ones((3, 4), order=order)

        assert outcome(compiled, a) == outcome(function, a)
    assert compiled.stats.eager_calls == 0


@pytest.mark.parametrize(
    ("ending", "shows"), [("exit[1]", False), ("fail[@builtins.ValueError, 'never']", True)]
)
def test_an_order_shows_at_the_checkpoint_of_a_check_that_is_known_to_fail(ending, shows):
    lines = ["%1: f64[s0, s1] = ufunc[@numpy.negative](%0)", "checkpoint[0](%1)", ending]
    program = parse_program("\n".join(["program 'p' (%0: f64[s0, s1]) {", *lines, "}"]))
    program.private_exits = frozenset([0])

    assert (program.body.nodes[0].result in order_shows_in(program)) == shows


@pytest.mark.parametrize(
    "read",
    [
        lambda b: (b.reshape(*b.shape, 1) * 2).T.flags.c_contiguous,
        lambda b: b.reshape(*b.shape, 1).strides[:2],
        lambda b: (b.reshape(len(b), -1, 2) + 1).ravel("K"),
        lambda b: b[:, ::2].reshape(-1).strides,
        lambda b: np.broadcast_to(b, b.shape).reshape(-1).flags.writeable,
    ],
)
def test_an_order_shows_through_a_reshape(read, monkeypatch):
    def function(a):
        return read(a + 1)

    monkeypatch.setattr(signatures, "_EXACT_VARIANTS", 0)
    monkeypatch.setattr(signatures, "_COVERING_VARIANTS", 0)
    compiled = dy2st.to_static(function, full_graph=True, backend="native")
    for order in "CF":
        a = np.arange(12.0).reshape(3, 4).copy(order)

        np.testing.assert_array_equal(compiled(a), function(a))


def store_through_a_chosen_row(a, index):
    b = a + 1
    row = b[0] if index > 0 else b[1]
    row.ravel()[0] = 99
    return b.sum()


def stride_of_a_carried_row(a, count):
    b = a + 1
    row = b[0]
    for index in range(count):
        row = b[index]
    return row.strides


@pytest.mark.parametrize("function", [store_through_a_chosen_row, stride_of_a_carried_row])
def test_an_order_shows_through_a_row_that_a_branch_or_a_loop_passes_on(function, monkeypatch):
    monkeypatch.setattr(signatures, "_EXACT_VARIANTS", 0)
    monkeypatch.setattr(signatures, "_COVERING_VARIANTS", 0)
    compiled = dy2st.to_static(function, full_graph=True, backend="native")
    for order in "CF":
        a = np.ones((3, 4), order=order)

        assert compiled(a, 2) == function(a, 2)


def test_code_for_all_sizes_lets_indices_order_rows_of_one_element(monkeypatch):
    def gather(x, indices):
        return x[indices.T.copy().T]

    monkeypatch.setattr(signatures, "_EXACT_VARIANTS", 0)
    monkeypatch.setattr(signatures, "_COVERING_VARIANTS", 0)
    compiled = dy2st.to_static(gather, full_graph=True, backend="native")
    for width in (3, 1):
        arguments = np.ones((5, width)), np.zeros((3, 4), int)

        assert moving_strides(compiled(*arguments)) == moving_strides(gather(*arguments))
