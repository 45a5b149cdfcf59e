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
    1 np.pad({a}, {small}, constant_values={s})
    1 np.pad({a}, 1, constant_values=({s}, {s2}))
    1 np.append({s}, {a})
    1 np.concatenate([{a}, [{s}]])
    1 np.concatenate([{a}, {s}], axis=None)
    1 np.hstack([{s}, {a}])
    1 np.r_[{s}, {a}]
    1 np.c_[{a}, {a2}]
    1 np.where({m}, {s}, {a})
    1 np.where({m}, {s}, {s2})
    1 np.clip({a}, {s}, {s2})
    1 np.clip({a}, None, {s})
    1 np.clip({s}, {a}, None)
    1 np.select([{m}, {m2}], [{s}, np.copy({x})], {s2})
    1 np.piecewise({v}, [{v} > 0], [{s}, lambda t: t * 2])
    1 np.full_like({a}, {s})
    1 np.full({v}.shape, {s}, np.{dtype})
    1 np.nan_to_num({a}, nan={s})
    1 np.diff({a}, append={s})
    1 np.gradient({a}, {s}, axis={axis})
    1 np.gradient({a}, axis={axis}, edge_order=2)
    1 np.trapezoid({a}, dx={s}, axis={axis})
    1 np.trapezoid({a}, {a2})
    1 np.isclose({a}, {s}, rtol={literal}, atol={literal2})
    1 np.array([np.allclose({a}, {x}), np.array_equal({a}, {x})])
    1 np.polyval({a}[:3], {x})
    1 np.logspace({s}, {s2}, 4)
    1 np.linspace({s}, {a}, 3)
    1 np.linspace({s}, {s2}, {small}, endpoint=False, dtype=np.{dtype})
    1 np.arange({small}, 5, 0.7, dtype=np.{dtype})
    1 np.mean({a}, axis={axes}, dtype=np.{dtype})
    1 np.sum({a}, axis={axes}, dtype=np.{dtype})
    1 np.prod({a}, axis={axes}, dtype=np.{dtype})
    1 np.var({a}, axis={axes}, dtype=np.{dtype})
    1 np.var({a}, axis={axes}, ddof={s})
    1 np.mean({a}, axis={axes}, where={m})
    1 np.std({a}, axis={axes}, where={m})
    1 np.nanstd({a}, axis={axes}, ddof={small})
    1 np.nanmean({a}, axis={axes}, dtype=np.{dtype})
    1 np.nansum({a}, axis={axes}, dtype=np.{dtype})
    1 np.cumsum({a}, axis={axis}, dtype=np.{dtype})
    1 np.trace({a}, dtype=np.{dtype})
    1 np.average({a}, axis={axes})
    1 np.dot({a}, {s})
    1 np.inner({s}, {a})
    1 np.outer({s}, {a})
    1 np.kron({s}, {a})
    1 np.array([np.vdot({a}, {a2})])
    1 np.tensordot({a}[:2], {a2}[:2], 0)
    1 np.matvec({a}, {a2})
    1 np.vecmat({a}, {a2})
    1 np.einsum("ij->", {a})[None]
    1 np.einsum("ij->j", {a})
    1 np.einsum("i,i,i->i", {a}, {a2}, {a3})
    1 np.einsum(",i...->i...", {s}, {a})
    1 np.linalg.norm({a}, axis=(0, 1), keepdims=True)
    1 np.linalg.norm({a}, {norm}, keepdims=True)
    1 np.linalg.matrix_power({a}, {small})
    1 np.add({a}, {x}, dtype=np.{dtype})
    1 np.multiply({a}, {x}, dtype=np.{dtype}, casting="unsafe")
    1 np.sqrt({a}, dtype=np.{dtype})
    1 ({s} ** {a})
    1 ({a} ** {s})
    1 ({s} {bitwise} {a})
    1 ({a} {compare} {s})
    1 ({a} {arithmetic} {s})
    1 np.array([{s}, {s2}], np.{dtype})
    1 np.array([{s} {arithmetic} {s2}, {s} {compare} {s2}])
    1 np.array([{s} ** {s2}])
    1 np.array([round({s}, {offset})])
    1 np.array(divmod({s}, {s2}))
    1 np.{dtype}({s})[None]
    1 np.tri(len({v}), 3, {offset}, np.{dtype})
    1 np.diagflat({a}[:2])
    1 np.vander({a}, 3)
    1 np.interp({a}, [0, 1], [{s}, {s2}])
    1 np.insert({a}, 0, {s})
    1 np.digitize({a}, [0, 1])
    1 np.isin({a}, [{s}])
    1 np.percentile({a}, 30, axis={axis})
    1 np.vectorize(lambda t: t {arithmetic} {s})({a})
    1 np.fromfunction(lambda p, q: p {arithmetic} q + {s}, (2, len({v})), dtype=np.{dtype})
    1 np.fromiter((row for row in {v}), np.{dtype})
    1 np.array(np.unravel_index({j}, (3, 4)))
    1 np.isneginf({a})
    1 np.isreal({a})
    1 np.angle({a}, deg=True)
    1 {a}.view(np.{dtype})
    1 np.copy({a}).real
    1 np.bincount({j} % 3, {a})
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
    1 np.copyto({t}, {s})
    1 np.copyto({t}, {s}, casting="unsafe")
    1 np.copyto({t}, {s}, where={m})
    1 np.sum({a}, axis={axis}, out={t})
    1 np.prod({a}, axis={axis}, out={t})
    1 np.mean({a}, axis={axis}, out={t})
    1 np.any({a}, axis={axis}, out={t})
    1 np.argmax({a}, axis={axis}, out={t})
    1 np.dot({a}, {a2}, out={t})
    1 np.take({v}, {j}, axis={axis}, out={t})
    1 np.clip({a}, {s}, {s2}, out={t})
    1 np.round({a}, {offset}, out={t})
    1 np.concatenate([{a}[:1], {a}[1:]], out={t})
    1 np.{binary}({a}, {x}, out={t}, casting="unsafe")
    1 np.multiply.at({v}, {j} % len({v}), {s})
    1 np.add.at({v}, {j} % len({v}), {s})
    1 np.nan_to_num({t}, copy=False)
    1 np.place({v}, {m}, [{s}])
    1 np.put({v}, [0], {s})
    1 {t}.real[...] = {s}
    1 {v}[{m}] += {s}
    1 {v} **= {s}
    1 {v} @= {a}
    1 {v}[0] = [{s}]
    1 {v}[{j} % len({v})] = {s}
    1 {v}[:2] = [{v}[-1], {v}[0]]
    1 {v}[:2] = [{v}[1], {v}[0] {arithmetic} {s}]
    1 {v}[:] = [row for row in {v}[::-1]]
    1 {v}[0][{v}[0] == {v}[0]] = {v}[-1][::-1]
    1 {v}[{v} == {v}] = {v}.ravel()[::-1]
    1 np.copyto({v}[{slice}], {v}[{slice2}], where={m})
    1 np.copyto({v}[:, 0], {v}[::-1, -1], where={v}[:, 0] > 0)
    1 np.fill_diagonal({v}, {v}[{i} % len({v})])
    1 {v}.flat[{slice}] = {v}[::-1]
    1 np.concatenate([{v}[1:], {v}[:1]], out={v})
    1 np.ptp({v}, axis=0, out={v}[0])
"""

WORDS = {
    "awkward": "300 (-200) 255 70000 1e40 1j np.nan np.inf (-0.0) np.int8(-3) np.uint64(7)",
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
