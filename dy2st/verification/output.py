"""Takes what a call prints."""

from __future__ import annotations

import contextlib
import contextvars
import io
import threading
from collections.abc import Callable, Iterator
from typing import Any, TextIO

_IS_ALONE = contextvars.ContextVar("is_alone", default=False)


@contextlib.contextmanager
def this_thread_alone() -> Iterator[None]:
    """For calls that are known to use no other thread: what those print is then left to them."""
    token = _IS_ALONE.set(True)
    try:
        yield
    finally:
        _IS_ALONE.reset(token)


class Recorder:
    """Its `stand_in` replaces `stream`, which is None in a program without a console."""

    def __init__(self, stream: TextIO | None, *, passes_on: bool = False) -> None:
        self._stream: Any = stream
        self._passes_on = passes_on and stream is not None
        self._caller = threading.get_ident() if stream is not None and _IS_ALONE.get() else None
        self._parts: list[str] = []
        self._encoding = getattr(stream, "encoding", None) or "utf-8"
        # Of one of those very classes, to which `print` is no graph break.
        self.stand_in: TextIO
        if stream is None or hasattr(stream, "buffer"):
            self.stand_in = io.TextIOWrapper(_Buffer(self._write_bytes), self._encoding)
        else:
            self.stand_in = io.StringIO()
            vars(self.stand_in)["getvalue"] = self._value
        shared = ("flush", "fileno", "isatty", *(["reconfigure"] if passes_on else []))
        methods = {name: getattr(stream, name) for name in shared if hasattr(stream, name)}
        # The collector closes it, and that would flush a stream which may be closed by then.
        vars(self.stand_in).update(methods, write=self._write, close=lambda: None)

    @property
    def text(self) -> str:
        return "".join(self._parts)

    def _value(self) -> str:
        return str(self._stream.getvalue()) + ("" if self._passes_on else self.text)

    def _write(self, text: str) -> int:
        if not isinstance(text, str):
            raise TypeError(f"write() argument must be str, not {type(text).__name__}")
        if self._record(text):
            self._stream.write(text)
        return len(text)

    def _write_bytes(self, data: bytes) -> None:
        if self._record(data.decode(self._encoding, "surrogateescape")):
            self._stream.buffer.write(data)

    def _record(self, text: str) -> bool:
        """Gives whether it goes on to the stream."""
        if self._caller not in (None, threading.get_ident()):
            return True
        self._parts.append(text)
        return self._passes_on


class _Buffer(io.BufferedIOBase):
    name = "<stand-in>"

    def __init__(self, take: Callable[[bytes], None]) -> None:
        super().__init__()
        self._take = take

    def writable(self) -> bool:
        return True

    def write(self, data: Any, /) -> int:
        written = memoryview(data).tobytes()
        self._take(written)
        return len(written)
