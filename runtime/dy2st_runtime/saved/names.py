"""The functions and classes that a saved program may name. The lists only ever grow.

A name is the one that users write, so that it holds when a library moves a function.
"""

from __future__ import annotations

import builtins
import functools
import pkgutil
import sys
from collections import defaultdict
from typing import Any

import numpy as np

from dy2st_ops.library.host import Effect
from dy2st_ops.text.references import reference_to

_SERIES = {"chebyshev": "cheb", "legendre": "leg", "laguerre": "lag", "hermite": "herm"}
_SERIES |= {"hermite_e": "herme"}
_ON_SERIES = ("add", "der", "fit", "gauss", "int", "mul", "sub", "val", "vander")

_READING = {
    "builtins": "ascii bin bool complex float format hex int len list oct pow range repr round"
    " sorted str tuple",
    "builtins.float": "as_integer_ratio hex",
    "builtins.int": "as_integer_ratio bit_count bit_length",
    "builtins.list": "copy",
    "builtins.str": "join",
    "dy2st_runtime.shadows": "are_apart cells_like reads_before_writing same_cells",
    "math": "ceil comb dist factorial floor frexp fsum gamma gcd hypot isqrt lcm ldexp lgamma modf"
    " nextafter perm remainder trunc ulp",
    "numpy": "argpartition argsort array array_equiv asarray asarray_chkfinite bartlett blackman"
    " block broadcast_arrays choose column_stack concatenate convolve corrcoef correlate cov delete"
    " digitize dstack ediff1d einsum geomspace gradient hamming hanning histogram histogram2d"
    " histogram_bin_edges hstack i0 insert interp intersect1d iscomplexobj isin kaiser lexsort"
    " median nan_to_num nanmedian nanpercentile nanquantile packbits pad partition percentile"
    " polyadd polyder polyfit polyint polymul polysub polyval quantile ravel ravel_multi_index"
    " repeat resize round searchsorted setdiff1d setxor1d sort sort_complex stack tril_indices"
    " trim_zeros triu_indices union1d unique unique_all unique_counts unique_inverse unique_values"
    " unpackbits unwrap vander vstack",
    "numpy.fft": "fft fft2 fftfreq fftn fftshift hfft ifft ifft2 ifftn ifftshift ihfft irfft"
    " irfft2 irfftn rfft rfft2 rfftfreq rfftn",
    "numpy.lib.stride_tricks": "sliding_window_view",
    "numpy.linalg": "cholesky cond det eig eigh eigvals eigvalsh inv lstsq matrix_power"
    " matrix_rank multi_dot norm pinv qr slogdet solve svd tensorinv tensorsolve",
    "numpy.ndarray": "tolist view",
    "numpy.ufunc": "accumulate reduce reduceat",
    "numpy.polynomial.polynomial": "polyadd polyder polyfit polyint polymul polysub polyval"
    " polyvander",
    "operator": "add contains eq getitem mod mul ne",
    "scipy.special": "comb factorial logsumexp perm polygamma",
    **{
        f"numpy.polynomial.{module}": " ".join(prefix + operation for operation in _ON_SERIES)
        for module, prefix in _SERIES.items()
    },
}
_WRITING_FIRST = {
    "builtins.list": "clear extend insert reverse sort",
    "dy2st_runtime.shadows": "add_to_items",
    "numpy": "fill_diagonal place put putmask",
    "numpy.ndarray": "partition sort",
    "operator": "delitem setitem",
}
_UFUNCS_OF_SCIPY = {
    "scipy.special": "beta betainc betaln binom boxcox entr erf erfc erfcinv erfcx erfinv exp1"
    " expi expit expm1 gamma gammainc gammaincc gammaln huber i0 i0e i1 i1e iv j0 j1 jv k0 k1"
    " kl_div kv log1p log_expit log_ndtr logit ndtr ndtri psi rel_entr xlog1py xlogy y0 y1 yv"
}


def _listed(table: dict[str, str]) -> list[str]:
    return [f"{home}.{name}" for home, names in table.items() for name in names.split()]


# What a host op may call, and the effect that it must then declare. Any will do for the others.
FUNCTIONS: dict[str, Effect | None] = {
    **dict.fromkeys(_listed(_READING)),
    **dict.fromkeys(_listed(_WRITING_FIRST), Effect.WRITES_FIRST),
    "builtins.list.pop": Effect.ORDERED,
}
_IMPORTED = frozenset([*FUNCTIONS, *_listed(_UFUNCS_OF_SCIPY)])


@functools.cache
def _at_hand() -> dict[str, Any]:
    """NumPy's ufuncs and scalar types, and the usual exceptions."""
    named: dict[str, Any] = {
        f"numpy.{name}": value
        for name, value in vars(sys.modules["numpy._core.umath"]).items()
        if isinstance(value, np.ufunc) and name == value.__name__ and not name.startswith("_")
    }
    errors = np.linalg.LinAlgError, np.exceptions.AxisError
    for cls in (*vars(builtins).values(), *errors, *np.sctypeDict.values()):
        if isinstance(cls, type) and issubclass(cls, Exception | np.number | np.bool_):
            named[reference_to(cls)] = cls
    return named


@functools.cache
def _by_last_part() -> dict[str, list[str]]:
    found = defaultdict(list)
    for name in sorted([*_IMPORTED, *_at_hand()]):
        found[name.rpartition(".")[2]].append(name)
    return dict(found)


def resolve(name: str) -> Any:
    """Raises LookupError for a name that is not on the lists."""
    return pkgutil.resolve_name(name) if name in _IMPORTED else _at_hand()[name]


def name_of(value: Any) -> str:
    """The reverse of `resolve`, or an empty string."""
    names = _by_last_part().get(getattr(value, "__name__", ""), ())
    loaded = (n for n in names if not n.startswith("scipy") or "scipy.special" in sys.modules)
    return next((name for name in loaded if resolve(name) is value), "")


def nearest_error(cls: type[BaseException]) -> type[Exception]:
    """The class itself, or the first of its bases that a file can name."""
    return next(filter(name_of, cls.__mro__), Exception)
