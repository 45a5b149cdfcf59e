"""The forms that call the less common of NumPy's functions. `grammar` explains the holes.

`select` and `copyto` get copies, since NumPy reads an element of an empty source that it casts.
"""

ARRAYS = """
    1 np.angle({a})
    1 np.imag({a})
    1 np.append({a}, {x})
    1 np.argwhere({m})
    1 np.flatnonzero({a})
    1 np.array_split({a}, 3, axis={axis})[{small}]
    1 np.split({a}, [{i}, {i2}], axis={axis})[{small}]
    1 np.atleast_2d({x})
    1 np.atleast_3d({a})
    1 np.asfortranarray({a})
    1 np.array({a}, order="{order}")
    1 {a}.ravel(order="{order}")
    1 {a}.copy(order="{order}")
    1 {v}.reshape({v}.shape[::-1], order="F")
    1 np.average({a}, axis={axis}, weights={a2})
    1 np.bincount({j} % 5, minlength={small})
    1 np.bincount(np.arange(len({v})) % 3, {v})
    1 np.clip({a}, {x}, {x2})
    1 np.column_stack([{a}, {a2}])
    1 np.{stacking}([{a}, {a2}])
    1 np.r_[{a}, {s}, {a2}]
    1 np.compress({m}, {a}, axis={axis})
    1 np.extract({m}, {a})
    1 np.count_nonzero({a}, axis={axes})
    1 np.cross({a}[..., :3], {a2}[..., :3])
    1 np.cumprod({a}, axis={axis})
    1 np.cumsum({a})
    1 np.cumulative_sum({a}, axis={axis}, include_initial=True)
    1 np.diag({a}, {offset})
    1 np.diagonal({a}, {offset}, -1, 0)
    1 np.trace({a}, {offset})
    1 np.tril({a}, {offset})
    1 np.eye(len({v}), {i} % 5, {offset})
    1 np.diff({a}, 2, axis={axis})
    1 np.diff({a}, axis={axis}, prepend={s})
    1 np.gradient({a}, axis={axis})
    1 np.trapezoid({a}, axis={axis})
    1 np.{product}({a}, {a2})
    1 np.tensordot({a}, {a2}, axes=([{axis}], [{axis2}]))
    1 np.kron({a}[:3], {a2}[:2])
    1 np.einsum("{subscripts}", {a}, {a2})
    1 np.linalg.norm({a}, {norm}, axis={axis})
    1 np.expand_dims({a}, {axis})
    1 np.squeeze({a}[:1], 0)
    1 np.moveaxis({a}, {axis}, {axis2})
    1 np.rot90({a}, {small})
    1 np.roll({a}, {i})
    1 np.tile({a}, ({small}, 1))
    1 np.repeat({a}, {i} % 3, axis={axis})
    1 np.repeat({v}, np.arange(len({v})) % 3, axis=0)
    1 np.lib.stride_tricks.sliding_window_view({a}, {small}, axis={axis})
    1 np.fix({a})
    1 np.round({a}, {offset})
    1 np.nan_to_num({a})
    1 np.isclose({a}, {x})
    1 np.sinc({a})
    1 np.polyval([1, {s}, 2], {a})
    1 np.{rare_unary}({a})
    3 np.{rare_binary}({a}, {x})
    1 divmod({a}, {x})[{small}]
    1 np.{splitting}({a})[{small}]
    1 np.linspace({s}, {s2}, len({v}))
    1 np.arange({i}, {i2}, {step})
    1 np.indices({v}.shape)[{small}]
    1 np.meshgrid({a}[:4], {a2}[:5])[{small}]
    1 {v}[np.ix_({j} % len({v}), {j2}[:3] % {v}.shape[1])]
    3 np.nan{nan_reduction}({a}, axis={axes})
    1 np.ptp({a}, axis={axes})
    1 np.std({a}, axis={axes}, ddof=1)
    1 {a}.sum(axis={axes}, dtype=np.{float})
    1 {a}.sum(axis={axes}, where={m})
    1 {a}.{extreme}(axis={axes}, initial={s})
    1 np.{reducible}.reduce({a}, axis={axes})
    1 np.{reducible}.accumulate({a}, axis={axis})
    1 np.{reducible}.outer({a}[:3], {a2})
    1 np.select([{m}, {m2}], [np.copy({x}), np.copy({x2})], {literal})
    1 np.take({a}, {j} % 23 - 9, axis={axis}, mode="{overrun}")
    1 np.take_along_axis({v}, np.argsort({v}, axis={axis}, kind="stable"), axis={axis})
    1 {a}.flat[{slice}]
    1 np.searchsorted(np.sort({a}), {x})
    1 np.unique({a})
    1 np.median({a}, axis={axis})
    1 np.convolve({a}, {a2}[:3], "same")
    1 np.delete({a}, {small}, axis={axis})
    1 np.full_like({a}, {small})
    1 np.apply_along_axis(lambda row: row - row[0], {axis}, {a})
"""

WRITES = """
    1 np.copyto({t}, np.copy({x}), where={m})
    1 np.add({a}, {x}, out={t}, where={m})
    1 np.clip({v}, {small}, 2, out={v})
    1 np.cumsum({t} + {s}, axis={axis}, out={t})
    1 np.{extreme}({a}, axis={axis}, out={t})
    1 np.matmul({a}, {a2}, out={t})
    1 np.fill_diagonal({t}, {s})
    1 np.putmask({v}, {m}, {s})
    1 np.{extreme}imum.at({v}, {j} % len({v}), {x})
    1 np.put_along_axis({v}, {v}.argmax(axis={axis}, keepdims=True), {s}, axis={axis})
    1 {v}.flat[{slice}] = {s}
    1 {v}[:, {j} % {v}.shape[1]] = {x}
    1 {v}[{j} % len({v}), {j2} % {v}.shape[1]] = {s}
    1 {v}[{m}] = {v2}[{m}]
    1 {v}[[0, -1]] = {v}[[-1, 0]] + {small}
    1 {t}.sort(axis={axis})
"""

WORDS = {
    "nan_reduction": "sum prod max min mean var argmax argmin cumsum",
    "norm": "None 1 2 3 0 np.inf -np.inf",
    "offset": "0 1 -1 2 -3",
    "order": "C F A K",
    "overrun": "clip wrap",
    "product": "dot inner vecdot",
    "rare_binary": "heaviside nextafter float_power gcd lcm ldexp logical_and logical_xor power",
    "rare_unary": "tan arcsin arccos cosh arcsinh arctanh log10 deg2rad fabs positive spacing",
    "reducible": "add multiply subtract maximum fmin logical_or bitwise_xor",
    "splitting": "modf frexp",
    "stacking": "hstack vstack dstack",
    "subscripts": "...i,...i->... ij,kj->ik i,j->ji ij,j->ij i...,i->... ii,i->i ijk,jk->ki",
}
