"""Running a script as `python` does, or loading it for the sake of one of its functions."""

from __future__ import annotations

import builtins
import contextlib
import difflib
import importlib.util
import os
import sys
import traceback
import types
from collections.abc import Callable, Iterator, Sequence
from importlib.machinery import SourceFileLoader
from pathlib import Path
from typing import Any

import dy2st
from dy2st.scripts.instrumenting import Decorator, Instrumenter
from dy2st.scripts.source import UsageError, parse, read_bytes

_OUR_FILES = (os.path.dirname(dy2st.__file__) + os.sep, "<dy2st")
_INTERRUPTED = 130


class Script:
    """A file to run. `decorate` is applied to its array code, and to that of its siblings."""

    def __init__(
        self,
        path: Path,
        decorate: Decorator = lambda function: function,
        folder: Path | None = None,
    ) -> None:
        self.path = path / "__main__.py" if (path / "__main__.py").is_file() else path
        self.folder = folder or self.path.resolve().parent
        self.instrumenter = Instrumenter(self.folder, decorate)
        self._argv0 = str(path)

    def run(self, arguments: Sequence[str] = ()) -> int:
        """Run it as `__main__`, and give the exit status. Its traceback is printed, if it fails."""
        self._enter(arguments)
        return _exit_status(lambda: self._execute(self._new_module("__main__")))

    def load(self) -> types.ModuleType:
        """Run it as an imported module, so that its `__main__` block is left out."""
        self._enter([])
        is_free = self.path.stem not in sys.modules and self.path.stem.isidentifier()
        module = self._new_module(self.path.stem if is_free else "__script__")
        try:
            with contextlib.redirect_stdout(sys.stderr):  # the command's own result goes there
                self._execute(module)
        except UsageError:
            raise
        except (Exception, SystemExit) as error:
            raise UsageError(f"loading {self.path} failed: {describe_failure(error)}") from None
        return module

    @contextlib.contextmanager
    def contained(self) -> Iterator[None]:
        """Afterwards, the process is ready for another script."""
        lists: list[list[Any]] = [sys.argv, sys.path, sys.meta_path]
        contents = [list(items) for items in lists]
        modules, directory = dict(sys.modules), os.getcwd()
        try:
            yield
        finally:
            sys.argv, sys.path, sys.meta_path = lists
            for items, content in zip(lists, contents, strict=True):
                items[:] = content
            for name in set(sys.modules) - set(modules):
                file = getattr(sys.modules[name], "__file__", None)
                if name == "__script__" or self.instrumenter.owns(name, file):
                    del sys.modules[name]
            sys.modules["__main__"] = modules["__main__"]
            os.chdir(directory)

    def _enter(self, arguments: Sequence[str]) -> None:
        sys.argv[:] = [self._argv0, *arguments]
        if not sys.flags.safe_path:
            sys.path[0] = str(self.folder)
        self.instrumenter.install()

    def _new_module(self, name: str) -> types.ModuleType:
        module = types.ModuleType(name)
        file = str(self.path.absolute())
        vars(module).update(__file__=file, __cached__=None, __builtins__=builtins)
        module.__loader__ = SourceFileLoader(name, file)
        if os.path.isdir(self._argv0):
            module.__spec__ = importlib.util.spec_from_file_location(name, file)
            module.__package__ = ""
        return module

    def _execute(self, module: types.ModuleType) -> None:
        tree = parse(read_bytes(self.path), self.path)
        code = self.instrumenter.compile(tree, str(self.path.absolute()))
        sys.modules[module.__name__] = module
        exec(code, vars(module))


class ModuleScript(Script):
    """What `python -m NAME` runs. The modules beside it are those in the current directory."""

    def __init__(self, name: str, decorate: Decorator) -> None:
        super().__init__(Path("-m"), decorate, Path.cwd())
        self._name = name

    def _new_module(self, name: str) -> types.ModuleType:
        try:
            spec = importlib.util.find_spec(self._name)
            if spec and spec.submodule_search_locations is not None:
                spec = importlib.util.find_spec(f"{self._name}.__main__")
        except (ImportError, ValueError) as error:
            raise UsageError(f"cannot find the module {self._name}: {error}") from None
        if spec is None or not (spec.origin or "").endswith(".py"):
            raise UsageError(f"there is no module {self._name} with source to run")
        self.path = Path(str(spec.origin))
        sys.argv[0] = str(spec.origin)
        module = super()._new_module(name)
        vars(module).update(__spec__=spec, __package__=spec.parent, __cached__=spec.cached)
        return module


def split_target(target: str) -> tuple[Path, str | None]:
    """`SCRIPT[:FUNCTION]`. A colon may also be a part of the path."""
    path, colon, name = target.rpartition(":")
    if colon and not os.path.exists(target) and all(map(str.isidentifier, name.split("."))):
        return Path(path), name
    return Path(target), None


def find_function(module: types.ModuleType, name: str) -> Callable[..., Any]:
    """`name` may be dotted, as `model.forward` is."""
    found: Any = module
    for part in name.split("."):
        if not hasattr(found, part):
            known = [key for key in dir(found) if not key.startswith("__")]
            nearest = difflib.get_close_matches(part, known, n=1)
            hint = f". Did you mean `{nearest[0]}`?" if nearest else ""
            raise UsageError(f"{Path(str(module.__file__)).name} has no function `{name}`{hint}")
        found = getattr(found, part)
    if not callable(found):
        raise UsageError(f"`{name}` is a {type(found).__name__}, which cannot be called")
    return found  # type: ignore[no-any-return]


def describe_failure(error: BaseException) -> str:
    """An error of the user's code on one line, with the place where it was raised."""
    frames = traceback.extract_tb(_without_our_frames(error.__traceback__))
    place = f" ({frames[-1].filename}:{frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {error}{place}"


def _exit_status(run: Callable[[], None]) -> int:
    try:
        run()
    except UsageError:
        raise
    except SystemExit as leaving:
        if leaving.code is None or isinstance(leaving.code, int):
            return int(leaving.code or 0)
        print(leaving.code, file=sys.stderr)
        return 1
    except BaseException as error:
        error.__traceback__ = _without_our_frames(error.__traceback__)
        sys.excepthook(type(error), error, error.__traceback__)
        return _INTERRUPTED if isinstance(error, KeyboardInterrupt) else 1
    return 0


def _without_our_frames(entry: types.TracebackType | None) -> types.TracebackType | None:
    theirs = []
    while entry:
        if not entry.tb_frame.f_code.co_filename.startswith(_OUR_FILES):
            theirs.append(entry)
        entry = entry.tb_next
    for kept in reversed(theirs):
        entry = types.TracebackType(entry, kept.tb_frame, kept.tb_lasti, kept.tb_lineno)
    return entry
