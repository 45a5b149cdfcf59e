"""Calls that NumPy accepts, or computes, otherwise than their neighbours suggest."""

import numpy as np
import pytest

import dy2st
from comparing import in_pieces, whole


@whole
def test_nanmean_of_halves_rounds_its_sum_to_a_half(x):
    halves = (abs(x) * 100 + 40_000).astype(np.float16)
    return np.nanmean(halves), np.mean(halves)


@whole
def test_a_float64_orders_itself_against_a_python_complex(x):
    number = complex(x[0], x[1])
    return number < x[1], number >= x[0], number + x[1]


@in_pieces
def test_matmul_spreads_its_result_over_an_out_with_more_axes(x):
    out = np.zeros((2, 3))
    return np.matmul(x, x, out=out)


@in_pieces
def test_copying_an_array_to_itself_ignores_the_mask(x, m):
    np.copyto(x, x, where=m > 0)
    return x


@in_pieces
def test_an_array_from_a_list_that_could_have_held_several_ranks(x, m):
    items = [m[0] if len(x) > 100 else value for value in x]
    return np.array(items)


@in_pieces
def test_a_maximum_starts_from_what_its_out_makes_of_the_first_element(k):
    rows = np.stack([k + 300, k + 100])
    return np.max(rows, axis=0, out=np.zeros(len(k), np.int8))


@whole
def test_the_default_of_select_wraps_around(k):
    small = k.astype(np.uint8)
    return np.select([k > 1], [small], -1), np.select([k > 1], [small], 300)


@whole
def test_einsum_of_halves_loses_what_numpy_loses(k):
    ones = np.ones((3000 + len(k), 2), np.float16)
    return np.einsum("ij,jk,k->j", ones, ones[:2], ones[0]), np.einsum("ij->j", ones)


@in_pieces
def test_a_product_with_the_scalar_zero_hides_a_nan(x):
    x[0] = np.nan
    return np.dot(0, x), np.inner(x, x[1] * 0)


@pytest.mark.filterwarnings("ignore:Degrees of freedom")
@whole
def test_degrees_of_freedom_do_not_wrap_around(x):
    return np.var(x, ddof=np.uint64(7))


@whole
def test_a_number_that_is_joined_takes_the_dtype_that_is_asked_for(k, t):
    narrow, wide = k.astype(np.uint8), np.zeros(len(k) + 1, int)
    np.concatenate([narrow, 300], axis=None, out=wide)
    exact = np.concatenate([narrow.astype(np.float16), 0.1 + t], axis=None, dtype=float)
    return wide, exact, np.concatenate([narrow, -1], axis=None, dtype=float)


@in_pieces
def test_dot_takes_a_vector_of_one_zero_for_a_scalar(x):
    x[0] = np.nan
    return np.dot(x[:, None], np.zeros(1))


@in_pieces
def test_tensordot_takes_a_single_zero_for_a_scalar(x):
    x[0] = np.inf
    return np.tensordot(0.0, x, 0)


@in_pieces
def test_inner_takes_a_matrix_of_one_zero_for_a_scalar(x):
    x[0] = np.inf
    return np.inner(np.zeros((1, 1)), x[:, None])


@whole
def test_a_product_with_the_scalar_zero_has_no_sign_but_in_one_element(x):
    return np.signbit(np.dot(0.0, -abs(x))), np.signbit(np.dot(0.0, -abs(x[:1])))


@in_pieces
def test_degrees_of_freedom_are_no_array(x):
    try:
        return np.var(np.stack([x, -x]), axis=0, ddof=np.arange(len(x)))
    except ValueError:
        return "refused"


@in_pieces
def test_a_list_unlike_an_array_may_not_have_more_axes_than_its_place(x):
    x[:] = x[None] + 1
    try:
        x[:] = [x * 2]
    except ValueError:
        return "refused"


@in_pieces
def test_fromiter_takes_the_truth_of_rows_of_one_element(m):
    return np.fromiter((row for row in m[:, :1]), bool)


@whole
def test_a_mean_of_halves_keeps_its_sum_in_out(m):
    halves = (m * 100 + 40_000).astype(np.float16)
    return np.mean(halves, axis=1, out=np.empty(len(m), np.float16))


@whole
def test_rounding_to_decimals_gives_c_order_unless_the_array_is_in_fortran_order(m):
    turned = np.tile(m, 3).T
    return [np.round(each, 1).flags.c_contiguous for each in (turned, turned[::2], m)]


@whole
def test_a_masked_mean_keeps_the_order_of_its_sum(m):
    cube = np.stack([m, -m]).T
    return np.mean(cube, axis=1, where=np.arange(2) < 5).flags.f_contiguous


