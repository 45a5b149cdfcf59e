"""A generator object whose body is a frame of flow."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Generator
from types import CodeType, GeneratorType
from typing import Any, NoReturn

from dy2st.evaluate.frame import Frame
from dy2st.evaluate.machine import Machine
from dy2st.evaluate.stand_ins import drop_own_traceback_entries

_NO_CODE = compile("", "<finished>", "exec")


class FlowGenerator(Generator[Any, Any, Any]):
    """`frame` is None once it has finished. While suspended, the frame stands at its `Yield`."""

    __slots__ = ("__weakref__", "frame", "running", "started")

    def __init__(self) -> None:
        self.frame: Frame | None = None
        self.started = False
        self.running = False

    def __repr__(self) -> str:
        name = f" {self.frame.flow.code.co_qualname}" if self.frame else ""
        return f"<generator object{name} at {id(self):#x}>"

    # What `isinstance` and `inspect` ask. NumPy's `sum` would take it for a single object else.
    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return GeneratorType

    @property
    def gi_code(self) -> CodeType:
        return self.frame.flow.code if self.frame else _NO_CODE

    @property
    def gi_frame(self) -> Frame | None:
        return self.frame

    @property
    def gi_running(self) -> bool:
        return self.running

    @property
    def gi_suspended(self) -> bool:
        return self.frame is not None and self.started and not self.running

    def __reduce__(self) -> NoReturn:
        raise TypeError("cannot pickle 'generator' object")

    def __next__(self) -> Any:
        return self.send(None)

    def send(self, value: Any, /) -> Any:
        if self.frame is None:
            raise StopIteration
        is_suspended = self.started
        if not is_suspended and value is not None:
            raise TypeError("can't send non-None value to a just-started generator")
        machine = self._activate(self.frame)
        if is_suspended:
            machine.resume(value)
        return machine.finish()

    def throw(self, /, *arguments: Any) -> Any:
        exception = _exception_to_throw(arguments)
        if self.frame is None or not self.started:
            idle = _catching([])  # none of its handlers is active yet either
            if self.frame is None:
                idle.close()
            self.frame = None
            return idle.throw(exception)
        machine = self._activate(self.frame)
        machine.throw(exception)
        return machine.finish()

    def close(self) -> Any:
        try:
            self.throw(GeneratorExit)
        except GeneratorExit:
            return None
        except StopIteration as stop:
            return stop.value if sys.version_info >= (3, 13) else None
        raise RuntimeError("generator ignored GeneratorExit")

    def __del__(self) -> None:
        if self.gi_suspended:
            self.close()

    def _activate(self, frame: Frame) -> Machine:
        if self.running:
            raise ValueError("generator already executing")
        self.started = self.running = True
        frame.generator = self
        return Machine([frame])


FlowGenerator.__name__ = "generator"  # as Python's errors have it


def _exception_to_throw(arguments: tuple[Any, ...]) -> BaseException:
    """A real generator is left to make it, or to refuse the arguments."""
    caught: list[BaseException] = []
    catcher = _catching(caught)
    next(catcher)
    with contextlib.suppress(StopIteration):
        catcher.throw(*arguments)
    drop_own_traceback_entries(caught[0])
    return caught.pop()


def _catching(caught: list[BaseException]) -> Generator[None, None, None]:
    try:
        yield
    except BaseException as exception:
        caught.append(exception)
