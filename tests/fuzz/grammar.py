"""The forms that generated code takes. NumPy itself decides which fillings are valid.

A hole such as `{a}` stands for the same text throughout a form, and `{a2}` for another of its kind:

    a  an array with axes     v  such an array, by its name   m  a mask
    x  an array or a scalar   s  a scalar or a number         i  a Python int
    c  a condition            j  an array of indices          t  an array to write to
    k  the counter of a loop around it                        e  an array, element by element

The other holes are picked from `WORDS`.
"""

from fuzz import library


def _forms(text, scale=1):
    """One form a line, behind its weight."""
    rows = (line.strip().split(" ", 1) for line in text.strip().splitlines())
    return {form.strip(): scale * float(weight) for weight, form in rows}


WORDS = library.WORDS | {
    "arithmetic": "+ + + - - * * * / / // %",
    "axis": "0 0 1 -1 -1 2",
    "axes": "0 1 -1 -1 (0,1) (0,-1) None",
    "binary": "maximum minimum maximum minimum fmax fmin arctan2 hypot copysign fmod logaddexp",
    "bitwise": "& | ^ & | ^ << >>",
    "compare": "< <= > >= == != < >",
    "connective": "and or",
    "divisor": "3 5.0 (-7) 0.1 4",
    "dtype": "float32 float64 float32 float64 int32 int64 int8 uint8 bool_ float16 complex128",
    "error": "ValueError IndexError KeyError",
    "exact": "abs negative sqrt square floor ceil rint trunc sign reciprocal conj real",
    "extreme": "max min",
    "float": "float32 float64",
    "inexact": "exp log tanh exp log tanh sin cos log1p expm1 arctan exp2 log2 sinh cbrt",
    "inplace": "+ + - * * / // % & |",
    "int": "int8 int16 int32 int64",
    "literal": "0 1 2 3 (-1) (-2) 7 0.5 2.0 (-1.5) 0.1 1e-3 0.0 True",
    "otherwise": "None None np.ones(2,bool)",
    "padding": "constant constant edge wrap reflect symmetric",
    "power": "2 2 3 0.5 -1 0 1 1.5",
    "predicate": "isnan isfinite isinf signbit logical_not",
    "reduction": "sum sum sum max min mean prod any all argmax argmin var",
    "rounding": "int round math.floor math.ceil",
    "slice": ": 1: :-1 1:-1 2: :-2 ::2 1::2 ::-1 ::-2 :1 -1: :2 -3: -2::-1",
    "small": "0 1 2 3",
    "step": "1 2 -1 -2",
}

_VIEWS = """
    6 {v}[{slice}]
    5 {v}[{slice}, {slice2}]
    2 {v}[..., {slice}]
    3 {v}.T
    2 {v}[{i} % len({v})]
    2 {v}[:, {i} % {v}.shape[1]]
    1 {v}[-1]
    1 {v}[{small}]
    1 {v}[{i}:]
    1 {v}[{i}:{i2}:{step}]
    1 {v}.reshape(-1)
    1 {v}.ravel()
    1 {v}.swapaxes(0, -1)
    1 {v}.transpose(1, 0, 2)
"""