@pytest.mark.skipif(not hasattr(np, "cumulative_sum"), reason="it came with NumPy 2.1")
@whole
def test_running_sums_keep_their_order_behind_an_initial_zero(m):
    return np.cumulative_sum(np.stack([m, -m]).T, axis=0, include_initial=True).flags.f_contiguous


@in_pieces
def test_einsum_sums_first_along_an_axis_that_the_other_operand_broadcasts(x):
    return np.einsum("i,i->", x, np.full(1, np.inf)), np.einsum("i,i->", np.ones(2), x[0, None])


@whole
def test_einsum_sums_finite_values_along_a_broadcast_axis(m):
    return np.einsum("ij,ij->i", m, m[:, :1])


def refusal(call):
    try:
        call()
    except Exception as error:
        return type(error), str(error)


@in_pieces
def test_at_drops_no_leading_axis_of_its_values(x):
    return refusal(lambda: np.add.at(x, np.arange(len(x)), x[None] * 2))


@in_pieces
def test_integers_are_not_rounded_to_tens_in_place(k):
    return refusal(lambda: np.round(k, -1, out=k))


@in_pieces
def test_bools_count_no_further_than_one(x):
    return refusal(lambda: np.indices((3, len(x)), bool))


@in_pieces
def test_a_number_has_no_diagonal_to_fill(x):
    x += 1
    return refusal(lambda: np.fill_diagonal(0, -1))


@in_pieces
def test_apply_along_axis_names_a_wrong_axis_as_numpy_does(x):
    return refusal(lambda: np.apply_along_axis(np.sum, 1, x))


@in_pieces
def test_an_outer_product_by_dot_makes_nan_of_a_complex_infinity(x):
    x[0] = np.inf
    return np.tensordot(np.full(2, 1 + 1j), x, 0)


@pytest.mark.parametrize(
    "product",
    [
        lambda a, b: a @ b,
        lambda a, b: np.vdot(a, b),
        lambda a, b: np.vecdot(np.stack([a, a]), b),
        lambda a, b: np.tensordot(a, b, 1),
        lambda a, b: np.inner(np.stack([a, a])[None], b),
        lambda a, b: np.einsum("ij,kj", np.stack([a, a]), np.stack([b, b])),
        lambda a, b: np.einsum("i,i", a, b, optimize=True),
        lambda a, b: a @ np.stack([b.real] * 4, axis=1)[None].repeat(2, axis=0).copy("F"),
        lambda a, b: a @ np.broadcast_to(b.real[:, None], (5, 4)),
        lambda a, b: getattr(np, "matvec", np.matmul)(np.stack([a, a]), b[::-1]),
        lambda a, b: getattr(np, "vecmat", np.matmul)(b[::-1], np.stack([a, a], axis=1)),
    ],
)
@pytest.mark.filterwarnings("ignore:invalid value")
def test_a_sum_of_complex_products_has_numpys_nans_beside_an_infinity(product):
    compiled, a = dy2st.to_static(product), np.arange(1, 6) * (1 + 2j)
    np.testing.assert_equal(compiled(a, a), product(a, a))
    assert (compiled.stats.captures, compiled.stats.graph_breaks) == (1, 0)

    b = np.array([np.inf, 1, 2, 3, 4], complex)
    for part in (np.real, np.imag):
        np.testing.assert_equal(part(compiled(a, b)), part(product(a, b)))


@whole
def test_a_broadcast_of_another_dtype_has_no_say_in_the_order_of_a_result(x):
    grid = np.stack([x, x + 1, x + 2]).T
    zeros, steps = np.broadcast_to(0, grid.shape), np.broadcast_to(np.arange(3), grid.shape)
    turned = np.broadcast_to(np.arange(4), (len(x), 4))[::-1, 1:]
    results = grid * zeros, steps + grid, grid - turned, np.where(steps, grid, zeros)
    return results, [result.flags.f_contiguous for result in results]


