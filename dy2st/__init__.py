"""A dynamic-to-static compiler for NumPy: unchanged code, the same answer, native speed."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dy2st import ops as ops
    from dy2st import testing as testing
    from dy2st.autodiff.inlined.custom import custom_vjp as custom_vjp
    from dy2st.autodiff.inlined.transforms import grad as grad
    from dy2st.autodiff.inlined.transforms import stop_gradient as stop_gradient
    from dy2st.autodiff.inlined.transforms import value_and_grad as value_and_grad
    from dy2st.autodiff.inlined.transforms import vjp as vjp
    from dy2st.explaining.explain import explain as explain
    from dy2st.export.onnx.exporting import export_onnx as export_onnx
    from dy2st.export.saving import save as save
    from dy2st.static.errors import CaptureError as CaptureError
    from dy2st.static.function import not_to_static as not_to_static
    from dy2st.static.function import to_static as to_static
    from dy2st.static.gate import enable_to_static as enable_to_static
    from dy2st.static.input_spec import InputSpec as InputSpec
    from dy2st.verification.verifier import verify as verify
    from dy2st_runtime import load as load

__version__ = "0.1.0"

# Each name is imported when it is first used, so that `dy2st run` starts a script before NumPy.
_HOMES = {
    "CaptureError": "dy2st.static.errors",
    "InputSpec": "dy2st.static.input_spec",
    "enable_to_static": "dy2st.static.gate",
    "explain": "dy2st.explaining.explain",
    "export_onnx": "dy2st.export.onnx.exporting",
    "load": "dy2st_runtime",
    "save": "dy2st.export.saving",
    "not_to_static": "dy2st.static.function",
    "ops": "dy2st.ops",
    "testing": "dy2st.testing",
    "custom_vjp": "dy2st.autodiff.inlined.custom",
    "grad": "dy2st.autodiff.inlined.transforms",
    "stop_gradient": "dy2st.autodiff.inlined.transforms",
    "value_and_grad": "dy2st.autodiff.inlined.transforms",
    "vjp": "dy2st.autodiff.inlined.transforms",
    "to_static": "dy2st.static.function",
    "verify": "dy2st.verification.verifier",
}

__all__ = list(_HOMES)


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})


if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'dy2st' has no attribute {name!r}")
        home = importlib.import_module(_HOMES[name])
        globals()[name] = value = getattr(home, name, home)
        return value
