"""From 256 KiB on, NumPy writes an operator's result into a temporary, and so keeps its order."""

import pickle
import types

import numpy as np
import pytest

import dy2st
from dy2st_runtime.native import signatures

STATE = types.SimpleNamespace(kept=None, rows=np.ones((256, 128)))


def arguments(rows=256, columns=128):
    values = np.arange(rows * columns, dtype=np.float64).reshape(rows, columns)
    return np.asfortranarray(values), values + 1


def doubled(x):
    return x * 2


def doubled_in_a_variable(x):
    result = x * 2
    STATE.kept = None
    return result


def doubled_and_kept(x):
    STATE.kept = x * 2
    return STATE.kept


def doubled_with_a_kept_row(x):
    result = x * 2
    STATE.kept = result[0]
    return result


def doubled_and_kept_in_a_loop(x):
    result = x * 2
    for _ in range(int(x[0, 2])):
        STATE.kept = result
    return result


def unchanged(x):
    return x


def held_by_a_dead_variable(x, y):
    held = x * 2
    return unchanged(held) + y


def held_by_a_walrus(x, y):
    return (held := x * 2) + y, held


def held_by_a_cell(x, y):
    return (held := x * 2) + y, (lambda: held)()


def held_by_a_dead_list(x, y):
    held = [x * 2]
    return held[0] + y


class Layer:
    def forward(self, x):
        self.output = x * 2
        return self.output


def held_by_a_dead_object(x, y):
    layer, table = Layer(), {}
    return layer.forward(x) + y, table.setdefault("key", x * 2) + y


def behind_a_stored_attribute(x, y):
    layer = Layer()
    layer.inner = Layer()
    layer.forward(y)
    layer.inner.forward(y)
    STATE.kept = y * 2
    return layer.output + x * 2, layer.inner.output + x * 2, STATE.kept + x * 2


def behind_a_stored_item(x, y):
    table, pair = {"rows": [y * 2]}, (y * 2, y * 3)
    return table["rows"][0] + x * 2, pair[1] + x * 2


def behind_a_part_of_a_temporary(x, y):
    def used_layer():
        layer = Layer()
        layer.forward(y)
        return layer

    return used_layer().output + x * 2, {"rows": [y * 2]}["rows"][0] + x * 2


def behind_one_that_its_holder_drops(x, y):
    layer, outer, stack = Layer(), Layer(), [y * 2]
    outer.inner = Layer()
    layer.forward(y)
    outer.inner.forward(y)
    return (
        layer.output + x * layer.forward(y).ndim,
        outer.inner.output + x * (setattr(outer, "inner", None) or 2),
        stack[-1] + x * stack.pop().ndim,
    )


def behind_a_view_in_a_global(x, y):
    global LATEST
    LATEST = (y * 2)[:]
    return LATEST + x * 2, LATEST + x * (LATEST := 2)


def held_by_a_generator(x, y):
    def arrays():
        first = x * 2
        yield first
        yield x

    remaining = arrays()
    return next(remaining, None) + y, next(remaining)


def stored_through_a_reshape(x, y):
    total = x * 2 + y
    total.reshape(-1)[0] = -7
    return total