ARRAYS = _forms(_VIEWS) | _forms("""
    24 ({a} {arithmetic} {x})
    8 ({x} {arithmetic} {a})
    3 ({a} {arithmetic} {a2}[:, None])
    2 ({a}[..., None] {arithmetic} {a2})
    3 ({v}[1:] {arithmetic} {v}[:-1])
    2 ({v}[:, 2:] + {v}[:, :-2] - 2 * {v}[:, 1:-1])
    3 ({v} {arithmetic} {v}.{reduction}(axis={axis}, keepdims=True))
    3 ({a} {bitwise} {x})
    2 ({a} ** {power})
    1 (~{a})
    2 (-{a})
    6 np.{exact}({a})
    6 np.{inexact}({a})
    4 np.{binary}({a}, {x})
    5 np.where({m}, {x}, {x2})
    1 np.clip({a}, -1, 2)
    3 ({a} {compare} {x})
    3 {a}.astype(np.{dtype})
    1 np.where(np.abs({v}) < 100, {v}, 0).astype(np.{int})
    2 {a}.copy()
    1 np.ascontiguousarray({a})
    1 np.asarray({a}, np.{float})
    8 {a}.{reduction}(axis={axes})
    2 {a}.{reduction}(axis={axes}, keepdims=True)
    2 {m}.sum(axis={axes})
    2 np.cumsum({a}, axis={axis})
    1 np.cumsum(np.cumsum({a}, axis={axis}), axis={axis})
    1 np.cumsum({a}, axis={axis}).{reduction}(axis={axis})
    1 np.{binary}.accumulate({a}, axis={axis})
    5 ({a} @ {a2})
    3 ({a}.T @ {a2})
    2 ({a} @ {a2}.T)
    1 np.outer({a}, {a2})
    1 np.einsum("ij,ij->i", {a}, {a2})
    1 np.einsum("ij,jk,k->i", {v}, {v}[:70].T, {v}[:70, 0])
    3 {v}[{j} % len({v})]
    1 {v}[:, {j} % {v}.shape[1]]
    1 {v}[{j} % len({v}), {j2} % {v}.shape[1]]
    1 {a}[{j}]
    1 {a}[[0, -1, 0]]
    3 {a}[{m}]
    2 {v}[{v} > {s}]
    1 np.nonzero({m})[0]
    3 {a}[{slice}]
    2 {a}.T
    1 {a}[None]
    1 {a}[:, None]
    1 {a}.reshape(-1, 1)
    1 {v}.reshape(len({v}), -1)
    1 {v}.reshape({v}.shape[::-1])
    1 {a}.flatten()
    1 {a}.diagonal()
    1 np.broadcast_to({x}, {v}.shape)
    2 np.concatenate([{a}, {a2}], axis={axis})
    1 np.stack([{a}, {a2}], axis={axis})
    1 np.roll({a}, {i}, axis={axis})
    1 np.flip({a}, {axis})
    1 np.tile({a}, 2)
    1 np.repeat({a}, 2, axis={axis})
    1 np.pad({a}, 1)
    1 (np.pad({v}, ({small}, {small2}), mode="{padding}")[{slice}] {arithmetic} {x})
    1 (np.pad({v}, 1)[2:, 1:-1] + np.pad({v}, 1, mode="{padding}")[1:-1, :-2] - {v})
    1 (np.concatenate([{v}[..., 1:], {v}[..., :1]], axis=-1) {arithmetic} {x})
    1 np.concatenate([{v}, {v2}], axis={axis})[{slice}].{reduction}(axis={axis2})
    1 np.diff(np.concatenate([{v}[:1], {v}, {v2}]), axis=0)
    1 np.diff({a}, axis={axis})
    1 np.triu({a})
    1 np.sort({a}, axis={axis})
    2 np.zeros_like({a})
    1 np.full({v}.shape, {s})
    1 np.ones((len({v}), 2), np.{dtype})
    2 np.arange({v}.shape[{axis}])
    1 np.array([{s}, {s2}, {s3}])
    1 ({a} if {c} else {a2})
    1 capped({a}, limit={s})
    1 bump({a}.copy(), {i})
    1 halved({a})
    1 (lambda t, u={s}: t {arithmetic} u + {x})({a})
    1 np.array([row.{reduction}() {arithmetic} {s} for row in {v}])
    1 np.stack([{v}[{i} % len({v})] * times for times in range(1, 3)])
    1 sum(row * {s} for row in {v}[:4])
    0.3 through_bytes({a})
""")
ARRAYS |= _forms(library.ARRAYS, scale=0.15)

TARGETS = _forms(_VIEWS)

MASKS = _forms("""
    8 ({a} {compare} {x})
    4 ({a} > 0)
    1 np.{predicate}({a})
    2 ({m} & {m2})
    1 ({m} | ~{m2})
""")

INDICES = _forms("""
    3 np.arange(len({v}))
    2 (np.arange({v}.shape[-1]) * 3 - {i})
    2 np.nonzero({m})[0]
    1 np.argsort({a}, kind="stable")
    1 {a}.argmax(axis={axis})
    4 {v}
""")

SCALARS = _forms("""
    6 {a}.{reduction}()
    6 {v}[{i} % len({v})]
    4 {v}[{i} % len({v}), {i2} % {v}.shape[1]]
    2 {v}[{i}]
    1 {v}[0, -1]
    10 ({s} {arithmetic} {s2})
    1 ({s} {bitwise} {small})
    1 ({s} ** 2)
    2 np.{exact}({s})
    2 np.{inexact}({s})
    1 math.sqrt(abs({s}))
    1 math.tanh({s})
    2 {extreme}({s}, {s2})
    1 abs({s})
    2 float({s})
    1 np.{float}({s})
    1 ({a} @ {a2})
    1 ({s} if {c} else {s2})
    1 element_or({v}, {i}, {s})
    1 sum(abs(right - left).max() for left, right in neighbours({v}[:5]))
    1 {extreme}({v}[:4])
    1 ({s} {connective} {s2})
    1 {v}.item({i} % {v}.size)
    1 {rounding}({s}) % 7
    2 {i}
""")

