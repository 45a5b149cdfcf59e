"""The contracts of `dy2st.ops` that the vectors leave out, eagerly and compiled."""

import numpy as np
import pytest

import dy2st
from dy2st import ops

TABLE = np.arange(12.0).reshape(4, 3)
IDS = np.array([[3, 0], [1, 3]])
BOXES = np.array([[0, 0, 10, 10], [0, 0, 500, 500], [5, 5, 0, 0]], np.float32)


@pytest.fixture(params=["eager", "compiled"])
def run(request):
    def run(operator, *arguments):
        def call(arguments):
            return operator(*arguments)

        if request.param == "compiled":
            call = dy2st.to_static(call, full_graph=True, backend="interpreter")
        return call(arguments)

    return run


@pytest.mark.parametrize(
    ("operator", "arguments", "wanted"),
    [
        (ops.expand, (TABLE[0], np.array(3)), TABLE[0]),
        (ops.expand, (TABLE[:, :1], [np.array([-1]), 2]), TABLE[:, [0, 0]]),
        (ops.tile, (TABLE[0], 2), np.tile(TABLE[0], 2)),
        (ops.full, ([2, np.array([3])], 1.5), np.full((2, 3), 1.5)),
        (ops.full, (np.array([2]), np.array([2.9]), "i4"), np.array([2, 2], "i4")),
        (ops.full, ([], np.array([7])), np.array(7)),
        (ops.full, (1, 2**53 + 1, "i8"), np.array([2**53 + 1])),
        (ops.reduce_as, (IDS > 0, IDS[0]), np.array([2, 1])),
        (ops.gather, (TABLE, IDS[1, :1], np.array([-1])), TABLE[:, 1:2]),
        (ops.one_hot, (IDS[0],), np.eye(4, dtype="f4")[IDS[0]]),
        (ops.embedding, (IDS, TABLE), TABLE[IDS]),
        (ops.embedding, (IDS, TABLE, -1), TABLE[IDS] * (IDS != 3)[..., None]),
        (ops.embedding, (np.array(2), TABLE), TABLE[2]),
        (ops.embedding, (IDS[:0], TABLE), np.empty((0, 2, 3))),
    ],
)
def test_result(run, operator, arguments, wanted):
    np.testing.assert_array_equal(run(operator, *arguments), wanted, strict=True)


@pytest.mark.parametrize(
    ("operator", "arguments", "error"),
    [
        (ops.expand, (TABLE, [4, -2]), ValueError),
        (ops.expand, (TABLE, []), ValueError),
        (ops.expand, (TABLE, [4.0, 3]), TypeError),
        (ops.expand, (TABLE, [IDS[0], 3]), TypeError),
        (ops.expand, (TABLE, TABLE[0]), ValueError),
        (ops.expand_as, (TABLE, TABLE[:0]), ValueError),
        (ops.broadcast_to, (TABLE, [-1, 3]), ValueError),
        (ops.full, ([-1], 0), ValueError),
        (ops.full, ([3], TABLE[0]), ValueError),
        (ops.reduce_as, (TABLE[0], TABLE), ValueError),
        (ops.gather, (TABLE, IDS[0], 2), IndexError),
        (ops.gather, (TABLE[:0], IDS[0]), IndexError),
        (ops.index_select, (TABLE, IDS[0] + 1), ValueError),
        (ops.one_hot, (TABLE, 12), ValueError),
        (ops.embedding, (-IDS, TABLE), ValueError),
        (ops.embedding, (IDS, TABLE, 4), ValueError),
        (ops.bce_loss, (np.array([np.nan]), np.array([1.0])), ValueError),
        (ops.bce_loss, (np.array([0.5]), np.array([1], "f4")), ValueError),
        (ops.distribute_fpn_proposals, (TABLE, 2, 5, 4, 224), ValueError),
        (ops.distribute_fpn_proposals, (BOXES, 2, 5, 4, 224, False, IDS[1]), IndexError),
        (ops.distribute_fpn_proposals, (BOXES, 2, 5, 4, 224, False, IDS[1, :1]), ValueError),
    ],
)
def test_refusal(run, operator, arguments, error):
    with pytest.raises(error):
        run(operator, *arguments)


def test_embedding_scales_long_rows_down(run):
    rows = run(lambda ids, table: ops.embedding(ids, table, max_norm=5), IDS, TABLE)
    np.testing.assert_allclose(np.linalg.norm(rows, axis=-1), [[5, 5**0.5], [5, 5]])


def test_the_loss_of_logits_is_finite_at_any_size_and_takes_weights(run):
    x, label = np.array([-1000.0, 1000, 0.5]), np.array([1.0, 0, 0.25])
    loss = run(ops.sigmoid_cross_entropy_with_logits, x, label, np.array([2.0, 1, 3]))
    np.testing.assert_allclose(loss, (1 - label) * x + [2, 1, 3] * np.logaddexp(0, -x))


def test_normalising_with_every_label_ignored_gives_zeros(run):
    loss = run(ops.sigmoid_cross_entropy_with_logits, TABLE, np.full((4, 3), -100.0), None, True)
    np.testing.assert_array_equal(loss, np.zeros((4, 3)), strict=True)


def test_the_restoring_index_undoes_the_split_into_levels(run):
    levels, restore, _ = run(ops.distribute_fpn_proposals, BOXES, 2, 5, 4, 224)
    assert [len(boxes) for boxes in levels] == [2, 0, 0, 1]
    np.testing.assert_array_equal(np.concatenate(levels)[restore[:, 0]], BOXES)
