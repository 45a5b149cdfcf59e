"""Programs whose sizes are known only at run time: captured once, with exact symbolic shapes."""

import numpy as np
import pytest

import dy2st
from dy2st import InputSpec, ops
from dy2st_ops.library.control import Exit
from dy2st_ops.types import DTYPES, Array

rng = np.random.default_rng(0)


def assert_captured_once(function, reference, calls, backend):
    compiled = dy2st.to_static(function, full_graph=True, backend=backend)
    for arguments in calls:
        wanted = reference(*arguments)
        for actual in (function(*arguments), compiled(*arguments)):
            np.testing.assert_allclose(actual, wanted, rtol=1e-6, strict=True)
    assert (compiled.stats.captures, compiled.stats.graph_breaks) == (1, 0)


def inferred_shapes(function, *specs):
    """Of the arrays that the program returns, as text."""
    program = dy2st.to_static(function, input_spec=specs, full_graph=True).program()
    [leaving] = [node for node in program.body.walk() if isinstance(node.op, Exit)]
    return [str(list(t.shape)) for t in leaving.operand_types if isinstance(t, Array)]


@pytest.mark.parametrize("stretch", [ops.broadcast_to, ops.expand])
def test_a_target_shape_mixes_ints_computed_sizes_and_arrays(stretch, backend):
    def spread(frames, context, batch, one):
        h, w = frames.shape[-2:]
        return stretch(context[None, :], [h * w, batch, one, context.shape[-1]])

    def reference(frames, context, batch, one):
        return np.broadcast_to(context, (frames[0].size, *context.shape))

    calls = [
        (np.ones((3, h, w)), rng.normal(size=(batch, 1, width)), np.array(batch), np.array([1]))
        for batch, h, w, width in [(2, 2, 2, 2), (3, 4, 5, 6), (1, 0, 3, 4)]
    ]
    assert_captured_once(spread, reference, calls, backend)


def test_one_hot_then_gather_by_a_range_then_multiply(backend):
    def picked(scores, labels):
        hot = ops.one_hot(labels, scores.shape[1])
        return ops.gather(hot, np.arange(len(scores))) * scores

    def reference(scores, labels):
        return np.eye(scores.shape[1], dtype="f4")[labels[: len(scores)]] * scores

    calls = [
        (rng.normal(size=(n, classes)).astype("f4"), rng.integers(classes, size=n + 2))
        for n, classes in [(4, 4), (9, 3), (0, 2), (1, 1)]
    ]
    assert_captured_once(picked, reference, calls, backend)
    specs = InputSpec(["n", "classes"]), InputSpec([None], "int64")
    assert inferred_shapes(picked, *specs) == ["[n, classes]"]


def test_a_fill_takes_its_size_from_the_proposals_of_a_level(backend):
    def features(boxes):
        levels, _, _ = ops.distribute_fpn_proposals(boxes, 2, 5, 4, 224)
        return ops.full([levels[0].shape[0], 256, 7, 7], 0.5, "float32")

    def reference(boxes):
        return np.full(((boxes[:, 2] < 112).sum(), 256, 7, 7), 0.5, "f4")

    sides = [[10, 300, 20], [900], [50, 60, 70, 400, 80], []]
    calls = [(np.outer(side, [0, 0, 1, 1]).astype("f4"),) for side in sides]
    assert_captured_once(features, reference, calls, backend)
    [shape] = inferred_shapes(features, InputSpec([None, 4]))
    assert shape.endswith(", 256, 7, 7]") and "-1" not in shape


@pytest.mark.parametrize("loss", [ops.bce_loss, ops.sigmoid_cross_entropy_with_logits])
def test_a_loss_has_the_symbolic_shape_of_its_input(loss):
    spec = InputSpec(["batch", "classes"])
    assert inferred_shapes(lambda x, label: loss(x, label), spec, spec) == ["[batch, classes]"]


def test_tile_of_one_element_has_an_exact_rank_and_exact_sizes(backend):
    def plane(gain, image):
        batch, _, h, w = image.shape
        return ops.tile(gain, [batch, 1, h, w])

    def reference(gain, image):
        return np.full_like(image[:, :1], gain[0])

    shapes = [(2, 3, 4, 4), (1, 3, 1, 1), (4, 2, 9, 0)]
    assert_captured_once(plane, reference, [(np.array([2.5]), np.ones(s)) for s in shapes], backend)
    specs = InputSpec([1]), InputSpec(["batch", 3, "h", "w"])
    assert inferred_shapes(plane, *specs) == ["[batch, 1, h, w]"]


@pytest.mark.parametrize("dtype", DTYPES[1:], ids=str)
def test_reduce_as_chooses_its_axes_at_run_time(dtype, backend):
    def reference(dz, y):
        axes = (0, *(axis + 1 for axis, size in enumerate(y.shape) if size == 1))
        return dz.sum(axes, dtype, keepdims=True)[0]

    dz = rng.integers(100, size=(2, 3, 4)).astype(dtype)
    calls = [(dz, np.empty(shape)) for shape in [(3, 4), (1, 4), (3, 1), (1, 1)]]
    assert_captured_once(lambda dz, y: ops.reduce_as(dz, y), reference, calls, backend)


@pytest.mark.parametrize(
    "combine",
    [
        lambda x, y: x + y,
        lambda x, y: x @ y,
        lambda x, y: np.concatenate([x, y]),
        lambda x, y: ops.expand(x, y.shape),
        lambda x, y: ops.bce_loss(x, y),
    ],
)
def test_sizes_that_provably_conflict_are_reported_with_the_line_and_both_shapes(combine):
    compiled = dy2st.to_static(combine, input_spec=[InputSpec(["n", 3]), InputSpec([4, 5])])
    with pytest.raises(dy2st.CaptureError, match=r"\[n, 3\] and \[4, 5\]") as conflict:
        compiled.program()
    assert (conflict.value.file, conflict.value.line) == (__file__, combine.__code__.co_firstlineno)


def test_a_conflict_that_the_function_handles_is_not_reported():
    def either(x, y):
        try:
            return x + y
        except ValueError:
            return x

    compiled = dy2st.to_static(either, input_spec=[InputSpec([3]), InputSpec([4])])
    compiled.program()
    x = np.ones(3, "f4")
    assert compiled(x, np.ones(4, "f4")) is x
