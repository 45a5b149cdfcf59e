"""Symbolic sizes in one normal form: sums of products over atoms.

A size is a plain `int` whenever it is constant, so type rules read the same on real shapes.
Equal normal forms are equal sizes. Unequal ones may still be equal at run time, so the questions
here answer True only for what they can prove.
"""

from __future__ import annotations

import functools
import itertools
import math
import operator
import weakref
from collections.abc import Callable, Iterable, Mapping
from typing import TypeAlias

# Symbols and values are numbered by one counter, so that "older than this point" has a meaning.
next_serial: Callable[[], int] = itertools.count().__next__


class Atom:
    """An indivisible factor. Atoms are unique, and compare by identity."""

    __slots__ = ("__weakref__", "least", "serial", "symbols", "weight")

    least: int | None
    symbols: frozenset[Symbol]
    weight: int  # how many atoms its text would spell out

    def __init__(self, least: int | None) -> None:
        self.serial = next_serial()
        self.least = least


class Symbol(Atom):
    """`bounds` are sizes of older symbols, the lowest and the highest that it can be."""

    __slots__ = ("bounds", "name")

    def __init__(self, least: int | None, name: str | None, bounds: Bounds | None = None) -> None:
        super().__init__(least)
        self.name = name
        self.bounds = bounds
        self.symbols = frozenset([self])
        self.weight = 1


class Application(Atom):
    __slots__ = ("arguments", "function")

    def __init__(self, function: str, arguments: tuple[Size, ...], least: int | None) -> None:
        super().__init__(least)
        self.function = function
        self.arguments = arguments
        self.symbols = _NO_SYMBOLS.union(*map(symbols_of, arguments))
        self.weight = 1 + sum(map(weight_of, arguments))


Product: TypeAlias = tuple[Atom, ...]
Terms: TypeAlias = dict[Product, int]


class Expression:
    """A size that is not constant: a coefficient for each product of atoms."""

    __slots__ = ("_hash", "_symbols", "terms")

    def __init__(self, terms: Terms) -> None:
        self.terms = terms
        # Most expressions are steps of a proof, and are never asked for these.
        self._symbols: frozenset[Symbol] | None = None
        self._hash: int | None = None

    @property
    def symbols(self) -> frozenset[Symbol]:
        if self._symbols is None:
            self._symbols = _NO_SYMBOLS.union(*[a.symbols for p in self.terms for a in p])
        return self._symbols

    def __hash__(self) -> int:
        if self._hash is None:
            self._hash = hash(frozenset(self.terms.items()))
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Expression) and self.terms == other.terms

    def __repr__(self) -> str:
        return format_size(self, lambda symbol: symbol.name or f"s{symbol.serial}")

    def __add__(self, other: Size) -> Size:
        return self._plus(1, other)

    def __sub__(self, other: Size) -> Size:
        return self._plus(-1, other)

    def _plus(self, factor: int, other: Size) -> Size:
        terms = dict(self.terms)
        for product, coefficient in terms_of(other).items():
            terms[product] = terms.get(product, 0) + factor * coefficient
        return _from_terms(terms)

    def __mul__(self, other: Size) -> Size:
        if not isinstance(other, Expression):
            return (
                self if other == 1 else _from_terms({p: c * other for p, c in self.terms.items()})
            )
        terms: Terms = {}
        for (left, a), (right, b) in itertools.product(self.terms.items(), other.terms.items()):
            product = tuple(sorted(left + right, key=_age))
            terms[product] = terms.get(product, 0) + a * b
        return _from_terms(terms)

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> Size:
        return self * -1

    def __rsub__(self, other: Size) -> Size:
        return -self + other


Size: TypeAlias = int | Expression
Shape: TypeAlias = tuple[Size, ...]
Bounds: TypeAlias = tuple[Size | None, Size | None]

_NO_SYMBOLS: frozenset[Symbol] = frozenset()
_age = operator.attrgetter("serial")
_applications: weakref.WeakValueDictionary[object, Application] = weakref.WeakValueDictionary()


