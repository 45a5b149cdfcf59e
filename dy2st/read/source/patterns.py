"""The patterns of a `match` statement."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from dy2st.read import intrinsics
from dy2st.read.builder import NONE, Label
from dy2st.read.flow import Literal
from dy2st.read.source.expressions import ExpressionReader


class Mismatch(NamedTuple):
    """Where to go when a pattern fails, and how much of the stack to take there."""

    label: Label
    depth: int


class PatternReader(ExpressionReader):
    def match_pattern(self, pattern: ast.pattern, mismatch: Mismatch) -> list[str]:
        """Replace the subject by the values that the pattern captures, and return their names."""
        self.line = pattern.lineno
        match pattern:
            case ast.MatchValue(value):
                self.visit(value)
                self._require(mismatch, operator.eq, 2)
                return []
            case ast.MatchSingleton(value):
                self.push_literal(value)
                self._require(mismatch, operator.is_, 2)
                return []
            case ast.MatchAs(None, None) | ast.MatchStar(None):
                self.pop()
                return []
            case ast.MatchAs(None, str(name)) | ast.MatchStar(str(name)):
                return [name]
            case ast.MatchAs(ast.pattern() as inner, str(name)):
                self.copy()
                return [*self._match_part(inner, mismatch), name]
            case ast.MatchOr(alternatives):
                return self._match_any(alternatives, mismatch)
            case ast.MatchSequence(items):
                return self._match_sequence(items, mismatch)
            case ast.MatchMapping():
                return self._match_mapping(pattern, mismatch)
            case ast.MatchClass(cls, positional, keywords, by_keyword):
                self.visit(cls)
                self.push_literal(len(positional))
                self.push_literal(tuple(keywords))
                self.reduce(intrinsics.match_class, 4)
                self._require_some(mismatch)
                return self._match_items([*positional, *by_keyword], mismatch)
        raise self.refuse(f"it has syntax that flow lacks ({type(pattern).__name__})")

    def _require(self, mismatch: Mismatch, test: Callable[..., Any], count: int) -> None:
        self.reduce(test, count)
        self.branch(mismatch.label, when=False, dropping=len(self.stack) - 1 - mismatch.depth)

    def _require_some(self, mismatch: Mismatch) -> None:
        self.copy()
        self.stack.append(NONE)
        self._require(mismatch, operator.is_not, 2)

    def _require_length(self, mismatch: Mismatch, compare: Callable[..., Any], count: int) -> None:
        self.apply(len, self.peek())
        self.push_literal(count)
        self._require(mismatch, compare, 2)

    def _match_part(self, pattern: ast.pattern, mismatch: Mismatch) -> list[str]:
        """Match the top slot, and bring the whole that it came from back to the top."""
        names = self.match_pattern(pattern, mismatch)
        self.stack.append(self.stack.pop(-len(names) - 1))
        return names

    def _match_items(self, patterns: Sequence[ast.pattern], mismatch: Mismatch) -> list[str]:
        """Pop a tuple, and match a pattern to each of its items."""
        names = []
        for index, pattern in enumerate(patterns):
            if not _is_wildcard(pattern):
                self.push_item(index)
                names += self._match_part(pattern, mismatch)
        self.pop()
        return names

    def _match_any(self, alternatives: list[ast.pattern], mismatch: Mismatch) -> list[str]:
        matched, depth = Label(), len(self.stack)
        order: list[str] = []
        for alternative in alternatives:
            otherwise = Label()
            self.copy()
            names = self.match_pattern(alternative, Mismatch(otherwise, depth))
            order = order or names
            captured = dict(zip(names, self.pop_many(len(names)), strict=True))
            self.stack[-1:] = [captured[name] for name in order]
            self.jump(matched)
            self.place(otherwise)
        del self.stack[mismatch.depth :]
        self.jump(mismatch.label)
        self.place(matched)
        return order

    def _match_sequence(self, items: list[ast.pattern], mismatch: Mismatch) -> list[str]:
        is_starred = [isinstance(item, ast.MatchStar) for item in items]
        self.copy()
        self._require(mismatch, intrinsics.is_sequence, 1)
        if True not in is_starred:
            self._require_length(mismatch, operator.eq, len(items))
        elif len(items) > 1:
            self._require_length(mismatch, operator.ge, len(items) - 1)

        if True in is_starred and _is_wildcard(items[is_starred.index(True)]):
            return self._match_ends(items, is_starred.index(True), mismatch)
        if not all(map(_is_wildcard, items)):
            self.unpack_for(is_starred)
        return self._match_items(items, mismatch)

    def _match_ends(self, items: list[ast.pattern], star: int, mismatch: Mismatch) -> list[str]:
        """Around `*_`, a sequence is indexed and not iterated."""
        names = []
        for index, item in enumerate(items):
            if _is_wildcard(item):
                continue
            self.copy()
            if index < star:
                self.push_literal(index)
            else:
                self.apply(len, self.peek())
                self.apply(operator.sub, self.pop(), Literal(len(items) - index))
            self.reduce(operator.getitem, 2)
            names += self._match_part(item, mismatch)
        self.pop()
        return names

    def _match_mapping(self, pattern: ast.MatchMapping, mismatch: Mismatch) -> list[str]:
        self.copy()
        self._require(mismatch, intrinsics.is_mapping, 1)
        if pattern.keys:
            self._require_length(mismatch, operator.ge, len(pattern.keys))
        self.visit_all(pattern.keys)
        self.build_tuple(len(pattern.keys))
        self.apply(intrinsics.match_keys, self.peek(2), self.peek())
        self._require_some(mismatch)
        names = self._match_items(pattern.patterns, mismatch)

        captured = self.pop_many(len(names))
        subject, keys = self.pop_many(2)
        self.stack += captured
        if pattern.rest is None:
            return names
        self.stack += [subject, keys]
        self.reduce(intrinsics.remaining_items, 2)
        return [*names, pattern.rest]


def _is_wildcard(pattern: ast.pattern) -> bool:
    return isinstance(pattern, ast.MatchAs | ast.MatchStar) and pattern.name is None
