"""NumPy's error state. The tracer models what entering and leaving one does."""

from __future__ import annotations

from typing import Any

import numpy as np

from dy2st.numpy_api.capture import Unsupported
from dy2st.numpy_api.host import host
from dy2st.numpy_api.registry import implements
from dy2st_ops.library.host import Effect


@implements(np.errstate)
def errstate(**modes: Any) -> Any:
    for event, mode in modes.items():
        if not (mode is None or (isinstance(mode, str) and mode in ("ignore", "warn", "raise"))):
            raise Unsupported(
                f"`np.errstate({event}={mode!r})` needs NumPy to do the arithmetic",
                "use 'ignore', 'warn' or 'raise'",
            )
    # Ordered, because each object can be entered only once.
    return host(np.errstate, [], modes, returns=np.errstate, effect=Effect.ORDERED)


@implements(np.geterr)
def geterr() -> Any:
    return host(np.geterr, [], returns=dict, effect=Effect.ORDERED)