def symbol(least: int | None = 0, name: str | None = None) -> Expression:
    """A new unknown that is at least `least`, or any integer if that is None."""
    return Expression({(Symbol(least, name),): 1})


def symbol_between(low: Size | None, high: Size | None) -> Expression:
    """A new unknown, which may be either of its bounds."""
    least = None if low is None else lower_bound(low)
    return Expression({(Symbol(least, None, (low, high)),): 1})


def terms_of(size: Size) -> Terms:
    return size.terms if isinstance(size, Expression) else {(): size}


def symbols_of(size: Size | None) -> frozenset[Symbol]:
    return size.symbols if isinstance(size, Expression) else _NO_SYMBOLS


def weight_of(size: Size) -> int:
    return sum(atom.weight for product in terms_of(size) for atom in product)


def as_atom(size: Size | None) -> Atom | None:
    if isinstance(size, Expression) and len(size.terms) == 1:
        [(product, coefficient)] = size.terms.items()
        if coefficient == 1 and len(product) == 1:
            return product[0]
    return None


def as_symbol(size: Size | None) -> Symbol | None:
    atom = as_atom(size)
    return atom if isinstance(atom, Symbol) else None


def product_of(sizes: Iterable[Size]) -> Size:
    result: Size = 1
    for size in sizes:
        result = result * size
    return result


def _from_terms(terms: Terms) -> Size:
    if 0 in terms.values():
        terms = {product: coefficient for product, coefficient in terms.items() if coefficient}
    return Expression(terms) if any(terms) else terms.get((), 0)


def _apply(function: str, arguments: Iterable[Size], least: int | None) -> Expression:
    arguments = tuple(arguments)
    unordered = function in ("min", "max", "broadcast")
    key = function, frozenset(arguments) if unordered else arguments
    atom = _applications.get(key)
    if atom is None:
        atom = _applications[key] = Application(function, arguments, least)
    return Expression({(atom,): 1})


def lower_bound(size: Size) -> int | None:
    bound = 0
    for product, coefficient in terms_of(size).items():
        leasts = [atom.least for atom in product if atom.least is not None]
        if len(leasts) < len(product) or (product and coefficient < 0):
            return None
        if len(leasts) > 1 and min(leasts) < 0:
            return None
        bound += coefficient * math.prod(leasts)
    return bound


@functools.lru_cache(maxsize=4096)
def at_most(small: Size, large: Size) -> bool:
    """Whether `small <= large` provably holds."""
    return _nonnegative(large - small, depth=2)


@functools.lru_cache(maxsize=4096)
def differ(left: Size, right: Size) -> bool:
    """Whether `left != right` provably holds."""
    return at_most(left + 1, right) or at_most(right + 1, left)


def _nonnegative(size: Size, depth: int) -> bool:
    if isinstance(size, int):
        return size >= 0
    bound = lower_bound(size)
    if bound is not None and bound >= 0:
        return True
    if any(len(product) > 1 for product in size.terms) and _grows_from_its_least(size):
        return True
    for product, coefficient in size.terms.items() if depth else ():
        match product:
            case [Application(function="min" | "max" as function, arguments=arguments)]:
                rest = size - Expression({product: coefficient})
                cases = (_nonnegative(rest + coefficient * a, depth - 1) for a in arguments)
                return any(cases) if (function == "max") == (coefficient > 0) else all(cases)
    weaker = _without_youngest_bounded(size)
    return weaker is not None and _nonnegative(weaker, depth)


