"""A script that shows a mismatch again. Small arguments are in its text, and the rest beside it."""

from __future__ import annotations

import os
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from dy2st.verification.calls import Arguments
from dy2st.verification.snapshot import owner_of

_MOST_ELEMENTS = 64
_SCRIPT = '''\
"""Shows a difference that `dy2st.verify` found. It exits with 1 for as long as that lasts."""

import pickle
import sys
from pathlib import Path

import numpy as np
from numpy import inf, nan

import dy2st

sys.path += {folders!r}
saved = pickle.loads(Path(__file__).with_name("objects.pickle").read_bytes())
{arrays}
args = {args}
options = {options}

report = dy2st.verify(saved[0], *args, **options)
print(report)
sys.exit(not report.ok)
'''


def write_reproducer(
    function: Any, arguments: Arguments, options: Mapping[str, Any], parent: Path | None
) -> Path:
    """In a new folder under `parent`, or under the temporary folder."""
    import cloudpickle

    writer = _Writer([function])
    args = writer.text(arguments.args)
    settings = writer.text({"kwargs": arguments.kwargs, **options})
    pickled = cloudpickle.dumps(writer.saved)
    folders = [os.path.abspath(path) for path in sys.path if not path.startswith(sys.base_prefix)]
    arrays = "".join(f"\n{line}" for line in writer.lines)
    if parent:
        parent.mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix="dy2st-mismatch-", dir=parent))
    (folder / "objects.pickle").write_bytes(pickled)
    script = _SCRIPT.format(folders=folders, arrays=arrays, args=args, options=settings)
    (folder / "reproduce.py").write_text(script, encoding="utf-8")
    return folder / "reproduce.py"


def summary(value: Any) -> str:
    """An argument on one line."""
    if type(value) is np.ndarray:
        layout = "" if value.flags.c_contiguous else f" with strides {value.strides}"
        values = " ".join(np.array2string(value, separator=", ", threshold=8, edgeitems=2).split())
        return f"{value.dtype}{list(value.shape)}{layout} {values}"
    if type(value) is dict:
        return f"{{{', '.join(f'{key!r}: {summary(item)}' for key, item in value.items())}}}"[:200]
    if type(value) in (list, tuple):
        return f"[{', '.join(map(summary, value[:20]))}]"[:200]
    return repr(value)[:200]


class _Writer:
    def __init__(self, saved: list[Any]) -> None:
        self.saved = saved
        self.lines: list[str] = []
        self._names: dict[int, str] = {}

    def text(self, value: Any) -> str:
        if value is None or type(value) in (bool, int, float, str):
            return repr(value)
        if type(value) is tuple:
            return f"({''.join(f'{self.text(item)}, ' for item in value).rstrip()})"
        if type(value) is list and len(value) <= _MOST_ELEMENTS:
            return f"[{', '.join(map(self.text, value))}]"
        if type(value) is dict:
            return f"{{{', '.join(f'{self.text(k)}: {self.text(v)}' for k, v in value.items())}}}"
        return self._array(value) if type(value) is np.ndarray else self._saved(value)

    def _saved(self, value: Any) -> str:
        self.saved.append(value)
        return f"saved[{len(self.saved) - 1}]"

    def _array(self, array: Any) -> str:
        if id(array) not in self._names:
            made = self._making(array)
            self._names[id(array)] = name = f"array{len(self._names)}"
            self.lines.append(f"{name} = {made}")
            if not array.flags.writeable:
                self.lines.append(f"{name}.flags.writeable = False")
        return self._names[id(array)]

    def _making(self, array: Any) -> str:
        """A view is made again on the same memory, so that its strides and overlaps are kept."""
        owner, dtype = owner_of(array), repr(array.dtype.name)
        if array.dtype.kind not in "biufc" or not array.dtype.isnative:
            return self._saved(array)
        is_view = type(owner) is np.ndarray and owner is not array and owner.flags.forc
        if (is_view and array.size and owner.size > array.size) or (
            is_view and array.strides != owner.strides
        ):
            offset = array.ctypes.data - owner.ctypes.data if array.size else 0
            memory = f"{self._array(owner)}.ravel('K')"
            return f"np.ndarray({array.shape}, {dtype}, {memory}, {offset}, {array.strides})"
        if not 0 < array.size <= _MOST_ELEMENTS or array.dtype.kind == "c" or array.itemsize > 8:
            return self._saved(array)
        order = "" if array.flags.c_contiguous else ", order='F'"
        return f"np.array({array.tolist()}, {dtype}{order})"