INTS = _forms("""
    4 len({v})
    1 {v}.shape[-1]
    1 {v}.size
    4 ({i} + {small})
    3 ({i} - {i2})
    1 ({i} * {i2} % 11)
    2 ({i} // 2)
    1 ({i} % ({small} - 4))
    1 {extreme}({i}, {i2})
    1 int({a}.argmax())
    1 int({m}.sum())
""")

CONDITIONS = _forms("""
    6 ({s} {compare} {s2})
    3 ({s} > 0)
    3 ({i} % 2 == 0)
    2 ({i} {compare} {i2})
    1 {m}.any()
    1 {m}.all()
    1 ({s} < {s2} <= {s3})
    1 any(row.{reduction}() > {s} for row in {v}[:4])
    1 ({c} and {c2})
    1 ({c} or not {c2})
""")

WRITES = _forms("""
    8 {t}[...] = {x}
    5 {v}[{slice}] = {x}
    3 {v}[{slice}, {slice2}] = {x}
    8 {v} {inplace}= {x}
    4 {v}[{slice}] {inplace}= {x}
    2 {v}[1:] = {v}[:-1] {arithmetic} {s}
    2 {v}[:-1] {inplace}= {v}[1:]
    2 {v}[:, 1:-1] += {v}[:, 2:] - {v}[:, :-2]
    1 {v}[:] = {v}[::-1]
    1 {v} {inplace}= {v}[0]
    1 {v} -= {v}.{reduction}(axis={axis}, keepdims=True)
    6 {v}[{i} % len({v})] = {x}
    3 {v}[{i} % len({v})] {inplace}= {x}
    4 {v}[{i} % len({v}), {i2} % {v}.shape[1]] = {s}
    1 {v}[{i}] = {s}
    1 {v}[0], {v}[-1] = {v}[-1], {v}[0]
    3 {v}[{m}] = {s}
    1 {v}[{v} > 0] {inplace}= {s}
    2 {v}[{j} % len({v})] = {x}
    1 {v}[{j} % len({v})] += {x}
    1 np.add.at({v}, {j} % len({v}), {x})
    2 np.multiply({a}, {x}, out={t})
    1 np.{exact}({a}, out={t})
    1 {t}.fill({s})
    1 bump({t}, {i}, by={small})
""")
WRITES |= _forms(library.WRITES, scale=0.2)

# Statements around bodies. Each `...` is one, indented under the line before it.
NESTS = _forms("""
    3 try:; ...; except (IndexError, ValueError, ZeroDivisionError):; ...
    1 try:; ...; except IndexError:; ...; else:; ...
    1 try:; ...; finally:; ...
    2 with np.errstate(all="ignore"):; ...
    2 match {i} % 3:;     case 0:;     ...;     case 1 if {c}:;     ...
    2 if {c}:;     raise {error}("bad", {i})
    1 assert {c}, "bad"
""")

# A variable is None or of another dtype on some paths, of which the sizes may rule some out.
NESTS |= {
    f"spare = {{v}} * 2 if {first} else {{otherwise}}; {middle}; {end}": 0.2
    for first in ("len({v}) {compare} 7", "{c3}")
    for middle in (
        "if {c}:;     {v} = {v}[{slice}];     spare = {v} {arithmetic} {s}; else:; ...",
        "for trip in range({i} % 3):;     {v} = {v}[{slice}];     spare = {v} * 3; ...",
        "for trip in range(2):;     if {c}:;         {v} = spare = {v}[{slice}] + 0.5; ...",
    )
    for end in (
        "{v} = {v}[{slice2}] if spare is None else spare[{slice2}]",
        "if {c2}:;     return {v}[::2], spare",
        "if {c2}:;     return np.arange(len({v})), spare is None",
    )
}

# The loop's variable is `{name}`. Only an outermost loop may be as long as an array.
SHORT_LOOPS = _forms("""
    2 for {name} in range({small}):
    3 for {name} in range({i} % 5):
    2 for {name} in range(min(len({v}), 6) - 1, -1, -1):
    1 for {name} in {v}[:4]:
    1 for {name} in ({s}, {s2}):
    1 for {name}, {name}_row in enumerate(reversed({v}[:3]), {small}):
""")

