"""The tokens of one line of a program's text."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import NamedTuple, NoReturn, TypeVar

_T = TypeVar("_T")

_ESCAPE = r"""\\(?:[\\'"nrt]|x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8})"""
_TOKEN = re.compile(
    rf"""\s*(?:
      (?P<string>b?(?:'(?:[ -&(-\[\]-~]|{_ESCAPE})*+'|"(?:[ !\#-\[\]-~]|{_ESCAPE})*+"))
    | (?P<float>\d+(?:\.\d+(?:e[-+]?\d+)?|e[-+]?\d+))
    | (?P<integer>\d+)
    | (?P<name>[A-Za-z_]\w*)
    | (?P<value>%\w+)
    | (?P<label>\^\w+)
    | (?P<reference>@\w+(?:\.\w+)*)
    | (?P<mark>>=|[-+*?:,=()\[\]{{}}<>])
    | (?P<end>\#.*|$)
    | (?P<stray>.)
    )""",
    re.ASCII | re.VERBOSE,
)
_LONGEST_QUOTE = 40


class ParseError(ValueError):
    """Text that is not a program."""

    def __init__(self, line: int, cause: str) -> None:
        super().__init__(line, cause)
        self.line = line
        self.cause = cause

    def __str__(self) -> str:
        return f"line {self.line}: {self.cause}"


class Token(NamedTuple):
    kind: str
    text: str


class Line:
    """A cursor over the tokens of one line, of which `next` is the first that is unread."""

    def __init__(self, number: int, text: str) -> None:
        self.number = number
        self._matches = _TOKEN.finditer(text)
        self.next = self._read()

    def _read(self) -> Token:
        match = next(self._matches)
        assert match.lastgroup is not None
        return Token(match.lastgroup, match[match.lastgroup])

    def fail(self, cause: str) -> NoReturn:
        raise ParseError(self.number, cause)

    def unexpected(self, wanted: str) -> NoReturn:
        found = "the end of the line" if self.at_end else ascii(self.next.text[:_LONGEST_QUOTE])
        self.fail(f"expected {wanted}, found {found}")

    @property
    def at_end(self) -> bool:
        return self.next.kind == "end"

    def take(self, kind: str, wanted: str) -> str:
        """The text of the next token, which must be of this kind. `wanted` is for the error."""
        if self.next.kind != kind:
            self.unexpected(wanted)
        text, self.next = self.next.text, self._read()
        return text

    def skip(self, text: str) -> bool:
        """Read a mark or a word if it comes next."""
        found = self.next.text == text
        if found:
            self.next = self._read()
        return found

    def expect(self, text: str) -> None:
        if not self.skip(text):
            self.unexpected(f"'{text}'")

    def expect_end(self) -> None:
        if not self.at_end:
            self.unexpected("the end of the line")

    def items(self, read: Callable[[], _T], closing: str) -> list[_T]:
        """Items between commas, up to a closing mark."""
        items: list[_T] = []
        while not self.skip(closing):
            if items and not self.skip(","):
                self.unexpected(f"',' or '{closing}'")
            items.append(read())
        return items

    def integer(self) -> int:
        sign = -1 if self.skip("-") else 1
        return sign * int(self.take("integer", "an integer"))

    def string(self) -> str | bytes:
        text = self.take("string", "a quoted string")
        decoded = text.removeprefix("b")[1:-1].encode("ascii").decode("unicode_escape")
        return decoded.encode("latin-1") if text.startswith("b") else decoded