FUNCTIONS = {
    "left": lambda x, y: x * 2 + y,
    "right": lambda x, y: y * np.sqrt(x),
    "right, but not commutative": lambda x, y: y - x * 2,
    "both, of which the left wins": lambda x, y: (x * 2 + y * 2, y * 2 + x * 2),
    "a chain": lambda x, y: (x * 2 - y) / y // y,
    "bits": lambda x, y: x.astype(int) << (y > 9) | y.astype(int),
    "an operator that never reuses": lambda x, y: x * 2 % y,
    "a function in the operator's place": lambda x, y: np.add(x * 2, y),
    "too narrow for the result": lambda x, y: x.astype("f4") + y,
    "the left too narrow": lambda x, y: y.astype("f4") + x * 2,
    "wider than the other": lambda x, y: x * 2 + y.astype("f4"),
    "a view": lambda x, y: (x * 2)[:] + y,
    "a selection": lambda x, y: y[:, np.arange(y.shape[1])] + y,
    "other shapes": lambda x, y: x[..., None] * 2 + np.stack([y, y], -1),
    "returned": lambda x, y: doubled(x) + y,
    "returned from a variable": lambda x, y: doubled_in_a_variable(x) + y,
    "beside a view or an attribute": lambda x, y: ((y * 2)[:] + x * 2, STATE.rows + x * 2),
    "kept by a later trip": lambda x, y: doubled_and_kept_in_a_loop(x) + y,
    "behind one passed through": lambda x, y: unchanged(y * 2) + x * 2,
    "behind one from a tuple": lambda x, y: np.divmod(y, 3)[0] + x * 2,
    "behind one from a list": lambda x, y: [y * 2].pop() + x * 2,
    "behind one that is not copied": lambda x, y: (y * 2).astype(float, copy=False) + x * 2,
    "an argument passed through": lambda x, y: unchanged(x) + y,
    "kept in an object": lambda x, y: doubled_and_kept(x) + y,
    "kept by a view": lambda x, y: doubled_with_a_kept_row(x) + y,
    "across a branch": lambda x, y: x * 2 + (y if y[0, 0] > 0 else y[::-1]),
    **{
        function.__name__: function
        for function in (
            *(held_by_a_dead_variable, held_by_a_dead_list, held_by_a_walrus, held_by_a_cell),
            *(held_by_a_dead_object, held_by_a_generator, stored_through_a_reshape),
            *(behind_a_stored_attribute, behind_a_stored_item, behind_a_part_of_a_temporary),
            *(behind_one_that_its_holder_drops, behind_a_view_in_a_global),
        )
    },
}


def assert_alike(actual, expected):
    np.testing.assert_equal(actual, expected)
    ours, numpys = (each if type(each) is tuple else [each] for each in (actual, expected))
    assert [x.strides for x in ours] == [x.strides for x in numpys]


@pytest.mark.parametrize("frontend", ["bytecode", "ast"])
@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_result_is_in_numpys_order(name, frontend, backend):
    function = FUNCTIONS[name]
    compiled = dy2st.to_static(function, full_graph=True, frontend=frontend, backend=backend)

    assert_alike(compiled(*arguments()), function(*arguments()))


@pytest.mark.parametrize("variants", [0, 1, 9])
def test_one_capture_serves_both_sides_of_the_threshold(variants, monkeypatch):
    monkeypatch.setattr(signatures, "_EXACT_VARIANTS", variants)
    monkeypatch.setattr(signatures, "_COVERING_VARIANTS", variants)
    compiled = dy2st.to_static(stored_through_a_reshape, full_graph=True)

    for shape in [(256, 128), (217, 151), (3, 2), (300, 200), (5, 4)]:
        assert_alike(compiled(*arguments(*shape)), stored_through_a_reshape(*arguments(*shape)))
    assert compiled.stats.captures == 1


def test_the_left_temporary_still_wins_across_a_graph_break():
    def opaque(x):
        return x * len(pickle.dumps(x))

    def function(x, y):
        return y * 2 + opaque(x) * 2

    compiled = dy2st.to_static(function)

    assert_alike(compiled(*arguments()), function(*arguments()))
    assert compiled.stats.graph_breaks


def test_a_saved_program_keeps_the_order(tmp_path):
    specs = [dy2st.InputSpec((None, None), np.float64)] * 2
    dy2st.save(dy2st.to_static(stored_through_a_reshape, input_spec=specs), tmp_path / "f.dy2st")

    loaded = dy2st.load(tmp_path / "f.dy2st")

    assert_alike(loaded(*arguments()), stored_through_a_reshape(*arguments()))


def test_the_gradient_passes_through_a_reused_temporary():
    x, y = arguments()

    by_x, by_y = dy2st.grad(lambda pair: np.sum(pair[0] * 2 * pair[1]))((x, y))

    np.testing.assert_array_equal(by_x, 2 * y)
    np.testing.assert_array_equal(by_y, 2 * x)