@pytest.mark.parametrize("backend", ["interpreter", "native"])
@pytest.mark.parametrize(
    "function",
    [
        lambda grid, steps: grid * steps,
        lambda grid, steps: grid[1:] * (steps if grid[0, 0, 0] else steps[::-1])[1:],
        lambda grid, steps: np.clip(steps, grid, None),
        lambda grid, steps: np.add(grid, steps, dtype=np.float32, casting="unsafe"),
        lambda grid, steps: np.isclose(grid, steps),
        lambda grid, steps: np.gradient(steps, axis=1),
        lambda grid, steps: np.linalg.norm(steps, axis=0),
        lambda grid, steps: np.count_nonzero(steps, axis=0),
        lambda grid, steps: np.nan_to_num(np.broadcast_to(grid[0], grid.shape)),
        lambda grid, steps: np.nansum(np.broadcast_to(grid[0], grid.shape), axis=1),
        lambda grid, steps: steps.mean(axis=()),
        lambda grid, steps: steps.sum(axis=()),
        lambda grid, steps: np.dot(steps, 0.5),
        lambda grid, steps: np.kron(0.5, steps),
        lambda grid, steps: np.vecdot(steps, grid),
        lambda grid, steps: np.diff(steps, axis=1, prepend=0.0),
    ],
)
def test_a_broadcast_argument_is_converted_in_numpys_order(function, backend):
    compiled = dy2st.to_static(function, full_graph=True, backend=backend)
    grid = np.arange(60.0).reshape(5, 4, 3).T
    for core in np.arange(5), np.arange(15).reshape(5, 1, 3).T, np.arange(12).reshape(3, 4, 1):
        steps = np.broadcast_to(core, grid.shape)
        actual, expected = compiled(grid, steps), function(grid, steps)
        np.testing.assert_allclose(actual, expected, rtol=1e-15)
        assert actual.strides == expected.strides


@whole
def test_the_copy_that_reshapes_a_broadcast_meets_the_broadcast_itself(x):
    rows = np.broadcast_to(x, (3, len(x)))
    chosen = rows.reshape(-1) if x[0] > 0 else rows[0]
    kept = rows.reshape(-1)
    while kept.size > x.size:
        kept = rows[1]
    return chosen.sum(), kept.sum()


@whole
def test_fortran_arrays_are_stacked_in_numpys_order(x):
    grid = np.stack([x, x + 1, x + 2]).T
    stacks = [np.stack([grid, grid], axis) for axis in range(3)]
    return stacks, [stack.strides for stack in stacks]


@in_pieces
def test_the_tiles_of_an_empty_read_only_array_are_read_only(x):
    tiles = np.tile(np.broadcast_to(x[:0], (2, 0)), 3)
    return refusal(lambda: tiles.fill(1))


@pytest.mark.filterwarnings("ignore:Casting complex values")
@whole
def test_an_unsafe_ufunc_drops_the_imaginary_part_of_a_python_number(x):
    return np.multiply(x, 2 + 1j, dtype=float, casting="unsafe")


@in_pieces
def test_a_constant_must_fit_even_where_it_pads_nothing(k):
    return refusal(lambda: np.pad(k, 0, constant_values=abs(k[0]).astype(np.uint64) + 2**63))


@whole
def test_the_constants_of_pad_get_one_dtype_first(k):
    large = 2**60 + 1
    return np.pad(k, 1, constant_values=(1.5, large)), np.pad(k, 1, constant_values=(1, large))


@in_pieces
def test_rows_of_constants_for_pad_must_fit_as_pythons_numbers(m):
    rows = np.array([[300, 1], [1, 1]])
    return refusal(lambda: np.pad((m > 0).astype(np.uint8), 1, constant_values=rows))


@in_pieces
def test_both_results_of_a_ufunc_take_the_shape_of_its_one_out(x):
    return np.divmod(x[:1], 3, out=(x * 1, None)), np.modf(x[0], out=(None, x * 1))


@whole
def test_an_open_mesh_of_no_positions_still_indexes(m, n):
    kept = [j for j in range(len(m)) if m[j, 0] > 99]
    return m[np.ix_(kept, [0])], np.ix_(range(n)), np.ix_(range(0))


@in_pieces
def test_a_mean_with_more_axes_moves_the_axes_of_a_variance(m):
    return np.var(m[0], mean=m[:1, :1]), np.std(m, axis=-1, mean=m[None, :, :1])


@in_pieces
def test_numpy_computes_with_a_narrow_offset_in_its_own_dtype(m, k):
    zero, two = (k[0] * 0).astype(np.uint8), (k[0] * 0 + 2).astype(np.uint64)
    refused = refusal(lambda: np.pad(m, zero)), refusal(lambda: np.tile(k, np.int8(100)))
    return refusal(lambda: np.triu(m, zero)) or np.triu(m, zero), np.diag_indices(two), refused


@pytest.mark.filterwarnings("ignore:overflow")
@in_pieces
def test_a_range_whose_length_wraps_in_the_dtype_of_its_bounds(k):
    three = (k[0] * 0 + 3).astype(np.uint8)
    return np.arange(three, np.uint8(1)).shape, refusal(lambda: np.arange(three, 0, -1))


@whole
def test_a_range_of_narrow_bounds_that_do_not_wrap(k):
    labels = k.astype(np.uint8)
    return np.arange(1, labels.max() + 1), np.arange(labels.max())


@whole
def test_dot_gives_a_scalar_and_not_its_out(x):
    out = np.zeros(())
    return np.dot(x, x, out=out), out