def _without_youngest_bounded(size: Expression) -> Size | None:
    """A size that has one atom replaced by a bound, and is negative if this one is."""
    linear = [(product[0], factor) for product, factor in size.terms.items() if len(product) == 1]
    for atom, factor in sorted(linear, key=lambda term: -term[0].serial):
        rest = size - Expression({(atom,): factor})
        match atom:
            case Symbol(bounds=(low, high)) if (bound := low if factor > 0 else high) is not None:
                return rest + factor * bound
            case Application(function="floordiv", arguments=(dividend, int(divisor))) if (
                divisor > 0
            ):
                return rest * divisor + factor * (dividend - (divisor - 1) * (factor > 0))
            case Application(function="mod", arguments=(_, divisor)) if factor < 0 and at_most(
                1, divisor
            ):
                return rest + factor * (divisor - 1)
    return None


def _grows_from_its_least(size: Expression) -> bool:
    """Count each atom from its least value: then `n * m - m` has no negative coefficient."""
    shifted: Size = 0
    for product, coefficient in size.terms.items():
        term: Size = coefficient
        for atom in product:
            if atom.least is None:
                return False
            term = term * (Expression({(atom,): 1}) + atom.least)
        shifted = shifted + term
    return min(terms_of(shifted).values()) >= 0