LOOPS = SHORT_LOOPS | _forms("""
    6 for {name} in range(len({v})):
    2 for {name} in range(1, {v}.shape[-1]):
    1 for {name} in range(0, len({v}), 2):
    2 for {name} in {v}:
    1 for {name}, {name}_row in zip({v}, {v2}):
    1 for {name}, {name}_row in neighbours({v}):
""")

SWEEP_LOOPS = _forms("""
    6 for {name} in range(len({v})):
    3 for {name} in range(1, len({v}) - 1):
    2 for {name} in range({v}.shape[-1] - 1, {small} - 1, -1):
    1 for {name} in range(-2, len({v}), 2):
""")

ITERATION_LOOPS = _forms("""
    2 for {name} in range(9):
    2 for {name} in range({i} % 11 + 1):
    1 for {name} in range(min(len({v}), 8), 0, -1):
""")

# What a loop does with its own counter. Many of these leave its trips independent.
SWEEPS = _forms("""
    8 {v}[{k}] = {x}
    6 {v}[{k}] = {v2}[{k}] {arithmetic} {s}
    4 {v}[{k}] {inplace}= {v2}[{k}].{reduction}()
    3 {v}[{k}] = {v}[{k} - 1] {arithmetic} {v2}[{k}]
    2 {v}[{k}] = ({v}[{k} - 1] + {v}[{k}]) / {divisor}
    2 {v}[{k}] = {v2}[: {k} + 1].{reduction}(axis=0)
    2 {v}[{k}] = {v}[{k} :].{reduction}(axis=0)
    2 {v}[{k}] += {v2}[{k} - {small} : {k} + {small2}].sum()
    2 {v}[..., {k}] = {v2}[..., {k}] {arithmetic} {x}
    2 {v}[{k}, : {k}] = {v}[{k}, {k} :].sum()
    2 {v}[{k} + 1 :] {inplace}= {v}[{k}]
    2 {v}[: {k}] = {v}[{k}] {arithmetic} {s}
    2 {v}[-{k} - 1] = {v2}[{k}]
    1 {v}[{k} // 2] += {v2}[({k} + 1) % len({v2})]
    1 {v}[2 * {k} - 1] = {s}
    2 {v}[{k}] = np.{inexact}({v2}[{k}])
    2 {v}[{k}] = {v2}[{j} % ({k} + 2)].sum()
    2 {v}[{k}, {i} % {v}.shape[1]] = {s}
""")

ELEMENTWISE = _forms("""
    8 ({v} {arithmetic} {v2})
    4 ({v} {arithmetic} {k})
    4 ({v} * 0.5 + {s})
    4 np.where({v} {compare} {s}, {v2} / 2, {v2})
    3 np.where(np.abs({v}) {compare} 2, {k}, {v2})
    2 np.{exact}({v})
    2 np.{binary}({v}, {v2})
    2 ({v} {compare} {v2})
    1 ({v}[{slice}] + {v2})
    1 ({v} + {v2}[{k} % len({v2})])
""")

# The steps of a loop that runs over no axis.
ITERATIONS = _forms("""
    8 {v} = {v} {arithmetic} {e}
    3 {v} = np.where({e}, {v} * 0.5, {v})
    6 {v} {inplace}= {e}
    3 {v}[...] = {e}
    2 {v}[{slice}] += 1
    2 {v}[{v2} > {s}] = {k}
    2 {v}[{v} > 1] /= 2
""")

# A container `{name}` is made, changed in a loop, and turned into an array or a number.
CONTAINERS = _forms("""
    4 {name} = []; {name}.append({s}); {name} = np.array({name})
    2 {name} = [({i}, 1)]; {name}.append(({k}, {i2})); {name} = np.array({name}[::-1])
    2 {name} = [0.5]; {name}.append({name}[-1] / 3 + {k}); {name} = np.array({name})
    1 {name} = [1, 2]; {name}.append({name}.pop() + {name}[{k} % 3 - 1]); {name} = np.array({name})
    1 {name} = [{i}]; {name} += [{k}]; {name} = np.array({name})
    1 {name} = [{v}[0]]; {name}.append({name}[-1] - {v}[{k}]); {name} = np.stack({name})
    1 {name} = dict(sum={x}); {name}["sum"] += {k}; {name} = {name}["sum"]
    1 {name} = Tally({x}); {name}.add({v}[{k}]); {name} = {name}.mean
""")

FORMS = {
    "e": ELEMENTWISE,
    "a": ARRAYS,
    "t": TARGETS,
    "m": MASKS,
    "j": INDICES,
    "s": SCALARS,
    "i": INTS,
    "c": CONDITIONS,
}