@in_pieces
def test_a_method_of_a_scalar_gives_a_scalar_and_not_its_out(x):
    out = np.zeros(())
    return np.sum(x[0], out=out), x[1].clip(0, 1, out), out


@in_pieces
def test_pythons_numbers_stay_weak_among_choices_that_grew(k):
    choices = [1]
    for item in k.astype(np.uint8):
        choices.append(item)
    return np.choose(k % 2, choices)


@whole
def test_replacements_of_nan_may_be_arrays_or_large_ints(m):
    holed = np.where(m > 1, np.nan, m / (m != 0))
    return np.nan_to_num(holed, nan=m.mean(axis=0)), np.nan_to_num(holed + 1 / m, posinf=10**30)


@pytest.mark.filterwarnings("ignore:overflow")
@in_pieces
def test_an_offset_at_the_end_of_int32(k):
    return np.tri(np.int32(4), k=(k[0] * 0 - 2**31).astype(np.int32))


@pytest.mark.parametrize(
    "call",
    [
        "np.nan_to_num(x[:1], nan=x)",
        "np.nan_to_num(x, nan=x * 1j)",
        "np.add(x, x, x, out=x)",
        "np.add(x, x, out=())",
        "np.divmod(x, x, out=(x,))",
        "np.sum(x[:0], initial=None)",
        "np.prod(x, initial=None, where=x > 0)",
        "np.einsum('i->i', x, dtype='f4', out=x * 1)",
        "np.mean(x, [0])",
        "np.var(x, range(1))",
        "np.squeeze(x[None], [0])",
        "np.linalg.norm(x, axis=[0])",
        "np.linalg.vector_norm(x, axis=[0])",
        "np.expand_dims(x, range(2))",
        "np.split(np.tile(x, 100), np.int8(3))",
        "np.sum(x, False)",
        "np.zeros((True, 2))",
        "np.moveaxis(x, None, None)",
        "np.rot90(x[None], 1, None)",
        "np.tensordot(x, x, (None, None))",
        "complex(x[0], None)",
        "x.astype(x)",
        "x.mean(keepdims=None)",
        "x.sum(keepdims=1.5)",
        "np.eye(True)",
        "x.item(True)",
        "divmod(len(x), (1, 2))",
    ],
)
def test_odd_arguments_that_numpy_refuses(call):
    function = eval(f"lambda x: {call}", {"np": np})
    compiled = dy2st.to_static(function, backend="interpreter")

    expected = refusal(lambda: function(np.ones(3)))

    assert expected
    assert refusal(lambda: compiled(np.ones(3))) == expected
    assert compiled.stats.captures


@whole
def test_a_reduction_over_no_axis_starts_from_its_identity(x):
    zeros, infinite = -abs(x) * 0, x + complex(np.inf, 1)
    sums = zeros[0].sum(), zeros.sum(axis=()), zeros[0].mean(), np.nansum(zeros[0])
    return sums, infinite[0].prod(), np.hypot.reduce(x, axis=())


@pytest.mark.parametrize("protect", [np.imag, lambda x: np.diagonal(x[:, :, None], 0, 1, 2)])
def test_a_read_only_view_keeps_the_stride_of_an_axis_of_one(protect, backend):
    def reverse(x):
        view = protect(x)
        np.copyto(view[:, 0], view[::-1, 0])  # NumPy skips a copy between equal strides

    with pytest.raises(ValueError, match="read-only"):
        reverse(np.ones((1, 1)))
    with pytest.raises(ValueError, match="read-only"):
        dy2st.to_static(reverse, backend=backend)(np.ones((1, 1)))


@whole
def test_a_scalar_need_not_fit_behind_an_advanced_index(k):
    small, large = k.astype(np.int8), abs(k[0]).astype(np.int64) + 300
    by_index, by_mask = small.copy(), small.copy()
    by_index[[0, 1]] = large
    by_mask[k > 0] = np.int64(300)
    return by_index, by_mask


@whole
def test_a_scalar_need_not_fit_through_flat(k):
    large = abs(k[0]).astype(np.int64) + 300
    flat, diagonal = (np.zeros((2, 2), np.int8) for _ in range(2))
    flat.flat[1:] = large
    np.fill_diagonal(diagonal, large)
    return flat, diagonal


@in_pieces
def test_a_scalar_must_fit_behind_a_slice(k):
    small, large = k.astype(np.int8), abs(k[0]).astype(np.int64) + 300
    return refusal(lambda: small.__setitem__(slice(1), large))


@pytest.mark.filterwarnings("ignore::numpy.exceptions.ComplexWarning")
def test_a_complex_ddof_is_left_to_numpy():
    x = np.array([1.0, 2.0])

    assert dy2st.to_static(lambda x: x.std(ddof=1j))(x) == x.std(ddof=1j)