def _cancel(dividend: Size, divisor: Size) -> tuple[Size, Size, Size]:
    """Both sizes without their common factor, and that factor."""
    terms = [*terms_of(dividend).items(), *terms_of(divisor).items()]
    number = math.gcd(*(coefficient for _, coefficient in terms))
    atoms = list(terms[0][0])
    for product, _ in terms:
        atoms = _without(atoms, _without(atoms, product))

    def reduced(size: Size) -> Size:
        return _from_terms(
            {tuple(_without(p, atoms)): c // number for p, c in terms_of(size).items()}
        )

    return reduced(dividend), reduced(divisor), _from_terms({tuple(atoms): number})


def _without(atoms: Iterable[Atom], removed: Iterable[Atom]) -> list[Atom]:
    rest = list(atoms)
    for atom in removed:
        if atom in rest:
            rest.remove(atom)
    return rest


def floordiv(dividend: Size, divisor: Size) -> Size:
    """Python's `//`. A check stands guard over the divisor, so 0 may give anything: it gives 0."""
    if divisor == 0 or dividend == 0:
        return 0
    if isinstance(dividend, int) and isinstance(divisor, int):
        return dividend // divisor
    if dividend == divisor:
        return 1
    dividend, divisor, _ = _cancel(dividend, divisor)
    if not isinstance(divisor, int):
        positive = at_most(0, dividend) and at_most(0, divisor)
        return _apply("floordiv", (dividend, divisor), 0 if positive else None)
    terms = terms_of(dividend).items()
    whole = _from_terms({p: c // divisor for p, c in terms if c % divisor == 0})
    rest = dividend - whole * divisor
    if isinstance(rest, int):
        return whole + rest // divisor
    least = lower_bound(rest)
    bound = least // divisor if least is not None and divisor > 0 else None
    return whole + _apply("floordiv", (rest, divisor), bound)


def ceiling(dividend: Size, divisor: Size) -> Size:
    """A quotient of sizes that are not negative, rounded up, with no sum that could overflow."""
    if isinstance(divisor, int) and divisor < 2**32:
        return floordiv(dividend + divisor - 1, divisor)
    return maximum(floordiv(dividend - 1, divisor) + 1, 0)


def mod(dividend: Size, divisor: Size) -> Size:
    if divisor == 0 or dividend == 0 or dividend == divisor:
        return 0
    dividend, divisor, factor = _cancel(dividend, divisor)
    if isinstance(divisor, int):
        dividend = _from_terms({p: c % divisor for p, c in terms_of(dividend).items()})
        if isinstance(dividend, int):
            return factor * dividend
    return factor * _apply("mod", (dividend, divisor), 0 if at_most(0, divisor) else None)


def _alternatives(function: str, size: Size) -> list[Size]:
    """`max(a, b) + 1` as `a + 1` and `b + 1`, so that slices of slices stay flat."""
    offset = terms_of(size).get((), 0)
    match as_atom(size - offset):
        case Application() as atom if atom.function == function:
            return [argument + offset for argument in atom.arguments]
    return [size]


def _extremum(function: str, sizes: Iterable[Size]) -> Size:
    def redundant(size: Size, other: Size) -> bool:
        return at_most(size, other) if function == "max" else at_most(other, size)

    kept: list[Size] = []
    for size in itertools.chain(*(_alternatives(function, size) for size in sizes)):
        if not any(redundant(size, other) for other in kept):
            kept = [*(other for other in kept if not redundant(other, size)), size]
    if len(kept) == 1:
        return kept[0]
    bounds = [bound for bound in map(lower_bound, kept) if bound is not None]
    if function == "max":
        return _apply(function, kept, max(bounds, default=None))
    return _apply(function, kept, min(bounds) if len(bounds) == len(kept) else None)


def minimum(*sizes: Size) -> Size:
    return _extremum("min", sizes)


def maximum(*sizes: Size) -> Size:
    return _extremum("max", sizes)


def broadcast_parts(size: Size) -> tuple[Size, ...]:
    match as_atom(size):
        case Application(function="broadcast", arguments=arguments):
            return arguments
    return () if size == 1 else (size,)


def broadcast(*sizes: Size) -> Size:
    """The size among these that is not 1. A check has shown that they agree."""
    parts = list(dict.fromkeys(part for size in sizes for part in broadcast_parts(size)))
    if len(parts) <= 1:
        return parts[0] if parts else 1
    for part in sorted(parts, key=lambda part: not isinstance(part, int)):
        if differ(part, 1):
            return part
    return _apply("broadcast", parts, int(all(at_most(1, part) for part in parts)))


def if_negative(size: Size, negative: Size, otherwise: Size) -> Size:
    if negative == otherwise or at_most(0, size):
        return otherwise
    if at_most(size, -1):
        return negative
    bounds = [bound for bound in map(lower_bound, (negative, otherwise)) if bound is not None]
    least = min(bounds) if len(bounds) == 2 else None
    return _apply("if_negative", (size, negative, otherwise), least)


FUNCTIONS: dict[str, Callable[..., Size]] = {
    "floordiv": floordiv,
    "mod": mod,
    "min": minimum,
    "max": maximum,
    "broadcast": broadcast,
    "if_negative": if_negative,
}


def substitute(size: Size, known: Mapping[Symbol, Size]) -> Size:
    """`size` with the symbols in `known` replaced: an int if they all are ints."""
    if isinstance(size, int) or known.keys().isdisjoint(size.symbols):
        return size
    result: Size = 0
    for product, coefficient in size.terms.items():
        term: Size = coefficient
        for atom in product:
            term = _substitute_atom(atom, known) * term
        result = term if result == 0 else result + term
    return result


def _substitute_atom(atom: Atom, known: Mapping[Symbol, Size]) -> Size:
    if isinstance(atom, Application):
        return FUNCTIONS[atom.function](*(substitute(a, known) for a in atom.arguments))
    assert isinstance(atom, Symbol)
    return known[atom] if atom in known else Expression({(atom,): 1})


def format_size(size: Size, name_of: Callable[[Symbol], str]) -> str:
    """Text that depends on the names of the symbols, and not on their age."""

    def format_atom(atom: Atom) -> str:
        if isinstance(atom, Symbol):
            return name_of(atom)
        assert isinstance(atom, Application)
        arguments = [format_size(argument, name_of) for argument in atom.arguments]
        if atom.function in ("min", "max", "broadcast"):
            arguments.sort()
        return f"{atom.function}({', '.join(arguments)})"

    terms = [("*".join(sorted(map(format_atom, p))), c) for p, c in terms_of(size).items()]
    text = ""
    for factors, coefficient in sorted(terms, key=lambda term: (not term[0], term[0])):
        number = "" if factors and abs(coefficient) == 1 else str(abs(coefficient))
        text += " - " if coefficient < 0 else " + "
        text += "*".join(filter(None, (number, factors)))
    return text[3:] if text.startswith(" + ") else "-" + text[3:]
